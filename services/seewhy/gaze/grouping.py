"""Forms a study's groups and checks them on halves of the data, in independent parts."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from seewhy.errors import InvalidInputError
from seewhy.gaze.bayesian_clustering import evidence, refine, without_empty_groups
from seewhy.gaze.clustering import Clustering, check_groups, cluster
from seewhy.gaze.fitting import ModelOptions, fit_cell
from seewhy.gaze.hmm import Hmm
from seewhy.gaze.individual import MOST_RESTARTS, MOST_STATES
from seewhy.gaze.panel import ModelGrid, Panel
from seewhy.gaze.prior import Prior
from seewhy.gaze.replication import Split, split_half
from seewhy.gaze.study import Study
from seewhy.gaze.trials import Trials

_MOST_GROUPS, _MOST_SPLITS = 20, 1000
_SECONDS_TO_LOAD_A_MODEL = 1e-4


@dataclass(frozen=True)
class GroupOptions:
    groups: range = range(2, 3)  # with several, VBHEM chooses
    states: range | None = (
        None  # of a group's model, likewise; by default the median of the people's
    )
    restarts: int = 200
    splits: int = 20  # for the held-out test and the stabilities; 0 skips both

    def __post_init__(self) -> None:
        for what, span, most in (
            ("groups", self.groups, _MOST_GROUPS),
            ("group regions", self.states, MOST_STATES),
        ):
            if span is not None and not (span and 1 <= span[0] <= span[-1] <= most):
                raise InvalidInputError(f"{what} must be a number or a range within 1-{most}")
        if not (1 <= self.restarts <= MOST_RESTARTS and 0 <= self.splits <= _MOST_SPLITS):
            raise InvalidInputError(
                f"restarts must be from 1 to {MOST_RESTARTS:,}, and splits 0 to {_MOST_SPLITS:,}"
            )

    @property
    def is_bayesian(self) -> bool:
        return len(self.groups) > 1 or len(self.states or ()) > 1


class Attempt(NamedTuple):
    """Some restarts with one number of groups and of regions (0 for the median)."""

    groups: int
    states: int
    first: int
    stop: int


@dataclass(frozen=True, eq=False)
class Groups:
    clustering: Clustering
    states: int  # as in `Attempt`
    evidence: dict[tuple[int, int], float]  # by groups and states, if VBHEM chose among them


@dataclass(frozen=True, eq=False)
class Grouping:
    study: Study
    models: ModelGrid
    priors: Sequence[Prior]
    model_options: ModelOptions
    options: GroupOptions

    def plan(self) -> list[Attempt]:
        people = len(self.study.participants)
        check_groups(self.options.groups[0], people)
        attempts = []
        for groups in [count for count in self.options.groups if count <= people]:
            for states in self.options.states or [0]:
                size, total = self._share(self._seconds(groups, states)), self.options.restarts
                firsts = range(0, total, size)
                attempts += [Attempt(groups, states, n, min(n + size, total)) for n in firsts]
        return attempts

    def run(self, attempt: Attempt) -> Clustering:
        panel = self._panel(self.models, attempt.states)
        restarts = range(attempt.first, attempt.stop)
        best = cluster(panel, attempt.groups, restarts, self.model_options.seed)
        if self.options.is_bayesian:
            best = refine(panel, best, self.priors, self.study.trials_per_cell)
        if panel.fixed_regions:
            return best
        ordered = [[hmm.select(hmm.viewing_order()) for hmm in row] for row in best.models]
        return replace(best, models=ordered)

    def plan_splits(self, groups: Groups) -> list[range]:
        count = len(groups.clustering.shares)
        if count == 1:
            return []
        seconds = self._half_restarts * self._seconds(count, groups.states) + self._load_seconds / 2
        size = self._share(seconds) if len(self.models) > 1 else 2
        splits = range(self.options.splits)
        return [splits[first : first + size] for first in splits[::size]]

    def run_split(self, groups: Groups, number: int) -> Split:
        """The first split carries the test; a p-value picked from many would not be one."""
        count, seed = len(groups.clustering.shares), self.model_options.seed
        fit = self.model_options.fit
        quick = replace(self.model_options, fit=replace(fit, restarts=max(8, fit.restarts // 25)))

        def refit(trials: Trials) -> Hmm:
            found = fit_cell(trials, self.study.stimuli[0], self.priors[0], quick, number)
            return found.hmm if quick.regions else found.pruned()

        def form_groups(models: ModelGrid) -> Clustering | None:
            if len(models[0]) < count:
                return None
            panel = self._panel(models, groups.states)
            return cluster(panel, count, self._half_restarts, (seed, number + 1))

        rng = np.random.default_rng([seed, number])
        return split_half(self.study.cells, self.models, refit, form_groups, rng, number == 0)

    def seconds(self) -> float:
        """Roughly the processor time of all the attempts and splits."""
        plan = self.plan()
        forming = sum((a.stop - a.first) * self._seconds(a.groups, a.states) for a in plan)
        return forming + self.options.splits * self._half_restarts * self._seconds(*plan[-1][:2])

    @property
    def _half_restarts(self) -> int:
        return max(6, self.options.restarts // 30)

    @cached_property
    def _length(self) -> int:
        return self.study.virtual_length

    @cached_property
    def _sizes(self) -> list[list[int]]:
        return [[hmm.states for hmm in row if hmm] for row in self.models]

    @property
    def _load_seconds(self) -> float:
        return _SECONDS_TO_LOAD_A_MODEL * sum(map(len, self._sizes))

    def _panel(self, models: ModelGrid, states: int) -> Panel:
        return Panel(models, self._length, states or None, bool(self.model_options.regions))

    def _seconds(self, groups: int, states: int) -> float:
        """Roughly what one restart takes."""
        pairs = 0.0
        for sizes in self._sizes:
            own = sum(sizes) / len(sizes)
            theirs = states or math.ceil(own - 0.5)
            pairs += (len(sizes) + 8) * own * theirs * (own + theirs + 8)
        return 1e-3 + 1.5e-8 * groups * self._length * pairs

    def _share(self, seconds: float) -> int:
        """How many pieces of this length make a part, which must be worth loading the models."""
        return math.ceil(max(1.0, 8 * self._load_seconds) / seconds)


def choose(done: Iterable[tuple[Attempt, Clustering]], options: GroupOptions) -> Groups:
    """The best attempt, with its groups numbered by size."""
    scores: dict[tuple[int, int], float] = {}
    best = None
    for attempt, clustering in done:
        score = clustering.score
        if options.is_bayesian:
            score = evidence(clustering) + math.lgamma(attempt.states + 1)
            scores[attempt[:2]] = max(score, scores.get(attempt[:2], score))
        if best is None or score > best[0]:
            best = score, attempt.states, clustering
    assert best is not None
    clustering = without_empty_groups(best[2]) if options.is_bayesian else best[2]
    return Groups(clustering.largest_first(), best[1], scores)
