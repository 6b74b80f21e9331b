"""Finds the header and the rows of a table, in delimited text or in a workbook."""

import csv
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import IO

from seewhy.errors import InvalidInputError
from seewhy.files.text import open_text

_SEPARATORS = "\t;,| "
_HEAD_ROWS = 100
_LONGEST_LINE = 1 << 20
WORKBOOK_SIGNATURES = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

_Numbered = Iterator[tuple[int, list[str]]]


@dataclass(frozen=True)
class Rows:
    name: str
    header: list[str]
    header_index: int
    read: Callable[[], _Numbered]  # every row from the top, with its line
    has_more_rows_than: Callable[[int], bool]

    def body(self) -> _Numbered:
        """Rows of the header's width, without empty ones and repeats of the header."""
        width, first = len(self.header), self.header[0]
        for line, row in islice(self.read(), self.header_index + 1, None):
            if len(row) != width:
                if "".join(row[width:]).strip():
                    raise InvalidInputError(
                        f"{self.name}, line {line}: {len(row)} cells under a header of {width}; "
                        "if a cell holds the separator, as a decimal comma may, put it in quotes"
                    )
                row = row[:width] + [""] * (width - len(row))
            lead = row[0].strip().lstrip("\ufeff")
            if not lead and not "".join(row).strip():
                continue
            if lead != first or [cell.strip() for cell in row[1:]] != self.header[1:]:
                yield line, row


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

    def lines() -> Iterator[str]:
        text.seek(0)
        try:
            yield from iter(partial(text.readline, _LONGEST_LINE), "")
        except UnicodeError:
            raise InvalidInputError(
                f"{name} changes its encoding part way; save it as UTF-8"
            ) from None

    def split(source: Iterable[str], separator: str, strict: bool) -> _Numbered:
        source = map(str.strip, source) if separator == " " else source
        reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=strict)
        try:
            for row in reader:
                yield reader.line_num, row
        except csv.Error as error:
            raise InvalidInputError(
                f"{name}, line {reader.line_num}: {error}; look for a quote that is not closed"
            ) from None

    def has_more_rows_than(limit: int) -> bool:
        filled = filter(None, map(partial(_stripped, separator), lines()))
        return next(islice(filled, limit + index + 1, None), None) is not None

    head = list(islice(lines(), _HEAD_ROWS))
    if any("\0" in line or len(line) == _LONGEST_LINE for line in head):
        raise InvalidInputError(f"{name} is not a table; give CSV, tab-separated text or Excel")
    heads = {option: [row for _, row in split(head, option, False)] for option in _SEPARATORS}
    separator = max(heads, key=lambda option: _plausibility(heads[option], expected, option))
    index, header = _header(heads[separator], expected, name)
    return Rows(name, header, index, lambda: split(lines(), separator, True), has_more_rows_than)


def _stripped(separator: str, line: str) -> str:
    return line.strip(separator + " \r\n")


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

    def read(title: str) -> _Numbered:
        for line, row in enumerate(sheets[title].iter_rows(), start=1):
            yield line, [repr(c).removesuffix(".0") if type(c) is float else str(c) for c in row]

    filled = [title for title, sheet in sheets.items() if sheet.height]
    heads = {title: [row for _, row in islice(read(title), _HEAD_ROWS)] for title in filled}
    known = {title: max(_known(row, expected) for row in rows) for title, rows in heads.items()}
    likely = [title for title in heads if known[title] == max(known.values())]
    if len(likely) > 1:
        raise InvalidInputError(
            f"{name} has tables on several sheets ({', '.join(likely)}); "
            "put the rows on one sheet, or save each as its own file"
        )
    index, header = _header(heads[likely[0]] if likely else [], expected, name)
    rows = sheets[likely[0]].height - index - 1
    return Rows(name, header, index, partial(read, likely[0]), lambda limit: rows > limit)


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
