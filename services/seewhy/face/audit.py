"""Which regions drive a model's errors: their values in errors, against those in right verdicts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, variance

Values = Mapping[str, float]


@dataclass(frozen=True)
class Driver:
    name: str
    in_errors: float
    in_correct: float | None = None
    excess: float | None = None
    standard_error: float | None = None


def drivers(errors: Sequence[Values], correct: Sequence[Values], same: bool) -> list[Driver]:
    """Strongest first. All these pairs are labelled `same`, and lack the regions that are hidden.

    A false match is driven by what adds more to the score than it does for other strangers, and
    a false rejection by what adds less than it does for other pairs of one person.
    """
    towards_error, found = -1 if same else 1, []
    for name in sorted({name for pair in errors for name in pair}):
        wrong, right = ([p[name] for p in pairs if name in p] for pairs in (errors, correct))
        if not right:
            found.append(Driver(name, fmean(wrong)))
            continue
        error = None
        if min(len(wrong), len(right)) > 1:
            error = math.sqrt(variance(wrong) / len(wrong) + variance(right) / len(right))
        excess = towards_error * (fmean(wrong) - fmean(right))
        found.append(Driver(name, fmean(wrong), fmean(right), excess, error))
    return sorted(
        found, key=lambda d: (d.excess is None, -(d.excess or towards_error * d.in_errors))
    )
