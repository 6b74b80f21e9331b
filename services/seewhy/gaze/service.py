"""The gaze service over gRPC."""

from collections.abc import Sequence
from functools import partial
from io import BytesIO

import grpc
from google.longrunning.operations_proto_pb2 import Operation

from seewhy.errors import InvalidInputError, LimitError
from seewhy.gaze import calls, tasks
from seewhy.gaze.analysis import analyze
from seewhy.gaze.messages import results
from seewhy.gaze.messages.options import attention_from, order_from, reading_from, with_defaults
from seewhy.gaze.reading.files import Source
from seewhy.jobs.manager import Jobs
from seewhy.serving.server import Service
from seewhy.settings import Settings
from seewhy.v1 import gaze_pb2 as pb
from seewhy.v1 import gaze_pb2_grpc

_Context = grpc.ServicerContext
_Start = (
    pb.StartReadRequest | pb.StartAnalyzeRequest | pb.StartScoreRequest | pb.StartAttentionRequest
)
_LONGEST_CALL_SECONDS = 60


def build(settings: Settings, jobs: Jobs) -> Service:
    add = gaze_pb2_grpc.add_GazeServiceServicer_to_server
    return Service("seewhy.v1.GazeService", add, Gaze(settings, jobs))


class Gaze(gaze_pb2_grpc.GazeServiceServicer):
    def __init__(self, settings: Settings, jobs: Jobs) -> None:
        self._settings, self._jobs = settings, jobs

    def Analyze(self, request: pb.AnalyzeRequest, context: _Context) -> pb.AnalyzeResponse:
        order = order_from(request.options)
        study, reading = calls.read_study(_sources(request.files), order, self._settings)
        found = analyze(
            study, order.models, order.grouping, self._settings.threads, check=self._check
        )
        response = results.outline(study, reading, with_defaults(request.options), found.spread)
        results.complete(response, found.summary, found.groups)
        clustering = found.groups.clustering if found.groups else None
        for j, fits in enumerate(found.fits):
            measures = found.entropies[j], found.log_likelihoods[j]
            response.stimuli.append(
                results.stimulus_result(study, j, fits, clustering, measures, order)
            )
        return response

    def Score(self, request: pb.ScoreRequest, context: _Context) -> pb.ScoreResponse:
        return calls.score_files(_sources(request.files), request.options, self._settings)

    def StartRead(self, request: pb.StartReadRequest, context: _Context) -> Operation:
        reading_from(request.options)
        return self._start(tasks.READ, request)

    def StartAnalyze(self, request: pb.StartAnalyzeRequest, context: _Context) -> Operation:
        order = order_from(request.options)
        if request.HasField("models") and request.models.fixed_regions != bool(
            order.models.regions
        ):
            raise InvalidInputError("give the same fixed regions, or none, as the saved models had")
        return self._start(tasks.ANALYZE, request)

    def StartScore(self, request: pb.StartScoreRequest, context: _Context) -> Operation:
        calls.scoring_from(request.options)
        return self._start(tasks.SCORE, request)

    def StartAttention(self, request: pb.StartAttentionRequest, context: _Context) -> Operation:
        reading_from(request.options.reading)
        attention_from(request.options)
        return self._start(tasks.ATTENTION, request)

    def _start(self, kind: str, request: _Start) -> Operation:
        if request.validate_only:
            self._jobs.check_queue(kind)
            return Operation()
        upload, request_id = request.upload, request.request_id
        if not upload:
            raise InvalidInputError("a job needs an upload; call JobService.Upload first")
        request.upload = request.request_id = ""
        return self._jobs.start(kind, request, upload, request_id)

    def _check(self, seconds: float) -> None:
        calls.check_work(seconds, self._settings)
        if seconds > _LONGEST_CALL_SECONDS:
            raise LimitError(
                f"this would take about {seconds:,.0f} processor seconds, "
                "too long for one call; use StartAnalyze"
            )


def _sources(files: Sequence[pb.GazeFile]) -> list[Source]:
    return [(f.name or f"file {n}", partial(BytesIO, f.data)) for n, f in enumerate(files, start=1)]
