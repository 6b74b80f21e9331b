"""The measures, and the behavioural ones from the statistics service."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from seewhy.client import Client
from seewhy.map_messages import box_message
from seewhy.study.design import TIMES, Task
from seewhy.study.folder import Stimulus, Study
from seewhy.study.options import Correction
from seewhy.study.participants import Participant
from seewhy.v1 import stats_scoring_pb2 as scoring
from seewhy.v1.stats_pb2 import ScoreTrialsRequest

FORWARD = {
    "d_prime": "d′",
    "false_alarms_guessed": "False alarms guessed",
    "false_alarm_accuracy": "False-alarm accuracy",
    "self_similarity_recall": "Self-similarity, recall",
    "self_similarity_precision": "Self-similarity, precision",
    "model_accuracy_recall": "Model accuracy, recall",
    "model_accuracy_precision": "Model accuracy, precision",
}
BEHAVIOUR = FORWARD | {"counterfactual_accuracy": "Counterfactual accuracy"}
GAZE = {
    "forward_ef": "Forward EF scale",
    "forward_entropy": "Forward entropy",
    "counterfactual_entropy": "Counterfactual entropy",
}
SIGNED = {
    "self_signed_error_recall": "Predicted − own recall",
    "self_signed_error_precision": "Predicted − own precision",
    "model_signed_error_recall": "Predicted − actual recall",
    "model_signed_error_precision": "Predicted − actual precision",
}
TRAINING = {"training_ef": "Training EF scale", "training_entropy": "Training entropy"}
FAITHFULNESS = {
    "forward_faithfulness": "Deletion area, forward gaze",
    "counterfactual_faithfulness": "Deletion area, counterfactual gaze",
}
TITLES = BEHAVIOUR | GAZE | SIGNED | TRAINING | FAITHFULNESS

_DESCRIPTIVE = "predicted_recall", "predicted_precision", "counterfactual_trials", "changed_share"
_TASKS = {
    task: scoring.ResponseTrial.Task.Value(f"TASK_{task.name}")
    for task in Task
    if task is not Task.TRAINING
}
_COUNTS = [field.name for field in scoring.ClickCounts.DESCRIPTOR.fields]


def score(
    client: Client, study: Study, people: Sequence[Participant], correction: Correction
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Tables with a row for each participant, for each at each time, and for each scored trial."""
    request = ScoreTrialsRequest(keys=map(_key, study.record.stimuli))
    request.options.per_trial = True
    request.options.correction = request.options.Correction.Value(f"CORRECTION_{correction.name}")
    for person in people:
        for trial, response in person.responses.items():
            if trial.task in _TASKS:
                variant = study.stimuli[trial.image].variant
                is_question = trial.task is Task.COUNTERFACTUAL
                request.trials.add(
                    participant=person.id,
                    task=_TASKS[trial.task],
                    time=trial.time,
                    image=trial.image,
                    x=[x for x, _ in response.clicks],
                    y=[y for _, y in response.clicks],
                    answered_changed=response.changed if is_question else None,
                    changed=variant.changed if variant and is_question else None,
                )
    scored = client.stats.ScoreTrials(request)

    design = ["participant", "condition", "order"]
    who = pd.DataFrame(
        [(p.id, p.condition, p.order, p.absent_trials) for p in people],
        columns=[*design, "absent_trials"],
    )
    baselines = _table(scored.baselines, ["participant"], ["own_recall", "own_precision"])
    scores = _table(scored.scores, ["participant", "time"], [*BEHAVIOUR, *SIGNED, *_DESCRIPTIVE])
    trials = _table(
        scored.trials, ["participant", "task", "time", "image"], ["recall", "precision"]
    )
    trials["task"] = trials["task"].map({number: str(task) for task, number in _TASKS.items()})
    cells = who[design].merge(pd.DataFrame({"time": TIMES}), how="cross")
    return (
        who.merge(baselines, how="left"),
        cells.merge(scores, how="left"),
        who[design].merge(trials.drop(columns="trials")),
    )


def _key(stimulus: Stimulus) -> scoring.AnswerKey:
    kinds = "hits", "misses", "false_alarms", "ignored"
    boxes = {kind: map(box_message, getattr(stimulus.boxes, kind)) for kind in kinds}
    return scoring.AnswerKey(
        image=stimulus.name, width=stimulus.width, height=stimulus.height, **boxes
    )


def _table(messages: Sequence[Any], labels: list[str], numbers: list[str]) -> pd.DataFrame:
    def number(message: Any, name: str) -> float | None:
        is_absent = message.DESCRIPTOR.fields_by_name[name].has_presence and not message.HasField(
            name
        )
        return None if is_absent else getattr(message, name)

    rows = [
        [
            *(getattr(message, name) for name in labels),
            *(number(message, name) for name in numbers),
            *(getattr(counts, name) for counts in [message.counts] for name in _COUNTS),
        ]
        for message in messages
    ]
    table = pd.DataFrame(rows, columns=[*labels, *numbers, *_COUNTS])
    return table.astype(dict.fromkeys(numbers, float))
