"""`format_1` is a store that version 0.1.0 wrote: one toy job that has ended, and one queued."""

import shutil
from contextlib import closing
from pathlib import Path

from google.protobuf.wrappers_pb2 import Int64Value

from seewhy.client import unpack
from seewhy.jobs.callers import acting_for
from seewhy.jobs.local_runner import LocalRunner
from seewhy.jobs.manager import Jobs
from seewhy.settings import Settings
from tests.jobs import toy


def test_its_jobs_open_run_on_and_belong_to_the_local_caller(tmp_path):
    shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "data")
    with closing(LocalRunner(Settings(data_dir=str(tmp_path / "data")), toy.find_kind)) as runner:
        jobs = Jobs(runner)
        with acting_for("alice"):
            assert jobs.all() == []
        queued, finished = jobs.all()
        assert [file.name for file in queued.upload.files()] == ["a.txt"]
        assert unpack(next(finished.results()), Int64Value).value == toy.expected(3)
        assert jobs.start(toy.NAME, toy.order(3), request_id="finished").name == finished.name
        assert unpack(jobs.wait(queued, 30).response, Int64Value).value == toy.expected(4)
