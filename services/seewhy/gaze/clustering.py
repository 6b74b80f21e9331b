"""Group people by their HMMs: variational hierarchical EM (VHEM), and its co-clustering form.

Coviello, Chan and Lanckriet (2014); Hsiao, Lan, Zheng and Chan (2021).

    >>> groups = cluster(Panel([[ann, bo, cy, di]]), groups=2)
    >>> groups.labels, groups.models[0]
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from seewhy.errors import InvalidInputError
from seewhy.gaze.arrays import Floats, Integers, normalised
from seewhy.gaze.group_starts import needs_reviving, random_start, revive
from seewhy.gaze.hmm import Hmm
from seewhy.gaze.kernels.special import LOG_FLOOR
from seewhy.gaze.moments import gaussians_of, log_density_coefficients
from seewhy.gaze.panel import Panel

_TOLERANCE, _MAX_ITERATIONS = 1e-5, 100
_MODELS_AT_ONCE = 2000


@dataclass(frozen=True, eq=False)
class Clustering:
    models: list[list[Hmm]]  # [stimulus][group]
    memberships: Floats  # (P, G), each person's chance of being in each group
    shares: Floats  # (G,), the groups' weights
    scores: list[float]  # the objective at each iteration; the last belongs to `models`

    @property
    def score(self) -> float:
        return self.scores[-1]

    @property
    def labels(self) -> Integers:
        return np.asarray(self.memberships.argmax(axis=1))

    def select(self, groups: Integers) -> Self:
        return replace(
            self,
            models=[[row[g] for g in groups] for row in self.models],
            memberships=normalised(self.memberships[:, groups]),
            shares=normalised(self.shares[groups]),
        )

    def largest_first(self) -> Self:
        """Number the groups by size, then by first member, so that seeds agree on the names."""
        is_member = self.labels[:, None] == np.arange(len(self.shares))
        return self.select(np.lexsort((is_member.argmax(axis=0), -is_member.sum(axis=0))))


@dataclass(eq=False)
class Candidates:
    """R sets of groups on their way to an optimum."""

    counts: Floats  # (R, J, G, S, F + 1 + S)
    sizes: Floats  # (R, G), the expected members


# Gives weights like the counts, log prior weights (R, 1, G), and a penalty (R,) on the score.
Estimator = Callable[[Candidates], tuple[Floats, Floats, Floats]]


def cluster(
    panel: Panel, groups: int = 2, restarts: int | range = 200, seed: int | Sequence[int] = 0
) -> Clustering:
    """The best of many restarts. Each has its own seed, so a range may be run in parts."""
    restarts = range(restarts) if isinstance(restarts, int) else restarts
    check_groups(groups, panel.participants)
    if not restarts:
        raise InvalidInputError("restarts must be at least 1")
    batch = max(1, _MODELS_AT_ONCE // (panel.stimuli * groups * panel.is_state.shape[1]))
    batches = (restarts[first : first + batch] for first in range(0, len(restarts), batch))
    return best_clustering(_best_of(panel, groups, part, seed) for part in batches)


def best_clustering(clusterings: Iterable[Clustering]) -> Clustering:
    return max(clusterings, key=lambda clustering: clustering.score)


def check_groups(groups: int, participants: int) -> None:
    if not 1 <= groups <= participants:
        raise InvalidInputError(
            f"cannot form {groups} groups from {participants} participant(s); "
            f"ask for between 1 and {participants}, or fit individual models only"
        )


def cluster_from(
    panel: Panel, models: Sequence[Sequence[Hmm]], shares: Floats, learn_shares: bool = True
) -> Clustering:
    """One run from given groups. The MATLAB toolbox co-clusters with `learn_shares` off."""

    def estimate(candidates: Candidates) -> tuple[Floats, Floats, Floats]:
        return _estimate(panel, candidates if learn_shares else replace(candidates, sizes=start))

    start = np.array([shares], dtype=np.float64)
    candidates = Candidates(panel.counts_of(models)[None], start.copy())
    memberships, scores = iterate(panel, candidates, estimate, _scales(panel))
    sizes = candidates.sizes[0] if learn_shares else start[0]
    return _clustering(panel, candidates.counts[0], memberships[0], sizes, scores[0])


def pair_bound(person: Hmm, group: Hmm, length: int) -> float:
    """A lower bound on the expected log-likelihood, under `group`, of a sequence of `person`'s."""
    panel = Panel([[person]], length, group.states)
    weights = panel.weights_of([[group]])
    return float(panel.expect(weights[None], np.zeros((1, 1, 1)), np.ones(1)).scores[0])


