"""How well a model explains fixations, and which regions it sees in them."""

import numpy as np
from numpy.typing import NDArray

from seewhy.errors import InvalidInputError
from seewhy.gaze.arrays import Floats, Integers
from seewhy.gaze.hmm import Hmm
from seewhy.gaze.kernels.paths import forward, viterbi
from seewhy.gaze.moments import features_of
from seewhy.gaze.trials import Trials


def log_likelihoods(hmm: Hmm, trials: Trials) -> Floats:
    """Each trial's log-likelihood."""
    return forward(*_log_chain(hmm), log_densities(hmm, trials.points), trials.ends)


def predictive_log_likelihood(hmm: Hmm, trials: Trials, held_out: NDArray[np.bool_]) -> float:
    """The log-likelihood of the `held_out` fixations, given the rest of their trials."""
    chain, densities = _log_chain(hmm), log_densities(hmm, trials.points)
    of_the_rest = forward(*chain, densities * ~held_out[:, None], trials.ends)
    return float((forward(*chain, densities, trials.ends) - of_the_rest).sum())


def mean_log_likelihood(hmm: Hmm, trials: Trials) -> float:
    """The log-likelihood per fixation, averaged over the trials."""
    return float((log_likelihoods(hmm, trials) / trials.lengths).mean())


def kl_divergence(own: Hmm, other: Hmm, trials: Trials) -> float:
    """KL(own || other) per fixation, estimated on trials that `own` describes."""
    return mean_log_likelihood(own, trials) - mean_log_likelihood(other, trials)


def decode(hmm: Hmm, trials: Trials) -> Integers:
    """Each fixation's region, from 0, on the likeliest path through its trial."""
    return viterbi(*_log_chain(hmm), log_densities(hmm, trials.points), trials.ends)


def likely_sequences(hmm: Hmm, length: int, count: int = 5) -> list[tuple[list[int], float]]:
    """The `count` likeliest sequences of regions, each with its probability."""
    if length < 1 or count < 1:
        raise InvalidInputError("the length and the count of sequences must be at least 1")
    # A sequence among the best overall is among the best that end in its state, at every step.
    paths, chances = np.arange(hmm.states)[:, None], hmm.start
    for _ in range(length - 1):
        extended = chances[:, None] * hmm.transitions[paths[:, -1]]
        origins = np.argsort(-extended, axis=0, kind="stable")[:count]
        targets = np.tile(np.arange(hmm.states), len(origins))
        paths = np.column_stack([paths[origins.ravel()], targets])
        chances = extended[origins.ravel(), targets]
    best = np.argsort(-chances, kind="stable")[:count]
    return [(paths[index].tolist(), float(chances[index])) for index in best if chances[index] > 0]


def log_densities(hmm: Hmm, points: Floats) -> Floats:
    """(N, K): each point's log-density in each region."""
    if points.shape[1] != hmm.dims:
        raise InvalidInputError(
            f"the model has {hmm.dims} coordinates and the fixations have {points.shape[1]}; "
            "use durations in both or in neither"
        )
    return features_of(points - hmm.means[0]) @ hmm.log_density_coefficients.T


def _log_chain(hmm: Hmm) -> tuple[Floats, Floats]:
    with np.errstate(divide="ignore"):
        return np.log(hmm.start), np.log(hmm.transitions)
