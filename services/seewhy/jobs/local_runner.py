"""Runs shards on this process's threads. Kernels release the GIL, so all cores work."""

import logging
import threading
from collections import Counter, deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from google.longrunning.operations_proto_pb2 import Operation

from seewhy.errors import SeewhyError
from seewhy.jobs.job import Job
from seewhy.jobs.kind import FindKind
from seewhy.jobs.runner import Runner
from seewhy.settings import Settings

_log = logging.getLogger(__name__)


class LocalRunner(Runner):
    def __init__(self, settings: Settings, find_kind: FindKind) -> None:
        super().__init__(settings, find_kind)
        self._pool = ThreadPoolExecutor(settings.threads, thread_name_prefix="shard")
        self._lock = threading.Lock()
        # Stages take turns, so that a small job does not wait for the whole of a large one.
        self._turns: deque[tuple[Job, int, deque[int]]] = deque()
        self._unfinished: Counter[tuple[str, int]] = Counter()
        self._endings: dict[tuple[str, float], Operation] = {}

    def is_sent(self, job: Job, stage: int) -> bool:
        return (job.id, stage) in self._unfinished

    def send(self, job: Job, stage: int, shards: Sequence[int]) -> None:
        with self._lock:
            if self.is_sent(job, stage) or self.stopping.is_set():
                return
            self._unfinished[job.id, stage] = len(shards)
            self._turns.append((job, stage, deque(shards)))
            for _ in shards:
                self._pool.submit(self._run_next)

    def note_ending(self, job: Job, ending: Operation) -> None:
        self._endings.setdefault((job.id, job.record.created), ending)

    def noted_ending(self, job: Job) -> Operation | None:
        return self._endings.get((job.id, job.record.created))

    def depth(self, queue: str) -> int:
        with self._lock:
            return sum(len(shards) for job, _, shards in self._turns if job.queue == queue)

    def close(self) -> None:
        with self._lock:
            super().close()
        self._pool.shutdown(cancel_futures=True)

    def _run_next(self) -> None:
        with self._lock:
            job, stage, shards = turn = self._turns.popleft()
            shard = shards.popleft()
            if shards:
                self._turns.append(turn)
        try:
            self.run_shard(job.id, stage, shard)
        except SeewhyError as error:
            # The stage is sent again once it is no longer counted here.
            _log.warning("shard put off", extra={"job": job.name, "cause": str(error)})
        finally:
            with self._lock:
                self._unfinished -= Counter([(job.id, stage)])
