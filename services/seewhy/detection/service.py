"""The detection service over gRPC."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import grpc
from google.longrunning.operations_proto_pb2 import Operation

from seewhy.detection import batch, tasks
from seewhy.detection.explainer import Explainer
from seewhy.detection.messages import empty_response, options_from
from seewhy.detection.wire import summarise
from seewhy.errors import InvalidInputError, LimitError
from seewhy.jobs.manager import Jobs
from seewhy.parallel import in_parallel
from seewhy.serving.server import Service
from seewhy.settings import Settings
from seewhy.v1 import detection_pb2 as pb
from seewhy.v1 import detection_pb2_grpc

_Context = grpc.ServicerContext


def build(settings: Settings, jobs: Jobs) -> Service:
    add = detection_pb2_grpc.add_DetectionServiceServicer_to_server
    return Service("seewhy.v1.DetectionService", add, Detection(settings, jobs))


class Detection(detection_pb2_grpc.DetectionServiceServicer):
    def __init__(self, settings: Settings, jobs: Jobs) -> None:
        self._settings, self._jobs = settings, jobs
        # Shared by all calls, so it also bounds how many decoded images are in memory.
        self._pool = ThreadPoolExecutor(settings.threads, thread_name_prefix="image")

    def Detect(self, request: pb.DetectRequest, context: _Context) -> pb.DetectResponse:
        found = self._answer(request.images, request.detection, None)
        return pb.DetectResponse(
            images=found.images,
            summary=found.summary,
            detection=found.detection,
            provenance=found.provenance,
        )

    def Explain(self, request: pb.ExplainRequest, context: _Context) -> pb.ExplainResponse:
        return self._answer(request.images, request.detection, request.saliency)

    def StartExplain(self, request: pb.StartExplainRequest, context: _Context) -> Operation:
        explainer = Explainer(options_from(request.detection, request.saliency), self._settings)
        if request.validate_only:
            self._jobs.check_queue(tasks.EXPLAIN)
            return Operation()
        if not request.upload:
            raise InvalidInputError("StartExplain needs an upload; call JobService.Upload first")
        order = pb.ExplainJob(labels=request.labels, outline=empty_response(explainer.plan))
        return self._jobs.start(tasks.EXPLAIN, order, request.upload, request.request_id)

    def _answer(
        self,
        images: Sequence[pb.Image],
        detection: pb.DetectionOptions,
        saliency: pb.SaliencyOptions | None,
    ) -> pb.ExplainResponse:
        if not images:
            raise InvalidInputError("the request has no images")
        if len(images) > (most := self._settings.max_call_images):
            raise LimitError(f"{len(images)} images is past a call's limit of {most}; start a job")
        options = options_from(detection, saliency or pb.SaliencyOptions())
        explainer, with_maps = Explainer(options, self._settings), saliency is not None
        results = in_parallel(self._pool, lambda i: batch.process(explainer, i, with_maps), images)
        response = empty_response(explainer.plan)
        response.images.extend(results)
        response.summary.CopyFrom(summarise(results))
        return response
