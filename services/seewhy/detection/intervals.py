"""95% confidence intervals in which the image is the unit of chance."""

from math import inf, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from seewhy.v1.common_pb2 import Estimate

_UPPER = 0.975


def mean_of(values: list[float] | NDArray[np.float64], least: float = -inf) -> Estimate | None:
    """With Student's interval, cut off at the least value that is possible."""
    if not (count := len(values)):
        return None
    mean = float(np.mean(values))
    if count == 1:
        return Estimate(value=mean, count=1)
    reach = stdtrit(count - 1, _UPPER) * np.std(values, ddof=1) / sqrt(count)
    return Estimate(value=mean, low=max(mean - reach, least), high=mean + reach, count=count)


def share_of(successes: NDArray[np.bool_], clusters: NDArray[Any]) -> Estimate | None:
    """With Wilson's interval, on as many independent trials as the clustered ones are worth."""
    if not (count := len(successes)):
        return None
    share = float(successes.mean())
    _, groups = np.unique(clusters, return_inverse=True)
    if not (freedom := int(groups.max())):
        return Estimate(value=share, count=count)
    variance = cluster_variance((successes - share) / count, groups)
    # With no spread at all, nothing says that a cluster is worth more than one trial.
    worth = min(share * (1 - share) / max(variance, 1e-300), count) or freedom + 1
    pull = float(stdtrit(freedom, _UPPER)) ** 2 / worth
    centre = (share + pull / 2) / (1 + pull)
    reach = sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return Estimate(
        value=share, low=max(centre - reach, 0), high=min(centre + reach, 1), count=count
    )


def cluster_variance(influences: NDArray[np.float64], groups: NDArray[np.intp]) -> float:
    """The variance of an estimate whose error is the sum of these; groups count from 0."""
    sums = np.bincount(groups, influences)
    return float(sums @ sums) * len(sums) / max(len(sums) - 1, 1)
