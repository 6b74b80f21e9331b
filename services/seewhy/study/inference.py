"""Asks the statistics service for each test. One that the data cannot bear is listed instead."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from seewhy.client import Client
from seewhy.errors import InvalidInputError
from seewhy.stats.apa import listing
from seewhy.study.design import CONTROL, MAPS, ORDERS, POST, PRE
from seewhy.study.measures import FORWARD, GAZE, TITLES
from seewhy.study.options import Options
from seewhy.study.participants import Exclusion
from seewhy.v1 import stats_options_pb2 as asks
from seewhy.v1 import stats_pb2 as pb

INTERACTION = "condition:time"
EFFECTS = "time", "condition", INTERACTION
_PREDICTS = {
    "forward_ef": list(FORWARD),
    "forward_entropy": list(FORWARD),
    "counterfactual_entropy": ["counterfactual_accuracy"],
}


@dataclass
class Finding[ResponseT]:
    measure: str
    response: ResponseT
    other: str = ""  # a regression's predictor, or what the measure is compared with
    holm: dict[str, float] = field(default_factory=dict)  # by effect, or under "" for a lone test


@dataclass
class Tests:
    client: Client
    options: Options
    exclusions: list[Exclusion]
    anovas: list[Finding[pb.AnovaResponse]] = field(default_factory=list)
    gains: list[Finding[pb.CompareMeansResponse]] = field(default_factory=list)
    comparisons: list[Finding[pb.CompareMeansResponse]] = field(default_factory=list)
    regressions: list[Finding[pb.RegressResponse]] = field(default_factory=list)
    given_order: list[Finding[pb.RegressResponse]] = field(default_factory=list)
    correlations: list[Finding[pb.CorrelateResponse]] = field(default_factory=list)
    power: list[pb.PowerResponse] = field(default_factory=list)

    def time_by_condition(self, measures: pd.DataFrame, family: Iterable[str]) -> None:
        """Mixed ANOVAs, and whether the conditions' changes are equivalent."""
        names, changes = [name for name in family if name in measures], changes_in(measures)
        between = ["condition", "order"] if self.options.order_factor else ["condition"]
        self._anovas(measures, names, "participant", between, ["time"])
        tested = [found.measure for found in self.anovas if found.measure in names]
        self.gains += self._between(changes, tested, "equivalence test", self.options.bound)

    def training(self, people: pd.DataFrame, family: Iterable[str]) -> None:
        names = [name for name in family if name in people]
        self.comparisons += self._between(people, names, "t test", None)

    def gaze_predicts_behaviour(self, measures: pd.DataFrame) -> None:
        """The study's simple regressions, and the same with the order of the sets held constant.

        Where the sets differ, gaze and behaviour both change with the order, and so seem related.
        """
        changes = changes_in(measures)
        changes["order"] = (changes["order"] == ORDERS[0]).astype(float)
        covariates = ["order"] if changes["order"].nunique() > 1 else []

        def regress(name: str, *predictors: str) -> list[Finding[pb.RegressResponse]]:
            options = asks.RegressOptions(dv=name, predictors=predictors, subject="participant")
            table, scope = changes[["participant", name, *predictors]], listing(list(predictors))
            responses = self._ask("Regress", table, options, name, f"regression on {scope}", False)
            return [Finding(name, response, predictors[0]) for response in responses]

        for predictor in (name for name in GAZE if name in measures):
            for name in _PREDICTS[predictor]:
                self.regressions += (simple := regress(name, predictor))
                self.given_order += regress(name, predictor, *covariates) if simple else []
        for family in self.regressions, self.given_order:
            self._correct(family, "", lambda response: response.coefficients[1].p)

    def with_order(self, simple: Finding[Any]) -> Finding[pb.RegressResponse] | None:
        pair = simple.measure, simple.other
        return next((f for f in self.given_order if (f.measure, f.other) == pair), None)

    def faithfulness(self, areas: pd.DataFrame, family: Iterable[str]) -> None:
        """`areas` has a row for each image, condition and time; images are the units."""
        names = [name for name in family if name in areas and areas[name].notna().any()]
        self._anovas(areas, names, "image", [], ["condition", "time"])
        paired = []
        for name in names:
            means = image_means(areas, name)
            pair = asks.CompareMeansOptions(a=name, b="saliency", paired=True, subject="image")
            for response in self._ask("CompareMeans", means, pair, name, "paired t test", False):
                paired.append(Finding(name, response, "saliency"))
            both = asks.CorrelateOptions(columns=[name, "saliency"], subject="image")
            for response in self._ask("Correlate", means, both, name, "correlation", False):
                self.correlations.append(Finding(name, response, "saliency"))
        self._correct(paired, "", lambda response: response.tests[0].p)
        self._correct(self.correlations, "", lambda response: response.correlations[0].p)
        self.comparisons += paired

    def plan(self, count: int) -> None:
        """The participants that a medium effect needs, and the effect that these could show."""
        plans = asks.PowerOptions.DESIGN_INTERACTION, asks.PowerOptions.DESIGN_REGRESSION
        for design, medium in zip(plans, (0.25, 0.15), strict=True):
            known: dict[str, Any]
            for known in {"effect_size": medium}, {"n": count}:
                options = asks.PowerOptions(design=design, alpha=self.options.alpha, **known)
                try:
                    self.power.append(self.client.stats.Power(pb.PowerRequest(options=options)))
                except InvalidInputError as cause:
                    self.exclusions.append(Exclusion("", "power", str(cause)))

    def _anovas(
        self,
        table: pd.DataFrame,
        names: list[str],
        unit: str,
        between: list[str],
        within: list[str],
    ) -> None:
        found = []
        for name in names:
            options = asks.AnovaOptions(dv=name, subject=unit, between=between, within=within)
            columns = table[[unit, *between, *within, name]]
            if not columns[name].notna().groupby(columns[unit]).all().any():
                # Such as false-alarm accuracy, if one of the two sets has no false alarm.
                reason = f"no {unit} has a value before and after training"
                self.exclusions.append(Exclusion("", f"{TITLES[name]}: ANOVA", reason))
                continue
            found += [Finding(name, r) for r in self._ask("Anova", columns, options, name, "ANOVA")]
        for n, effect in enumerate(found[0].response.effects if found else []):
            self._correct(found, effect.effect, lambda response, n=n: response.effects[n].p)
        self.anovas += found

    def _between(
        self, table: pd.DataFrame, names: list[str], scope: str, bound: float | None
    ) -> list[Finding[pb.CompareMeansResponse]]:
        found = []
        for name in names:
            options = asks.CompareMeansOptions(
                dv=name, group="condition", a=MAPS, b=CONTROL, subject="participant", bound_d=bound
            )
            columns = table[["participant", "condition", name]]
            for response in self._ask("CompareMeans", columns, options, name, scope, not bound):
                found.append(Finding(name, response, CONTROL))
        self._correct(found, "", lambda response: response.tests[0].p)
        return found

    def _ask(
        self, call: str, table: pd.DataFrame, options: Any, name: str, test: str, lists: bool = True
    ) -> list[Any]:
        """The response, or none. Without `lists`, an ANOVA has listed the same exclusions."""
        options.alpha, scope = self.options.alpha, f"{TITLES[name]}: {test}"
        request = getattr(pb, f"{call}Request")(table=_message(table), options=options)
        try:
            response = getattr(self.client.stats, call)(request)
        except InvalidInputError as cause:
            self.exclusions.append(Exclusion("", scope, str(cause)))
            return []
        if lists:
            self.exclusions += [Exclusion(e.subject, scope, e.reason) for e in response.exclusions]
        return [response]

    def _correct(self, family: Sequence[Finding[Any]], key: str, p: Callable[..., float]) -> None:
        if family:
            request = pb.HolmRequest(p=[p(found.response) for found in family])
            for found, test in zip(family, self.client.stats.Holm(request).tests, strict=True):
                found.holm[key] = test.p_holm


def changes_in(measures: pd.DataFrame) -> pd.DataFrame:
    """Post minus pre."""
    values = measures.set_index(["time", "participant", "condition", "order"]).select_dtypes(
        "number"
    )
    return pd.DataFrame(values.loc[POST] - values.loc[PRE]).reset_index()


def image_means(areas: pd.DataFrame, name: str) -> pd.DataFrame:
    # A mean of fewer than four maps would mix the image with its condition or time.
    whole = areas[areas[name].notna().groupby(areas["image"]).transform("all")]
    return whole.groupby("image")[[name, "saliency"]].mean().reset_index()


def _message(table: pd.DataFrame) -> pb.DataTable:
    columns = [
        pb.DataColumn(name=str(name), numbers=cells.tolist())
        if cells.dtype.kind == "f"
        else pb.DataColumn(name=str(name), texts=cells.tolist())
        for name, cells in table.items()
    ]
    return pb.DataTable(name="the study", columns=columns)
