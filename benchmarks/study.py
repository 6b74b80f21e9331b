"""Whether the study finds an effect that was planted, and finds none where there is none.

Each run simulates 68 participants on a study built from the driving images, and scores and tests
them through the statistics service, as `study analyze` does.
"""

import subprocess
import sys
from math import sqrt
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from benchmarks.report import SHARED, is_short, row, seconds
from seewhy.stack import embedded
from seewhy.study.analysis import score_responses
from seewhy.study.design import Task
from seewhy.study.findings import effect_in
from seewhy.study.folder import Study
from seewhy.study.inference import INTERACTION
from seewhy.study.measures import FORWARD
from seewhy.study.options import Options
from seewhy.study.services import Services
from seewhy.study.simulated_behaviour import Simulator, plant
from seewhy.study.simulation import plans

PARTICIPANTS, EFFECT, ALPHA = 68, 0.8, 0.05
ACCURACY = ["counterfactual_accuracy"]


def command(*arguments):
    line = [sys.executable, "-m", "seewhy", "study", *map(str, arguments)]
    return seconds(lambda: subprocess.run(line, check=True, capture_output=True))


def runs(services, study, effect, seeds, tasks, measures):
    """The tests of each simulated study. Tasks that the measures do not use are left out."""
    simulator, gain = Simulator(study, PARTICIPANTS, tasks), plant(study, effect).gain
    for seed in seeds:
        responses = [each for person in simulator.responses(gain, seed) for each in person]
        results = score_responses(services, study, responses, Options(min_complete=0))
        results.tests.time_by_condition(results.measures, measures)
        yield results.tests


def significant(studies, effect=INTERACTION):
    return fmean(effect_in(found, effect).p < ALPHA for tests in studies for found in tests.anovas)


def against(what, share, expected, count):
    row(what, 100 * share, "%")
    error = sqrt(expected * (1 - expected) / count)
    row(f"  standard errors from {expected:.0%}", abs(share - expected) / error, at_most=3)


def main():
    per_set, size = (2, 192) if is_short() else (16, 640)
    nulls, planted, wholes = (10, 5, 2) if is_short() else (500, 100, 30)
    driving, weights = SHARED / "data/driving", SHARED / "models/yolov5n.pt"
    with TemporaryDirectory() as name, embedded(["stats"]) as client:
        folder, data, out = (Path(name, part) for part in ("study", "data", "out"))
        inputs = driving / "images", "--labels", driving / "labels", "--model", weights
        layout = "--images-per-set", per_set, "--no-balance", "--size", size
        built = command("build", *inputs, *layout, "--out", folder)
        row(f"study build, three sets of {per_set}", built, "s")
        if not is_short():
            row("study simulate, with gaze", command("simulate", folder, "--out", data), "s")
            row(
                "study analyze --no-gaze",
                command("analyze", folder, data, "--no-gaze", "--out", out),
                "s",
            )
        study, services = Study.open(folder), Services(client)

        answers = [Task.COUNTERFACTUAL]
        none = list(runs(services, study, 0, range(nulls), answers, ACCURACY))
        against(
            f"No effect: interaction significant, of {nulls} runs", significant(none), ALPHA, nulls
        )
        row("  time significant, since both groups learn", 100 * significant(none, "time"), "%")

        effect, seeds = plant(study, EFFECT).effect, range(nulls, nulls + planted)
        some = list(runs(services, study, effect, seeds, answers, ACCURACY))
        power = plans(client, PARTICIPANTS, effect)[0].power
        against(f"d = {effect:.2g}: found, of {planted} runs", significant(some), power, planted)
        row("  mean d", fmean(tests.gains[0].response.effect_sizes[0].value for tests in some))

        clicks = [Task.DETECTION, Task.FORWARD]
        others = significant(runs(services, study, 0, range(wholes), clicks, FORWARD))
        row(
            f"No effect: the seven forward measures' interactions, of {wholes} runs",
            100 * others,
            "%",
        )


if __name__ == "__main__":
    main()
