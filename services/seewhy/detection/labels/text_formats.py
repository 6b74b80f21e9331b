"""Labels with one text file an image: YOLO and KITTI."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

import yaml

from seewhy.detection.labels.types import Box, LabelledBox, Labels
from seewhy.errors import InvalidInputError
from seewhy.files.text import read_text

_KITTI_CLASSES = ("Car", "Van", "Truck", "Pedestrian", "Person_sitting", "Cyclist", "Tram", "Misc")
NAME_FILES = ("classes.txt", "*.names", "*.yaml", "*.yml")


def is_kitti(path: Path) -> bool | None:
    """Whether a label file is KITTI's or YOLO's. None if it does not tell."""
    for _, fields in _rows(path):
        if len(fields) >= 5:
            return len(fields) in (15, 16) and not fields[0][0].isdigit()
    return None


def read_kitti(path: Path) -> Labels:
    boxes = _read_lines(path, _kitti_box)
    return Labels(boxes, sorted({*_KITTI_CLASSES, *(box.name for box in boxes)} - {""}))


def read_yolo(path: Path, names: Mapping[int, str]) -> Labels:
    return Labels(_read_lines(path, partial(_yolo_box, names)), [*names.values()], relative=True)


def read_names(path: Path) -> dict[int, str]:
    """YOLO's class names by id: one a line, or a YAML file's `names`. Empty if it has none."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        return dict(enumerate(filter(None, map(str.strip, read_text(path).splitlines()))))
    try:
        # Every value stays text, so that a class named "no" or "007" keeps its name.
        content = yaml.load(read_text(path), yaml.BaseLoader)
        names = content.get("names", {}) if isinstance(content, dict) else {}
        pairs = enumerate(names) if isinstance(names, list) else names.items()
        return {int(number): name.strip() for number, name in pairs}
    except (yaml.YAMLError, AttributeError, RecursionError, ValueError) as error:
        raise InvalidInputError(f"{path}: no list of class `names` can be read: {error}") from None


def _kitti_box(fields: list[str]) -> LabelledBox:
    if len(fields) not in (15, 16):
        raise InvalidInputError(f"a KITTI label has 15 fields, not {len(fields)}")
    ignore = fields[0].casefold() == "dontcare"
    return LabelledBox("" if ignore else fields[0], Box(*map(_number, fields[4:8])), ignore)


def _yolo_box(names: Mapping[int, str], fields: list[str]) -> LabelledBox:
    if len(fields) < 5:
        raise InvalidInputError(f"a YOLO label is `class cx cy w h`, not {len(fields)} fields")
    class_id, *values = map(_number, fields)
    if not class_id.is_integer() or int(class_id) not in names:
        raise InvalidInputError(f"class {fields[0]} is not among the {len(names)} class names")
    # An even count of six or more is a polygon. Otherwise a confidence or key points may follow.
    if len(values) >= 6 and len(values) % 2 == 0:
        box = Box(min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2]))
    else:
        x, y, width, height = values = values[:4]
        box = Box(x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    if not all(-0.05 <= value <= 1.05 for value in values):
        raise InvalidInputError("YOLO's numbers are fractions of the image, from 0 to 1")
    return LabelledBox(names[int(class_id)], box)


def _read_lines(path: Path, parse: Callable[[list[str]], LabelledBox]) -> list[LabelledBox]:
    boxes = []
    for number, fields in _rows(path):
        try:
            boxes.append(parse(fields))
        except InvalidInputError as error:
            raise InvalidInputError(f"{path}, line {number}: {error}") from None
    return boxes


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(read_text(path).splitlines(), 1):
        # A comma separates only before a space, or where nothing else does; else it is a decimal.
        fields = re.findall(r"[^\s;\"]+", line.partition("#")[0].replace(", ", " "))
        if len(fields) == 1:
            fields = [field for field in fields[0].split(",") if field]
        if fields:
            yield number, fields


def _number(field: str) -> float:
    try:
        return float(field.replace(",", "."))
    except ValueError:
        raise InvalidInputError(f"{field[:40]!r} is not a number") from None
