"""The detection service's queued work."""

from functools import partial

from seewhy.detection import batch
from seewhy.detection.explainer import Explainer
from seewhy.detection.messages import options_from
from seewhy.detection.wire import summarise
from seewhy.errors import LimitError, NotReadyError
from seewhy.files.images import check_byte_count
from seewhy.jobs.job import Job, pack_results
from seewhy.jobs.kind import JobKind, Stage
from seewhy.jobs.uploads import UploadedFile
from seewhy.settings import Settings
from seewhy.v1 import detection_pb2 as pb

EXPLAIN = "detection.explain"


def kinds(settings: Settings) -> list[JobKind]:
    explaining = Stage("explaining", _shard_count, partial(_explain_shard, settings))
    return [JobKind(EXPLAIN, [explaining], _reduce)]


def _shard_starts(image_count: int) -> range:
    # Small shards share a short job out evenly, and larger ones keep a long job's queue short.
    return range(0, image_count, min(2 + image_count // 100, 16))


def _shard_count(job: Job) -> int:
    return len(_shard_starts(len(job.upload.files())))


def _explain_shard(settings: Settings, job: Job, shard: int) -> bytes:
    order, files = job.request(pb.ExplainJob), job.upload.files()
    explainer = Explainer(options_from(order.outline.detection, order.outline.saliency), settings)
    if explainer.plan.model.sha256 != order.outline.provenance.model_sha256:
        raise NotReadyError(
            f"a worker has other weights for {explainer.plan.model.name} than the job was given; "
            "give all of them the same file, and start the job again"
        )

    def explain(index: int, file: UploadedFile) -> pb.ImageResult:
        try:
            check_byte_count(file.name, file.size, settings)
        except LimitError as error:
            return batch.failed(file.name, error)
        data, labels = job.upload.read(index), order.labels.get(file.name)
        return batch.process(explainer, pb.Image(name=file.name, data=data, labels=labels))

    starts = _shard_starts(len(files))
    indices = range(len(files))[starts[shard] : starts[shard] + starts.step]
    return pack_results(explain(index, files[index]) for index in indices)


def _reduce(job: Job) -> pb.ExplainResponse:
    response = job.request(pb.ExplainJob).outline
    response.summary.CopyFrom(summarise(pb.ImageResult.FromString(r.value) for r in job.results()))
    return response
