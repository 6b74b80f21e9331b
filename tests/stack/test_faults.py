"""Real workers on a real Redis, while things go wrong. No accepted job is lost or hangs."""

import shutil
import subprocess
import time
from collections import Counter
from contextlib import closing
from urllib.request import urlopen

import pytest
from google.protobuf.wrappers_pb2 import Int64Value
from google.rpc import code_pb2
from redis import Redis

from deploy.processes import wait_for
from seewhy.client import unpack
from seewhy.errors import StorageError, UnavailableError
from seewhy.jobs.celery_runner import CeleryRunner
from seewhy.jobs.manager import Jobs
from seewhy.jobs.uploads import receive
from tests.jobs import toy


class Toys:
    """Submits toy jobs and only watches them, so that the workers must recover by themselves."""

    def __init__(self, cluster):
        self.cluster, self.trail, settings = cluster, cluster.folder / "trail", cluster.settings()
        self.jobs = Jobs(CeleryRunner(settings.redis_url, settings, toy.find_kind))
        self.trail.touch()

    def start(self, upload="", **order):
        order = toy.order(trail=str(self.trail), **order)
        return self.jobs.find(self.jobs.start(toy.NAME, order, upload).name)

    def started(self):
        return Counter(map(int, self.trail.read_text().split()))

    def outcome(self, job, seconds=90):
        wait_for(lambda: self.jobs.operation(job).done, seconds)
        ending = self.jobs.operation(job)
        return (
            ending.error if ending.HasField("error") else unpack(ending.response, Int64Value).value
        )

    def close(self):
        self.jobs.runner.close()


@pytest.fixture
def toys(cluster):
    cluster.env["SEEWHY_REDELIVERY_SECONDS"] = "3"
    with closing(Toys(cluster)) as toys:
        yield toys


def test_at_default_settings_a_job_resumes_within_a_minute_of_kill_9(cluster):
    with closing(Toys(cluster)) as toys:
        first, job = cluster.worker(toy.COMMAND), toys.start(shards=6, seconds=0.5)
        wait_for(lambda: 2 in toys.started(), 30)
        first.kill()
        cluster.worker(toy.COMMAND)
        assert toys.outcome(job, seconds=60) == toy.expected(6)
        assert toys.started().total() <= 7


def test_a_worker_that_is_asked_to_stop_finishes_its_shard(cluster, toys):
    worker, job = cluster.worker(toy.COMMAND), toys.start(seconds=1)
    wait_for(toys.started, 30)
    assert worker.stop() == 0
    cluster.worker(toy.COMMAND)
    assert toys.outcome(job) == toy.expected(4)
    assert toys.started().total() == 4


@pytest.mark.parametrize("keeps_its_data", [True, False])
def test_redis_restarts(cluster, toys, keeps_its_data):
    cluster.worker(toy.COMMAND)
    job = toys.start(shards=8, seconds=0.3)
    wait_for(lambda: 2 in toys.started(), 30)
    cluster.redis.kill()
    with pytest.raises(UnavailableError, match="Redis"):
        toys.start()
    if not keeps_its_data:
        shutil.rmtree(cluster.folder / "appendonlydir")
    time.sleep(1)
    cluster.redis.start()
    assert toys.outcome(job) == toy.expected(8)
    assert [found.id for found in toys.jobs.all()] == [job.id]


def test_a_message_that_vanishes_is_sent_again(cluster, toys):
    job = toys.start()
    Redis.from_url(cluster.env["SEEWHY_REDIS_URL"]).rpop("detection")
    cluster.worker(toy.COMMAND)
    assert toys.outcome(job) == toy.expected(4)


def test_a_worker_with_another_store_fails_the_job_and_says_why(cluster, toys):
    cluster.env["SEEWHY_DATA_DIR"] = str(cluster.folder / "elsewhere")
    cluster.worker(toy.COMMAND)
    assert "same, shared SEEWHY_DATA_DIR" in toys.outcome(toys.start()).message


def test_workers_share_a_store_on_s3_and_its_loss_is_unavailable(cluster, s3):
    cluster.env["SEEWHY_DATA_DIR"] = "s3://seewhy/cluster"
    cluster.worker(toy.COMMAND, count=2)
    with closing(Toys(cluster)) as toys:
        upload = receive(toys.jobs.store, [("large", [bytes(1 << 20)] * 60)], cluster.settings())
        assert len(upload.read(0)) == 60 << 20
        assert toys.outcome(toys.start(upload.name, shards=6)) == toy.expected(6)
        wait_for(lambda: not toys.jobs.store.names("uploads"), 10)
        s3.kill()
        with pytest.raises(UnavailableError, match="SEEWHY_DATA_DIR"):
            toys.start()


