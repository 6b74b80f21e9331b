"""What one stage of a job hands to the next: a zip archive, so that a shard reads only its part."""

import json
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from io import BytesIO
from typing import Any

import numpy as np

from seewhy.cancellation import checkpoint
from seewhy.gaze.clustering import Clustering
from seewhy.gaze.messages.models import hmm_from, hmm_message
from seewhy.gaze.reading.files import Source
from seewhy.gaze.study import Stimulus, Study
from seewhy.gaze.trials import Trials
from seewhy.jobs.job import Job
from seewhy.v1.gaze_models_pb2 import SavedModels, StimulusModels

Part = tuple[str, bytes]


def one_shard(_: Job) -> int:
    return 1


def uploaded(job: Job) -> list[Source]:
    return [(file.name, partial(job.upload.open, n)) for n, file in enumerate(job.upload.files())]


def pack(parts: Iterable[Part]) -> bytes:
    with zipfile.ZipFile(buffer := BytesIO(), "w") as archive:
        for name, content in parts:
            checkpoint()
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


@contextmanager
def opened(job: Job, stage: int, shard: int = 0) -> Iterator[zipfile.ZipFile]:
    with job.store.reading(job.output_key(stage, shard)) as file, zipfile.ZipFile(file) as archive:
        yield archive


def json_part(name: str, value: object) -> Part:
    return name, json.dumps(value).encode()


def read_json(job: Job, stage: int, name: str) -> Any:
    with opened(job, stage) as archive:
        return json.loads(archive.read(name))


def study_parts(study: Study) -> Iterator[Part]:
    stimuli = list(map(asdict, study.stimuli))
    yield json_part("study", {"participants": study.participants, "stimuli": stimuli})
    for j, row in enumerate(study.cells):
        cells = [(i, t.lengths.tolist(), t.labels) for i, t in enumerate(row) if t]
        yield json_part(f"cells/{j}", cells)
        yield f"points/{j}", study.points(j).astype("<f8").tobytes()


def study_from(archive: zipfile.ZipFile, wanted: Iterable[int] | None = None) -> Study:
    """The study, with cells only for the `wanted` stimuli: by default, all."""
    head = json.loads(archive.read("study"))
    stimuli = [
        Stimulus(s["name"], s["image"], s["size"] and tuple(s["size"])) for s in head["stimuli"]
    ]
    study = Study(head["participants"], stimuli, [[] for _ in stimuli])
    for j in range(len(stimuli)) if wanted is None else wanted:
        checkpoint()
        cells = json.loads(archive.read(f"cells/{j}"))
        counts = [sum(lengths) for _, lengths, _ in cells]
        points = np.frombuffer(archive.read(f"points/{j}"), "<f8").reshape(sum(counts), -1).copy()
        study.cells[j] = [None] * len(study.participants)
        for (i, lengths, labels), own in zip(
            cells, np.split(points, np.cumsum(counts)[:-1]), strict=True
        ):
            study.cells[j][i] = Trials(own, np.array(lengths), tuple(labels))
    return study


def clustering_parts(clustering: Clustering) -> Iterator[Part]:
    rows = [StimulusModels(groups=map(hmm_message, row)) for row in clustering.models]
    yield "models", SavedModels(stimuli=rows).SerializeToString()
    rest = clustering.memberships.tolist(), clustering.shares.tolist(), clustering.scores
    yield json_part("clustering", rest)


def clustering_from(archive: zipfile.ZipFile) -> Clustering:
    rows = SavedModels.FromString(archive.read("models")).stimuli
    memberships, shares, scores = json.loads(archive.read("clustering"))
    models = [list(map(hmm_from, row.groups)) for row in rows]
    return Clustering(models, np.array(memberships), np.array(shares), scores)
