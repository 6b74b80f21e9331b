"""Pearson's correlation.

>>> correlate("faithfulness.csv", ["human", "map"]).correlations[0].r
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.special import ndtri

from seewhy.cancellation import checkpoint
from seewhy.errors import InvalidInputError, LimitError
from seewhy.stats import apa
from seewhy.stats.cases import (
    Exclusion,
    among,
    check_alpha,
    complete_cases,
    distinct_cases,
    varying,
)
from seewhy.stats.data import Data, Frame, load
from seewhy.stats.distributions import t_p
from seewhy.stats.factors import Mask
from seewhy.stats.holm import holm

MAX_COLUMNS = 100


@dataclass(frozen=True)
class Correlation:
    x: str
    y: str
    n: int
    r: float
    t: float | None
    df: int
    p: float
    p_holm: float
    ci_low: float | None
    ci_high: float | None
    sentence: str


@dataclass(frozen=True)
class Correlations:
    correlations: list[Correlation]
    exclusions: list[Exclusion]


def correlate(
    data: Data, columns: Sequence[str], *, subject: str = "", alpha: float = 0.05
) -> Correlations:
    """Every pair of the columns, each from the rows that have both."""
    check_alpha(alpha)
    if isinstance(columns, str) or len(columns) < 2:
        raise InvalidInputError("a correlation needs two columns, as in --columns a,b")
    if len(columns) > MAX_COLUMNS:
        raise LimitError(f"at most {MAX_COLUMNS} columns can be correlated at once")
    frame = load(data, columns, [*filter(None, [subject])])
    rows, exclusions = distinct_cases(frame, subject)
    has = {}
    for column in columns:
        has[column], incomplete = complete_cases(frame, rows, [column], subject)
        exclusions += incomplete
    pairs = [_pearson(frame, x, y, has[x] & has[y], alpha) for x, y in combinations(columns, 2)]
    corrected = holm([pair.p for pair in pairs]).tolist()
    return Correlations(
        [replace(pair, p_holm=p) for pair, p in zip(pairs, corrected, strict=True)], exclusions
    )


def _pearson(frame: Frame, x: str, y: str, rows: Mask, alpha: float) -> Correlation:
    checkpoint()
    if (n := int(np.count_nonzero(rows))) < 3:
        raise InvalidInputError(f"{frame.name} has {n} rows with both {x} and {y}; r needs three")
    a, b = (varying(among(frame.numbers[name], rows), name, frame) for name in (x, y))
    r = float(np.einsum("i,i", a.values, b.values)) / (a.variation**0.5 * b.variation**0.5)
    r = math.copysign(1, r) if 1 - abs(r) < 1e-15 else r
    t = r * math.sqrt((n - 2) / (1 - r * r)) if abs(r) < 1 else None
    p = 0.0 if t is None else t_p(t, n - 2)
    low = high = None
    if n > 3:
        reach = -float(ndtri(alpha / 2)) / math.sqrt(n - 3)
        low, high = (r if t is None else math.tanh(math.atanh(r) + s) for s in (-reach, reach))
    claim = (
        f"significantly {'positive' if r > 0 else 'negative'}" if p < alpha else "not significant"
    )
    span = (
        ""
        if low is None or high is None
        else f", {apa.interval(low, high, 1 - alpha, apa.bounded)}"
    )
    sentence = (
        f"The correlation of {x} and {y} was {claim}, r({n - 2}) = {apa.bounded(r)}, "
        f"p {apa.share(p)}{span}."
    )
    return Correlation(x, y, n, r, t, n - 2, p, p, low, high, sentence)
