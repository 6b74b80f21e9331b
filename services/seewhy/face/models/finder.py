"""Finds faces with MTCNN."""

import threading
from pathlib import Path
from typing import Any

import cv2
import facenet_pytorch
import numpy as np
from facenet_pytorch.models.utils.detect_face import detect_face

from seewhy.face.cropping import Detection
from seewhy.face.memory import release_freed_memory
from seewhy.face.models.state_files import read_state
from seewhy.face.types import Pixels

# MTCNN's time grows with the pixels, so it looks closer only if it has found nothing.
_LONG_SIDE, _CLOSER_LONG_SIDE = 800, 1600
_SMALLEST_FACE = 20
_MIN_CONFIDENCE = 0.9
# MTCNN's usual settings: what passes each of its three networks, and the step between scales.
_THRESHOLDS, _STEP = (0.6, 0.7, 0.7), 0.709


class Finder:
    def __init__(self) -> None:
        self._networks = [*map(_network, ("PNet", "RNet", "ONet"))]
        # A closer look takes over 100 MB.
        self._looking_closer = threading.Lock()

    def find(self, pixels: Pixels) -> list[Detection]:
        """From left to right."""
        side = max(pixels.shape)
        found = self._find_at(pixels, min(1, _LONG_SIDE / side))
        if side > _LONG_SIDE:
            release_freed_memory()
            if not found:
                with self._looking_closer:
                    found = self._find_at(pixels, min(1, _CLOSER_LONG_SIDE / side))
                    release_freed_memory()
        return sorted(found, key=lambda face: face.box[0] + face.box[2])

    def _find_at(self, pixels: Pixels, scale: float) -> list[Detection]:
        if min(pixels.shape[:2]) * scale <= _SMALLEST_FACE:
            return []
        if scale < 1:
            small = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            pixels = np.asarray(small, np.uint8)
        (found,), _ = detect_face(
            pixels, _SMALLEST_FACE, *self._networks, _THRESHOLDS, _STEP, "cpu"
        )
        return [
            Detection(tuple((row[:4].astype(float) / scale).tolist()), float(row[4]))
            for row in found
            if row[4] >= _MIN_CONFIDENCE
        ]


def _network(name: str) -> Any:
    """The library's own way of loading these fails from PyTorch 2.16 on."""
    network = getattr(facenet_pytorch, name)(pretrained=False)
    weights = Path(facenet_pytorch.__file__).parent / f"data/{name.lower()}.pt"
    network.load_state_dict(read_state(weights))
    return network.eval().requires_grad_(False)
