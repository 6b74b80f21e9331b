import sys
import uuid
from contextlib import closing

import boto3
import fsspec
import pytest

from deploy.processes import Process, free_port
from seewhy.jobs.local_runner import LocalRunner
from seewhy.jobs.manager import Jobs
from seewhy.settings import Settings
from tests.jobs import toy


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    """A local S3 server, and the environment that points at it."""
    port, log = free_port(), tmp_path_factory.mktemp("s3") / "log"
    command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", port]
    env = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with Process(command, log, "Running on"), pytest.MonkeyPatch.context() as patch:
        for name, value in env.items():
            patch.setenv(name, value)
        boto3.Session().client("s3").create_bucket(Bucket="seewhy")
        fsspec.get_filesystem_class("s3").clear_instance_cache()
        yield


@pytest.fixture(params=["folder", "s3"])
def data_dir(request, tmp_path):
    if request.param == "folder":
        return str(tmp_path / "data")
    request.getfixturevalue("s3")
    return f"s3://seewhy/{uuid.uuid4().hex}"


@pytest.fixture
def jobs(data_dir):
    settings = Settings(data_dir=data_dir, threads=2, patience_seconds=2)
    with closing(LocalRunner(settings, toy.find_kind)) as runner:
        yield Jobs(runner)
