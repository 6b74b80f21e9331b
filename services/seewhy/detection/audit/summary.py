"""What an audit found over all images."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
from scipy.special import bdtr

from seewhy.detection.audit.circumstances import LEVELS, levels_of
from seewhy.detection.audit.slices import Objects, slices, weak_spots
from seewhy.detection.classes import Classes
from seewhy.detection.wire import summarise as count_outcomes
from seewhy.v1 import detection_pb2 as pb


def summarise(
    response: pb.AuditResponse, audits: Iterable[pb.ImageAudit], classes: Classes
) -> None:
    """`response` comes with its options and seed."""
    rows: list[tuple[int, int]] = []
    levels: dict[str, list[str]] = {factor: [] for factor in (*LEVELS, "class")}
    causes, tried = Counter[pb.MissDiagnosis.Cause.ValueType](), Counter[tuple[bool, bool, bool]]()
    # A hit may be of any class in its pool, so a pool is one level.
    pools = {classes.group(p.classes[0]): "/".join(p.classes) for p in response.detection.pools}

    def images() -> Iterator[pb.ImageResult]:
        for number, audit in enumerate(audits):
            for item, audited in zip(audit.image.objects, audit.objects, strict=False):
                if item.outcome != pb.DetectedObject.OUTCOME_IGNORED:
                    rows.append((number, item.outcome))
                    name = pools.get(classes.group(item.label)) or classes.own_name(item.label)
                    for factor, level in (levels_of(audited) | {"class": name}).items():
                        levels[factor].append(level)
                miss = audited.miss
                causes[miss.cause] += 1
                if miss.is_explained:
                    tried[miss.is_near, miss.HasField("remedy"), miss.random_change_recovers] += 1
            yield audit.image

    response.summary.CopyFrom(count_outcomes(images()))
    numbers, outcomes = np.array(rows, np.intp).reshape(-1, 2).T
    objects = Objects(
        numbers, outcomes, {factor: np.array(each, str) for factor, each in levels.items()}
    )
    response.slices.extend(slices(objects))
    response.weak_spots.extend(weak_spots(objects, response.provenance.seed))
    response.causes.extend(
        pb.CauseCount(cause=cause, count=n) for cause, n in causes.most_common() if cause
    )
    response.near_misses.CopyFrom(_recovery([key for key in tried.elements() if key[0]]))
    response.all_misses.CopyFrom(_recovery(list(tried.elements())))


def _recovery(misses: list[tuple[bool, bool, bool]]) -> pb.Recovery:
    _, ours, random = np.array(misses, bool).reshape(-1, 3).T
    only_random, either = int((random & ~ours).sum()), int((random ^ ours).sum())
    return pb.Recovery(
        tried_count=len(ours),
        recovered_count=int(ours.sum()),
        random_count=int(random.sum()),
        p=float(bdtr(only_random, either, 0.5)) if either else 1,
    )
