"""Removes regions from a face by painting over them."""

from collections.abc import Sequence

import numpy as np

from seewhy.face.choices import Mask
from seewhy.face.types import CROP_SIDE, Outlined, Pixels


def paint_for(mask: Mask, seed: int) -> Pixels:
    """Both faces get the same noise, so that swapping them changes nothing."""
    shape = (CROP_SIDE, CROP_SIDE, 3)
    if mask == Mask.NOISE:
        return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)
    return np.full(shape, 255 if mask == Mask.WHITE else 0, np.uint8)


def masked(face: Outlined, paint: Pixels, removed: Sequence[int]) -> Pixels:
    """(sets, 160, 160, 3): the crop without each set of regions."""
    covered = np.array(removed)[:, None, None] >> face.labels & 1
    return np.where(covered[..., None], paint, face.crop)