def test_a_shard_that_outlasts_redelivery_runs_once(cluster, toys):
    cluster.worker(toy.COMMAND, count=2)
    assert toys.outcome(toys.start(shards=1, seconds=9)) == 0
    assert toys.started() == {0: 1}


@pytest.mark.parametrize("fault", ["dies_at", "hangs_at"])
def test_a_shard_that_always_ends_its_worker_fails_its_job_alone(cluster, toys, fault):
    cluster.env["SEEWHY_SHARD_SECONDS"] = "2"
    cluster.worker(toy.COMMAND)
    assert "ended its worker 3 times" in toys.outcome(toys.start(**{fault: 1})).message
    assert toys.started()[1] == 3
    assert toys.outcome(toys.start()) == toy.expected(4)


def test_cancel_frees_the_worker_within_five_seconds(cluster, toys):
    cluster.worker(toy.COMMAND)
    job = toys.start(shards=625, seconds=600)
    wait_for(toys.started, 30)
    toys.jobs.cancel(job)
    later = toys.start(shards=1)
    wait_for(lambda: toys.started().total() == 2, 5)
    assert toys.outcome(later) == 0
    assert toys.outcome(job).code == code_pb2.CANCELLED


def test_a_small_job_passes_a_large_one_that_came_first(cluster, toys):
    large, small = toys.start(shards=600, seconds=0.05), toys.start(shards=2)
    assert toys.jobs.runner.depth("detection") == 602
    worker = cluster.worker(toy.COMMAND)
    assert toys.outcome(small) == toy.expected(2)
    wait_for(lambda: len(worker.events("shard")) > 20, 30)
    order = [event["job"] for event in worker.events("shard")]
    # Its two shards, its sum and its reduction all came among the first twenty.
    assert order[:20].count(small.name) == 4
    assert set(order) == {large.name, small.name}


@pytest.fixture
def small_disk(cluster):
    """The store on a file system of its own, which a test can fill or make read-only."""
    (cluster.folder / "data").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", cluster.folder / "data"]
    if subprocess.run(mount, capture_output=True, check=False).returncode:
        pytest.skip("needs the right to mount a small file system")
    cluster.env["SEEWHY_PATIENCE_SECONDS"] = "2"
    yield cluster.folder / "data"
    subprocess.run(["umount", "--lazy", cluster.folder / "data"], check=True)


def test_a_full_store_ends_the_job_with_a_clear_error(cluster, small_disk, toys):
    cluster.worker(toy.COMMAND)
    error = toys.outcome(toys.start(shards=10, bytes=300_000))
    assert "No space left" in error.message
    assert toys.outcome(toys.start()) == toy.expected(4)
    with pytest.raises(StorageError, match="No space left"):
        receive(toys.jobs.store, [("large", [bytes(2 << 20)])], cluster.settings())
    assert toys.jobs.store.names("uploads") == []


def test_a_store_that_turns_read_only_ends_the_job_with_a_clear_error(cluster, small_disk, toys):
    job = toys.start()
    subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
    cluster.worker(toy.COMMAND)
    assert "Read-only" in toys.outcome(job).message
    with pytest.raises(StorageError, match="Read-only"):
        toys.start()
    subprocess.run(["mount", "-o", "remount,rw", small_disk], check=True)
    wait_for(job.ending, 10)
    assert toys.outcome(toys.start()) == toy.expected(4)


def test_redis_holds_no_data_and_the_worker_reports_what_it_does(cluster, toys):
    upload = receive(toys.jobs.store, [("jane.jpg", [b"a face"])], cluster.settings())
    job = toys.start(upload.name, shards=3)
    messages = Redis.from_url(cluster.env["SEEWHY_REDIS_URL"]).lrange("detection", 0, -1)
    assert len(messages) == toys.jobs.runner.depth("detection") == 3
    assert all(len(message) < 1500 and b"application/json" in message for message in messages)

    worker = cluster.worker(toy.COMMAND, count=2)
    assert toys.outcome(job) == toy.expected(3)
    wait_for(lambda: len(worker.events("shard")) >= 5, 10)
    assert {event["job"] for event in worker.events("shard")} == {job.name}
    assert "jane" not in worker.output()
    address = worker.events("ready")[0]["metrics"]
    assert address.startswith("127.0.0.1:")
    metrics = urlopen(f"http://{address}/metrics").read().decode()
    assert 'seewhy_shards_total{code="OK",kind="detection.toy"} 5.0' in metrics
    assert 'seewhy_queue_depth{queue="detection"} 0.0' in metrics
