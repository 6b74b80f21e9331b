"""The small changes that may turn a miss into a hit. The limits are fixed, and not options."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from seewhy.detection.perturbation import replaced
from seewhy.detection.types import Pixels

MOST_STOPS, MOST_FACTOR, MOST_BLURRED = 0.5, 1.25, 0.2
_GAMMA = 2.2


@dataclass(frozen=True)
class Change:
    """Each of the first three is a share of its limit, from −1 to 1; `blur` is from 0 to 1."""

    exposure: float = 0
    contrast: float = 0
    scale: float = 0
    blur: float = 0
    #: Which pixels are blurred.
    where: NDArray[np.bool_] | None = field(default=None, compare=False)

    @property
    def size(self) -> float:
        return max(abs(self.exposure), abs(self.contrast), abs(self.scale), self.blur)

    @property
    def stops(self) -> float:
        return self.exposure * MOST_STOPS

    @property
    def contrast_factor(self) -> float:
        return float(MOST_FACTOR**self.contrast)

    def input_size(self, size: int, stride: int, most: int) -> int:
        """The nearest size that the model takes, on the side of less change."""
        return size + int((min(size * MOST_FACTOR**self.scale, most) - size) / stride) * stride

    def joined(self, other: Change) -> Change:
        parts = ("exposure", "contrast", "scale")
        return replace(
            self, **{part: getattr(other, part) or getattr(self, part) for part in parts}
        )

    def apply(self, pixels: Pixels, blurred: Pixels) -> Pixels:
        if self.where is not None:
            pixels = replaced(self.where, pixels, blurred)
        if not (self.exposure or self.contrast):
            return pixels
        gain = 2 ** (self.stops / _GAMMA)
        mean = np.mean(cv2.mean(pixels)[:3])
        levels = gain * (mean + (np.arange(256) - mean) * self.contrast_factor)
        return np.asarray(cv2.LUT(pixels, levels.round().clip(0, 255).astype(np.uint8)), np.uint8)
