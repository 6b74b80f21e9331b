"""A job as it lies in the store, which alone says how far it has come.

jobs/ID/job.json        the record
        request.pb      what was asked; deleted at the end
        stages/N/count  how many shards stage N has
        stages/N/out/K  the output of shard K; only the last stage's outlive the job
        tries/N-K       how often that shard has started without ending
        end.pb          the finished operation; the first one written stands
"""

import json
import time
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from io import BytesIO

from google.longrunning.operations_proto_pb2 import Operation
from google.protobuf import proto
from google.protobuf.any_pb2 import Any
from google.protobuf.message import Message
from google.rpc import code_pb2
from google.rpc.status_pb2 import Status

from seewhy.errors import NotFoundError, NotReadyError, StorageError
from seewhy.jobs.callers import LOCAL
from seewhy.jobs.store import Store
from seewhy.jobs.uploads import Upload
from seewhy.v1.jobs_pb2 import JobMetadata

FORMAT = 2


@dataclass(frozen=True)
class Record:
    kind: str
    stage_names: list[str]
    stage_weights: list[float]
    upload: str
    request_digest: str
    upload_digest: str
    request_id: str
    created: float
    keep_seconds: float
    # Format 1 has no caller.
    caller: str = LOCAL


@dataclass(frozen=True)
class Job:
    store: Store
    id: str
    record: Record

    @classmethod
    def load(cls, store: Store, job_id: str) -> Job:
        stored = store.read_if_present(f"jobs/{job_id}/job.json")
        if stored is None:
            raise no_such_job(job_id)
        fields = json.loads(stored)
        if fields.pop("format") > FORMAT:
            raise NotReadyError(f"a later seewhy made operations/{job_id}; upgrade to read it")
        return cls(store, job_id, Record(**fields))

    def create(self, request: Message) -> bool:
        """Store the job, unless one with this id exists."""
        self.store.create(self.key("request.pb"), request.SerializeToString())
        record = json.dumps({"format": FORMAT, **asdict(self.record)})
        return self.store.create(self.key("job.json"), record.encode())

    @property
    def name(self) -> str:
        return f"operations/{self.id}"

    @property
    def queue(self) -> str:
        return self.record.kind.partition(".")[0]

    @property
    def upload(self) -> Upload:
        return Upload(self.store, self.record.upload, self.record.caller)

    def key(self, *parts: str | int) -> str:
        return "/".join(map(str, ("jobs", self.id, *parts)))

    def request[MessageT: Message](self, kind: type[MessageT]) -> MessageT:
        return kind.FromString(self.store.read(self.key("request.pb")))

    def shard_count(self, stage: int) -> int | None:
        """None until the stage before has ended."""
        count = self.store.read_if_present(self.key("stages", stage, "count"))
        return None if count is None else int(count)

    def finished_shards(self, stage: int) -> set[int]:
        return {int(name) for name in self.store.names(self.key("stages", stage, "out"))}

    def output_key(self, stage: int, shard: int) -> str:
        return self.key("stages", stage, "out", shard)

    def output(self, stage: int, shard: int) -> bytes:
        return self.store.read(self.output_key(stage, shard))

    def outputs(self, stage: int) -> Iterator[bytes]:
        """The outputs of a finished stage, in order, read one at a time."""
        count = int(self.store.read(self.key("stages", stage, "count")))
        return (self.output(stage, shard) for shard in range(count))

    def results(self) -> Iterator[Any]:
        """The messages that the last stage packed with `pack_results`."""
        for output in self.outputs(len(self.record.stage_names) - 1):
            stream = BytesIO(output)
            while (result := proto.parse_length_prefixed(Any, stream)) is not None:
                yield result

    def is_over(self) -> bool:
        """Whether it has ended or been deleted."""
        return self.store.has(self.key("end.pb")) or not self.store.has(self.key("job.json"))

    def ending(self) -> Operation | None:
        stored = self.store.read_if_present(self.key("end.pb"))
        return None if stored is None else Operation.FromString(stored)

    def progress(self) -> Operation:
        """The operation of a job that has not ended."""
        metadata, weights = self._metadata(), self.record.stage_weights
        for stage, name in enumerate(self.record.stage_names):
            count, finished = self.shard_count(stage), len(self.finished_shards(stage))
            metadata.stage = name
            metadata.progress += weights[stage] / sum(weights) * finished / (count or 1)
            if count is None or finished < count:
                break
        started = metadata.progress > 0 or self.store.names(self.key("tries"))
        metadata.state = JobMetadata.STATE_RUNNING if started else JobMetadata.STATE_QUEUED
        return Operation(name=self.name, metadata=_packed(metadata))

    def ended_with(self, outcome: Message) -> Operation:
        """The operation of this job, were it to end now with this response or error status."""
        metadata, operation = self._metadata(), Operation(name=self.name, done=True)
        metadata.end_time.FromNanoseconds(now := time.time_ns())
        metadata.expire_time.FromNanoseconds(now + int(self.record.keep_seconds * 1e9))
        if isinstance(outcome, Status):
            operation.error.CopyFrom(outcome)
            cancelled = outcome.code == code_pb2.CANCELLED
            metadata.state = JobMetadata.STATE_CANCELLED if cancelled else JobMetadata.STATE_FAILED
        else:
            operation.response.Pack(outcome)
            metadata.state, metadata.progress = JobMetadata.STATE_SUCCEEDED, 1
        operation.metadata.Pack(metadata)
        return operation

    def end(self, operation: Operation) -> None:
        try:
            self.store.create(self.key("end.pb"), operation.SerializeToString())
        except StorageError:
            if not operation.HasField("error") or self.is_over():
                raise
            # On a full disk, the inputs of a job that has failed make room for saying so.
            self._remove_working_files(keep_results=False)
            self.store.create(self.key("end.pb"), operation.SerializeToString())
        self.tidy()

    def tidy(self) -> None:
        """Remove what a job that is over no longer needs, such as a late shard's output."""
        if not self.store.has(self.key("job.json")):
            self.store.remove(self.key())
        elif ending := self.ending():
            self._remove_working_files(keep_results=ending.HasField("response"))

    def delete(self) -> None:
        # The record goes first: running shards watch it, and then stop.
        self.store.remove(self.key("job.json"))
        self._remove_working_files(keep_results=False)
        self.store.remove(self.key())

    def _remove_working_files(self, keep_results: bool) -> None:
        if self.record.upload:
            self.upload.delete()
        self.store.remove(self.key("tries"))
        for stage in range(len(self.record.stage_names) + 1):
            if not (keep_results and stage == len(self.record.stage_names) - 1):
                self.store.remove(self.key("stages", stage))
        # Last, since the janitor takes its presence as a sign that tidying was cut short.
        self.store.remove(self.key("request.pb"))

    def _metadata(self) -> JobMetadata:
        metadata = JobMetadata(kind=self.record.kind)
        metadata.create_time.FromNanoseconds(int(self.record.created * 1e9))
        return metadata


def no_such_job(job_id: str) -> NotFoundError:
    return NotFoundError(f"there is no job operations/{job_id}; it may have expired")


def pack_results(results: Iterable[Message]) -> bytes:
    """The output of a last-stage shard. Each message must fit in one gRPC message."""
    stream = BytesIO()
    for result in results:
        proto.serialize_length_prefixed(_packed(result), stream)
    return stream.getvalue()


def _packed(message: Message) -> Any:
    packed = Any()
    packed.Pack(message)
    return packed
