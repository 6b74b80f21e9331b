"""The formulas of a simulatability study, on arrays. NaN stands for an undefined value."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from seewhy.errors import InvalidInputError
from seewhy.stats.choices import Correction
from seewhy.stats.factors import Codes, Floats


def ratio(count: ArrayLike, total: ArrayLike) -> Floats:
    """A zero denominator gives a missing value, never 0."""
    return np.asarray(np.divide(count, np.where(np.equal(total, 0), np.nan, total)))


def d_prime(
    hits_clicked: ArrayLike,
    hits: ArrayLike,
    misses_clicked: ArrayLike,
    misses: ArrayLike,
    correction: Correction | str = Correction.LOG_LINEAR,
) -> Floats:
    """How well clicks tell the detector's hits from its misses. Undefined if either is absent."""
    if correction not in set(Correction):
        raise InvalidInputError(
            f"there is no correction {correction!r}; use {', '.join(Correction)}"
        )
    return _z(hits_clicked, hits, correction) - _z(misses_clicked, misses, correction)


def _z(clicked: ArrayLike, total: ArrayLike, correction: Correction | str) -> Floats:
    count, n = np.asarray(clicked, np.float64), np.where(np.equal(total, 0), np.nan, total)
    if correction == Correction.LOG_LINEAR:
        count, n = count + 0.5, n + 1
    elif correction == Correction.HALF_COUNT:
        count = np.clip(count, 0.5, n - 0.5)
    z = ndtri(count / n)
    return np.where(np.isfinite(z), z, np.nan)


def similarity(
    predicted: Floats, reference: Floats, groups: Codes, count: int
) -> tuple[Floats, Floats]:
    """Each group's cosine and mean signed error, over the entries that both vectors have."""
    has_both = ~np.isnan(predicted + reference)
    a, b, groups = predicted[has_both], reference[has_both], groups[has_both]
    ab, aa, bb, error, size = (
        np.bincount(groups, w, count) for w in (a * b, a * a, b * b, a - b, None)
    )
    return np.clip(ratio(ab, np.sqrt(aa * bb)), -1, 1), ratio(error, size)


def cosine(a: ArrayLike, b: ArrayLike) -> float | None:
    """Of two vectors, without the entries that either lacks. None for a zero vector."""
    first, second = np.asarray(a, np.float64), np.asarray(b, np.float64)
    value = float(similarity(first, second, np.zeros(len(first), np.intp), 1)[0][0])
    return None if np.isnan(value) else value
