"""The options that gaze commands share, in groups."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from seewhy.cli.options import Detach, Json, Out, RequestId, Server

_Texts = list[str] | None

Files = Annotated[
    list[Path],
    Argument(help="EyeLink, Tobii, Excel or CSV exports, or folders of them.", show_default=False),
]
By = Annotated[
    _Texts, Option(metavar="COLUMN", help="Keep an image's viewings apart by this condition.")
]
Pool = Annotated[
    _Texts, Option(metavar="COLUMN", help="Merge viewings that differ in this condition, or 'all'.")
]
Sigma = Annotated[float | None, Option(help="The heat maps' Gaussian, in pixels. Default: 30.")]


@dataclass(frozen=True)
class Reading:
    size: Annotated[
        str | None, Option(metavar="WxH", help="The images' size. Fixations off it are dropped.")
    ] = None
    images: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="The stimuli's pictures, or their folder. They stay here."),
    ] = None
    screen: Annotated[
        str | None, Option(metavar="WxH", help="The screen on which the images were centred.")
    ] = None
    shown_at: Annotated[
        str | None, Option(metavar="LEFT,TOP,W,H", help="Or where on the screen they were shown.")
    ] = None
    column: Annotated[
        _Texts,
        Option(
            metavar="ROLE=NAME",
            help="The column for participant, stimulus, trial, x, y, duration or start.",
        ),
    ] = None
    condition: Annotated[
        _Texts, Option(metavar="COLUMN", help="A condition, if it is not found by itself.")
    ] = None
    where: Annotated[
        _Texts, Option(metavar="COLUMN=VALUE", help="Keep only these trials. Repeatable.")
    ] = None
    eye: Annotated[
        str, Option(metavar="left|right", help="Default: the eye with more fixations.")
    ] = ""


@dataclass(frozen=True)
class Dividing:
    by: By = None
    split_participants: Annotated[
        _Texts, Option(metavar="COLUMN", help="Count a person once for each value of this.")
    ] = None
    pool: Pool = None


@dataclass(frozen=True)
class Fitting:
    states: Annotated[
        str | None, Option(metavar="N-M", help="Numbers of regions to try. Default: 1-10.")
    ] = None
    restarts: Annotated[int | None, Option(help="Random starts. Default: 200.")] = None
    duration: Annotated[bool, Option("--duration", help="Model durations too.")] = False
    learn_prior: Annotated[
        bool, Option("--learn-prior", help="Learn each model's hyperparameters.")
    ] = False
    prior: Annotated[str | None, Option(metavar="data|image|toolbox", help="Default: data.")] = None
    spread: Annotated[
        float | None,
        Option(help="Smaller gives more, smaller regions. Default: what predicts best, 0.25 to 4."),
    ] = None
    regions: Annotated[
        Path | None, Option(metavar="FILE", help="Fixed regions: x, y, width, height[, stimulus].")
    ] = None
    sigma: Sigma = None


@dataclass(frozen=True)
class Running:
    out: Out = None
    detach: Detach = False
    request_id: RequestId = ""
    server: Server = None
    as_json: Json = False


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter as options of the command itself."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in own.items() if is_dataclass(p.annotation)
    }
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @wraps(command)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field: given.pop(field) for field in fields[name]})
        command(**given)

    flat = [p for name in own for p in (fields[name].values() if name in groups else [own[name]])]
    signature = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])
    vars(run)["__signature__"] = signature
    run.__annotations__ = {p.name: p.annotation for p in flat}
    return run
