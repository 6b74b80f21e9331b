"""Jobs run in this process, on a folder and on S3."""

import json
import time
from contextlib import closing

import fsspec
import pytest
from google.protobuf.wrappers_pb2 import Int64Value
from google.rpc import code_pb2

from deploy.processes import wait_for
from seewhy.client import unpack
from seewhy.errors import InvalidInputError, LimitError, NotFoundError, NotReadyError
from seewhy.jobs.janitor import Janitor
from seewhy.jobs.local_runner import LocalRunner
from seewhy.jobs.manager import Jobs
from seewhy.jobs.uploads import receive
from seewhy.v1.jobs_pb2 import JobMetadata
from tests.jobs import toy


def start(jobs, upload="", request_id="", **order):
    return jobs.find(jobs.start(toy.NAME, toy.order(**order), upload, request_id).name)


def answer(jobs, job):
    return unpack(jobs.wait(job, 60).response, Int64Value).value


def upload(jobs, content=b"a face", **limits):
    settings = jobs.runner.settings.model_copy(update=limits)
    return receive(jobs.store, [("a", [content]), ("b", [b"1", b"2"])], settings).name


def stored(jobs):
    system, root = fsspec.url_to_fs(jobs.runner.settings.data_dir, use_listings_cache=False)
    return sorted(path.removeprefix(f"{root}/").split("/", 2)[-1] for path in system.find(root))


@pytest.mark.parametrize("shards", [0, 1, 9])
def test_a_job_runs_its_stages_and_keeps_only_its_results(jobs, shards, tmp_path):
    job = start(jobs, upload(jobs), shards=shards, trail=str(tmp_path / "trail"))
    assert answer(jobs, job) == toy.expected(shards)
    wait_for(lambda: stored(jobs) == ["end.pb", "job.json", "stages/1/count", "stages/1/out/0"], 10)
    if shards:
        assert sorted(map(int, (tmp_path / "trail").read_text().split())) == list(range(shards))
    metadata = unpack(jobs.operation(job).metadata, JobMetadata)
    assert (metadata.state, metadata.progress) == (JobMetadata.STATE_SUCCEEDED, 1)
    assert metadata.expire_time.seconds - metadata.end_time.seconds == 7 * 86_400


def test_progress_only_rises(jobs):
    job, seen = start(jobs, shards=8, seconds=0.2), []
    while not (operation := jobs.wait(job, 0.05)).done:
        seen.append(unpack(operation.metadata, JobMetadata).progress)
    assert seen == sorted(seen)
    assert any(0.1 < progress < 0.9 for progress in seen)


def test_a_request_id_makes_resubmitting_safe(jobs):
    first = upload(jobs)
    job = start(jobs, first, "mine")
    assert start(jobs, first, "mine").id == job.id
    assert answer(jobs, job) == toy.expected(4)
    assert start(jobs, first, "mine").id == start(jobs, upload(jobs), "mine").id == job.id
    wait_for(lambda: not jobs.store.names("uploads"), 10)
    for other in ({"shards": 5}, {"upload": upload(jobs, b"another face")}):
        with pytest.raises(InvalidInputError, match="other inputs or options"):
            start(jobs, request_id="mine", **other)
    assert len(jobs.all()) == 1


def test_an_upload_serves_one_job(jobs):
    name = upload(jobs)
    start(jobs, name, seconds=30)
    with pytest.raises(InvalidInputError, match="another job uses"):
        start(jobs, name)
    with pytest.raises(NotFoundError):
        start(jobs, "uploads/../jobs")


@pytest.mark.parametrize("limit", [{"max_upload_bytes": 7}, {"max_job_images": 1}])
def test_an_upload_past_a_limit_leaves_nothing(jobs, limit):
    with pytest.raises(LimitError):
        upload(jobs, **limit)
    assert stored(jobs) == []


def test_cancel_frees_the_threads_and_deletes_the_inputs(jobs):
    job = start(jobs, upload(jobs), seconds=600)
    jobs.cancel(job)
    assert jobs.operation(job).error.code == code_pb2.CANCELLED
    later = start(jobs)
    assert answer(jobs, later) == toy.expected(4)
    wait_for(lambda: not jobs.store.has(later.key("request.pb")), 10)
    later.delete()
    wait_for(lambda: stored(jobs) == ["end.pb", "job.json"], 10)


