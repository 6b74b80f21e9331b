"""A made-up study for the demo and for dry runs: drawn streets, and a detector that is imagined."""

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from seewhy.study.balance import SETS
from seewhy.study.folder import Boxes, Corners, Detector, Layout, Stimulus, Study, Variant
from seewhy.study.pictures import jpeg
from seewhy.study.writing import Scene, stimulus_name, write_study

_LANES = 6
_PAINTS = "#b5443c", "#3c6fb5", "#d8d8d0", "#2f3540", "#3f8f62"


def write_sample(folder: Path, layout: Layout) -> Study:
    detector = Detector(name="an imagined detector", sha256="")
    return write_study(folder, layout, detector, _scenes(layout))


def _scenes(layout: Layout) -> Iterator[Scene]:
    rng, (width, height) = np.random.default_rng(layout.seed), layout.image_size
    for set_name in SETS:
        for number in range(1, layout.images_per_set + 1):
            name = stimulus_name(set_name, number, layout.images_per_set)
            picture, boxes = _street(width, height, rng)
            plain, variant, covered, saliency = jpeg(picture), None, None, None
            if set_name == "C":
                ys, xs = np.ogrid[:height, :width]
                saliency = np.zeros((height, width), np.float32)
                for x1, y1, x2, y2 in boxes.found + boxes.false_alarms:
                    across = np.exp(-(((2 * xs - x1 - x2) / (x2 - x1)) ** 2) * 3)
                    saliency += across * np.exp(-(((2 * ys - y1 - y2) / (y2 - y1)) ** 2) * 3)
            else:
                variant, covered = _cover(Image.open(BytesIO(plain)), boxes.hits[0], rng)
            stimulus = Stimulus(
                name=name, source="drawn", width=width, height=height, boxes=boxes, variant=variant
            )
            yield Scene(stimulus, plain, saliency, covered)


def _street(width: int, height: int, rng: np.random.Generator) -> tuple[Image.Image, Boxes]:
    """The imagined detector finds the larger cars, and takes the bin for another."""
    picture = Image.new("RGB", (width, height), "#b9cfe4")
    pen = ImageDraw.Draw(picture)
    pen.rectangle((0, 0.4 * height, width, height), "#70757c")
    places: list[Corners] = []
    for lane in rng.permutation(_LANES)[: rng.integers(4, _LANES + 1)].tolist():
        near = float(rng.uniform(0.25, 0.9))
        side, x, y = (
            near * width / _LANES,
            (lane + 0.5) * width / _LANES,
            (0.3 + near * 0.6) * height,
        )
        places.append((round(x - side / 2), round(y - side * 0.7), round(x + side / 2), round(y)))
    (*cars, false_alarm), found = places, int(rng.integers(1, len(places) - 1))
    pen.rectangle(false_alarm, "#6b5b3e")
    for x1, y1, x2, y2 in cars:
        unit, paint = (x2 - x1) / 10, _PAINTS[rng.integers(len(_PAINTS))]
        for left in x1 + unit, x2 - 3 * unit:
            pen.rectangle((left, y2 - 2 * unit, left + 2 * unit, y2), "#15171a")
        pen.rounded_rectangle((x1, y1, x2, y2 - unit), 1.5 * unit, paint)
        pen.rectangle((x1 + 1.5 * unit, y1 + unit, x2 - 1.5 * unit, y1 + 3 * unit), "#cfe3ee")
    cars.sort(key=lambda box: box[0] - box[2])
    hits, misses = cars[:found], cars[found:]
    return picture, Boxes(hits=hits, found=hits, misses=misses, false_alarms=[false_alarm])


def _cover(
    picture: Image.Image, target: Corners, rng: np.random.Generator
) -> tuple[Variant, Image.Image]:
    x1, y1, x2, y2 = map(int, target)
    wide, tall, row = max((x2 - x1) // 4, 1), max((y2 - y1) // 5, 1), int(rng.integers(5))
    left, top = x1 + wide * int(rng.integers(4)), y1 + tall * row
    picture.paste(Image.fromarray(rng.integers(0, 256, (tall, wide, 3), np.uint8)), (left, top))
    block = left, top, left + wide, top + tall
    return Variant(target=target, block=block, changed=row > 2), picture
