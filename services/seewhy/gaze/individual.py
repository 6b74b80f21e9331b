"""Fit one person's HMM by variational Bayes (Chuk, Chan and Hsiao, 2014).

>>> fit = fit_hmm(Trials.of([[(100, 90), (400, 310), (105, 95)]]))
>>> fit.hmm.means, fit.hmm.transitions
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from seewhy.cancellation import checkpoint
from seewhy.errors import InvalidInputError
from seewhy.gaze.arrays import Floats
from seewhy.gaze.hmm import Hmm
from seewhy.gaze.kernels.lanes import WIDTH
from seewhy.gaze.kernels.starts import random_counts
from seewhy.gaze.kernels.variational import converge
from seewhy.gaze.moments import feature_count, features_of, log_density_coefficients
from seewhy.gaze.posterior import Posterior
from seewhy.gaze.prior import Prior
from seewhy.gaze.trials import Trials

MOST_STATES, MOST_RESTARTS = 30, 10_000
EMPTY = 1e-3  # A state with fewer expected fixations than this is pruned.
_TOLERANCE, _MAX_ITERATIONS = 1e-5, 100
_SAME_OPTIMUM = 2e-4
_TWIN_DIVERGENCE = 0.25
_SECONDS_BETWEEN_CHECKPOINTS = 0.2


@dataclass(frozen=True)
class Region:
    """A region fixed beforehand: an ellipse that spans two standard deviations each way."""

    x: float
    y: float
    width: float
    height: float

    def __post_init__(self) -> None:
        if not (
            abs(self.x) + abs(self.y) <= 1e6 and 0.1 <= self.width <= 1e6 >= self.height >= 0.1
        ):
            raise InvalidInputError(f"{self} needs a finite centre and a positive width and height")


@dataclass(frozen=True)
class FitOptions:
    states: range = range(1, 11)
    restarts: int = 200
    learn_prior: bool = False

    def __post_init__(self) -> None:
        if not (self.states and 1 <= self.states[0] <= self.states[-1] <= MOST_STATES):
            raise InvalidInputError(
                f"the number of regions must be a range within 1-{MOST_STATES}, such as 1-10"
            )
        if not 1 <= self.restarts <= MOST_RESTARTS:
            raise InvalidInputError(f"restarts must be from 1 to {MOST_RESTARTS:,}")


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted model, unpruned, with its states in viewing order."""

    hmm: Hmm
    occupancy: Floats  # (K,), the expected fixations in each state
    bound: float  # the variational lower bound on the log-evidence
    prior: Prior  # as given, or as learned
    bounds: dict[int, float] = field(default_factory=dict)  # the best for each K that was tried

    @property
    def score(self) -> float:
        """What chooses K: the bound, which covers one labelling of the states, widened to all."""
        return self.bound + _log_labellings(self.occupancy)

    def pruned(self, least: float = EMPTY) -> Hmm:
        """The model without the states that hold fewer than `least` fixations."""
        kept = self.occupancy >= min(least, self.occupancy.max())
        return self.hmm if kept.all() else self.hmm.select(np.flatnonzero(kept))


def fit_hmm(
    trials: Trials,
    prior: Prior | None = None,
    options: FitOptions | None = None,
    seed: int | Sequence[int] = 0,
) -> Fit:
    """The best model over all numbers of states and restarts. Each K draws its own starts."""
    options = options or FitOptions()
    problem = _Problem(trials, prior or Prior.from_fixations(trials.points))
    optima = [problem.search(states, options, seed) for states in options.states]
    best = max(optima, key=lambda optimum: optimum.bound + _log_labellings(optimum.counts[:, 0]))
    fit = problem.fit(best)
    order = fit.hmm.viewing_order()
    bounds = {len(optimum.counts): optimum.bound for optimum in optima}
    return Fit(fit.hmm.select(order), fit.occupancy[order], fit.bound, fit.prior, bounds)


def best_fit(fits: Sequence[Fit]) -> Fit:
    """What `fit_hmm` would have chosen, given its results on parts of the range of K."""
    bounds = {states: bound for fit in fits for states, bound in fit.bounds.items()}
    return replace(max(fits, key=lambda fit: fit.score), bounds=bounds)


def fit_from(
    trials: Trials,
    prior: Prior,
    start: Hmm,
    occupancy: Floats,
    chain_counts: Floats | None = None,
    max_iterations: int = _MAX_ITERATIONS,
    tolerance: float = _TOLERANCE,
) -> Fit:
    """One run, in which the states keep their order, from `start`'s regions and their occupancy.

    chain_counts: (K, 1 + K), each state's starts and then its moves; by default all equal.
    """
    problem = _Problem(trials, prior)
    moments = occupancy[:, None] * features_of(start.means - problem.origin, start.covariances)
    if chain_counts is None:
        chain_counts = np.full((start.states, 1 + start.states), len(trials.points) / start.states)
    counts, priors = np.hstack([moments, chain_counts])[None], problem.prior[None].copy()
    bound = problem.converge(counts, priors, limits=(max_iterations, tolerance))[0]
    return problem.fit(_Optimum(float(bound), counts[0], priors[0]))


