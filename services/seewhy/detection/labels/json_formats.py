"""Labels in JSON: COCO, which CODA shares, and BDD100K."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

from seewhy.detection.labels.types import Box, LabelledBox, Labels, Source
from seewhy.errors import InvalidInputError
from seewhy.files.text import read_text

_BDD100K_CLASSES = (
    *("person", "rider", "car", "truck", "bus", "train"),
    *("motorcycle", "bicycle", "traffic light", "traffic sign"),
)
# What Python raises on JSON of another shape.
_MALFORMED = (
    *(AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError),
    InvalidInputError,
)


def read_json(path: Path) -> Source:
    content = _parse(path)
    with _naming(f"{path}: neither COCO nor BDD100K labels"):
        if isinstance(content, dict) and "frames" not in content:
            return _coco(path, content)
        frames = content if isinstance(content, list) else content["frames"]
        # Windows paths take both kinds of slash.
        return Source(
            {
                PureWindowsPath(frame.get("name") or content["name"]): partial(_frame, path, frame)
                for frame in frames
            }
        )


def read_frame_file(path: Path) -> Labels:
    """BDD100K's first release has one file an image."""
    content = _parse(path)
    with _naming(f"{path}: not the BDD100K labels of one image"):
        return _frame(path, content["frames"][0] if "frames" in content else content)


def _coco(path: Path, content: dict[str, Any]) -> Source:
    names = {str(category["id"]): _name(category["name"]) for category in content["categories"]}
    annotations = defaultdict(list)
    for annotation in content["annotations"]:
        annotations[str(annotation["image_id"])].append(annotation)

    def labels(image: dict[str, Any]) -> Labels:
        boxes = []
        for annotation in annotations[str(image["id"])]:
            with _naming(f"{path}, annotation {annotation.get('id', '')}".rstrip()):
                if (name := names.get(str(annotation["category_id"]))) is None:
                    raise InvalidInputError(f"category {annotation['category_id']} is not listed")
                x, y, width, height = map(float, annotation["bbox"])
                ignore = any(annotation.get(key) in (1, "1") for key in ("iscrowd", "ignore"))
                boxes.append(LabelledBox(name, Box(x, y, x + width, y + height), ignore))
        with _naming(f"{path}, image {image['id']}"):
            width, height = (int(float(image.get(side) or 0)) for side in ("width", "height"))
        return Labels(
            boxes, list(names.values()), size=(width, height) if min(width, height) > 0 else None
        )

    images = content["images"]
    return Source({PureWindowsPath(image["file_name"]): partial(labels, image) for image in images})


def _frame(path: Path, frame: dict[str, Any]) -> Labels:
    boxes = []
    for number, label in enumerate(frame.get("labels") or frame.get("objects") or (), 1):
        with _naming(f"{path}, label {number} of {frame.get('name', 'its frame')}"):
            # Lanes and drivable areas have no box.
            if corners := label.get("box2d"):
                x1, y1, x2, y2 = (float(corners[key]) for key in Box._fields)
                attributes = label.get("attributes") or {}
                ignore = bool(attributes.get("crowd") or attributes.get("ignored"))
                # The right and bottom pixels belong to the box.
                boxes.append(
                    LabelledBox(_name(label["category"]), Box(x1, y1, x2 + 1, y2 + 1), ignore)
                )
    return Labels(boxes, sorted({*_BDD100K_CLASSES, *(box.name for box in boxes)}))


def _name(value: object) -> str:
    if value is None or not str(value).strip():
        raise InvalidInputError("a class has no name")
    return str(value).strip().encode(errors="replace").decode()  # JSON allows half a character.


def _parse(path: Path) -> Any:
    text = read_text(path)
    with _naming(f"{path}: cannot be read as JSON"):
        return json.loads(text)


@contextmanager
def _naming(where: str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise InvalidInputError(f"{where}: the field {error} is missing") from None
    except _MALFORMED as error:
        raise InvalidInputError(f"{where}: {error}") from None
