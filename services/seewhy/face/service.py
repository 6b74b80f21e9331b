"""The face service over gRPC."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial

import grpc
from google.longrunning.operations_proto_pb2 import Operation
from google.protobuf.message import Message

from seewhy.errors import InvalidInputError, LimitError, NotFoundError
from seewhy.face import audit_job, messages, pairs, tasks
from seewhy.face.explanation import OutlinedPhoto
from seewhy.face.verifier import Verifier
from seewhy.jobs.kind import images_a_shard
from seewhy.jobs.manager import Jobs
from seewhy.jobs.uploads import Upload
from seewhy.parallel import in_parallel
from seewhy.serving.server import Service
from seewhy.settings import Settings
from seewhy.v1 import face_pb2 as pb
from seewhy.v1 import face_pb2_grpc
from seewhy.v1.face_options_pb2 import FaceImage, FaceRankingOptions

_Context = grpc.ServicerContext
_StartRequest = pb.StartVerifyFacesRequest | pb.StartRankConceptsRequest


def build(settings: Settings, jobs: Jobs) -> Service:
    add = face_pb2_grpc.add_FaceServiceServicer_to_server
    return Service("seewhy.v1.FaceService", add, Faces(settings, jobs))


class Faces(face_pb2_grpc.FaceServiceServicer):
    def __init__(self, settings: Settings, jobs: Jobs) -> None:
        self._settings, self._jobs = settings, jobs
        # One pool for every call, which bounds the decoded photos in memory.
        self._pool = ThreadPoolExecutor(settings.threads, thread_name_prefix="photo")

    def VerifyFaces(
        self, request: pb.VerifyFacesRequest, context: _Context
    ) -> pb.VerifyFacesResponse:
        if (count := len(request.images)) > (most := self._settings.max_call_images):
            raise LimitError(f"{count} photos is past a call's limit of {most}; start a job")
        pairs.check_names([image.name for image in request.images])
        verifier = Verifier(messages.options_from(request.options), self._settings, outlines=False)
        pairs.check_pairs(request, verifier)
        images, choices = {i.name: i for i in request.images}, pairs.choices(request.pairs)
        if len(choices) > 4 * most:
            raise LimitError(
                f"{len(choices)} faces is past a call's limit of {4 * most}; start a job"
            )

        def read(name: str) -> bytes:
            if name not in images:
                raise pairs.not_sent(name)
            return images[name].data

        entries = in_parallel(self._pool, partial(pairs.embed, verifier, read), choices)
        return pairs.score(verifier, request, dict(zip(choices, entries, strict=True)))

    def ExplainFaces(
        self, request: pb.ExplainFacesRequest, context: _Context
    ) -> pb.ExplainFacesResponse:
        options = messages.options_from(request.options)
        explain = messages.explain_options_from(request.explain)
        in_force = messages.explain_options_message(explain, options.regions)
        pasted = options.regions.numbers(request.paste)
        verifier = Verifier(options, self._settings)

        def outline(side: tuple[FaceImage, str, str]) -> OutlinedPhoto:
            image, face, otherwise = side
            return verifier.outline(image.data, face, image.name or otherwise)

        sides = (request.a, request.face_a, "image A"), (request.b, request.face_b, "image B")
        a, b = in_parallel(self._pool, outline, sides)
        explanation = verifier.explain(a, b, explain)
        response = messages.explanation_message(explanation, request.with_pictures)
        if pasted:
            after = verifier.explain_pasted(explanation, request.paste)
            names = [options.regions.names[n] for n in pasted if n not in a.hidden | b.hidden]
            response.pasted_regions.extend(names)
            response.after_paste.CopyFrom(
                messages.explanation_message(after, request.with_pictures)
            )
        response.options.CopyFrom(messages.options_message(verifier))
        response.explain.CopyFrom(in_force)
        response.provenance.CopyFrom(messages.provenance(verifier, explain.seed))
        return response

    def StartVerifyFaces(self, request: pb.StartVerifyFacesRequest, context: _Context) -> Operation:
        is_audit = request.HasField("audit")
        verifier = Verifier(messages.options_from(request.options), self._settings, is_audit)
        pairs.check_pairs(request, verifier)
        choices = pairs.choices(request.pairs)
        self._check_work(len(choices))
        work = pb.StartVerifyFacesRequest()
        work.CopyFrom(request)
        work.upload = work.request_id = ""
        order = pb.VerifyFacesJob(
            outline=pb.VerifyFacesResponse(
                options=messages.options_message(verifier),
                audit_options=audit_job.checked_options(request, verifier) if is_audit else None,
                provenance=messages.provenance(verifier),
            ),
            images=[name for name, _ in choices],
            faces=[face for _, face in choices],
            request=work.SerializeToString(deterministic=True),
            faces_a_shard=images_a_shard(len(choices)),
        )
        pairs.check_names(self._uploaded(request))
        return self._start(tasks.AUDIT if is_audit else tasks.VERIFY, order, request)

    def StartRankConcepts(
        self, request: pb.StartRankConceptsRequest, context: _Context
    ) -> Operation:
        options = messages.options_from(request.options)
        ranking = messages.ranking_options_from(request.ranking).filled(options.regions)
        self._check_work((len(self._uploaded(request)) or request.photo_count) * ranking.samples)
        verifier = Verifier(options, self._settings)
        outline = pb.RankConceptsResponse(
            options=messages.options_message(verifier),
            ranking_options=FaceRankingOptions(**asdict(ranking)),
            provenance=messages.provenance(verifier, ranking.seed),
        )
        return self._start(tasks.CONCEPTS, outline, request)

    def _uploaded(self, request: _StartRequest) -> list[str]:
        """Empty too where the upload is gone, as when a request is repeated after its job."""
        if request.validate_only:
            return []
        if not request.upload:
            raise InvalidInputError("a job needs an upload; call JobService.Upload first")
        try:
            names = [file.name for file in Upload(self._jobs.store, request.upload).files()]
        except NotFoundError:
            return []
        if not names:
            raise InvalidInputError("the upload has no photos; check that the files can be read")
        return names

    def _start(self, kind: str, order: Message, request: _StartRequest) -> Operation:
        if request.validate_only:
            self._jobs.check_queue(kind)
            return Operation()
        return self._jobs.start(kind, order, request.upload, request.request_id)

    def _check_work(self, embeddings: int) -> None:
        if embeddings > (most := self._settings.max_face_embeddings):
            raise LimitError(
                f"{embeddings:,} embeddings is past a job's limit of {most:,}; "
                "take fewer photos or samples, or raise SEEWHY_MAX_FACE_EMBEDDINGS"
            )
