"""From a tracker's clock to the browser's, which is Unix time in milliseconds."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from seewhy.errors import InvalidInputError
from seewhy.files.tables import read_table
from seewhy.files.text import folded

_COLUMNS = "participant", "tracker_ms", "unix_ms"
_MOST_DRIFT, _READING_ERROR_MS = 0.01, 500
_SCIENTIFIC = re.compile(r"\d[.,]?(\d*)[eE]\+?(\d{1,3})")


@dataclass(frozen=True)
class Clocks:
    """For each person, moments as read on both clocks."""

    moments: dict[str, list[tuple[float, float]]]

    @classmethod
    def read(cls, paths: Iterable[Path]) -> Self:
        moments: dict[str, list[tuple[float, float]]] = {}
        for path in paths:
            table = read_table(path, expected=_COLUMNS)
            who, *times = map(table.column, _COLUMNS)
            if rounded := [c for column in times for c in table.texts(column) if _is_rounded(c)]:
                raise InvalidInputError(
                    f"{path}: a spreadsheet has rounded the time {rounded[0]}; save every digit"
                )
            pairs = np.column_stack([table.numbers(column) for column in times]).tolist()
            for line, person, (tracker, unix) in zip(
                table.lines, table.texts(who), pairs, strict=True
            ):
                if not person or not np.isfinite(tracker + unix):
                    raise InvalidInputError(
                        f"{path}, line {line}: a cell is blank; give {', '.join(_COLUMNS)}"
                    )
                own = moments.setdefault(folded(person), [])
                own.append((tracker, unix))
                span, gap = unix - own[0][1], (unix - tracker) - (own[0][1] - own[0][0])
                if abs(gap) > _MOST_DRIFT * abs(span) + _READING_ERROR_MS:
                    raise InvalidInputError(
                        f"{path}, line {line}: the two clocks of {person} do not keep pace; "
                        "give both in milliseconds, and from one unbroken recording"
                    )
        return cls(moments)

    def to_unix(self, participant: str, times: NDArray[np.float64]) -> NDArray[np.float64]:
        """Between two moments, the clocks are taken to drift apart evenly."""
        if not (moments := self.moments.get(folded(participant))):
            return times
        tracker, unix = np.array(sorted(moments)).T
        return np.asarray(times + np.interp(times, tracker, unix - tracker))


def _is_rounded(cell: str) -> bool:
    """Such as 1.79917E+12, whose digits end long before the milliseconds."""
    parts = _SCIENTIFIC.fullmatch(cell)
    return parts is not None and int(parts[2]) > len(parts[1])
