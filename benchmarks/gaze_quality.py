"""Whether the gaze methods give right answers: the figures in docs/gaze-methods.md."""

import json
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from benchmarks.report import SHARED, is_short, row
from seewhy.gaze.analysis import analyze
from seewhy.gaze.design import arrange
from seewhy.gaze.fitting import ModelOptions
from seewhy.gaze.grouping import GroupOptions
from seewhy.gaze.individual import FitOptions, fit_hmm
from seewhy.gaze.prior import Prior
from seewhy.gaze.prior_choice import SPREADS, choose_spread, fifth, held_out_score
from seewhy.gaze.reading.files import read_fixations
from seewhy.gaze.replication import renamed_like
from seewhy.gaze.simulation import STRATEGIES, simulate
from seewhy.gaze.study import Study
from seewhy.gaze.trials import Trials

SIZES = {
    "bench_68x96": (800, 600),
    "koehler_96": (405, 405),
    "faces_demo": (512, 384),
    "faces_jov_duration": (320, 420),
}
QUICK = ModelOptions(FitOptions(range(1, 5), 8))


def priors(name: str, study: Study, size: tuple[int, int], count: int) -> None:
    """A fifth of every cell is hidden from the prior, the choice of spread and the fit."""
    rng = np.random.default_rng(1)
    tests = [
        (j, i, t, fifth(len(t.points), int(rng.integers(5))))
        for j, i, t in study.filled()
        if len(t.points) >= 5
    ]
    cells: list[list[Trials | None]] = [[None] * len(own) for own in study.cells]
    for j, i, trials, hidden in tests:
        cells[j][i] = trials.where(~hidden)
    seen = replace(study, cells=cells)
    pooled, chosen = [seen.points(j) for j in range(len(cells))], choose_spread(seen)
    sample = [tests[n] for n in rng.permutation(len(tests))[:count]]

    def report(label: str, prior_of: Callable[[int], Prior]) -> None:
        scores = [
            held_out_score(t, hidden, prior_of(j), FitOptions(restarts=16))
            for j, _, t, hidden in sample
        ]
        row(f"{name}: {label}", np.mean(scores), "nats")

    report("toolbox", lambda _: Prior.toolbox())
    report("image", lambda _: Prior.from_image(*size))
    for spread in SPREADS:
        label = f"data, spread {spread:g}" + " (chosen)" * (spread == chosen)
        report(label, lambda j, spread=spread: Prior.from_fixations(pooled[j], spread))


def bounds(name: str) -> None:
    data = json.loads((SHARED / f"reference/gaze/{name}.json").read_text())
    given, gains = data["options"], []
    scatter = tuple(np.broadcast_to(1 / np.array(given["W0"]), len(given["mu0"])))
    prior = Prior(
        tuple(given["mu0"]), scatter, *(given[key] for key in ("beta0", "v0", "alpha0", "epsilon0"))
    )
    for case in data["cases"]:
        options = FitOptions(range(1, given["K"][1] + 1), given["restarts"])
        found = fit_hmm(Trials.of(case["sequences"]), prior, options).bounds
        gains += list(np.subtract(list(found.values()), case["best_bound_per_K"]))
    row(f"{name}: our best bound less the toolbox's, mean", np.mean(gains), "nats", at_least=0)


def without_groups(label: str, count: int, **layout: int) -> None:
    held_out, circular = [], []
    for seed in range(count):
        study = arrange(simulate(["clockwise"], seed=seed, **layout))
        summary = analyze(
            study, replace(QUICK, spread=0.5, seed=seed), GroupOptions(restarts=6, splits=1)
        ).summary
        held_out.append(summary.held_out.p <= 0.05)
        circular.append(any(test.p <= 0.05 for test in summary.differences if test.group is None))
    row(f"no groups, {label}, {count} studies: held-out test rejects", 100 * np.mean(held_out), "%")
    row(f"no groups, {label}, {count} studies: circular test rejects", 100 * np.mean(circular), "%")


def planted(groups: int, count: int) -> None:
    numbers, placed = [], []
    for seed in range(count):
        study = arrange(simulate(list(STRATEGIES)[:groups], 24, 6, seed=seed))
        found = analyze(study, QUICK, GroupOptions(range(1, 5), restarts=24, splits=0)).groups
        truth, labels = np.arange(24) % groups, found.clustering.labels
        numbers.append(len(found.clustering.shares) == groups)
        placed.append(np.mean(renamed_like(labels, truth) == truth))
    row(f"{groups} planted, {count} studies: VBHEM finds the number", 100 * np.mean(numbers), "%")
    row(f"{groups} planted, {count} studies: people placed rightly", 100 * np.mean(placed), "%")


def main() -> None:
    short = is_short()
    for name, size in SIZES.items():
        study = arrange(read_fixations([SHARED / f"data/gaze/{name}.csv"]))
        priors(name, study, size, 2 if short else 600)
    priors("simulated objects", arrange(simulate()), (800, 600), 2 if short else 600)
    for name in "vb_faces", "vb_faces_duration", "vb_single_trial":
        bounds(name)
    without_groups("6 stimuli", 2 if short else 400, participants=20, stimuli=6, length=12)
    without_groups(
        "1 stimulus", 2 if short else 400, participants=20, stimuli=1, trials=6, length=8
    )
    for groups in 1, 2, 3:
        planted(groups, 1 if short else 20)


if __name__ == "__main__":
    main()
