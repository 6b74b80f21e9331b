"""Everyone's models on every stimulus, packed for comparison with candidate groups."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seewhy.cancellation import checkpoint
from seewhy.errors import InvalidInputError
from seewhy.gaze.arrays import Floats, Integers
from seewhy.gaze.hmm import Hmm
from seewhy.gaze.kernels.lanes import WIDTH, lane_zeros
from seewhy.gaze.kernels.pair_bounds import compare, pool
from seewhy.gaze.kernels.special import LOG_FLOOR
from seewhy.gaze.moments import feature_count, features_of, log_density_coefficients

# [stimulus][participant], with None where the participant did not see the stimulus
type ModelGrid = Sequence[Sequence[Hmm | None]]


@dataclass(frozen=True, eq=False)
class Expectation:
    """One expectation step for R candidate sets of groups."""

    scores: Floats  # (R,)
    memberships: Floats  # (R, P, G)
    fits: Floats  # (R, P, G), the scaled pair bounds summed over stimuli
    counts: Floats  # (R, J, G, S, F + 1 + S)


class Panel:
    """P participants on J stimuli. One stimulus gives plain clustering, several co-clustering.

    length: the fixations in a virtual sequence (tau). group_states: the regions of a group model,
    by default each stimulus's median, rounded up. fixed_regions: the models on a stimulus share
    their regions, and so shall the groups.
    """

    def __init__(
        self,
        models: ModelGrid,
        length: int = 10,
        group_states: int | None = None,
        fixed_regions: bool = False,
    ) -> None:
        if not models or len({len(row) for row in models}) != 1:
            raise InvalidInputError("give one row of models a stimulus, all of the same length")
        self.present = np.array([[hmm is not None for hmm in row] for row in models], dtype=bool)
        if not self.present.any(axis=1).all() or not self.present.any(axis=0).all():
            raise InvalidInputError("every stimulus and every participant needs a model")
        seen = [{i: hmm for i, hmm in enumerate(row) if hmm is not None} for row in models]
        if len(dims := {hmm.dims for row in seen for hmm in row.values()}) != 1:
            raise InvalidInputError("some models have durations and some do not; fit them alike")
        if length < 1 or (group_states is not None and group_states < 1):
            raise InvalidInputError("the sequence length and the group's regions must be positive")
        self.stimuli, self.participants = self.present.shape
        self.length, self.fixed_regions, self.dims = length, fixed_regions, dims.pop()
        self.axes, self.features = tuple(range(self.dims)), feature_count(self.dims)

        medians = [math.ceil(np.median([hmm.states for hmm in row.values()])) for row in seen]
        chosen = group_states is not None and not fixed_regions
        self.group_states: Integers = np.array([group_states] * len(seen) if chosen else medians)
        # (J, S): which rows of a stimulus's padded table are states
        self.is_state = np.arange(self.group_states.max()) < self.group_states[:, None]
        self._gather_regions(seen)
        self._pack(seen)

    def _gather_regions(self, seen: list[dict[int, Hmm]]) -> None:
        """`regions` (J, N, F): every region's expected features, about its stimulus's origin."""
        self.states = np.zeros(self.present.shape, np.int64)
        for j, row in enumerate(seen):
            self.states[j, list(row)] = [hmm.states for hmm in row.values()]
        self.first_region = self.states.cumsum(axis=1) - self.states
        self.origins = np.empty((self.stimuli, self.dims))
        self.regions = np.zeros((self.stimuli, self.states.sum(axis=1).max(), self.features))
        for j, row in enumerate(seen):
            means = np.concatenate([hmm.means for hmm in row.values()])
            covariances = np.concatenate([hmm.covariances for hmm in row.values()])
            self.origins[j] = means.mean(axis=0)
            self.regions[j, : len(means)] = features_of(means - self.origins[j], covariances)

    def _pack(self, seen: list[dict[int, Hmm]]) -> None:
        """Put models of like size side by side, so that few lanes carry padding."""
        blocks, members, rows, start = [], [], 0, self.features
        for j, row in enumerate(seen):
            by_size = sorted(row, key=lambda i: -self.states[j, i])
            for first in range(0, len(by_size), WIDTH):
                people = by_size[first : first + WIDTH]
                blocks.append((j, rows, self.states[j, people[0]]))
                members.append(people + [-1] * (WIDTH - len(people)))
                rows += self.states[j, people[0]]
        self._blocks, self._members = np.array(blocks), np.array(members)
        self._inputs = lane_zeros((1, int(rows), start + 1 + int(self.states.max())))[0]
        for (j, top, _), people in zip(blocks, members, strict=True):
            checkpoint()
            for slot, i in enumerate(i for i in people if i >= 0):
                hmm, first = seen[j][i], self.first_region[j, i]
                table = self._inputs[top : top + hmm.states, :, slot]
                table[:, :start] = self.regions[j, first : first + hmm.states]
                table[:, start] = hmm.start
                table[:, start + 1 : start + 1 + hmm.states] = hmm.transitions

    def expect(self, weights: Floats, log_shares: Floats, scales: Floats) -> Expectation:
        """Match participants with groups.

        weights: (R, J, G, S, F + 1 + S). log_shares: (R, P or 1, G), each group's log prior
        weight. scales: (J,), what a stimulus's pair bound counts for.
        """
        candidates, _, groups, states, columns = weights.shape
        pair_counts = lane_zeros((len(self._blocks) * groups, states, columns))
        pair_counts = pair_counts.reshape(-1, groups, states, columns, WIDTH)
        fits = np.zeros((candidates, self.participants, groups))
        scores, memberships, counts = np.empty(candidates), fits.copy(), np.zeros(weights.shape)
        packed = self._inputs, self._blocks, self._members, self.group_states, self.length
        for r in range(candidates):
            checkpoint()
            compare(self.axes, *packed, scales, weights[r], fits[r], pair_counts)
            logits = fits[r] + log_shares[r]
            evidence = np.logaddexp.reduce(logits, axis=1, keepdims=True)
            scores[r], memberships[r] = evidence.sum(), np.exp(logits - evidence)
            pool(self._blocks, self._members, pair_counts, memberships[r], counts[r])
        return Expectation(scores, memberships, fits, counts)

    def counts_of(self, groups: Sequence[Sequence[Hmm]]) -> Floats:
        """Counts (J, G, S, F + 1 + S) whose estimates are these models, [stimulus][group]."""
        states, start = self.is_state.shape[1], self.features
        counts = np.zeros((self.stimuli, len(groups[0]), states, start + 1 + states))
        for j, row in enumerate(groups):
            for g, hmm in enumerate(row):
                moments = features_of(hmm.means - self.origins[j], hmm.covariances)
                table = np.column_stack([moments, hmm.start, hmm.transitions])
                counts[j, g, : hmm.states, : table.shape[1]] = table
        return counts

    def weights_of(self, groups: Sequence[Sequence[Hmm]]) -> Floats:
        """Weights (J, G, S, F + 1 + S) of these models, [stimulus][group]."""
        weights = np.maximum(self.counts_of(groups), np.exp(LOG_FLOOR))
        for j, row in enumerate(groups):
            for g, hmm in enumerate(row):
                regions = log_density_coefficients(hmm.means - self.origins[j], hmm.covariances)
                weights[j, g, : hmm.states, : self.features] = regions
        return weights

    def models_of(self, fields: tuple[Floats, Floats, Floats, Floats]) -> list[list[Hmm]]:
        """Models [stimulus][group] from an `Hmm`'s four fields, each padded to (J, G, S, ...)."""
        start, moves, means, covariances = fields
        return [
            [
                Hmm(start[j, g], moves[j, g], means[j, g] + origin, covariances[j, g]).select(
                    np.arange(self.group_states[j])
                )
                for g in range(start.shape[1])
            ]
            for j, origin in enumerate(self.origins)
        ]
