"""Choose the number of groups: variational Bayesian hierarchical EM (Lan et al., 2023).

The group models and their weights get priors, so that the bound charges for every group and state.
docs/gaze-methods.md derives the bound. It has not been compared with the MATLAB toolbox's.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import digamma, gammaln

from seewhy.errors import InvalidInputError
from seewhy.gaze.arrays import Floats, normalised
from seewhy.gaze.clustering import Candidates, Clustering, cluster, iterate, region_estimates
from seewhy.gaze.individual import EMPTY
from seewhy.gaze.kernels.variational import expected_weights
from seewhy.gaze.moments import log_density_coefficients
from seewhy.gaze.panel import Panel
from seewhy.gaze.posterior import Posterior
from seewhy.gaze.prior import Prior


def choose_groups(
    panel: Panel,
    priors: Sequence[Prior],
    groups: range = range(1, 5),
    sequences: float = 1.0,
    restarts: int = 50,
    seed: int = 0,
) -> tuple[Clustering, dict[int, float]]:
    """The best-supported groups, and the evidence for each number that was tried."""
    tried = {
        count: refine(panel, cluster(panel, count, restarts, seed), priors, sequences)
        for count in groups
    }
    scores = {count: evidence(clustering) for count, clustering in tried.items()}
    return without_empty_groups(tried[max(scores, key=scores.__getitem__)]), scores


def evidence(clustering: Clustering) -> float:
    """The bound, which covers one labelling of the groups, widened to all G! of them."""
    return clustering.score + math.lgamma(len(clustering.shares) + 1)


def without_empty_groups(clustering: Clustering) -> Clustering:
    return clustering.select(np.unique(clustering.labels))


def refine(
    panel: Panel,
    start: Clustering,
    priors: Sequence[Prior],
    sequences: float = 1.0,
    concentration: float = 1.0,
) -> Clustering:
    """Run VBHEM from a VHEM solution, and drop the states that it leaves empty.

    priors: one a stimulus. sequences: the virtual sequences that a model stands for; the number of
    trials behind it makes the evidence that of the data. concentration: of the Dirichlet prior on
    the groups' weights; a large one favours equal groups.
    """
    if len(priors) != panel.stimuli or sequences <= 0 or concentration <= 0:
        raise InvalidInputError(
            "give one prior a stimulus, and positive sequences and concentration"
        )
    moved = [prior.moved(-origin) for prior, origin in zip(priors, panel.origins, strict=True)]
    vectors = np.array([prior.vector() for prior in moved])[:, None]

    def estimate(candidates: Candidates) -> tuple[Floats, Floats, Floats]:
        weights, divergence = _group_weights(panel, sequences * candidates.counts[0], vectors)
        log_shares, of_shares = _dirichlet(sequences * candidates.sizes[0], concentration)
        return weights[None], sequences * log_shares[None, None], np.array([divergence + of_shares])

    scales = np.full(panel.stimuli, float(sequences))
    log_shares = np.log(np.maximum(start.memberships, 1e-300))
    first = panel.expect(panel.weights_of(start.models)[None], log_shares[None], 0 * scales)
    candidates = Candidates(first.counts, first.memberships.sum(axis=1))
    memberships, scores = iterate(panel, candidates, estimate, scales)

    counts = sequences * candidates.counts[0]
    start_chances, moves, *regions = Posterior.of(counts, vectors).point_estimate()
    means, covariances = region_estimates(panel, counts) if panel.fixed_regions else regions
    models = panel.models_of((start_chances, moves, means, covariances))
    shares = normalised(concentration + sequences * candidates.sizes[0])
    clustering = Clustering(models, memberships[0], shares, scores[0])
    return clustering if panel.fixed_regions else _pruned(clustering, counts[..., 0])


def _group_weights(panel: Panel, counts: Floats, priors: Floats) -> tuple[Floats, float]:
    """Expected weights (J, G, S, F + 1 + S), and the summed divergence of all the posteriors."""
    weights, divergence, groups = np.zeros(counts.shape), 0.0, counts.shape[1]
    for states in np.unique(panel.group_states):
        stimuli = panel.group_states == states
        part = np.s_[stimuli, :, :states, : panel.features + 1 + states]
        tables = np.ascontiguousarray(counts[part].reshape(-1, *counts[part].shape[2:]))
        own_priors = np.repeat(priors[stimuli, 0], groups, axis=0)
        found, divergences = expected_weights(
            panel.axes, tables, own_priors, not panel.fixed_regions
        )
        weights[part] = found.reshape(-1, groups, *found.shape[1:])
        divergence += divergences.sum()
    if panel.fixed_regions:
        weights[..., : panel.features] = log_density_coefficients(*region_estimates(panel, counts))
    return weights, divergence


def _dirichlet(counts: Floats, concentration: float) -> tuple[Floats, float]:
    """The posterior's expected logarithms, and its divergence from the prior."""
    posterior, prior = concentration + counts, np.full(len(counts), concentration)
    logs = digamma(posterior) - digamma(posterior.sum())
    normalisers = gammaln(posterior.sum()) - gammaln(prior.sum())
    return logs, float(normalisers + (gammaln(prior) - gammaln(posterior) + counts * logs).sum())


def _pruned(clustering: Clustering, occupancy: Floats) -> Clustering:
    occupied = occupancy >= np.minimum(EMPTY, occupancy.max(axis=-1, keepdims=True))
    models = [
        [hmm.select(np.flatnonzero(occupied[j, g, : hmm.states])) for g, hmm in enumerate(row)]
        for j, row in enumerate(clustering.models)
    ]
    return replace(clustering, models=models)
