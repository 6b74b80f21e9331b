"""The forward and Viterbi algorithms in logarithms, which survive far points and zero moves."""

import numpy as np

from seewhy.gaze.arrays import Floats, Integers
from seewhy.gaze.kernels.lanes import kernel


@kernel
def forward(log_start: Floats, log_moves: Floats, log_densities: Floats, ends: Integers) -> Floats:
    """Each trial's log-likelihood. log_densities: (fixations, K). ends: (trials,)."""
    states, first = len(log_start), 0
    totals = np.empty(len(ends))
    before, now, terms = np.empty(states), np.empty(states), np.empty(states)
    for trial, end in enumerate(ends):
        for t in range(first, end):
            before, now = now, before
            for k in range(states):
                now[k] = log_start[k]
                if t > first:
                    for i in range(states):
                        terms[i] = before[i] + log_moves[i, k]
                    now[k] = _log_sum_exp(terms)
                now[k] += log_densities[t, k]
        totals[trial], first = _log_sum_exp(now), end
    return totals


@kernel
def _log_sum_exp(terms: Floats) -> float:
    peak, total = -1e300, 0.0
    for term in terms:
        peak = max(peak, term)
    for term in terms:
        total += np.exp(term - peak)
    return float(peak + np.log(total))


@kernel
def viterbi(
    log_start: Floats, log_moves: Floats, log_densities: Floats, ends: Integers
) -> Integers:
    """Each fixation's state on its trial's likeliest path."""
    states, first = len(log_start), 0
    best = log_densities.copy()
    came_from = np.zeros(best.shape, np.int64)
    path = np.empty(len(best), np.int64)
    for end in ends:
        for k in range(states):
            best[first, k] += log_start[k]
        for t in range(first + 1, end):
            for k in range(states):
                arriving = -np.inf
                for i in range(states):
                    if best[t - 1, i] + log_moves[i, k] > arriving:
                        arriving, came_from[t, k] = best[t - 1, i] + log_moves[i, k], i
                best[t, k] += arriving
        path[end - 1] = best[end - 1].argmax()
        for t in range(end - 1, first, -1):
            path[t - 1] = came_from[t, path[t]]
        first = end
    return path
