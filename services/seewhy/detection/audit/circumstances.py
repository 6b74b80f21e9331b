"""An object's circumstances, and the named levels into which they fall."""

from bisect import bisect
from collections.abc import Sequence

import cv2
import numpy as np

from seewhy.detection.labels.types import Box
from seewhy.detection.types import Pixels
from seewhy.numerics.boxes import areas, intersections
from seewhy.v1 import detection_pb2 as pb

# At an input of 640 pixels, the last two are COCO's 32 and 96.
_SIZES, _BRIGHTNESSES, _CROWDINGS = (0.025, 0.05, 0.15), (0.2, 0.5), (0.05, 0.35)
LEVELS = {
    "size": ("tiny", "small", "medium", "large"),
    "position": (
        *("upper left", "top", "upper right", "left", "centre", "right"),
        *("lower left", "bottom", "lower right"),
    ),
    "brightness": ("dark", "dim", "bright"),
    "crowding": ("clear", "touching", "crowded"),
}


def measure(pixels: Pixels, box: Box, others: Sequence[Box]) -> pb.AuditedObject:
    height, width = pixels.shape[:2]
    own = np.array([box], float)
    area = max(float(areas(own)[0]), 1e-12)
    left, top = np.clip(box[:2], 0, (width - 1, height - 1)).astype(int)
    window = pixels[top : max(round(box.y2), top + 1), left : max(round(box.x2), left + 1)]
    covered = intersections(own, np.array(others, float).reshape(-1, 4))
    return pb.AuditedObject(
        size=area**0.5 / max(width, height),
        across=(box.x1 + box.x2) / 2 / width,
        down=(box.y1 + box.y2) / 2 / height,
        brightness=np.dot(cv2.mean(window)[:3], (0.299, 0.587, 0.114)) / 255,
        crowding=covered.max(initial=0) / area,
    )


def levels_of(item: pb.AuditedObject) -> dict[str, str]:
    thirds = (1 / 3, 2 / 3)
    numbers = (
        bisect(_SIZES, item.size),
        3 * bisect(thirds, item.down) + bisect(thirds, item.across),
        bisect(_BRIGHTNESSES, item.brightness),
        bisect(_CROWDINGS, item.crowding),
    )
    return {factor: LEVELS[factor][n] for factor, n in zip(LEVELS, numbers, strict=True)}
