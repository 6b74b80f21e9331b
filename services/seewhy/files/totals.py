"""Finds the rows of totals and averages that people add below a table."""

import re

from seewhy.files.table_rows import name_key
from seewhy.files.tables import Table

_LAST_ROWS = 12
_TOTALS = re.compile(
    "(grand)?(totals?|sum|means?|averages?)|avg|median|std?dev|standarddeviation|summe|"
    "gesamt(ergebnis)?|mittelwert|durchschnitt|totalgénéral|somme|moyenne|promedio|totale|totaal|"
    "gemiddelde|合计|合計|总计|總計|平均值?"
)
# Any one of these could be someone's initials or name.
_ABBREVIATIONS = frozenset(["m", "sd", "se", "sem", "std", "n", "min", "max", "count"])


def total_rows(table: Table) -> dict[int, str]:
    """Those of the last rows that begin with a word such as Mean, and the word.

    Where the word is common in its column, it is a level like any other.
    """
    found, width = {}, len(table.header)
    for row in range(max(len(table) - _LAST_ROWS, 1), len(table)):
        cells = table.grid[row * width : (row + 1) * width]
        place = next((index for index, cell in enumerate(cells) if cell.strip()), 0)
        key = name_key(word := cells[place])
        if key in _ABBREVIATIONS or _TOTALS.fullmatch(key):
            column = table.grid[place::width]
            is_alone = column[row - 1 : row + 2].count(word) == 1
            if is_alone and column.count(word) <= max(1, len(table) // 10):
                found[row] = word.strip()
    words = set(map(name_key, found.values()))
    return found if len(words) > 1 or words - _ABBREVIATIONS else {}
