"""`seewhy detect`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from seewhy.cli import detect_options as given
from seewhy.cli.options import Detach, Json, Out, RequestId, Seed, Server
from seewhy.detection.choices import Budget, CurveTest, Method

app = typer.Typer(help="Explain an object detector's decisions.", no_args_is_help=True)


class SavedImages(StrEnum):
    CHANGED = "changed"
    ALL = "all"
    NONE = "none"


@app.command()
def explain(
    images: given.Images,
    model: given.Model = "yolov5s",
    classes: given.Classes = None,
    conf: given.Conf = None,
    size: given.Size = None,
    labels: given.Labels = None,
    label_names: given.LabelNames = None,
    pool: given.Pool = None,
    method: Annotated[
        Method | None,
        Option(case_sensitive=False, help="Default: removal-path. The others run as published."),
    ] = None,
    layer: given.Layer = "",
    score: given.Scored = None,
    masks: given.Masks = None,
    hag_xai: given.HagXai = None,
    nms_iou: given.NmsIou = None,
    match_iou: given.MatchIou = None,
    max_objects: given.MaxObjects = None,
    seed: Seed = 0,
    out: Out = None,
    detach: Detach = False,
    request_id: RequestId = "",
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Map the pixels that each detection rested on. A folder, or many images, runs as a job."""
    from seewhy.cli.detect_order import Order, detection_options, saliency_options
    from seewhy.cli.detect_run import explain

    detection = detection_options(model, classes, conf, size, pool, nms_iou, match_iou, max_objects)
    order = Order(images, labels, label_names, detection, out, detach, request_id, server, as_json)
    explain(order, saliency_options(method, layer, score, masks, hag_xai, seed))


@app.command()
def faithfulness(
    images: given.Images,
    model: given.Model = "yolov5s",
    classes: given.Classes = None,
    conf: given.Conf = None,
    size: given.Size = None,
    labels: given.Labels = None,
    label_names: given.LabelNames = None,
    pool: given.Pool = None,
    method: Annotated[
        list[Method] | None,
        Option(case_sensitive=False, help="Repeatable. Default: removal-path and fullgrad-cam++."),
    ] = None,
    layer: given.Layer = "",
    score: given.Scored = None,
    masks: given.Masks = None,
    hag_xai: given.HagXai = None,
    maps: Annotated[
        list[Path] | None,
        Option(metavar="DIR", help="Your own maps, named as the images are. Repeatable."),
    ] = None,
    attention: Annotated[
        Path | None, Option(metavar="DIR", help="Human attention maps, named as the images are.")
    ] = None,
    fit_hag_xai: Annotated[
        bool, Option("--fit-hag-xai", help="Fit HAG-XAI to the attention maps, and score it.")
    ] = False,
    test: Annotated[
        list[CurveTest] | None,
        Option(case_sensitive=False, help="Repeatable. Default: deletion and insertion."),
    ] = None,
    budget: Annotated[
        list[Budget] | None,
        Option(case_sensitive=False, help="How many pixels change. Repeatable. Default: box."),
    ] = None,
    steps: Annotated[int, Option(min=2, max=1000, help="Points on a curve.")] = 100,
    original_protocol: Annotated[
        bool, Option("--original-protocol", help="Score as the FullGrad-CAM authors' code does.")
    ] = False,
    nms_iou: given.NmsIou = None,
    match_iou: given.MatchIou = None,
    max_objects: given.MaxObjects = None,
    seed: Seed = 0,
    out: Out = None,
    detach: Detach = False,
    request_id: RequestId = "",
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Measure whether maps are true to the detector, and whether they resemble human attention."""
    from seewhy.cli.detect_order import Order, detection_options, saliency_options
    from seewhy.cli.detect_run import faithfulness
    from seewhy.detection.wire import curve_kind
    from seewhy.v1.detection_pb2 import FaithfulnessOptions

    methods = dict.fromkeys(method or (Method.REMOVAL_PATH, Method.FULLGRAD_CAM_PLUS_PLUS))
    tests = test or (CurveTest.DELETION, CurveTest.INSERTION)
    options = FaithfulnessOptions(
        saliency=[saliency_options(each, layer, score, masks, hag_xai, seed) for each in methods],
        curves=[curve_kind(each, spent) for spent in budget or [Budget.BOX] for each in tests],
        steps=steps,
        seed=seed,
        original_protocol=original_protocol,
        fit_hag_xai=fit_hag_xai,
    )
    detection = detection_options(model, classes, conf, size, pool, nms_iou, match_iou, max_objects)
    order = Order(images, labels, label_names, detection, out, detach, request_id, server, as_json)
    faithfulness(order, options, maps or [], attention)


@app.command()
def counterfactual(
    images: given.Images,
    model: given.Model = "yolov5s",
    classes: given.Classes = None,
    conf: given.Conf = None,
    size: given.Size = None,
    labels: given.Labels = None,
    label_names: given.LabelNames = None,
    pool: given.Pool = None,
    save_images: Annotated[
        SavedImages, Option(case_sensitive=False, help="Which perturbed images go into --out.")
    ] = SavedImages.CHANGED,
    nms_iou: given.NmsIou = None,
    match_iou: given.MatchIou = None,
    max_objects: given.MaxObjects = None,
    seed: Seed = 0,
    out: Out = None,
    detach: Detach = False,
    request_id: RequestId = "",
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Fill each of 20 blocks of each hit with noise, and see whether it is still found."""
    from seewhy.cli.detect_order import Order, detection_options
    from seewhy.cli.detect_run import counterfactual

    detection = detection_options(model, classes, conf, size, pool, nms_iou, match_iou, max_objects)
    order = Order(images, labels, label_names, detection, out, detach, request_id, server, as_json)
    counterfactual(order, seed, save_images)


@app.command()
def audit(
    images: given.Images,
    labels: given.RequiredLabels,
    model: given.Model = "yolov5s",
    classes: given.Classes = None,
    conf: given.Conf = None,
    size: given.Size = None,
    label_names: given.LabelNames = None,
    pool: given.Pool = None,
    max_explained: Annotated[
        int, Option(min=0, max=10**9, help="How many failures get a map and a search for a remedy.")
    ] = 500,
    nms_iou: given.NmsIou = None,
    match_iou: given.MatchIou = None,
    max_objects: given.MaxObjects = None,
    seed: Seed = 0,
    out: Out = None,
    detach: Detach = False,
    request_id: RequestId = "",
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Find where the detector fails on labelled images, and why."""
    from seewhy.cli.detect_order import Order, detection_options
    from seewhy.cli.detect_run import audit

    detection = detection_options(model, classes, conf, size, pool, nms_iou, match_iou, max_objects)
    order = Order(images, labels, label_names, detection, out, detach, request_id, server, as_json)
    audit(order, max_explained, seed)
