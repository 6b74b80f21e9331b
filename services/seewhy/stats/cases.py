"""Which rows count, in a table with one row a case, and what is said of the others."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seewhy.errors import InvalidInputError
from seewhy.stats.data import Frame
from seewhy.stats.factors import Codes, Floats, Mask

# Rounding leaves about 1e-16 of each value, and so about 1e-32 of a sum of squares.
_ROUNDING = 1e-28


@dataclass(frozen=True)
class Exclusion:
    subject: str  # Empty for rows that name no subject.
    reason: str


def check_alpha(alpha: float) -> None:
    if not 1e-12 <= alpha < 0.5:
        raise InvalidInputError(f"alpha is {alpha:g}; give a level above 0 and below 0.5")


def sum_of_squares(values: Floats) -> float:
    # Not a dot product, whose threads cost more than they save when cores are shared.
    return float(np.einsum("i,i", flat := values.ravel("K"), flat))


def is_noise(variation: float, total: float) -> bool:
    """Whether one sum of squares is no more than the rounding of values with the other."""
    return variation <= _ROUNDING * total


@dataclass(frozen=True)
class Centred:
    """Centring first keeps the digits of a measure that lies far from zero."""

    mean: float
    values: Floats
    variation: float  # Their sum of squares.

    @classmethod
    def of(cls, values: Floats) -> Centred:
        mean = float(values.mean())
        return cls(mean, centred := values - mean, sum_of_squares(centred))

    @property
    def sd(self) -> float:
        return math.sqrt(self.variation / (self.values.size - 1))

    @property
    def total(self) -> float:
        """The sum of squares before centring."""
        return self.variation + self.values.size * self.mean**2


def varying(values: Floats, name: str, frame: Frame) -> Centred:
    centred = Centred.of(values)
    if is_noise(centred.variation, centred.total):
        raise InvalidInputError(
            f"{frame.name}: {name} is constant ({values.flat[0]:g}), so there is nothing to test"
        )
    return centred


def among[ArrayT: (Codes, Floats)](values: ArrayT, rows: Mask) -> ArrayT:
    """`values[rows]`, without a copy in the usual case."""
    return values if rows.all() else values[rows]


def rows_without(frame: Frame, rows: Mask, what: str) -> list[Exclusion]:
    return [Exclusion("", f"no {what} on {frame.place(rows)}")] if rows.any() else []


def distinct_cases(frame: Frame, subject: str) -> tuple[Mask, list[Exclusion]]:
    """Each subject's row. A copy of it is left out, and a different one refused."""
    if not subject:
        return np.ones(frame.size, bool), []
    ids, rows = frame.factors[subject], np.arange(frame.size)
    firsts = np.full(len(ids.levels) + 1, frame.size)
    np.minimum.at(firsts, ids.codes, rows)
    first, is_named = firsts[ids.codes], ids.codes >= 0
    is_repeat = is_named & (first != rows)
    for values in frame.numbers.values():
        is_same = (values == values[first]) | (np.isnan(values) & np.isnan(values[first]))
        if (differs := is_repeat & ~is_same).any():
            row = int(differs.argmax())
            raise InvalidInputError(
                f"{frame.name}: {subject} {ids.label(row)} has different values on "
                f"{frame.place(ids.codes == ids.codes[row])}; keep one row a subject"
            )
    copies = [
        Exclusion(ids.label(row), f"{frame.place(row)} repeats an earlier one")
        for row in np.flatnonzero(is_repeat).tolist()
    ]
    return is_named & ~is_repeat, rows_without(frame, ~is_named, subject) + copies


def complete_cases(
    frame: Frame, rows: Mask, columns: Sequence[str], subject: str
) -> tuple[Mask, list[Exclusion]]:
    """Those of `rows` that have a value in every column."""
    exclusions = []
    for column in columns:
        lacks = rows & np.isnan(frame.numbers[column])
        rows = rows & ~lacks
        if subject:
            names = map(frame.factors[subject].label, np.flatnonzero(lacks).tolist())
            exclusions += [Exclusion(name, f"has no {column}") for name in names]
        else:
            exclusions += rows_without(frame, lacks, column)
    return rows, exclusions
