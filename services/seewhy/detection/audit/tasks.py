"""The audit job: find every failure, draw those to explain, explain them, and collect."""

import json
from collections import defaultdict
from collections.abc import Collection
from functools import partial

import numpy as np
from google.rpc.status_pb2 import Status

from seewhy.detection import batch
from seewhy.detection.audit.auditor import audit_image, failures
from seewhy.detection.queued import Worker, groups
from seewhy.jobs.job import Job, pack_results
from seewhy.jobs.kind import JobKind, Stage
from seewhy.settings import Settings
from seewhy.v1 import detection_pb2 as pb

NAME = "detection.audit"
DEFAULT_EXPLAINED = 500
#: About what explaining one failure costs.
PASSES_A_FAILURE = 50
_DETECTING, _DRAWING, _EXPLAINING = range(3)


def kind(settings: Settings) -> JobKind:
    def group_count(job: Job) -> int:
        return len(_groups(job))

    stages = [
        Stage("detecting", group_count, partial(_detect, settings), 5),
        Stage("drawing", lambda _: 1, _draw, 0),
        Stage("explaining", lambda job: len(_drawn(job)), partial(_explain, settings), 20),
        Stage("collecting", group_count, _collect),
    ]
    return JobKind(NAME, stages, partial(_reduce, settings))


def _groups(job: Job) -> list[range]:
    return groups(len(job.upload.files()))


def _worker(settings: Settings, job: Job) -> Worker:
    order = job.request(pb.AuditJob)
    return Worker(settings, job, order.outline, order.labels)


def _audit(worker: Worker, index: int, explained: Collection[int]) -> pb.ImageAudit:
    explainer, seed = worker.explainer(), worker.outline.provenance.seed

    def audit(picture: batch.Picture) -> pb.ImageAudit:
        if not picture.labels:
            return pb.ImageAudit(image=batch.explain(explainer, picture, with_maps=False))
        result = audit_image(explainer, picture.pixels, picture.labels, explained, seed)
        batch.described(result.image, picture)
        return result

    result = worker.attempt(index, audit)
    if isinstance(result, Status):
        return pb.ImageAudit(image=batch.or_failure(worker.files[index].name, result))
    return result


def _detect(settings: Settings, job: Job, shard: int) -> bytes:
    worker = _worker(settings, job)
    audits = (_audit(worker, index, ()) for index in _groups(job)[shard])
    return pb.AuditResponse(images=audits).SerializeToString()


def _draw(job: Job, _: int) -> bytes:
    outline = job.request(pb.AuditJob).outline
    audits = (
        a for part in job.outputs(_DETECTING) for a in pb.AuditResponse.FromString(part).images
    )
    found = [(index, number) for index, audit in enumerate(audits) for number in failures(audit)]
    order = np.random.default_rng(outline.provenance.seed).permutation(len(found))
    drawn = defaultdict(list)
    for index, number in sorted(found[place] for place in order[: outline.max_explained]):
        drawn[index].append(number)
    return json.dumps(list(drawn.items())).encode()


def _drawn(job: Job) -> list[tuple[int, list[int]]]:
    """Each image that has failures to explain, with their numbers."""
    return list(json.loads(job.output(_DRAWING, 0)))


def _explain(settings: Settings, job: Job, shard: int) -> bytes:
    return _audit(_worker(settings, job), *_drawn(job)[shard]).SerializeToString()


def _collect(job: Job, shard: int) -> bytes:
    shards = {index: number for number, (index, _) in enumerate(_drawn(job))}
    plain = pb.AuditResponse.FromString(job.output(_DETECTING, shard)).images
    return pack_results(
        pb.ImageAudit.FromString(job.output(_EXPLAINING, shards[index]))
        if index in shards
        else audit
        for index, audit in zip(_groups(job)[shard], plain, strict=True)
    )


def _reduce(settings: Settings, job: Job) -> pb.AuditResponse:
    # SciPy's statistics take half a second to load, which no other job should pay.
    from seewhy.detection.audit.summary import summarise

    response = job.request(pb.AuditJob).outline
    audits = (pb.ImageAudit.FromString(result.value) for result in job.results())
    summarise(response, audits, _worker(settings, job).explainer().plan.classes)
    return response
