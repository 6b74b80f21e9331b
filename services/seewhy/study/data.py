"""Finds the files in a data folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from seewhy.errors import InvalidInputError

_TABLES = ".csv", ".tsv", ".txt", ".xls", ".xlsx"
_EXPORTS = *_TABLES, ".asc", ".gz"


@dataclass(frozen=True)
class DataFiles:
    responses: list[Path]
    fixations: list[Path]
    clocks: list[Path]


def find_data(
    data: Path, fixations: Sequence[Path] = (), clocks: Path | None = None, gaze: bool = True
) -> DataFiles:
    """A folder's files and subfolders are known by how their names begin."""
    responses, moments = [data], [clocks] if clocks else []
    if data.is_dir():
        responses = _inside(_named(data, "responses", _TABLES), _TABLES, required=False)
        fixations = fixations or _named(data, "fixations", _EXPORTS)
        moments = moments or _inside(_named(data, "clocks", _TABLES), _TABLES, required=False)
    if not responses:
        raise InvalidInputError(
            f"{data} holds no responses; put the tables in {data / 'responses'}, or give one table"
        )
    return DataFiles(responses, _inside(fixations, _EXPORTS) if gaze else [], moments)


def _named(folder: Path, start: str, suffixes: Sequence[str]) -> list[Path]:
    paths = (path for path in folder.iterdir() if path.name.lower().startswith(start))
    return sorted(path for path in paths if path.is_dir() or path.suffix.lower() in suffixes)


def _inside(paths: Sequence[Path], suffixes: Sequence[str], required: bool = True) -> list[Path]:
    found: list[Path] = []
    for path in paths:
        tables = (file for file in path.rglob("*") if file.suffix.lower() in suffixes)
        visible = sorted(file for file in tables if not file.name.startswith((".", "~$")))
        if required and path.is_dir() and not visible:
            raise InvalidInputError(f"{path} holds no file that ends in {', '.join(suffixes)}")
        found += visible if path.is_dir() else [path]
    return list({path.resolve(): path for path in found}.values())
