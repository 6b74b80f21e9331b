"""Chooses how wide the default prior is, by how well it predicts a study's held-out fixations.

No one width suits both 20 fixations on a scene and 300 on a face: see docs/gaze-methods.md.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from seewhy.gaze.individual import FitOptions, fit_hmm
from seewhy.gaze.likelihood import predictive_log_likelihood
from seewhy.gaze.prior import Prior
from seewhy.gaze.study import Study
from seewhy.gaze.trials import Trials

SPREADS = 0.25, 0.5, 1.0, 2.0, 4.0
_FOLDS, _MOST_TESTS, _MOST_FIXATIONS, _LONGEST_CELL = 5, 100, 8000, 600
_QUICK = FitOptions(range(1, 5), restarts=8)


def choose_spread(study: Study) -> float:
    """Climb from the middle of `SPREADS` to the best. The same data always give the same answer."""
    tests = _sample(study)
    points = {j: study.points(j) for j in {j for j, _, _ in tests}}

    @cache
    def score(rung: int) -> float:
        priors = {j: Prior.from_fixations(pooled, SPREADS[rung]) for j, pooled in points.items()}
        return sum(held_out_score(trials, mask, priors[j]) for j, trials, mask in tests)

    rung = len(SPREADS) // 2
    for direction in 1, -1:
        while 0 <= rung + direction < len(SPREADS) and score(rung + direction) > score(rung):
            rung += direction
    return SPREADS[rung]


def fifth(fixations: int, fold: int) -> NDArray[np.bool_]:
    """Which fixations lie in one of five consecutive parts."""
    return np.asarray(np.arange(fixations) * _FOLDS // fixations == fold % _FOLDS)


def held_out_score(
    trials: Trials, held_out: NDArray[np.bool_], prior: Prior, options: FitOptions = _QUICK
) -> float:
    """The log-likelihood per held-out fixation, under a model fitted to the others."""
    hmm = fit_hmm(trials.where(~held_out), prior, options).pruned()
    return predictive_log_likelihood(hmm, trials, held_out) / int(held_out.sum())


def _sample(study: Study) -> Sequence[tuple[int, Trials, NDArray[np.bool_]]]:
    cells = [(j, trials) for j, _, trials in study.filled() if len(trials.points) >= _FOLDS]
    tests, fixations = [], 0
    for pick in np.random.default_rng(0).permutation(_FOLDS * len(cells))[:_MOST_TESTS].tolist():
        j, trials = cells[pick // _FOLDS]
        trials = trials.where(np.arange(len(trials.points)) < _LONGEST_CELL)
        tests.append((j, trials, fifth(len(trials.points), pick)))
        if (fixations := fixations + len(trials.points)) > _MOST_FIXATIONS:
            break
    return tests
