"""A study's folder, and the record in it that holds the answer keys."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError

from seewhy.errors import InvalidInputError
from seewhy.files.output import replacing

FORMAT_VERSION = 1
RECORD = "study.json"

type Corners = tuple[float, float, float, float]
type Counts = tuple[int, int, int]  # hits, misses, false alarms


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Boxes(Stored):
    """In the stimulus's pixels. A hit's box is its label's, and `found` has the detector's."""

    hits: list[Corners] = []
    found: list[Corners] = []
    misses: list[Corners] = []
    false_alarms: list[Corners] = []
    ignored: list[Corners] = []

    @property
    def counts(self) -> Counts:
        return len(self.hits), len(self.misses), len(self.false_alarms)


class Variant(Stored):
    """A counterfactual trial: one block of one hit is filled with noise."""

    target: Corners
    block: Corners
    changed: bool


class Stimulus(Stored):
    name: str = Field(pattern=r"^[ABC]\d+$")
    source: str
    width: PositiveInt
    height: PositiveInt
    boxes: Boxes
    variant: Variant | None = None
    labels: dict[str, Any] = {}  # as the detection service was given them, in protobuf JSON

    @property
    def set(self) -> str:
        return self.name[0]


class Detector(Stored):
    """`detection` and `saliency` are the options in force, as protobuf JSON."""

    name: str
    sha256: str
    file: str | None = None
    detection: dict[str, Any] = {}
    saliency: dict[str, Any] = {}


class Layout(Stored):
    """The choices that shape a study."""

    images_per_set: int = 32
    balance: float | None = 0.1
    image_size: tuple[int, int] = (1024, 576)
    changed_share: float | None = 0.5
    participants: int = 68
    targets: str = "vehicle"
    seed: int = 0


class Record(Stored):
    format_version: Literal[1] = 1
    seewhy_version: str
    id: str
    layout: Layout
    detector: Detector
    stimuli: list[Stimulus] = Field(min_length=3)


@dataclass(frozen=True)
class Study:
    folder: Path
    record: Record

    @classmethod
    def open(cls, folder: Path) -> Self:
        stored = read_json(folder / RECORD, "give the folder that `seewhy study build` wrote")
        try:
            return cls(folder, Record.model_validate(stored))
        except ValidationError as error:
            raise damaged(folder / RECORD, error) from None

    def save(self) -> None:
        write_json(self.folder / RECORD, self.record.model_dump(mode="json"))

    @cached_property
    def stimuli(self) -> dict[str, Stimulus]:
        return {stimulus.name: stimulus for stimulus in self.record.stimuli}

    def in_sets(self, sets: str) -> list[Stimulus]:
        return [stimulus for stimulus in self.record.stimuli if stimulus.set in sets]

    def picture(self, image: str, view: str) -> Path:
        return self.folder / "stimuli" / f"{image}-{view}.jpg"


def read_json(path: Path, remedy: str) -> dict[str, Any]:
    """A stored object, unless a later version wrote it."""
    try:
        stored = json.loads(path.read_bytes())
    except OSError as error:
        raise InvalidInputError(f"cannot read {path}: {error.strerror}; {remedy}") from None
    except ValueError as error:
        raise InvalidInputError(f"{path} is not valid JSON ({error}); {remedy}") from None
    if not isinstance(stored, dict):
        raise InvalidInputError(f"{path} holds no JSON object; {remedy}")
    if (version := stored.get("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise InvalidInputError(
            f"{path} has format {version!r}, and this seewhy reads {FORMAT_VERSION}; upgrade it"
        )
    return stored


def write_json(path: Path, content: object) -> None:
    with replacing(path) as file:
        file.write(json.dumps(content, indent=1, ensure_ascii=False).encode(errors="replace"))


def damaged(path: Path, error: ValidationError) -> InvalidInputError:
    first = error.errors()[0]
    place = ".".join(map(str, first["loc"]))
    return InvalidInputError(f"{path} is damaged at {place}: {first['msg']}; correct or restore it")
