"""Whether a process and what it depends on are well, and the HTTP port that tells probes."""

import logging
import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from seewhy.addresses import split_address
from seewhy.errors import InvalidInputError, UnavailableError

_log = logging.getLogger(__name__)
_CHECK_EVERY_SECONDS = 1


class Health(Collector):
    """Each check raises `UnavailableError` while its dependency is down.

    Checks run in the background, so a probe is answered at once even when Redis hangs.
    """

    def __init__(self, checks: Mapping[str, Callable[[], object]]) -> None:
        self._checks = checks
        self.down: set[str] = set()
        self.ready = False
        self.on_change: Callable[[], object] = lambda: None

    def start(self) -> None:
        for name in self._checks:
            self._check(name)
            threading.Thread(target=self._watch, args=(name,), name="health", daemon=True).start()
        self.set_ready(True)

    def set_ready(self, ready: bool) -> None:
        self.ready = ready
        self.on_change()

    def collect(self) -> Iterator[GaugeMetricFamily]:
        family = GaugeMetricFamily(
            "seewhy_dependency_up", "Whether a dependency answers.", labels=["dependency"]
        )
        for name in self._checks:
            family.add_metric([name], name not in self.down)
        yield family

    def _watch(self, name: str) -> None:
        while True:
            time.sleep(_CHECK_EVERY_SECONDS)
            self._check(name)

    def _check(self, name: str) -> None:
        try:
            self._checks[name]()
        except UnavailableError as error:
            if name not in self.down:
                _log.warning("dependency down", extra={"dependency": name, "cause": str(error)})
            self.down.add(name)
        else:
            if name in self.down:
                _log.info("dependency up", extra={"dependency": name})
            self.down.discard(name)
        self.on_change()


def serve_health(address: str, health: Health) -> str:
    """Answer /live, /ready and /health at HOST:PORT, and return it with port 0 resolved."""

    class Probes(BaseHTTPRequestHandler):
        timeout = 5

        def do_GET(self) -> None:
            unready = [] if health.ready else ["starting or stopping"]
            down = [f"{name} does not answer" for name in sorted(health.down)]
            faults = {"/live": [], "/ready": unready, "/health": unready + down}.get(self.path)
            if faults is None:
                self.send_error(HTTPStatus.NOT_FOUND)
                return
            self.send_response(HTTPStatus.SERVICE_UNAVAILABLE if faults else HTTPStatus.OK)
            self.end_headers()
            self.wfile.write(f"{'; '.join(faults) or 'ok'}\n".encode())

        def log_message(self, *_: object) -> None:
            pass

    class Listener(ThreadingHTTPServer):
        def handle_error(self, *_: object) -> None:
            """Load balancers reset the connection as soon as they have read the status."""

    host, port = split_address("--health", address)
    Listener.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = Listener((host.strip("[]"), port), Probes)
    except OSError as error:
        raise InvalidInputError(
            f"cannot answer probes at {address} ({error}); give --health a free HOST:PORT"
        ) from None
    threading.Thread(target=listener.serve_forever, name="probes", daemon=True).start()
    return f"{host}:{listener.server_port}"
