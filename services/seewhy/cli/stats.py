"""`seewhy stats`."""

import typer

app = typer.Typer(help="Run statistical tests on a table.", no_args_is_help=True)
