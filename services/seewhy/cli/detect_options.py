"""Options that the `seewhy detect` commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from seewhy.detection.choices import Score

Images = Annotated[
    list[Path], Argument(metavar="IMAGE...", help="Image files, or folders of them.")
]
Model = Annotated[str, Option(help="A name from `seewhy models list`, or a file of weights.")]
Classes = Annotated[list[str] | None, Option(metavar="A,B", help="Keep only these classes.")]
Conf = Annotated[
    float | None, Option(help="The confidence to pass. Default: 0.25, or 0.7 for DETR.")
]
Size = Annotated[
    int | None, Option(help="The input's long side in pixels. Default: 640, or 1333 for DETR.")
]
_LABELS = Option(help="COCO, CODA or BDD100K JSON, or a folder of YOLO or KITTI files.")
Labels = Annotated[Path | None, _LABELS]
RequiredLabels = Annotated[Path, _LABELS]
LabelNames = Annotated[
    Path | None, Option(help="YOLO's class names. Default: found near the labels.")
]
Pool = Annotated[
    list[str] | None, Option(metavar="A,B", help="Match these classes as one. Repeatable.")
]
NmsIou = Annotated[float | None, Option(help="Overlap that suppresses. Default: 0.45.")]
MatchIou = Annotated[float | None, Option(help="Overlap that matches. Default: 0.5.")]
MaxObjects = Annotated[int | None, Option(help="Most in an image. Default: 300.")]

Layer = Annotated[str, Option(help="A block's number, 'early' or 'head'.")]
Scored = Annotated[
    Score | None, Option(case_sensitive=False, help="The number whose gradient is taken.")
]
Masks = Annotated[
    int | None, Option(min=1, max=10**9, help="How many masks D-RISE draws. Default: 1,000.")
]
HagXai = Annotated[
    Path | None, Option(metavar="FILE", help="For HAG-XAI: the hag-xai.json that a fit wrote.")
]
