"""Changes an image's pixels in the order of a map."""

from dataclasses import dataclass
from functools import lru_cache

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


@lru_cache(2)
def _shuffle(seed: int, count: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """A seeded order of the pixels, and each pixel's turn in it."""
    shuffled = np.random.default_rng(seed).permutation(count).astype(np.int32)
    turns = np.empty_like(shuffled)
    turns[shuffled] = np.arange(count)
    return shuffled, turns


@dataclass(frozen=True)
class Ranking:
    """Each pixel's place, from 0 for the most salient."""

    places: NDArray[np.int32]

    @classmethod
    def of(cls, values: Floats, seed: int, keep_ties: bool = False, most: int = 0) -> Ranking:
        """Equal pixels come in a seeded order or, with `keep_ties`, share the last one's place.

        With `most`, only so many places are sure to be worked out.
        """
        flat = values.ravel()
        if keep_ties:
            _, groups, sizes = np.unique(-flat, return_inverse=True, return_counts=True)
            return cls((sizes.cumsum() - 1)[groups].astype(np.int32).reshape(values.shape))
        # Floats from 0 up sort as their bits do. Sorting keys is several times faster than argsort.
        shuffled, turns = _shuffle(seed, len(flat))
        keys = np.abs(flat).view(np.int32).astype(np.int64) << 32 | turns
        keys.sort()
        top, places = keys[::-1][: most or None], np.full(len(flat), len(flat), np.int32)
        places[shuffled[top & 0xFFFFFFFF]] = np.arange(len(top))
        return cls(places.reshape(values.shape))

    def first(self, count: int) -> NDArray[np.bool_]:
        return self.places < count

    def replaced(self, count: int, pixels: Pixels, fill: Pixels) -> Pixels:
        return replaced(self.first(count), pixels, fill)


def replaced(where: NDArray[np.bool_], pixels: Pixels, fill: Pixels) -> Pixels:
    return np.asarray(cv2.copyTo(fill, where.view(np.uint8), pixels.copy()), np.uint8)
