"""The gaze measures, from the gaze service: groups, the EF scale, entropy and attention maps."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from seewhy.errors import InvalidInputError, LimitError
from seewhy.study.design import ORDERS, TESTS, Task, blocks
from seewhy.study.folder import Study
from seewhy.study.options import Options
from seewhy.study.participants import Exclusion, is_complete
from seewhy.study.services import Services
from seewhy.v1 import gaze_options_pb2 as asks
from seewhy.v1 import gaze_pb2 as pb
from seewhy.v1.gaze_models_pb2 import GazeSize, SavedModels
from seewhy.v1.gaze_results_pb2 import AttentionMap, Participant, StimulusResult

GROUPS = "explorative", "focused"
_WHO = ["participant", "time"]


@dataclass
class Viewing:
    """`tasks` has a table for each task with fixations, with a row a participant and time."""

    tasks: dict[Task, pd.DataFrame] = field(default_factory=dict)
    baseline: pb.AnalyzeResponse | None = None
    groups: SavedModels | None = None  # explorative, then focused
    dispersions: dict[str, float] = field(default_factory=dict)
    attention: list[AttentionMap] = field(default_factory=list)
    spread: float | None = None


def analysis_options(study: Study, options: Options) -> asks.AnalysisOptions:
    sizes = {s.name: GazeSize(width=s.width, height=s.height) for s in study.record.stimuli}
    states = asks.CountRange(first=options.states[0], last=options.states[1])
    return asks.AnalysisOptions(
        reading=asks.ReadOptions(sizes=sizes),
        fit=asks.FitOptions(states=states, restarts=options.restarts, spread=options.spread),
        sigma=options.sigma,
        seed=options.seed,
    )


def measure_gaze(
    services: Services,
    study: Study,
    fixations: pd.DataFrame,
    options: Options,
    exclusions: list[Exclusion],
    every_map: bool,
) -> Viewing:
    """Without `every_map`, attention is mapped on one image only, for the report."""
    viewing, shared = Viewing(spread=options.spread), analysis_options(study, options)
    fixations = _well_tracked(study, fixations, options.min_complete, exclusions)
    for task in Task:
        try:
            if (rows := fixations[fixations["task"] == task]).empty:
                raise InvalidInputError("no fixation is in this task")
            services.tell(f"Fitting gaze models to {len(rows):,} fixations of the {task} task…")
            _measure_task(services, study, task, rows, shared, options, viewing)
        except LimitError:
            raise
        except InvalidInputError as cause:
            exclusions.append(Exclusion("", f"Gaze in the {task} task", str(cause)))
    tested = fixations[fixations["task"].isin(TESTS)]
    if not every_map:
        pictured = tested["stimulus"][tested["task"] == Task.COUNTERFACTUAL]
        tested = tested[tested["stimulus"] == min(pictured, default="")]
    if not tested.empty:
        viewing.attention = _attention(services, tested, shared)
    return viewing


def _attention(
    services: Services, rows: pd.DataFrame, shared: asks.AnalysisOptions
) -> list[AttentionMap]:
    by = ["task", "time", "condition"]
    asked = asks.AttentionOptions(reading=shared.reading, sigma=shared.sigma, by=by)
    files = _files(rows, rows.groupby("participant").ngroup(), by)
    start, request = services.client.gaze.StartAttention, pb.StartAttentionRequest(options=asked)
    return services.job(start, request, files, pb.AttentionResponse, AttentionMap)[1]


def _well_tracked(
    study: Study, fixations: pd.DataFrame, min_complete: float, exclusions: list[Exclusion]
) -> pd.DataFrame:
    """Without the blocks in which too few of a person's trials have a fixation."""
    lengths = _block_lengths(study)
    groups = fixations.groupby(["participant", "task", "time"], sort=False)
    seen = groups["stimulus"].agg(["nunique", "first"])
    is_kept = []
    for (person, task, time), count, image in seen.itertuples():
        length = lengths[task, image]
        is_kept.append(is_complete(count, length, min_complete))
        if not is_kept[-1]:
            reason = f"incomplete: has fixations in {count} of {length} trials"
            block = f"{time} {task}".strip()
            exclusions.append(Exclusion(person, f"Gaze in the {block} task", reason))
    return fixations.loc[np.array(is_kept)[groups.ngroup()]]


