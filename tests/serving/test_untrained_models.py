"""The calls on models, with untrained ones, so that they are tested where there are no weights."""

from importlib.metadata import distribution

import pytest
import torch

from seewhy.settings import Settings
from seewhy.stack import embedded
from seewhy.v1 import detection_pb2 as pb
from seewhy.v1 import face_pb2, models_pb2
from tests.detection.untrained import PHOTO, untrained
from tests.face.small_embedder import write_embedder

DETECTION = pb.DetectionOptions(model="insects", size=128, min_confidence=0.3, max_objects=2)
PORTRAIT = distribution("matplotlib").locate_file(
    "matplotlib/mpl-data/sample_data/grace_hopper.jpg"
)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    torch.save({"model": untrained("yolov8n")}, folder / "insects.pt")
    write_embedder(folder / "small.onnx")
    with embedded(["detection", "face"], Settings(model_dir=folder)) as client:
        yield client


def test_models(client):
    listed = client.models.ListModels(models_pb2.ListModelsRequest()).models
    assert {"insects", "small"} <= {model.name for model in listed if model.present}
    assert client.models.PullModel(models_pb2.PullModelRequest(name="insects")).model.present


def test_detection(client):
    def job(call, kind, **fields):
        upload = client.upload([("photo", PHOTO)])
        request = getattr(pb, f"{call}Request")(upload=upload, detection=DETECTION, **fields)
        (result,) = client.results(
            client.wait(getattr(client.detection, call)(request).name).name, kind
        )
        return result

    asked = {"images": [{"name": "photo", "data": PHOTO.read_bytes()}], "detection": DETECTION}
    (found,) = client.detection.Detect(pb.DetectRequest(**asked)).images
    (explained,) = client.detection.Explain(pb.ExplainRequest(**asked)).images
    assert [item.box for item in explained.objects] == [item.box for item in found.objects]
    assert job("StartExplain", pb.ImageResult) == explained

    scored = job("StartFaithfulness", pb.ImageFaithfulness, faithfulness={"steps": 2})
    assert scored.maps[0].curves[0].confidences[0] == pytest.approx(scored.intact_confidence, 1e-3)
    blocks = job("StartCounterfactual", pb.ImageCounterfactuals)
    assert [len(target.blocks) for target in blocks.targets] == [20, 20]
    labels = {"photo": {"boxes": [{"label": "ant", "box": {"x2": 4, "y2": 4}}]}}
    audit = job("StartAudit", pb.ImageAudit, labels=labels)
    assert audit.objects[-1].miss.cause == pb.MissDiagnosis.CAUSE_NO_CANDIDATE


def test_face_verification(client):
    images = [{"name": name, "data": PORTRAIT.read_bytes()} for name in "ab"]
    asked = {"pairs": [{"image_a": "a", "image_b": "b"}], "options": {"model": "small"}}
    (pair,) = client.face.VerifyFaces(face_pb2.VerifyFacesRequest(images=images, **asked)).pairs
    assert pair.score == pytest.approx(1)
    upload = client.upload([(name, PORTRAIT) for name in "ab"])
    started = client.face.StartVerifyFaces(face_pb2.StartVerifyFacesRequest(upload=upload, **asked))
    assert list(client.results(client.wait(started.name).name, type(pair))) == [pair]
