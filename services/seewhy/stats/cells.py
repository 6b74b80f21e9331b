"""The cells of a factorial design."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seewhy.errors import InvalidInputError, LimitError
from seewhy.files.text import folded
from seewhy.stats.data import Frame
from seewhy.stats.factors import Codes, Factor

MAX_CELLS_A_SIDE = 2048
# "None" and "-" are missing numbers, but they are also the names of conditions.
_NO_LEVEL = frozenset({".", "na", "n/a", "#n/a", "nan"})


@dataclass(frozen=True)
class Cells:
    """Every combination of some factors' levels, the last factor changing fastest."""

    levels: dict[str, Sequence[str]]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.levels.values()))

    def __len__(self) -> int:
        return math.prod(self.shape)

    def describe(self, cell: int) -> str:
        places = zip(self.levels.items(), np.unravel_index(cell, self.shape), strict=True)
        return ", ".join(f"{name} = {levels[int(index)]}" for (name, levels), index in places)


def as_levels(frame: Frame, name: str) -> Factor:
    """A factor whose "NA" is missing."""
    factor = spelled_alike(frame, name)
    names = ["" if level.casefold() in _NO_LEVEL else level for level in factor.levels]
    return factor.renamed(names) if "" in names else factor


def spelled_alike(frame: Frame, name: str) -> Factor:
    """A column whose labels differ in more than letter case and the like."""
    factor = frame.factors[name]
    spellings: dict[str, str] = {}
    for level in factor.levels:
        key = folded(level)
        if level.casefold() not in _NO_LEVEL and spellings.setdefault(key, level) != level:
            raise InvalidInputError(
                f"{frame.name}: {name} has both {spellings[key]!r} and {level!r}; "
                "spell them alike, or rename one if they are different"
            )
    return factor


def cells_of(factors: dict[str, Factor], frame: Frame) -> Cells:
    for name, factor in factors.items():
        if len(factor.levels) < 2:
            found = f"only the level {factor.levels[0]!r}" if factor.levels else "no level"
            raise InvalidInputError(f"{frame.name}: {name} has {found}; a factor needs two")
    cells = Cells({name: factor.levels for name, factor in factors.items()})
    if (count := math.prod(cells.shape)) > MAX_CELLS_A_SIDE:
        raise LimitError(
            f"{frame.name}: the levels of {', '.join(factors)} make {count:,} cells, more than "
            f"{MAX_CELLS_A_SIDE:,}; a factor should hold labels, not ids or measurements"
        )
    return cells


def cell_numbers(factors: dict[str, Factor], size: int) -> Codes:
    numbers = np.zeros(size, np.intp)
    for factor in factors.values():
        numbers = numbers * len(factor.levels) + factor.codes
    return numbers
