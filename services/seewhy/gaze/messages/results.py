"""An analysis's results as protos."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict

import numpy as np

from seewhy import __version__
from seewhy.cancellation import checkpoint
from seewhy.gaze import entropy
from seewhy.gaze.analysis import Summary
from seewhy.gaze.arrays import Floats
from seewhy.gaze.attention import Pool, covering_size
from seewhy.gaze.clustering import Clustering
from seewhy.gaze.differences import separation
from seewhy.gaze.fitting import final_model
from seewhy.gaze.grouping import Groups
from seewhy.gaze.hmm import Hmm
from seewhy.gaze.individual import EMPTY, Fit
from seewhy.gaze.likelihood import decode, likely_sequences
from seewhy.gaze.messages.fixations import attention_message
from seewhy.gaze.messages.models import stimulus_message
from seewhy.gaze.messages.options import Order
from seewhy.gaze.study import Study
from seewhy.gaze.trials import Trials
from seewhy.v1 import gaze_results_pb2 as pb
from seewhy.v1.common_pb2 import Provenance
from seewhy.v1.gaze_options_pb2 import AnalysisOptions
from seewhy.v1.gaze_pb2 import AnalyzeResponse

_OPENING_FIXATIONS = 4


def outline(
    study: Study, reading: pb.ReadSummary, options: AnalysisOptions, spread: float | None
) -> AnalyzeResponse:
    """What is known of the response before any model is fitted."""
    response = AnalyzeResponse(
        reading=reading,
        participants=participants_of(study),
        options=options,
        provenance=Provenance(seewhy_version=__version__, seed=options.seed),
    )
    if spread is not None:
        response.options.fit.spread = spread
    return response


def participants_of(study: Study) -> list[pb.Participant]:
    people = [
        pb.Participant(participant=name, conditions={c: v[i] for c, v in study.attributes.items()})
        for i, name in enumerate(study.participants)
    ]
    for _, i, trials in study.filled():
        people[i].stimulus_count += 1
        people[i].fixation_count += len(trials.points)
    return people


def complete(response: AnalyzeResponse, summary: Summary, groups: Groups | None) -> None:
    """Fill in everything but the stimuli."""
    for person, entropies in zip(response.participants, summary.entropies, strict=True):
        person.entropies.CopyFrom(_entropies(entropies))
        person.entropy = person.entropies.overall
    if groups is None:
        return
    clustering, labels = groups.clustering, groups.clustering.labels.tolist()
    for i, person in enumerate(response.participants):
        person.group, person.membership = labels[i] + 1, clustering.memberships[i].max()
        person.log_likelihoods.extend(summary.log_likelihoods[i].tolist())
        for name, values in ("ab_scale", summary.ab_scale), ("stability", summary.stability):
            if not math.isnan(values[i]):
                setattr(person, name, values[i])
    for g, share in enumerate(clustering.shares.tolist()):
        response.groups.add(group=g + 1, member_count=labels.count(g), share=share)
    for test in summary.differences:
        sides = {
            k: v + 1 for k, v in asdict(test).items() if k in ("group", "other") and v is not None
        }
        response.differences.add(**(asdict(test) | sides))
    for (count, states), score in groups.evidence.items():
        response.evidence.add(groups=count, states=states or None, score=score)
    if summary.interaction:
        response.interaction.f, response.interaction.df, response.interaction.p = (
            summary.interaction
        )
    if held_out := summary.held_out:
        response.held_out_test.explained, response.held_out_test.p = held_out.explained, held_out.p
        response.held_out_test.participant_count = held_out.participants
    if summary.chance_stability is not None:
        response.chance_stability = summary.chance_stability


def stimulus_result(
    study: Study,
    j: int,
    fits: Sequence[Fit | None],
    clustering: Clustering | None,
    measures: tuple[Floats, Floats],
    order: Order,
) -> pb.StimulusResult:
    """measures: this stimulus's entropies (P, E) and log-likelihoods (P, G)."""
    (entropies, log_likelihoods), fixed = measures, bool(order.models.regions)
    models = clustering.models[j] if clustering else []
    labels = clustering.labels if clustering else np.zeros(len(fits), np.int64)
    result = pb.StimulusResult(
        models=stimulus_message(study, j, fits, models),
        separation=separation(log_likelihoods, labels) if clustering else None,
    )
    for i, (fit, trials) in enumerate(zip(fits, study.cells[j], strict=True)):
        checkpoint()
        if fit and trials:
            result.viewers.add(
                participant=study.participants[i],
                log_likelihoods=log_likelihoods[i].tolist(),
                entropies=_entropies(entropies[i]),
                trials=_decoded(trials, fit, models[labels[i]] if models else None, fixed),
            )
    for g, hmm in enumerate(models):
        for path, chance in likely_sequences(hmm, _OPENING_FIXATIONS):
            result.sequences.add(group=g + 1, regions=[k + 1 for k in path], probability=chance)

    stimulus = study.stimuli[j]
    size = stimulus.size or covering_size(study.points(j))
    for g in range(len(models) or 1):
        members = [
            t.points for t, own in zip(study.cells[j], labels, strict=True) if t and own == g
        ]
        points = np.concatenate(members) if members else np.empty((0, 2))
        levels = {"stimulus": stimulus.image} | ({"group": str(g + 1)} if models else {})
        pool = Pool(stimulus.name, levels, size, points, np.ones(len(points)), len(members))
        result.attention.append(attention_message(pool, order.sigma))
    return result


def measures_from(
    results: Iterable[pb.StimulusResult], participants: Sequence[str]
) -> tuple[Floats, Floats]:
    """The entropies (J, P, E) and log-likelihoods (J, P, G) in these results."""
    places, rows, count = {name: i for i, name in enumerate(participants)}, [], len(entropy.NAMES)
    for result in results:
        checkpoint()
        row = np.full((len(places), count + len(result.models.groups)), np.nan)
        for viewer in result.viewers:
            entropies = [getattr(viewer.entropies, name) for name in entropy.NAMES]
            row[places[viewer.participant]] = [*entropies, *viewer.log_likelihoods]
        rows.append(row)
    table = np.array(rows)
    return table[..., :count], table[..., count:]


def _entropies(values: Floats) -> pb.Entropies:
    return pb.Entropies(**dict(zip(entropy.NAMES, values.tolist(), strict=True)))


def _decoded(
    trials: Trials, fit: Fit, group: Hmm | None, fixed: bool
) -> Iterator[pb.StimulusResult.DecodedTrial]:
    # Regions keep the numbers that they have in the saved model, empty ones included.
    numbers = np.flatnonzero((fit.occupancy >= EMPTY) | fixed) + 1
    own = numbers[decode(final_model(fit, fixed) or fit.hmm, trials)].tolist()
    theirs = (decode(group, trials) + 1).tolist() if group else []
    for label, length, end in zip(trials.labels, trials.lengths, trials.ends, strict=True):
        part = slice(end - length, end)
        yield pb.StimulusResult.DecodedTrial(
            trial=label, regions=own[part], group_regions=theirs[part]
        )
