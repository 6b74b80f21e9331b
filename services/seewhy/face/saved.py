"""The JSON files that users keep or write: calibrations, concepts and region sets."""

import json
from pathlib import Path
from typing import Any

from google.protobuf.json_format import MessageToDict, ParseDict, ParseError
from google.protobuf.message import Message

from seewhy.errors import InvalidInputError, LimitError
from seewhy.files.output import replacing
from seewhy.files.text import open_text
from seewhy.settings import MIB
from seewhy.v1.face_options_pb2 import FaceCalibration, FaceRegion
from seewhy.v1.face_pb2 import RankConceptsResponse

_FORMAT = 1


def save(path: Path, message: FaceCalibration | RankConceptsResponse) -> None:
    content = {"format": _FORMAT, "kind": message.DESCRIPTOR.name}
    content |= _fields(message)
    with replacing(path) as file:
        file.write(json.dumps(content, indent=2).encode())


def load[MessageT: Message](path: Path, kind: type[MessageT]) -> MessageT:
    content = _read_object(path)
    command = "calibrate" if kind is FaceCalibration else "concepts"
    try:
        if content.pop("kind", None) != kind.DESCRIPTOR.name:
            raise ParseError("it is another kind of file")
        if content.pop("format", None) != _FORMAT:
            raise ParseError("its format is not this version's")
        # A missing threshold would otherwise be read as 0.
        if absent := [field for field in _fields(kind()) if content.get(field) is None]:
            raise ParseError(f"it has no {absent[0]}")
        return ParseDict(content, kind())
    except ParseError as error:
        raise InvalidInputError(
            f"cannot use {path}: {error}; make it with `seewhy face {command}`"
        ) from None


def read_regions(path: Path) -> list[FaceRegion]:
    """{"polygons": {NAME: [POINT, ...]}}. A "paint_order" lists names, or their beginnings."""
    content = _read_object(path)
    try:
        polygons, order = content.get("polygons", content), content.get("paint_order", [])

        def turn(name: str) -> int:
            return max((i for i, start in enumerate(order) if name.startswith(start)), default=-1)

        names = sorted(polygons, key=turn)
        regions = [ParseDict({"name": n, "points": polygons[n]}, FaceRegion()) for n in names]
    except ParseError, TypeError, AttributeError, IndexError:
        regions = []
    if not regions:
        raise InvalidInputError(
            f'{path} is not a region set; write it as {{"polygons": {{"NAME": [1, 2, 3]}}}}, '
            "with whole numbers for the mesh points"
        )
    return regions


def _fields(message: Message) -> dict[str, Any]:
    return MessageToDict(
        message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )


def _read_object(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MIB:
            raise LimitError(f"{path} is past the limit of 1 MiB; is it the right file?")
        with path.open("rb") as file:
            content = json.load(open_text(file, str(path)), object_pairs_hook=_without_repeats)
    except OSError as error:
        raise InvalidInputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"{path} is not valid JSON ({error}); correct it") from None
    if not isinstance(content, dict):
        raise InvalidInputError(f"{path} must hold one JSON object, in braces")
    return content


def _without_repeats(items: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(content := dict(items)) < len(items):
        raise ValueError("a name occurs twice")
    return content
