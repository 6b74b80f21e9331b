"""Least-squares regression, with standardised coefficients.

>>> regress("changes.csv", "accuracy", ["entropy"]).coefficients[1].beta
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seewhy.errors import InvalidInputError, LimitError
from seewhy.stats import apa
from seewhy.stats.cases import (
    Exclusion,
    among,
    check_alpha,
    complete_cases,
    distinct_cases,
    is_noise,
    varying,
)
from seewhy.stats.data import Data, load
from seewhy.stats.distributions import f_p, t_critical, t_p

MAX_PREDICTORS = 200
_COLLINEAR = 1e-7  # The share of its spread that a predictor must have to itself, as in R.


@dataclass(frozen=True)
class Coefficient:
    term: str
    b: float
    se: float
    t: float
    p: float
    ci_low: float
    ci_high: float
    beta: float | None
    sentence: str


@dataclass(frozen=True)
class Regression:
    coefficients: list[Coefficient]
    n: int
    r_squared: float
    adjusted_r_squared: float
    f: float
    df1: int
    df2: int
    p: float
    sentence: str
    exclusions: list[Exclusion]


def regress(
    data: Data, dv: str, predictors: Sequence[str] | str, *, subject: str = "", alpha: float = 0.05
) -> Regression:
    """`data` has one row a case. Rows that lack a value are left out, and listed."""
    names = [predictors] if isinstance(predictors, str) else list(predictors)
    check_alpha(alpha)
    if not dv or not names:
        raise InvalidInputError("a regression needs --dv and at least one of --predictors")
    if len(names) > MAX_PREDICTORS:
        raise LimitError(f"a regression takes at most {MAX_PREDICTORS} predictors")
    frame = load(data, [*names, dv], [*filter(None, [subject])])
    rows, exclusions = distinct_cases(frame, subject)
    rows, incomplete = complete_cases(frame, rows, [dv, *names], subject)
    n, k = int(np.count_nonzero(rows)), len(names)
    if (df := n - k - 1) < 1:
        raise InvalidInputError(f"{frame.name} has {n} complete rows; this model needs {k + 2}")
    columns = [varying(among(values, rows), name, frame) for name, values in frame.numbers.items()]

    # On centred columns of unit length, the triangle of a QR decomposition holds the whole fit.
    means = np.array([column.mean for column in columns])
    lengths = np.sqrt([column.variation for column in columns])
    triangle = np.linalg.qr(np.stack([column.values for column in columns]).T, mode="r") / lengths
    own_spread = np.abs(np.diag(triangle))
    if (is_redundant := own_spread[:k] < _COLLINEAR).any():
        raise InvalidInputError(
            f"{frame.name}: {names[is_redundant.argmax()]} follows from the predictors before it, "
            "so their effects cannot be told apart; drop one"
        )
    explained, unexplained = float(triangle[:k, k] @ triangle[:k, k]), float(own_spread[k] ** 2)
    if is_noise(unexplained * lengths[k] ** 2, columns[k].total):
        raise InvalidInputError(
            f"{frame.name}: the predictors give {dv} exactly, so there is no error variance to test"
        )
    inverse = np.linalg.inv(triangle[:k, :k])
    betas = inverse @ triangle[:k, k]
    slopes = betas * lengths[k] / lengths[:k]
    sigma = lengths[k] * math.sqrt(unexplained / df)
    errors = sigma * np.linalg.norm(inverse, axis=1) / lengths[:k]
    leverage = 1 / n + np.square((means[:k] / lengths[:k]) @ inverse).sum()
    terms = [
        ("(Intercept)", float(means[k] - slopes @ means[:k]), float(sigma * leverage**0.5), None),
        *zip(names, slopes.tolist(), errors.tolist(), betas.tolist(), strict=True),
    ]
    f = (explained / k) / (unexplained / df)
    p = f_p(f, k, df)
    sentence = (
        f"The regression of {dv} on {apa.listing(names)} was {'' if p < alpha else 'not '}"
        f"significant, R² = {apa.bounded(explained)}, F({k}, {df}) = {apa.number(f)}, "
        f"p {apa.share(p)}."
    )
    return Regression(
        [_coefficient(*term, dv, df, alpha) for term in terms],
        n,
        explained,
        1 - unexplained * (n - 1) / df,
        f,
        k,
        df,
        p,
        sentence,
        exclusions + incomplete,
    )


def _coefficient(
    term: str, b: float, se: float, beta: float | None, dv: str, df: int, alpha: float
) -> Coefficient:
    t, reach = b / se, se * t_critical(df, alpha)
    p, sentence = t_p(t, df), ""
    if beta is not None:
        sentence = (
            f"The slope of {dv} on {term} was {'' if p < alpha else 'not '}significant, "
            f"b = {apa.measure(b)}, {apa.interval(b - reach, b + reach, 1 - alpha)}, "
            f"β = {apa.bounded(beta)}, t({df}) = {apa.number(t)}, p {apa.share(p)}."
        )
    return Coefficient(term, b, se, t, p, b - reach, b + reach, beta, sentence)
