"""Reads tables as people save them, and writes CSV in which their text stays text.

>>> table = read_table(Path("scores.xlsx"), expected=["score"])
>>> table.numbers(table.column("score"))
"""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from seewhy.errors import InvalidInputError, LimitError
from seewhy.files.output import replacing
from seewhy.files.table_cells import MISSING, decimal_marks, read_number
from seewhy.files.table_rows import Rows, name_key, open_rows

_CELLS_AT_ONCE = 400_000
_ROWS_FOR_DECIMAL_MARK = 200
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


@dataclass(frozen=True)
class Table:
    """Rows of text under a header. `lines` gives each row's place in the file, from 1."""

    name: str
    header: list[str]
    rows: list[list[str]]
    lines: list[int]
    decimal_mark: str | None = None  # None where the first rows leave it open

    def __len__(self) -> int:
        return len(self.rows)

    def find(self, name: str) -> str | None:
        """The column of this name, whatever its case, spaces and underscores."""
        exact = [column for column in self.header if column == name]
        matches = exact or [column for column in self.header if name_key(column) == name_key(name)]
        if len(matches) > 1:
            raise InvalidInputError(f"{self.name} has {len(matches)} columns {name!r}; rename one")
        return matches[0] if matches else None

    def column(self, name: str) -> str:
        """As `find`, for a column that must be there."""
        if (column := self.find(name)) is None:
            columns = ", ".join(self.header[:40])
            raise InvalidInputError(f"{self.name} has no column {name!r}; it has: {columns}")
        return column

    def texts(self, column: str) -> list[str]:
        """A column's cells, without surrounding space. Equal cells share one string."""
        cells = self._cells(column)
        cleaned = {cell: _as_typed(cell) for cell in set(cells)}
        return list(map(cleaned.__getitem__, cells))

    def numbers(self, column: str) -> NDArray[np.float64]:
        """A column's numbers, with NaN for blanks, ".", "NA" and the like."""
        cells = self._cells(column)
        if self.decimal_mark != "," and not re.search(r"[^\d.eE+-]", "".join(cells)):
            try:
                return np.array([cell or "nan" for cell in cells], dtype=np.float64)
            except ValueError:
                pass  # Such as a lone ".", which the slow way knows.
        distinct = {cell: cell.strip() for cell in dict.fromkeys(cells)}
        proven = decimal_marks(distinct.values())
        mark = next(iter(proven)) if len(proven) == 1 else self.decimal_mark
        values = {}
        for cell, text in distinct.items():
            try:
                values[cell] = _number(text, None if len(proven) > 1 else mark, bool(proven))
            except ValueError as cause:
                place = f"{self.name}, line {self.lines[cells.index(cell)]}, column {column}"
                raise InvalidInputError(f"{place}: {text[:40]!r} {cause}") from None
        return np.array(list(map(values.__getitem__, cells)), dtype=np.float64)

    def where(self, keep: Sequence[bool] | NDArray[np.bool_]) -> "Table":
        kept = np.flatnonzero(keep).tolist()
        return replace(self, rows=[self.rows[i] for i in kept], lines=[self.lines[i] for i in kept])

    def _cells(self, column: str) -> list[str]:
        return list(map(itemgetter(self.header.index(column)), self.rows))


class TableStream:
    """A table of any size, read in parts: text with any usual separator, or an Excel workbook.

    `expected` names columns that mark the header, should a title or notes lie above it.
    """

    def __init__(self, file: IO[bytes], name: str, expected: Collection[str] = ()) -> None:
        self._source: Rows = open_rows(file, name, expected)
        self.columns = Table(name, self._source.header, [], [])

    def parts(self, max_rows: int | None = None) -> Iterator[Table]:
        """At least one part, each of a bounded size."""
        if max_rows is not None and self._source.has_more_rows_than(max_rows):
            raise LimitError(
                f"{self.columns.name} has more than {max_rows:,} rows; "
                "split it, or raise SEEWHY_MAX_TABLE_ROWS"
            )
        body, size = self._source.body(), 1 + _CELLS_AT_ONCE // len(self.columns.header)
        part = self._next_part(body, size)
        marks = decimal_marks(
            {c.strip() for row in part.rows[:_ROWS_FOR_DECIMAL_MARK] for c in row}
        )
        mark = marks.pop() if len(marks) == 1 else None
        while True:
            yield replace(part, decimal_mark=mark)
            if not (part := self._next_part(body, size)):
                return

    def _next_part(self, body: Iterator[tuple[int, list[str]]], size: int) -> Table:
        lines, rows = [], []
        for line, row in islice(body, size):
            lines.append(line)
            rows.append(row)
        return replace(self.columns, rows=rows, lines=lines)


def read_table(
    source: Path | bytes,
    name: str = "",
    expected: Collection[str] = (),
    max_rows: int = 10_000_000,
) -> Table:
    """A whole table. `name` is what messages call it: by default, its path."""
    name = name or (str(source) if isinstance(source, Path) else "the table")
    try:
        with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as file:
            first, *rest = TableStream(file, name, expected).parts(max_rows)
    except OSError as error:
        raise InvalidInputError(f"cannot read {name}: {error.strerror}") from None
    for part in rest:
        first.rows.extend(part.rows)
        first.lines.extend(part.lines)
    return first


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write UTF-8 CSV, whole or not at all. None and NaN are left blank.

    Text that a spreadsheet would run as a formula gets a leading apostrophe, which `Table.texts`
    takes off again.
    """
    with replacing(path) as file:
        text = io.TextIOWrapper(file, "utf-8", errors="replace", newline="")
        writer = csv.writer(text)
        writer.writerow(map(_written, header))
        writer.writerows(map(_written, row) for row in rows)
        text.detach()


def _written(value: object) -> object:
    if isinstance(value, str):
        is_formula = _FORMULA.match(value.lstrip("'")) and read_number(value, ".") is None
        return f"'{value}" if is_formula else value
    if isinstance(value, float):
        return "" if math.isnan(value) else float.__repr__(value).removesuffix(".0")
    return value


def _as_typed(cell: str) -> str:
    cell = unicodedata.normalize("NFC", cell.strip())
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell.lstrip("'")) else cell


def _number(text: str, mark: str | None, marks_are_mixed: bool) -> float:
    if text.lower() in MISSING:
        return math.nan
    readings = {read_number(text, option) for option in mark or ".,"} - {None}
    if len(readings) > 1 and "," not in text and not marks_are_mixed:
        return float(text)  # With no decimal comma in sight, 1.234 is what it seems.
    if len(readings) > 1:
        raise ValueError("could have a decimal mark or a thousands mark; save it with neither")
    if not readings or (value := readings.pop()) is None:
        raise ValueError("is not a number; correct it, or leave the cell empty")
    return value