def fit_fixed_regions(trials: Trials, regions: Sequence[Region], prior: Prior) -> Fit:
    """Learn only how gaze moves among `regions`, which keep their order."""
    if trials.points.shape[1] != 2:
        raise InvalidInputError("fixed regions have no durations; fit them on position alone")
    if not 1 <= len(regions) <= MOST_STATES:
        raise InvalidInputError(f"give between 1 and {MOST_STATES} fixed regions for a stimulus")
    problem, states = _Problem(trials, prior), len(regions)
    means = np.array([(region.x, region.y) for region in regions], dtype=np.float64)
    covariances = np.array([np.diag([(r.width / 4) ** 2, (r.height / 4) ** 2]) for r in regions])
    counts = np.full((1, states, feature_count(2) + 1 + states), len(trials.points) / states)
    priors = problem.prior[None].copy()
    fixed = log_density_coefficients(means - problem.origin, covariances)
    bound = float(problem.converge(counts, priors, fixed=fixed)[0])
    fit = problem.fit(_Optimum(bound, counts[0], priors[0]))
    hmm = replace(fit.hmm, means=means, covariances=covariances)
    return Fit(hmm, fit.occupancy, bound, prior, {states: bound})


def restart_seconds(fixations: int, states: int) -> float:
    """Roughly what one restart takes. It only sizes batches, and changes no result."""
    return 1e-9 * (fixations + 10) * states * (states + 10) * math.log2(fixations + 2)


@dataclass(frozen=True, eq=False)
class _Optimum:
    bound: float
    counts: Floats
    prior: Floats


class _Problem:
    """Trials and a prior as the kernels take them, centred so that squares keep their digits."""

    def __init__(self, trials: Trials, prior: Prior) -> None:
        dims = trials.points.shape[1]
        if len(prior.centre) != dims:
            raise InvalidInputError(
                f"the prior has {len(prior.centre)} coordinates and the fixations have {dims}"
            )
        self.axes = tuple(range(dims))
        self.origin = trials.points.mean(axis=0)
        self.features = features_of(trials.points - self.origin)
        self.ends, self.longest = trials.ends, int(trials.lengths.max())
        self.scales = 1 / np.maximum(trials.points.std(axis=0), 1.0)
        self.prior = prior.moved(-self.origin).vector()

    def search(self, states: int, options: FitOptions, seed: int | Sequence[int]) -> _Optimum:
        rng = np.random.default_rng([states, *np.ravel(seed).tolist()])
        draws = rng.random((options.restarts if states > 1 else 1, states + 2))
        counts = random_counts(self.axes, self.features, self.scales, states, draws)
        priors = np.tile(self.prior, (len(counts), 1))
        bounds = self.converge(counts, priors)
        if options.learn_prior:
            kept = _distinct(bounds)
            learned_counts, learned_priors = counts[kept], priors[kept]
            learned = self.converge(learned_counts, learned_priors, learn_prior=True)
            # A learned prior can make states copies of one another. That is a smaller model, and
            # relabelling it gives nothing new, so it must not collect the reward of ln K!.
            better = (learned > bounds[kept]) & ~_has_twins(learned_counts, learned_priors)
            kept = kept[better]
            counts[kept], priors[kept] = learned_counts[better], learned_priors[better]
            bounds[kept] = learned[better]
        best = int(bounds.argmax())
        return _Optimum(float(bounds[best]), counts[best], priors[best])

    def converge(
        self,
        counts: Floats,
        priors: Floats,
        fixed: Floats | None = None,
        learn_prior: bool = False,
        limits: tuple[int, float] = (_MAX_ITERATIONS, _TOLERANCE),
    ) -> Floats:
        fixed = np.empty((0, 0)) if fixed is None else fixed
        seconds = restart_seconds(len(self.features), counts.shape[1])
        batch = WIDTH * math.ceil(_SECONDS_BETWEEN_CHECKPOINTS / seconds / WIDTH)
        data = self.axes, self.features, self.ends, self.longest
        bounds = np.empty(len(counts))
        for first in range(0, len(counts), batch):
            checkpoint()
            part = slice(first, first + batch)
            bounds[part] = converge(*data, counts[part], priors[part], fixed, learn_prior, *limits)
        bounds[np.isnan(bounds)] = -np.inf
        return bounds

    def fit(self, optimum: _Optimum) -> Fit:
        start, moves, means, covariances = Posterior.of(
            optimum.counts, optimum.prior
        ).point_estimate()
        hmm = Hmm(start, moves, means + self.origin, covariances)
        prior = Prior.from_vector(optimum.prior).moved(self.origin)
        return Fit(hmm, optimum.counts[:, 0].copy(), optimum.bound, prior)


def _log_labellings(occupancy: Floats) -> float:
    """ln K!, less the swaps among empty states, which change nothing.

    The toolbox counts those too. With a search as thorough as this one, the largest K would then
    always win, by leaving most of its states empty.
    """
    return math.lgamma(len(occupancy) + 1) - math.lgamma(np.count_nonzero(occupancy < EMPTY) + 1)


def _distinct(bounds: Floats) -> np.ndarray:
    """One restart for each optimum that was found, best first."""
    values, kept = bounds.tolist(), [int(bounds.argmax())]
    for restart in np.argsort(-bounds, kind="stable").tolist():
        if values[kept[-1]] - values[restart] > _SAME_OPTIMUM * abs(values[restart]):
            kept.append(restart)
    return np.array(kept)


def _has_twins(counts: Floats, priors: Floats) -> np.ndarray:
    """For each restart, whether two occupied states have nearly the same Gaussian."""
    *_, means, covariances = Posterior.of(counts, priors).point_estimate()
    fits = features_of(means, covariances) @ log_density_coefficients(means, covariances).mT
    divergence = np.diagonal(fits, axis1=1, axis2=2)[:, :, None] - fits
    occupied = counts[:, :, 0] >= EMPTY
    twins = (
        (divergence + divergence.mT < _TWIN_DIVERGENCE) & occupied[:, None] & occupied[..., None]
    )
    return np.asarray(np.triu(twins, 1).any(axis=(1, 2)))
