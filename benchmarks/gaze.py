"""The speed of the gaze service. docs/figures.md describes each row.

The full run takes about a quarter of an hour on two cores.
"""

import logging
import os
import re
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from hmmlearn.vhmm import VariationalGaussianHMM
from threadpoolctl import threadpool_limits

from benchmarks.report import SHARED, is_short, row
from seewhy.gaze.analysis import analyze, fit_study
from seewhy.gaze.clustering import cluster
from seewhy.gaze.design import arrange
from seewhy.gaze.fitting import ModelOptions, choose_priors, final_model
from seewhy.gaze.individual import FitOptions, fit_hmm
from seewhy.gaze.panel import Panel
from seewhy.gaze.prior import Prior
from seewhy.gaze.reading.files import read_fixations
from seewhy.gaze.simulation import simulate
from seewhy.gaze.study import Study
from seewhy.gaze.trials import Trials

DATA = SHARED / "data/gaze/bench_68x96.csv"
SEEWHY = Path(sys.executable).with_name("seewhy")


def processor_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def command(*arguments: object) -> tuple[float, float]:
    """The seconds and the peak megabytes of one run of `seewhy gaze`."""
    with TemporaryDirectory() as folder:
        line = [SEEWHY, "gaze", *map(str, arguments), "--out", f"{folder}/out"]
        env, start = os.environ | {"SEEWHY_DATA_DIR": f"{folder}/jobs"}, time.perf_counter()
        with subprocess.Popen(
            line, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        ) as run:
            # Unlike getrusage, the high-water mark in /proc does not start from this process's own.
            status, peak = Path(f"/proc/{run.pid}/status"), 0.0
            while run.poll() is None:
                marks = re.findall(r"VmHWM:\s+(\d+)", status.read_text())
                peak = max([peak, *(int(mark) / 1024 for mark in marks)])
                time.sleep(0.02)
            if run.returncode:
                raise RuntimeError(run.communicate()[1].decode())
        return time.perf_counter() - start, peak


def hmmlearn_fit(trials: Trials, prior: Prior, states: int, seed: int) -> None:
    """One restart, with our prior and about our stopping rule, on its faster implementation."""
    model = VariationalGaussianHMM(
        states,
        covariance_type="full",
        startprob_prior=prior.start,
        transmat_prior=prior.move,
        means_prior=np.tile(prior.centre, (states, 1)),
        beta_prior=np.full(states, prior.strength),
        dof_prior=np.full(states, prior.dof),
        scale_prior=np.tile(np.diag(prior.scatter), (states, 1, 1)),
        n_iter=100,
        tol=1e-5 * 12 * len(trials.points),
        implementation="scaling",
        random_state=seed,
    )
    with suppress(ValueError):  # It underflows now and then, which only shortens its time.
        model.fit(trials.points, trials.lengths)


def against_hmmlearn(study: Study, count: int) -> None:
    """The two take turns on the same cells, with 2 to 10 regions."""
    priors, options = choose_priors(study, ModelOptions())[0], FitOptions(range(2, 11))
    cells = [(priors[j], trials) for j, _, trials in study.filled() if len(trials.points) > 10]
    hmmlearn_fit(cells[0][1], cells[0][0], 2, 0)
    ours = theirs = 0.0
    for n in np.random.default_rng(0).choice(len(cells), count, replace=False).tolist():
        prior, trials = cells[n]
        ours += processor_seconds(partial(fit_hmm, trials, prior, options)) / options.restarts
        for states in options.states:
            theirs += processor_seconds(partial(hmmlearn_fit, trials, prior, states, n))
    restarts = count * len(options.states)
    row("one restart: hmmlearn", 1e3 * theirs / restarts, "ms")
    row("one restart: seewhy", 1e6 * ours / restarts, "µs")
    row("one restart: times faster than hmmlearn", theirs / ours, "×", at_least=1000)


def stages(study: Study, what: str, options: ModelOptions) -> None:
    priors, start = choose_priors(study, options)[0], time.process_time()
    fits = fit_study(study, priors, options)
    fitting = time.process_time() - start
    models = [[final_model(fit, False) for fit in own] for own in fits]
    clustering = processor_seconds(lambda: cluster(Panel(models, study.virtual_length), 2, 200))
    row(f"{what}: mean regions", np.mean([hmm.states for own in models for hmm in own if hmm]))
    row(f"{what}: fits", fitting, "s")
    target = 1 if options.spread is None else None
    row(f"{what}: co-clustering over fits", clustering / fitting, "×", at_most=target)


