"""The gRPC server, called as any client would call it."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from urllib.request import urlopen

import grpc
import numpy as np
import pytest
from google.longrunning import operations_proto_pb2 as operations
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)
from PIL import Image

from deploy import processes
from seewhy import errors
from seewhy.client import Client, unpack
from seewhy.stack import embedded
from seewhy.v1 import detection_pb2 as pb
from seewhy.v1 import detection_pb2_grpc, jobs_pb2, models_pb2

MODEL = pb.DetectionOptions(model="yolov5n", size=320)
# A thousand maps of the first block take minutes.
SLOW = {
    "detection": pb.DetectionOptions(model="yolov5n", min_confidence=0, max_objects=1000),
    "saliency": pb.SaliencyOptions(layer="1"),
}


def start(folder, shared, port=0):
    env = {"SEEWHY_MODEL_DIR": str(shared / "models"), "SEEWHY_DATA_DIR": str(folder / "data")}
    return processes.server(folder, port, env, "detection")


@pytest.fixture(scope="module")
def server(shared, tmp_path_factory):
    with start(tmp_path_factory.mktemp("server"), shared) as process:
        yield process


@pytest.fixture(scope="module")
def client(server):
    with Client(server.events("ready")[0]["listen"]) as client:
        yield client


@pytest.fixture(scope="module")
def street(driving):
    return pb.Image(name="jane's street", data=(driving / "images/hag_23.jpg").read_bytes())


def test_health_and_reflection(client):
    health = health_pb2_grpc.HealthStub(client.channel)
    database = ProtoReflectionDescriptorDatabase(client.channel)
    names = database.get_services()
    assert {"seewhy.v1.DetectionService", "google.longrunning.Operations"} <= set(names)
    for name in names:
        assert DescriptorPool(database).FindServiceByName(name).methods
    for name in ("", "seewhy.v1.DetectionService"):
        status = health.Check(health_pb2.HealthCheckRequest(service=name)).status
        assert status == health_pb2.HealthCheckResponse.SERVING


def test_a_result_says_how_it_was_made(client, street):
    response = client.detection.Explain(pb.ExplainRequest(images=[street], detection=MODEL))
    pulled = client.models.PullModel(models_pb2.PullModelRequest(name="yolov5n"))
    assert response.provenance.model_sha256 == pulled.sha256
    assert (response.detection.min_confidence, response.saliency.layer) == (0.25, "2")
    assert not response.summary.HasField("hit_count")
    assert not response.summary.HasField("precision")
    detected = client.detection.Detect(pb.DetectRequest(images=[street], detection=MODEL)).images[0]
    assert [o.box for o in detected.objects] == [o.box for o in response.images[0].objects] != []
    assert not detected.HasField("map")


def test_messages_past_grpcs_default_limit_pass_both_ways(client, street):
    Image.open(BytesIO(street.data)).resize((2048, 1152)).save(bitmap := BytesIO(), "BMP")
    request = pb.ExplainRequest(
        images=[pb.Image(data=bitmap.getvalue())],
        detection=pb.DetectionOptions(model="yolov5n", size=2048),
        saliency=pb.SaliencyOptions(method="METHOD_GRAD_CAM"),
    )
    assert min(request.ByteSize(), client.detection.Explain(request).ByteSize()) > 4 << 20


def test_one_bad_image_gets_its_own_status(client, street):
    bad_box = pb.Labels(boxes=[{"label": "car", "box": {"x1": 5, "x2": 1}}])
    images = [pb.Image(name="cut", data=street.data[:9000]), street]
    images.append(pb.Image(name="boxed", data=street.data, labels=bad_box))
    cut, good, boxed = client.detection.Explain(
        pb.ExplainRequest(images=images, detection=MODEL)
    ).images
    assert cut.error.message.startswith("cut: the image is truncated")
    assert boxed.error.message.startswith("boxed: the box")
    assert good.objects
    assert not good.HasField("error")


@pytest.mark.parametrize(
    ("count", "options", "code"),
    [
        (0, {}, "INVALID_ARGUMENT"),
        (33, {}, "RESOURCE_EXHAUSTED"),
        (1, {"model": "nope"}, "NOT_FOUND"),
        (1, {"model": "/etc/hostname"}, "INVALID_ARGUMENT"),
        (1, {"model": "yolov5n", "classes": ["é" * 100_000]}, "INVALID_ARGUMENT"),
    ],
)
def test_errors_have_their_codes(client, count, options, code):
    request = pb.ExplainRequest(images=[pb.Image()] * count, detection=options)
    with pytest.raises(grpc.RpcError) as raised:
        detection_pb2_grpc.DetectionServiceStub(client.channel).Explain(request)
    assert raised.value.code().name == code


@pytest.mark.parametrize("name", ["", "operations/" + "0" * 32, "operations/../uploads"])
def test_an_unknown_job_is_not_found(client, name):
    for call in (
        client.wait,
        client.cancel,
        client.delete,
        lambda n: next(client.results(n, pb.Image)),
    ):
        with pytest.raises(errors.NotFoundError):
            call(name)


def test_deadlines_and_cancellations_stop_the_work(client, street):
    slow = pb.ExplainRequest(images=[street] * 8, **SLOW)
    with pytest.raises(errors.DeadlineError):
        client.detection.Explain(slow, timeout=0.5)
    stub = detection_pb2_grpc.DetectionServiceStub(client.channel)
    calls = [stub.Explain.future(slow) for _ in range(70)]
    time.sleep(1)
    for call in calls:
        call.cancel()
    quick = pb.ExplainRequest(images=[street], detection=MODEL)
    assert client.detection.Explain(quick, timeout=15).images[0].objects


def test_concurrent_requests_give_what_they_give_alone(client, driving):
    requests = [
        pb.ExplainRequest(
            images=[{"data": path.read_bytes()}], detection=MODEL, saliency={"method": n % 5}
        )
        for n, path in enumerate(sorted(driving.glob("images/*"))[:10])
    ]
    alone = [client.detection.Explain(request) for request in requests]
    with ThreadPoolExecutor(10) as pool:
        assert list(pool.map(client.detection.Explain, requests)) == alone


def test_a_job_gives_what_a_call_gives_and_can_be_listed_and_deleted(client, street):
    files = [("a", street.data), ("empty", b""), ("b", street.data)]
    names = [
        client.detection.StartExplain(
            pb.StartExplainRequest(upload=client.upload(files), detection=MODEL)
        ).name
        for _ in range(3)
    ]
    images = [pb.Image(name=name, data=data) for name, data in files]
    called = client.detection.Explain(pb.ExplainRequest(images=images, detection=MODEL))
    assert unpack(client.wait(names[0]).response, pb.ExplainResponse).summary == called.summary
    assert list(client.results(names[0], pb.ImageResult)) == list(called.images)

    page = client.operations.ListOperations(operations.ListOperationsRequest(page_size=2))
    rest = client.operations.ListOperations(
        operations.ListOperationsRequest(page_token=page.next_page_token)
    )
    assert [operation.name for operation in (*page.operations, *rest.operations)] == names[::-1]
    for name in names:
        client.delete(name)
    assert list(client.list_jobs()) == []


def test_an_upload_that_breaks_off_leaves_nothing(server, client, tmp_path):
    uploads = server.log.parent / "data/uploads"
    with pytest.raises(errors.InvalidInputError, match="gone: No such file"):
        client.upload([("first", bytes(3 << 20)), ("gone", tmp_path / "gone")])
    with pytest.raises(errors.InvalidInputError, match="file_name"):
        client.jobs.Upload(iter([jobs_pb2.UploadRequest(data=b"x")]))
    processes.wait_for(lambda: not list(uploads.glob("*")), 5)


def test_logs_and_metrics_tell_of_calls_but_not_of_their_data(server, client, street):
    request = pb.ExplainRequest(images=[street], detection=MODEL)
    client.detection.Explain(request, metadata=[("x-request-id", "mine-1")])
    (call,) = [event for event in server.events("call") if event["request_id"] == "mine-1"]
    assert (call["method"], call["code"]) == ("seewhy.v1.DetectionService/Explain", "OK")
    assert "jane" not in server.output()
    address = server.events("ready")[0]["metrics"]
    assert address.startswith("127.0.0.1:")
    metrics = urlopen(f"http://{address}/metrics").read().decode()
    assert 'seewhy_calls_total{code="OK",method="seewhy.v1.DetectionService/Explain"}' in metrics
    assert 'seewhy_model_seconds_count{model="yolov5n"}' in metrics
    assert 'seewhy_queue_depth{queue="detection"}' in metrics


def test_a_taken_port_is_refused(server, shared, tmp_path):
    second = start(tmp_path, shared, server.events("ready")[0]["listen"].split(":")[1])
    assert second.child.wait(60) == 2
    assert "cannot listen" in second.output()


def test_a_server_that_is_asked_to_stop_answers_the_calls_in_hand(shared, street, tmp_path):
    with start(tmp_path, shared) as server, Client(server.events("ready")[0]["listen"]) as client:
        client.detection.Detect(pb.DetectRequest(images=[street], detection=MODEL))
        threading.Timer(0.3, server.child.send_signal, [signal.SIGTERM]).start()
        response = client.detection.Explain(pb.ExplainRequest(images=[street] * 6, detection=MODEL))
        assert response.summary.image_count == 6
        assert server.child.wait(20) == 0
        with pytest.raises(errors.UnavailableError, match="seewhy serve"):
            client.detection.Detect(pb.DetectRequest())


def test_a_phones_48_megapixels(with_weights, street):
    exif = Image.Exif()
    exif[0x0112] = 6
    upright = Image.open(BytesIO(street.data)).crop((256, 0, 1024, 576)).resize((8000, 6000))
    upright.transpose(Image.Transpose.ROTATE_90).save(photo := BytesIO(), "JPEG", exif=exif)
    with embedded(["detection"], with_weights) as client:
        request = pb.ExplainRequest(images=[{"data": photo.getvalue()}], detection=MODEL)
        (image,) = client.detection.Explain(request).images
    assert (image.width, image.height) == (8000, 6000)
    boxes = np.array([[o.box.x1, o.box.y1, o.box.x2, o.box.y2] for o in image.objects]) * 576 / 6000
    assert np.abs(boxes - (545, 238, 766, 393)).max(1).min() < 15
