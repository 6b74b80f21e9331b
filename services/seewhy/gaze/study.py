"""A study as the methods see it: a grid of stimuli by participants, with trials in its cells."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from seewhy.gaze.arrays import Floats
from seewhy.gaze.reading.options import Size
from seewhy.gaze.trials import Trials

# The time that clustering takes grows with the virtual length, and its result hardly changes.
_LONGEST_VIRTUAL_TRIAL = 50


@dataclass(frozen=True)
class Stimulus:
    name: str  # with any conditions that set it apart, as in "street | task=search"
    image: str = ""  # without them
    size: Size | None = None


@dataclass(frozen=True, eq=False)
class Study:
    participants: list[str]
    stimuli: list[Stimulus]
    cells: list[list[Trials | None]]  # [stimulus][participant]
    # The conditions that hold for all of a participant's trials: a value for each participant.
    attributes: dict[str, list[str]] = field(default_factory=dict)

    def filled(self) -> Iterator[tuple[int, int, Trials]]:
        """The stimulus, the participant and the trials of each cell that has any."""
        for j, row in enumerate(self.cells):
            yield from ((j, i, trials) for i, trials in enumerate(row) if trials is not None)

    def points(self, stimulus: int) -> Floats:
        return np.concatenate([trials.points for trials in self.cells[stimulus] if trials])

    @property
    def virtual_length(self) -> int:
        """The median trial's length, which clustering gives its virtual sequences."""
        lengths = np.concatenate([trials.lengths for _, _, trials in self.filled()])
        return min(int(np.median(lengths) + 0.5), _LONGEST_VIRTUAL_TRIAL)

    @property
    def trials_per_cell(self) -> float:
        return float(np.median([len(trials.lengths) for _, _, trials in self.filled()]))


def natural_order(names: Sequence[str]) -> list[str]:
    """Sorted as people would, with p2 before p10."""

    def key(name: str) -> tuple[str, str]:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name

    return sorted(names, key=key)
