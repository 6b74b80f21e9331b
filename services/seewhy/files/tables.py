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
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from seewhy.errors import InvalidInputError, LimitError
from seewhy.files.delimited import text_rows
from seewhy.files.output import replacing
from seewhy.files.table_cells import CellError, Notation, decimal_marks, read_number
from seewhy.files.table_rows import name_key
from seewhy.files.workbooks import workbook_rows

WORKBOOK_SIGNATURES = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_CELLS_AT_ONCE = 400_000
_SETTING = "SEEWHY_MAX_TABLE_ROWS"
_ROWS_FOR_DECIMAL_MARK = 200
_MARKS = {",": ".", ";": ","}  # The decimal mark that usually goes with a separator.
_BARE = re.compile("[!-&(-~]*")  # ASCII with no space or apostrophe
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


@dataclass(frozen=True)
class Table:
    """Rows of text under a header. `lines` gives each row's place in the file, from 1."""

    name: str
    header: list[str]
    grid: list[str] = field(default_factory=list)  # The cells, row after row.
    lines: list[int] = field(default_factory=list)
    notation: Notation = field(default_factory=Notation)
    kept: list[int] | None = None  # The grid's rows that belong to it, if not all do.

    def __len__(self) -> int:
        return len(self.lines)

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

    def cells(self, column: str) -> list[str]:
        """A column, exactly as the file has it."""
        cells = self.grid[self.header.index(column) :: len(self.header)]
        return cells if self.kept is None else list(map(cells.__getitem__, self.kept))

    def texts(self, column: str) -> list[str]:
        """A column's cells, without surrounding space. Equal cells share one string."""
        cells = self.cells(column)
        distinct = list(set(cells))
        cleaned = dict(zip(distinct, as_typed(distinct), strict=True))
        return list(map(cleaned.__getitem__, cells))

    def numbers(self, column: str) -> NDArray[np.float64]:
        """A column's numbers, with NaN for blanks, ".", "NA" and the like."""
        cells = self.cells(column)
        try:
            return self.notation.numbers(cells)
        except CellError as error:
            cell, cause = error.args
            place = f"{self.name}, line {self.lines[cells.index(cell)]}, column {column}"
            raise InvalidInputError(f"{place}: {cell.strip()[:40]!r} {cause}") from None

    def where(self, keep: Sequence[bool] | NDArray[np.bool_]) -> Table:
        rows, kept = np.flatnonzero(keep).tolist(), self.kept or range(len(self))
        return replace(self, kept=[kept[i] for i in rows], lines=[self.lines[i] for i in rows])


class TableStream:
    """A table of any size, read in parts: text with any usual separator, or an Excel workbook.

    `expected` names columns that mark the header, should a title or notes lie above it.
    """

    def __init__(self, file: IO[bytes], name: str, expected: Collection[str] = ()) -> None:
        file.seek(0)
        reader = workbook_rows if file.read(4) in WORKBOOK_SIGNATURES else text_rows
        self._source = reader(file, name, set(map(name_key, expected)))
        self.columns = Table(name, self._source.header)

    def parts(self, max_rows: int | None = None, setting: str = _SETTING) -> Iterator[Table]:
        """At least one part, each of a bounded size. `setting` is the one that gave `max_rows`."""
        if max_rows is not None and self._source.has_more_rows_than(max_rows):
            raise LimitError(
                f"{self.columns.name} has more than {max_rows:,} rows; split it, or raise {setting}"
            )
        batches = self._source.body()
        part = self._next_part(batches)
        head = part.grid[: _ROWS_FOR_DECIMAL_MARK * len(part.header)]
        separator = self._source.separator
        notation = Notation(
            decimal_marks(set(map(str.strip, head))), _MARKS.get(separator, ""), not separator
        )
        while True:
            yield replace(part, notation=notation)
            if not (part := self._next_part(batches)):
                return

    def _next_part(self, batches: Iterator[tuple[Sequence[int], list[str]]]) -> Table:
        part = Table(self.columns.name, self.columns.header)
        for lines, cells in batches:
            part.lines.extend(lines)
            part.grid.extend(cells)
            if len(part.grid) >= _CELLS_AT_ONCE:
                break
        return part


def read_table(
    source: Path | bytes,
    name: str = "",
    expected: Collection[str] = (),
    max_rows: int = 10_000_000,
    setting: str = _SETTING,
) -> Table:
    """A whole table. `name` is what messages call it: by default, its path."""
    name = name or (str(source) if isinstance(source, Path) else "the table")
    try:
        with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as file:
            first, *rest = TableStream(file, name, expected).parts(max_rows, setting)
    except OSError as error:
        raise InvalidInputError(f"cannot read {name}: {error.strerror}") from None
    for part in rest:
        first.grid.extend(part.grid)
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


def as_typed(cells: list[str]) -> list[str]:
    """Cells without the space around them, or the apostrophe that `write_table` adds."""
    if _BARE.fullmatch("".join(cells)):
        return cells
    texts = (unicodedata.normalize("NFC", cell.strip()) for cell in cells)
    return [t[1:] if t.startswith("'") and _FORMULA.match(t.lstrip("'")) else t for t in texts]
