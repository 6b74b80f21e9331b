"""Assigns clicks to an image's boxes, and counts what was clicked."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from seewhy.cancellation import checkpoint
from seewhy.errors import InvalidInputError, LimitError
from seewhy.stats.choices import Task
from seewhy.stats.factors import Codes, Floats

Box = Sequence[float]  # x1, y1, x2, y2
MAX_BOXES = 10_000
_COMPARISONS_AT_ONCE = 1 << 22
_BACKGROUND, _OFF_IMAGE, _IGNORED = 3, 4, 5  # After a hit, a miss and a false alarm.


@dataclass(frozen=True)
class AnswerKey:
    """What the detector did on an image. A width or height of 0 sets no limit to clicks."""

    image: str
    hits: Sequence[Box] = ()
    misses: Sequence[Box] = ()
    false_alarms: Sequence[Box] = ()
    ignored: Sequence[Box] = ()
    width: float = 0
    height: float = 0


@dataclass(slots=True)
class Trial:
    participant: str
    task: Task | str
    time: str
    image: str
    x: Sequence[float] = ()
    y: Sequence[float] = ()
    answered_changed: bool | None = None
    changed: bool | None = None

    def describe(self) -> str:
        when = f" at time {self.time}" if self.time else ""
        return f"the {self.task} trial of participant {self.participant} on {self.image}{when}"


@dataclass(frozen=True)
class ClickCounts:
    trials: int
    hits: int
    misses: int
    false_alarms: int
    hits_clicked: int
    misses_clicked: int
    false_alarms_clicked: int
    background_clicks: int
    off_image_clicks: int
    ignored_clicks: int


def count_clicks(keys: Sequence[AnswerKey], trials: Sequence[Trial]) -> NDArray[np.int64]:
    """(trials, the fields of ClickCounts)."""
    by_image: dict[str, list[int]] = {key.image: [] for key in keys}
    if len(by_image) < len(keys):
        names = sorted(key.image for key in keys)
        twice = next(a for a, b in pairwise(names) if a == b)
        raise InvalidInputError(f"the image {twice} has two answer keys; keep one")
    for index, trial in enumerate(trials):
        if trial.image not in by_image:
            raise InvalidInputError(f"{trial.describe()} has no answer key; add one for its image")
        if len(trial.x) != len(trial.y):
            raise InvalidInputError(f"{trial.describe()} needs as many x as y")
        by_image[trial.image].append(index)
    counts = np.zeros((len(trials), 10), np.int64)
    for key in keys:
        indexes = by_image[key.image]
        counts[indexes, :4] = 1, len(key.hits), len(key.misses), len(key.false_alarms)
        counts[indexes, 4:] = _clicked(key, [trials[index] for index in indexes])
    return counts


def _clicked(key: AnswerKey, trials: list[Trial]) -> Codes:
    """(trials, kinds of click) on one image."""
    owner = np.repeat(np.arange(len(trials)), [len(trial.x) for trial in trials])
    x = np.fromiter(chain.from_iterable(trial.x for trial in trials), np.float64)
    y = np.fromiter(chain.from_iterable(trial.y for trial in trials), np.float64)
    if (is_unknown := np.isnan(x) | np.isnan(y)).any():
        raise InvalidInputError(
            f"{trials[owner[is_unknown.argmax()]].describe()} has a click without x or y"
        )
    boxes, kinds = _by_precedence(key)
    box = np.zeros(len(x), np.intp)
    step = 1 + _COMPARISONS_AT_ONCE // len(boxes)
    for start in range(0, len(x), step):
        checkpoint()
        xs, ys = x[start : start + step, None], y[start : start + step, None]
        left, top, right, bottom = boxes.T
        box[start : start + step] = (
            (xs >= left) & (xs <= right) & (ys >= top) & (ys <= bottom)
        ).argmax(axis=1)
    is_off = (x < 0) | (y < 0) | (x > (key.width or np.inf)) | (y > (key.height or np.inf))
    kind = np.where(is_off, _OFF_IMAGE, kinds[box])
    counts_once = np.flatnonzero(kind < _BACKGROUND)
    _, firsts = np.unique((owner * len(boxes) + box)[counts_once], return_index=True)
    is_counted = kind >= _BACKGROUND
    is_counted[counts_once[firsts]] = True
    return np.bincount((owner * 6 + kind)[is_counted], minlength=6 * len(trials)).reshape(-1, 6)


def _by_precedence(key: AnswerKey) -> tuple[Floats, Codes]:
    """True boxes from the smallest, false alarms likewise, ignored regions, then everywhere."""
    sets = key.hits, key.misses, key.false_alarms, key.ignored
    sizes = [len(boxes) for boxes in sets]
    if sum(sizes) > MAX_BOXES:
        raise LimitError(f"the answer key of {key.image} has more than {MAX_BOXES:,} boxes")
    boxes = np.array([box for boxes in sets for box in boxes], np.float64).reshape(-1, 4)
    sides = boxes[:, 2:] - boxes[:, :2]
    if not ((sides >= 0).all() and np.isfinite(boxes).all() and key.width >= 0 and key.height >= 0):
        raise InvalidInputError(
            f"the answer key of {key.image} has an impossible box or size; "
            "give x1, y1, x2, y2 from the top left to the bottom right"
        )
    order = np.lexsort((sides.prod(axis=1), np.repeat([0, 0, 1, 2], sizes)))
    kinds = np.repeat([0, 1, 2, _IGNORED], sizes)[order]
    everywhere = [-np.inf, -np.inf, np.inf, np.inf]
    return np.vstack([boxes[order], everywhere]), np.append(kinds, _BACKGROUND)
