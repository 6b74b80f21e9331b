"""Writes a data folder of imaginary participants."""

import math
from contextlib import suppress
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from seewhy import __version__
from seewhy.client import Client
from seewhy.errors import InvalidInputError, LimitError
from seewhy.files.output import prepare_folder
from seewhy.files.tables import write_table
from seewhy.study.collection import SIMULATION
from seewhy.study.folder import FORMAT_VERSION, Study, write_json
from seewhy.study.responses import write_responses
from seewhy.study.simulated_behaviour import Simulator, plant
from seewhy.study.simulated_gaze import COLUMNS, simulate_fixations
from seewhy.v1.stats_options_pb2 import PowerOptions
from seewhy.v1.stats_pb2 import PowerRequest, PowerResponse

_MOST_TRIALS = 700_000  # Their fixations then just fit in a table.


def simulate(
    study: Study, out: Path, participants: int, effect: float, seed: int = 0, gaze: bool = True
) -> dict[str, Any]:
    """Returns what simulation.json records. Only an earlier simulation is ever replaced."""
    if not math.isfinite(effect):
        raise InvalidInputError(f"--effect must be a number, not {effect}")
    if participants > (most := _MOST_TRIALS // (8 * study.record.layout.images_per_set)):
        raise LimitError(f"at most {most:,} participants can be simulated for this study")
    if out.is_dir() and not (out / SIMULATION).exists() and any(out.iterdir()):
        raise InvalidInputError(f"{out} is not empty, and may hold real data; give another --out")
    prepare_folder(out)
    planted = plant(study, effect)
    record = {
        "format_version": FORMAT_VERSION,
        "seewhy_version": __version__,
        "simulated": True,
        "study": study.record.id,
        "participants": participants,
        "effect_asked": effect,
        **asdict(planted),
        "gaze": gaze,
        "seed": seed,
    }
    write_json(out / SIMULATION, record)
    (out / "fixations.csv").unlink(missing_ok=True)
    people = Simulator(study, participants).responses(planted.gain, seed)
    write_responses(out / "responses.csv", study, chain.from_iterable(people))
    if gaze:
        # A stream of their own, so that the responses are the same with gaze and without.
        rows = (
            simulate_fixations(study, responses, np.random.default_rng([seed, slot, 1]))
            for slot, responses in enumerate(people, start=1)
        )
        write_table(out / "fixations.csv", COLUMNS, chain.from_iterable(rows))
    return record


def plans(client: Client, participants: int, effect: float) -> list[PowerResponse]:
    """The power to find this effect and the sample that it needs, or else the smallest findable.

    The interaction's test is the t test between the conditions' changes.
    """
    size, sample = {"effect_size": abs(effect)}, {"n": participants}
    asked: list[dict[str, Any]] = [{**size, **sample}, size] if effect else [sample]
    found = []
    for known in asked:
        options = PowerOptions(design=PowerOptions.DESIGN_INDEPENDENT, **known)
        with suppress(InvalidInputError):  # Too few participants, or too small an effect, to plan.
            found.append(client.stats.Power(PowerRequest(options=options)))
    return found
