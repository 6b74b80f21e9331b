"""D-RISE (Petsiuk et al., 2021): random masks, weighted by how well an object survives each.

Masks are made, used and dropped a few at a time, so memory does not grow with their number.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from seewhy.cancellation import checkpoint
from seewhy.detection.types import Findings, Floats, Pixels, Series, check_pixels
from seewhy.errors import InvalidInputError
from seewhy.numerics.boxes import iou
from seewhy.numerics.maps import normalise, resize

#: A detector's boxes as (x1, y1, x2, y2) in the image's pixels, their classes and their scores.
Detections = tuple[ArrayLike, ArrayLike, ArrayLike]
DEFAULT_MASK_COUNT, _MOST_MASKS = 1000, 20_000
_CELLS, _KEPT_SHARE = 16, 0.5
_MASKS_AT_ONCE, _MAP_SIDE = 128, 160


@dataclass(frozen=True)
class Masks:
    count: int = DEFAULT_MASK_COUNT
    seed: int = 0

    def __post_init__(self) -> None:
        if not 1 <= self.count <= _MOST_MASKS:
            raise InvalidInputError(f"{self.count} masks were asked for; give 1 to {_MOST_MASKS:,}")

    def draw(self, number: int, height: int, width: int) -> Floats:
        """A coarse grid of zeros and ones, shifted by part of a cell and enlarged bilinearly."""
        random = np.random.default_rng((self.seed, number))
        grid = (random.random((_CELLS + 1, _CELLS + 1)) < _KEPT_SHARE).astype(np.float32)
        down, across = random.random(2)
        return _enlarged(np.ascontiguousarray(_enlarged(grid.T, width, across).T), height, down)

    def apply(self, number: int, pixels: Pixels) -> Pixels:
        mask = cv2.convertScaleAbs(self.draw(number, *pixels.shape[:2]), alpha=255)
        return np.asarray(cv2.multiply(pixels, cv2.merge([mask] * 3), scale=1 / 255), np.uint8)


def d_rise(
    pixels: Pixels,
    detector: Callable[[Pixels], Detections],
    mask_count: int = DEFAULT_MASK_COUNT,
    seed: int = 0,
) -> list[Floats]:
    """For any detector: a (height, width) map from 0 to 1 for each object that it finds."""
    check_pixels(pixels)
    class_ids: dict[Any, int] = {}

    def detect(image: Pixels) -> Findings:
        boxes, classes, scores = detector(image)
        ids = [class_ids.setdefault(name, len(class_ids)) for name in np.ravel(classes).tolist()]
        corners, scores = np.asarray(boxes, np.float32), np.asarray(scores, np.float32).ravel()
        if not corners.size == 4 * len(ids) == 4 * len(scores):
            raise InvalidInputError("a detector returns N boxes of 4 numbers, N classes, N scores")
        if not (np.isfinite(corners).all() and np.isfinite(scores).all()):
            raise InvalidInputError("the detector returned a box or a score that is not finite")
        return Findings(corners.reshape(-1, 4), np.array(ids, np.int64), scores, scores)

    def detect_each(series: Series) -> Iterable[Findings]:
        return (detect(make()) for make in series)

    maps = coarse_maps(pixels, detect(pixels), detect_each, Masks(mask_count, seed))
    return [normalise(resize(values, *pixels.shape[1::-1])) for values in maps]


def coarse_maps(
    pixels: Pixels,
    objects: Findings,
    detect_each: Callable[[Series], Iterable[Findings]],
    masks: Masks,
) -> list[Floats]:
    """Each object's mean survival where a pixel is shown, on a grid as fine as the masks need."""
    if not len(objects.boxes):
        return []
    shrink = max(max(pixels.shape[:2]) / _MAP_SIDE, 1)
    rows, columns = (max(round(length / shrink), 1) for length in pixels.shape[:2])
    totals = np.zeros((1 + len(objects.boxes), rows * columns), np.float32)
    for start in range(0, masks.count, _MASKS_AT_ONCE):
        checkpoint()
        numbers = range(masks.count)[start : start + _MASKS_AT_ONCE]
        series = [partial(masks.apply, number, pixels) for number in numbers]
        weights = [(1, *_survival(objects, found)) for found in detect_each(series)]
        shown = np.stack([masks.draw(number, rows, columns).ravel() for number in numbers])
        totals += np.array(weights, np.float32).T @ shown
    # Dividing by how often each pixel was shown takes out the luck of the draw.
    return list((totals[1:] / np.maximum(totals[0], 1e-6)).reshape(-1, rows, columns))


def _survival(objects: Findings, found: Findings) -> Sequence[float]:
    is_alike = objects.class_ids[:, None] == found.class_ids
    similarity = iou(objects.boxes, found.boxes) * is_alike * found.confidences
    return list(similarity.max(1, initial=0))


def _enlarged(rows: Floats, length: int, shift: float) -> Floats:
    # As a product of matrices, this would wake NumPy's own threads, which fight the lanes.
    places = (np.arange(length) + 0.5) * (_CELLS - 1) / length + shift
    above = places.astype(np.intp)
    steps = np.diff(rows, axis=0)[above] * (places - above).astype(np.float32)[:, None]
    return np.asarray(np.add(rows[above], steps, out=steps))
