"""A statistical result's CSV files, and its section of a report."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from seewhy.files.tables import write_table
from seewhy.reports.page import Section
from seewhy.reports.stats import Estimates, Summary, value_of
from seewhy.v1.stats_results_pb2 import CellMean, EquivalenceResult, StatsExclusion
from seewhy.v1.stats_scoring_pb2 import (
    BaselineScores,
    ParticipantScores,
    ResponseTrial,
    TrialScores,
)

_MOST_ROWS, _MOST_PLOTTED = 500, 60
# The kinds of row that a result may have none of.
_ROWS: dict[str, Any] = {
    "exclusions": StatsExclusion,
    "equivalence": EquivalenceResult,
    "scores": ParticipantScores,
    "baselines": BaselineScores,
    "trial_scores": TrialScores,
}


def save_tables(summary: Summary, out: Path) -> None:
    """Empty tables are written too, so that none is left over from an earlier run."""
    for stem, items in summary.messages.items():
        kind = _ROWS.get(stem) or type(items[0])
        paths = list(_paths(kind.DESCRIPTOR))
        factors = summary.factors if kind is CellMean else []
        header = [*factors, *(path.rpartition(".")[2] for path in paths)]
        rows = (_row(item, paths) for item in items)
        write_table(out / f"{stem}.csv", header, rows)


def section(summary: Summary) -> Section:
    estimates = summary.estimates
    plot = _plot(estimates) if estimates and 0 < len(estimates.rows) <= _MOST_PLOTTED else None
    return Section("stats.html", {"summary": summary, "plot": plot, "most": _MOST_ROWS})


def _paths(descriptor: Any) -> Iterator[str]:
    """The fields that fit in a cell, and those of the messages inside."""
    for field in descriptor.fields:
        if not field.is_repeated and field.name not in ("options", "provenance"):
            inner = _paths(field.message_type) if field.message_type else [""]
            yield from (f"{field.name}.{path}".rstrip(".") for path in inner)


def _row(item: Any, paths: Sequence[str]) -> list[object]:
    cells = {path: value_of(item, path) for path in paths}
    if isinstance(item, TrialScores):
        cells["task"] = ResponseTrial.Task.Name(item.task).removeprefix("TASK_").lower()
    return [*getattr(item, "levels", ()), *cells.values()]


def _plot(estimates: Estimates) -> dict[str, Any]:
    """Places from 0 to 1 along an axis with round ticks."""
    ends = [end for row in estimates.rows for end in row[2:]] + [0] * estimates.shows_zero
    rough = (max(ends) - min(ends) or 1) / 6
    decade = 10.0 ** math.floor(math.log10(rough))
    step = next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= rough)
    first = math.floor(min(ends) / step)
    count = max(math.ceil(max(ends) / step) - first, 1)
    return {
        "title": estimates.title,
        "ticks": [(n / count, f"{(first + n) * step:.10g}") for n in range(count + 1)],
        "rows": [
            (label, *((value / step - first) / count for value in values))
            for label, *values in estimates.rows
        ],
    }
