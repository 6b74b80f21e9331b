"""The detection service over gRPC."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import grpc
from google.longrunning.operations_proto_pb2 import Operation
from google.protobuf.message import Message

from seewhy.detection import batch, tasks
from seewhy.detection.audit import tasks as audit
from seewhy.detection.counterfactual import tasks as counterfactual
from seewhy.detection.counterfactual.blocks import BLOCK_COUNT
from seewhy.detection.explainer import Explainer
from seewhy.detection.faithfulness import tasks as faithfulness
from seewhy.detection.faithfulness.order import image_indices, map_names, settle
from seewhy.detection.messages import empty_response, options_from, provenance, settled_detection
from seewhy.detection.options import Plan
from seewhy.detection.queued import check_passes
from seewhy.detection.wire import summarise
from seewhy.errors import InvalidInputError, LimitError, NotFoundError
from seewhy.jobs.manager import Jobs
from seewhy.jobs.uploads import Upload
from seewhy.parallel import in_parallel
from seewhy.serving.server import Service
from seewhy.settings import Settings
from seewhy.v1 import detection_pb2 as pb
from seewhy.v1 import detection_pb2_grpc

_Context = grpc.ServicerContext
_Start = (
    pb.StartExplainRequest
    | pb.StartFaithfulnessRequest
    | pb.StartCounterfactualRequest
    | pb.StartAuditRequest
)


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
        plan = self._plan(request.detection, request.saliency)
        order = pb.ExplainJob(labels=request.labels, outline=empty_response(plan))
        return self._start(
            tasks.EXPLAIN, order, request, lambda names: len(names) * plan.passes_a_map
        )

    def StartFaithfulness(
        self, request: pb.StartFaithfulnessRequest, context: _Context
    ) -> Operation:
        plan, options = self._plan(request.detection), settle(request, self._settings)
        outline = pb.FaithfulnessResponse(
            detection=settled_detection(plan),
            faithfulness=options,
            provenance=provenance(plan, options.seed),
        )
        order = pb.FaithfulnessJob(
            labels=request.labels, map_sets=request.map_sets, outline=outline
        )
        each = len(map_names(options, request.map_sets)) * len(options.curves) * options.steps
        each += sum(saliency.mask_count for saliency in options.saliency)
        return self._start(
            faithfulness.NAME,
            order,
            request,
            lambda names: each * len(image_indices(names, request.map_sets)),
        )

    def StartCounterfactual(
        self, request: pb.StartCounterfactualRequest, context: _Context
    ) -> Operation:
        plan = self._plan(request.detection)
        outline = pb.CounterfactualResponse(
            detection=settled_detection(plan), provenance=provenance(plan, request.seed)
        )
        order = pb.CounterfactualJob(labels=request.labels, outline=outline)
        # How many hits there are is not known yet, so one an image is counted.
        return self._start(
            counterfactual.NAME, order, request, lambda names: len(names) * BLOCK_COUNT
        )

    def StartAudit(self, request: pb.StartAuditRequest, context: _Context) -> Operation:
        plan = self._plan(request.detection)
        most = (
            request.max_explained if request.HasField("max_explained") else audit.DEFAULT_EXPLAINED
        )
        if not request.labels:
            raise InvalidInputError("an audit needs labels, and none of the images has any")
        if most < 0:
            raise InvalidInputError(f"max explained is {most}; give 0 or more")
        outline = pb.AuditResponse(
            max_explained=most,
            detection=settled_detection(plan),
            provenance=provenance(plan, request.seed),
        )
        order = pb.AuditJob(labels=request.labels, outline=outline)
        return self._start(
            audit.NAME, order, request, lambda names: len(names) + most * audit.PASSES_A_FAILURE
        )

    def _plan(
        self, detection: pb.DetectionOptions, saliency: pb.SaliencyOptions | None = None
    ) -> Plan:
        return Explainer(
            options_from(detection, saliency or pb.SaliencyOptions()), self._settings
        ).plan

    def _start(
        self, kind: str, order: Message, request: _Start, passes: Callable[[list[str]], int]
    ) -> Operation:
        """`passes` says from the uploaded files' names how often the detector will run."""
        if request.validate_only:
            self._jobs.check_queue(kind)
            return Operation()
        if not request.upload:
            raise InvalidInputError("a job needs an upload; call JobService.Upload first")
        # A repeated request may name an upload that its job has used up; `start` knows which.
        with suppress(NotFoundError):
            files = Upload(self._jobs.store, request.upload).files()
            check_passes(passes([file.name for file in files]), self._settings)
        return self._jobs.start(kind, order, request.upload, request.request_id)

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
        check_passes(len(images) * explainer.plan.passes_a_map, self._settings)
        work = partial(batch.explain, explainer, with_maps=with_maps)

        def answer(image: pb.Image) -> pb.ImageResult:
            return batch.or_failure(image.name, batch.attempt(image, self._settings, work))

        results = in_parallel(self._pool, answer, images)
        response = empty_response(explainer.plan)
        response.images.extend(results)
        response.summary.CopyFrom(summarise(results))
        return response
