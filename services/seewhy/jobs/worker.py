"""A Celery worker, with logs and metrics."""

import logging
from collections.abc import Sequence

from celery import signals
from prometheus_client import CollectorRegistry
from prometheus_client.multiprocess import MultiProcessCollector

from seewhy.jobs.celery_runner import CeleryRunner
from seewhy.jobs.janitor import Janitor
from seewhy.monitoring.health import Health, serve_health
from seewhy.monitoring.metrics import RUNNING, QueueDepth, serve_metrics

_log = logging.getLogger(__name__)


def run_worker(
    runner: CeleryRunner,
    queues: Sequence[str],
    processes: int,
    metrics_address: str,
    health_address: str | None,
) -> None:
    """Work until told to stop. PROMETHEUS_MULTIPROC_DIR must have been set before any import.

    This process loads no model and never touches the store, so it is safe to fork, even for CUDA.
    """
    runner.only_queues = queues
    # Triton is not asked here: gRPC does not survive a fork, and shards wait for it anyway.
    health = Health({"redis": lambda: runner.depth(queues[0])})
    registry = CollectorRegistry()
    registry.register(health)
    MultiProcessCollector(registry)
    registry.register(QueueDepth(lambda: {queue: runner.depth(queue) for queue in queues}))
    facts = {"queues": queues, "metrics": serve_metrics(metrics_address, registry)}
    if health_address:
        facts["health"] = serve_health(health_address, health)

    def announce(**_: object) -> None:
        health.start()
        for queue in queues:
            RUNNING.labels(f"{queue}-worker").set(1)
        _log.info("ready", extra=facts)

    # With a receiver connected, Celery leaves the logging set-up alone.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    signals.worker_ready.connect(announce, weak=False)
    signals.worker_shutting_down.connect(lambda **_: health.set_ready(False), weak=False)
    signals.worker_process_init.connect(
        lambda **_: Janitor(runner, resume=True).start(), weak=False
    )
    runner.app.Worker(
        queues=list(queues),
        concurrency=processes,
        time_limit=runner.settings.shard_seconds,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()
