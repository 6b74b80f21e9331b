"""Holm's (1979) step-down correction, which holds the family-wise error rate.

>>> holm([0.01, 0.04, 0.03]).round(2)
array([0.03, 0.06, 0.06])
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from seewhy.errors import InvalidInputError
from seewhy.stats import apa
from seewhy.stats.cases import check_alpha
from seewhy.stats.data import Data, load
from seewhy.stats.factors import Floats


@dataclass(frozen=True)
class HolmTest:
    label: str
    p: float | None
    p_holm: float | None
    significant: bool | None


@dataclass(frozen=True)
class Family:
    tests: list[HolmTest]
    alpha: float
    sentence: str


def holm(p_values: ArrayLike) -> Floats:
    """Corrected p values, in the order given. NaN is a test not made, which does not count."""
    p = np.asarray(p_values, np.float64)
    if (is_outside := (p < 0) | (p > 1)).any():
        raise InvalidInputError(f"{p[is_outside][0]:g} is not a p value; give values from 0 to 1")
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    corrected = np.full(len(p), np.nan)
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1))
    return corrected.clip(max=1)


def holm_family(p_values: ArrayLike, labels: Sequence[str] = (), alpha: float = 0.05) -> Family:
    """As `holm`, with each test's name and verdict."""
    check_alpha(alpha)
    p = np.asarray(p_values, np.float64)
    if np.isnan(p).all() or len(labels) not in (0, len(p)):
        raise InvalidInputError("give at least one p value, and a label for each or for none")
    corrected = holm(p)
    names = labels or [str(number + 1) for number in range(len(p))]
    tests = [
        HolmTest(name, raw, new, new < alpha) if raw == raw else HolmTest(name, None, None, None)
        for name, raw, new in zip(names, p.tolist(), corrected.tolist(), strict=True)
    ]
    sentence = (
        f"After Holm correction, {np.sum(corrected < alpha)} of {np.sum(~np.isnan(p))} tests "
        f"reached significance at {apa.level(alpha)}."
    )
    return Family(tests, alpha, sentence)


def holm_table(
    data: Data, column: str = "p", labels: Sequence[str] = (), alpha: float = 0.05
) -> Family:
    """Of a table with one row a test, which the `labels` columns name."""
    frame = load(data, [column], labels, has_totals=True)
    names = zip(*(frame.factors[name].labels() for name in labels), strict=True)
    return holm_family(frame.numbers[column], [", ".join(name) for name in names], alpha)
