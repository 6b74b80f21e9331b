"""Lets long work stop once nobody wants it, without knowing who asked for it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from seewhy.errors import CancelledError

_is_cancelled: ContextVar[Callable[[], bool]] = ContextVar("is_cancelled", default=lambda: False)


@contextmanager
def cancelled_when(is_cancelled: Callable[[], bool]) -> Iterator[None]:
    """Make every `checkpoint` inside the block ask `is_cancelled`."""
    token = _is_cancelled.set(is_cancelled)
    try:
        yield
    finally:
        _is_cancelled.reset(token)


def checkpoint() -> None:
    """Raise `CancelledError` if the work was cancelled. Call it at least once a second."""
    if _is_cancelled.get()():
        raise CancelledError("the work was cancelled")
