"""What is shown of each statistical result, in the terminal and in the report alike."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import singledispatch
from itertools import islice
from typing import Any

from seewhy.stats import apa
from seewhy.v1 import stats_pb2 as pb
from seewhy.v1.stats_results_pb2 import StatsExclusion

_Cell = Callable[[Any], str]


@dataclass(frozen=True)
class Table:
    """A row for each message. `columns` makes its cells, by heading."""

    title: str
    items: Sequence[Any]
    columns: Mapping[str, _Cell]

    @property
    def header(self) -> list[str]:
        return list(self.columns)

    def rows(self, most: int) -> Iterator[list[str]]:
        return ([cell(item) for cell in self.columns.values()] for item in islice(self.items, most))


@dataclass(frozen=True)
class Estimates:
    """What the report plots: each row's label, value and interval."""

    title: str
    rows: list[tuple[str, float, float, float]]
    shows_zero: bool = True


@dataclass(frozen=True)
class Summary:
    title: str
    sentences: list[str]
    tables: list[Table]
    messages: Mapping[str, Sequence[Any]]  # The rows of each CSV file, by its stem.
    estimates: Estimates | None = None
    notes: Sequence[str] = ()
    exclusions: Sequence[StatsExclusion] = ()
    factors: Sequence[str] = ()  # What a cell's `levels` are levels of.


@singledispatch
def summarise(response: object) -> Summary:
    raise TypeError(f"{type(response).__name__} is not a statistical result")


@summarise.register
def _anova(response: pb.AnovaResponse) -> Summary:
    options, effects, cells = response.options, response.effects, response.cells
    factors = [*options.between, *options.within]
    tests = {"effect": _text("effect"), "F": _number("f"), "df1": _text("df1"), "df2": _text("df2")}
    sizes = {"η²p": _share("partial_eta_squared"), "η²G": _share("generalized_eta_squared")}
    corrections = {
        "effect": _text("effect"),
        "Mauchly's W": _share("sphericity.mauchly_w"),
        "p": _share("sphericity.mauchly_p"),
        "ε (GG)": _share("sphericity.epsilon_gg"),
        "p (GG)": _share("sphericity.p_gg"),
        "ε (HF)": _number("sphericity.epsilon_hf", 3),
        "p (HF)": _share("sphericity.p_hf"),
    }
    means = {" × ".join(factors): _levels, "n": _text("n"), "mean": _measure("mean")}
    tables = [
        Table("Effects", effects, tests | {"p": _share("p"), "p (Holm)": _share("p_holm")} | sizes),
        Table("Sphericity", [e for e in effects if e.HasField("sphericity")], corrections),
        Table("Cell means", cells, means | {"SD": _measure("sd")} | _interval(options.alpha)),
    ]
    return Summary(
        f"ANOVA of {options.dv}",
        [effect.sentence for effect in effects],
        [table for table in tables if table.items],
        {"effects": effects, "cells": cells, "exclusions": response.exclusions},
        Estimates(f"Mean {options.dv}", _spans(cells, _levels, "mean"), shows_zero=False),
        [f"N = {response.subject_count:,}.", *response.notes],
        response.exclusions,
        factors,
    )


@summarise.register
def _t_test(response: pb.CompareMeansResponse) -> Summary:
    equivalence = [response.equivalence] * response.HasField("equivalence")
    interval, sizes = _interval(response.options.alpha), response.effect_sizes
    samples = {"sample": _text("name"), "n": _text("n"), "mean": _measure("mean")}
    tests = {response.direction: _text("test"), "t": _number("t"), "df": _cell("df", apa.degrees)}
    size = {"effect size": _text("name"), "value": _number("value")}
    return Summary(
        f"t test of {response.direction}",
        [response.sentence, *(test.sentence for test in equivalence)],
        [
            Table("Samples", response.samples, samples | {"SD": _measure("sd")}),
            Table("Tests", response.tests, tests | {"p": _share("p")} | interval),
            Table("Effect sizes", sizes, size | _interval(response.options.alpha, apa.number)),
        ],
        {
            "samples": response.samples,
            "tests": response.tests,
            "effect_sizes": sizes,
            "equivalence": equivalence,
            "exclusions": response.exclusions,
        },
        Estimates(
            response.direction,
            [
                (test.test, response.difference, test.ci_low, test.ci_high)
                for test in response.tests
            ],
        ),
        response.notes,
        response.exclusions,
    )


