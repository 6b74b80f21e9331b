"""Maps: grids of values laid over an image."""

import math
from dataclasses import dataclass
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

Grid = NDArray[np.float32]
_WIDEST_SIGMA, _KNEE = 6, 15


@dataclass(frozen=True)
class PlacedMap:
    """A grid whose outer edges lie at `extent`, as (x1, y1, x2, y2) in the image's pixels."""

    values: Grid
    extent: tuple[float, float, float, float]

    def shifted(self, across: float, down: float) -> PlacedMap:
        left, top, right, bottom = self.extent
        return PlacedMap(self.values, (left + across, top + down, right + across, bottom + down))

    def render(self, width: int, height: int, size: tuple[int, int] | None = None) -> Grid:
        """The part over a `width` × `height` image, bilinearly, on `size` = (columns, rows)."""
        columns, rows = size or (width, height)
        left, top, right, bottom = self.extent
        if self.extent == (0, 0, width, height):
            return resize(self.values, columns, rows)
        per_x, per_y = self.values.shape[1] / (right - left), self.values.shape[0] / (bottom - top)
        step_x, step_y = width / columns, height / rows
        # Maps the centre of each output cell to its place among the centres of the grid's cells.
        matrix = np.array(
            [
                [step_x * per_x, 0, (step_x / 2 - left) * per_x - 0.5],
                [0, step_y * per_y, (step_y / 2 - top) * per_y - 0.5],
            ]
        )
        flags, border = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
        moved = cv2.warpAffine(self.values, matrix, (columns, rows), flags=flags, borderMode=border)
        return np.asarray(moved, np.float32)


def resize(values: Grid, width: int, height: int) -> Grid:
    """Bilinear, with cells' centres aligned as in PyTorch's `align_corners=False`."""
    return np.asarray(cv2.resize(values, (width, height)), np.float32)


def blur[ArrayT: NDArray[Any]](values: ArrayT, sigma: float) -> ArrayT:
    """A Gaussian blur of a map or an image. A wide one works on a shrunken copy, for speed."""
    height, width = values.shape[:2]
    shrink = min(int(sigma / _WIDEST_SIGMA * 2), height, width)
    if shrink < 2:
        return cast(ArrayT, cv2.GaussianBlur(values, (0, 0), sigma))
    small = cv2.resize(values, (width // shrink, height // shrink), interpolation=cv2.INTER_AREA)
    # Shrinking and enlarging blur too, by a quarter of a squared cell.
    rest = math.sqrt(max((sigma / shrink) ** 2 - 0.25, 0.01))
    return cast(ArrayT, cv2.resize(cv2.GaussianBlur(small, (0, 0), rest), (width, height)))


def box_gaussians(boxes: NDArray[np.floating], width: int, height: int) -> Grid:
    """The sum of a bump of height 1 on each box, with σ a quarter of the box's sides."""
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    sigmas = np.maximum(boxes[:, 2:] - boxes[:, :2], 1) / 4
    across, down = (
        np.exp(-0.5 * ((np.arange(length)[:, None] + 0.5 - centre) / sigma) ** 2)
        for length, centre, sigma in zip((width, height), centres.T, sigmas.T, strict=True)
    )
    return np.asarray(down @ across.T, np.float32)


def soften_peaks(values: Grid) -> Grid:
    """Keeps the order of a map's values, none negative, but lets no few cells outshine the rest."""
    if not (total := values.sum()):
        return values
    # Of a unit of the map's mass, the typical height.
    typical = np.exp((values * np.log(np.maximum(values, 1e-30))).sum() / total)
    return np.asarray(values / (values + _KNEE * typical), np.float32)


def normalise(values: Grid) -> Grid:
    """Stretch to the range 0 to 1. A flat map singles nothing out, and becomes zeros."""
    low, high, _, _ = cv2.minMaxLoc(values)
    if high <= low:
        return np.zeros_like(values)
    return (values - np.float32(low)) / np.float32(high - low)
