"""The true objects of an image, whatever format they came in."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import NamedTuple

from seewhy.errors import InvalidInputError, LimitError

_MOST_BOXES = 10_000


class Box(NamedTuple):
    x1: float
    y1: float
    x2: float
    y2: float


@dataclass(frozen=True)
class LabelledBox:
    """With `ignore`, a region that is never a miss; with no name too, it excuses every class."""

    name: str
    box: Box
    ignore: bool = False

    def __post_init__(self) -> None:
        x1, y1, x2, y2 = self.box
        if not all(map(math.isfinite, self.box)) or x2 < x1 or y2 < y1:
            raise InvalidInputError(f"the box ({x1:g}, {y1:g}, {x2:g}, {y2:g}) is no rectangle")


@dataclass(frozen=True)
class Labels:
    """`classes` are all that the labellers looked for; none means every class of the model.

    Boxes are fractions of the image if `relative`, else pixels of a picture of `size`,
    (width, height), which by default is the image's own.
    """

    boxes: Sequence[LabelledBox]
    classes: Sequence[str] = ()
    relative: bool = False
    size: tuple[int, int] | None = None

    def in_pixels(self, width: int, height: int) -> Labels:
        if len(self.boxes) > _MOST_BOXES:
            raise LimitError(f"{len(self.boxes):,} labels is past the limit of {_MOST_BOXES:,}")
        across, down = (1, 1) if self.relative else self.size or (width, height)
        if not self.relative and not math.isclose(across * height, down * width, rel_tol=0.02):
            raise InvalidInputError(
                f"its labels are for a {across}×{down} picture, but upright it is "
                f"{width}×{height}; label the upright, uncropped image"
            )
        scales = (width / across, height / down) * 2
        boxes = [
            replace(
                label, box=Box(*(v * scale for v, scale in zip(label.box, scales, strict=True)))
            )
            for label in self.boxes
        ]
        return Labels(boxes, self.classes)


@dataclass(frozen=True)
class Source:
    """A set of labels. Each image's are read on demand, so that a bad one fails only that image.

    An image with no entry has the labels `absent`; None means that it was not labelled.
    """

    entries: dict[PurePath, Callable[[], Labels]]
    absent: Labels | None = None
