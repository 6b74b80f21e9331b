"""The windowed gradients and our own decoding, against autograd and Ultralytics."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch

from benchmarks.plain_yolov5 import PlainYolov5, as_tensor
from seewhy.detection.choices import Method
from seewhy.detection.engines import engine_for
from seewhy.detection.explainer import Explainer
from seewhy.detection.letterbox import Letterbox
from seewhy.detection.options import Options
from seewhy.files.images import read_image
from seewhy.settings import Settings
from tests.detection.untrained import PHOTO, untrained

FAMILIES = ["yolov5n", "yolov8n", "yolov10n", "yolo11n", "yolo26n", "yolov9t", "yolov3-tiny"]
ONE_GRADIENT = {"method": Method.FULLGRAD_CAM, "score": "confidence"}


def run(options, settings, pixels):
    plan = Explainer(options, settings).plan
    padded = Letterbox.fit(*pixels.shape[1::-1], plan.size, plan.model.traits).apply(pixels)
    return as_tensor(padded), engine_for(settings).run(plan.model, padded, plan.query)


def assert_same_map(ours, plain):
    np.testing.assert_allclose(ours, plain, atol=2e-3 * float(plain.max()))


@pytest.mark.parametrize("layer", [0, 2, 6, 9, 11, 12, 17, 21])
def test_anchor_based_gradients_equal_autograd(layer, shared, driving, with_weights):
    pixels = read_image(driving / "images/b1ca2e5d-84cf9134.jpg")
    image, found = run(
        Options("yolov5n", size=416, layer=layer, **ONE_GRADIENT), with_weights, pixels
    )
    plain = PlainYolov5(shared / "models/yolov5n.pt").early_maps(image, 0.25, range(80), layer)
    assert len(found.maps) == len(plain) >= 4
    for ours, theirs in zip(found.maps, plain, strict=True):
        assert_same_map(ours, theirs)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.fixture(scope="module", params=FAMILIES)
def family(request, folder):
    model = untrained(request.param)
    # Given a file with an original YOLOv5's name, Ultralytics would download another model.
    name = request.param.replace("yolo", "random")
    torch.save({"model": deepcopy(model).half()}, folder / f"{name}.pt")
    options = Options(name, size=224, min_confidence=0.3, max_objects=6)
    return model.half().float(), options, Settings(model_dir=folder)


def test_anchor_free_boxes_equal_ultralytics(family):
    from ultralytics import YOLO

    _, options, settings = family
    pixels = read_image(PHOTO)
    ours = Explainer(options, settings).detect(pixels).objects
    theirs = YOLO(settings.model_dir / f"{options.model}.pt").predict(
        pixels[:, :, ::-1], imgsz=224, conf=0.3, iou=0.45, max_det=6, verbose=False, device="cpu"
    )[0]
    assert len(ours) == 6
    assert [item.label for item in ours] == [theirs.names[int(c)] for c in theirs.boxes.cls]
    np.testing.assert_allclose([item.confidence for item in ours], theirs.boxes.conf, atol=1e-3)
    np.testing.assert_allclose([item.box for item in ours], theirs.boxes.xyxy, atol=0.5)


@pytest.mark.parametrize("layer", [2, 7])
def test_anchor_free_gradients_equal_autograd(family, layer):
    model, options, settings = family
    image, found = run(replace(options, layer=layer, **ONE_GRADIENT), settings, read_image(PHOTO))
    kept = []
    hook = model.model[layer].register_forward_hook(lambda _, __, output: kept.append(output))
    raw = model(image.requires_grad_())[1]
    hook.remove()
    scores = raw.get("one2many", raw)["scores"][0].sigmoid()
    for confidence, class_id, ours in zip(
        found.confidences, found.class_ids, found.maps, strict=True
    ):
        score = scores[class_id, (scores[class_id] - confidence).abs().argmin()]
        (gradient,) = torch.autograd.grad(score, kept, retain_graph=True)
        assert ours.any()
        assert_same_map(ours, (gradient * kept[0]).sum(1).relu()[0].detach())


def test_a_map_at_an_anchor_free_head_spans_five_cells(family):
    _, options, settings = family
    _, found = run(replace(options, method=Method.FULLGRAD_CAM), settings, read_image(PHOTO))
    spans = [np.ptp(np.argwhere(values), axis=0).max() + 1 for values in found.maps]
    assert max(spans) in (4, 5)


@pytest.mark.parametrize("name", ["yolov10n", "yolo26n"])
def test_a_checkpoint_fused_to_its_nms_free_head(name, folder):
    model = untrained(name)
    model.end2end = True
    torch.save({"model": model.fuse(verbose=False)}, folder / f"fused-{name}.pt")
    options = Options(f"fused-{name}", size=224, min_confidence=0.3, max_objects=1)
    image, found = run(options, Settings(model_dir=folder), read_image(PHOTO))
    best = model(image)[0][0, 0].detach()
    np.testing.assert_allclose(found.boxes[0], best[:4], atol=0.05)
    assert (found.confidences[0], found.class_ids[0]) == pytest.approx(best[4:].tolist(), abs=1e-3)
    assert found.maps[0].any()
