"""Finds faces with MTCNN."""

import threading

import cv2
import numpy as np
from facenet_pytorch import MTCNN

from seewhy.face.cropping import Detection
from seewhy.face.memory import release_freed_memory
from seewhy.face.types import Pixels

# MTCNN's time grows with the pixels, so it looks closer only if it has found nothing.
_LONG_SIDE, _CLOSER_LONG_SIDE = 800, 1600
_SMALLEST_FACE = 20
_MIN_CONFIDENCE = 0.9


class Finder:
    def __init__(self) -> None:
        self._mtcnn = MTCNN(min_face_size=_SMALLEST_FACE, select_largest=False).eval()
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
        boxes, confidences = self._mtcnn.detect(pixels)
        if boxes is None:
            return []
        return [
            Detection(tuple((box.astype(float) / scale).tolist()), float(confidence))
            for box, confidence in zip(boxes, confidences, strict=True)
            if confidence >= _MIN_CONFIDENCE
        ]
