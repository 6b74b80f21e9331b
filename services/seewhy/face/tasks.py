"""The face service's queued work."""

from collections.abc import Callable
from functools import partial
from itertools import chain

from seewhy.cancellation import checkpoint
from seewhy.errors import InvalidInputError, NotReadyError
from seewhy.face import audit_job, pairs
from seewhy.face.concepts import borda_count
from seewhy.face.messages import options_from, photo_message, ranking_options_from
from seewhy.face.verifier import Verifier
from seewhy.files.images import check_byte_count
from seewhy.jobs.job import Job, pack_results
from seewhy.jobs.kind import JobKind, Stage
from seewhy.settings import Settings
from seewhy.status import to_status
from seewhy.v1 import face_pb2 as pb
from seewhy.v1.face_results_pb2 import FacePairResult, PhotoImportances

VERIFY, AUDIT, CONCEPTS = "face.verify", "face.audit", "face.concepts"
_EMBEDDED, _SCORED, _DRAWN, _EXPLAINED = range(4)
_PAIRS_A_SHARD = 4


def kinds(settings: Settings) -> list[JobKind]:
    scoring = [
        Stage("finding faces", _face_shards, partial(_embed, settings), weight=20),
        Stage("scoring", _one, partial(_score, settings)),
    ]
    auditing = [
        Stage("drawing pairs", _one, _draw),
        Stage("explaining", _pair_shards, partial(_explain, settings), weight=30),
    ]
    listing = Stage("listing", _one, lambda job, _: pack_results(_results(job).pairs))
    ranking = Stage("weighing regions", _photo_count, partial(_weigh, settings))
    return [
        JobKind(VERIFY, [*scoring, listing], _summarise),
        JobKind(AUDIT, [*scoring, *auditing, listing], _summarise),
        JobKind(CONCEPTS, [ranking], _rank),
    ]


def _one(_: Job) -> int:
    return 1


def _verifier(
    settings: Settings, outline: pb.VerifyFacesResponse | pb.RankConceptsResponse, outlines: bool
) -> Verifier:
    verifier = Verifier(options_from(outline.options), settings, outlines)
    if verifier.model.sha256 != outline.provenance.model_sha256:
        raise NotReadyError(
            f"a worker's {verifier.model.name} is not the one that the job began with; "
            "give all workers the same file, and start the job again"
        )
    return verifier


def _reader(settings: Settings, job: Job) -> Callable[[str], bytes]:
    files = {file.name: (index, file.size) for index, file in enumerate(job.upload.files())}

    def read(name: str) -> bytes:
        checkpoint()
        if name not in files:
            raise pairs.not_sent(name)
        index, size = files[name]
        check_byte_count(name, size, settings)
        return job.upload.read(index)

    return read


def _parts(order: pb.VerifyFacesJob) -> list[slice]:
    size = order.faces_a_shard or 16
    return [slice(start, start + size) for start in range(0, len(order.images), size)]


def _face_shards(job: Job) -> int:
    return len(_parts(job.request(pb.VerifyFacesJob)))


def _embed(settings: Settings, job: Job, shard: int) -> bytes:
    order, read = job.request(pb.VerifyFacesJob), _reader(settings, job)
    verifier = _verifier(settings, order.outline, outlines=False)
    part = _parts(order)[shard]
    choices = zip(order.images[part], order.faces[part], strict=True)
    entries = [pairs.embed(verifier, read, choice) for choice in choices]
    return pb.EmbeddedFaces(entries=entries).SerializeToString()


def _score(settings: Settings, job: Job, _: int) -> bytes:
    order = job.request(pb.VerifyFacesJob)
    found = chain.from_iterable(
        pb.EmbeddedFaces.FromString(output).entries for output in job.outputs(_EMBEDDED)
    )
    entries = dict(zip(zip(order.images, order.faces, strict=True), found, strict=True))
    request = pb.StartVerifyFacesRequest.FromString(order.request)
    response = pairs.score(_verifier(settings, order.outline, outlines=False), request, entries)
    if order.outline.HasField("audit_options"):
        response.audit_options.CopyFrom(order.outline.audit_options)
        response.provenance.seed = response.audit_options.seed
    return response.SerializeToString()


def _draw(job: Job, _: int) -> bytes:
    scored = pb.VerifyFacesResponse.FromString(job.output(_SCORED, 0))
    drawn = [scored.pairs[i] for i in audit_job.draw(scored.pairs, scored.audit_options)]
    return pb.VerifyFacesResponse(pairs=drawn).SerializeToString()


def _drawn(job: Job) -> list[FacePairResult]:
    return list(pb.VerifyFacesResponse.FromString(job.output(_DRAWN, 0)).pairs)


def _pair_shards(job: Job) -> int:
    return max(1, -(-len(_drawn(job)) // _PAIRS_A_SHARD))


def _explain(settings: Settings, job: Job, shard: int) -> bytes:
    verifier = _verifier(settings, job.request(pb.VerifyFacesJob).outline, outlines=True)
    part, read = _drawn(job)[shard * _PAIRS_A_SHARD :][:_PAIRS_A_SHARD], _reader(settings, job)
    explained = [audit_job.explain(verifier, read, pair) for pair in part]
    return pb.VerifyFacesResponse(pairs=explained).SerializeToString()


def _results(job: Job) -> pb.VerifyFacesResponse:
    response = pb.VerifyFacesResponse.FromString(job.output(_SCORED, 0))
    if response.HasField("audit_options"):
        explained = chain.from_iterable(
            pb.VerifyFacesResponse.FromString(output).pairs for output in job.outputs(_EXPLAINED)
        )
        drawn = audit_job.draw(response.pairs, response.audit_options)
        for index, result in zip(drawn, explained, strict=True):
            response.pairs[index].MergeFrom(result)
    return response


def _summarise(job: Job) -> pb.VerifyFacesResponse:
    response = _results(job)
    if response.HasField("audit_options"):
        response.audit.extend(audit_job.summarise(response.pairs, response.audit_options))
    response.ClearField("pairs")
    return response


def _photo_count(job: Job) -> int:
    return len(job.upload.files())


def _weigh(settings: Settings, job: Job, shard: int) -> bytes:
    outline, file = job.request(pb.RankConceptsResponse), job.upload.files()[shard]
    verifier = _verifier(settings, outline, outlines=True)
    result = PhotoImportances(name=file.name)
    try:
        check_byte_count(file.name, file.size, settings)
        photo = verifier.outline(job.upload.read(shard), name=file.name)
    except InvalidInputError as error:
        result.error.CopyFrom(to_status(error))
    else:
        options = ranking_options_from(outline.ranking_options)
        result.importances.update(verifier.importances(photo, options))
        result.photo.CopyFrom(photo_message(photo))
    return pack_results([result])


def _rank(job: Job) -> pb.RankConceptsResponse:
    response = job.request(pb.RankConceptsResponse)
    photos = [PhotoImportances.FromString(result.value) for result in job.results()]
    votes = [photo.importances for photo in photos if not photo.HasField("error")]
    if not votes:
        raise InvalidInputError(f"no photo can be used. {photos[0].error.message}")
    response.photo_count, response.failed_count = len(photos), len(photos) - len(votes)
    points = borda_count(votes, options_from(response.options).regions.names)
    for name in points:
        response.ranking.add(name=name, points=points[name])
    response.concepts.extend(list(points)[: response.ranking_options.top])
    return response
