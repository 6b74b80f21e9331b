"""Boxes and maps, to and from their protos."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from seewhy.numerics.maps import PlacedMap
from seewhy.numerics.noise import noise_pixels
from seewhy.v1.common_pb2 import Box, Map
from seewhy.v1.detection_counterfactual_pb2 import CounterfactualBlock

_ONE = 65535


def box_message(corners: Sequence[float]) -> Box:
    return Box(x1=corners[0], y1=corners[1], x2=corners[2], y2=corners[3])


def corners_of(box: Box) -> tuple[float, float, float, float]:
    return box.x1, box.y1, box.x2, box.y2


def map_message(placed: PlacedMap) -> Map:
    height, width = placed.values.shape
    values = (placed.values * np.float32(_ONE) + np.float32(0.5)).astype("<u2").tobytes()
    return Map(width=width, height=height, values=values, extent=box_message(placed.extent))


def region_message(where: NDArray[np.bool_], scale: float = 1) -> Map:
    """Some pixels, cropped to their bounds. Each is `scale` of the image's pixels wide."""
    rows, columns = (np.flatnonzero(where.any(axis))[[0, -1]] + (0, 1) for axis in (1, 0))
    left, top, right, bottom = np.stack((columns, rows), 1).ravel() * scale
    values = where[slice(*rows), slice(*columns)].astype(np.float32)
    return map_message(PlacedMap(values, (left, top, right, bottom)))


def placed_map(message: Map) -> PlacedMap:
    """A response's map as an array: `placed_map(image.map).render(image.width, image.height)`."""
    grid = np.frombuffer(message.values, "<u2").reshape(message.height, message.width)
    return PlacedMap(grid.astype(np.float32) / np.float32(_ONE), corners_of(message.extent))


def perturbed_image(pixels: NDArray[np.uint8], block: CounterfactualBlock) -> NDArray[np.uint8]:
    """The upright image as the detector saw it with this block filled."""
    (left, top, right, bottom), changed = map(int, corners_of(block.box)), pixels.copy()
    window = changed[top:bottom, left:right]
    window[:] = noise_pixels(block.noise_key, window.size // 3).reshape(window.shape)
    return changed
