"""Imaginary participants' clicks and answers. docs/study.md describes the model."""

from collections.abc import Container, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from seewhy.study.design import CLICKED, MAPS, POST, Assignment, Task, Trial, assign, schedule
from seewhy.study.folder import Stimulus, Study
from seewhy.study.responses import Point, Response

_FIRST_ONSET, _SESSION_MS, _TRIAL_MS = 946_684_800_000, 7_200_000, 5000  # from the year 2000
_SCREEN = 1024, 768
_ACCURACY, _ABILITY_RANGE, _LEARNING = 0.5, 0.08, 0.06
# In the detection task, and in the forward task before and after training: the log-odds of
# clicking a hit, a miss and a false alarm, and the mean number of clicks on the background.
_HABITS = {
    "": (2.6, 1.6, -1.8, 0.08),
    "pre": (1.8, 0.8, -2.2, 0.12),
    "post": (1.4, -0.1, -1.3, 0.25),
}


@dataclass(frozen=True)
class Planted:
    effect: float  # what can be had of the effect asked for, as accuracy lies from 0 to 1
    gain: float  # the same, as a share of trials


@dataclass(frozen=True)
class _Objects:
    boxes: NDArray[np.float64]
    kinds: NDArray[np.int64]  # 0 for a hit, 1 for a miss and 2 for a false alarm
    size: tuple[int, int]

    @classmethod
    def of(cls, stimulus: Stimulus) -> _Objects:
        boxes = stimulus.boxes.hits + stimulus.boxes.misses + stimulus.boxes.false_alarms
        kinds = np.repeat(np.arange(3), stimulus.boxes.counts)
        return cls(np.reshape(boxes, (-1, 4)), kinds, (stimulus.width, stimulus.height))


def plant(study: Study, effect: float) -> Planted:
    """The gain in accuracy that makes `effect` Cohen's d between the conditions' changes."""
    lengths = [sum(bool(s.variant) for s in study.in_sets(name)) for name in "AB"]
    per_trial = float(np.mean([1 / max(length, 1) for length in lengths]))
    before = _ACCURACY + np.linspace(-_ABILITY_RANGE, _ABILITY_RANGE, 101)
    gains = np.linspace(-0.7, 0.7, 1401)
    after = (before + _LEARNING + gains[:, None]).clip(0, 1)
    binomial = (before * (1 - before) + after * (1 - after)).mean(axis=1) * per_trial
    means, variances = (after - before).mean(axis=1), binomial + (after - before).var(axis=1)
    none = len(gains) // 2
    effects = (means - means[none]) / np.sqrt((variances + variances[none]) / 2)
    reached = float(np.clip(effect, effects.min(), effects.max()))
    rising = slice(effects.argmin(), effects.argmax() + 1)
    gain = float(np.interp(reached, effects[rising], gains[rising]))
    return Planted(reached, round(gain, 9))


class Simulator:
    """Each task has its own random stream, so leaving one out changes nothing in the others."""

    def __init__(self, study: Study, count: int, tasks: Container[Task] = tuple(Task)) -> None:
        self._study = study
        self._objects = {name: _Objects.of(stimulus) for name, stimulus in study.stimuli.items()}
        self._schedules = {
            given: [
                (n, trial) for n, trial in enumerate(schedule(study, given)) if trial.task in tasks
            ]
            for given in (assign(study.record.layout.seed, slot + 1) for slot in range(count))
        }

    def responses(self, gain: float, seed: int) -> list[list[Response]]:
        """Each participant's responses, in the order of their trials."""
        return [list(self._person(given, gain, seed)) for given in self._schedules]

    def _person(self, given: Assignment, gain: float, seed: int) -> Iterator[Response]:
        rng = np.random.default_rng([seed, given.slot])
        streams = dict(zip(Task, rng.spawn(len(Task)), strict=True))
        ability = _ACCURACY + rng.uniform(-_ABILITY_RANGE, _ABILITY_RANGE)
        learned = _LEARNING + gain * (given.condition == MAPS)
        # Each person is keener or less keen to click than others, and each block has its own mood.
        keenness = rng.normal(0, 0.5)
        habits = {
            time: (odds + rng.normal(keenness, 0.35, 3), strays * rng.lognormal(0, 0.3))
            for time, (*odds, strays) in _HABITS.items()
        }
        began = float(_FIRST_ONSET + given.slot * _SESSION_MS)
        for number, trial in self._schedules[given]:
            stimulus, own = self._study.stimuli[trial.image], streams[trial.task]
            onset, lasts = began + number * _TRIAL_MS, 2500 + int(2000 * own.random())
            width, height = stimulus.width, stimulus.height
            is_clicked = trial.task in CLICKED
            yield Response(
                f"sim{given.slot:03}",
                given.condition,
                trial,
                _clicks(self._objects[trial.image], *habits[trial.time], own) if is_clicked else (),
                _answer(stimulus, trial, ability + learned * (trial.time == POST), own),
                onset,
                onset + lasts,
                ((_SCREEN[0] - width) / 2, (_SCREEN[1] - height) / 2, width, height),
                (lasts // 3,) if len(trial.views(given.condition)) > 1 else (),
                simulated=True,
            )


def _clicks(
    objects: _Objects, odds: NDArray[np.float64], strays: float, rng: np.random.Generator
) -> tuple[Point, ...]:
    boxes = objects.boxes[rng.logistic(size=len(objects.kinds)) < odds[objects.kinds]]
    on_objects = boxes[:, :2] + (boxes[:, 2:] - boxes[:, :2]) * rng.beta(6, 6, (len(boxes), 2))
    elsewhere = rng.random((rng.poisson(strays), 2)) * objects.size
    return tuple(map(tuple, np.concatenate([on_objects, elsewhere]).round(1).tolist()))


def _answer(
    stimulus: Stimulus, trial: Trial, accuracy: float, rng: np.random.Generator
) -> bool | None:
    if trial.task is not Task.COUNTERFACTUAL or not stimulus.variant:
        return None
    return stimulus.variant.changed == bool(rng.random() < accuracy)
