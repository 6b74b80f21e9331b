"""The pods of the CPU overlay, run as local processes behind the real gateway."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import count

import grpc
import pytest

from deploy.processes import wait_for
from seewhy import errors
from seewhy.v1 import detection_pb2, stats_pb2, stats_pb2_grpc
from tests.deploy.cluster import Cluster, Manifests


@pytest.fixture(scope="module")
def cluster(borrowed_images, program, shared, tmp_path_factory):
    program("kubectl")
    with ExitStack() as stack:
        cluster = Cluster(tmp_path_factory.mktemp("cluster"), stack, borrowed_images)
        # This DNS has no cache for a stopping pod to outwait, only the gateway's own second or two.
        cluster.up(Manifests("cpu"), shared, {"SEEWHY_DRAIN_SECONDS": "4"})
        yield cluster


@pytest.fixture(scope="module")
def client(cluster):
    client = cluster.client(cluster.routes["gateway:50051"], cluster.secrets / "client")

    def is_found():
        try:
            return client.stats.Holm(stats_pb2.HolmRequest(p=[0.5]))
        except errors.UnavailableError:
            return None

    wait_for(is_found, 30)
    return client


@contextmanager
def traffic(holm):
    """Four callers on one connection. Any call that fails, or gets another's answer, is raised."""
    stop = threading.Event()

    def call(caller):
        for number in count():
            label = f"call {number} of caller {caller}"
            assert label in str(holm(stats_pb2.HolmRequest(p=[0.5], labels=[label]), timeout=30))
            if stop.wait(0.01):
                return

    with ThreadPoolExecutor(4) as pool:
        callers = pool.map(call, range(4))
        try:
            yield
        finally:
            stop.set()
        list(callers)


def served(container):
    return container.process.output().count("StatsService/Holm")


def test_a_call_reaches_triton_through_the_balancer(client):
    request = detection_pb2.DetectRequest(images=[{}], detection={"model": "absent"})
    with pytest.raises(errors.NotFoundError, match="no model 'absent'"):
        client.detection.Detect(request)


def test_one_connection_is_balanced_and_a_rolling_restart_drops_no_call(cluster, client):
    (old,) = cluster.replicas["stats-server"]
    cluster.wait_until_ready(new := cluster.add("stats-server"))
    with traffic(client.stats.Holm):
        wait_for(lambda: served(new), 30)
        before = served(old)
        wait_for(lambda: served(new) > 50 and served(old) > before + 50, 30)
        old.process.child.terminate()
        wait_for(lambda: not cluster.passes(old, "readinessProbe"), 5)
        assert cluster.passes(old, "livenessProbe")
        cluster.update_dns("stats-server")
        old.wait_for_success()
        before = served(new)
        wait_for(lambda: served(new) > before + 20, 30)


def test_a_gateway_that_stops_drops_no_call(cluster, client):
    (old,), server = cluster.replicas["gateway"], cluster.replicas["stats-server"][-1]
    cluster.wait_until_ready(new := cluster.add("gateway", cluster.spare_hosts[0]))
    # A channel that takes the first address to answer stands for the Service's one address.
    channel = grpc.secure_channel(
        f"ipv4:{old.host}:8443,{new.host}:8443",
        grpc.composite_channel_credentials(
            grpc.ssl_channel_credentials((cluster.secrets / "client/ca.crt").read_bytes()),
            grpc.access_token_call_credentials(client.settings.token.get_secret_value()),
        ),
        [("grpc.ssl_target_name_override", "localhost"), ("grpc.enable_http_proxy", 0)],
    )
    with channel, traffic(stats_pb2_grpc.StatsServiceStub(channel).Holm):
        before = served(server)
        wait_for(lambda: served(server) > before + 50, 30)
        old.process.child.send_signal(signal.SIGQUIT)
        old.wait_for_success()
        before = served(server)
        wait_for(lambda: served(server) > before + 20, 30)


def test_the_gateway_can_ask_for_a_certificate(cluster):
    variables = cluster.manifests.main("gateway")["env"]
    next(v for v in variables if v["name"] == "VERIFY_CLIENTS")["value"] = "on"
    cluster.wait_until_ready(gateway := cluster.add("gateway", cluster.spare_hosts[1]))
    folder, request = cluster.secrets / "client", stats_pb2.HolmRequest(p=[0.5])
    with pytest.raises(errors.UnauthenticatedError, match="client certificate"):
        cluster.client(f"{gateway.host}:8443", folder).stats.Holm(request)
    own = {"client_cert": folder / "client.crt", "client_key": folder / "client.key"}
    assert cluster.client(f"{gateway.host}:8443", folder, **own).stats.Holm(request).ByteSize()
