"""The data files of gaze commands: tidy tables, saved models and maps. docs/gaze.md lists them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from seewhy.files.output import replacing
from seewhy.files.tables import write_table
from seewhy.gaze import saved
from seewhy.gaze.entropy import NAMES
from seewhy.gaze.individual import EMPTY
from seewhy.map_messages import placed_map
from seewhy.v1 import gaze_results_pb2 as pb
from seewhy.v1.gaze_models_pb2 import Hmm, StimulusModels
from seewhy.v1.gaze_pb2 import AnalyzeResponse, AttentionResponse

ANALYSIS_TABLES = tuple(
    f"{name}.csv"
    for name in (
        "participants",
        "viewings",
        "regions",
        "transitions",
        "decoded",
        "stimuli",
        "tests",
    )
)
_Rows = Iterator[Sequence[object]]
_Stimuli = Sequence[pb.StimulusResult]
_OWNER = "stimulus", "participant", "group"


def optional(message: Any, field: str) -> object:
    return getattr(message, field) if message.HasField(field) else None


def save_fixations(reading: pb.ReadSummary, batches: Iterable[pb.FixationBatch], out: Path) -> None:
    numbers = ["x", "y", "duration", *["start"] * reading.has_start_times]

    def rows() -> _Rows:
        for trial in (trial for batch in batches for trial in batch.trials):
            labels, conditions = (
                (trial.participant, trial.stimulus, trial.trial),
                trial.conditions[:],
            )
            for values in zip(*(getattr(trial, name) for name in numbers), strict=True):
                yield *labels, *values, *conditions

    header = ["participant", "stimulus", "trial", *numbers, *reading.conditions]
    write_table(out / "fixations.csv", header, rows())


def save_participants(people: Sequence[pb.Participant], path: Path) -> None:
    """The measures that anyone has, and then the user's own columns."""
    scalars = "group", "ab_scale", "entropy", "stability", "membership"
    has_groups = any(person.HasField("group") for person in people)
    has_models = people[0].HasField("entropies")
    measures = scalars[: None if has_models else 2] if has_groups else ("entropy",)
    groups = range(max(len(person.log_likelihoods) for person in people))
    entropies, conditions = NAMES[1:] if has_models else (), sorted(people[0].conditions)
    header = ["participant", *measures, "stimuli", "fixations", *_measure_names(groups, entropies)]
    header += [f"{name}_2" if name in header else name for name in conditions]
    rows = (
        (
            person.participant,
            *(optional(person, name) for name in measures),
            person.stimulus_count,
            person.fixation_count,
            *(person.log_likelihoods or [None for _ in groups]),
            *(getattr(person.entropies, name) for name in entropies),
            *(person.conditions[name] for name in conditions),
        )
        for person in people
    )
    write_table(path, header, rows)


def save_analysis(response: AnalyzeResponse, stimuli: _Stimuli, out: Path) -> None:
    _save_models(response, stimuli, out)
    save_participants(response.participants, out / "participants.csv")
    measures = _measure_names(range(len(response.groups)), NAMES)
    viewings = ["participant", "stimulus", "group", "trials", "fixations", "states", "regions"]
    write_table(out / "viewings.csv", [*viewings, "bound", *measures], _viewings(response, stimuli))
    shape = ["x", "y", "sd_x", "sd_y", "correlation"]
    shape += ["duration", "sd_duration"] * response.options.fit.duration
    write_table(
        out / "regions.csv", [*_OWNER, "region", "fixations", "start", *shape], _regions(stimuli)
    )
    write_table(out / "transitions.csv", [*_OWNER, "from", "to", "probability"], _moves(stimuli))
    decoded = "participant", "stimulus", "trial", "fixation", "region", "group_region"
    write_table(out / "decoded.csv", decoded, _decoded(stimuli))
    if response.groups:
        ranking = ((s.models.name, len(s.viewers), optional(s, "separation")) for s in stimuli)
        write_table(out / "stimuli.csv", ("stimulus", "participants", "separation"), ranking)
        tests = "test", "circular", "group", "other", "estimate", "t", "f", "df", "p", "cohen_d"
        write_table(out / "tests.csv", tests, _tests(response))


def save_maps(response: AttentionResponse, maps: Iterable[pb.AttentionMap], out: Path) -> None:
    levels, uses = sorted(response.maps[0].levels), Counter[str]()

    def rows() -> _Rows:
        for each in maps:
            name = _file_name(each.name, uses)
            values = placed_map(each.map).render(round(each.size.width), round(each.size.height))
            with replacing(out / name) as file:
                np.savez(file, map=values, peak_density=each.peak_density)
            yield (
                name,
                *(each.levels[c] for c in levels),
                each.participant_count,
                each.fixation_count,
            )

    write_table(out / "maps.csv", ["file", *levels, "participants", "fixations"], rows())


