"""The detection service's queued work."""

from functools import partial

from seewhy.detection import batch
from seewhy.detection.audit import tasks as audit
from seewhy.detection.counterfactual import tasks as counterfactual
from seewhy.detection.faithfulness import tasks as faithfulness
from seewhy.detection.queued import Worker, groups
from seewhy.detection.wire import summarise
from seewhy.jobs.job import Job, pack_results
from seewhy.jobs.kind import JobKind, Stage
from seewhy.settings import Settings
from seewhy.v1 import detection_pb2 as pb

EXPLAIN = "detection.explain"


def kinds(settings: Settings) -> list[JobKind]:
    explaining = Stage("explaining", lambda job: len(_shards(job)), partial(_explain, settings))
    others = (module.kind(settings) for module in (faithfulness, counterfactual, audit))
    return [JobKind(EXPLAIN, [explaining], _reduce), *others]


def _shards(job: Job) -> list[range]:
    count, method = len(job.upload.files()), job.request(pb.ExplainJob).outline.saliency.method
    is_slow = method == pb.SaliencyOptions.METHOD_D_RISE
    # A job that is under way keeps the shards that it was planned with.
    return groups(count, count if is_slow else job.shard_count(0))


def _explain(settings: Settings, job: Job, shard: int) -> bytes:
    order = job.request(pb.ExplainJob)
    worker = Worker(settings, job, order.outline, order.labels)
    explain = partial(batch.explain, worker.explainer(order.outline.saliency))
    return pack_results(
        batch.or_failure(worker.files[index].name, worker.attempt(index, explain))
        for index in _shards(job)[shard]
    )


def _reduce(job: Job) -> pb.ExplainResponse:
    response = job.request(pb.ExplainJob).outline
    response.summary.CopyFrom(summarise(pb.ImageResult.FromString(r.value) for r in job.results()))
    return response
