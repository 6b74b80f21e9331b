"""Fits an image into a network's input, and takes boxes and maps back to the image."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from seewhy.detection.types import Findings, Floats, Pixels, Traits
from seewhy.numerics.maps import PlacedMap, normalise, resize

_GREY = (114, 114, 114)


@dataclass(frozen=True)
class Letterbox:
    """Each pair is (width, height) in pixels: the image, resized, and then padded."""

    image: tuple[int, int]
    resized: tuple[int, int]
    padded: tuple[int, int]
    antialias: bool

    @classmethod
    def fit(cls, width: int, height: int, size: int, traits: Traits) -> Letterbox:
        scale = size * min(1 / max(width, height), traits.short_side_share / min(width, height))
        resized = max(round(width * scale), 1), max(round(height * scale), 1)
        padded = resized[0] + -resized[0] % traits.stride, resized[1] + -resized[1] % traits.stride
        return cls((width, height), resized, padded, traits.antialias)

    @property
    def offset(self) -> tuple[int, int]:
        return (self.padded[0] - self.resized[0]) // 2, (self.padded[1] - self.resized[1]) // 2

    def shrink(self, pixels: Pixels) -> Pixels:
        if self.antialias:
            return np.asarray(
                Image.fromarray(pixels).resize(self.resized, Image.Resampling.BILINEAR)
            )
        return np.asarray(cv2.resize(pixels, self.resized), np.uint8)

    def apply(self, pixels: Pixels) -> Pixels:
        left, top = self.offset
        right, bottom = np.subtract(self.padded, self.resized) - self.offset
        padded = cv2.copyMakeBorder(
            self.shrink(pixels), top, bottom, left, right, cv2.BORDER_CONSTANT, value=_GREY
        )
        return np.asarray(padded, np.uint8)

    def in_image(self, found: Findings) -> Findings:
        boxes = self._to_image(found.boxes).clip(0, self.image * 2)
        return replace(found, boxes=boxes.astype(np.float32))

    def boxes_in_input(self, boxes: ArrayLike) -> Floats:
        scales = np.divide(self.resized, self.image)
        return np.asarray(np.multiply(boxes, np.tile(scales, 2)) + self.offset * 2, np.float32)

    def place(self, values: Floats) -> PlacedMap:
        """Lay a map of the whole input over the image."""
        left, top, right, bottom = self._to_image(np.array((0, 0, *self.padded), np.float32))
        return PlacedMap(values, (float(left), float(top), float(right), float(bottom)))

    def mean_map(self, maps: Sequence[Floats]) -> Floats:
        """Objects' maps at the input's size, each stretched to 0–1, averaged and stretched."""
        stretched = []
        for values in map(normalise, maps):
            # A map's minimum only adds a constant, which the last stretch removes.
            low, high, _, _ = cv2.minMaxLoc(resize(values, *self.padded))
            if high > low:
                stretched.append(values / np.float32(high - low))
        return self.total_map(stretched)

    def total_map(self, maps: Sequence[Floats]) -> Floats:
        """The sum of objects' maps at the input's size, stretched to 0–1."""
        # Resizing is linear, so maps of one shape are added first and resized once.
        sums: dict[tuple[int, ...], Floats] = {}
        for values in maps:
            sums[values.shape] = sums.get(values.shape, 0) + values
        total = np.zeros(self.padded[::-1], np.float32)
        for values in sums.values():
            total += resize(values, *self.padded)
        return normalise(total)

    def without_padding(self, values: Floats) -> PlacedMap:
        """Cut a map of the input's size down to the image, and stretch what is left to 0–1."""
        (left, top), (width, height) = self.offset, self.resized
        inside = np.ascontiguousarray(values[top : top + height, left : left + width])
        return PlacedMap(normalise(inside), (0, 0, *self.image))

    def _to_image(self, boxes: Floats) -> Floats:
        scales = np.divide(self.image, self.resized)
        return np.asarray((boxes - self.offset * 2) * np.tile(scales, 2), np.float32)
