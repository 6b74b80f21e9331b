"""What was read, and attention maps, as protos."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from seewhy.gaze.attention import Pool, attention_map, coarse_step
from seewhy.gaze.messages.models import size_message
from seewhy.gaze.reading.fixations import TRIAL, Fixations
from seewhy.map_messages import map_message
from seewhy.numerics.maps import PlacedMap
from seewhy.status import to_status
from seewhy.v1 import gaze_results_pb2 as pb

_FIXATIONS_A_BATCH = 50_000


def summary_message(fixations: Fixations) -> pb.ReadSummary:
    trials = fixations.table.drop_duplicates(TRIAL)
    return pb.ReadSummary(
        files=[
            pb.ReadSummary.File(
                name=file.name,
                format=file.format,
                fixation_count=file.fixations,
                error=to_status(file.error) if file.error else None,
            )
            for file in fixations.files
        ],
        fixation_count=len(fixations.table),
        dropped=fixations.dropped,
        participant_count=trials["participant"].nunique(),
        stimulus_count=trials["stimulus"].nunique(),
        trial_count=len(trials),
        conditions=fixations.conditions,
        has_start_times="start" in fixations.table,
        notes=fixations.notes,
    )


def batches(fixations: Fixations) -> Iterator[pb.FixationBatch]:
    table = fixations.table
    edges = [*np.flatnonzero(~table.duplicated(TRIAL)).tolist(), len(table)]
    labels = table[[*TRIAL, *fixations.conditions]].iloc[edges[:-1]].to_numpy(object).tolist()
    numbers = {
        name: table[name].to_numpy() for name in ("x", "y", "duration", "start") if name in table
    }
    batch, batch_start = pb.FixationBatch(), 0
    for (participant, stimulus, trial, *conditions), (first, end) in zip(
        labels, pairwise(edges), strict=True
    ):
        values = {name: column[first:end].tolist() for name, column in numbers.items()}
        batch.trials.add(
            participant=participant, stimulus=stimulus, trial=trial, conditions=conditions, **values
        )
        if end - batch_start >= _FIXATIONS_A_BATCH or end == len(table):
            yield batch
            batch, batch_start = pb.FixationBatch(), end


def pool_message(pool: Pool) -> pb.AttentionMap:
    """The description of a map, without its values."""
    return pb.AttentionMap(
        name=pool.name,
        levels=pool.levels,
        size=size_message(pool.size),
        fixation_count=len(pool.points),
        participant_count=pool.participants,
    )


def attention_message(pool: Pool, sigma: float) -> pb.AttentionMap:
    step = coarse_step(pool.size, sigma)
    density = attention_map(pool.points, pool.size, sigma, pool.weights, step)
    message, peak = pool_message(pool), float(density.max())
    # Far from every fixation there is only the floor of the Gaussian, which is no attention.
    values = density / peak if peak > 1e-100 else np.zeros_like(density)
    message.map.CopyFrom(map_message(PlacedMap(values.astype(np.float32), (0, 0, *pool.size))))
    message.peak_density = peak
    return message
