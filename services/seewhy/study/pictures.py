"""Draws what participants see. Boxes are part of the pictures, so any software can show them."""

from collections.abc import Iterable
from io import BytesIO

import numpy as np
from PIL import Image, ImageDraw

from seewhy.numerics.maps import Grid
from seewhy.study.folder import Boxes, Corners

_HIT, _MISS, _FALSE_ALARM, _NEUTRAL = "#00e050", "#2080ff", "#ff2020", "#ffe600"
_LINE = 2
# Red, green, blue and opacity, from no saliency to the most. The scene shows through a dense map.
_HEAT = np.array(
    [
        (20, 0, 40, 110),
        (122, 41, 133, 130),
        (224, 69, 122, 145),
        (252, 153, 61, 165),
        (255, 255, 176, 190),
    ]
)


def fitted(picture: Image.Image, size: tuple[int, int]) -> Image.Image:
    """As large as fits in `size`, in its own proportions."""
    scale = min(size[0] / picture.width, size[1] / picture.height)
    shape = max(round(picture.width * scale), 1), max(round(picture.height * scale), 1)
    return picture.resize(shape, Image.Resampling.LANCZOS, reducing_gap=3)


def jpeg(picture: Image.Image) -> bytes:
    # Full colour resolution keeps thin boxes and noise as they are.
    picture.save(buffer := BytesIO(), "jpeg", quality=95, subsampling=0)
    return buffer.getvalue()


def with_targets(picture: Image.Image, targets: Iterable[Corners]) -> Image.Image:
    return _outlined(picture, [(box, _NEUTRAL) for box in targets])


def with_output(picture: Image.Image, boxes: Boxes) -> Image.Image:
    kinds = (boxes.misses, _MISS), (boxes.found, _HIT), (boxes.false_alarms, _FALSE_ALARM)
    return _outlined(picture, [(box, colour) for group, colour in kinds for box in group])


def with_heat(picture: Image.Image, saliency: Grid) -> Image.Image:
    """`saliency` runs from 0 to 1. As in the reports, a square root lets weak evidence show."""
    stops = np.linspace(0, 255, len(_HEAT))
    palette = np.column_stack([np.interp(np.arange(256), stops, channel) for channel in _HEAT.T])
    heat = Image.fromarray((np.sqrt(saliency.clip(0, 1)) * 255 + 0.5).astype(np.uint8))
    heat.putpalette(palette.astype(np.uint8).tobytes(), "RGBA")
    return Image.alpha_composite(picture.convert("RGBA"), heat.convert("RGBA")).convert("RGB")


def _outlined(picture: Image.Image, boxes: list[tuple[Corners, str]]) -> Image.Image:
    drawn = picture.copy()
    pen, (width, height) = ImageDraw.Draw(drawn), picture.size
    for (x1, y1, x2, y2), colour in boxes:
        # The line lies outside the box, so that it hides nothing of a small object.
        corners = np.array([x1 - _LINE, y1 - _LINE, x2 + _LINE - 1, y2 + _LINE - 1]).round()
        inside = corners.clip(0, [width - 1, height - 1] * 2).tolist()
        pen.rectangle(inside, outline=colour, width=_LINE)
    return drawn
