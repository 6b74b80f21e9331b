"""Shares work among threads, without losing the power to cancel it."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import copy_context
from threading import Semaphore

from seewhy.cancellation import checkpoint

_POLL_SECONDS = 0.2


def in_parallel[InT, OutT](
    pool: Executor, work: Callable[[InT], OutT], items: Iterable[InT]
) -> list[OutT]:
    """The results in order. On an error or a cancellation, what has not started is dropped."""
    futures = [pool.submit(copy_context().run, work, item) for item in items]
    try:
        results = []
        for future in futures:
            checkpoint()
            while not wait([future], _POLL_SECONDS).done:
                checkpoint()
            results.append(future.result())
        return results
    finally:
        for future in futures:
            future.cancel()


def ahead[InT, OutT](
    work: Callable[[InT], OutT], items: Iterable[InT], threads: int
) -> Iterator[OutT]:
    """As `map`, on several threads, and holding only as many items at once."""
    with ThreadPoolExecutor(threads) as pool:
        waiting: deque[Future[OutT]] = deque()
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


@contextmanager
def holding(places: Semaphore) -> Iterator[None]:
    """Wait for a place, unless the work is cancelled first."""
    while not places.acquire(timeout=_POLL_SECONDS):
        checkpoint()
    try:
        yield
    finally:
        places.release()
