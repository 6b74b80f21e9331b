"""Recomputing only what changed, against a whole pass."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from seewhy.detection.models.adapter import as_image
from seewhy.detection.models.loading import load_detector
from seewhy.files.images import read_image
from tests.detection.untrained import PHOTO, untrained

START = read_image(PHOTO)[:576:6, :1280:8]
EDITS = st.tuples(*[st.integers(0, most) for most in (95, 159, 40, 40, 255)])


@pytest.fixture(scope="module", params=["yolov5n", "yolov8n", "yolo11n"])
def detector(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "random.pt"
    torch.save({"model": untrained(request.param)}, path)
    return load_detector(path, torch.device("cpu"))


@settings(max_examples=8)
@given(st.lists(EDITS, min_size=1, max_size=3))
def test_an_answer_equals_a_whole_pass_and_never_depends_on_the_image_before(detector, edits):
    def again(pixels):
        return detector.look_again(torch.tensor(pixels), -1)

    pixels = START.copy()
    for top, left, height, width, level in edits:
        pixels[top : top + height, left : left + width] = level
        stepwise = again(pixels)
    again(255 - pixels)
    assert torch.equal(again(pixels).confidences, stepwise.confidences)
    whole = detector.look(as_image(torch.tensor(pixels)), -1, None)
    np.testing.assert_allclose(stepwise.confidences, whole.confidences, atol=1e-3)
    np.testing.assert_allclose(stepwise.boxes, whole.boxes, atol=0.05)
