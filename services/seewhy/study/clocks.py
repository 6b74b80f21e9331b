"""From a tracker's clock to the browser's, which is Unix time in milliseconds."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from seewhy.errors import InvalidInputError
from seewhy.files.tables import read_table
from seewhy.study.collection import person_key

_COLUMNS = "participant", "tracker_ms", "unix_ms"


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
            pairs = np.column_stack([table.numbers(column) for column in times]).tolist()
            for line, person, (tracker, unix) in zip(
                table.lines, table.texts(who), pairs, strict=True
            ):
                if not person or not np.isfinite(tracker + unix):
                    raise InvalidInputError(f"{path}, line {line}: give {', '.join(_COLUMNS)}")
                moments.setdefault(person_key(person), []).append((tracker, unix))
        return cls(moments)

    def to_unix(self, participant: str, times: NDArray[np.float64]) -> NDArray[np.float64]:
        """Between two moments, the clocks are taken to drift apart evenly."""
        if not (moments := self.moments.get(person_key(participant))):
            return times
        tracker, unix = np.array(sorted(moments)).T
        return np.asarray(times + np.interp(times, tracker, unix - tracker))
