"""The counterfactual job: one shard an image."""

from functools import partial

from google.rpc.status_pb2 import Status

from seewhy.detection.batch import Picture
from seewhy.detection.counterfactual.blocks import counterfactuals
from seewhy.detection.queued import Worker
from seewhy.jobs.job import Job, pack_results
from seewhy.jobs.kind import JobKind, Stage
from seewhy.settings import Settings
from seewhy.v1 import detection_pb2 as pb

NAME = "detection.counterfactual"


def kind(settings: Settings) -> JobKind:
    perturbing = Stage("perturbing", lambda job: len(job.upload.files()), partial(_run, settings))
    return JobKind(NAME, [perturbing], _reduce)


def _run(settings: Settings, job: Job, index: int) -> bytes:
    order = job.request(pb.CounterfactualJob)
    worker = Worker(settings, job, order.outline, order.labels)
    explainer, seed = worker.explainer(), order.outline.provenance.seed

    def test(picture: Picture) -> pb.ImageCounterfactuals:
        targets = counterfactuals(explainer, picture.pixels, picture.labels, seed)
        height, width = picture.pixels.shape[:2]
        return pb.ImageCounterfactuals(
            sha256=picture.sha256, width=width, height=height, targets=targets
        )

    result = worker.attempt(index, test)
    result = pb.ImageCounterfactuals(error=result) if isinstance(result, Status) else result
    result.name = worker.files[index].name
    return pack_results([result])


def _reduce(job: Job) -> pb.CounterfactualResponse:
    response = job.request(pb.CounterfactualJob).outline
    for image in (pb.ImageCounterfactuals.FromString(result.value) for result in job.results()):
        blocks = [block for target in image.targets for block in target.blocks]
        response.image_count += 1
        response.failed_count += image.HasField("error")
        response.target_count += len(image.targets)
        response.block_count += len(blocks)
        response.changed_count += sum(block.changed for block in blocks)
    return response
