"""How a service declares its queued work."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from google.protobuf.message import Message

from seewhy.jobs.job import Job


@dataclass(frozen=True)
class Stage:
    """Shards that may run in any order, at once, and more than once.

    Both functions may read the job's request, its upload and earlier stages' outputs.
    `run` should take seconds, and call `checkpoint` at least once a second.
    """

    name: str
    count: Callable[[Job], int]
    run: Callable[[Job, int], bytes]
    weight: float = 1


@dataclass(frozen=True)
class JobKind:
    """Stages that run one after another. `name` is "SERVICE.TASK", and names the queue.

    The last stage's outputs, made by `pack_results`, are the job's results.
    `reduce` then makes the operation's response, which should be small.
    """

    name: str
    stages: Sequence[Stage]
    reduce: Callable[[Job], Message]


FindKind = Callable[[str], JobKind]


def images_a_shard(count: int) -> int:
    """Small shards share a short job out evenly, and larger ones keep a long job's queue short."""
    return min(1 + count // 64, 16)
