"""The commands that run until stopped: `serve`, `worker` and `triton-model`."""

import gc
import logging
import os
import signal
import socket
import sys
import threading
from contextlib import closing
from functools import partial
from importlib import import_module
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Argument, Option

from seewhy.addresses import split_address
from seewhy.errors import InvalidInputError

_log = logging.getLogger(__name__)

Metrics = Annotated[
    str,
    Option(metavar="HOST:PORT", help="Where Prometheus scrapes. Port 0 takes a free one."),
]
Probes = Annotated[
    str | None,
    Option(
        "--health", metavar="HOST:PORT", help="Answer /live, /ready and /health over HTTP here."
    ),
]


def serve(
    services: Annotated[list[str] | None, Argument(help="Default: all.")] = None,
    listen: Annotated[
        str, Option(metavar="HOST:PORT", help="Where to listen. Port 0 takes a free one.")
    ] = "127.0.0.1:50051",
    metrics: Metrics = "127.0.0.1:0",
    health: Probes = None,
) -> None:
    """Run services over gRPC until stopped. The `ready` line of the log gives the addresses.

    Beyond loopback it needs credentials and TLS: see docs/access.md.
    """
    from prometheus_client import REGISTRY

    from seewhy import stack
    from seewhy.jobs.janitor import Janitor
    from seewhy.monitoring.health import serve_health
    from seewhy.monitoring.logs import start_logging
    from seewhy.monitoring.metrics import RUNNING, QueueDepth, serve_metrics
    from seewhy.serving.access import access_for
    from seewhy.settings import load_settings

    settings, names = load_settings(), list(dict.fromkeys(services or stack.SERVICES))
    listen = "{}:{}".format(*split_address("--listen", listen))
    access = access_for(listen, settings)
    start_logging(settings.log_level)
    # One thread takes every call in, and needs Python's lock several times for each.
    sys.setswitchinterval(0.0005)
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with closing(stack.make_runner(settings)) as runner:
        REGISTRY.register(QueueDepth(lambda: {name: runner.depth(name) for name in names}))
        facts = {"services": names, "metrics": serve_metrics(metrics, REGISTRY)}
        if settings.redis_url:
            runner.only_queues = names
        server = stack.start_server(names, listen, runner, access)
        REGISTRY.register(server.health)
        for name in names:
            RUNNING.labels(f"{name}-server").set(1)
        if health:
            facts["health"] = serve_health(health, server.health)
        Janitor(runner, resume=True).start()
        _sweep_little()
        _log.info("ready", extra={**facts, "listen": server.address})
        # Another thread may receive the signal, and then only a timeout wakes this one.
        while not stop.wait(0.2):
            pass
        _log.info("stopping")
        server.stop(settings.grace_seconds, settings.drain_seconds)


def worker(
    queues: Annotated[list[str] | None, Argument(help="One a service. Default: all.")] = None,
    processes: Annotated[
        int | None,
        Option(
            "--processes",
            "--concurrency",
            min=1,
            help="Shards to run at once; they share SEEWHY_THREADS. Default: one a thread.",
        ),
    ] = None,
    metrics: Metrics = "127.0.0.1:0",
    health: Probes = None,
) -> None:
    """Run queued jobs from the Redis at SEEWHY_REDIS_URL until stopped."""
    with TemporaryDirectory(prefix="seewhy-metrics-") as folder:
        # prometheus-client reads this on import, and then adds up the processes' metrics.
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        from seewhy import stack
        from seewhy.jobs.celery_runner import CeleryRunner
        from seewhy.jobs.worker import run_worker
        from seewhy.monitoring.logs import start_logging
        from seewhy.settings import load_settings

        settings, names = load_settings(), list(dict.fromkeys(queues or stack.SERVICES))
        stack.check_services(names)
        if not (url := settings.redis_url):
            raise InvalidInputError("a worker needs SEEWHY_REDIS_URL, such as redis://127.0.0.1")
        processes = processes or settings.threads
        settings = settings.model_copy(update={"threads": max(1, settings.threads // processes)})
        start_logging(settings.log_level)
        runner = CeleryRunner(url, settings, partial(stack.find_kind, settings))
        run_worker(runner, names, processes, metrics, health)


def triton_model(name: str) -> None:
    """Answer for the Triton model that started this process, over the socket on its input."""
    from seewhy.inference.triton_shell import answer_relay
    from seewhy.settings import load_settings

    service, settings = {"detector": "detection", "face_embedder": "face"}[name], load_settings()
    answerer = import_module(f"seewhy.{service}.triton_engine").answerer(settings)
    _sweep_little()
    answer_relay(socket.socket(fileno=sys.stdin.fileno()), answerer, settings.threads + 1)


def _sweep_little() -> None:
    """A sweep holds up every call, so from here on sweeps are small and spare what is loaded."""
    gc.freeze()
    gc.set_threshold(2_000)
