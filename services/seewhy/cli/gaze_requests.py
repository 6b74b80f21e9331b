"""From what was typed to the gaze service's messages. The service checks the values."""

import re
from collections.abc import Mapping
from pathlib import Path

from seewhy.cli.gaze_options import Dividing, Fitting, Reading
from seewhy.errors import InvalidInputError
from seewhy.files.tables import read_table
from seewhy.v1 import gaze_options_pb2 as pb
from seewhy.v1.common_pb2 import Box
from seewhy.v1.gaze_models_pb2 import GazeSize
from seewhy.v1.gaze_pb2 import StartAnalyzeRequest

_NUMBER = r"\s*(-?\d+(?:\.\d+)?)\s*"
_ELLIPSE = "x", "y", "width", "height"


def read_options(reading: Reading, sizes: Mapping[str, tuple[int, int]]) -> pb.ReadOptions:
    options = pb.ReadOptions(
        columns={role.lower(): name for role, name in _pairs("--column", reading.column)},
        conditions=names(reading.condition),
        eye=reading.eye,
        size=_size("--size", reading.size),
        sizes={name: GazeSize(width=w, height=h) for name, (w, h) in sizes.items()},
        screen=_size("--screen", reading.screen),
    )
    if len(sizes) == 1:  # A lone picture, such as an average face, stands for every stimulus.
        options.size.CopyFrom(options.sizes[next(iter(sizes))])
    for column, value in _pairs("--where", reading.where):
        options.where[column].values.append(value)
    if reading.shown_at is not None:
        if not (match := re.fullmatch(",".join([_NUMBER] * 4), reading.shown_at)):
            raise InvalidInputError(
                "--shown-at takes LEFT,TOP,WIDTH,HEIGHT, such as 112,84,800,600"
            )
        left, top, width, height = map(float, match.groups())
        options.shown_at.CopyFrom(Box(x1=left, y1=top, x2=left + width, y2=top + height))
    return options


def design_options(dividing: Dividing) -> pb.DesignOptions:
    return pb.DesignOptions(
        by=names(dividing.by),
        split_participants=names(dividing.split_participants),
        pool=names(dividing.pool),
    )


def analysis_request(
    reading: pb.ReadOptions, dividing: Dividing, fitting: Fitting, seed: int
) -> StartAnalyzeRequest:
    fit = pb.FitOptions(
        states=count_range("--states", fitting.states),
        restarts=count("--restarts", fitting.restarts),
        duration=fitting.duration,
        learn_prior=fitting.learn_prior,
        spread=fitting.spread,
        regions=_regions_in(fitting.regions) if fitting.regions else None,
    )
    if fitting.prior is not None:
        fit.preset = fitting.prior.lower()
    design = design_options(dividing)
    options = pb.AnalysisOptions(
        reading=reading, design=design, fit=fit, sigma=fitting.sigma, seed=seed
    )
    return StartAnalyzeRequest(options=options)


def names(given: list[str] | None) -> list[str]:
    """From an option that may be repeated, or list its values with commas."""
    return [name.strip() for text in given or () for name in text.split(",") if name.strip()]


def count(option: str, value: int | None) -> int | None:
    if value is not None and not 0 <= value < 2**31:
        raise InvalidInputError(f"{option} cannot be {value}; give a count, such as 20")
    return value


def count_range(option: str, text: str | None) -> pb.CountRange | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"(\d{1,6})(?:\s*[-–:]\s*(\d{1,6}))?", text.strip())):
        raise InvalidInputError(f"{option} takes a number or a range such as 1-4, not {text!r}")
    return pb.CountRange(first=int(match[1]), last=int(match[2] or match[1]))


def groups_in(path: Path) -> dict[str, str]:
    table = read_table(path, expected=["participant", "group"])
    people, groups = (table.texts(table.column(name)) for name in ("participant", "group"))
    found = dict(zip(people, groups, strict=True))
    if not found or any(
        found[person] != group for person, group in zip(people, groups, strict=True)
    ):
        raise InvalidInputError(f"{path} must give one group for each participant")
    return found


def _regions_in(path: Path) -> list[pb.FixedRegion]:
    table = read_table(path, expected=_ELLIPSE)
    if not table:
        raise InvalidInputError(
            f"{path} has no regions; give a row of x, y, width, height for each"
        )
    stimulus = table.find("stimulus")
    images = table.texts(stimulus) if stimulus else [""] * len(table)
    columns = (table.numbers(table.column(name)) for name in _ELLIPSE)
    return [
        pb.FixedRegion(image=image, x=x, y=y, width=width, height=height)
        for image, x, y, width, height in zip(images, *columns, strict=True)
    ]


def _size(option: str, text: str | None) -> GazeSize | None:
    if text is None:
        return None
    if not (match := re.fullmatch(f"{_NUMBER}[xX×,]{_NUMBER}", text)):
        raise InvalidInputError(f"{option} takes WIDTHxHEIGHT, such as 800x600, not {text!r}")
    return GazeSize(width=float(match[1]), height=float(match[2]))


def _pairs(option: str, given: list[str] | None) -> list[tuple[str, str]]:
    """NAME=VALUE pairs. A comma divides two only where another = follows it."""
    texts = [part for text in given or () for part in re.split(r",(?=[^,=]+=)", text)]
    if wrong := [text for text in texts if "=" not in text]:
        raise InvalidInputError(f"{option} takes a name, =, and a value, not {wrong[0]!r}")
    return [(name.strip(), value.strip()) for name, value in (t.split("=", 1) for t in texts)]
