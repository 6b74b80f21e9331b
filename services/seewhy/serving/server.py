"""A gRPC server with access control, limits, health checks, reflection and a graceful stop."""

import threading
import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2_grpc
from grpc_health.v1.health_pb2 import HealthCheckResponse
from grpc_reflection.v1alpha import reflection

from seewhy.errors import InvalidInputError
from seewhy.monitoring.health import Health
from seewhy.serving.access import Access
from seewhy.serving.admission import Admission
from seewhy.serving.interceptor import CallInterceptor
from seewhy.settings import Settings

_NOT_SERVING = HealthCheckResponse.NOT_SERVING
_LIGHT_CALLS_PER_CALL = 4
_THREADS_FOR_REFUSALS_AND_PROBES = 32


@dataclass(frozen=True)
class Service:
    """A servicer, with its full name in the protos and the generated function that adds it.

    Each has its own line of calls, so a flood of one shuts out no other. Calls of a `light` one
    only wait or move bytes, so all run at once. `needs` names checks of `Health`.
    """

    name: str
    add_to_server: Callable[[Any, grpc.Server], None]
    servicer: object
    light: bool = False
    holds_lock: bool = False
    needs: Collection[str] = ()
    on_stop: Callable[[], object] = lambda: None


class Server:
    """Listens from the moment it is made. `address` has port 0 resolved.

    With no `access` it is embedded: its one caller needs no credentials, and is never refused.
    Reflection also lists the services `elsewhere`, which a gateway offers at the same address.
    """

    def __init__(
        self,
        services: Sequence[Service],
        listen: str,
        settings: Settings,
        health_checks: Health,
        access: Access | None,
        elsewhere: Collection[str] = (),
    ) -> None:
        self._services, self.health, self._telling = services, health_checks, threading.Lock()
        calls = settings.max_calls or max(48, 4 * settings.threads)
        light_calls = _LIGHT_CALLS_PER_CALL * calls
        # Twice the cores, so that none idles while a call is read, or is away on Triton.
        at_once = max(4, 2 * settings.threads)
        light = Admission(light_calls, light_calls)
        admissions = {
            s.name: light if s.light else Admission(at_once, calls, s.holds_lock) for s in services
        }
        admissions[reflection.SERVICE_NAME] = light
        in_hand = light_calls + calls * sum(not service.light for service in services)
        threads = in_hand + _THREADS_FOR_REFUSALS_AND_PROBES
        self._calls = CallInterceptor(access or Access(), admissions if access else {})
        self._server = grpc.server(
            ThreadPoolExecutor(threads, "call"),
            # Past this, gRPC refuses by itself, so no queue can form behind the pool.
            maximum_concurrent_rpcs=threads if access else None,
            interceptors=[self._calls],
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
        self._told: dict[str, bool] = {}
        for service in services:
            service.add_to_server(service.servicer, self._server)
        names = {*admissions, *elsewhere, health.SERVICE_NAME}
        reflection.enable_server_reflection(names, self._server)
        self.address = self._listen(listen, access.tls if access else None)
        self._server.start()
        self.health.on_change = self._tell_health
        self.health.start()

    def stop(self, grace_seconds: float, drain_seconds: float = 0) -> None:
        """Say so to probes, and serve on while balancers take note. Then finish what is in hand."""
        self.health.set_ready(False)
        time.sleep(drain_seconds)
        self._calls.is_stopping = True
        stopped = self._server.stop(grace_seconds)
        for service in self._services:
            service.on_stop()
        stopped.wait()

    def _listen(self, address: str, tls: grpc.ServerCredentials | None) -> str:
        try:
            if tls:
                port = self._server.add_secure_port(address, tls)
            else:
                port = self._server.add_insecure_port(address)
        except RuntimeError:
            raise InvalidInputError(
                f"cannot listen on {address}; give --listen a free HOST:PORT of this machine"
            ) from None
        return address if address.startswith("unix:") else f"{address.rsplit(':', 1)[0]}:{port}"

    def _tell_health(self) -> None:
        with self._telling:
            down, ready = set(self.health.down), self.health.ready
            serving = {s.name: ready and down.isdisjoint(s.needs) for s in self._services}
            serving[health.OVERALL_HEALTH] = ready and not down
            # Watchers get a message for each status that is set, changed or not.
            for name, is_serving in serving.items() - self._told.items():
                status = HealthCheckResponse.SERVING if is_serving else _NOT_SERVING
                self._health.set(name, status)
            self._told = serving
