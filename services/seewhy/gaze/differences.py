"""Where each person lies between the groups, and EMHMM's tests of whether the groups differ.

These tests are circular, since the same data formed the groups. `replication` has one that is not.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np
from scipy.special import fdtrc, stdtr

from seewhy.gaze.arrays import Floats, Integers
from seewhy.gaze.hmm import Hmm
from seewhy.gaze.likelihood import mean_log_likelihood
from seewhy.gaze.trials import Trials


@dataclass(frozen=True)
class Difference:
    """Whether a group's members fit their own model better than another group's."""

    group: int | None  # None pools both directions between two groups
    other: int | None
    kl: float  # the mean advantage, in nats per fixation
    t: float
    df: int
    p: float
    cohen_d: float
    two_tailed: bool


def group_log_likelihoods(cells: Sequence[Trials | None], groups: Sequence[Hmm]) -> Floats:
    """(P, G): per fixation, on one stimulus. NaN marks a participant who did not see it."""
    rows = [[mean_log_likelihood(hmm, t) if t else np.nan for hmm in groups] for t in cells]
    return np.array(rows, dtype=np.float64).reshape(len(cells), len(groups))


def over_stimuli(values: Floats) -> Floats:
    """The mean along the first axis of the values that are present; NaN where none is."""
    present = (~np.isnan(values)).sum(axis=0)
    means: Floats = np.nansum(values, axis=0) / np.where(present, present, np.nan)
    return means


def ab_scale(log_likelihoods: Floats) -> Floats:
    """From (P, 2): positive for those more like group A. It is NaN for any other number of groups.

    Sums and means over stimuli give the same value.
    """
    if log_likelihoods.shape[1] != 2:
        return np.full(len(log_likelihoods), np.nan)
    under_a, under_b = log_likelihoods.T
    scale: Floats = (under_a - under_b) / (np.abs(under_a) + np.abs(under_b))
    return scale


def differences(log_likelihoods: Floats, labels: Integers) -> list[Difference]:
    """From log-likelihoods (J, P, G). A test with too few members or no variance is left out."""
    means, two_tailed = over_stimuli(log_likelihoods), len(log_likelihoods) > 1
    pairs = permutations(range(means.shape[1]), 2)
    gains = {(g, h): (means[:, g] - means[:, h])[labels == g] for g, h in pairs}
    tests = [_t_test(g, h, gain, two_tailed) for (g, h), gain in gains.items()]
    if len(gains) == 2 and all(len(gain) for gain in gains.values()):
        tests.append(_t_test(None, None, np.concatenate(list(gains.values())), two_tailed))
    return [test for test in tests if test]


def interaction(log_likelihoods: Floats, labels: Integers) -> tuple[float, int, float] | None:
    """F(1, df), df and p for group by model in a mixed ANOVA of two groups, where it exists."""
    means, df = over_stimuli(log_likelihoods), len(labels) - 2
    if means.shape[1] != 2 or df < 1 or len(set(labels.tolist())) != 2:
        return None
    a, b = ((means[:, 0] - means[:, 1])[labels == g] for g in (0, 1))
    variance = (len(a) * a.var() + len(b) * b.var()) / df * (1 / len(a) + 1 / len(b))
    if variance < 1e-24:
        return None
    f = float((a.mean() - b.mean()) ** 2 / variance)
    return f, df, float(fdtrc(1, df, f))


def separation(log_likelihoods: Floats, labels: Integers) -> float | None:
    """On one stimulus (P, G), the KL divergence both ways, averaged over the pairs of groups."""
    groups = range(log_likelihoods.shape[1])
    fits = np.array([over_stimuli(log_likelihoods[labels == g]) for g in groups])
    both_ways = [
        fits[g, g] - fits[g, h] + fits[h, h] - fits[h, g] for g, h in combinations(groups, 2)
    ]
    known = [value for value in both_ways if not np.isnan(value)]
    return float(np.mean(known)) if known else None


def _t_test(
    group: int | None, other: int | None, gains: Floats, two_tailed: bool
) -> Difference | None:
    if len(gains) < 2 or gains.std() < 1e-12:
        return None
    d, df = float(gains.mean() / gains.std(ddof=1)), len(gains) - 1
    t = d * len(gains) ** 0.5
    p = 2 * stdtr(df, -abs(t)) if two_tailed else stdtr(df, -t)
    return Difference(group, other, float(gains.mean()), t, df, float(p), d, two_tailed)
