"""Faults that users meet in other saliency tools, and the checking of options."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from seewhy.cancellation import cancelled_when
from seewhy.detection.choices import Method
from seewhy.detection.explainer import Explainer
from seewhy.detection.models.tape import Node
from seewhy.detection.options import Options
from seewhy.errors import CancelledError, InvalidInputError, LimitError
from seewhy.files.images import read_image

METHODS = [
    None,
    Method.FULLGRAD_CAM,
    Method.FULLGRAD_CAM_PLUS_PLUS,
    Method.GRAD_CAM,
    Method.GRAD_CAM_PLUS_PLUS,
]


def peaks_inside(values, box, margin=0):
    row, column = np.unravel_index(values.argmax(), values.shape)
    return (
        box.x1 - margin <= column <= box.x2 + margin and box.y1 - margin <= row <= box.y2 + margin
    )


@pytest.mark.parametrize("method", METHODS)
def test_weights_and_an_image_give_finite_maps_that_are_hot_on_the_objects(make, street, method):
    explanation = make(method=method, classes=["car"]).explain(street)
    values, inside = explanation.render(), np.zeros(street.shape[:2], bool)
    for x1, y1, x2, y2 in (map(round, item.box) for item in explanation.objects):
        inside[y1:y2, x1:x2] = True
    assert (values.shape, values.min(), values.max()) == (street.shape[:2], 0, 1)
    assert values[inside].mean() > values[~inside].mean()


@pytest.mark.parametrize("layer", [0, 9, "head"])
def test_the_default_method_works_at_any_layer(make, street, layer):
    explanation = make(layer=layer, classes=["car"], size=320).explain(street)
    for item in explanation.objects[:2]:
        assert peaks_inside(explanation.render(item), item.box, margin=1024 / 320 * 32)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode, torch.enable_grad])
def test_the_callers_gradient_mode_changes_nothing(make, street, with_weights, mode):
    expected = make(size=320).explain(street).render()
    with mode():
        fresh = Explainer(
            Options("yolov5n", size=320), with_weights.model_copy(update={"threads": 1})
        )
        assert np.array_equal(fresh.explain(street).render(), expected)


@pytest.mark.parametrize("method", [None, Method.FULLGRAD_CAM_PLUS_PLUS])
def test_each_object_has_its_own_map(make, street, method):
    explanation = make(method=method, classes=["car"]).explain(street)
    assert len(explanation.objects) == 4
    for item in explanation.objects:
        assert peaks_inside(explanation.render(item), item.box, margin=8)


@pytest.mark.parametrize("shape", [(576, 1024), (1024, 576), (333, 1001)])
@pytest.mark.parametrize("method", [None, Method.FULLGRAD_CAM_PLUS_PLUS])
def test_maps_line_up_with_an_object_in_a_corner(make, street, shape, method):
    pixels = np.full((*shape, 3), 90, np.uint8)
    pixels[-200:, -260:] = street[220:420, 764:]
    explanation = make(method=method, max_objects=1).explain(pixels)
    (car,) = explanation.objects
    assert car.box.x1 > shape[1] - 270
    assert car.box.y1 > shape[0] - 210
    assert explanation.render().shape == shape
    assert peaks_inside(explanation.render(), car.box)
    np.testing.assert_allclose(explanation.render(car), explanation.render(), atol=0.2)


def test_no_graph_outlives_a_call_even_one_that_raises(make, street):
    explainer = make(size=160)
    gc.collect()
    gc.disable()
    try:
        for call in range(16):
            if call == 8:
                asked = iter([False, False, False])
                with pytest.raises(CancelledError), cancelled_when(lambda a=asked: next(a, True)):
                    explainer.explain(street)
                gc.collect()
            assert explainer.explain(street).objects
        alive = [item for item in gc.get_objects() if type(item) is Node]
    finally:
        gc.enable()
    assert len(alive) < 300  # One pass makes about 200.


@pytest.mark.parametrize("shape", [(480, 640), (1, 1), (3, 5000)])
def test_an_image_with_no_objects_gives_a_map_of_zeros(make, shape):
    explanation = make().explain(np.full((*shape, 3), 128, np.uint8))
    assert explanation.objects == []
    assert np.array_equal(explanation.render(), np.zeros(shape))


def test_concurrent_calls_give_exactly_what_they_give_alone(make, driving):
    images = [read_image(path) for path in sorted(driving.glob("images/hag_*"))]
    calls = [
        (make(method=m, size=s), i)
        for i in images
        for m, s in zip(METHODS[:3], (320, 256, 416), strict=True)
    ]
    alone = [explainer.explain(pixels).map.values for explainer, pixels in calls]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda call: call[0].explain(call[1]).map.values, calls))
    assert all(map(np.array_equal, alone, together, strict=True))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": "yolov99"}, "no model 'yolov99'"),
        ({"model": "../models/yolov5n"}, "not a model's name"),
        ({"classes": ["cars"]}, "no class 'cars'; did you mean 'car'"),
        ({"pools": [["lorry", "van"]]}, "no class 'lorry'"),
        ({"pools": [["car", "bus"], ["bus", "truck"]]}, "two pools"),
        ({"layer": 24}, "no layer '24'; give 0 to 23"),
        ({"min_confidence": 40}, "confidence is 40"),
        ({"min_confidence": float("nan")}, "confidence is nan"),
        ({"size": 0}, "size is 0"),
        ({"size": 100_000}, "SEEWHY_MAX_INPUT_SIZE"),
        ({"max_objects": 0}, "max objects is 0"),
    ],
)
def test_bad_options_are_named(make, options, cause):
    with pytest.raises(InvalidInputError, match=cause):
        make(**options)


def test_a_float_image_is_refused_rather_than_scaled_twice(make, street):
    with pytest.raises(InvalidInputError, match="uint8"):
        make().explain(street / 255)


def test_too_much_work_for_one_image_is_refused(make, street):
    with pytest.raises(LimitError, match="raise the confidence"):
        make(min_confidence=0, layer=0, max_objects=1000).explain(street)
