"""Columns of labels, held as a number a row."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.intp]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Factor:
    """`codes` holds each row's index in `levels`, or -1 for a missing value."""

    levels: Sequence[str]
    codes: Codes

    def __len__(self) -> int:
        return len(self.codes)

    def label(self, row: int) -> str:
        return self.levels[self.codes[row]] if self.codes[row] >= 0 else ""

    def labels(self) -> list[str]:
        return list(map([*self.levels, ""].__getitem__, self.codes.tolist()))

    def renamed(self, names: Sequence[str]) -> "Factor":
        """Levels that get one name merge, and those that get an empty name become missing."""
        index: dict[str, int] = {}
        moves = [index.setdefault(name, len(index)) if name else -1 for name in names]
        return Factor(list(index), np.array([*moves, -1], np.intp)[self.codes])

    def seen_in(self, rows: Mask) -> "Factor":
        """Without the levels that none of these rows has."""
        is_seen = np.bincount(self.codes[rows] + 1, minlength=len(self.levels) + 1)[1:] > 0
        if is_seen.all():
            return self
        return self.renamed(
            [name * seen for name, seen in zip(self.levels, is_seen.tolist(), strict=True)]
        )


class Encoder:
    """Makes one factor of texts that come in parts. Levels keep the order of first sight."""

    def __init__(self) -> None:
        self._index: dict[Any, int] = {}
        self._parts: list[Codes] = []

    def add(self, values: Sequence[Any]) -> None:
        for value in dict.fromkeys(values):
            self._index.setdefault(value, len(self._index))
        self._parts.append(np.fromiter(map(self._index.__getitem__, values), np.intp, len(values)))

    def factor(self) -> Factor:
        return _labelled(self._index, np.concatenate(self._parts))


def as_factor(values: Any) -> Factor:
    """From a list, a NumPy array, or a pandas or Polars series."""
    if isinstance(values, Factor):
        return _labelled(values.levels, values.codes)
    if hasattr(values, "factorize"):
        codes, levels = values.factorize()
        return _labelled(levels.tolist(), codes)
    encoder = Encoder()
    encoder.add(values.tolist() if isinstance(values, np.ndarray) else list(values))
    return encoder.factor()


def _labelled(values: Iterable[Any], codes: Codes) -> Factor:
    names = [value.strip() if type(value) is str else _spelled(value) for value in values]
    factor, distinct = Factor(names, codes), set(names)
    return factor if len(distinct) == len(names) and "" not in distinct else factor.renamed(names)


def _spelled(value: object) -> str:
    if value is None or value != value:
        return ""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value).strip()
