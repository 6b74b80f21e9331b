"""Runs shards on Celery workers. A message holds a job's id and three numbers, never data."""

import threading
import uuid
from bisect import bisect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from urllib.parse import quote, urlsplit

from celery import Celery, Task
from google.longrunning.operations_proto_pb2 import Operation
from kombu.exceptions import OperationalError
from kombu.transport.redis import PRIORITY_STEPS, Channel
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from seewhy.errors import InvalidInputError, NotReadyError, SeewhyError, UnavailableError
from seewhy.jobs.job import Job
from seewhy.jobs.kind import FindKind
from seewhy.jobs.runner import Runner
from seewhy.settings import Settings
from seewhy.status import to_status

_DAY = 86_400
_SOCKET = {"socket_timeout": 5, "socket_connect_timeout": 3}
# From each of these shards on, a stage's priority drops a step, so small jobs pass large ones.
_STEPS_DOWN = (8, 64, 512)


class CeleryRunner(Runner):
    def __init__(self, url: str, settings: Settings, find_kind: FindKind) -> None:
        super().__init__(settings, find_kind)
        url = _with_password(url, settings)
        self._redis = Redis.from_url(url, retry=Retry(NoBackoff(), 1), **_SOCKET)
        self.app = _celery_app(url, settings)

        def shard(task: Task, job_id: str, created: float, stage: int, shard: int) -> None:
            if not self._run_once(job_id, created, stage, shard):
                raise task.retry(countdown=settings.redelivery_seconds / 10)

        self._task = self.app.task(
            shard, name="seewhy.shard", bind=True, max_retries=None, shared=False
        )

    def is_sent(self, job: Job, stage: int) -> bool:
        mark = _key(job, "sent", stage)
        with _redis_errors():
            asking = self._redis.pipeline()
            asking.ttl(mark)
            asking.exists(*_lists(job.queue), "unacked")
            seconds_left, is_busy = asking.execute()
            # A worker that dies while taking a message loses it, and the queue then runs dry.
            if seconds_left > self.settings.redelivery_seconds + 1 and not is_busy:
                self._redis.delete(mark)
                return False
        return bool(seconds_left >= 0)

    def send(self, job: Job, stage: int, shards: Sequence[int]) -> None:
        # The mark lives and dies with the messages, so if Redis loses them they are sent again.
        # It is brief at first, in case this process dies before all are sent.
        mark, brief = _key(job, "sent", stage), int(self.settings.redelivery_seconds * 1000)
        with _redis_errors():
            if self._redis.set(mark, 1, nx=True, px=brief):
                with self.app.producer_or_acquire() as producer:
                    for shard in shards:
                        arguments = (job.id, job.record.created, stage, shard)
                        priority = PRIORITY_STEPS[bisect(_STEPS_DOWN, shard)]
                        self._task.apply_async(
                            arguments, queue=job.queue, priority=priority, producer=producer
                        )
                self._redis.expire(mark, _DAY)

    def note_ending(self, job: Job, ending: Operation) -> None:
        with _redis_errors():
            self._redis.set(_key(job, "ending"), ending.SerializeToString(), nx=True, ex=7 * _DAY)

    def noted_ending(self, job: Job) -> Operation | None:
        with suppress(RedisError):
            if isinstance(noted := self._redis.get(_key(job, "ending")), bytes):
                return Operation.FromString(noted)
            if 0 < self._redis.ttl(_key(job, "unseen")) < _DAY - self.settings.redelivery_seconds:
                advice = "give servers and workers the same, shared SEEWHY_DATA_DIR"
                error = NotReadyError(f"no worker can find this job's files; {advice}")
                return job.ended_with(to_status(error))
        return None

    def depth(self, queue: str) -> int:
        with _redis_errors():
            asking = self._redis.pipeline()
            for name in _lists(queue):
                asking.llen(name)
            return sum(asking.execute())

    def close(self) -> None:
        super().close()
        self.app.close()
        self._redis.close()

    def _run_once(self, job_id: str, created: float, stage: int, shard: int) -> bool:
        """False if the message must come again.

        A shard that outlasts the redelivery time is delivered a second time. Its lease keeps
        the copy waiting, until the output exists or the first worker has died.
        """
        seconds = self.settings.redelivery_seconds / 3
        name = f"seewhy:{job_id}:lease:{stage}:{shard}"
        lease = self._redis.lock(name, timeout=seconds, thread_local=False)
        finished = threading.Event()

        def renew() -> None:
            while not finished.wait(seconds / 4):
                with suppress(RedisError):
                    lease.reacquire()

        try:
            unseen = _prefix(job_id, created) + "unseen"
            if not self.store.has(f"jobs/{job_id}/job.json"):
                # The job was deleted, and then nobody reads this, or it lies in another store.
                self._redis.set(unseen, 1, nx=True, ex=_DAY)
                return True
            self._redis.delete(unseen)
            if not lease.acquire(blocking=False, token=uuid.uuid4().hex):
                return False
            threading.Thread(target=renew, daemon=True).start()
            self.run_shard(job_id, stage, shard)
        except RedisError, SeewhyError:
            return False
        finally:
            finished.set()
            with suppress(RedisError):
                lease.release()
        return True


def _lists(queue: str) -> list[str]:
    """Celery keeps a queue as one Redis list for each priority."""
    return [f"{queue}{Channel.sep}{step}" if step else queue for step in PRIORITY_STEPS]


def _key(job: Job, *parts: str | int) -> str:
    return _prefix(job.id, job.record.created) + ":".join(map(str, parts))


def _prefix(job_id: str, created: float) -> str:
    # A request id gives the same job id after a delete, so the time tells the two jobs apart.
    return f"seewhy:{job_id}:{created}:"


def _with_password(url: str, settings: Settings) -> str:
    if not settings.redis_password_file:
        return url
    try:
        password = quote(settings.redis_password_file.read_bytes().strip(), safe="")
    except OSError as error:
        raise InvalidInputError(f"SEEWHY_REDIS_PASSWORD_FILE: {error.strerror}") from None
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2]
    return parts._replace(netloc=f"{parts.username or ''}:{password}@{host}").geturl()


def _celery_app(url: str, settings: Settings) -> Celery:
    app = Celery("seewhy", broker=url, set_as_current=False)
    app.conf.update(
        accept_content=["json"],
        task_serializer="json",
        task_ignore_result=True,
        task_acks_late=True,
        task_acks_on_timeout=False,
        task_reject_on_worker_lost=True,
        task_publish_retry_policy={"max_retries": 1, "interval_start": 0},
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_transport_options={
            "visibility_timeout": settings.redelivery_seconds,
            # By default Celery looks for a dead worker's messages every 100 s.
            "unacked_restore_interval": 2,
            "unacked_restore_throttle": 1,
            "unacked_mutex_expire": 10,
            **_SOCKET,
        },
    )
    return app


@contextmanager
def _redis_errors() -> Iterator[None]:
    try:
        yield
    except (RedisError, OperationalError) as error:
        raise UnavailableError(f"Redis at SEEWHY_REDIS_URL does not answer: {error}") from None
