"""A hidden Markov model whose states are regions of interest."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from seewhy.gaze.arrays import Floats, Integers, normalised
from seewhy.gaze.moments import log_density_coefficients


@dataclass(frozen=True, eq=False)
class Hmm:
    """K Gaussian regions in D = 2 (x, y) or 3 (x, y, duration) dimensions, and their chain."""

    start: Floats  # (K,)
    transitions: Floats  # (K, K), a row for each region that gaze leaves
    means: Floats  # (K, D)
    covariances: Floats  # (K, D, D)

    def __post_init__(self) -> None:
        # NumPy's rounding depends on the layout, and a model must give the same digits once saved.
        for name in "start", "transitions", "means", "covariances":
            object.__setattr__(self, name, np.ascontiguousarray(getattr(self, name), np.float64))

    @property
    def states(self) -> int:
        return len(self.start)

    @property
    def dims(self) -> int:
        return int(self.means.shape[1])

    @cached_property
    def log_density_coefficients(self) -> Floats:
        """(K, F), for points measured from the first region's mean."""
        return log_density_coefficients(self.means - self.means[0], self.covariances)

    def select(self, states: Integers) -> Self:
        """The model on these states alone, in this order, with its probabilities renormalised."""
        return type(self)(
            normalised(self.start[states]),
            normalised(self.transitions[np.ix_(states, states)]),
            self.means[states],
            self.covariances[states],
        )

    def viewing_order(self) -> Integers:
        """The likeliest first state, then again and again the likeliest unvisited successor."""
        order = [int(self.start.argmax())]
        while len(order) < self.states:
            onward = self.transitions[order[-1]].copy()
            onward[order] = -1
            order.append(int(onward.argmax()))
        return np.array(order)

    def state_probabilities(self, fixation: int | None = None) -> Floats:
        """The chance of each state at a fixation, counted from 1; None gives the long run."""
        if fixation is not None:
            return np.asarray(self.start @ np.linalg.matrix_power(self.transitions, fixation - 1))
        # Staying put half the time keeps the long run, and makes a periodic chain converge to it.
        leap = (self.transitions + np.eye(self.states)) / 2
        for _ in range(32):
            leap = leap @ leap
            leap /= leap.sum(axis=1, keepdims=True)
        return np.asarray(self.start @ leap)

    def sample(self, trials: int, length: int, rng: np.random.Generator) -> Floats:
        """Simulated fixations of shape (trials, length, D)."""
        states = np.empty((trials, length), np.int64)
        chances = np.tile(self.start, (trials, 1))
        for t in range(length):
            states[:, t] = (chances.cumsum(axis=1)[:, :-1] < rng.random((trials, 1))).sum(axis=1)
            chances = self.transitions[states[:, t]]
        noise = rng.standard_normal((trials, length, self.dims, 1))
        points: Floats = (np.linalg.cholesky(self.covariances)[states] @ noise)[..., 0]
        return self.means[states] + points