def iterate(
    panel: Panel,
    candidates: Candidates,
    estimate: Estimator,
    scales: Floats,
    rngs: Sequence[np.random.Generator] = (),
) -> tuple[Floats, list[list[float]]]:
    """Improve the candidates in place. Returns their memberships and their scores on the way.

    With `rngs`, one for each candidate, emptied groups and states are given another chance.
    """
    count, groups = candidates.sizes.shape
    memberships = np.empty((count, panel.participants, groups))
    scores: list[list[float]] = [[] for _ in range(count)]
    active = np.arange(count)
    while len(active):
        running = Candidates(candidates.counts[active], candidates.sizes[active])
        weights, log_shares, penalties = estimate(running)
        step = panel.expect(weights, log_shares, scales)
        memberships[active] = step.memberships
        for candidate, score in zip(active, (step.scores - penalties).tolist(), strict=True):
            scores[candidate].append(score)
        going = np.array([not _settled(scores[candidate]) for candidate in active])
        active = active[going]
        candidates.counts[active] = step.counts[going]
        candidates.sizes[active] = step.memberships[going].sum(axis=1)
        if rngs:
            counts, sizes = candidates.counts, candidates.sizes
            for candidate in active[needs_reviving(panel, counts[active], sizes[active])]:
                revive(panel, counts[candidate], sizes[candidate], rngs[candidate])
    return memberships, scores


def region_estimates(panel: Panel, counts: Floats) -> tuple[Floats, Floats]:
    """The groups' means and covariances: those of the counts, or the fixed ones."""
    if panel.fixed_regions:
        fixed = panel.regions[:, None, : counts.shape[-2]]
        counts = np.broadcast_to(fixed, (*counts.shape[:-1], panel.features))
    return gaussians_of(counts, panel.dims)


def _settled(scores: list[float]) -> bool:
    if len(scores) < 3:
        return False
    return len(scores) > _MAX_ITERATIONS or not scores[-1] - scores[-2] >= _TOLERANCE * abs(
        scores[-2]
    )


def _best_of(panel: Panel, groups: int, restarts: range, seed: int | Sequence[int]) -> Clustering:
    rngs = [np.random.default_rng([groups, r, *np.ravel(seed).tolist()]) for r in restarts]
    starts = [random_start(panel, groups, r, rng) for r, rng in zip(restarts, rngs, strict=True)]
    counts, log_shares = map(np.array, zip(*starts, strict=True))
    weights = _estimate(panel, Candidates(counts, np.ones((len(counts), groups))))[0]
    first = panel.expect(weights, log_shares, _scales(panel))
    # Equal weights to begin with, lest a poor first guess empty a group for good.
    candidates = Candidates(first.counts, np.ones((len(counts), groups)))
    memberships, scores = iterate(
        panel, candidates, partial(_estimate, panel), _scales(panel), rngs
    )
    r = int(np.argmax([trace[-1] for trace in scores]))
    return _clustering(panel, candidates.counts[r], memberships[r], candidates.sizes[r], scores[r])


def _scales(panel: Panel) -> Floats:
    """EMHMM's weighting: the mean over stimuli of the bound per fixation, times P."""
    present = panel.present.sum(axis=1)
    return np.asarray(panel.participants**2 / (present * panel.length * panel.stimuli))


def _chain_estimates(panel: Panel, counts: Floats) -> tuple[Floats, Floats]:
    moves = counts[..., panel.features + 1 :]
    never_left = moves.sum(axis=-1, keepdims=True) == 0
    moves = np.where(never_left, np.eye(moves.shape[-1]), moves)
    return normalised(counts[..., panel.features]), normalised(moves)


def _estimate(panel: Panel, candidates: Candidates) -> tuple[Floats, Floats, Floats]:
    start, moves = _chain_estimates(panel, candidates.counts)
    coefficients = log_density_coefficients(*region_estimates(panel, candidates.counts))
    chain = np.maximum(np.concatenate([start[..., None], moves], axis=-1), np.exp(LOG_FLOOR))
    log_shares = np.log(np.maximum(normalised(candidates.sizes), 1e-300))[:, None]
    return np.concatenate([coefficients, chain], axis=-1), log_shares, np.zeros(len(start))


def _clustering(
    panel: Panel, counts: Floats, memberships: Floats, sizes: Floats, scores: list[float]
) -> Clustering:
    models = panel.models_of((*_chain_estimates(panel, counts), *region_estimates(panel, counts)))
    return Clustering(models, memberships, normalised(sizes), scores)
