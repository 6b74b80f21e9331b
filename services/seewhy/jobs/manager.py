"""What a service, or its caller, can do with jobs."""

import hashlib
import hmac
import re
import threading
import time
import uuid
from contextlib import suppress

from google.longrunning.operations_proto_pb2 import Operation
from google.protobuf.message import Message
from structlog.contextvars import get_contextvars

from seewhy.cancellation import checkpoint
from seewhy.errors import (
    CancelledError,
    InvalidInputError,
    NotFoundError,
    NotReadyError,
    OverloadedError,
    SeewhyError,
)
from seewhy.jobs.callers import LOCAL, current_caller
from seewhy.jobs.job import Job, Record, no_such_job
from seewhy.jobs.runner import Runner
from seewhy.jobs.uploads import Upload
from seewhy.status import to_status


class Jobs:
    """The jobs of the caller in hand. Another's job is answered for as one that does not exist."""

    def __init__(self, runner: Runner, max_queued_shards: int | None = None) -> None:
        self.runner, self.store = runner, runner.store
        self._max_queued_shards, self._leaving = max_queued_shards, threading.Event()

    def start(
        self, kind: str, request: Message, upload: str = "", request_id: str = ""
    ) -> Operation:
        """Accept a job. `request` is what its shards read, without upload name or request id."""
        job_id = _job_id(request_id) if request_id else uuid.uuid4().hex
        if not self.store.has(f"jobs/{job_id}/job.json"):
            job = Job(self.store, job_id, self._record(kind, request, upload))
            if self._accept(job, request):
                return self.operation(job)
        return self.operation(self._same_job(job_id, kind, request, upload))

    def check_queue(self, kind: str) -> None:
        """Raise `UnavailableError` if a job of this kind could not be queued now."""
        depth = self.runner.depth(queue := kind.partition(".")[0])
        if self._max_queued_shards and depth >= self._max_queued_shards:
            raise OverloadedError(
                f"the {queue} queue is full, with {depth:,} shards waiting; try again later, "
                "add workers, or raise SEEWHY_MAX_QUEUED_SHARDS"
            )

    def find(self, name: str) -> Job:
        """The job named "operations/ID"."""
        if not (match := re.fullmatch(r"operations/([0-9a-f]{32})", name)):
            raise NotFoundError(f"there is no job {name!r}; a job's name is operations/ID")
        job = Job.load(self.store, match[1])
        if job.record.caller != current_caller():
            raise no_such_job(job.id)
        return job

    def all(self) -> list[Job]:
        """Newest first."""
        jobs = []
        for job_id in self.store.names("jobs"):
            with suppress(NotFoundError, NotReadyError):
                jobs.append(self.find(f"operations/{job_id}"))
        return sorted(jobs, key=lambda job: -job.record.created)

    def operation(self, job: Job) -> Operation:
        if ending := job.ending() or self.runner.noted_ending(job):
            return ending
        progress = job.progress()
        # Had it ended meanwhile, the files that show progress would have been going.
        return job.ending() or progress

    def wait(self, job: Job, seconds: float) -> Operation:
        """Return when the job ends, or after this long. A job that has stalled is picked up."""
        start = time.monotonic()
        if not job.is_over() and not self.runner.noted_ending(job):
            self.runner.resume(job)
        while not job.is_over() and not self.runner.noted_ending(job):
            waited = time.monotonic() - start
            if waited >= seconds or self._leaving.is_set():
                break
            checkpoint()
            # Looking costs processor time, so an older job is looked at less often.
            age = max(waited, time.time() - job.record.created)
            time.sleep(min(0.005 + age / 50, 0.25, seconds - waited))
        return self.operation(self.find(job.name))

    def end_waits(self) -> None:
        """Have every wait return now, so that its caller can ask another server."""
        self._leaving.set()

    def cancel(self, job: Job) -> None:
        job.end(job.ended_with(to_status(CancelledError("the job was cancelled"))))

    def _record(self, kind: str, request: Message, upload: str) -> Record:
        stages = self.runner.find_kind(kind).stages
        return Record(
            kind=kind,
            stage_names=[stage.name for stage in stages],
            stage_weights=[stage.weight for stage in stages],
            upload=upload,
            request_digest=_digest(kind.encode() + request.SerializeToString(deterministic=True)),
            upload_digest=self._upload_digest(upload),
            request_id=get_contextvars().get("request_id", ""),
            created=time.time(),
            keep_seconds=self.runner.settings.result_days * 86_400,
            caller=current_caller(),
        )

    def _upload_digest(self, upload: str) -> str:
        files = Upload(self.store, upload).files() if upload else []
        return _digest(repr([(file.name, file.sha256) for file in files]).encode())

    def _accept(self, job: Job, request: Message) -> bool:
        """False if another call has just started this job. On an error the upload stays."""
        self.check_queue(job.record.kind)
        if job.record.upload:
            job.upload.claim(job.id)
        try:
            if not job.create(request):
                return False
            self.runner.advance(job)
        except SeewhyError:
            with suppress(SeewhyError):
                self.store.remove(job.key())
                if job.record.upload:
                    job.upload.release()
            raise
        return True

    def _same_job(self, job_id: str, kind: str, request: Message, upload: str) -> Job:
        job = self.find(f"operations/{job_id}")
        is_new_upload = upload not in ("", job.record.upload)
        asked = self._record(kind, request, upload if is_new_upload else "")
        if asked.request_digest != job.record.request_digest or (
            is_new_upload and asked.upload_digest != job.record.upload_digest
        ):
            raise InvalidInputError(
                f"this request id started {job.name}, with other inputs or options; use a new id"
            )
        if is_new_upload and (spare := Upload(self.store, upload)).owner() in (None, job_id):
            spare.delete()
        return job


def _job_id(request_id: str) -> str:
    """Callers that choose the same request id get different jobs."""
    if (caller := current_caller()) == LOCAL:
        return _digest(request_id.encode())
    return hmac.new(caller.encode(), request_id.encode(), "sha512").hexdigest()[:32]


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
