"""Named regions of a face: their outlines, the head's pose, and what the pose hides."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from seewhy.errors import InvalidInputError, LimitError
from seewhy.face.cropping import Window
from seewhy.face.polygons import POLYGONS
from seewhy.face.types import CROP_SIDE, Floats, Pixels

BACKGROUND = "background"
_MESH_POINTS, _MOST_POLYGONS = 478, 31
_SUBPIXEL_BITS = 4
# A region is hidden if it shows less than this share of its area as seen from the front,
_MIN_SHARE_SEEN = 0.25
# or fewer pixels than this, where its area weight would swamp all others.
_MIN_PIXELS = 16


@dataclass(frozen=True)
class Mesh:
    """(478, 3) points, with x and y in the photo's pixels, and the head's 3×3 rotation."""

    points: Floats
    rotation: Floats

    @property
    def yaw(self) -> float:
        """Degrees, above 0 where the head turns to the picture's right."""
        return math.degrees(math.atan2(self.rotation[0, 2], self.rotation[2, 2]))

    @property
    def pitch(self) -> float:
        """Degrees, above 0 where the head tilts up."""
        return math.degrees(math.asin(np.clip(self.rotation[1, 2], -1, 1)))

    def from_the_front(self) -> Floats:
        # The rotation's y and z run the other way than the picture's.
        flip = np.array([1, -1, -1])
        return np.asarray((self.points * flip) @ self.rotation * flip)


@dataclass(frozen=True)
class RegionSet:
    """Polygons of mesh points. A later one covers an earlier, and the rest is the background."""

    polygons: Mapping[str, Sequence[int]]

    def __post_init__(self) -> None:
        if not 1 <= len(self.polygons) <= _MOST_POLYGONS:
            raise LimitError(
                f"a region set has from 1 to {_MOST_POLYGONS} regions, not {len(self.polygons)}"
            )
        if len({_key(name) for name in self.names} - {""}) < len(self.names):
            raise InvalidInputError(
                f"each region needs a name of its own; {BACKGROUND!r} is taken, by all the rest"
            )
        for name, points in self.polygons.items():
            is_polygon = len(set(points)) >= 3 and len(points) <= _MESH_POINTS
            if not is_polygon or not all(0 <= point < _MESH_POINTS for point in points):
                raise InvalidInputError(
                    f"region {name!r} needs three or more mesh points, from 0 to {_MESH_POINTS - 1}"
                )

    @property
    def names(self) -> list[str]:
        return [*self.polygons, BACKGROUND]

    def numbers(self, names: Iterable[str]) -> list[int]:
        """The regions of these names, ascending. "eye" and "eyes" stand for both sides."""
        found: set[int] = set()
        for name in names:
            key, own = _key(name), list(map(_key, self.names))
            sides = [f"{key.removesuffix('s')}_{side}" for side in ("right", "left")]
            if not (meant := [key] if key in own else [side for side in sides if side in own]):
                raise InvalidInputError(f"there is no region {name!r}; use {', '.join(self.names)}")
            found.update(map(own.index, meant))
        return sorted(found)

    def outline(self, mesh: Mesh, window: Window) -> tuple[Pixels, set[int]]:
        """The region of each pixel of the crop from `window`, and the regions that are hidden."""
        polygons, frontal = [list(p) for p in self.polygons.values()], mesh.from_the_front()
        turned_away = {
            number
            for number, polygon in enumerate(polygons)
            if _signed_area(mesh.points[polygon]) * (whole := _signed_area(frontal[polygon]))
            < _MIN_SHARE_SEEN * whole**2
        }
        scale = CROP_SIDE / np.subtract(window[2:], window[:2])
        in_crop = (mesh.points[:, :2] - window[:2]) * scale - 0.5
        corners = np.round(in_crop * (1 << _SUBPIXEL_BITS)).astype(np.int32)
        labels = np.full((CROP_SIDE, CROP_SIDE), len(polygons), np.uint8)
        # The far side folds behind the near side, so it is painted first.
        for number in sorted(range(len(polygons)), key=lambda n: n not in turned_away):
            cv2.fillPoly(labels, [corners[polygons[number]]], (number,), shift=_SUBPIXEL_BITS)
        areas = np.bincount(labels.ravel(), minlength=len(self.names))
        return labels, turned_away | set(np.flatnonzero(areas < _MIN_PIXELS).tolist())


def _signed_area(points: Floats) -> float:
    x, y = points[:, 0], points[:, 1]
    return float(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def _key(name: str) -> str:
    key = re.sub(r"[\s_-]+", "_", name.strip().casefold())
    key = re.sub(r"_l$", "_left", re.sub(r"_r$", "_right", key))
    return re.sub(r"^(left|right)_(.+)", r"\2_\1", key)


DEFAULT_REGIONS = RegionSet({name: [*map(int, text.split())] for name, text in POLYGONS.items()})
