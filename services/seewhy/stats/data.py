"""The columns that an analysis needs, from a file or from memory."""

import io
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Protocol

import numpy as np

from seewhy.errors import InvalidInputError, LimitError
from seewhy.files.table_cells import Notation
from seewhy.files.tables import Table, TableStream
from seewhy.files.totals import total_rows
from seewhy.stats.factors import Codes, Encoder, Factor, Floats, Mask, as_factor

MAX_ROWS = 10_000_000
_LARGEST = 1e100  # Sums of squares of larger numbers could overflow.


class Columns(Protocol):
    """A dict of lists or arrays, or a pandas data frame."""

    def keys(self) -> Any: ...
    def __getitem__(self, name: str, /) -> Any: ...


@dataclass(frozen=True)
class Source:
    """A table, with the name that messages give it and the most rows that it may have."""

    content: Columns | IO[bytes] | bytes | Path
    name: str = "the table"
    max_rows: int = MAX_ROWS


Data = Source | Columns | Path | str


@dataclass(frozen=True)
class Frame:
    """Columns of equal length, under the names by which they were asked for."""

    name: str
    size: int
    numbers: dict[str, Floats]
    factors: dict[str, Factor]
    lines: Codes | None  # Each row's line, if it came from a file.

    def place(self, rows: Mask | int) -> str:
        """Such as "line 7", or "lines 7, 9, 12, 13, 20 and 4 more"."""
        indexes = np.flatnonzero(rows) if isinstance(rows, np.ndarray) else np.array([rows])
        first = indexes[:5] + 1 if self.lines is None else self.lines[indexes[:5]]
        word = ("row" if self.lines is None else "line") + "s" * (len(indexes) > 1)
        more = f" and {len(indexes) - 5:,} more" if len(indexes) > 5 else ""
        return f"{word} {', '.join(map(str, first))}{more}"


def load(
    data: Data,
    numbers: Sequence[str],
    factors: Sequence[str] = (),
    optional: Collection[str] = (),
    has_totals: bool = False,
) -> Frame:
    """The named columns. Those in `optional` may be absent.

    With `has_totals`, a last row called Total or Mean is data like any other.
    """
    source = Source(Path(data), str(data)) if isinstance(data, Path | str) else data
    source = source if isinstance(source, Source) else Source(source)
    wanted, content = _Wanted(numbers, factors, optional, has_totals), source.content
    if isinstance(content, Path):
        try:
            with content.open("rb") as file:
                frame = _read(file, source, wanted)
        except OSError as error:
            raise InvalidInputError(f"cannot read {source.name}: {error.strerror}") from None
    elif isinstance(content, bytes):
        frame = _read(io.BytesIO(content), source, wanted)
    else:
        reader: Callable[..., Frame] = _take if hasattr(content, "keys") else _read
        frame = reader(content, source, wanted)
    if not frame.size:
        raise InvalidInputError(f"{frame.name} has no rows under its header")
    for name, values in frame.numbers.items():
        if max(np.fmax.reduce(values), -np.fmin.reduce(values)) > _LARGEST:
            is_huge = np.abs(values) > _LARGEST
            raise InvalidInputError(
                f"{frame.name}, {frame.place(is_huge)}, column {name}: {values[is_huge][0]:g} "
                "is too large to analyse; correct it, or leave the cell empty"
            )
    return frame


@dataclass(frozen=True)
class _Wanted:
    numbers: Sequence[str]
    factors: Sequence[str]
    optional: Collection[str]
    has_totals: bool

    def find(self, table: Table) -> tuple[dict[str, str], dict[str, str]]:
        """What the table calls each column of numbers, and each factor."""
        found: dict[str, str] = {}
        for name in (*self.numbers, *self.factors):
            column = table.find(name) if name in self.optional else table.column(name)
            if column in found.values():
                raise InvalidInputError(f"the column {column} is given twice; give it one role")
            if column is not None:
                found[name] = column
        numbers = {name: found.pop(name) for name in self.numbers if name in found}
        return numbers, found


def _read(file: IO[bytes], source: Source, wanted: _Wanted) -> Frame:
    stream = TableStream(file, source.name, [*wanted.numbers, *wanted.factors])
    number_columns, factor_columns = wanted.find(stream.columns)
    numbers: dict[str, list[Floats]] = {name: [] for name in number_columns}
    encoders = {name: Encoder() for name in factor_columns}
    lines = []
    for part in stream.parts(source.max_rows):
        lines.append(np.array(part.lines, np.intp))
        for name, column in number_columns.items():
            numbers[name].append(part.numbers(column))
        for name, column in factor_columns.items():
            encoders[name].add(part.cells(column))
    if not wanted.has_totals:
        _refuse_totals(part, number_columns)
    return Frame(
        source.name,
        sum(map(len, lines)),
        {name: np.concatenate(parts) for name, parts in numbers.items()},
        {name: encoder.factor() for name, encoder in encoders.items()},
        np.concatenate(lines),
    )


def _refuse_totals(part: Table, columns: dict[str, str]) -> None:
    for row, word in total_rows(part).items():
        raise InvalidInputError(
            f"{part.name}, line {part.lines[row]} begins with {word!r}, like a row of totals; "
            "delete it, or rename it if it is data"
        )
    # A spreadsheet's sum or average often has no label at all.
    leads = part.grid[:: len(part.header)]
    if len(part) > 3 and not leads[-1].strip() and all(map(str.strip, leads[:-1])):
        for column in columns.values():
            *above, last = part.numbers(column)
            total, count = np.nansum(above), np.count_nonzero(~np.isnan(above))
            if np.isclose([last, last * count], total, rtol=1e-3, atol=0).any():
                raise InvalidInputError(
                    f"{part.name}, line {part.lines[-1]} has no {part.header[0]}, and the sum or "
                    f"mean of {column}; delete it, or fill in its {part.header[0]} if it is data"
                )


def _take(columns: Columns, source: Source, wanted: _Wanted) -> Frame:
    keys = list(columns.keys())
    header = [str(key) for key in keys]
    numbers, factors = (
        {name: columns[keys[header.index(column)]] for name, column in found.items()}
        for found in wanted.find(Table(source.name, header))
    )
    sizes = {name: len(values) for name, values in (numbers | factors).items()}
    if (size := max(sizes.values())) != min(sizes.values()):
        listing = ", ".join(f"{name} has {count}" for name, count in sizes.items())
        raise InvalidInputError(f"{source.name}: columns differ in length ({listing})")
    if size > source.max_rows:
        raise LimitError(
            f"{source.name} has more than {source.max_rows:,} rows; "
            "split it, or raise SEEWHY_MAX_TABLE_ROWS"
        )
    return Frame(
        source.name,
        size,
        {name: _as_numbers(values, name, source.name) for name, values in numbers.items()},
        {name: as_factor(values) for name, values in factors.items()},
        None,
    )


def _as_numbers(values: Any, column: str, table: str) -> Floats:
    if not isinstance(values, Factor) and (array := np.asarray(values)).dtype.kind in "biuf":
        return array.astype(np.float64, copy=False)
    cells = as_factor(values).labels()
    rows = list(range(1, len(cells) + 1))
    return Table(table, [column], cells, rows, Notation(is_typed=True)).numbers(column)
