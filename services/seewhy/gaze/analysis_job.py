"""An analysis as a queued job: the steps of `analysis.analyze`, each cut into shards."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from functools import partial
from itertools import chain

import numpy as np

from seewhy.cancellation import checkpoint
from seewhy.gaze import calls, parcels
from seewhy.gaze.analysis import cell_entropies, summarise
from seewhy.gaze.clustering import Clustering
from seewhy.gaze.differences import group_log_likelihoods
from seewhy.gaze.fitting import Task, choose_priors, final_model, gather_fits, plan_fits, run_task
from seewhy.gaze.grouping import Attempt, Grouping, Groups, choose
from seewhy.gaze.individual import Fit
from seewhy.gaze.messages import results
from seewhy.gaze.messages.models import fit_from, fit_message, fits_from, stimulus_message
from seewhy.gaze.messages.options import Order, order_from, with_defaults
from seewhy.gaze.panel import ModelGrid
from seewhy.gaze.prior import Prior
from seewhy.gaze.replication import HeldOutTest, Split
from seewhy.gaze.saved import fits_for
from seewhy.gaze.study import Study
from seewhy.jobs.job import Job, pack_results
from seewhy.jobs.kind import Stage
from seewhy.settings import Settings
from seewhy.v1.gaze_models_pb2 import StimulusModels
from seewhy.v1.gaze_pb2 import AnalyzeResponse, StartAnalyzeRequest
from seewhy.v1.gaze_results_pb2 import StimulusResult

_READ, _FIT, _GATHER, _CLUSTER, _CHOOSE, _SPLIT, _MEASURE = range(7)
_CELLS_A_SHARD = 600


def stages(settings: Settings) -> list[Stage]:
    """A stage of one shard leaves in its "plan" the shards of the stage that follows."""
    return [
        Stage("reading", parcels.one_shard, partial(_read, settings), 2),
        Stage("fitting", partial(_planned, _READ), _fit, 70),
        Stage("gathering", parcels.one_shard, partial(_gather, settings), 1),
        Stage("forming groups", partial(_planned, _GATHER), _cluster, 14),
        Stage("choosing groups", lambda job: min(1, _planned(_GATHER, job)), _choose, 1),
        Stage("testing on halves", partial(_planned, _CHOOSE), _split, 8),
        Stage("measuring", lambda job: len(_measuring_plan(job)), _measure, 4),
    ]


def reduce(job: Job) -> AnalyzeResponse:
    with parcels.opened(job, _READ) as archive:
        response = AnalyzeResponse.FromString(archive.read("response"))
    found = (StimulusResult.FromString(result.value) for result in job.results())
    measures = results.measures_from(
        found, [person.participant for person in response.participants]
    )
    splits = [
        Split(np.array(labels), HeldOutTest(**test) if test else None)
        for labels, test in chain.from_iterable(map(json.loads, job.outputs(_SPLIT)))
    ]
    groups = _groups(job)
    labels = groups.clustering.labels if groups else None
    results.complete(response, summarise(*measures, labels, splits), groups)
    return response


def _read(settings: Settings, job: Job, _: int) -> bytes:
    request = job.request(StartAnalyzeRequest)
    order = order_from(request.options)
    study, reading = calls.read_study(parcels.uploaded(job), order, settings)
    plan, seconds = ([], 0.0) if request.HasField("models") else plan_fits(study, order.models)
    calls.check_work(seconds, settings)
    priors, spread = choose_priors(study, order.models)
    response = results.outline(study, reading, with_defaults(request.options), spread)
    if request.HasField("models"):  # Their own run recorded how they were fitted.
        for name in "states", "restarts", "learn_prior":
            response.options.fit.ClearField(name)
    parts = [
        ("response", response.SerializeToString()),
        parcels.json_part("priors", [prior.vector().tolist() for prior in priors]),
        parcels.json_part("length", study.virtual_length),
        parcels.json_part("plan", list(range(len(plan)))),
        *(parcels.json_part(f"tasks/{shard}", tasks) for shard, tasks in enumerate(plan)),
    ]
    return parcels.pack(chain(parts, parcels.study_parts(study)))


def _fit(job: Job, shard: int) -> bytes:
    tasks = [Task(*task) for task in parcels.read_json(job, _READ, f"tasks/{shard}")]
    study, priors = _study(job, {task.stimulus for task in tasks})
    options = _order(job).models
    fits = [fit_message(run_task(study, priors, options, task)) for task in tasks]
    return StimulusModels(individuals=fits).SerializeToString()


def _gather(settings: Settings, job: Job, _: int) -> bytes:
    def done() -> Iterator[tuple[Task, Fit]]:
        with parcels.opened(job, _READ) as archive:
            for shard, output in enumerate(job.outputs(_FIT)):
                checkpoint()
                tasks = (Task(*task) for task in json.loads(archive.read(f"tasks/{shard}")))
                fits = map(fit_from, StimulusModels.FromString(output).individuals)
                yield from zip(tasks, fits, strict=True)

    request, order = job.request(StartAnalyzeRequest), _order(job)
    study, priors = _study(job)
    is_saved = request.HasField("models")
    fits = fits_for(study, request.models) if is_saved else gather_fits(study, done())
    plan: list[Attempt] = []
    if order.grouping:
        models = [[final_model(fit, bool(order.models.regions)) for fit in row] for row in fits]
        grouping = Grouping(study, models, priors, order.models, order.grouping)
        calls.check_work(grouping.seconds(), settings)
        plan = grouping.plan()
    rows = (stimulus_message(study, j, row).SerializeToString() for j, row in enumerate(fits))
    parts = ((f"fits/{j}", row) for j, row in enumerate(rows))
    return parcels.pack(chain([parcels.json_part("plan", plan)], parts))


def _cluster(job: Job, shard: int) -> bytes:
    attempt = Attempt(*parcels.read_json(job, _GATHER, "plan")[shard])
    return parcels.pack(parcels.clustering_parts(_grouping(job).run(attempt)))


def _choose(job: Job, _: int) -> bytes:
    def done() -> Iterator[tuple[Attempt, Clustering]]:
        for shard, attempt in enumerate(parcels.read_json(job, _GATHER, "plan")):
            checkpoint()
            with parcels.opened(job, _CLUSTER, shard) as archive:
                yield Attempt(*attempt), parcels.clustering_from(archive)

    grouping = _grouping(job)
    groups = choose(done(), grouping.options)
    parts = [
        parcels.json_part("choice", [groups.states, list(groups.evidence.items())]),
        parcels.json_part("plan", list(map(list, grouping.plan_splits(groups)))),
    ]
    return parcels.pack(chain(parts, parcels.clustering_parts(groups.clustering)))


def _split(job: Job, shard: int) -> bytes:
    grouping, groups = _grouping(job), _groups(job)
    assert groups is not None
    splits = (grouping.run_split(groups, n) for n in parcels.read_json(job, _CHOOSE, "plan")[shard])
    return json.dumps([(s.labels.tolist(), s.test and asdict(s.test)) for s in splits]).encode()


def _measuring_plan(job: Job) -> list[range]:
    head = parcels.read_json(job, _READ, "study")
    stimuli = range(len(head["stimuli"]))
    size = max(1, min(_CELLS_A_SHARD // len(head["participants"]), len(stimuli) // 4))
    return [stimuli[first : first + size] for first in stimuli[::size]]


def _measure(job: Job, shard: int) -> bytes:
    stimuli, order, groups = _measuring_plan(job)[shard], _order(job), _groups(job)
    study, length = _study(job, stimuli)[0], parcels.read_json(job, _READ, "length")
    clustering = groups.clustering if groups else None

    def result(j: int, fits: list[Fit | None]) -> StimulusResult:
        models = [final_model(fit, bool(order.models.regions)) for fit in fits]
        entropies = cell_entropies(study, j, models, length, order.models.seed)
        under_groups = group_log_likelihoods(
            study.cells[j], clustering.models[j] if clustering else []
        )
        return results.stimulus_result(study, j, fits, clustering, (entropies, under_groups), order)

    return pack_results(map(result, stimuli, _fits(job, study, stimuli), strict=True))


def _planned(stage: int, job: Job) -> int:
    return len(parcels.read_json(job, stage, "plan")) if job.shard_count(stage) else 0


def _order(job: Job) -> Order:
    return order_from(job.request(StartAnalyzeRequest).options)


def _study(job: Job, stimuli: Iterable[int] | None = None) -> tuple[Study, list[Prior]]:
    with parcels.opened(job, _READ) as archive:
        priors = [Prior.from_vector(np.array(v)) for v in json.loads(archive.read("priors"))]
        return parcels.study_from(archive, stimuli), priors


def _fits(job: Job, study: Study, stimuli: range) -> Iterator[list[Fit | None]]:
    with parcels.opened(job, _GATHER) as archive:
        for j in stimuli:
            checkpoint()
            yield fits_from(
                StimulusModels.FromString(archive.read(f"fits/{j}")), study.participants
            )


def _grouping(job: Job) -> Grouping:
    order, (study, priors) = _order(job), _study(job)
    assert order.grouping is not None
    rows = _fits(job, study, range(len(study.stimuli)))
    models: ModelGrid = [[final_model(f, bool(order.models.regions)) for f in row] for row in rows]
    return Grouping(study, models, priors, order.models, order.grouping)


def _groups(job: Job) -> Groups | None:
    if not job.shard_count(_CHOOSE):
        return None
    with parcels.opened(job, _CHOOSE) as archive:
        states, evidence = json.loads(archive.read("choice"))
        scores = {(count, own): score for (count, own), score in evidence}
        return Groups(parcels.clustering_from(archive), states, scores)
