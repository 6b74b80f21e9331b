"""Reads a table of pairs: image_a, image_b, and optionally same, face_a, face_b and groups."""

import os
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from seewhy.errors import InvalidInputError
from seewhy.files.table_cells import MISSING, read_number
from seewhy.files.tables import Table, read_table
from seewhy.files.text import folded
from seewhy.files.totals import total_rows
from seewhy.settings import Settings

_COLUMNS = ("image_a", "image_b", "same", "face_a", "face_b")
_LABELS = {
    **dict.fromkeys(
        ["1", "true", "yes", "y", "t", "same", "match", "genuine", "wahr", "vrai"], True
    ),
    **dict.fromkeys(
        [
            "0",
            "false",
            "no",
            "n",
            "f",
            "different",
            "mismatch",
            "impostor",
            "imposter",
            "falsch",
            "faux",
        ],
        False,
    ),
}
# A column with more values than this is taken for ids or notes, unless it is asked for.
_MOST_VALUES = 20


@dataclass(frozen=True)
class Pair:
    image_a: str
    image_b: str
    same: bool | None
    face_a: str
    face_b: str
    groups: dict[str, str]


def read_pairs(path: Path, settings: Settings, group_by: Sequence[str] | None = ()) -> list[Pair]:
    """With `group_by=None`, every other column with a few repeated values is a group column."""
    table = read_table(path, "", _COLUMNS[:2], settings.max_face_pairs, "SEEWHY_MAX_FACE_PAIRS")
    totals = total_rows(table)
    table = table.where([row not in totals for row in range(len(table))])
    images = [table.texts(table.column(name)) for name in _COLUMNS[:2]]
    if not table:
        raise InvalidInputError(f"{path} has no pairs below its header")
    labels, faces_a, faces_b = (
        [_plain(cell) for cell in table.texts(column)]
        if (column := table.find(name))
        else [""] * len(table)
        for name in _COLUMNS[2:]
    )
    for line, label in zip(table.lines, labels, strict=True):
        if label and label not in _LABELS:
            raise InvalidInputError(
                f"{path}, line {line}, column same: {label[:40]!r} is no label; "
                "use 1 for one person, 0 for two, or leave it empty"
            )
    columns = _group_columns(table) if group_by is None else map(table.column, group_by)
    groups = {column: _one_spelling(table.texts(column)) for column in columns}
    return [
        Pair(a, b, _LABELS.get(label), face_a, face_b, {c: groups[c][row] for c in groups})
        for row, (a, b, label, face_a, face_b) in enumerate(
            zip(*images, labels, faces_a, faces_b, strict=True)
        )
    ]


def image_path(table: Path, name: str) -> Path:
    """Names are relative to the table, and may have been written on Windows or a Mac."""
    forward = name.replace("\\", "/")
    spellings = name, forward, unicodedata.normalize("NFD", forward)
    paths = [table.parent / spelling for spelling in spellings]
    return next(filter(os.path.exists, paths), paths[1])


def _plain(cell: str) -> str:
    """Spreadsheets may write 1 as 1.00."""
    text = folded(cell)
    number = read_number(text.replace(",", "."), ".")
    return "" if text in MISSING else text if number is None else f"{number:g}"


def _group_columns(table: Table) -> list[str]:
    known, most = {table.find(name) for name in _COLUMNS}, min(_MOST_VALUES, len(table) - 1)
    return [
        column
        for column in dict.fromkeys(table.header)
        if column and column not in known and 1 < len({*_one_spelling(table.texts(column))}) <= most
    ]


def _one_spelling(cells: Sequence[str]) -> list[str]:
    """Values that differ only in case are one group, under their commonest spelling."""
    spellings = {folded(cell): cell for cell, _ in reversed(Counter(cells).most_common())}
    return [spellings[folded(cell)] for cell in cells]
