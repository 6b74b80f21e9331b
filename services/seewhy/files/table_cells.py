"""Numbers as people and spreadsheets spell them."""

import re
from collections.abc import Iterable

MISSING = frozenset({"", ".", "-", "na", "n/a", "#n/a", "nan", "null", "none"})

_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([,' \u00a0\u202f’]\d{3})+(\.\d*)?"),  # noqa: RUF001
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([.' \u00a0\u202f’]\d{3})+(,\d*)?"),  # noqa: RUF001
}
_PLAIN = {mark: re.compile(rf"[+-]?(\d+[{mark}]?\d*|[{mark}]\d+)([eE][+-]?\d+)?") for mark in ".,"}


def read_number(cell: str, decimal_mark: str) -> float | None:
    """The number in a cell, or None if it is not one under this decimal mark."""
    cell = cell.replace("−", "-")
    if _GROUPED[decimal_mark].fullmatch(cell):
        cell = re.sub(rf"[^\d+\-{decimal_mark}]", "", cell)
    elif not _PLAIN[decimal_mark].fullmatch(cell):
        return None
    return float(cell.replace(decimal_mark, "."))


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that some cell proves. 1,234 proves neither: it is a number under both."""
    proven = set()
    for cell in cells:
        if "," in cell or "." in cell:
            possible = [mark for mark in ".," if read_number(cell, mark) is not None]
            if len(possible) == 1:
                proven.add(possible[0])
    return proven
