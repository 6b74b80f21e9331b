"""Fits every cell of a study. The work comes in parts whose results do not depend on the cuts."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import groupby
from typing import NamedTuple

from seewhy.errors import InvalidInputError
from seewhy.gaze.hmm import Hmm
from seewhy.gaze.individual import (
    Fit,
    FitOptions,
    Region,
    best_fit,
    fit_fixed_regions,
    fit_hmm,
    restart_seconds,
)
from seewhy.gaze.prior import Prior
from seewhy.gaze.prior_choice import choose_spread
from seewhy.gaze.reading.options import image_key
from seewhy.gaze.study import Stimulus, Study
from seewhy.gaze.trials import Trials

type FitGrid = list[list[Fit | None]]  # [stimulus][participant]

PRESETS = "data", "image", "toolbox"
_SECONDS_A_CALL, _LEARNING_FACTOR = 1e-4, 4


@dataclass(frozen=True)
class ModelOptions:
    fit: FitOptions = field(default_factory=FitOptions)
    prior: str | Prior = "data"  # one of `PRESETS`, or the user's own
    spread: float | None = None  # of the "data" prior; by default, chosen by held-out likelihood
    regions: Mapping[str, Sequence[Region]] = field(default_factory=dict)  # by image; "" for any
    seed: int = 0

    def __post_init__(self) -> None:
        if isinstance(self.prior, str) and self.prior not in PRESETS:
            raise InvalidInputError(f"there is no prior {self.prior!r}; use {', '.join(PRESETS)}")
        if self.spread is not None and not (self.prior == "data" and 1e-3 <= self.spread <= 1e3):
            raise InvalidInputError("a spread goes with the data prior, and is from 0.001 to 1,000")
        if self.regions and self.fit.learn_prior:
            raise InvalidInputError(
                "fixed regions leave no prior to learn; ask for one or the other"
            )

    def regions_of(self, stimulus: Stimulus) -> Sequence[Region]:
        by_key = {image_key(name): regions for name, regions in self.regions.items()}
        regions = by_key.get(image_key(stimulus.image or stimulus.name)) or by_key.get("")
        if not regions:
            raise InvalidInputError(f"no fixed region is given for {stimulus.name!r}; add some")
        return regions


class Task(NamedTuple):
    """Fit one cell, with from `fewest` to `most` regions."""

    stimulus: int
    participant: int
    fewest: int
    most: int


def choose_priors(study: Study, options: ModelOptions) -> tuple[list[Prior], float | None]:
    """A prior for each stimulus, and the spread that they share, if they have one."""
    stimuli, dims = range(len(study.stimuli)), next(study.filled())[2].points.shape[1]
    if isinstance(options.prior, Prior):
        return [options.prior for _ in stimuli], None
    if options.prior == "toolbox":
        return [Prior.toolbox(dims) for _ in stimuli], None
    if options.prior == "image":
        sizes = [stimulus.size for stimulus in study.stimuli if stimulus.size]
        if len(sizes) < len(stimuli):
            raise InvalidInputError("the image prior needs every image's size; give --size")
        return [Prior.from_image(*size, dims) for size in sizes], None
    spread = options.spread or (1.0 if options.regions else choose_spread(study))
    priors = [Prior.from_fixations(study.points(j), spread) for j in stimuli]
    return priors, None if options.regions else spread


def plan_fits(study: Study, options: ModelOptions) -> tuple[list[list[Task]], float]:
    """Parts of a few seconds at most, and a rough total of processor seconds."""
    states = options.fit.states[:1] if options.regions else options.fit.states
    restarts = 8 if options.regions else options.fit.restarts + 8
    restarts *= _LEARNING_FACTOR if options.fit.learn_prior else 1

    @cache
    def costs(fixations: int) -> list[float]:
        return [_SECONDS_A_CALL + restarts * restart_seconds(fixations, k) for k in states]

    total = sum(sum(costs(len(trials.points))) for _, _, trials in study.filled())
    target = min(max(total / 32, 0.1), 2.0)
    parts: list[list[Task]] = []
    load = target
    for j, i, trials in study.filled():
        each = costs(len(trials.points))
        whole = [(Task(j, i, states[0], states[-1]), sum(each))]
        apart = [(Task(j, i, k, k), cost) for k, cost in zip(states, each, strict=True)]
        for task, cost in whole if sum(each) <= target else apart:
            if load + cost > target:
                parts.append([])
                load = 0
            parts[-1].append(task)
            load += cost
    return parts, total


def run_task(study: Study, priors: Sequence[Prior], options: ModelOptions, task: Task) -> Fit:
    j, i, fewest, most = task
    trials, stimulus = study.cells[j][i], study.stimuli[j]
    assert trials is not None
    own = replace(options, fit=replace(options.fit, states=range(fewest, most + 1)))
    return fit_cell(trials, stimulus, priors[j], own, name_seed(study.participants[i]))


def fit_cell(
    trials: Trials, stimulus: Stimulus, prior: Prior, options: ModelOptions, seed: int
) -> Fit:
    if options.regions:
        return fit_fixed_regions(trials, options.regions_of(stimulus), prior)
    return fit_hmm(trials, prior, options.fit, (options.seed, name_seed(stimulus.name), seed))


def gather_fits(study: Study, done: Iterable[tuple[Task, Fit]]) -> FitGrid:
    """Put the results of all the tasks, in the plan's order, into their cells."""
    fits: FitGrid = [[None] * len(study.participants) for _ in study.stimuli]
    for (j, i), results in groupby(done, key=lambda result: result[0][:2]):
        fits[j][i] = best_fit([fit for _, fit in results])
    return fits


def final_model(fit: Fit | None, fixed_regions: bool) -> Hmm | None:
    """What is clustered and measured: the model less its empty regions, unless they are fixed."""
    if fit is None:
        return None
    return fit.hmm if fixed_regions else fit.pruned()


def name_seed(name: str) -> int:
    """Seeding by name keeps a cell's draws the same when other cells come or go."""
    return zlib.crc32(name.encode(errors="replace"))
