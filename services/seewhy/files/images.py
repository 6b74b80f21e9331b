"""Images as people save them, made upright 8-bit RGB."""

import os
import warnings
from collections.abc import Callable, Iterable
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from seewhy.errors import InvalidInputError, LimitError
from seewhy.settings import Settings

# A closed list, since Pillow opens some other formats by running a program.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM")
_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".avif", ".tif", ".tiff", ".bmp", ".gif"}
# HEIC cannot be read, but a folder's photos must fail by name rather than be passed over.
_SUFFIXES |= {".ppm", ".pgm", ".heic", ".heif"}
_STRIP_PIXELS = 1 << 17
# An image that Pillow would warn of is refused here, with an error.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def find_images(paths: Iterable[Path]) -> list[Path]:
    """The files named, and the images in or below the folders named, each once."""
    found: list[Path] = []
    for path in paths:
        inside = _images_in(path) if path.is_dir() else [path]
        if not inside:
            raise InvalidInputError(f"{path}: this folder holds no images")
        found += inside
    return list(dict.fromkeys(found))


def _images_in(folder: Path) -> list[Path]:
    found = []
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        found += [Path(parent, name) for name in files if not name.startswith(".")]
    return sorted(path for path in found if path.suffix.lower() in _SUFFIXES)


def check_file(path: Path, settings: Settings) -> None:
    """Refuse a file that cannot be read or is too large, without reading it."""
    try:
        with path.open("rb") as file:
            check_byte_count(str(path), os.fstat(file.fileno()).st_size, settings)
    except OSError as error:
        raise InvalidInputError(f"{path}: {error.strerror}") from None


def check_byte_count(name: str, count: int, settings: Settings) -> None:
    if count > settings.max_image_bytes:
        raise LimitError(
            f"{name}: {count:,} bytes is past the limit of {settings.max_image_bytes:,}; "
            "save it smaller, or raise SEEWHY_MAX_IMAGE_BYTES"
        )


def read_image(path: Path | str, settings: Settings | None = None) -> NDArray[np.uint8]:
    """(height, width, 3) RGB, turned as its EXIF says, with any transparency laid on white."""
    settings = settings or Settings()
    check_file(Path(path), settings)
    return decode_image(str(path), Path(path).read_bytes(), settings)


def decode_image(name: str, data: bytes, settings: Settings) -> NDArray[np.uint8]:
    """As `read_image`, for a file's bytes."""
    return _decode(name, data, settings, _pixels)


def decode_grey(name: str, data: bytes, settings: Settings) -> NDArray[Any]:
    """A grey picture's values, at their full depth."""
    return _decode(name, data, settings, _grey_levels)


def _decode(
    name: str, data: bytes, settings: Settings, convert: Callable[[str, Image.Image], NDArray[Any]]
) -> NDArray[Any]:
    check_byte_count(name, len(data), settings)
    too_large = LimitError(
        f"{name}: the image is past the limit of {settings.max_image_pixels / 1e6:g} megapixels; "
        "shrink it, or raise SEEWHY_MAX_IMAGE_PIXELS"
    )
    # Pillow's own limit is lower than ours, and would warn of images that we accept.
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS or 0, settings.max_image_pixels)
    try:
        with Image.open(BytesIO(data), formats=_FORMATS) as image:
            if image.width * image.height > settings.max_image_pixels:
                raise too_large
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
            return convert(name, image)
    except Image.DecompressionBombError, Image.DecompressionBombWarning:
        raise too_large from None
    except UnidentifiedImageError:
        raise InvalidInputError(
            f"{name}: not an image that seewhy reads; save it as JPEG, PNG, WebP, AVIF or TIFF"
        ) from None
    except InvalidInputError, MemoryError:
        raise
    except Exception as error:
        # Decoders fail on damaged files with errors of many types.
        raise InvalidInputError(
            f"{name}: the image is truncated or damaged ({error}); copy or save it again"
        ) from None


def _grey_levels(name: str, image: Image.Image) -> NDArray[Any]:
    if image.mode.startswith(("I", "F")):
        return np.asarray(image)
    pixels = _pixels(name, image)
    if np.ptp(pixels, axis=2).any():
        raise InvalidInputError(f"{name}: colours have no order; save the map in grey, or as .npy")
    return pixels[..., 0]


def _pixels(name: str, image: Image.Image) -> NDArray[np.uint8]:
    # Strip by strip, since converting a whole photo would hold several copies of it.
    pixels, rows = (
        np.empty((image.height, image.width, 3), np.uint8),
        _STRIP_PIXELS // image.width + 1,
    )
    for top in range(0, image.height, rows):
        strip = image.crop((0, top, image.width, min(top + rows, image.height)))
        pixels[top : top + rows] = np.asarray(_as_rgb(name, strip))
    return pixels


def _as_rgb(name: str, image: Image.Image) -> Image.Image:
    if image.mode == "F":
        raise InvalidInputError(f"{name}: floating-point pixels have no set white; save as 8-bit")
    if image.mode.startswith("I"):
        # Pillow would clip 16-bit grey to white, not scale it.
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
