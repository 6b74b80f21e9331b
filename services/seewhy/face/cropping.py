"""Chooses one of a photo's faces, and cuts it out as the embedder expects."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from seewhy.errors import InvalidInputError
from seewhy.face.types import CROP_SIDE, Corners, Pixels

Window = tuple[int, int, int, int]
# A passer-by in the middle of the frame should not displace its subject.
_MIN_SHARE_OF_LARGEST = 0.2


@dataclass(frozen=True)
class Detection:
    box: Corners
    confidence: float

    @property
    def area(self) -> float:
        return (self.box[2] - self.box[0]) * (self.box[3] - self.box[1])


def check_pixels(name: str, pixels: Pixels) -> None:
    """Floats are refused: scaled a second time, all faces look black, and so alike."""
    if not isinstance(pixels, np.ndarray) or pixels.dtype != np.uint8 or pixels.shape[2:] != (3,):
        raise InvalidInputError(
            f"{name} must be a (height, width, 3) RGB array of uint8, from 0 to 255; "
            "convert it, or give the photo's file"
        )
    if pixels.size and pixels.max() == 1:
        raise InvalidInputError(f"{name} has no value above 1; scale it to run from 0 to 255")


def choose(name: str, faces: Sequence[Detection], choice: str, shape: Sequence[int]) -> int:
    """The index of the face meant by "central" (or ""), "largest", or a number from 1."""
    if not faces:
        raise InvalidInputError(
            f"{name}: no face found; use an upright photo in which the face is "
            "at least 20 pixels and an eightieth of the long side across"
        )
    choice, indices = choice.strip().lower(), range(len(faces))
    largest = max(indices, key=lambda i: faces[i].area)
    if choice == "largest":
        return largest
    if choice in ("", "central"):
        centre = shape[1] / 2, shape[0] / 2
        return min(
            (i for i in indices if faces[i].area >= _MIN_SHARE_OF_LARGEST * faces[largest].area),
            key=lambda i: math.dist(np.reshape(faces[i].box, (2, 2)).mean(0), centre),
        )
    if choice not in [str(i + 1) for i in indices]:
        raise InvalidInputError(
            f"{name}: there is no face {choice[:20]!r} among the {len(faces)} found; "
            "choose central, largest, or a number from 1, counting from the left"
        )
    return int(choice) - 1


def crop_window(box: Corners, margin: int, shape: Sequence[int]) -> Window:
    """The box widened as facenet-pytorch does: `margin` of the crop's 160 pixels lie outside it."""
    x1, y1, x2, y2 = box
    dx, dy = (margin * side / (CROP_SIDE - margin) / 2 for side in (x2 - x1, y2 - y1))
    left, top = int(max(x1 - dx, 0)), int(max(y1 - dy, 0))
    return left, top, int(min(x2 + dx, shape[1])), int(min(y2 + dy, shape[0]))


def cut_out(pixels: Pixels, window: Window, side: int = CROP_SIDE) -> Pixels:
    """The window, resized to a square. What lies beyond the photo is black."""
    left, top, right, bottom = window
    inside = Image.fromarray(pixels[max(top, 0) : bottom, max(left, 0) : right])
    x, y = min(left, 0), min(top, 0)
    whole = inside.crop((x, y, x + right - left, y + bottom - top))
    return np.array(whole.resize((side, side), Image.Resampling.BILINEAR))
