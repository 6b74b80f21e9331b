"""What the report plots."""

from collections.abc import Iterable, Sequence
from statistics import fmean

import pandas as pd

from seewhy.reports.study_plots import Axis, Plot, Point, Series
from seewhy.stats.apa import bounded, share
from seewhy.study.design import CONDITIONS, TIMES
from seewhy.study.faithfulness import SALIENCY, Faithfulness
from seewhy.study.inference import Finding
from seewhy.study.measures import TITLES
from seewhy.study.viewing import GROUPS
from seewhy.v1 import stats_pb2 as pb

_SOURCES = {
    "forward_faithfulness": "forward gaze",
    "counterfactual_faithfulness": "counterfactual gaze",
    SALIENCY: "saliency map",
    "box_gaussian": "Gaussians on the boxes",
    "random": "random",
}
_WIDE = 340, 240, 62


def forest(gains: Sequence[Finding[pb.CompareMeansResponse]], bound: float, alpha: float) -> Plot:
    sizes = [found.response.effect_sizes[0] for found in reversed(gains)]
    bars = [[(size.ci_low, n), (size.ci_high, n)] for n, size in enumerate(sizes)]
    reach = max([bound, *(abs(x) for bar in bars for x, _ in bar)])
    return Plot(
        "Change with maps, minus change without",
        Axis.around([-reach, reach], "Cohen's d"),
        Axis.of([TITLES[found.measure] for found in reversed(gains)]),
        [
            Series("guide", lines=[[(0, -0.5), (0, len(sizes) - 0.5)]]),
            Series("maps", [(size.value, n) for n, size in enumerate(sizes)], bars),
        ],
        f"Bars are {100 - 100 * alpha:g}% intervals. Equivalence needs the shorter "
        f"{100 - 200 * alpha:g}% interval to lie in the band, d = ±{bound:g}.",
        band=(-bound, bound),
        size=(640, 42 + 22 * len(sizes), 160),
    )


def means(found: Finding[pb.AnovaResponse]) -> Plot:
    """With order as a factor, each order has its own line."""
    lines: dict[tuple[str, ...], dict[str, tuple[float, float, float]]] = {}
    for cell in found.response.cells:
        *levels, time = cell.levels
        lines.setdefault(tuple(levels), {})[time] = cell.mean, cell.ci_low, cell.ci_high
    series = []
    for n, (group, cells) in enumerate(sorted(lines.items())):
        shift = 0.08 * (n - (len(lines) - 1) / 2)
        marks = [(x + shift, *cells[time]) for x, time in enumerate(TIMES)]
        dots = [(x, mean) for x, mean, _, _ in marks]
        bars = [[(x, low), (x, high)] for x, _, low, high in marks]
        series.append(Series(group[0], dots, [dots, *bars]))
    ends = (value for cells in lines.values() for cell in cells.values() for value in cell)
    return Plot(TITLES[found.measure], Axis.of(TIMES), Axis.around(ends), series)


def strategies(people: pd.DataFrame) -> Plot:
    columns = "baseline_ef", "baseline_entropy"
    series = [
        Series(group, _points(people[people["baseline_group"] == group], *columns))
        for group in GROUPS
    ]
    axes = _axes(series, "EF scale: focused to explorative", "Entropy, nats")
    legend = {group: group for group in GROUPS}
    return Plot("Each participant in the detection task", *axes, series, legend=legend, size=_WIDE)


def regression(found: Finding[pb.RegressResponse], changes: pd.DataFrame) -> Plot:
    series = [
        Series(name, _points(changes[changes["condition"] == name], found.other, found.measure))
        for name in CONDITIONS
    ]
    intercept, slope = found.response.coefficients
    xs = [x for each in series for x, _ in each.dots]
    fit = [(x, intercept.b + slope.b * x) for x in (min(xs), max(xs))]
    series.append(Series("fit", lines=[fit]))
    return Plot(
        TITLES[found.measure],
        *_axes(series, f"{TITLES[found.other]}, post − pre", "post − pre"),
        series,
        f"β = {bounded(slope.beta)}, p {share(slope.p)}",
        legend={name: name for name in CONDITIONS},
        size=_WIDE,
    )


def deletion(measured: Faithfulness) -> Plot:
    series = [
        Series(name, lines=[[(100 * k / len(curve), value) for k, value in enumerate(curve)]])
        for name, curve in measured.curves.items()
    ]
    names = {
        name: f"{_SOURCES[name]} ({fmean(curve):.3f})" for name, curve in measured.curves.items()
    }
    axes = _axes(series, "Share of the budget replaced, %", "Confidence over intact")
    return Plot("Mean deletion curves, with their areas", *axes, series, legend=names, size=_WIDE)


def agreement(name: str, areas: pd.DataFrame) -> Plot:
    dots = _points(areas, SALIENCY, name)
    ends = [value for dot in dots for value in dot]
    series = [Series("guide", lines=[[(min(ends),) * 2, (max(ends),) * 2]]), Series(name, dots)]
    axes = _axes(series, "Area of the saliency map", f"Area of {_SOURCES[name]}")
    caption = "A dot is an image. Below the line, gaze was the more faithful."
    return Plot(TITLES[name], *axes, series, caption, size=_WIDE)


def _points(table: pd.DataFrame, x: str, y: str) -> list[Point]:
    return [(a, b) for a, b in table[[x, y]].dropna().to_numpy().tolist()]


def _axes(series: Iterable[Series], across: str, up: str) -> tuple[Axis, Axis]:
    points = [point for each in series for line in (each.dots, *each.lines) for point in line]
    return Axis.around((x for x, _ in points), across), Axis.around((y for _, y in points), up)