def first_stimuli(study: Study, count: int) -> Study:
    return replace(study, stimuli=study.stimuli[:count], cells=study.cells[:count])


def learning(study: Study) -> None:
    priors = choose_priors(study, ModelOptions())[0]
    fixed, learned = (
        processor_seconds(
            partial(fit_study, study, priors, ModelOptions(FitOptions(learn_prior=on)))
        )
        for on in (False, True)
    )
    row("learned hyperparameters over fixed", learned / fixed, "×", at_most=10)


def more_participants(table: pd.DataFrame, folder: Path, short: bool) -> None:
    table = table[table["stimulus"] <= (2 if short else 6)]
    rng, times = np.random.default_rng(0), []
    for copies in 1, 10:
        jittered = (
            table.assign(
                participant=table["participant"] + 1000 * copy,
                x=table["x"] + rng.normal(0, 10, len(table)).round(1),
            )
            for copy in range(copies)
        )
        pd.concat(jittered).to_csv(path := folder / "copies.csv", index=False)
        times.append(command("analyze", path, "--restarts", 8 if short else 200)[0])
    row(
        "ten times the participants: time over the study's own",
        times[1] / times[0],
        "×",
        at_most=11,
    )


def trial_shapes(short: bool) -> None:
    many = 20 if short else 1000
    for count, length in (2, many), (many, 2):
        study = arrange(simulate(participants=1, stimuli=1, trials=count, length=length))
        what, trials = f"one person, {count} trials of {length} fixations", study.cells[0][0]
        row(what, processor_seconds(partial(analyze, study, group_options=None)), "s")
        prior, options = choose_priors(study, ModelOptions())[0][0], FitOptions(range(4, 5))
        ours = processor_seconds(partial(fit_hmm, trials, prior, options)) / options.restarts
        theirs = np.mean(
            [processor_seconds(partial(hmmlearn_fit, trials, prior, 4, n)) for n in range(3)]
        )
        row("  a restart with 4 regions: times faster than hmmlearn", theirs / ours, "×")


def reading(folder: Path, short: bool) -> None:
    header, *samples = (
        (SHARED / "data/trackers/tobii_prolab_screen.tsv").read_text().splitlines(True)
    )
    with (path := folder / "tobii.tsv").open("w") as file:
        file.write(header)
        file.writelines("".join(samples) for _ in range(20 if short else 5000))
    spent, peak = command("read", path)
    row(f"gaze read, a Tobii export of {path.stat().st_size / 1e6:.0f} MB", spent, "s")
    row("  peak memory", peak, "MB")


def main() -> None:
    short = is_short()
    warnings.simplefilter("ignore")
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    table, study = pd.read_csv(DATA), arrange(read_fixations([DATA]))
    with TemporaryDirectory() as name, threadpool_limits(1):
        folder = Path(name)
        table.head(100).assign(stimulus=1, participant=table["stimulus"]).to_csv(
            small := folder / "small.csv", index=False
        )
        runs = [
            command("analyze", small, "--states", "1-3", "--restarts", 8, "--splits", 0)[0]
            for _ in range(4)
        ]
        row(
            "gaze analyze, 100 fixations, once compiled: whole run",
            np.median(runs[1:]),
            "s",
            at_most=2,
        )
        analyze(arrange(read_fixations([small])))  # Loads the kernels before any is timed.
        against_hmmlearn(study, 3 if short else 60)
        stages(first_stimuli(study, 1 if short else 96), "default prior", ModelOptions())
        stages(first_stimuli(study, 1 if short else 24), "--spread 0.5", ModelOptions(spread=0.5))
        learning(first_stimuli(study, 1 if short else 4))
        more_participants(table, folder, short)
        trial_shapes(short)
        reading(folder, short)
        if not short:
            spent, peak = command("analyze", DATA, "--size", "800x600")
            row("gaze analyze, 68 × 96, all defaults", spent, "s", at_most=180)
            row("  peak memory", peak, "MB", at_most=1000)


if __name__ == "__main__":
    main()
