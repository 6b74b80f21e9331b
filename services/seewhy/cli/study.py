"""`seewhy study`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from seewhy.cli.gaze_options import with_groups
from seewhy.cli.options import Json, Seed, Server
from seewhy.cli.study_options import Analysing, Detecting, Drawing, Tracking

app = typer.Typer(help="Build, run and analyse a human study.", no_args_is_help=True)

_Study = Annotated[Path, Argument(metavar="STUDY", help="The folder that `study build` wrote.")]


@app.command()
@with_groups
def build(
    images: Annotated[
        list[Path], Argument(metavar="IMAGES...", help="Image files, or folders of them.")
    ],
    out: Annotated[Path, Option(metavar="STUDY", help="The study's new folder.")],
    detecting: Detecting,
    drawing: Drawing,
    seed: Seed = 0,
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Draw three sets of images, and make the pictures, answer keys and trial lists."""
    from seewhy.cli.study_build import run_build

    run_build(images, detecting, drawing, seed, out, server, as_json)


@app.command()
def run(
    study: _Study,
    out: Annotated[
        Path | None, Option(metavar="DATA", help="Where to save. Default: STUDY/data.")
    ] = None,
    listen: Annotated[
        str, Option(metavar="HOST:PORT", help="Where to listen. Port 0 takes a free one.")
    ] = "127.0.0.1:8700",
    as_json: Annotated[bool, Option("--json", help="Print each event as a line of JSON.")] = False,
) -> None:
    """Serve the four tasks to browsers until stopped. Each trial is saved as it ends."""
    from seewhy.cli.study_run import run_server

    run_server(study, out or study / "data", listen, as_json)


@app.command()
def simulate(
    study: _Study,
    out: Annotated[Path, Option(metavar="DATA", help="A folder for the simulated data.")],
    participants: Annotated[int, Option(min=1, help="How many.")] = 68,
    effect: Annotated[
        float,
        Option(metavar="D", help="The map group's extra gain in counterfactual accuracy, as d."),
    ] = 0,
    gaze: Annotated[bool, Option(help="Simulate fixations too.")] = True,
    seed: Seed = 0,
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Make imaginary participants, for a dry run or to plan a sample's size."""
    from seewhy.cli.study_simulate import run_simulation

    run_simulation(study, out, participants, effect, gaze, seed, server, as_json)


@app.command()
@with_groups
def analyze(
    study: _Study,
    data: Annotated[
        Path, Argument(metavar="DATA", help="A folder of data, or one table of responses.")
    ],
    analysing: Analysing,
    tracking: Tracking,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write the tables and report.html here.")
    ] = None,
    seed: Seed = 0,
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Score the responses and any fixations, and test whether the maps helped."""
    from seewhy.cli.study_analyze import run_analysis

    run_analysis(study, data, analysing, tracking, seed, out, server, as_json)
