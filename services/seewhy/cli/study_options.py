"""The study commands' options, in groups."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from seewhy.cli import detect_options as detect
from seewhy.detection.choices import Budget, Method
from seewhy.study.options import Correction, Options

_Texts = list[str] | None


@dataclass(frozen=True)
class Detecting:
    labels: detect.RequiredLabels
    label_names: detect.LabelNames = None
    model: detect.Model = "yolov5s"
    classes: Annotated[
        _Texts, Option(metavar="A,B", help="The targets. Default: car,bus,truck.")
    ] = None
    pool: Annotated[
        _Texts, Option(metavar="A,B", help="Match these classes as one. Default: all the targets.")
    ] = None
    conf: detect.Conf = None
    size: detect.Size = None
    nms_iou: detect.NmsIou = None
    match_iou: detect.MatchIou = None
    method: Annotated[Method, Option(case_sensitive=False, help="The maps' method.")] = (
        Method.FULLGRAD_CAM_PLUS_PLUS
    )
    layer: detect.Layer = ""
    score: detect.Scored = None
    masks: detect.Masks = None
    hag_xai: detect.HagXai = None


@dataclass(frozen=True)
class Drawing:
    images_per_set: Annotated[int, Option(min=1, help="In each of the three sets.")] = 32
    balance: Annotated[
        bool, Option(help="Give each set as many hits as errors, and misses as false alarms.")
    ] = True
    tolerance: Annotated[float, Option(help="Of that balance, as a share of all three.")] = 0.1
    changed_share: Annotated[
        float, Option(help="The share of counterfactual trials that should lose the object.")
    ] = 0.5
    any_block: Annotated[
        bool, Option("--any-block", help="Draw the covered block without regard to that share.")
    ] = False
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
