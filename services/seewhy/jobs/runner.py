"""Moves jobs on, shard by shard. Subclasses only decide where a shard runs."""

import logging
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

from google.longrunning.operations_proto_pb2 import Operation
from google.rpc.code_pb2 import Code
from structlog.contextvars import bound_contextvars

from seewhy.cancellation import cancelled_when, checkpoint
from seewhy.errors import CancelledError, NotFoundError, SeewhyError, StorageError, UnavailableError
from seewhy.jobs.job import Job
from seewhy.jobs.kind import FindKind
from seewhy.jobs.store import Store
from seewhy.monitoring.metrics import SHARD_SECONDS, SHARDS
from seewhy.settings import Settings
from seewhy.status import to_status

_log = logging.getLogger(__name__)
_MAX_TRIES = 3
# A server that is down comes back by itself; a full disk seldom does.
_STORE_PATIENCE_SECONDS = 20


class Runner(ABC):
    """Stage number `len(stages)` is the reduction, which has one shard and ends the job."""

    def __init__(self, settings: Settings, find_kind: FindKind) -> None:
        self.settings, self.find_kind = settings, find_kind
        self.store = Store(settings.data_dir)
        self.stopping = threading.Event()
        # The queues whose jobs this process may plan, if it need not have every service's code.
        self.only_queues: Collection[str] | None = None

    @abstractmethod
    def is_sent(self, job: Job, stage: int) -> bool:
        """Whether this stage's shards are known to be on their way."""

    @abstractmethod
    def send(self, job: Job, stage: int, shards: Sequence[int]) -> None:
        """Have `run_shard` called for each, unless the stage is sent already."""

    @abstractmethod
    def note_ending(self, job: Job, ending: Operation) -> None:
        """Hold a job's failure while the store refuses it."""

    @abstractmethod
    def noted_ending(self, job: Job) -> Operation | None: ...

    @abstractmethod
    def depth(self, queue: str) -> int:
        """How many shards wait."""

    def close(self) -> None:
        self.stopping.set()

    def advance(self, job: Job) -> None:
        """See that the first unfinished stage is under way. Safe to call at any time."""
        for stage in range(len(job.record.stage_names) + 1):
            if job.store.has(job.key("stages", stage + 1, "count")):
                continue
            count = job.shard_count(stage)
            if count is None:
                count = self._plan(job, stage)
            # Shards start in order, so one look at the last spares most listings.
            is_sent = self.is_sent(job, stage)
            if is_sent and not job.store.has(job.output_key(stage, count - 1)):
                return
            if waiting := sorted(set(range(count)) - job.finished_shards(stage)):
                if not is_sent:
                    self.send(job, stage, waiting)
                return

    def resume(self, job: Job) -> None:
        """Pick up a job that has not ended, whatever befell it."""
        if noted := self.noted_ending(job):
            job.end(noted)
            return
        if self.only_queues is not None and job.queue not in self.only_queues:
            return
        try:
            self.advance(job)
        except StorageError, UnavailableError:
            raise
        except SeewhyError as error:
            self.fail(job, error)
        # It may have ended meanwhile, and then the plan just written must go too.
        job.tidy()

    def run_shard(self, job_id: str, stage: int, shard: int) -> None:
        """Run a shard unless it is done, and then move the job on. A failure ends the job."""
        try:
            job = Job.load(self.store, job_id)
        except NotFoundError:
            return
        if job.is_over() or self.noted_ending(job):
            return
        start, failure = time.perf_counter(), None
        context = bound_contextvars(request_id=job.record.request_id, job=job.name)
        with context, cancelled_when(self._watch(job)):
            try:
                self._patiently(lambda: self._compute(job, stage, shard))
                self._patiently(lambda: job.tidy() if job.is_over() else self.advance(job))
            except SeewhyError as error:
                failure = error
            except Exception:
                _log.exception("unexpected error")
                failure = SeewhyError(f"internal error; the log has it under {job.name}")
            if isinstance(failure, CancelledError):
                job.tidy()
            elif failure:
                self.fail(job, failure)
            code = Code.Name(to_status(failure).code) if failure else "OK"
            seconds = round(time.perf_counter() - start, 4)
            SHARDS.labels(job.record.kind, code).inc()
            SHARD_SECONDS.labels(job.record.kind).observe(seconds)
            facts = {"stage": stage, "shard": shard, "code": code, "seconds": seconds}
            _log.info("shard", extra=facts)

    def fail(self, job: Job, error: SeewhyError) -> None:
        ending = job.ended_with(to_status(error))
        try:
            job.end(ending)
        except StorageError, UnavailableError:
            self.note_ending(job, ending)

    def _plan(self, job: Job, stage: int) -> int:
        stages = self.find_kind(job.record.kind).stages
        count = stages[stage].count(job) if stage < len(stages) else 1
        job.store.write(job.key("stages", stage, "count"), str(count).encode())
        return count

    def _compute(self, job: Job, stage: int, shard: int) -> None:
        if job.store.has(job.output_key(stage, shard)):
            return
        kind, tries_key = self.find_kind(job.record.kind), job.key("tries", f"{stage}-{shard}")
        # The count stays behind only if this process dies, which is how it bounds such deaths.
        tries = int(job.store.read_if_present(tries_key) or 0)
        if tries >= _MAX_TRIES:
            raise SeewhyError(
                f"shard {shard} of stage {stage} ended its worker {tries} times; it may need "
                "more memory, or more time than SEEWHY_SHARD_SECONDS"
            )
        job.store.write(tries_key, str(tries + 1).encode())
        try:
            if stage < len(kind.stages):
                job.store.write(job.output_key(stage, shard), kind.stages[stage].run(job, shard))
            else:
                job.end(job.ended_with(kind.reduce(job)))
        except Exception:
            with suppress(SeewhyError):
                job.store.remove(tries_key)
            raise
        job.store.remove(tries_key)

    def _patiently(self, work: Callable[[], None]) -> None:
        """Try again while something that the work depends on is down."""
        first_failure = None
        while True:
            try:
                return work()
            except (UnavailableError, StorageError) as error:
                if first_failure is None:
                    first_failure = time.monotonic()
                    _log.warning("waiting to try again", extra={"cause": str(error)})
                patience = self.settings.patience_seconds
                if isinstance(error, StorageError):
                    patience = min(patience, _STORE_PATIENCE_SECONDS)
                if time.monotonic() - first_failure > patience:
                    raise
            self.stopping.wait(1)
            checkpoint()

    def _watch(self, job: Job) -> Callable[[], bool]:
        """Whether to stop, asking the store at most once a second."""
        asked, is_over = time.monotonic(), False

        def should_stop() -> bool:
            nonlocal asked, is_over
            if not is_over and time.monotonic() - asked > 1:
                asked = time.monotonic()
                with suppress(SeewhyError):
                    is_over = job.is_over()
            return is_over or self.stopping.is_set()

        return should_stop
