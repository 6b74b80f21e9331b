"""A Triton model's own process, which answers what deploy/triton/models/relay.py passes on."""

import base64
import logging
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection

from seewhy.cancellation import cancelled_when
from seewhy.errors import SeewhyError
from seewhy.inference.envelope import TENSORS, Envelope
from seewhy.status import to_status

_log = logging.getLogger(__name__)
Answerer = Callable[[Envelope], Envelope]


def answer_relay(control: socket.socket, answerer: Answerer, at_once: int) -> None:
    """Say that it is ready, then take a connection for each request until the relay has gone."""
    control.send(b".")
    with ThreadPoolExecutor(at_once) as pool:
        while descriptors := socket.recv_fds(control, 1, 1)[1]:
            pool.submit(_respond, Connection(descriptors[0]), answerer)


def _respond(connection: Connection[object, object], answerer: Answerer) -> None:
    with connection, suppress(EOFError, ConnectionError):
        parts = [connection.recv_bytes() for _ in TENSORS]
        try:
            # All that is left to read is the connection's end.
            with cancelled_when(connection.poll):
                parts = answerer(Envelope.from_parts(*parts)).to_parts()
        except SeewhyError as error:
            parts = _failure(error)
        except Exception:
            _log.exception("unexpected error")
            parts = _failure(SeewhyError("internal error; Triton's log has it"))
        for part in parts:
            connection.send_bytes(part)


def _failure(error: SeewhyError) -> list[bytes]:
    status = base64.b64encode(to_status(error).SerializeToString()).decode()
    return Envelope({"status": status}).to_parts()
