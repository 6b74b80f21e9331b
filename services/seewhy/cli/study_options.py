"""The study commands' options, in groups."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from seewhy.detection.choices import Method, Score
from seewhy.study.options import Budget, Correction, Options

_Texts = list[str] | None
_Size = Annotated[
    int | None, Option(min=1, max=100_000, help="The detector's input, as in `detect explain`.")
]


@dataclass(frozen=True)
class Detecting:
    labels: Annotated[
        Path, Option(help="COCO, CODA or BDD100K JSON, or a folder of YOLO or KITTI files.")
    ]
    label_names: Annotated[
        Path | None, Option(help="YOLO's class names. Default: found near the labels.")
    ] = None
    model: Annotated[
        str, Option(help="A name from `seewhy models list`, or a file of weights.")
    ] = "yolov5s"
    classes: Annotated[
        _Texts, Option(metavar="A,B", help="The targets. Default: car,bus,truck.")
    ] = None
    pool: Annotated[
        _Texts, Option(metavar="A,B", help="Match these classes as one. Default: all the targets.")
    ] = None
    conf: Annotated[
        float | None, Option(help="The confidence to pass. Default: 0.25, or 0.7 for DETR.")
    ] = None
    match_iou: Annotated[float | None, Option(help="Overlap that matches. Default: 0.5.")] = None
    size: _Size = None
    method: Annotated[Method, Option(case_sensitive=False, help="The maps' method.")] = (
        Method.FULLGRAD_CAM_PLUS_PLUS
    )
    layer: Annotated[str, Option(help="A block's number, 'early' or 'head'.")] = ""
    score: Annotated[
        Score | None, Option(case_sensitive=False, help="The number whose gradient is taken.")
    ] = None


@dataclass(frozen=True)
class Drawing:
    images_per_set: Annotated[int, Option(min=1, help="In each of the three sets.")] = 32
    balance: Annotated[
        bool, Option(help="Give each set as many hits as errors, and misses as false alarms.")
    ] = True
    tolerance: Annotated[float, Option(help="Of that balance, as a share of all three.")] = 0.1
    changed_share: Annotated[
        float | None,
        Option(help="The share of counterfactual trials that lose the object. Default: as drawn."),
    ] = None
    image_size: Annotated[str, Option(metavar="WxH", help="Pictures are resized to fit this.")] = (
        "1024x576"
    )
    targets: Annotated[
        str, Option(metavar="NOUN", help="What the instructions call a target. Default: vehicle.")
    ] = ""
    participants: Annotated[
        int, Option(min=1, max=10_000, help="How many trial lists to write.")
    ] = 68


@dataclass(frozen=True)
class Analysing:
    alpha: Annotated[float, Option(help="The tests' level.")] = Options.alpha
    bound: Annotated[float, Option(metavar="D", help="Of equivalence, as d.")] = Options.bound
    min_complete: Annotated[
        float, Option(help="The share of each block that a participant must have.")
    ] = Options.min_complete
    correction: Annotated[
        Correction, Option(case_sensitive=False, help="How d′ keeps rates of 0 and 1 finite.")
    ] = Options.correction
    order_factor: Annotated[
        bool, Option("--order-factor", help="Add the order of the sets to the ANOVAs.")
    ] = False
    faithfulness: Annotated[
        bool, Option(help="Test attention maps by deletion, which is the slowest step.")
    ] = True
    model: Annotated[str, Option(help="The study's detector, if its name or file has changed.")] = (
        ""
    )
    steps: Annotated[int, Option(help="Of each deletion curve.")] = Options.steps
    budget: Annotated[
        Budget, Option(case_sensitive=False, help="How much a whole curve deletes.")
    ] = Options.budget


@dataclass(frozen=True)
class Tracking:
    gaze: Annotated[bool, Option(help="Analyse fixations, if there are any.")] = True
    fixations: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="A tracker's export, or a folder. Default: DATA/fixations*."),
    ] = None
    clocks: Annotated[
        Path | None,
        Option(metavar="FILE", help="participant, tracker_ms, unix_ms. Default: DATA/clocks*."),
    ] = None
    screen: Annotated[
        str | None, Option(metavar="WxH", help="The screen on which the pictures were centred.")
    ] = None
    shown_at: Annotated[
        str | None, Option(metavar="LEFT,TOP,W,H", help="Or where on the screen they were shown.")
    ] = None
    column: Annotated[
        _Texts, Option(metavar="ROLE=NAME", help="A fixation column, as in `gaze read`.")
    ] = None
    eye: Annotated[
        str, Option(metavar="left|right", help="Default: the eye with more fixations.")
    ] = ""
    states: Annotated[str, Option(metavar="N-M", help="Numbers of regions to try.")] = "1-10"
    restarts: Annotated[int, Option(min=1, max=10_000, help="Random starts of each model.")] = (
        Options.restarts
    )
    spread: Annotated[
        float | None, Option(help="Of the models' prior. Default: what predicts best.")
    ] = None
    sigma: Annotated[float, Option(help="The attention maps' Gaussian, in pixels.")] = Options.sigma
