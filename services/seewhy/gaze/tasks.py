"""The gaze service's queued work. The stages of an analysis are in `analysis_job`."""

import json
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice

import numpy as np
from google.protobuf.message import Message

from seewhy import __version__
from seewhy.gaze import analysis_job, calls, parcels
from seewhy.gaze.attention import Pool, pools
from seewhy.gaze.messages.fixations import attention_message, batches, pool_message, summary_message
from seewhy.gaze.messages.options import attention_from, reading_from
from seewhy.gaze.reading.files import read_fixations
from seewhy.jobs.job import Job, pack_results
from seewhy.jobs.kind import JobKind, Stage
from seewhy.settings import Settings
from seewhy.v1 import gaze_pb2 as pb
from seewhy.v1.common_pb2 import Provenance

READ, ANALYZE, SCORE, ATTENTION = "gaze.read", "gaze.analyze", "gaze.score", "gaze.attention"
_MAPS_A_SHARD = 16
_PROVENANCE = Provenance(seewhy_version=__version__)


def kinds(settings: Settings) -> list[JobKind]:
    one = parcels.one_shard
    reading = [Stage("reading", one, partial(_read, settings), 9), Stage("listing", _parts, _batch)]
    drawing = [Stage("reading", one, partial(_pool, settings)), Stage("drawing", _parts, _draw)]
    return [
        JobKind(READ, reading, partial(_response, pb.ReadResponse)),
        JobKind(ANALYZE, analysis_job.stages(settings), analysis_job.reduce),
        JobKind(SCORE, [Stage("scoring", one, partial(_score, settings))], _scores),
        JobKind(ATTENTION, drawing, partial(_response, pb.AttentionResponse)),
    ]


def _parts(job: Job) -> int:
    with parcels.opened(job, 0) as archive:
        return sum(name.startswith("part/") for name in archive.namelist())


def _response(kind: type[Message], job: Job) -> Message:
    with parcels.opened(job, 0) as archive:
        return kind.FromString(archive.read("response"))


def _read(settings: Settings, job: Job, _: int) -> bytes:
    options = job.request(pb.StartReadRequest).options
    files = parcels.uploaded(job)
    fixations = read_fixations(
        files, reading_from(options), settings.max_table_rows, keep_going=True
    )
    summary = summary_message(fixations)
    response = pb.ReadResponse(reading=summary, options=options, provenance=_PROVENANCE)
    parts = ((f"part/{n}", pack_results([batch])) for n, batch in enumerate(batches(fixations)))
    return parcels.pack(chain([("response", response.SerializeToString())], parts))


def _batch(job: Job, shard: int) -> bytes:
    with parcels.opened(job, 0) as archive:
        return archive.read(f"part/{shard}")


def _score(settings: Settings, job: Job, _: int) -> bytes:
    options = job.request(pb.StartScoreRequest).options
    return pack_results([calls.score_files(parcels.uploaded(job), options, settings)])


def _scores(job: Job) -> pb.ScoreResponse:
    return pb.ScoreResponse.FromString(next(job.results()).value)


def _pool(settings: Settings, job: Job, _: int) -> bytes:
    asked = job.request(pb.StartAttentionRequest).options
    options, limit = attention_from(asked), settings.max_table_rows
    fixations = read_fixations(parcels.uploaded(job), reading_from(asked.reading), limit)
    response = pb.AttentionResponse(options=asked, provenance=_PROVENANCE)
    response.options.sigma = options.sigma

    def parts() -> Iterator[parcels.Part]:
        remaining = pools(fixations, options)
        for n, some in enumerate(iter(lambda: list(islice(remaining, _MAPS_A_SHARD)), [])):
            response.maps.extend(map(pool_message, some))
            heads = [(p.name, p.levels, p.size, len(p.points), p.participants) for p in some]
            yield parcels.json_part(f"part/{n}", heads)
            rows = np.concatenate([np.column_stack([p.points, p.weights]) for p in some])
            yield f"points/{n}", rows.astype("<f8").tobytes()
        response.reading.CopyFrom(summary_message(fixations))
        yield "response", response.SerializeToString()

    return parcels.pack(parts())


def _draw(job: Job, shard: int) -> bytes:
    sigma = attention_from(job.request(pb.StartAttentionRequest).options).sigma
    with parcels.opened(job, 0) as archive:
        heads = json.loads(archive.read(f"part/{shard}"))
        rows = np.frombuffer(archive.read(f"points/{shard}"), "<f8").reshape(-1, 3)
    maps = []
    for name, levels, size, count, participants in heads:
        own, rows = rows[:count], rows[count:]
        pool = Pool(name, levels, tuple(size), own[:, :2], own[:, 2], participants)
        maps.append(attention_message(pool, sigma))
    return pack_results(maps)
