"""The speed of the statistics service, beside pingouin and SciPy. See docs/stats-methods.md."""

import os
import subprocess
import sys
import warnings
from functools import partial
from io import StringIO
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pingouin
from scipy import stats

from benchmarks.report import is_short, race, row, seconds
from seewhy.stack import embedded
from seewhy.stats.anova import anova
from seewhy.stats.clicks import AnswerKey, Trial
from seewhy.stats.correlation import correlate
from seewhy.stats.power import Plan, power
from seewhy.stats.regression import regress
from seewhy.stats.scoring import score
from seewhy.stats.ttest import ttest
from seewhy.v1 import stats_pb2 as pb

SEEWHY = Path(sys.executable).with_name("seewhy")
MIXED = {"subject": "id", "between": ["group"], "within": ["time"]}
# Every kind of design that pingouin can do: its function, and our factors between and within.
DESIGNS = {
    "one-way": (pingouin.anova, ["group"], []),
    "2 × 3 between": (pingouin.anova, ["group", "site"], []),
    "repeated": (pingouin.rm_anova, [], ["time"]),
    "4 × 2 repeated": (pingouin.rm_anova, [], ["time", "side"]),
    "2 × 4 mixed": (pingouin.mixed_anova, ["group"], ["time"]),
}
PEER_SCRIPT = (
    "import sys, pandas, pingouin; print(pingouin.mixed_anova("
    "pandas.read_csv(sys.argv[1]), dv='y', within='time', subject='id', between='group'))"
)


def simulated(rows: int, within: list[str]) -> pd.DataFrame:
    """Balanced, so that pingouin's sums of squares are Type III too."""
    levels = {"time": ["t1", "t2", "t3", "t4"], "side": ["left", "right"]}
    cells = list(product(*(levels[name] for name in within)))
    people = rows // len(cells) // 6 * 6
    person, random = np.repeat(np.arange(people), len(cells)), np.random.default_rng(0)
    table = pd.DataFrame(cells * people, columns=within, index=range(len(person)))
    table["id"] = np.char.add("p", person.astype(str))
    table["group"] = np.array(["maps", "control"])[person % 2]
    table["site"] = np.array(["north", "south", "west"])[person % 3]
    table["x"] = random.normal(size=len(person)).round(4)
    table["y"] = (random.normal(size=people)[person] + table["x"]).round(4)
    return pd.read_csv(StringIO(table.to_csv(index=False)))


def anovas(rows: int, repeats: int) -> None:
    for name, (function, between, within) in DESIGNS.items():
        table = simulated(rows, within)
        subject = {"subject": "id"} if within else {}
        factors = {"between": between, "within": within}
        ours = partial(anova, table, "y", **subject, **factors)
        named = {key: f[0] if len(f) == 1 else f for key, f in factors.items() if f}
        theirs = partial(function, data=table, dv="y", **subject, **named)
        np.testing.assert_allclose([e.f for e in ours().effects], theirs()["F"].dropna(), 1e-6)
        times = race(repeats, ours=ours, theirs=theirs)
        what = f"ANOVA, {name}, {len(table):,} rows, {1000 * times['ours']:.3g} ms: over pingouin"
        row(what, times["theirs"] / times["ours"], "×", at_least=3)


def other_tests(rows: int, repeats: int) -> None:
    table = simulated(rows, [])
    x, y = table["x"], table["y"]
    pairs = {
        "t test": (
            lambda: ttest(table, a="x", b="y", paired=True).tests[0].t,
            lambda: pingouin.ttest(x, y, paired=True)["T"].iloc[0],
            lambda: (test := stats.ttest_rel(x, y), test.confidence_interval())[0].statistic,
        ),
        "regression": (
            lambda: regress(table, "y", "x").coefficients[1].b,
            lambda: pingouin.linear_regression(x, y)["coef"].iloc[1],
            lambda: stats.linregress(x, y).slope,
        ),
        "correlation": (
            lambda: correlate(table, ["x", "y"]).correlations[0].r,
            lambda: pingouin.corr(x, y)["r"].iloc[0],
            lambda: (test := stats.pearsonr(x, y), test.confidence_interval())[0].statistic,
        ),
    }
    for name, (ours, with_pingouin, with_scipy) in pairs.items():
        np.testing.assert_allclose([with_pingouin(), with_scipy()], ours(), 1e-8)
        times = race(repeats, ours=ours, pingouin=with_pingouin, SciPy=with_scipy)
        for peer in "pingouin", "SciPy":
            what = f"{name}, {len(table):,} rows, {1000 * times['ours']:.3g} ms: over {peer}"
            row(what, times[peer] / times["ours"], "×", at_least=2)


