"""Boxes as rows of (x1, y1, x2, y2)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Boxes = NDArray[np.floating[Any]]


def areas(boxes: Boxes) -> NDArray[np.floating[Any]]:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def intersections(a: Boxes, b: Boxes) -> NDArray[np.floating[Any]]:
    """The area that each of `a` shares with each of `b`."""
    sides = np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])
    shared: NDArray[np.floating[Any]] = sides.clip(min=0).prod(2)
    return shared


def iou(a: Boxes, b: Boxes) -> NDArray[np.floating[Any]]:
    """Intersection over union of each of `a` with each of `b`; 0 for boxes with no area."""
    shared = intersections(a, b)
    return np.asarray(shared / np.maximum(areas(a)[:, None] + areas(b) - shared, 1e-12))


def suppress(boxes: Boxes, classes: NDArray[np.int64], max_iou: float, limit: int) -> list[int]:
    """The first `limit` boxes that no earlier kept box of their class overlaps by more."""
    kept: list[int] = []
    waiting = np.arange(len(boxes))
    while len(waiting) and len(kept) < limit:
        best, waiting = waiting[0], waiting[1:]
        kept.append(int(best))
        overlaps = iou(boxes[best, None], boxes[waiting])[0] > max_iou
        waiting = waiting[~overlaps | (classes[waiting] != classes[best])]
    return kept
