"""Imaginary participants' fixations, as a tracker would give them: on the screen, by the clock."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from seewhy.study.design import POST, Task
from seewhy.study.folder import Stimulus, Study
from seewhy.study.responses import Response

COLUMNS = "participant", "x", "y", "duration", "start", "origin"
_SACCADE_MS, _MOST_FIXATIONS = 40, 30
# By strategy, the share of fixations that stay near the centre, and the scatter about an object
# as a share of the image's width.
_STRATEGIES = (0.15, 0.05), (0.55, 0.025)
_WIDENING = 1.12  # in the forward task, after training


def simulate_fixations(
    study: Study, responses: Sequence[Response], rng: np.random.Generator
) -> Iterator[tuple[object, ...]]:
    """One participant's rows."""
    central, scatter = _STRATEGIES[rng.integers(len(_STRATEGIES))]
    scatter *= rng.lognormal(0, 0.12)
    moods: dict[tuple[Task, str], float] = {}
    for response in responses:
        trial, stimulus = response.trial, study.stimuli[response.trial.image]
        widening = _WIDENING if (trial.task, trial.time) == (Task.FORWARD, POST) else 1
        mood = moods.setdefault((trial.task, trial.time), widening * rng.lognormal(0, 0.08))
        durations = rng.gamma(6, 42, _MOST_FIXATIONS).round() + 30
        starts = response.onset + np.cumsum(durations + _SACCADE_MS) - durations
        count = int(np.searchsorted(starts + durations, response.offset))
        size, places = np.array([stimulus.width, stimulus.height]), _places(stimulus, trial.task)
        aims = places[rng.integers(len(places), size=count)]
        aims[rng.random(count) < central] = size / 2
        points = rng.normal(aims, scatter * mood * stimulus.width) + (response.place or (0, 0))[:2]
        for row in np.column_stack([points.round(1), durations[:count], starts[:count]]).tolist():
            yield response.participant, *row, "simulated"


def _places(stimulus: Stimulus, task: Task) -> NDArray[np.float64]:
    boxes = stimulus.boxes.hits + stimulus.boxes.misses
    if task is Task.COUNTERFACTUAL and stimulus.variant:
        boxes = [stimulus.variant.target, stimulus.variant.block]
    corners = np.array(boxes or [(0, 0, stimulus.width, stimulus.height)], np.float64)
    return (corners[:, :2] + corners[:, 2:]) / 2
