"""Tables in Excel and OpenDocument workbooks."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import IO

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from seewhy.errors import InvalidInputError, LimitError
from seewhy.files.table_cells import TextCell
from seewhy.files.table_rows import HEAD_ROWS, ROWS_AT_ONCE, Batch, Rows, find_header, known_names

_MOST_UNPACKED_BYTES = 2 << 30
_MOST_EMPTY_CELLS = 10_000_000


@dataclass(frozen=True)
class _Sheet:
    cells: CalamineSheet
    merges: list[tuple[tuple[int, int], tuple[int, int]]]  # Corners, as row and column.

    def head(self) -> list[list[str]]:
        return list(islice(self.rows(self.cells.width), HEAD_ROWS))

    def rows(self, width: int) -> Iterator[list[str]]:
        """A cell that is merged down several rows gives its value to each."""
        left = self.cells.start[1] if self.cells.start else 0
        by_top: dict[int, list[tuple[int, int]]] = {}
        for (top, column), (bottom, _) in self.merges:
            if bottom > top and 0 <= column - left < width:
                by_top.setdefault(top, []).append((column - left, bottom))
        carried: list[tuple[int, int, str]] = []
        for number, cells in enumerate(self.cells.iter_rows()):
            row = [
                repr(c).removesuffix(".0") if type(c) is float else _text(c) for c in cells[:width]
            ]
            if by_top:
                carried = [merge for merge in carried if merge[1] >= number]
                carried += [(column, end, row[column]) for column, end in by_top.get(number, ())]
                for column, _, text in carried:
                    row[column] = text
            yield row


def workbook_rows(file: IO[bytes], name: str, expected: set[str]) -> Rows:
    try:
        if zipfile.is_zipfile(file):
            _check_size(zipfile.ZipFile(file), name)
        file.seek(0)
        sheet = _likeliest_sheet(CalamineWorkbook.from_filelike(file), name, expected)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InvalidInputError(
            f"{name} is not a readable workbook ({error}); save it as CSV"
        ) from None
    index, header = find_header(sheet.head(), expected, name)

    def read() -> Iterator[Batch]:
        # With no separator to misread, what lies beside the table is only a note.
        rows, line = islice(sheet.rows(len(header)), index + 1, None), index + 2
        while batch := list(islice(rows, ROWS_AT_ONCE)):
            yield range(line, line := line + len(batch)), batch

    return Rows(name, header, "", read, lambda limit: sheet.cells.total_height - index > limit)


def _likeliest_sheet(workbook: CalamineWorkbook, name: str, expected: set[str]) -> _Sheet:
    titles = [s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    known: dict[str, int] = {}
    for title in titles:
        sheet = _sheet(workbook, title)
        if sheet.cells.height:
            known[title] = max(known_names(row, expected) for row in sheet.head())
            if known[title] == max(known.values()):
                best = sheet
    likely = [title for title in known if known[title] == max(known.values())]
    if not likely:
        raise InvalidInputError(f"{name} is empty; it needs a header row and rows of data")
    if len(likely) > 1:
        raise InvalidInputError(
            f"{name} has tables on several sheets ({', '.join(likely)}); "
            "put the rows on one sheet, or save each as its own file"
        )
    return best


def _sheet(workbook: CalamineWorkbook, title: str) -> _Sheet:
    try:
        cells = workbook.get_sheet_by_name(title, load_merged_cells=True)
        return _Sheet(cells, cells.merged_cell_ranges)
    except MergedCellsNotSupported:  # OpenDocument
        return _Sheet(workbook.get_sheet_by_name(title, load_merged_cells=False), [])


def _text(cell: object) -> str:
    text = str(cell)
    return TextCell(text) if text[-4:-3] == "." and text[-1].isdigit() else text


def _check_size(archive: zipfile.ZipFile, name: str) -> None:
    """A sheet is held whole, with its empty cells, so one stray cell can cost gigabytes."""
    if sum(member.file_size for member in archive.infolist()) > _MOST_UNPACKED_BYTES:
        raise LimitError(f"{name} unpacks to more than 2 GiB; save it as CSV")
    for member in archive.infolist():
        if not member.filename.startswith("xl/worksheets/"):
            continue
        most = _MOST_EMPTY_CELLS + member.file_size
        with archive.open(member) as xml:
            stated = re.findall(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', head := xml.read(4096))
            # The stated size includes cells that are only formatted, which cost nothing.
            if _area(stated) > most:
                filled = re.findall(rb'<c r="([A-Z]+)(\d+)"[^>/]*><[fvi]', head + xml.read())
                if _area(filled) > most:
                    raise LimitError(
                        f"{name} has a cell far from its table, such as "
                        f"{b''.join(filled[-1]).decode()}; delete it, or save the table as CSV"
                    )


def _area(cells: list[tuple[bytes, bytes]]) -> int:
    """From A1 to the last column and the last row of any of these cells."""
    letters = max({column for column, _ in cells}, key=lambda c: (len(c), c), default=b"")
    width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
    return int(width) * max((int(row) for _, row in cells), default=0)
