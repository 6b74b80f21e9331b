"""Numbers as people and spreadsheets spell them."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

MISSING = frozenset({"", ".", "-", "na", "n/a", "#n/a", "nan", "null", "none"})

_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([,' \u00a0\u202f’]\d{3})+(\.\d*)?"),  # noqa: RUF001
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([.' \u00a0\u202f’]\d{3})+(,\d*)?"),  # noqa: RUF001
}
_PLAIN = {m: re.compile(rf"[+-]?(\d+([{m}]\d*)?|[{m}]\d+)([eE][+-]?\d+)?") for m in ".,"}
_NEARER_A_THOUSAND = math.sqrt(1000)
_OTHER = {".": ",", ",": "."}
_DOUBT = (
    "could have a decimal mark or a thousands mark; "
    "save the column without thousands marks, or with other than three decimals"
)
_USUAL_BLANKS = dict.fromkeys(["", ".", "NA"], "nan")


class CellError(ValueError):
    """Its arguments are the cell, and what is wrong with it."""


class TextCell(str):
    """A workbook's cell such as 1.234 that is stored as text, so that its point proves nothing."""


@dataclass(frozen=True)
class Notation:
    """What a table tells of its decimal mark, for cells such as 1,234 that could hold either."""

    proven: frozenset[str] = frozenset()  # by its first rows
    usual: str = ""  # in the countries that use its separator
    is_typed: bool = False  # A workbook's numbers come to us with points.

    def numbers(self, cells: Sequence[str]) -> NDArray[np.float64]:
        """One column's, with NaN for blanks, ".", "NA" and the like."""
        try:
            values = self._plain_numbers(cells)
        except ValueError:
            values = self._spelled_numbers(cells)
        self._check_scale(cells, values)
        return values

    def _spelled_numbers(self, cells: Sequence[str]) -> NDArray[np.float64]:
        texts = {cell: cell.strip() for cell in dict.fromkeys(cells)}
        marks = self._marks(texts.values())
        values = {cell: _number(cell, text, marks) for cell, text in texts.items()}
        return np.fromiter(map(values.__getitem__, cells), np.float64, len(cells))

    def _plain_numbers(self, cells: Sequence[str]) -> NDArray[np.float64]:
        mark = "." if self.is_typed else "".join(self.proven) if len(self.proven) == 1 else ""
        joined = "|".join(map(_USUAL_BLANKS.get, cells, cells, strict=True))
        if joined.replace("nan", "").encode().translate(None, f"0123456789eE+-|{mark}".encode()):
            raise ValueError
        if len(plain := joined.replace(",", ".").split("|")) != len(cells):
            raise ValueError
        return np.fromiter(map(float, plain), np.float64, len(cells))

    def _check_scale(self, cells: Sequence[str], values: NDArray[np.float64]) -> None:
        """1.234 beside 987 may well be thousands, whatever the other columns' decimal mark."""
        if decimal_marks(map(str.strip, cells[:20])):
            return
        sizes = np.abs(values)
        if not (is_fraction := sizes > np.floor(sizes)).any():
            return
        least = cells[row := int(np.where(is_fraction, sizes, np.inf).argmin())]
        is_sure = self.usual == "." or (self.is_typed and not isinstance(least, TextCell))
        if not (is_sure and "." in least):
            peers = np.flatnonzero(~is_fraction & (sizes > _NEARER_A_THOUSAND * sizes[row]))
            is_bare = any(
                re.fullmatch(r"\s*[+-]?\d{2,3}\s*", cells[peer]) for peer in peers.tolist()
            )
            if is_bare and not decimal_marks(set(map(str.strip, cells))):
                raise CellError(least, _DOUBT)

    def _marks(self, column: Collection[str]) -> dict[str, str]:
        """For each sign, the decimal mark under which to read it. A doubtful sign is left out."""
        own = decimal_marks(column)
        known, marks = own or self.proven, {}
        if len(known) == 1:
            (mark,) = known
            marks[mark] = mark
            # Another column may prove a mark by chance, as with a label such as 1.2.
            if own or self.usual != _OTHER[mark]:
                marks[_OTHER[mark]] = mark
        is_plain = self.is_typed or (not known and self.usual != ",")
        return marks | ({".": "."} if is_plain else {})


def read_number(cell: str, decimal_mark: str) -> float | None:
    """The number in a cell, or None if it is not one under this decimal mark."""
    cell = cell.replace("−", "-")
    if _GROUPED[decimal_mark].fullmatch(cell):
        cell = re.sub(rf"[^\d+\-{decimal_mark}]", "", cell)
    elif not _PLAIN[decimal_mark].fullmatch(cell):
        return None
    return float(cell.replace(decimal_mark, "."))


def decimal_marks(cells: Iterable[str]) -> frozenset[str]:
    """The marks that some cell proves. 1,234 proves neither: it is a number under both."""
    proven = set()
    for cell in cells:
        if "," in cell or "." in cell:
            possible = [mark for mark in ".," if read_number(cell, mark) is not None]
            if len(possible) == 1:
                proven.add(possible[0])
    return frozenset(proven)


def _number(cell: str, text: str, marks: dict[str, str]) -> float:
    if text.lower() in MISSING:
        return math.nan
    readings = {mark: value for mark in ".," if (value := read_number(text, mark)) is not None}
    if not readings:
        raise CellError(cell, "is not a number; correct it, or leave the cell empty")
    if len(set(readings.values())) == 1:
        return readings.popitem()[1]
    if (sign := "," if "," in text else ".") not in marks:
        raise CellError(cell, _DOUBT)
    return readings[marks[sign]]
