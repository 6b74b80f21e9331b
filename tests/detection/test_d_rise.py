import tracemalloc
from functools import partial

import numpy as np
import pytest
from xaitk_saliency.impls.gen_object_detector_blackbox_sal.drise import DRISEStack

from benchmarks.plain_perturbation import PlainDetector, XaitkDetector
from seewhy.detection.choices import Method
from seewhy.detection.maps.d_rise import Masks, d_rise
from seewhy.errors import InvalidInputError

WHITE = np.full((64, 96, 3), 255, np.uint8)


def planted(pixels):
    """Its box is at the left, but its score rests on a spot at the right."""
    return [[0, 0, 30, 30]], ["thing"], [pixels[44:48, 70:74].mean() / 255]


def test_a_planted_cause_is_found_outside_the_box():
    (values,) = d_rise(WHITE, planted)
    row, column = np.unravel_index(values.argmax(), values.shape)
    assert (44 <= row < 48, 70 <= column < 74) == (True, True)
    assert values[:30, :30].max() < 0.4


def test_maps_equal_xaitks_on_the_same_masks(make, shared, street):
    explainer = make(classes=["car"], size=256, method=Method.D_RISE, mask_count=60)
    pixels = explainer.letterbox(street).apply(street)
    plain = PlainDetector(shared / "models/yolov5n.pt", 256, [2])
    stack = DRISEStack(1, 16, 0.5)
    masks = np.stack([Masks().draw(number, *pixels.shape[:2]) for number in range(60)])
    stack._po._perturber = lambda _: masks
    boxes = plain(pixels, 0.25)[0]
    detector = XaitkDetector(partial(plain, min_confidence=0.01, nms_iou=1), [2, 7])
    expected = stack(pixels, boxes, np.tile([1.0, 0], (len(boxes), 1)), detector)
    explanation = explainer.explain(pixels)
    assert len(boxes) >= 2
    for item, theirs in zip(explanation.objects, expected, strict=True):
        assert np.corrcoef(explanation.render(item).ravel(), theirs.ravel())[0, 1] > 0.99


def test_memory_does_not_grow_with_the_masks():
    def peak(count):
        tracemalloc.start()
        d_rise(WHITE, planted, count)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    assert peak(1024) < 1.2 * peak(256)


def test_a_detector_that_finds_nothing_gives_no_maps():
    assert d_rise(WHITE, lambda _: ([], [], [])) == []


@pytest.mark.parametrize(
    ("answer", "cause"),
    [(([[0, 0, 1]], [0], [1]), "N boxes"), (([[0, 0, 1, 1]], [0], [np.nan]), "not finite")],
)
def test_a_detectors_bad_answer_is_named(answer, cause):
    with pytest.raises(InvalidInputError, match=cause):
        d_rise(WHITE, lambda _: answer)
