"""Finds the header and the rows of a table, in delimited text or in a workbook."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, compress, islice, repeat
from typing import IO

from seewhy.errors import InvalidInputError
from seewhy.files.text import open_text

_SEPARATORS = "\t;,| "
_HEAD_ROWS = 100
_LONGEST_LINE = 1 << 20
WORKBOOK_SIGNATURES = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

# Few enough that the garbage collector never sees them: its sweeps would double the time.
_ROWS_AT_ONCE = 256

_Batch = tuple[Sequence[int], list[list[str]]]  # Each row's line, and the rows.


@dataclass(frozen=True)
class Rows:
    name: str
    header: list[str]
    separator: str  # Empty for a workbook.
    read: Callable[[], Iterator[_Batch]]  # what lies below the header
    has_more_rows_than: Callable[[int], bool]

    def body(self) -> Iterator[tuple[Sequence[int], list[str]]]:
        """Batches of lines and their cells, without empty rows and repeats of the header."""
        width, suspect = len(self.header), {"", self.header[0], f"\ufeff{self.header[0]}"}
        for lines, rows in self.read():
            cells = list(chain.from_iterable(rows))
            is_even = set(map(len, rows)) == {width}
            if is_even and suspect.isdisjoint(map(str.strip, cells[::width])):
                yield lines, cells
            else:
                tidied = list(map(self._tidied, lines, rows))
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
    return re.sub(r"[\W_]", "", name.casefold()) or name


def open_rows(file: IO[bytes], name: str, expected: Collection[str]) -> Rows:
    file.seek(0)
    keys = {name_key(column) for column in expected}
    if file.read(4) in WORKBOOK_SIGNATURES:
        return _workbook_rows(file, name, keys)
    return _text_rows(file, name, keys)


def _text_rows(file: IO[bytes], name: str, expected: set[str]) -> Rows:
    text = open_text(file, name)

    def blocks() -> Iterator[str]:
        text.seek(0)
        try:
            while block := text.read(_LONGEST_LINE):
                yield block + text.readline(_LONGEST_LINE)
        except UnicodeError:
            raise InvalidInputError(
                f"{name} changes its encoding part way; save it as UTF-8"
            ) from None

    def lines() -> Iterator[str]:
        return chain.from_iterable(io.StringIO(block, newline="") for block in blocks())

    def has_more_rows_than(limit: int) -> bool:
        # Counting line ends is ten times as fast, and settles it for nearly every file.
        ends = accumulate(b.count("\n") + b.count("\r") - b.count("\r\n") for b in blocks())
        if all(count <= limit for count in ends):
            return False
        filled = filter(None, map(str.strip, lines(), repeat(separator + " \r\n")))
        return next(islice(filled, limit + index + 1, None), None) is not None

    head = list(islice(lines(), _HEAD_ROWS))
    if any("\0" in line or len(line) >= _LONGEST_LINE for line in head):
        raise InvalidInputError(f"{name} is not a table; give CSV, tab-separated text or Excel")
    heads = {
        option: [row for _, rows in _split(head, option, name, False) for row in rows]
        for option in _SEPARATORS
    }
    separator = max(heads, key=lambda option: _plausibility(heads[option], expected, option))
    index, header = _header(heads[separator], expected, name)

    def read() -> Iterator[_Batch]:
        return _split(lines(), separator, name, skip=index + 1)

    return Rows(name, header, separator, read, has_more_rows_than)


def _split(
    lines: Iterable[str], separator: str, name: str, strict: bool = True, skip: int = 0
) -> Iterator[_Batch]:
    lines = map(str.strip, lines) if separator == " " else lines
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    try:
        list(islice(reader, skip))
        start = reader.line_num
        while rows := list(islice(reader, _ROWS_AT_ONCE)):
            if reader.line_num - start == len(rows):
                yield range(start + 1, reader.line_num + 1), rows
            else:  # Some cell holds a line break.
                heights = (1 + len(re.findall("\r\n?|\n", " ".join(row))) for row in rows[:-1])
                yield list(accumulate(heights, initial=start + 1)), rows
            start = reader.line_num
    except csv.Error as error:
        raise InvalidInputError(
            f"{name}, line {reader.line_num}: {error}; look for a quote that is not closed"
        ) from None


def _plausibility(rows: list[list[str]], expected: set[str], separator: str) -> tuple[float, ...]:
    """How well a separator splits the first rows: it finds known names, and equal widths."""
    if not any(map(_filled, rows)):
        return (0,)
    index = _header_index(rows, expected)
    width, body = _width(rows[index]), [row for row in rows[index:] if _filled(row)]
    agreeing = sum(len(row) >= width >= _width(row) for row in body) / len(body)
    known = _known(rows[index], expected)
    # Spaces also split a lone column of phrases, so they count only when they find names.
    splits = width > 1 and (separator != " " or known > 1) and not _is_data(rows[index])
    return known, splits, agreeing if splits else 0, width if splits else 0


def _workbook_rows(file: IO[bytes], name: str, expected: set[str]) -> Rows:
    from python_calamine import CalamineError, CalamineWorkbook

    file.seek(0)
    try:
        workbook = CalamineWorkbook.from_filelike(file)
        sheets = {
            title: workbook.get_sheet_by_name(title, load_merged_cells=False)
            for title in workbook.sheet_names
        }
    except CalamineError as error:
        raise InvalidInputError(
            f"{name} is not a readable workbook ({error}); save it as CSV"
        ) from None

    def rows_of(title: str) -> Iterator[list[str]]:
        for row in sheets[title].iter_rows():
            yield [repr(c).removesuffix(".0") if type(c) is float else str(c) for c in row]

    def read() -> Iterator[_Batch]:
        rows, line = islice(rows_of(likely[0]), index + 1, None), index + 2
        while batch := list(islice(rows, _ROWS_AT_ONCE)):
            yield range(line, line := line + len(batch)), batch

    filled = [title for title, sheet in sheets.items() if sheet.height]
    heads = {title: list(islice(rows_of(title), _HEAD_ROWS)) for title in filled}
    known = {title: max(_known(row, expected) for row in rows) for title, rows in heads.items()}
    likely = [title for title in heads if known[title] == max(known.values())]
    if len(likely) > 1:
        raise InvalidInputError(
            f"{name} has tables on several sheets ({', '.join(likely)}); "
            "put the rows on one sheet, or save each as its own file"
        )
    index, header = _header(heads[likely[0]] if likely else [], expected, name)
    rows = sheets[likely[0]].height - index - 1
    return Rows(name, header, "", read, lambda limit: rows > limit)


def _header(rows: list[list[str]], expected: set[str], name: str) -> tuple[int, list[str]]:
    if not any(map(_filled, rows)):
        raise InvalidInputError(f"{name} is empty; it needs a header row and rows of data")
    index = _header_index(rows, expected)
    return index, [cell.strip() for cell in rows[index][: _width(rows[index])]]


def _header_index(rows: list[list[str]], expected: set[str]) -> int:
    """The row with most expected names; failing that, the first as wide as the table."""
    known = [_known(row, expected) for row in rows]
    widths = sorted(_width(row) for row in rows if _filled(row))
    usual = widths[len(widths) // 2] if len(widths) > 4 else widths[-1]
    is_wide = [_width(row) >= usual and 2 * _filled(row) >= usual for row in rows]
    if max(known) > 1 or not any(is_wide):
        return max(range(len(rows)), key=lambda i: (known[i], _filled(rows[i])))
    first = is_wide.index(True)
    # A header that is narrower than its rows is still the header; `body` says what is wrong.
    return first - 1 if first and _is_data(rows[first]) and _filled(rows[first - 1]) else first


def _known(row: list[str], expected: set[str]) -> int:
    return len(expected & {name_key(re.sub(r"\s*[\[(].*", "", cell)) for cell in row})


def _is_data(row: list[str]) -> bool:
    return all(re.fullmatch(r"[\d\s.,;+-]*", cell) for cell in row)


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _width(row: list[str]) -> int:
    return max((index + 1 for index, cell in enumerate(row) if cell.strip()), default=0)
