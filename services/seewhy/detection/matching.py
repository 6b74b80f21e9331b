"""Scores detections against labels: hits, misses and false alarms."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from seewhy.detection.classes import Classes, plain
from seewhy.detection.labels.types import LabelledBox, Labels
from seewhy.errors import InvalidInputError
from seewhy.numerics.boxes import Boxes, areas, intersections, iou

_IGNORED_SHARE = 0.5
# Where a model lacks the class on the left, finding such an object as one on the right is no
# mistake. KITTI's and BDD100K's own scoring make the same allowance.
_NEIGHBOURS = {
    "van": ("car", "truck"),
    "trailer": ("truck",),
    "othervehicle": ("car", "bus", "truck"),
    "personsitting": ("person",),
    "otherperson": ("person",),
    "rider": ("person",),
    "cyclist": ("person", "bicycle"),
}


class Outcome(StrEnum):
    HIT = "hit"
    MISS = "miss"
    FALSE_ALARM = "false alarm"
    IGNORED = "ignored"


@dataclass
class Matches:
    """For each detection an outcome, and for a hit its IoU and label; then the labels left over."""

    outcomes: list[Outcome] = field(default_factory=list)
    ious: list[float | None] = field(default_factory=list)
    labels: list[LabelledBox | None] = field(default_factory=list)
    misses: list[LabelledBox] = field(default_factory=list)
    unknown_classes: list[str] = field(default_factory=list)


def match(
    boxes: Boxes,
    names: Sequence[str],
    labels: Labels,
    classes: Classes,
    wanted: Sequence[str],
    min_iou: float = 0.5,
) -> Matches:
    """In the order given, each detection takes the free label of its class that it overlaps most.

    Both kinds of box are in pixels. Only labels of the `wanted` classes can be missed.
    """
    scored = _scored_groups(labels, classes, wanted)
    truths = np.array([label.box for label in labels.boxes], float).reshape(-1, 4)
    groups = np.array([classes.group(label.name) for label in labels.boxes], object)
    ignored = np.array([label.ignore for label in labels.boxes], bool)
    free = ~ignored & np.array([group in scored for group in groups], bool)
    overlaps = iou(boxes, truths)
    inside = (
        intersections(boxes, truths) >= _IGNORED_SHARE * np.maximum(areas(boxes), 1e-12)[:, None]
    )

    matches = Matches()
    for index, name in enumerate(names):
        group = classes.group(name)
        offers = np.where(free & (groups == group), overlaps[index], -1)
        if len(offers) and offers.max() >= min_iou and offers.max() > 0:
            free[offers.argmax()] = False
            matches.outcomes.append(Outcome.HIT)
            matches.ious.append(float(offers.max()))
            matches.labels.append(labels.boxes[int(offers.argmax())])
            continue
        near = np.flatnonzero(np.where(ignored, inside[index], overlaps[index] >= min_iou)).tolist()
        excused = group not in scored or any(
            _excuses(labels.boxes[n], group, classes) for n in near
        )
        matches.outcomes.append(Outcome.IGNORED if excused else Outcome.FALSE_ALARM)
        matches.ious.append(None)
        matches.labels.append(None)
    matches.misses = [labels.boxes[index] for index in np.flatnonzero(free).tolist()]
    unknown = (label.name for label in labels.boxes if not classes.group(label.name))
    matches.unknown_classes = sorted(set(unknown) - {""})
    return matches


def _scored_groups(labels: Labels, classes: Classes, wanted: Sequence[str]) -> set[str | None]:
    groups = {classes.group(name) for name in wanted}
    if labels.classes:
        groups &= {classes.group(name) for name in labels.classes}
    if not groups:
        raise InvalidInputError(
            f"none of the labels' classes ({', '.join(labels.classes[:12])}) is among those "
            "detected; pool each with a class of the model, as in --pool car,vehicle"
        )
    return groups


def _excuses(label: LabelledBox, group: str | None, classes: Classes) -> bool:
    if own := classes.group(label.name):
        return label.ignore and own == group
    neighbours = _NEIGHBOURS.get(plain(label.name), ())
    return (label.ignore and not label.name) or group in map(classes.group, neighbours)
