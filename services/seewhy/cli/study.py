"""`seewhy study`."""

import typer

app = typer.Typer(help="Build, run and analyse a human study.", no_args_is_help=True)
