"""A user's own embedder, as one ONNX file that maps float32 images to vectors."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from seewhy.errors import InvalidInputError
from seewhy.face.masking import masked
from seewhy.face.types import CROP_SIDE, EmbedWithout, Floats, Outlined, Pixels
from seewhy.inference.onnx_sessions import open_session


class OnnxEmbedder:
    """The file's metadata may set `mean` (127.5), `std` (128) and `channels` (rgb or bgr)."""

    def __init__(self, path: Path) -> None:
        self._name, self._session = path.name, _open(path)
        inputs, metadata = self._session.get_inputs(), self._session.get_modelmeta()
        shape = inputs[0].shape if len(inputs) == 1 else []
        if len(shape) != 4 or 3 not in shape[1::2] or inputs[0].type != "tensor(float)":
            raise self._unusable("must take one float32 input, N×3×H×W or N×H×W×3")
        self._input, self._channels_first = inputs[0].name, shape[1] == 3
        sides = shape[2:] if self._channels_first else shape[1:3]
        self._height, self._width = (n if isinstance(n, int) else CROP_SIDE for n in sides)
        self._fixed_batch = shape[0] if isinstance(shape[0], int) else None
        stated = metadata.custom_metadata_map
        try:
            self._mean, self._std = (
                np.broadcast_to(np.array(stated.get(key, usual).split(","), np.float32), 3)
                for key, usual in (("mean", "127.5"), ("std", "128"))
            )
            self._order = {"rgb": 1, "bgr": -1}[stated.get("channels", "rgb").lower()]
        except ValueError, KeyError:
            raise self._unusable(
                "must state mean and std as one or three numbers, and channels as rgb or bgr"
            ) from None

    def embed(self, crops: Pixels) -> Floats:
        size = self._width, self._height
        resized = np.stack([cv2.resize(crop, size, interpolation=cv2.INTER_AREA) for crop in crops])
        images = (resized[..., :: self._order].astype(np.float32) - self._mean) / self._std
        images = images.transpose(0, 3, 1, 2) if self._channels_first else images
        batch = self._fixed_batch or len(images)
        parts = [self._run(images[i : i + batch], batch) for i in range(0, len(images), batch)]
        vectors = np.concatenate(parts)[: len(crops)]
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        return np.asarray(vectors / np.maximum(lengths, 1e-30))

    def masker(self, face: Outlined, paint: Pixels, removable: int) -> EmbedWithout:
        return lambda removed: self.embed(masked(face, paint, removed))

    def _run(self, images: Any, batch: int) -> Floats:
        feed = {self._input: np.resize(images, (batch, *images.shape[1:]))}
        try:
            return np.asarray(self._session.run(None, feed)[0], np.float64).reshape(batch, -1)
        except Exception as error:
            # ONNX Runtime's errors share no base class.
            raise self._unusable(f"fails on {batch} faces ({error})") from None

    def _unusable(self, cause: str) -> InvalidInputError:
        return InvalidInputError(f"model {self._name} {cause}; export it again")


def _open(path: Path) -> Any:
    try:
        return open_session(path)
    except Exception as error:
        raise InvalidInputError(
            f"model {path.name} cannot be loaded as ONNX ({error}); export it again"
        ) from None
