"""The Prometheus metrics of servers and workers."""

from collections.abc import Callable, Iterator, Mapping

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, start_http_server
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from seewhy.addresses import split_address
from seewhy.errors import InvalidInputError, UnavailableError

_SECONDS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)

RUNNING = Gauge("seewhy_running", "1 from each process.", ["part"], multiprocess_mode="max")
CALLS = Counter("seewhy_calls", "gRPC calls that have ended.", ["method", "code"])
CALL_SECONDS = Histogram("seewhy_call_seconds", "Time a call took.", ["method"], buckets=_SECONDS)
OVERLOADS = Counter("seewhy_overloads", "gRPC calls refused for want of room.", ["method"])
CALLS_IN_HAND = Gauge(
    "seewhy_calls_in_hand", "gRPC calls that run or wait.", multiprocess_mode="livesum"
)
SHARDS = Counter("seewhy_shards", "Shards that have ended.", ["kind", "code"])
SHARD_SECONDS = Histogram("seewhy_shard_seconds", "Time a shard took.", ["kind"], buckets=_SECONDS)
MODEL_SECONDS = Histogram(
    "seewhy_model_seconds", "Time a model took on one input.", ["model"], buckets=_SECONDS
)


class QueueDepth(Collector):
    """Asks for the depths at each scrape. While Redis is down, the metric is absent."""

    def __init__(self, depths: Callable[[], Mapping[str, int]]) -> None:
        self._depths = depths

    def collect(self) -> Iterator[GaugeMetricFamily]:
        family = GaugeMetricFamily("seewhy_queue_depth", "Shards that wait.", labels=["queue"])
        try:
            for queue, depth in self._depths().items():
                family.add_metric([queue], depth)
        except UnavailableError:
            return
        yield family


def serve_metrics(address: str, registry: CollectorRegistry) -> str:
    """Answer scrapes at HOST:PORT, and return that address with port 0 resolved."""
    host, port = split_address("--metrics", address)
    try:
        server, _ = start_http_server(port, host.strip("[]"), registry)
    except OSError as error:
        raise InvalidInputError(
            f"cannot serve metrics at {address} ({error}); give --metrics a free HOST:PORT"
        ) from None
    return f"{host}:{server.server_port}"