def test_delete_removes_everything_even_while_shards_run(jobs):
    job = start(jobs, upload(jobs), shards=20, seconds=0.1)
    wait_for(lambda: job.finished_shards(0), 10)
    job.delete()
    wait_for(lambda: not jobs.runner.is_sent(job, 0), 20)
    assert stored(jobs) == []
    with pytest.raises(NotFoundError):
        jobs.find(job.name)


def test_a_small_job_does_not_wait_for_a_large_one(jobs):
    large = start(jobs, shards=500, seconds=0.2)
    assert answer(jobs, start(jobs)) == toy.expected(4)
    assert not jobs.operation(large).done


def test_errors_end_the_job_and_only_deliberate_ones_are_quoted(jobs):
    refused = jobs.wait(start(jobs, refuses_at=2), 30).error
    assert (refused.code, refused.message) == (code_pb2.INVALID_ARGUMENT, "row 7 is bad")
    broken = jobs.wait(start(jobs, breaks_at=2), 30).error
    assert broken.code == code_pb2.INTERNAL
    assert "secret" not in broken.message


def test_a_dependency_is_waited_for_but_not_for_ever(jobs, tmp_path):
    job = start(jobs, needs=str(tmp_path / "up"))
    time.sleep(0.5)
    (tmp_path / "up").touch()
    assert answer(jobs, job) == toy.expected(4)
    never = jobs.wait(start(jobs, needs=str(tmp_path / "never")), 30).error
    assert (never.code, never.message) == (code_pb2.UNAVAILABLE, "the thing is down")


def test_another_process_picks_a_job_up_without_repeating_finished_shards(jobs, tmp_path):
    job = start(jobs, shards=10, seconds=0.1, trail=str(tmp_path / "trail"))
    wait_for(lambda: len(job.finished_shards(0)) > 2, 10)
    jobs.runner.close()
    finished = job.finished_shards(0)
    with closing(LocalRunner(jobs.runner.settings, toy.find_kind)) as runner:
        assert answer(Jobs(runner), job) == toy.expected(10)
    trail = [*map(int, (tmp_path / "trail").read_text().split())]
    assert all(trail.count(shard) == 1 for shard in finished)


def test_results_expire_and_so_does_whatever_was_abandoned(jobs, monkeypatch):
    answer(jobs, finished := start(jobs))
    abandoned = start(jobs, upload(jobs), seconds=600)
    jobs.runner.close()
    unused, janitor, now = upload(jobs), Janitor(jobs.runner, resume=False), time.time()

    def after(days):
        monkeypatch.setattr("seewhy.jobs.janitor.time.time", lambda: now + days * 86_400)
        janitor.sweep()
        janitor.clean()
        monkeypatch.undo()
        return {job.id for job in jobs.all()}, {f"uploads/{n}" for n in jobs.store.names("uploads")}

    assert after(0) == ({finished.id, abandoned.id}, {unused, abandoned.record.upload})
    assert after(6) == ({finished.id, abandoned.id}, {abandoned.record.upload})
    assert after(8) == ({abandoned.id}, set())
    assert after(16) == (set(), set())
    assert stored(jobs) == []


def test_a_job_of_a_later_format_is_left_alone(jobs):
    jobs.store.write(f"jobs/{'0' * 32}/job.json", json.dumps({"format": 99}).encode())
    Janitor(jobs.runner, resume=True).sweep()
    Janitor(jobs.runner, resume=True).clean()
    with pytest.raises(NotReadyError, match="upgrade"):
        jobs.find(f"operations/{'0' * 32}")


def test_a_job_stored_in_format_1_opens_and_runs(jobs):
    folder = f"jobs/{'1' * 32}"
    record = """{"format": 1, "kind": "detection.toy", "stage_names": ["squaring", "adding"],
        "stage_weights": [9, 1], "upload": "", "request_digest": "a", "upload_digest": "b",
        "request_id": "c", "created": 1799000000.5, "keep_seconds": 604800}"""
    files = {"job.json": record.encode(), "request.pb": toy.order(shards=2).SerializeToString()}
    files |= {"stages/0/count": b"2", "stages/0/out/0": b"40", "tries/0-1": b"1"}
    for name, content in files.items():
        jobs.store.write(f"{folder}/{name}", content)
    assert answer(jobs, jobs.find(f"operations/{'1' * 32}")) == 40 + 1
