"""Finds the header and the rows of a table, whatever kind of file holds it."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress, count

from seewhy.cancellation import checkpoint
from seewhy.errors import InvalidInputError, LimitError

HEAD_ROWS = 100
# Few enough that the garbage collector never sees them: its sweeps would double the time.
ROWS_AT_ONCE = 256
_MOST_COLUMNS = 16_384  # As in Excel.
_LETTER, _UNIT = re.compile(r"[^\W\d]"), re.compile(r"[\[(]")

Batch = tuple[Sequence[int], list[list[str]]]  # Each row's line, and the rows.


@dataclass(frozen=True)
class Rows:
    name: str
    header: list[str]
    separator: str  # Empty for a workbook.
    read: Callable[[], Iterator[Batch]]  # what lies below the header
    has_more_rows_than: Callable[[int], bool]

    def body(self) -> Iterator[tuple[Sequence[int], list[str]]]:
        """Batches of lines and their cells, without empty rows and repeats of the header."""
        width, suspect = len(self.header), {"", self.header[0], f"\ufeff{self.header[0]}"}
        for lines, rows in self.read():
            checkpoint()
            cells = list(chain.from_iterable(rows))
            is_even = set(map(len, rows)) == {width}
            if is_even and suspect.isdisjoint(map(str.strip, cells[::width])):
                yield lines, cells
            else:
                tidied = list(map(self._tidied, lines, rows, strict=True))
                yield list(compress(lines, tidied)), list(chain.from_iterable(tidied))

    def _tidied(self, line: int, row: list[str]) -> list[str]:
        """The row at the header's width, or nothing if it holds no data."""
        if len(row) != (width := len(self.header)):
            if "".join(row[width:]).strip():
                raise InvalidInputError(
                    f"{self.name}, line {line}: {len(row)} cells under a header of {width}; "
                    "if a cell holds the separator, as a decimal comma may, put it in quotes"
                )
            row = row[:width] + [""] * (width - len(row))
        lead = row[0].strip().lstrip("\ufeff")
        if not lead and not "".join(row).strip():
            return []
        is_header = lead == self.header[0] and [c.strip() for c in row[1:]] == self.header[1:]
        return [] if is_header else row


def name_key(name: str) -> str:
    """What is left of a column's name when case, spaces and punctuation do not count."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold()) or name


def find_header(rows: list[list[str]], expected: set[str], name: str) -> tuple[int, list[str]]:
    if not any(map(filled_cells, rows)):
        raise InvalidInputError(f"{name} is empty; it needs a header row and rows of data")
    index = header_index(rows, expected)
    if (width := width_of(rows[index])) > _MOST_COLUMNS:
        raise LimitError(f"{name} has more than {_MOST_COLUMNS:,} columns; keep those you need")
    return index, [cell.strip() for cell in rows[index][:width]]


def header_index(rows: list[list[str]], expected: set[str]) -> int:
    """The row with most expected names; failing that, the first as wide as the table."""
    known = [known_names(row, expected) for row in rows]
    widths = sorted(width_of(row) for row in rows if filled_cells(row))
    usual = widths[len(widths) // 2] if len(widths) > 4 else widths[-1]
    is_wide = [width_of(row) >= usual and 2 * filled_cells(row) >= usual for row in rows]
    if max(known) > 1 or not any(is_wide):
        return max(range(len(rows)), key=lambda i: (known[i], filled_cells(rows[i])))
    first = is_wide.index(True)
    # A header that is narrower than its rows is still the header; `body` says what is wrong.
    return first - 1 if first and is_data(rows[first]) and filled_cells(rows[first - 1]) else first


def known_names(row: list[str], expected: set[str]) -> int:
    """How many cells are expected names, perhaps with a unit in brackets."""
    words = (_UNIT.split(cell)[0] for cell in filter(_LETTER.search, row))
    return len(expected & {*map(name_key, words), *map(str.strip, row)})


def is_data(row: list[str]) -> bool:
    return all(re.fullmatch(r"[\d\s.,;+-]*", cell) for cell in row)


def filled_cells(row: list[str]) -> int:
    return sum(map(bool, map(str.strip, row)))


def width_of(row: list[str]) -> int:
    return max(compress(count(1), map(str.strip, row)), default=0)
