"""Columns of labels, held as a number a row."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seewhy.files.tables import as_typed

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

    def renamed(self, names: Sequence[str]) -> Factor:
        """Levels that get one name merge, and those that get an empty name become missing."""
        if "" not in names and len(set(names)) == len(names):
            return Factor(names, self.codes)
        index: dict[str, int] = {}
        moves = [index.setdefault(name, len(index)) if name else -1 for name in names]
        return Factor(list(index), np.array([*moves, -1], np.intp)[self.codes])

    def seen_in(self, rows: Mask) -> Factor:
        """Without the levels that none of these rows has."""
        codes = self.codes if rows.all() else self.codes[rows]
        is_seen = np.bincount(codes + 1, minlength=len(self.levels) + 1)[1:] > 0
        if is_seen.all():
            return self
        return self.renamed(
            [name * seen for name, seen in zip(self.levels, is_seen.tolist(), strict=True)]
        )


class Encoder:
    """Makes one factor of texts that come in parts. Levels keep the order of first sight."""

    def __init__(self) -> None:
        self._index: dict[Any, int] = defaultdict(count().__next__)
        self._parts: list[Codes] = []

    def add(self, values: Sequence[Any]) -> None:
        self._parts.append(np.fromiter(map(self._index.__getitem__, values), np.intp, len(values)))

    def factor(self) -> Factor:
        return _labelled(list(self._index), np.concatenate(self._parts))


def as_factor(values: Any) -> Factor:
    """From a list, a NumPy array, or a pandas or Polars series."""
    if isinstance(values, Factor):
        return values.renamed(as_typed(list(values.levels)))
    # A dictionary numbers texts faster than pandas does.
    if hasattr(values, "factorize") and str(values.dtype) not in ("str", "object"):
        codes, levels = values.factorize()
        return _labelled(levels.tolist(), codes)
    encoder = Encoder()
    encoder.add(np.asarray(values).tolist() if hasattr(values, "dtype") else values)
    return encoder.factor()


def _labelled(distinct: list[Any], codes: Codes) -> Factor:
    is_text = set(map(type, distinct)) == {str}
    names = as_typed(distinct if is_text else list(map(_spelled, distinct)))
    factor = Factor(names, codes)
    return factor if names == distinct and "" not in names else factor.renamed(names)


def _spelled(value: object) -> str:
    if value is None or str(value) == "<NA>" or value != value:
        return ""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
