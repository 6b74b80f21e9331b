"""Changes an image's pixels in the order of a map."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from seewhy.detection.letterbox import Letterbox
from seewhy.detection.types import Floats, Pixels
from seewhy.numerics.noise import noise_pixels

# Ranking more than this costs more than detecting, and the network sees none of the extra detail.
_MOST_PIXELS = 4_000_000


def working_copy(pixels: Pixels, letterbox: Letterbox) -> Pixels:
    """The image itself or, if it is very large, as the network sees it."""
    return letterbox.shrink(pixels) if pixels[..., 0].size > _MOST_PIXELS else pixels


def noise_like(pixels: Pixels, seed: int | str) -> Pixels:
    return noise_pixels(f"{seed} fill", pixels[..., 0].size).reshape(pixels.shape)


@dataclass(frozen=True)
class Ranking:
    """Each pixel's place, from 0 for the most salient."""

    places: NDArray[np.int32]

    @classmethod
    def of(cls, values: Floats, seed: int, keep_ties: bool = False) -> "Ranking":
        """Equal pixels come in a seeded order or, with `keep_ties`, share the last one's place."""
        flat = values.ravel()
        if keep_ties:
            _, groups, sizes = np.unique(-flat, return_inverse=True, return_counts=True)
            return cls((sizes.cumsum() - 1)[groups].astype(np.int32).reshape(values.shape))
        # Floats from 0 up sort as their bits do. Sorting keys is several times faster than argsort.
        shuffled = np.random.default_rng(seed).permutation(len(flat))
        keys = np.abs(flat).view(np.int32)[shuffled].astype(np.int64) << 32 | np.arange(len(flat))
        keys.sort()
        places = np.empty(len(flat), np.int32)
        places[shuffled[keys[::-1] & 0xFFFFFFFF]] = np.arange(len(flat))
        return cls(places.reshape(values.shape))

    def first(self, count: int) -> NDArray[np.bool_]:
        return self.places < count

    def replaced(self, count: int, pixels: Pixels, fill: Pixels) -> Pixels:
        return replaced(self.first(count), pixels, fill)


def replaced(where: NDArray[np.bool_], pixels: Pixels, fill: Pixels) -> Pixels:
    return np.asarray(cv2.copyTo(fill, where.view(np.uint8), pixels.copy()), np.uint8)