def _measure_task(
    services: Services,
    study: Study,
    task: Task,
    rows: pd.DataFrame,
    shared: asks.AnalysisOptions,
    options: Options,
    viewing: Viewing,
) -> None:
    # A person at a time goes to the service as a number: no name leaves, and none is respelled.
    numbers = rows.groupby(_WHO, sort=False).ngroup()
    table, files = rows[_WHO].drop_duplicates().reset_index(drop=True), _files(rows, numbers)
    request, gaze = pb.StartAnalyzeRequest(options=shared), services.client.gaze
    if viewing.spread is not None:
        request.options.fit.spread = viewing.spread
    if is_baseline := task is Task.DETECTION:
        request.options.grouping.restarts = options.restarts
        request.options.grouping.splits = options.splits
    streamed = StimulusResult if is_baseline else None
    fitted, stimuli = services.job(gaze.StartAnalyze, request, files, pb.AnalyzeResponse, streamed)
    # Entropies can be compared between tasks only under one prior.
    viewing.spread = fitted.options.fit.spread
    table["images"] = _column(fitted.participants, "stimulus_count")
    table["entropy"] = _column(fitted.participants, "entropy")
    longest = max(length for (own, _), length in _block_lengths(study).items() if own is task)
    is_whole = (table["images"] == longest).all()
    table["entropy_sum"] = table["entropy"] * table["images"] if is_whole else np.nan
    viewing.tasks[task] = table

    if is_baseline:
        viewing.baseline, group = fitted, _column(fitted.participants, "group")
        spreads = _dispersions(rows.assign(group=numbers.map(group)))
        if len(spreads) < len(GROUPS):
            raise InvalidInputError("everyone is in one gaze group, so there is no EF scale")
        ranked = spreads.sort_values(ascending=False)
        viewing.dispersions = dict(zip(GROUPS, ranked.tolist(), strict=True))
        viewing.groups = _saved(fitted, stimuli, [int(number) - 1 for number in ranked.index])
        table["group"] = group.map(dict(zip(ranked.index, GROUPS, strict=True)))
    if viewing.groups and task is not Task.COUNTERFACTUAL:
        asked = asks.ScoreOptions(reading=shared.reading, groups=viewing.groups)
        scoring = pb.StartScoreRequest(options=asked)
        scored, _ = services.job(gaze.StartScore, scoring, files, pb.ScoreResponse)
        table["ef"] = _column(scored.participants, "ab_scale")


def _block_lengths(study: Study) -> dict[tuple[Task, str], int]:
    """The number of trials in the block that has this task and image."""
    return {
        (task, image): len(images)
        for (task, _), images in blocks(study, ORDERS[0]).items()
        for image in images
    }


def _files(
    rows: pd.DataFrame, numbers: pd.Series[int], conditions: Iterable[str] = ()
) -> list[tuple[str, bytes]]:
    table = rows[["stimulus", "x", "y", *conditions]].assign(participant=numbers, trial=1)
    return [("the fixations", table.to_csv(index=False).encode())]


def _column(people: Iterable[Participant], name: str) -> pd.Series[float]:
    is_optional = Participant.DESCRIPTOR.fields_by_name[name].has_presence
    present = (p for p in people if not is_optional or p.HasField(name))  # type: ignore[arg-type]
    return pd.Series({int(p.participant): getattr(p, name) for p in present}, dtype=float)


def _dispersions(rows: pd.DataFrame) -> pd.Series[float]:
    """For each group, the mean over trials of fixations' RMS distance from their centre."""
    variances = rows.groupby(["group", "participant", "stimulus"])[["x", "y"]].var(ddof=0)
    return variances.sum(axis=1).pow(0.5).groupby("group").mean()


def _saved(
    fitted: pb.AnalyzeResponse, stimuli: Iterable[StimulusResult], order: list[int]
) -> SavedModels:
    saved = SavedModels(format_version=1, provenance=fitted.provenance)
    for models in (stimulus.models for stimulus in stimuli if stimulus.models.groups):
        groups = [models.groups[number] for number in order]
        saved.stimuli.add(name=models.name, image=models.image, size=models.size, groups=groups)
    return saved