def _file_name(title: str, uses: Counter[str]) -> str:
    """A name that is safe as a path, and distinct even where case does not count."""
    untyped = re.sub(r"\.[A-Za-z]{3,4}\b", "", title)
    stem = re.sub(r"[^\w=-]+", "_", untyped).strip("_")[:60] or "map"
    uses[stem.casefold()] += 1
    return f"{stem}.npz" if (copy := uses[stem.casefold()]) == 1 else f"{stem}.{copy}.npz"


def _save_models(response: AnalyzeResponse, stimuli: _Stimuli, out: Path) -> None:
    def parts(left_out: Any) -> Iterator[StimulusModels]:
        for stimulus in stimuli:
            part = StimulusModels()
            part.CopyFrom(stimulus.models)
            part.ClearField(left_out)
            yield part

    facts = bool(response.options.fit.regions), response.provenance
    saved.save(out / "models.json", saved.bundle(parts("groups"), *facts))
    if response.groups:
        saved.save(out / "groups.json", saved.bundle(parts("individuals"), *facts))


def _measure_names(groups: range, entropies: Sequence[str]) -> list[str]:
    return [*(f"log_likelihood_{g + 1}" for g in groups), *(f"entropy_{n}" for n in entropies)]


def _viewings(response: AnalyzeResponse, stimuli: _Stimuli) -> _Rows:
    group_of = {person.participant: optional(person, "group") for person in response.participants}
    for stimulus in stimuli:
        for viewer, model in zip(stimulus.viewers, stimulus.models.individuals, strict=True):
            yield (
                *(viewer.participant, stimulus.models.name, group_of[viewer.participant]),
                *(len(viewer.trials), sum(len(trial.regions) for trial in viewer.trials)),
                *(len(model.occupancy), sum(share >= EMPTY for share in model.occupancy)),
                *(model.bound, *viewer.log_likelihoods),
                *(getattr(viewer.entropies, name) for name in NAMES),
            )


def _models(stimuli: _Stimuli) -> Iterator[tuple[tuple[object, ...], Hmm, Sequence[float]]]:
    for stimulus in stimuli:
        for g, hmm in enumerate(stimulus.models.groups, start=1):
            yield (stimulus.models.name, None, g), hmm, ()
        for model in stimulus.models.individuals:
            yield (stimulus.models.name, model.participant, None), model.hmm, model.occupancy


def _regions(stimuli: _Stimuli) -> _Rows:
    for owner, hmm, occupancy in _models(stimuli):
        for number, (region, held) in enumerate(zip_longest(hmm.regions, occupancy), start=1):
            x, y, *duration = region.mean
            sd_x, sd_y, *sd_duration = (v**0.5 for v in region.covariance[:: len(region.mean) + 1])
            shape = x, y, sd_x, sd_y, region.covariance[1] / (sd_x * sd_y), *duration, *sd_duration
            yield *owner, number, held, region.start, *shape


def _moves(stimuli: _Stimuli) -> _Rows:
    for owner, hmm, _ in _models(stimuli):
        for origin, region in enumerate(hmm.regions, start=1):
            yield from ((*owner, origin, *move) for move in enumerate(region.transitions, start=1))


def _decoded(stimuli: _Stimuli) -> _Rows:
    for stimulus in stimuli:
        for viewer in stimulus.viewers:
            for trial in viewer.trials:
                labels = viewer.participant, stimulus.models.name, trial.trial
                regions = zip_longest(trial.regions, trial.group_regions)
                yield from ((*labels, n, *pair) for n, pair in enumerate(regions, start=1))


def _tests(response: AnalyzeResponse) -> _Rows:
    if response.HasField("held_out_test"):
        held_out = response.held_out_test
        yield "held_out", "no", None, None, held_out.explained, None, None, None, held_out.p, None
    for test in response.differences:
        sides = optional(test, "group"), optional(test, "other")
        name = "kl_two_tailed" if test.two_tailed else "kl_right_tailed"
        yield name, "yes", *sides, test.kl, test.t, None, test.df, test.p, test.cohen_d
    if response.HasField("interaction"):
        anova = response.interaction
        yield "interaction", "yes", None, None, None, None, anova.f, anova.df, anova.p, None
