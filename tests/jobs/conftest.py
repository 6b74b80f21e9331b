import uuid
from contextlib import closing

import pytest

from seewhy.jobs.local_runner import LocalRunner
from seewhy.jobs.manager import Jobs
from seewhy.settings import Settings
from tests.jobs import toy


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
