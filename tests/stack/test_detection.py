"""Detection on the whole stack: NVIDIA's Triton server, Redis, workers and a server."""

import json
import sys
import threading
from pathlib import Path

import numpy as np
import psutil
import pytest

from deploy import processes
from seewhy import errors
from seewhy.client import Client, unpack
from seewhy.settings import Settings
from seewhy.stack import embedded
from seewhy.v1 import detection_pb2 as pb
from seewhy.v1.jobs_pb2 import JobMetadata
from tests.conftest import missing

MODEL = pb.DetectionOptions(model="yolov5n", size=416, max_objects=2)
SLOW = pb.DetectionOptions(model="yolov5n", min_confidence=0, max_objects=1000)
NEAR_MISS = {"x1": 157, "y1": 268, "x2": 340, "y2": 370}


@pytest.fixture(scope="module")
def images(driving):
    return [(path.name, path.read_bytes()) for path in sorted(driving.glob("images/*"))[:8]]


def explain(client, images, **options):
    sent = [pb.Image(name=name, data=data) for name, data in images]
    request = pb.ExplainRequest(images=sent, **{"detection": MODEL, **options})
    return list(client.detection.Explain(request).images)


@pytest.fixture(scope="module")
def undisturbed(images, with_weights):
    with embedded(["detection"], with_weights) as client:
        return explain(client, images)


@pytest.fixture(scope="module")
def triton(shared, tmp_path_factory):
    if not processes.has_triton():
        missing("needs Triton, which `make test` unpacks")
    port, env = processes.free_port(), {"SEEWHY_MODEL_DIR": str(shared / "models")}
    with processes.triton(tmp_path_factory.mktemp("triton"), port, env) as process:
        process.url = f"127.0.0.1:{port}"
        yield process


@pytest.fixture
def through_triton(triton):
    with embedded(["detection"], Settings(triton_url=triton.url)) as client:
        yield client


def start(client, images):
    request = pb.StartExplainRequest(upload=client.upload(images), detection=MODEL)
    return client.detection.StartExplain(request).name


def wait_until_under_way(client, name):
    def progress():
        (job,) = (found for found in client.list_jobs() if found.name == name)
        assert not job.done
        return unpack(job.metadata, JobMetadata).progress

    processes.wait_for(progress, 60)


def results(client, name):
    return list(client.results(client.wait(name).name, pb.ImageResult))


def connect(server):
    return Client(server.events("ready")[0]["listen"])


def test_triton_gives_exactly_the_embedded_result(
    through_triton, images, undisturbed, with_weights
):
    assert explain(through_triton, images) == undisturbed
    with embedded(["detection"], with_weights) as client:
        for options in (
            {"saliency": {"method": "METHOD_GRAD_CAM_PLUS_PLUS"}},
            {"detection": {"model": "yolov5n", "classes": ["zebra"]}},
        ):
            assert explain(through_triton, images[:2], **options) == explain(
                client, images[:2], **options
            )


def test_long_jobs_on_triton_and_a_worker_give_exactly_the_embedded_results(
    cluster, triton, images, with_weights
):
    def everything(client):
        detection = pb.DetectionOptions(
            model="yolov5n", size=256, classes=["car"], min_confidence=0.4
        )
        labels = {images[0][0]: {"boxes": [{"label": "car", "box": NEAR_MISS}]}}
        for call, request, kind in (
            ("Faithfulness", {"faithfulness": {"steps": 4}}, pb.ImageFaithfulness),
            ("Counterfactual", {}, pb.ImageCounterfactuals),
            ("Audit", {"labels": labels}, pb.ImageAudit),
            ("Explain", {"saliency": {"method": "METHOD_D_RISE", "mask_count": 9}}, pb.ImageResult),
        ):
            order = getattr(pb, f"Start{call}Request")(
                upload=client.upload(images[:1]), detection=detection, **request
            )
            done = client.wait(getattr(client.detection, f"Start{call}")(order).name)
            yield from client.results(done.name, kind)

    cluster.env["SEEWHY_TRITON_URL"] = triton.url
    cluster.worker()
    with embedded(["detection"], with_weights) as client:
        expected = list(everything(client))
    curves, blocks, audit, masked = expected
    assert curves.maps[0].curves[0].area and blocks.targets and masked.map.values
    assert audit.objects[-1].miss.candidate.map.values
    with embedded(["detection"], cluster.settings()) as client:
        assert list(everything(client)) == expected


def test_errors_keep_their_type_through_triton(through_triton, images):
    with pytest.raises(errors.NotFoundError, match="no model 'mödel'"):
        explain(through_triton, images[:1], detection={"model": "mödel"})


def test_a_model_whose_process_dies_fails_its_call_and_starts_again(triton, through_triton, images):
    def kill_models():
        for child in psutil.Process(triton.child.pid).children(recursive=True):
            if child.cmdline()[-2:] == ["triton-model", "detector"]:
                child.kill()

    before = explain(through_triton, images[:1])
    threading.Timer(2, kill_models).start()
    with pytest.raises(errors.UnavailableError, match="process ended"):
        explain(through_triton, images[:1], detection=SLOW)
    assert explain(through_triton, images[:1]) == before
    assert "Traceback" not in triton.output()


