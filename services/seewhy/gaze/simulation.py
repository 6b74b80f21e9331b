"""Simulated studies with planted groups, for the demo, the tests and planning a study."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from seewhy.gaze.arrays import Floats
from seewhy.gaze.hmm import Hmm
from seewhy.gaze.reading.fixations import Fixations
from seewhy.gaze.reading.options import ReadOptions

SIZE = 800, 600
_PLACES = np.array([[400.0, 330.0], [170.0, 190.0], [630.0, 170.0]])
_DEVIATION = 35.0

# Starts and transitions among a central object and two others.
STRATEGIES = {
    "focused": ([0.9, 0.05, 0.05], [[0.76, 0.12, 0.12], [0.7, 0.25, 0.05], [0.7, 0.05, 0.25]]),
    "clockwise": ([0.4, 0.3, 0.3], [[0.2, 0.7, 0.1], [0.1, 0.2, 0.7], [0.7, 0.1, 0.2]]),
    "anticlockwise": ([0.4, 0.3, 0.3], [[0.2, 0.1, 0.7], [0.7, 0.2, 0.1], [0.1, 0.7, 0.2]]),
}


def simulate(
    strategies: Sequence[str] = ("focused", "clockwise"),
    participants: int = 24,
    stimuli: int = 8,
    trials: int = 1,
    length: int = 20,
    seed: int = 0,
) -> Fixations:
    """People take the strategies in turn; the column `strategy` says who has which."""
    rng, frames = np.random.default_rng(seed), []
    followed = np.resize(strategies, participants)
    for j, places in enumerate(object_places(stimuli, seed)):
        for strategy in dict.fromkeys(strategies):
            start, moves = map(np.array, STRATEGIES[strategy])
            hmm = Hmm(start, moves, places, np.tile(_DEVIATION**2 * np.eye(2), (3, 1, 1)))
            people = np.flatnonzero(followed == strategy)
            points = hmm.sample(len(people) * trials, length, rng).reshape(-1, 2).clip(0, SIZE)
            columns = {
                "participant": np.repeat([f"p{i + 1:02}" for i in people], trials * length),
                "stimulus": f"scene{j + 1}",
                "trial": np.tile(
                    np.repeat(j * trials + np.arange(1, trials + 1), length), len(people)
                ).astype(str),
                "x": points[:, 0].round(1),
                "y": points[:, 1].round(1),
                "duration": rng.gamma(6, 42, len(points)).round(),
                "strategy": strategy,
            }
            frames.append(pd.DataFrame(columns))
    return Fixations(pd.concat(frames, ignore_index=True), options=ReadOptions(size=SIZE))


def object_places(stimuli: int, seed: int = 0) -> Floats:
    """(stimuli, 3, 2): where each simulated scene has its objects."""
    return np.random.default_rng([seed, 1]).uniform(_PLACES - 60, _PLACES + 60, (stimuli, 3, 2))
