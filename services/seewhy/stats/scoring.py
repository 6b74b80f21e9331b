"""From a simulatability study's trials to each participant's measures.

>>> key = AnswerKey("street", hits=[(10, 10, 90, 60)], misses=[(200, 40, 230, 60)])
>>> score([key], [Trial("p1", "forward", "pre", "street", x=[50], y=[30])]).scores[0].d_prime
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seewhy.errors import InvalidInputError
from seewhy.stats.choices import Correction, Task
from seewhy.stats.clicks import AnswerKey, ClickCounts, Trial, count_clicks
from seewhy.stats.factors import Codes, Floats
from seewhy.stats.measures import d_prime, ratio, similarity

_Counts = NDArray[np.int64]


@dataclass(frozen=True)
class ParticipantScores:
    """The protos describe each measure. None is an undefined one."""

    participant: str
    time: str
    counts: ClickCounts
    d_prime: float | None
    false_alarms_guessed: float | None
    false_alarm_accuracy: float | None
    self_similarity_recall: float | None
    self_similarity_precision: float | None
    model_accuracy_recall: float | None
    model_accuracy_precision: float | None
    self_signed_error_recall: float | None
    self_signed_error_precision: float | None
    model_signed_error_recall: float | None
    model_signed_error_precision: float | None
    counterfactual_accuracy: float | None
    counterfactual_trials: int
    changed_share: float | None
    predicted_recall: float | None
    predicted_precision: float | None


@dataclass(frozen=True)
class BaselineScores:
    participant: str
    counts: ClickCounts
    own_recall: float | None
    own_precision: float | None


@dataclass(frozen=True)
class TrialScores:
    participant: str
    task: Task | str
    time: str
    image: str
    counts: ClickCounts
    recall: float | None
    precision: float | None


@dataclass(frozen=True)
class Scores:
    scores: list[ParticipantScores]
    baselines: list[BaselineScores]
    trials: list[TrialScores]


def score(
    keys: Sequence[AnswerKey],
    trials: Sequence[Trial],
    *,
    correction: Correction | str = Correction.LOG_LINEAR,
    per_trial: bool = False,
) -> Scores:
    """`trials` holds every trial that took place: an absent one differs from one without clicks."""
    _check(trials)
    own, forward, counterfactual = ([t for t in trials if t.task == task] for task in Task)
    clicked = [trial for trial in trials if trial.task != "counterfactual"]
    counts = count_clicks(keys, clicked)
    is_own = np.array([trial.task == "detection" for trial in clicked], bool)
    own_counts, forward_counts = counts[is_own], counts[~is_own]

    sessions = _numbered((t.participant, t.time) for t in trials if t.task != "detection")
    session = np.array([sessions[t.participant, t.time] for t in forward], np.intp)
    pooled = _pooled(forward_counts, session, len(sessions))
    shown, hits, misses, false_alarms, found, missed, guessed, background = pooled.T[:8]
    measures = {
        "d_prime": d_prime(found, hits, missed, misses, correction),
        "false_alarms_guessed": np.where(shown > 0, guessed + background, np.nan),
        "false_alarm_accuracy": ratio(guessed, false_alarms),
        **{f"predicted_{name}": rate for name, rate in _rates(pooled).items()},
        **_counterfactual(counterfactual, sessions),
    }
    own_trials = _numbered((t.participant, t.image) for t in own)
    same_image = np.array([own_trials.get((t.participant, t.image), -1) for t in forward], np.intp)
    own_rates, actual = _rates(own_counts), _detector_rates(forward_counts)
    for name, predicted in _rates(forward_counts).items():
        own_rate = np.append(own_rates[name], np.nan)[same_image]
        for cosine, error, reference in (
            ("self_similarity", "self_signed_error", own_rate),
            ("model_accuracy", "model_signed_error", actual[name]),
        ):
            both = similarity(predicted, reference, session, len(sessions))
            measures[f"{cosine}_{name}"], measures[f"{error}_{name}"] = both

    people = _numbered(trial.participant for trial in own)
    person = np.array([people[trial.participant] for trial in own], np.intp)
    baselines = _pooled(own_counts, person, len(people))
    return Scores(
        [
            ParticipantScores(*names, totals, **dict(zip(measures, values, strict=True)))
            for names, (totals, *values) in zip(sessions, _rows(pooled, measures), strict=True)
        ],
        [
            BaselineScores(name, *row)
            for name, row in zip(people, _rows(baselines, _rates(baselines)), strict=True)
        ],
        [
            TrialScores(t.participant, t.task, t.time * (t.task == "forward"), t.image, *row)
            for t, row in zip(clicked, _rows(counts, _rates(counts)), strict=True)
        ]
        if per_trial
        else [],
    )


def _check(trials: Sequence[Trial]) -> None:
    if not trials:
        raise InvalidInputError("there are no trials to score")
    seen, tasks = set(), set(Task)
    for number, trial in enumerate(trials, start=1):
        if trial.task not in tasks or not trial.participant or not trial.image:
            raise InvalidInputError(
                f"trial {number} needs a participant, an image and a task ({', '.join(Task)})"
            )
        time = "" if trial.task == "detection" else trial.time
        if (identity := (trial.participant, trial.task, time, trial.image)) in seen:
            raise InvalidInputError(
                f"{trial.describe()} is there twice; remove one, "
                "or give each participant their own id"
            )
        seen.add(identity)
        if trial.task == "counterfactual" and trial.changed is None:
            raise InvalidInputError(f"{trial.describe()} does not say whether the output changed")


def _numbered[KeyT: Hashable](keys: Iterable[KeyT]) -> dict[KeyT, int]:
    return {key: number for number, key in enumerate(dict.fromkeys(keys))}


def _pooled(counts: _Counts, groups: Codes, size: int) -> _Counts:
    return np.stack([np.bincount(groups, column, size) for column in counts.T], 1).astype(np.int64)


def _rates(counts: _Counts) -> dict[str, Floats]:
    _, hits, misses, _, found, missed, guessed, background = counts.T[:8]
    targets_clicked = found + missed
    return {
        "recall": ratio(targets_clicked, hits + misses),
        "precision": ratio(targets_clicked, targets_clicked + guessed + background),
    }


def _detector_rates(counts: _Counts) -> dict[str, Floats]:
    _, hits, misses, false_alarms = counts.T[:4]
    return {"recall": ratio(hits, hits + misses), "precision": ratio(hits, hits + false_alarms)}


def _counterfactual(trials: list[Trial], sessions: dict[tuple[str, str], int]) -> dict[str, Any]:
    answers = [
        (sessions[t.participant, t.time], t.answered_changed == t.changed, t.changed)
        for t in trials
        if t.answered_changed is not None
    ]
    session, is_correct, is_changed = np.array(answers, np.intp).reshape(-1, 3).T
    count, correct, changed = (
        np.bincount(session, weights, len(sessions)) for weights in (None, is_correct, is_changed)
    )
    return {
        "counterfactual_accuracy": ratio(correct, count),
        "counterfactual_trials": count,
        "changed_share": ratio(changed, count),
    }


def _rows(counts: _Counts, measures: dict[str, Floats]) -> Iterable[tuple[Any, ...]]:
    """Each row's ClickCounts, then its measures, with None for NaN."""
    columns = ([v if v == v else None for v in values.tolist()] for values in measures.values())
    return zip((ClickCounts(*row) for row in counts.tolist()), *columns, strict=True)
