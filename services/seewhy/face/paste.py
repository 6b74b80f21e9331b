"""The cut-and-paste test: a feature copied from one face to the other should turn similar."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from seewhy.face.types import Outlined


def pasted(source: Outlined, target: Outlined, regions: Sequence[int]) -> Outlined:
    """`target`, keeping its outlines, with the rectangle around these regions from `source`."""
    crop = target.crop.copy()
    place = crop[_rectangle(target, regions)]
    patch = Image.fromarray(source.crop[_rectangle(source, regions)])
    place[:] = np.asarray(patch.resize((place.shape[1], place.shape[0]), Image.Resampling.BILINEAR))
    return Outlined(crop, target.labels)


def _rectangle(face: Outlined, regions: Sequence[int]) -> tuple[slice, slice]:
    rows, columns = np.nonzero(np.isin(face.labels, regions))
    return slice(rows.min(), rows.max() + 1), slice(columns.min(), columns.max() + 1)
