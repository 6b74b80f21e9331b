"""Tables in text, with any usual separator."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, islice, repeat
from typing import IO

from seewhy.cancellation import checkpoint
from seewhy.errors import InvalidInputError
from seewhy.files.table_rows import (
    HEAD_ROWS,
    ROWS_AT_ONCE,
    Batch,
    Rows,
    filled_cells,
    find_header,
    header_index,
    is_data,
    known_names,
    width_of,
)
from seewhy.files.text import open_text

_SEPARATORS = "\t;,| "
_LONGEST_LINE = 1 << 20


def text_rows(file: IO[bytes], name: str, expected: set[str]) -> Rows:
    text = open_text(file, name)
    no_table = InvalidInputError(f"{name} is not a table; give CSV, tab-separated text or Excel")

    def blocks() -> Iterator[str]:
        text.seek(0)
        try:
            while block := text.read(_LONGEST_LINE):
                checkpoint()
                if len(rest := text.readline(_LONGEST_LINE)) == _LONGEST_LINE:
                    raise no_table
                yield block + rest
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

    head = list(islice(lines(), HEAD_ROWS))
    if any("\0" in line or len(line) >= _LONGEST_LINE for line in head):
        raise no_table
    heads = {
        option: [row for _, rows in _split(head, option, name, False) for row in rows]
        for option in _SEPARATORS
        if option == "\t" or any(option in line for line in head)
    }
    separator = max(heads, key=lambda option: _plausibility(heads[option], expected, option))
    index, header = find_header(heads[separator], expected, name)

    def read() -> Iterator[Batch]:
        return _split(lines(), separator, name, skip=index + 1)

    return Rows(name, header, separator, read, has_more_rows_than)


def _split(
    lines: Iterable[str], separator: str, name: str, strict: bool = True, skip: int = 0
) -> Iterator[Batch]:
    lines = map(str.strip, lines) if separator == " " else lines
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    try:
        list(islice(reader, skip))
        start = reader.line_num
        while rows := list(islice(reader, ROWS_AT_ONCE)):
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
    if not any(map(filled_cells, rows)):
        return (0,)
    index = header_index(rows, expected)
    width, body = width_of(rows[index]), [row for row in rows[index:] if filled_cells(row)]
    agreeing = sum(len(row) >= width >= width_of(row) for row in body) / len(body)
    known = known_names(rows[index], expected)
    # Spaces also split a lone column of phrases, so they count only when they find names.
    splits = width > 1 and (separator != " " or known > 1) and not is_data(rows[index])
    return (known, True, separator != " ", agreeing, width) if splits else (known, False)
