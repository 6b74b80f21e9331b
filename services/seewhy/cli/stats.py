"""`seewhy stats`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from seewhy.cli.options import Json, Out, Server
from seewhy.stats.choices import Correction, Design

app = typer.Typer(help="Run statistical tests on a table.", no_args_is_help=True)

_Names = list[str] | None
_File = Annotated[Path, Argument(help="CSV, tab-separated text or Excel.", show_default=False)]
_Dv = Annotated[str, Option(metavar="COLUMN", help="The measure.", show_default=False)]
_Subject = Annotated[str, Option(metavar="COLUMN", help="Says whose row it is.")]
_Alpha = Annotated[float, Option(help="The level of tests; intervals cover the rest.")]
_Average = Annotated[
    bool, Option("--average", help="Average a subject's rows in a cell, even if most have one.")
]
_MOST = 2**31 - 1  # A proto's int32.


@app.command()
def anova(
    file: _File,
    dv: _Dv,
    subject: _Subject = "",
    between: Annotated[_Names, Option(metavar="A,B", help="Factors between subjects.")] = None,
    within: Annotated[_Names, Option(metavar="C,D", help="Factors within each subject.")] = None,
    average: _Average = False,
    alpha: _Alpha = 0.05,
    out: Out = None,
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Between, repeated-measures or mixed ANOVA, of a table with a row an observation."""
    from seewhy.cli.stats_run import Run

    factors = {"between": _split(between), "within": _split(within)}
    options = {"dv": dv, "subject": subject, **factors, "average": average, "alpha": alpha}
    Run(out, server, as_json).call("Anova", {"table": file}, options=options)


@app.command()
def ttest(
    file: _File,
    dv: _Dv = "",
    group: Annotated[str, Option(metavar="COLUMN", help="Its two levels are compared.")] = "",
    a: Annotated[
        str, Option("--a", metavar="NAME", help="A level of --group, or else a column.")
    ] = "",
    b: Annotated[str, Option("--b", metavar="NAME", help="The one to subtract from it.")] = "",
    paired: Annotated[bool, Option("--paired", help="Pair by --subject, or else by row.")] = False,
    subject: _Subject = "",
    welch: Annotated[bool, Option("--welch", help="Lead with Welch's test.")] = False,
    mu: Annotated[float | None, Option(help="Compare --dv with this value.")] = None,
    bound: Annotated[float | None, Option(help="Test equivalence within ± this.")] = None,
    bound_d: Annotated[float | None, Option(help="Or within ± this effect size.")] = None,
    average: _Average = False,
    alpha: _Alpha = 0.05,
    out: Out = None,
    server: Server = None,
    as_json: Json = False,
) -> None:
    """An independent, paired or one-sample t test of a minus b, and a test of equivalence."""
    from seewhy.cli.stats_run import Run

    samples = {"dv": dv, "group": group, "a": a, "b": b, "subject": subject, "average": average}
    test = {"paired": paired, "welch": welch, "mu": mu, "alpha": alpha}
    options = {**samples, **test, "bound": bound, "bound_d": bound_d}
    Run(out, server, as_json).call("CompareMeans", {"table": file}, options=options)


@app.command()
def regress(
    file: _File,
    dv: _Dv,
    predictors: Annotated[list[str], Option(metavar="A,B", help="Columns of numbers.")],
    subject: _Subject = "",
    alpha: _Alpha = 0.05,
    out: Out = None,
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Linear regression, with standardised coefficients."""
    from seewhy.cli.stats_run import Run

    options = {"dv": dv, "predictors": _split(predictors), "subject": subject, "alpha": alpha}
    Run(out, server, as_json).call("Regress", {"table": file}, options=options)


@app.command()
def correlate(
    file: _File,
    columns: Annotated[list[str], Option(metavar="A,B", help="Two or more columns of numbers.")],
    subject: _Subject = "",
    alpha: _Alpha = 0.05,
    out: Out = None,
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Pearson's r for each pair of columns."""
    from seewhy.cli.stats_run import Run

    options = {"columns": _split(columns), "subject": subject, "alpha": alpha}
    Run(out, server, as_json).call("Correlate", {"table": file}, options=options)


@app.command()
def power(
    design: Annotated[Design, Argument(help="The test that is planned.", show_default=False)],
    effect_size: Annotated[
        float | None, Option(help="f in an ANOVA, f² in a regression, d in a t test, or r.")
    ] = None,
    n: Annotated[int | None, Option("--n", min=1, max=_MOST, help="Participants in all.")] = None,
    power: Annotated[float | None, Option(help="The power to reach. Default: 0.8.")] = None,
    groups: Annotated[int | None, Option(min=1, max=_MOST, help="Default: 2, or 1 within.")] = None,
    measurements: Annotated[
        int | None, Option(min=1, max=_MOST, help="Of each person. Default: 2, or 1 between.")
    ] = None,
    rho: Annotated[float | None, Option(help="Their correlation. Default: 0.5.")] = None,
    epsilon: Annotated[float | None, Option(help="Their sphericity. Default: 1.")] = None,
    predictors: Annotated[int | None, Option(min=1, max=_MOST, help="Default: 1.")] = None,
    alpha: _Alpha = 0.05,
    out: Out = None,
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Find n from --effect-size, the smallest effect from --n, or the power from both."""
    from seewhy.cli.stats_run import Run

    known = {"effect_size": effect_size, "n": n, "power": power, "alpha": alpha}
    shape = {"groups": groups, "measurements": measurements, "predictors": predictors}
    options = {"design": f"DESIGN_{design.name}", **known, **shape, "rho": rho, "epsilon": epsilon}
    Run(out, server, as_json).call("Power", {}, options=options)


@app.command()
def holm(
    file: _File,
    p: Annotated[str, Option("--p", metavar="COLUMN", help="The p values.")] = "p",
    labels: Annotated[_Names, Option(metavar="A,B", help="Columns that name a test.")] = None,
    alpha: Annotated[float, Option(help="The family-wise error rate.")] = 0.05,
    out: Out = None,
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Holm's correction, of a table with a row a test."""
    from seewhy.cli.stats_run import Run

    run = Run(out, server, as_json)
    run.call("Holm", {"table": file}, p_column=p, label_columns=_split(labels), alpha=alpha)


@app.command()
def score(
    trials: Annotated[
        Path, Argument(help="A row a click or an answer; see docs/stats.md.", show_default=False)
    ],
    keys: Annotated[
        Path | None, Option(metavar="FILE", help="A row a box: image, outcome, x1, y1, x2, y2.")
    ] = None,
    correction: Annotated[
        Correction, Option(help="How d′ keeps rates of 0 and 1 finite.")
    ] = Correction.LOG_LINEAR,
    per_trial: Annotated[bool, Option("--per-trial", help="Count each trial too.")] = False,
    out: Out = None,
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Turn a study's clicks and answers into each participant's measures."""
    from seewhy.cli.stats_run import Run

    files = {"trial_table": trials} | ({"key_table": keys} if keys else {})
    options = {"correction": f"CORRECTION_{correction.name}", "per_trial": per_trial}
    Run(out, server, as_json).call("ScoreTrials", files, options=options)


def _split(given: _Names) -> list[str]:
    return [name.strip() for names in given or [] for name in names.split(",") if name.strip()]
