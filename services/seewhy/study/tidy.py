"""An analysis as tidy tables, and as JSON."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from google.protobuf.json_format import MessageToDict

from seewhy import __version__
from seewhy.errors import InvalidInputError
from seewhy.files.output import prepare_folder
from seewhy.files.tables import write_table
from seewhy.study.analysis import Results
from seewhy.study.data import DataFiles
from seewhy.study.folder import FORMAT_VERSION, write_json
from seewhy.study.inference import Finding

_Row = dict[str, object]
_as_json = partial(
    MessageToDict, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
)
_SIZES = "df1", "df2", "partial_eta_squared", "generalized_eta_squared"


def prepare_results_folder(out: Path, data: Path, files: DataFiles) -> None:
    sources = {data, *(path.parent for path in files.responses + files.fixations + files.clocks)}
    if out.resolve() in {path.resolve() for path in sources}:
        raise InvalidInputError(f"{out} holds the data; give --out a folder of its own")
    prepare_folder(out)


def save_results(results: Results, out: Path) -> None:
    """A table that this analysis lacks is removed, so that none is left from an earlier one."""
    tests, viewing = results.tests, results.viewing
    exclusions = pd.DataFrame(map(asdict, results.exclusions), columns=["unit", "scope", "reason"])
    tables = {
        "anova": pd.DataFrame(_effects(tests.anovas)),
        "means": pd.DataFrame(_means(tests.anovas)),
        "changes": pd.DataFrame(map(_comparison, tests.gains)),
        "t_tests": pd.DataFrame(map(_comparison, tests.comparisons)),
        "regressions": pd.DataFrame(_regression(f, tests.with_order(f)) for f in tests.regressions),
        "correlations": pd.DataFrame(map(_correlation, tests.correlations)),
        "participants": results.people,
        "measures": results.measures,
        "trials": results.trials,
        "exclusions": exclusions,
        "assigned_fixations": results.fixations.table if results.fixations else pd.DataFrame(),
        "faithfulness": results.faithfulness.areas if results.faithfulness else pd.DataFrame(),
    }
    for name, table in tables.items():
        (path := out / f"{name}.csv").unlink(missing_ok=True)
        if results.cohort.simulated and len(table.columns):
            table = table.assign(origin="simulated")
        if len(table.columns):
            write_table(path, list(table.columns), table.to_numpy(object).tolist())
    (out / "groups.json").unlink(missing_ok=True)
    if viewing and viewing.groups:
        write_json(out / "groups.json", _as_json(viewing.groups))
    write_json(out / "results.json", summary(results))


def summary(results: Results) -> dict[str, Any]:
    """The settings, the exclusions, and each of the services' responses as protobuf JSON."""
    tests, viewing, record = results.tests, results.viewing, results.study.record

    def findings(found: Iterable[Finding[Any]]) -> list[dict[str, Any]]:
        return [
            {"measure": f.measure, "other": f.other, "family_p_holm": f.holm} | _as_json(f.response)
            for f in found
        ]

    gaze = None
    if viewing and results.fixations:
        baseline = viewing.baseline
        gaze = {
            "fixation_count": len(results.fixations.table),
            "dropped": results.fixations.dropped,
            "spread": viewing.spread,
            "dispersions": viewing.dispersions,
            **{
                name: _as_json(getattr(baseline, name))
                for name in ("interaction", "held_out_test")
                if baseline and baseline.HasField(name)
            },
        }
    return {
        "format_version": FORMAT_VERSION,
        "seewhy_version": __version__,
        "study": record.id,
        "detector": record.detector.model_dump(exclude={"file"}),
        "options": asdict(results.options),
        "recruited_count": results.cohort.recruited,
        "participant_count": len(results.people),
        "simulated_count": results.cohort.simulated,
        "exclusions": list(map(asdict, results.exclusions)),
        "anovas": findings(tests.anovas),
        "changes": findings(tests.gains),
        "t_tests": findings(tests.comparisons),
        "regressions": findings(tests.regressions),
        "regressions_given_order": findings(tests.given_order),
        "correlations": findings(tests.correlations),
        "power": list(map(_as_json, tests.power)),
        "gaze": gaze,
    }


def _fields(message: Any, *names: str, prefix: str = "") -> _Row:
    optional = {name for name in names if message.DESCRIPTOR.fields_by_name[name].has_presence}
    return {
        prefix + name: getattr(message, name)
        if name not in optional or message.HasField(name)
        else None
        for name in names
    }


def _effects(anovas: Iterable[Finding[Any]]) -> Iterator[_Row]:
    for found in anovas:
        for effect in found.response.effects:
            yield {
                "measure": found.measure,
                **_fields(effect, "effect", "f", "p", *_SIZES),
                "p_holm": found.holm[effect.effect],
                "n": found.response.subject_count,
                "sentence": effect.sentence,
            }


def _means(anovas: Iterable[Finding[Any]]) -> Iterator[_Row]:
    for found in anovas:
        factors = [*found.response.options.between, *found.response.options.within]
        for cell in found.response.cells:
            levels = dict(zip(factors, cell.levels, strict=True))
            numbers = _fields(cell, "n", "mean", "sd", "se", "ci_low", "ci_high")
            yield {"measure": found.measure} | levels | numbers


def _comparison(found: Finding[Any]) -> _Row:
    response, size = found.response, found.response.effect_sizes[0]
    row = {"measure": found.measure} | _fields(response, "direction", "difference")
    row |= _fields(response.tests[0], "test", "t", "df", "p") | {"p_holm": found.holm[""]}
    row |= _fields(size, "name", "value", "ci_low", "ci_high", prefix="effect_")
    if response.HasField("equivalence"):
        row |= _fields(response.equivalence, "bound", "p", prefix="equivalence_")
        row |= _fields(response.equivalence, "equivalent")
    return row | {"sentence": response.sentence}


def _regression(found: Finding[Any], given_order: Finding[Any] | None) -> _Row:
    slope = found.response.coefficients[1]
    row = {"measure": found.measure, "predictor": found.other} | _fields(slope, "b", "beta")
    row |= _fields(found.response, "r_squared", "f", "df1", "df2", "p", "n")
    row |= {"p_holm": found.holm[""], "sentence": slope.sentence}
    if given_order:
        row |= _fields(given_order.response.coefficients[1], "beta", "p", prefix="given_order_")
        row["given_order_p_holm"] = given_order.holm[""]
    return row


def _correlation(found: Finding[Any]) -> _Row:
    pair = found.response.correlations[0]
    row = {"measure": found.measure, "with": found.other}
    numbers = _fields(pair, "r", "df", "p", "ci_low", "ci_high", "n")
    return row | numbers | {"p_holm": found.holm[""], "sentence": pair.sentence}
