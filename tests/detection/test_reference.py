"""Against the saliency authors' own code, run on the same weights and images."""

import numpy as np
import pytest

from seewhy.detection.choices import Method
from seewhy.detection.engines import engine_for
from seewhy.detection.explainer import Explainer
from seewhy.detection.letterbox import Letterbox
from seewhy.detection.options import Options
from seewhy.files.images import read_image
from seewhy.numerics.maps import resize

ORIGINAL = {"model": "yolov5n", "size": 608, "min_confidence": 0.4}
VEHICLES = ["car", "bus", "truck"]


@pytest.fixture(params=["hag_16", "hag_23"])
def case(request, shared, driving, with_weights):
    def explain(**options):
        explainer = Explainer(Options(**ORIGINAL, classes=VEHICLES, **options), with_weights)
        plan = explainer.plan
        letterbox = Letterbox.fit(1024, 576, plan.size, plan.model.traits)
        padded = letterbox.apply(pixels)
        found = engine_for(with_weights).run(plan.model, padded, plan.query)
        return explainer.explain(pixels), padded, found, letterbox.mean_map(found.maps)

    pixels = read_image(driving / f"images/{request.param}.jpg")
    return explain, np.load(shared / f"reference/detection/{request.param}.npz")


def test_input_and_detections(case):
    explain, reference = case
    explanation, padded, found, _ = explain()
    assert padded.sum() == reference["input_sum_uint8"]
    assert found.class_ids.tolist() == reference["classes"].tolist()
    np.testing.assert_allclose(found.confidences, reference["conf_2dp"], atol=0.005)
    np.testing.assert_allclose(found.class_probabilities, reference["class_prob"], atol=1e-5)
    assert np.array_equal(found.boxes.astype(int), reference["boxes_input_xyxy_int"])
    # The original cuts boxes to whole input pixels, each of which is 1.68 pixels of the image.
    boxes = [item.box for item in explanation.objects]
    np.testing.assert_allclose(boxes, reference["boxes_image_xyxy"], atol=1024 / 608 + 1)


@pytest.mark.parametrize(
    ("name", "method", "layer"),
    [
        ("fullgradcampp", Method.FULLGRAD_CAM_PLUS_PLUS, None),
        ("fullgradcam", Method.FULLGRAD_CAM, None),
        ("gradcam", Method.GRAD_CAM, None),
        ("gradcampp", Method.GRAD_CAM_PLUS_PLUS, None),
        ("fullgradcampp_layer4", Method.FULLGRAD_CAM_PLUS_PLUS, 4),
        ("fullgradcampp_layer9", Method.FULLGRAD_CAM_PLUS_PLUS, 9),
    ],
)
def test_maps(case, name, method, layer):
    explain, reference = case
    explanation, _, found, padded_map = explain(method=method, layer=layer)
    expected = reference[f"map_{name}"].astype(np.float32)
    if np.isnan(expected).all():
        # One object's map is empty, and the original divides 0 by 0.
        assert any(not values.any() for values in found.maps)
        assert np.isfinite(explanation.render()).all()
        assert explanation.render().max() == 1
        return
    np.testing.assert_allclose(padded_map, expected, atol=1e-3)
    inside = expected[5:-5]
    inside = (inside - inside.min()) / np.ptp(inside)
    np.testing.assert_allclose(explanation.map.values, inside, atol=1e-3)


def test_map_stretched_with_its_padding_as_the_original_does(case):
    explain, reference = case
    *_, padded_map = explain(method=Method.FULLGRAD_CAM_PLUS_PLUS)
    expected = reference["map_fullgradcampp_image"]
    np.testing.assert_allclose(resize(padded_map, 1024, 576), expected, atol=1e-3)
