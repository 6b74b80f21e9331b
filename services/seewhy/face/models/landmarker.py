"""MediaPipe's face mesh and head pose."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

import mediapipe
import numpy as np
from mediapipe.tasks.python import BaseOptions, vision

from seewhy.errors import InvalidInputError
from seewhy.face.cropping import cut_out
from seewhy.face.regions import Mesh
from seewhy.face.types import Corners, Pixels

_VIEW_SIDE = 256
# On a tight crop, the landmarker misses about one face in sixty.
_VIEW_TO_FACE = 1.5
_CHATTER = re.compile(rb"^(W0000 |INFO: Created Tensor|WARNING: All log messages).*\n", re.M)


class Landmarker:
    def __init__(self, path: Path) -> None:
        options = vision.FaceLandmarkerOptions(
            BaseOptions(model_asset_buffer=path.read_bytes()),
            num_faces=2,
            min_face_detection_confidence=0.3,
            output_facial_transformation_matrixes=True,
        )
        try:
            with _without_chatter():
                self._task = vision.FaceLandmarker.create_from_options(options)
        except RuntimeError, ValueError:
            raise InvalidInputError(f"model {path.name} is damaged; copy it again") from None
        self._lock = threading.Lock()
        # It lasts as long as the process. Closing it then, as its finaliser would, raises.
        self._task.close = lambda: None

    def mesh(self, pixels: Pixels, box: Corners) -> Mesh | None:
        """The mesh of the face in this box, in the photo's pixels."""
        centre, size = np.reshape(box, (2, 2)).mean(0), max(box[2] - box[0], box[3] - box[1])
        side = round(size * _VIEW_TO_FACE)
        left, top = (round(middle - side / 2) for middle in centre)
        view = cut_out(pixels, (left, top, left + side, top + side), _VIEW_SIDE)
        with self._lock:
            found = self._task.detect(mediapipe.Image(mediapipe.ImageFormat.SRGB, view))
        meshes = [
            Mesh(np.array([(p.x, p.y, p.z) for p in points]) * side + (left, top, 0), pose[:3, :3])
            for points, pose in zip(
                found.face_landmarks, found.facial_transformation_matrixes, strict=True
            )
        ]

        def distance(mesh: Mesh) -> float:
            return float(np.linalg.norm(mesh.points[:, :2].mean(0) - centre))

        # A neighbour's face may reach into the view.
        return min((m for m in meshes if distance(m) < size / 2), key=distance, default=None)


@contextmanager
def _without_chatter() -> Iterator[None]:
    """MediaPipe's C++ writes start-up notes to standard error, and has no switch for that."""
    with TemporaryFile() as held, os.fdopen(os.dup(2), "wb") as standard_error:
        os.dup2(held.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(standard_error.fileno(), 2)
            held.seek(0)
            standard_error.write(_CHATTER.sub(b"", held.read()))
