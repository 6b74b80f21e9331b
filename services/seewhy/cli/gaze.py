"""`seewhy gaze`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from seewhy.cli.gaze_options import (
    By,
    Dividing,
    Files,
    Fitting,
    Pool,
    Reading,
    Running,
    Sigma,
    with_groups,
)
from seewhy.cli.options import Seed

app = typer.Typer(help="Analyse eye movements with hidden Markov models.", no_args_is_help=True)


@app.command()
@with_groups
def read(files: Files, reading: Reading, running: Running) -> None:
    """Turn eye trackers' exports into one tidy table, and count what was dropped."""
    from seewhy.cli.gaze_run import Run
    from seewhy.v1.gaze_pb2 import StartReadRequest

    run = Run(files, reading, running)
    run.start("StartRead", StartReadRequest(options=run.read_options))


@app.command()
@with_groups
def fit(
    files: Files,
    *,
    fitting: Fitting,
    reading: Reading,
    dividing: Dividing,
    seed: Seed = 0,
    running: Running,
) -> None:
    """Fit a model for each participant and stimulus."""
    from seewhy.cli.gaze_requests import analysis_request
    from seewhy.cli.gaze_run import Run

    run = Run(files, reading, running)
    run.start("StartAnalyze", analysis_request(run.read_options, dividing, fitting, seed))


@app.command()
@with_groups
def analyze(
    files: Files,
    *,
    groups: Annotated[
        str, Option(metavar="N|N-M", help="The number of groups, or a range to choose from.")
    ] = "2",
    group_states: Annotated[
        str | None, Option(metavar="N|N-M", help="A group's regions. Default: the median person's.")
    ] = None,
    group_restarts: Annotated[
        int | None, Option(help="Random starts of the clustering. Default: as --restarts.")
    ] = None,
    splits: Annotated[
        int | None, Option(help="Halvings for the held-out test and stability. Default: 20.")
    ] = None,
    models: Annotated[
        Path | None, Option(metavar="FILE", help="A models.json of these data, to skip fitting.")
    ] = None,
    fitting: Fitting,
    reading: Reading,
    dividing: Dividing,
    seed: Seed = 0,
    running: Running,
) -> None:
    """Fit the models, find the viewing strategies that people share, and test them."""
    from seewhy.cli.gaze_requests import analysis_request, count, count_range
    from seewhy.cli.gaze_run import Run
    from seewhy.gaze.saved import load
    from seewhy.v1.gaze_options_pb2 import GroupOptions

    run = Run(files, reading, running)
    request = analysis_request(run.read_options, dividing, fitting, seed)
    grouping = GroupOptions(
        groups=count_range("--groups", groups),
        states=count_range("--group-states", group_states),
        restarts=count(
            "--group-restarts", fitting.restarts if group_restarts is None else group_restarts
        ),
        splits=count("--splits", splits),
    )
    request.options.grouping.CopyFrom(grouping)
    if models:
        request.models.CopyFrom(load(models))
    run.start("StartAnalyze", request)


@app.command()
@with_groups
def score(
    files: Files,
    groups: Annotated[Path, Option(metavar="FILE", help="The groups.json of an analysis.")],
    reading: Reading,
    dividing: Dividing,
    running: Running,
) -> None:
    """Place new participants, or new sessions, on the scale between saved groups."""
    from seewhy.cli.gaze_requests import design_options
    from seewhy.cli.gaze_run import Run
    from seewhy.gaze.saved import load
    from seewhy.v1.gaze_options_pb2 import ScoreOptions
    from seewhy.v1.gaze_pb2 import StartScoreRequest

    run = Run(files, reading, running)
    saved = load(groups / "groups.json" if groups.is_dir() else groups)
    options = ScoreOptions(reading=run.read_options, design=design_options(dividing), groups=saved)
    run.start("StartScore", StartScoreRequest(options=options))


@app.command()
@with_groups
def attention(
    files: Files,
    *,
    sigma: Sigma = None,
    by: By = None,
    groups: Annotated[
        Path | None, Option(metavar="FILE", help="A map for each group in this participants.csv.")
    ] = None,
    across_stimuli: Annotated[
        bool, Option("--across-stimuli", help="Pool the stimuli, as suits aligned faces.")
    ] = False,
    by_duration: Annotated[
        bool, Option("--by-duration", help="Weigh fixations by their durations.")
    ] = False,
    pool: Pool = None,
    reading: Reading,
    running: Running,
) -> None:
    """Map where people looked: on each stimulus, or by participant, condition or group too."""
    from seewhy.cli.gaze_requests import groups_in, names
    from seewhy.cli.gaze_run import Run
    from seewhy.v1.gaze_options_pb2 import AttentionOptions
    from seewhy.v1.gaze_pb2 import StartAttentionRequest

    run = Run(files, reading, running)
    options = AttentionOptions(
        reading=run.read_options,
        sigma=sigma,
        by=names(by),
        across_stimuli=across_stimuli,
        by_duration=by_duration,
        pool=names(pool),
        groups=groups_in(groups) if groups else None,
    )
    run.start("StartAttention", StartAttentionRequest(options=options))
