"""Single and greedy removal, S0 and S1.

Doh et al. (BEWARE 2023, arXiv:2403.08789) explain a verification by removing the same region
from both faces.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from seewhy.face.types import Floats, Pixels, Step, as_set

# Gives the pair's score with each of these sets of regions removed.
ScoreWithout = Callable[[Sequence[int]], Floats]


def area_weights(labels_a: Pixels, labels_b: Pixels, visible: Sequence[int]) -> Floats:
    """Inverse to a region's area in both faces, and adding up to 1."""
    a, b = (np.bincount(x.ravel(), minlength=256)[list(visible)] for x in (labels_a, labels_b))
    inverse = 1 / (a * b)
    return np.asarray(inverse / inverse.sum())


def normalised(values: Floats) -> Floats:
    """Scaled so that what is positive adds up to 1, and what is negative to -1."""
    above, below = values.clip(min=0), values.clip(max=0)
    return np.asarray(above / (above.sum() or 1) - below / (below.sum() or 1))


@dataclass
class Search:
    """Removes, one by one, the region that most lowers (direction 1) or raises (-1) the score."""

    direction: int
    score: float
    left: list[int]
    steps: list[Step] = field(default_factory=list)

    def candidates(self) -> list[int]:
        removed = as_set(step.region for step in self.steps)
        return [removed | 1 << region for region in self.left]

    def advance(self, scores: Floats, min_gain: float) -> bool:
        """Take the best candidate if it gains anything, and say whether to go on."""
        gains = self.direction * (self.score - scores)
        best = int(gains.argmax())
        if gains[best] > 0:
            self.score = float(scores[best])
            self.steps.append(Step(self.left.pop(best), self.score))
        return bool(gains[best] > min_gain and self.left)


def greedy_searches(
    score_without: ScoreWithout, selected: Sequence[int], min_gain: float, max_steps: int
) -> tuple[list[Step], list[Step]]:
    """The lowering and the raising search. They keep step, so that batches are larger."""
    score = float(score_without([0])[0])
    lowering, raising = Search(1, score, list(selected)), Search(-1, score, list(selected))
    going = [lowering, raising]
    for _ in range(min(max_steps, len(selected))):
        scores = score_without([removed for search in going for removed in search.candidates()])
        parts = zip(going, np.split(scores, len(going)), strict=True)
        if not (going := [search for search, part in parts if search.advance(part, min_gain)]):
            break
    return lowering.steps, raising.steps


def drops(score: float, steps: Sequence[Step], visible: Sequence[int]) -> Floats:
    """For each region, by how much its step of a search lowered the score."""
    values = np.zeros(len(visible))
    for step in steps:
        values[visible.index(step.region)], score = score - step.score, step.score
    return values
