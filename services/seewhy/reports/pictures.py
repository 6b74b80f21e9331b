"""Pictures inside a page, and the photos that results refer to."""

import hashlib
from io import BytesIO
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from seewhy.errors import InvalidInputError
from seewhy.files.images import check_file, decode_image
from seewhy.map_messages import placed_map
from seewhy.reports.page import data_url
from seewhy.settings import load_settings
from seewhy.v1.common_pb2 import Map


def jpeg_url(picture: Image.Image, side: int | None = None, quality: int = 80) -> str:
    """Shrinks the picture itself to at most `side` pixels."""
    if side:
        picture.thumbnail((side, side), Image.Resampling.BILINEAR)
    picture.save(buffer := BytesIO(), "jpeg", quality=quality)
    return data_url("image/jpeg", buffer.getvalue())


def png_url(picture: Image.Image) -> str:
    picture.save(buffer := BytesIO(), "png", compress_level=3)
    return data_url("image/png", buffer.getvalue())


def grey_url(saliency: Map) -> str:
    """The map in grey, which the page colours. A square root lets weak evidence show too."""
    return png_url(
        Image.fromarray((np.sqrt(placed_map(saliency).values) * 255 + 0.5).astype(np.uint8))
    )


def original(path: Path, sha256: str) -> NDArray[np.uint8] | None:
    """Results hold no pictures, so each is read from its file, if that is here and unchanged."""
    settings = load_settings()
    try:
        if not (sha256 and path.is_file()):
            return None
        check_file(path, settings)
        is_same = hashlib.sha256(data := path.read_bytes()).hexdigest() == sha256
        return decode_image(str(path), data, settings) if is_same else None
    except InvalidInputError, OSError:
        return None


def photo_url(path: Path, sha256: str) -> str | None:
    pixels = original(path, sha256)
    return None if pixels is None else jpeg_url(Image.fromarray(pixels), 1024)
