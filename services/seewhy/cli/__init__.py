"""The `seewhy` command. Commands import what they need when they run, so that help is instant."""

import atexit
import gc
import os
import sys
from io import TextIOWrapper
from typing import Annotated

import typer

from seewhy import __version__
from seewhy.cli import demo, detect, face, gaze, jobs, models, serve, stats, study
from seewhy.errors import InvalidInputError, SeewhyError, UnavailableError

app = typer.Typer(
    help="Explain a vision model's decisions, and measure whether the explanation helps.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(demo.demo)
app.command()(serve.serve)
app.command()(serve.worker)
app.command(hidden=True)(serve.triton_model)
app.add_typer(detect.app, name="detect")
app.add_typer(face.app, name="face")
app.add_typer(gaze.app, name="gaze")
app.add_typer(stats.app, name="stats")
app.add_typer(study.app, name="study")
app.add_typer(jobs.app, name="jobs")
app.add_typer(models.app, name="models")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"seewhy {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def _leave_unswept() -> None:
    gc.freeze()
    # PyTorch's compiler would list as leaks the objects that are left.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def main() -> None:
    """Exit with 2 for bad input, 3 for something that does not answer, and 1 for other errors."""
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # Calls and shards fill the cores already, and NumPy's own threads would spin against them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Sweeping the objects of PyTorch and pandas, as they load and again at exit, takes a second.
    gc.set_threshold(100_000)
    atexit.register(_leave_unswept)
    # A name that the terminal cannot show is no reason to lose a result.
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except SeewhyError as error:
        from seewhy.cli.output import say

        say(f"error: {error}")
        if isinstance(error, InvalidInputError):
            sys.exit(2)
        sys.exit(3 if isinstance(error, UnavailableError) else 1)
