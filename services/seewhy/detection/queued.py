"""What the detection service's jobs have in common."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Protocol

from google.rpc.status_pb2 import Status

from seewhy.detection import batch
from seewhy.detection.explainer import Explainer
from seewhy.detection.messages import options_from
from seewhy.errors import LimitError, NotReadyError
from seewhy.files.images import check_byte_count
from seewhy.jobs.job import Job
from seewhy.jobs.kind import images_a_shard
from seewhy.jobs.uploads import UploadedFile
from seewhy.settings import Settings
from seewhy.status import to_status
from seewhy.v1 import detection_pb2 as pb
from seewhy.v1.common_pb2 import Provenance


class _Outline(Protocol):
    @property
    def detection(self) -> pb.DetectionOptions: ...
    @property
    def provenance(self) -> Provenance: ...


@dataclass(frozen=True)
class Worker:
    """A job's detector and files, as one shard sees them."""

    settings: Settings
    job: Job
    outline: _Outline
    labels: Mapping[str, pb.Labels]

    @cached_property
    def files(self) -> list[UploadedFile]:
        return self.job.upload.files()

    def explainer(self, saliency: pb.SaliencyOptions | None = None) -> Explainer:
        options = options_from(self.outline.detection, saliency or pb.SaliencyOptions())
        explainer = Explainer(options, self.settings)
        if explainer.plan.model.sha256 != self.outline.provenance.model_sha256:
            raise NotReadyError(
                f"a worker has other weights for {explainer.plan.model.name} than the job was "
                "given; give all of them the same file, and start the job again"
            )
        return explainer

    def read(self, index: int) -> bytes:
        check_byte_count(self.files[index].name, self.files[index].size, self.settings)
        return self.job.upload.read(index)

    def attempt[ResultT](
        self, index: int, work: Callable[[batch.Picture], ResultT]
    ) -> ResultT | Status:
        name = self.files[index].name
        try:
            image = pb.Image(name=name, data=self.read(index), labels=self.labels.get(name))
        except LimitError as error:
            return to_status(error)
        return batch.attempt(image, self.settings, work)


def groups(count: int, group_count: int | None = None) -> list[range]:
    size = ceil(count / group_count) if group_count else images_a_shard(count)
    return [range(count)[start : start + size] for start in range(0, count, size)]


def check_passes(count: int, settings: Settings) -> None:
    if count > settings.max_detector_passes:
        raise LimitError(
            f"this would run the detector {count:,} times, past the limit of "
            f"{settings.max_detector_passes:,}; ask for less, or raise SEEWHY_MAX_DETECTOR_PASSES"
        )
