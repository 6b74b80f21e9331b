"""The statistics service over gRPC."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Any

import grpc

from seewhy import __version__
from seewhy.errors import InvalidInputError, LimitError
from seewhy.jobs.manager import Jobs
from seewhy.serving.server import Service
from seewhy.settings import Settings
from seewhy.stats.anova import anova
from seewhy.stats.choices import Correction
from seewhy.stats.correlation import correlate
from seewhy.stats.data import Source
from seewhy.stats.holm import holm_family, holm_table
from seewhy.stats.messages import fields_of, given, key_from, opened, trial_from
from seewhy.stats.power import Plan, power
from seewhy.stats.regression import regress
from seewhy.stats.scoring import score
from seewhy.stats.trial_tables import read_keys, read_trials
from seewhy.stats.ttest import ttest
from seewhy.v1 import stats_pb2 as pb
from seewhy.v1 import stats_pb2_grpc
from seewhy.v1.common_pb2 import Provenance
from seewhy.v1.stats_options_pb2 import PowerOptions
from seewhy.v1.stats_scoring_pb2 import ScoreTrialsOptions

_Context = grpc.ServicerContext
_OnTable = pb.AnovaRequest | pb.CompareMeansRequest | pb.RegressRequest | pb.CorrelateRequest
_PROVENANCE = Provenance(seewhy_version=__version__)
_ALPHA = 0.05
_DESIGNS = {n: name.removeprefix("DESIGN_").lower() for name, n in PowerOptions.Design.items()}
_CORRECTIONS = {ScoreTrialsOptions.Correction.Value(f"CORRECTION_{c.name}"): c for c in Correction}


def build(settings: Settings, jobs: Jobs) -> Service:
    add = stats_pb2_grpc.add_StatsServiceServicer_to_server
    return Service("seewhy.v1.StatsService", add, Stats(settings, jobs), holds_lock=True)


class Stats(stats_pb2_grpc.StatsServiceServicer):
    def __init__(self, settings: Settings, jobs: Jobs) -> None:
        self._max_rows, self._jobs = settings.max_table_rows, jobs

    def Anova(self, request: pb.AnovaRequest, context: _Context) -> pb.AnovaResponse:
        return pb.AnovaResponse(**self._run(anova, request, dv=""))

    def CompareMeans(
        self, request: pb.CompareMeansRequest, context: _Context
    ) -> pb.CompareMeansResponse:
        return pb.CompareMeansResponse(**self._run(ttest, request))

    def Regress(self, request: pb.RegressRequest, context: _Context) -> pb.RegressResponse:
        return pb.RegressResponse(**self._run(regress, request, dv="", predictors=()))

    def Correlate(self, request: pb.CorrelateRequest, context: _Context) -> pb.CorrelateResponse:
        return pb.CorrelateResponse(**self._run(correlate, request, columns=()))

    def Power(self, request: pb.PowerRequest, context: _Context) -> pb.PowerResponse:
        options = request.options
        fields = given(options)
        fields["design"] = _DESIGNS.get(options.design, "")
        effect_size, n, target = (fields.pop(name, None) for name in ("effect_size", "n", "power"))
        plan = Plan(**fields)
        if unused := sorted(fields.keys() - plan.settings().keys() - {"design"}):
            raise InvalidInputError(f"--{unused[0]} does not apply to this design; leave it out")
        result = power(plan, effect_size=effect_size, n=n, target=target)
        options.MergeFrom(PowerOptions(**plan.settings()))
        if result.solved_for != "power" and target is None:
            options.power = 0.8
        return pb.PowerResponse(**fields_of(result), options=options, provenance=_PROVENANCE)

    def Holm(self, request: pb.HolmRequest, context: _Context) -> pb.HolmResponse:
        alpha = request.alpha if request.HasField("alpha") else _ALPHA
        if not request.HasField("table"):
            self._check_size(len(request.p), "p values")
            result = holm_family(request.p, request.labels, alpha)
        elif request.p:
            raise InvalidInputError("give p values or a table, not both")
        else:
            with self._opened(request.table) as table:
                result = holm_table(table, request.p_column or "p", request.label_columns, alpha)
        return pb.HolmResponse(**fields_of(result), provenance=_PROVENANCE)

    def ScoreTrials(
        self, request: pb.ScoreTrialsRequest, context: _Context
    ) -> pb.ScoreTrialsResponse:
        options = request.options
        options.correction = options.correction or ScoreTrialsOptions.CORRECTION_LOG_LINEAR
        self._check_size(len(request.trials), "trials")
        keys, trials = [*map(key_from, request.keys)], [*map(trial_from, request.trials)]
        with ExitStack() as stack:
            tables = {
                name: stack.enter_context(self._opened(getattr(request, name)))
                for name in ("key_table", "trial_table")
                if request.HasField(name)
            }
            keys += read_keys(tables["key_table"]) if "key_table" in tables else []
            trials += read_trials(tables["trial_table"]) if "trial_table" in tables else []
        correction = _CORRECTIONS.get(options.correction, str(options.correction))
        fields = fields_of(score(keys, trials, correction=correction, per_trial=options.per_trial))
        for trial in fields["trials"]:
            trial["task"] = f"TASK_{trial['task'].upper()}"
        return pb.ScoreTrialsResponse(**fields, options=options, provenance=_PROVENANCE)

    def _run(self, method: Callable[..., Any], request: _OnTable, **unset: Any) -> dict[str, Any]:
        """`unset` holds the method's required arguments, so that it can name a missing one."""
        if not request.options.HasField("alpha"):
            request.options.alpha = _ALPHA
        with self._opened(request.table) as table:
            result = method(table, **unset | given(request.options))
        return {**fields_of(result), "options": request.options, "provenance": _PROVENANCE}

    def _opened(self, table: pb.DataTable) -> AbstractContextManager[Source]:
        return opened(table, self._jobs.store, self._max_rows)

    def _check_size(self, count: int, what: str) -> None:
        if count > self._max_rows:
            raise LimitError(
                f"there are more than {self._max_rows:,} {what}; raise SEEWHY_MAX_TABLE_ROWS"
            )
