"""Bounds the calls that a server works on and the calls that wait. The rest are refused at once."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import grpc

from seewhy.errors import CancelledError, OverloadedError
from seewhy.monitoring.metrics import CALLS_IN_HAND

_SLOW_SENDER_SECONDS = 1


class Turn:
    """A call's place in line. Its holder sets `has_request` once that has been read."""

    def __init__(self) -> None:
        self.decided = threading.Event()
        self.granted_at: float | None = None
        self.has_request = False

    @property
    def is_working(self) -> bool:
        """A caller on a slow line keeps its turn, but holds up nobody behind it."""
        if self.granted_at is None:
            return False
        return self.has_request or time.monotonic() - self.granted_at < _SLOW_SENDER_SECONDS


class Admission:
    """Of `in_hand` calls, `at_once` run, and the others wait their turn in order of arrival.

    Calls that hold Python's lock run one at a time once the line is half full. They lose nothing
    by it, and leave the lock to the thread that must refuse the rest.
    """

    def __init__(self, at_once: int, in_hand: int, holds_lock: bool = False) -> None:
        self._at_once, self._in_hand, self._holds_lock = at_once, in_hand, holds_lock
        self._lock = threading.Lock()
        self._line: list[Turn] = []

    @contextmanager
    def turn(self, context: grpc.ServicerContext) -> Iterator[Turn]:
        turn = self._join()
        try:
            with CALLS_IN_HAND.track_inprogress():
                self._wait(turn, context)
                yield turn
        finally:
            with self._lock:
                self._line.remove(turn)
                self._grant()

    def _join(self) -> Turn:
        with self._lock:
            if len(self._line) >= self._in_hand:
                raise OverloadedError(
                    f"the server has its limit of {self._in_hand} calls in hand; try again "
                    "shortly, add a replica, or raise SEEWHY_MAX_CALLS"
                )
            self._line.append(turn := Turn())
            self._grant()
        return turn

    def _wait(self, turn: Turn, context: grpc.ServicerContext) -> None:
        # The callback wakes a call whose caller has gone, so that it makes room there and then.
        if turn.decided.is_set() or context.add_callback(turn.decided.set):
            while not turn.decided.wait(_SLOW_SENDER_SECONDS):
                with self._lock:
                    self._grant()
        if turn.granted_at is None:
            raise CancelledError("the caller has gone")

    def _grant(self) -> None:
        is_pressed = self._holds_lock and 2 * len(self._line) > self._in_hand
        free = (1 if is_pressed else self._at_once) - sum(turn.is_working for turn in self._line)
        waiting = [turn for turn in self._line if not turn.decided.is_set()]
        for turn in waiting[: max(free, 0)]:
            turn.granted_at = time.monotonic()
            turn.decided.set()
