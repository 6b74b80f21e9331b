"""DETR, and a family that a user adds."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from seewhy.detection.choices import Method
from seewhy.detection.explainer import Explainer
from seewhy.detection.options import Options
from seewhy.errors import UnavailableError
from seewhy.files.images import read_image
from seewhy.inference.weights import locate
from seewhy.settings import Settings
from tests.conftest import missing
from tests.detection.untrained import PHOTO

DETR = "facebook/detr-resnet-50"


@pytest.fixture(scope="module")
def detr():
    try:
        return locate(DETR, Settings())
    except UnavailableError as error:
        missing(str(error))


def test_detr_finds_what_transformers_finds(detr):
    from transformers import DetrForObjectDetection, DetrImageProcessorPil

    pixels = read_image(PHOTO)
    ours = Explainer(Options(DETR, size=512)).detect(pixels).objects
    processor = DetrImageProcessorPil(size={"shortest_edge": 307, "longest_edge": 512})
    model = DetrForObjectDetection.from_pretrained(detr, use_kernels=False)
    with torch.no_grad():
        output = model(**processor(images=pixels.copy(), return_tensors="pt"))
    (theirs,) = processor.post_process_object_detection(output, 0.7, [pixels.shape[:2]])
    order = theirs["scores"].argsort(descending=True)
    assert [o.label for o in ours] == [
        model.config.id2label[int(n)] for n in theirs["labels"][order]
    ]
    assert "person" in [item.label for item in ours]
    np.testing.assert_allclose([o.confidence for o in ours], theirs["scores"][order], atol=1e-3)
    boxes = theirs["boxes"][order].numpy().clip(0, (1280, 720) * 2)
    np.testing.assert_allclose([item.box for item in ours], boxes, atol=0.5)


@pytest.mark.parametrize("method", [None, Method.FULLGRAD_CAM_PLUS_PLUS])
def test_detr_maps_favour_their_own_object(detr, driving, method):
    options = Options(DETR, size=512, classes=["car"], max_objects=2, method=method)
    explanation = Explainer(options).explain(read_image(driving / "images/hag_23.jpg"))
    assert len(explanation.objects) == 2
    for item in explanation.objects:
        values, (x1, y1, x2, y2) = explanation.render(item), map(round, item.box)
        assert values[y1:y2, x1:x2].mean() > 3 * values.mean()


def test_the_adapter_in_the_docs_works_as_a_plugin(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/models.md").read_text()
    (tmp_path / "my_adapter.py").write_text(re.search(r"```python\n(.*?)```", page, re.S)[1])
    (tmp_path / "mine-1.dist-info").mkdir()
    (tmp_path / "mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    (tmp_path / "mine-1.dist-info/entry_points.txt").write_text(
        "[seewhy.detectors]\ngrid = my_adapter:load\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    from my_adapter import GridNet

    torch.manual_seed(0)
    save_file(GridNet().state_dict(), tmp_path / "grid.safetensors")
    options = Options("grid.safetensors", size=128, max_objects=3)
    explanation = Explainer(options, Settings(model_dir=tmp_path)).explain(read_image(PHOTO))
    assert len(explanation.objects) == 3
    for item in explanation.objects:
        row, column = np.unravel_index(explanation.render(item).argmax(), (720, 1280))
        assert item.box.x1 <= column <= item.box.x2
        assert item.box.y1 <= row <= item.box.y2