def planning_and_scoring(repeats: int) -> None:
    times = race(
        repeats,
        ours=lambda: power(Plan("independent"), effect_size=0.5),
        theirs=lambda: pingouin.power_ttest(d=0.5, power=0.8),
    )
    row("sample size: over pingouin", times["theirs"] / times["ours"], "×", at_least=2)
    random = np.random.default_rng(0)
    boxes = [(x, 100, x + 80, 200) for x in range(0, 900, 100)]
    keys = [AnswerKey(f"i{n}", boxes[:5], boxes[5:7], boxes[7:]) for n in range(96)]
    trials = [
        Trial(f"p{n}", task, "pre", key.image, *random.uniform(0, 600, (2, 8)).tolist())
        for n, task, key in product(range(68), ["detection", "forward"], keys)
    ]
    row(f"scoring {len(trials):,} trials of 8 clicks", seconds(lambda: score(keys, trials)), "s")


def interfaces(rows: int, repeats: int, folder: Path) -> None:
    """A mixed ANOVA in every way, and its growth from a tenth of the rows."""
    times = {}
    with embedded(["stats"]) as client:
        for size in rows // 10, rows:
            table = simulated(size, ["time"])[["id", "group", "time", "y"]]
            table.to_csv(path := folder / f"{size}.csv", index=False)
            options = {"dv": "y", **MIXED}
            as_file = pb.AnovaRequest(table={"file": path.read_bytes()}, options=options)
            as_columns = pb.AnovaRequest(table={"columns": columns(table)}, options=options)
            times[size] = race(
                repeats,
                memory=partial(anova, table, "y", **MIXED),
                file=partial(anova, path, "y", **MIXED),
                grpc_columns=partial(client.stats.Anova, as_columns),
                grpc_file=partial(client.stats.Anova, as_file),
            )
    small, large = times.values()
    for name, what in ("memory", "in memory"), ("file", "from CSV"):
        row(f"mixed ANOVA, {rows:,} rows {what}", large[name], "s")
        row(
            "  time per row, over that at a tenth", large[name] / small[name] / 10, "×", at_most=1.5
        )
    for name, base in ("grpc_columns", "memory"), ("grpc_file", "file"):
        limit = 1.2 if large[base] >= 0.1 else None
        what = f"  gRPC with {name.removeprefix('grpc_')}, over the library"
        row(what, large[name] / large[base], "×", at_most=limit)


def columns(table: pd.DataFrame) -> list[pb.DataColumn]:
    coded = {name: table[name].factorize() for name in table if name != "y"}
    return [
        pb.DataColumn(name="y", numbers=table["y"].tolist()),
        *(
            pb.DataColumn(name=name, codes=codes.tolist(), texts=texts.tolist())
            for name, (codes, texts) in coded.items()
        ),
    ]


def commands(rows: int, folder: Path) -> None:
    simulated(rows, ["time"]).to_csv(path := folder / "command.csv", index=False)
    flags = ["--dv", "y", "--subject", "id", "--between", "group", "--within", "time"]
    run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
    times = race(
        3 if rows < 1000 else 1,
        ours=partial(run, [SEEWHY, "stats", "anova", path, *flags]),
        theirs=partial(run, [sys.executable, "-c", PEER_SCRIPT, path]),
    )
    what = f"the command, {rows:,} rows, {times['ours']:.2f} s: over a pingouin script"
    row(what, times["theirs"] / times["ours"], "×", at_least=2)


def main() -> None:
    short = is_short()
    warnings.filterwarnings("ignore", module="pingouin|scipy")
    for rows, repeats in [(288, 3)] if short else [(288, 21), (100_000, 3)]:
        anovas(rows, repeats)
        other_tests(rows, repeats)
    planning_and_scoring(3 if short else 21)
    with TemporaryDirectory() as folder:
        os.environ["SEEWHY_DATA_DIR"] = folder
        interfaces(20_000 if short else 1_000_000, 3, Path(folder))
        for rows in [] if short else [288, 1_000_000]:
            commands(rows, Path(folder))


if __name__ == "__main__":
    main()