@summarise.register
def _regression(response: pb.RegressResponse) -> Summary:
    terms, options = response.coefficients, response.options
    slopes = {"term": _text("term"), "b": _measure("b"), "SE": _measure("se")}
    tests = {"β": _cell("beta", apa.bounded), "t": _number("t"), "p": _share("p")}
    # On the scale of β, since slopes in different units cannot share an axis.
    reaches = [(c.ci_high - c.b) * c.beta / c.b if c.b else 0 for c in terms[1:]]
    spans = [
        (c.term, c.beta, c.beta - r, c.beta + r)
        for c, r in zip(terms[1:], reaches, strict=True)
        if r
    ]
    return Summary(
        f"Regression of {options.dv}",
        [response.sentence, *(term.sentence for term in terms[1:])],
        [Table("Coefficients", terms, slopes | _interval(options.alpha) | tests)],
        {"model": [response], "coefficients": terms, "exclusions": response.exclusions},
        Estimates("β", spans),
        [f"N = {response.n:,}; adjusted R² = {apa.bounded(response.adjusted_r_squared)}."],
        response.exclusions,
    )


@summarise.register
def _correlations(response: pb.CorrelateResponse) -> Summary:
    pairs, interval = response.correlations, _interval(response.options.alpha, apa.bounded)
    sizes = {"x": _text("x"), "y": _text("y"), "n": _text("n"), "r": _cell("r", apa.bounded)}
    tests = {"p": _share("p"), "p (Holm)": _share("p_holm")}
    with_interval = (pair for pair in pairs if pair.HasField("ci_low"))
    return Summary(
        "Correlations",
        [pair.sentence for pair in pairs],
        [Table("Pearson's r", pairs, sizes | interval | tests)],
        {"correlations": pairs, "exclusions": response.exclusions},
        Estimates("r", _spans(with_interval, lambda pair: f"{pair.x}, {pair.y}", "r")),
        exclusions=response.exclusions,
    )


@summarise.register
def _power(response: pb.PowerResponse) -> Summary:
    return Summary("Power", [response.sentence], [], {"power": [response]})


@summarise.register
def _holm(response: pb.HolmResponse) -> Summary:
    columns = {"test": _text("label"), "p": _share("p"), "p (Holm)": _share("p_holm")}
    verdict = {"significant": _cell("significant", lambda value: "yes" if value else "no")}
    table = Table("Tests", response.tests, columns | verdict)
    return Summary("Holm's correction", [response.sentence], [table], {"holm": response.tests})


@summarise.register
def _scores(response: pb.ScoreTrialsResponse) -> Summary:
    who = {"participant": _text("participant")}
    own = {"recall": _number("own_recall"), "precision": _number("own_precision")}
    measures = {
        "time": _text("time"),
        "d′": _number("d_prime"),
        "FA guessed": _number("false_alarms_guessed", 0),
        "FA accuracy": _number("false_alarm_accuracy"),
        "self R": _number("self_similarity_recall"),
        "self P": _number("self_similarity_precision"),
        "model R": _number("model_accuracy_recall"),
        "model P": _number("model_accuracy_precision"),
        "counterfactual": _number("counterfactual_accuracy"),
    }
    tables = [
        Table("Own detection", response.baselines, who | own),
        Table("Simulation", response.scores, who | measures),
    ]
    counts = [row.counts for row in response.scores] + [row.counts for row in response.baselines]
    dropped = sum(each.off_image_clicks + each.ignored_clicks for each in counts)
    return Summary(
        "Scores",
        [],
        [table for table in tables if table.items],
        {
            "scores": response.scores,
            "baselines": response.baselines,
            "trial_scores": response.trials,
        },
        notes=[
            "FA: false alarms. Self and model: the cosine of predicted recall (R) or precision (P) "
            "with the participant's own, and with the detector's.",
            f"Clicks dropped, off the image or in ignored regions: {dropped:,}.",
        ],
    )


def value_of(message: Any, path: str) -> Any:
    """A field such as "sphericity.p_gg", or None if it is absent."""
    for name in path.split("."):
        if message.DESCRIPTOR.fields_by_name[name].has_presence and not message.HasField(name):
            return None
        message = getattr(message, name)
    return message


def _cell(path: str, style: Callable[[Any], str]) -> _Cell:
    return lambda message: "" if (value := value_of(message, path)) is None else style(value)


def _text(path: str) -> _Cell:
    return _cell(path, str)


def _number(path: str, digits: int = 2) -> _Cell:
    return _cell(path, lambda value: apa.number(value, digits))


def _measure(path: str) -> _Cell:
    return _cell(path, apa.measure)


def _share(path: str) -> _Cell:
    return _cell(path, lambda value: apa.share(value).removeprefix("= "))


def _interval(alpha: float, style: Callable[[float], str] = apa.measure) -> dict[str, _Cell]:
    low, high = _cell("ci_low", style), _cell("ci_high", style)
    return {f"{100 * (1 - alpha):.12g}% CI": lambda m: low(m) and f"[{low(m)}, {high(m)}]"}


def _levels(cell: Any) -> str:
    return ", ".join(cell.levels)


def _spans(items: Iterable[Any], label: _Cell, value: str) -> list[tuple[str, float, float, float]]:
    return [(label(item), getattr(item, value), item.ci_low, item.ci_high) for item in items]
