"""Who is asking. Jobs, uploads and request ids belong to the caller that made them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Whoever uses an embedded command, or a server that asks for no credentials.
LOCAL = "local"

_caller = ContextVar("caller", default=LOCAL)


def current_caller() -> str:
    return _caller.get()


@contextmanager
def acting_for(caller: str) -> Iterator[None]:
    token = _caller.set(caller)
    try:
        yield
    finally:
        _caller.reset(token)