def test_a_cancelled_call_frees_triton(through_triton, images):
    request = pb.ExplainRequest(images=[{"data": images[0][1]}] * 4, detection=SLOW)
    with pytest.raises(errors.DeadlineError):
        through_triton.detection.Explain(request, timeout=2)
    request = pb.DetectRequest(images=[{"data": images[0][1]}] * 4, detection=MODEL)
    assert through_triton.detection.Detect(request, timeout=10).summary.detection_count


@pytest.mark.parametrize("workers", [1, 2])
def test_queued_runs_give_exactly_the_embedded_result(
    cluster, shared, images, undisturbed, workers
):
    cluster.env["SEEWHY_MODEL_DIR"] = str(shared / "models")
    started = [cluster.worker() for _ in range(workers)]
    with embedded(["detection"], cluster.settings()) as client:
        assert results(client, start(client, images)) == undisturbed
    assert all(worker.events("shard") for worker in started)


def test_a_job_outlives_triton_the_server_and_its_client(
    cluster, triton, images, undisturbed, seewhy
):
    cluster.env["SEEWHY_TRITON_URL"] = triton.url
    worker, server = cluster.worker(), cluster.server()
    with connect(server) as client:
        name = start(client, images)
        wait_until_under_way(client, name)
        triton.kill()
        with pytest.raises(errors.UnavailableError, match="Triton"):
            explain(client, images[:1])
    server.kill()
    server.start()
    triton.start()
    server.wait_until_ready()
    address = server.events("ready")[0]["listen"]
    status, output, _ = seewhy(
        "jobs", "wait", name, "--server", address, "--json", "--out", cluster.folder / "out"
    )
    assert (status, len(json.loads(output)["images"])) == (0, len(images))
    assert (
        np.load(cluster.folder / "out" / Path(images[0][0]).with_suffix(".npz"))["map"].max() == 1
    )
    with connect(server) as client:
        assert results(client, name) == undisturbed
    for process in (server, worker):
        top = psutil.Process(process.child.pid)
        mapped = [m.path for part in (top, *top.children()) for m in part.memory_maps()]
        assert not any("libtorch" in path for path in mapped)

    assert "succeeded" in seewhy("jobs", "list", "--server", address)[1]
    assert seewhy("jobs", "delete", name, "--server", address)[0] == 0
    assert not [path for path in (cluster.folder / "data").rglob("*") if path.is_file()]


def test_a_server_with_no_redis_resumes_its_jobs_after_kill_9(
    shared, images, undisturbed, tmp_path
):
    env = {"SEEWHY_MODEL_DIR": str(shared / "models"), "SEEWHY_DATA_DIR": str(tmp_path / "data")}
    server = processes.server(tmp_path, processes.free_port(), env, "detection")
    with server, connect(server) as client:
        name = start(client, images)
        wait_until_under_way(client, name)
        server.kill()
        server.start()
        processes.wait_for(lambda: list(tmp_path.glob("data/jobs/*/end.pb")), 60)
        assert results(client, name) == undisturbed


def test_a_detached_job_can_be_cancelled(cluster, shared, driving, seewhy, monkeypatch):
    for name, value in (cluster.env | {"SEEWHY_MODEL_DIR": str(shared / "models")}).items():
        monkeypatch.setenv(name, value)
    command = ("detect", "explain", driving / "images", "--model", "yolov5n", "--detach")
    name = seewhy(*command, "--request-id", "one")[1].strip()
    assert seewhy(*command, "--request-id", "one")[1].strip() == name
    assert "cancelled" in seewhy("jobs", "cancel", name)[1]
    assert seewhy("jobs", "wait", name)[0] == 1
    assert not list(cluster.folder.glob("data/uploads/*"))
    cluster.redis.kill()
    status, _, message = seewhy(*command)
    assert status == 3
    assert "Redis" in message


def test_the_local_stack(triton, shared, driving, tmp_path, program, seewhy):
    program("redis-server")
    port = processes.free_port()
    command = [sys.executable, "-m", "deploy.local", "--port", port, "--folder", tmp_path]
    env = {"SEEWHY_MODEL_DIR": str(shared / "models"), "PYTHONPATH": str(processes.ROOT)}
    with processes.Process(command, tmp_path / "stack.log", "Ready:", env) as stack:
        parts = psutil.Process(stack.child.pid).children(recursive=True)
        listeners = [c for part in parts for c in part.net_connections() if c.status == "LISTEN"]
        assert len(listeners) >= 6
        assert all(listener.laddr.ip.endswith("127.0.0.1") for listener in listeners)
        status, output, _ = seewhy(
            *("detect", "explain", driving / "images/hag_23.jpg", "--model", "yolov5n"),
            *(
                "--method",
                "fullgrad-cam++",
                "--request-id",
                tmp_path,
                "--server",
                f"127.0.0.1:{port}",
            ),
        )
        assert status == 0
        assert "traffic light" in output
    assert psutil.wait_procs(parts, 10)[1] == []
