"""Maps: grids of values laid over an image."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

Grid = NDArray[np.float32]


@dataclass(frozen=True)
class PlacedMap:
    """A grid whose outer edges lie at `extent`, as (x1, y1, x2, y2) in the image's pixels."""

    values: Grid
    extent: tuple[float, float, float, float]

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


def normalise(values: Grid) -> Grid:
    """Stretch to the range 0 to 1. A flat map singles nothing out, and becomes zeros."""
    low, high, _, _ = cv2.minMaxLoc(values)
    if high <= low:
        return np.zeros_like(values)
    return (values - np.float32(low)) / np.float32(high - low)
