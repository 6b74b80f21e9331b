"""Ordered fixations, packed end to end."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from seewhy.errors import InvalidInputError
from seewhy.gaze.arrays import Floats, Integers

# Past this a value is a tracker's code for "lost", and its square would swamp the others' digits.
FARTHEST = 1e6


@dataclass(frozen=True, eq=False)
class Trials:
    """One or more trials. `points` is (fixations, D) and `lengths` is (trials,)."""

    points: Floats
    lengths: Integers
    labels: tuple[str, ...] = ()  # one a trial, or none

    @classmethod
    def of(cls, sequences: Iterable[ArrayLike]) -> Self:
        """Check and pack trials of shape (fixations, 2), or (fixations, 3) with durations."""
        trials = [np.asarray(sequence, dtype=np.float64) for sequence in sequences]
        trials = [trial for trial in trials if trial.size]
        if not trials:
            raise InvalidInputError("there are no fixations; give at least one trial with one")
        if {trial.shape[1:] for trial in trials} not in ({(2,)}, {(3,)}):
            raise InvalidInputError(
                "every trial must have one row a fixation: all x, y, or all x, y, duration"
            )
        points = np.concatenate(trials)
        if not (np.abs(points) <= FARTHEST).all():
            raise InvalidInputError(
                f"a fixation has a missing value or one beyond ±{FARTHEST:,.0f}; drop it first"
            )
        return cls(points, np.array([len(trial) for trial in trials]))

    @property
    def ends(self) -> Integers:
        return np.cumsum(self.lengths)

    def sequences(self) -> list[Floats]:
        return np.split(self.points, self.ends[:-1])

    def where(self, keep: NDArray[np.bool_]) -> Self:
        """The fixations for which `keep` is true, in the trials that have any."""
        lengths = np.add.reduceat(keep.astype(np.int64), self.ends - self.lengths)
        return type(self)(self.points[keep], lengths[lengths > 0])
