"""Maps that a user supplies, such as another tool's or human attention."""

import zipfile
from io import BytesIO
from math import prod
from typing import IO, Any

import cv2
import numpy as np
from numpy.lib import format as npy
from numpy.typing import ArrayLike, NDArray

from seewhy.detection.types import Floats
from seewhy.errors import InvalidInputError, LimitError
from seewhy.files.images import decode_grey
from seewhy.numerics.maps import normalise
from seewhy.settings import Settings


def decode_map(name: str, data: bytes, settings: Settings) -> NDArray[Any]:
    """A .npy, the array `map` or the only array of an .npz, or a grey picture."""
    try:
        if data.startswith(npy.MAGIC_PREFIX):
            return _array(name, BytesIO(data), settings)
        if data.startswith(b"PK"):
            with zipfile.ZipFile(BytesIO(data)) as archive:
                members = archive.namelist()
                if len(members) != 1 and "map.npy" not in members:
                    raise InvalidInputError(f"{name}: of its arrays, none is called 'map'")
                with archive.open("map.npy" if members[1:] else members[0]) as member:
                    return _array(name, member, settings)
    except InvalidInputError, MemoryError:
        raise
    except Exception as error:
        # Damaged archives fail with errors of many types.
        raise InvalidInputError(f"{name}: not a NumPy array of numbers ({error})") from None
    return decode_grey(name, data, settings)


def _array(name: str, file: IO[bytes], settings: Settings) -> NDArray[Any]:
    is_first_version = npy.read_magic(file) == (1, 0)
    shape, _, kind = (npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0)(
        file
    )
    if prod(shape) * max(kind.itemsize / 8, 1) > settings.max_image_pixels:
        raise LimitError(f"{name}: the map is past the limit of SEEWHY_MAX_IMAGE_PIXELS")
    file.seek(0)
    return npy.read_array(file)


def fitted_to(values: ArrayLike, height: int, width: int) -> Floats:
    """A map checked, brought to this size and stretched to 0–1. A constant one becomes zeros."""
    grid = np.asarray(values)
    if grid.ndim > 2:
        grid = grid.squeeze()
    if grid.ndim != 2 or not grid.size or grid.dtype.kind not in "biuf":
        raise InvalidInputError(
            f"a map is rows by columns of numbers, not {grid.shape} {grid.dtype}"
        )
    rows, columns = grid.shape
    # A scaled copy may be off by the rounding of either side.
    if abs(rows * width - columns * height) > max(width, height) + max(rows, columns):
        raise InvalidInputError(
            f"the map is {columns}×{rows}, which is not the shape of the image ({width}×{height} "
            "as scored); crop any padding, or resize it to the image"
        )
    low, high = float(grid.min()), float(grid.max())
    if not np.isfinite(high - low):
        raise InvalidInputError("the map holds NaN or infinity; replace those with numbers")
    if grid.dtype != np.float32:
        grid = ((grid.astype(float) - low) / (high - low or 1)).astype(np.float32)
    if grid.shape != (height, width):
        kind = cv2.INTER_AREA if columns > width else cv2.INTER_LINEAR
        grid = cv2.resize(grid, (width, height), interpolation=kind)
    return normalise(np.ascontiguousarray(grid))


def plausibility(values: Floats, attention: Floats) -> tuple[float | None, float]:
    """Pearson's r, which a constant map lacks, and the RMSE. Both maps come from `fitted_to`."""
    error = float(np.sqrt(np.mean((values - attention) ** 2, dtype=float)))
    if not (values.any() and attention.any()):
        return None, error
    return float(np.corrcoef(values.ravel(), attention.ravel())[0, 1]), error
