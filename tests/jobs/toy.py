"""A job with no model in it, whose request says how it should misbehave."""

import os
import signal
import sys
import time
from pathlib import Path

from google.protobuf.struct_pb2 import Struct
from google.protobuf.wrappers_pb2 import Int64Value

from seewhy.cancellation import checkpoint
from seewhy.errors import InvalidInputError, UnavailableError
from seewhy.jobs.job import pack_results
from seewhy.jobs.kind import JobKind, Stage

NAME = "detection.toy"
COMMAND = (sys.executable, "-m", "tests.jobs.toy_worker")


def order(shards=4, **behaviour):
    request = Struct()
    request.update({"shards": shards, **behaviour})
    return request


def expected(shards):
    return sum(shard**2 for shard in range(shards))


def _square(job, shard):
    asked = dict(job.request(Struct))
    if "trail" in asked:
        with Path(asked["trail"]).open("a") as trail:
            print(shard, file=trail)
    if asked.get("dies_at") == shard:
        os.kill(os.getpid(), signal.SIGKILL)
    if asked.get("hangs_at") == shard:
        time.sleep(3600)
    if asked.get("refuses_at") == shard:
        raise InvalidInputError("row 7 is bad")
    if asked.get("breaks_at") == shard:
        raise KeyError("secret")
    if "needs" in asked and not Path(asked["needs"]).exists():
        raise UnavailableError("the thing is down")
    end = time.monotonic() + asked.get("seconds", 0)
    while time.monotonic() < end:
        checkpoint()
        time.sleep(0.01)
    return str(shard**2).encode().ljust(int(asked.get("bytes", 0)))


def _add(job, _):
    return pack_results([Int64Value(value=sum(map(int, job.outputs(0))))])


KIND = JobKind(
    NAME,
    [
        Stage("squaring", lambda job: int(job.request(Struct)["shards"]), _square, weight=9),
        Stage("adding", lambda _: 1, _add),
    ],
    lambda job: Int64Value.FromString(next(job.results()).value),
)


def find_kind(_name):
    return KIND
