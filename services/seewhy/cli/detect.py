"""`seewhy detect`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from seewhy.cli.options import Detach, Json, Out, RequestId, Server
from seewhy.detection.choices import Method, Score

app = typer.Typer(help="Explain an object detector's decisions.", no_args_is_help=True)


@app.command()
def explain(
    images: Annotated[
        list[Path], Argument(metavar="IMAGE...", help="Image files, or folders of them.")
    ],
    model: Annotated[
        str, Option(help="A name from `seewhy models list`, or a file of weights.")
    ] = "yolov5s",
    classes: Annotated[
        list[str] | None, Option(metavar="A,B", help="Keep only these classes.")
    ] = None,
    conf: Annotated[
        float | None, Option(help="The confidence to pass. Default: 0.25, or 0.7 for DETR.")
    ] = None,
    size: Annotated[
        int | None, Option(help="The input's long side in pixels. Default: 640, or 1333 for DETR.")
    ] = None,
    labels: Annotated[
        Path | None, Option(help="COCO, CODA or BDD100K JSON, or a folder of YOLO or KITTI files.")
    ] = None,
    label_names: Annotated[
        Path | None, Option(help="YOLO's class names. Default: found near the labels.")
    ] = None,
    pool: Annotated[
        list[str] | None, Option(metavar="A,B", help="Match these classes as one. Repeatable.")
    ] = None,
    method: Annotated[
        Method | None,
        Option(
            case_sensitive=False,
            help="A published method, by default at the head. "
            "Default: FullGrad-CAM of the confidence at an early layer.",
        ),
    ] = None,
    layer: Annotated[str, Option(help="A block's number, 'early' or 'head'.")] = "",
    score: Annotated[
        Score | None, Option(case_sensitive=False, help="The number whose gradient is taken.")
    ] = None,
    nms_iou: Annotated[float | None, Option(help="Overlap that suppresses. Default: 0.45.")] = None,
    match_iou: Annotated[float | None, Option(help="Overlap that matches. Default: 0.5.")] = None,
    max_objects: Annotated[int | None, Option(help="Most in an image. Default: 300.")] = None,
    out: Out = None,
    detach: Detach = False,
    request_id: RequestId = "",
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Map the pixels that each detection rested on. A folder, or many images, runs as a job."""
    from seewhy.cli.detect_run import Order, run
    from seewhy.detection.wire import saliency_message
    from seewhy.v1.detection_pb2 import ClassPool, DetectionOptions

    try:
        detection = DetectionOptions(
            model=model,
            classes=_names(",".join(classes or ())),
            min_confidence=conf,
            size=size,
            nms_iou=nms_iou,
            match_iou=match_iou,
            pools=[ClassPool(classes=_names(names)) for names in pool or ()],
            max_objects=max_objects,
        )
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None
    saliency = saliency_message(method, layer, score)
    order = Order(images, labels, label_names, detection, saliency, detach, request_id)
    run(order, server, out, as_json)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
