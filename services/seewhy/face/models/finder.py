"""Finds faces with MTCNN."""

import cv2
import numpy as np
from facenet_pytorch import MTCNN

from seewhy.face.cropping import Detection
from seewhy.face.types import Pixels

# MTCNN's time grows with the pixels, so it looks closer only if it has found nothing.
_LONG_SIDES = (800, 2000)
_SMALLEST_FACE = 20
_MIN_CONFIDENCE = 0.9


class Finder:
    def __init__(self) -> None:
        self._mtcnn = MTCNN(min_face_size=_SMALLEST_FACE, select_largest=False).eval()

    def find(self, pixels: Pixels) -> list[Detection]:
        """From left to right."""
        found: list[Detection] = []
        for side in _LONG_SIDES:
            scale = min(1, side / max(pixels.shape))
            if (found := self._find_at(pixels, scale)) or scale == 1:
                break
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
