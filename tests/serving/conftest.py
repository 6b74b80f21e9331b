import subprocess
import threading
from contextlib import ExitStack, closing

import pytest

from deploy.processes import ROOT
from seewhy.cancellation import checkpoint
from seewhy.client import Client
from seewhy.jobs.local_runner import LocalRunner
from seewhy.jobs.manager import Jobs
from seewhy.monitoring.health import Health
from seewhy.serving.access import access_for
from seewhy.serving.operations import job_services
from seewhy.serving.server import Server, Service
from seewhy.settings import Settings
from seewhy.v1 import detection_pb2 as pb
from seewhy.v1 import detection_pb2_grpc, gaze_pb2, gaze_pb2_grpc
from tests.jobs import toy


class Toy(detection_pb2_grpc.DetectionServiceServicer, gaze_pb2_grpc.GazeServiceServicer):
    """A real server around calls that do nothing, or wait at a gate."""

    def __init__(self, stack, **settings):
        self._stack, self.gate, self.entered = stack, threading.Event(), []
        settings = Settings(threads=2, **settings)
        runner = stack.enter_context(closing(LocalRunner(settings, toy.find_kind)))
        self.jobs = Jobs(runner, settings.max_queued_shards)
        add_detection = detection_pb2_grpc.add_DetectionServiceServicer_to_server
        services = [
            Service("seewhy.v1.DetectionService", add_detection, self),
            Service("seewhy.v1.GazeService", gaze_pb2_grpc.add_GazeServiceServicer_to_server, self),
            *job_services(self.jobs),
        ]
        access = access_for("127.0.0.1:0", settings)
        self.server = Server(services, "127.0.0.1:0", settings, Health({}), access)
        stack.callback(self.server.stop, 0)

    def client(self, busy_seconds=0, **settings):
        client = Client(self.server.address, Settings(**settings), busy_seconds)
        return self._stack.enter_context(client)

    def Detect(self, request, context):
        return pb.DetectResponse(summary={"image_count": len(request.images)})

    def Score(self, request, context):
        return gaze_pb2.ScoreResponse()

    def Explain(self, request, context):
        self.entered.append(request.detection.size)
        while not self.gate.wait(0.01):
            checkpoint()
        return pb.ExplainResponse(detection=request.detection)

    def StartExplain(self, request, context):
        order = toy.order(request.detection.size or 2, seconds=request.detection.max_objects)
        return self.jobs.start(toy.NAME, order, request.upload, request.request_id)


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as stack:
        yield lambda **settings: Toy(stack, data_dir=str(tmp_path / "data"), **settings)


@pytest.fixture(scope="session")
def make_secrets(tmp_path_factory, program):
    program("openssl")

    def make():
        folder = tmp_path_factory.mktemp("secrets")
        subprocess.run(["sh", ROOT / "deploy/make-secrets.sh", folder], check=True)
        return folder

    return make
