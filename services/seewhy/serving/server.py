"""A gRPC server with health checks, reflection, message limits and a graceful stop."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from seewhy.errors import InvalidInputError
from seewhy.serving.interceptor import CallInterceptor
from seewhy.settings import Settings

# Most of these wait, on a job or on a model: engines bound the work that runs at once.
_CALL_THREADS = 64


@dataclass(frozen=True)
class Service:
    """A servicer, with its full name in the protos and the generated function that adds it."""

    name: str
    add_to_server: Callable[[Any, grpc.Server], None]
    servicer: object


class Server:
    """Listens from the moment it is made. `address` has port 0 resolved."""

    def __init__(self, services: Sequence[Service], listen: str, settings: Settings) -> None:
        self._server = grpc.server(
            ThreadPoolExecutor(_CALL_THREADS, thread_name_prefix="call"),
            interceptors=[CallInterceptor()],
            options=[
                ("grpc.max_receive_message_length", settings.max_message_bytes),
                ("grpc.max_send_message_length", settings.max_message_bytes),
                # Otherwise a second server on the same port would silently take half the calls.
                ("grpc.so_reuseport", 0),
                # Pings find a caller that vanished without closing its connection.
                ("grpc.keepalive_time_ms", 60_000),
            ],
        )
        self._health = health.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        for service in services:
            service.add_to_server(service.servicer, self._server)
            self._health.set(service.name, health_pb2.HealthCheckResponse.SERVING)
        names = [*(s.name for s in services), health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(names, self._server)
        try:
            port = self._server.add_insecure_port(listen)
        except RuntimeError:
            raise InvalidInputError(
                f"cannot listen on {listen}; give --listen a free HOST:PORT of this machine"
            ) from None
        self.address = (
            listen if listen.startswith("unix:") else f"{listen.rsplit(':', 1)[0]}:{port}"
        )
        self._server.start()

    def stop(self, grace_seconds: float) -> None:
        """Refuse new calls, and give those in hand this long to finish."""
        self._health.enter_graceful_shutdown()
        self._server.stop(grace_seconds).wait()
