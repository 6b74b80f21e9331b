"""The pictures of the gaze report, as numbers and data URLs for its SVG."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from seewhy.errors import InvalidInputError
from seewhy.files.images import check_file, find_images, read_image
from seewhy.gaze.reading.options import image_key
from seewhy.map_messages import placed_map
from seewhy.reports.pictures import jpeg_url, png_url
from seewhy.settings import load_settings
from seewhy.v1.common_pb2 import Map
from seewhy.v1.gaze_models_pb2 import HmmRegion
from seewhy.v1.gaze_results_pb2 import Participant

_PHOTO_SIDE, _BINS = 640, 24
# Red, green, blue and opacity, from no attention to the most.
_HEAT = [
    (51, 13, 102, 0),
    (122, 41, 133, 130),
    (224, 69, 122, 190),
    (252, 153, 61, 215),
    (255, 255, 176, 235),
]


@dataclass(frozen=True)
class Photos:
    """The stimuli's pictures, by `image_key`. They are read here, and never sent anywhere."""

    paths: dict[str, Path] = field(default_factory=dict)

    @classmethod
    def find(cls, places: Iterable[Path]) -> Photos:
        paths: dict[str, Path] = {}
        for path in find_images(places):
            if (other := paths.setdefault(image_key(path.name), path)) != path:
                raise InvalidInputError(f"{other} and {path} would be one stimulus; keep one")
            check_file(path, load_settings())
        return cls(paths)

    def sizes(self) -> dict[str, tuple[int, int]]:
        shapes = {path.name: read_image(path).shape for path in self.paths.values()}
        return {name: (width, height) for name, (height, width, _) in shapes.items()}

    def of(self, images: Iterable[str]) -> Photos:
        """A lone picture that is named after none of these images stands for all of them."""
        keys = set(map(image_key, images))
        if len(self.paths) != 1 or keys & self.paths.keys():
            return self
        return Photos(dict.fromkeys(keys, next(iter(self.paths.values()))))

    def url(self, image: str) -> str | None:
        if (path := self.paths.get(image_key(image))) is None:
            return None
        try:
            photo = Image.fromarray(read_image(path))
        except InvalidInputError:  # A damaged picture must not cost a finished analysis.
            return None
        return jpeg_url(photo, _PHOTO_SIDE, quality=75)


@dataclass(frozen=True)
class Histogram:
    bars: list[tuple[float, float, float, int]]  # left, bottom and height as shares, and the group
    bar_width: float
    reach: float  # the axis runs from -reach to reach
    tallest: int


def heat_url(attention: Map) -> str:
    picture = Image.fromarray((placed_map(attention).values * 255 + 0.5).astype(np.uint8))
    picture.thumbnail((_PHOTO_SIDE // 2, _PHOTO_SIDE // 2))
    picture.putpalette(_heat_palette(), "RGBA")
    return png_url(picture)


def ellipse(region: HmmRegion) -> tuple[float, float, float]:
    """The two radii, at two standard deviations, and the tilt in degrees."""
    xx, xy, yy = (region.covariance[n] for n in (0, 1, len(region.mean) + 1))
    middle, half_gap = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
    tilt = math.degrees(math.atan2(2 * xy, xx - yy) / 2)
    return 2 * math.sqrt(middle + half_gap), 2 * math.sqrt(max(middle - half_gap, 0)), tilt


def ab_histogram(people: Sequence[Participant]) -> Histogram | None:
    scored = [person for person in people if person.HasField("ab_scale")]
    if not scored:
        return None
    reach = float(f"{1.1 * max(abs(person.ab_scale) for person in scored):.2g}") or 0.01
    counts = np.zeros((_BINS, 2), np.int64)
    for person in scored:
        counts[
            min(int((person.ab_scale / reach + 1) / 2 * _BINS), _BINS - 1), person.group - 1
        ] += 1
    tallest, below = int(counts.sum(axis=1).max()), counts.cumsum(axis=1) - counts
    bars = [
        (n / _BINS, below[n, g] / tallest, counts[n, g] / tallest, g + 1)
        for n, g in np.argwhere(counts).tolist()
    ]
    return Histogram(bars, 1 / _BINS, reach, tallest)


@cache
def _heat_palette() -> bytes:
    stops = np.linspace(0, 255, len(_HEAT))
    channels = [np.interp(np.arange(256), stops, channel) for channel in np.array(_HEAT).T]
    return np.column_stack(channels).astype(np.uint8).tobytes()
