"""Decides whose responses can be analysed, and lists the others with the reason."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from seewhy.files.text import folded
from seewhy.study.design import ORDERS, Task, Trial, blocks
from seewhy.study.folder import Study
from seewhy.study.responses import Response

EVERYTHING = "all analyses"


@dataclass(frozen=True)
class Exclusion:
    unit: str  # a participant or an image; empty if a whole analysis could not be made
    scope: str
    reason: str


@dataclass(frozen=True)
class Participant:
    id: str
    condition: str
    order: str
    responses: dict[Trial, Response]
    absent_trials: int


@dataclass
class Cohort:
    included: list[Participant] = field(default_factory=list)
    exclusions: list[Exclusion] = field(default_factory=list)
    recruited: int = 0
    simulated: int = 0


class _UnusableError(Exception):
    pass


def gather(study: Study, responses: Iterable[Response], min_complete: float) -> Cohort:
    """`min_complete` is the share of each scored block's trials that a participant must have."""
    by_id: dict[str, list[Response]] = defaultdict(list)
    for response in responses:
        by_id[response.participant].append(response)
    by_person: dict[str, list[Response]] = defaultdict(list)
    for name, own in by_id.items():
        by_person[folded(name)] += own
    plans = {
        order: {
            Trial(*block, image)
            for block, images in blocks(study, order).items()
            for image in images
        }
        for order in ORDERS
    }
    cohort = Cohort(recruited=len(by_person))
    for own in by_person.values():
        name = own[0].participant
        cohort.simulated += own[0].simulated
        try:
            person = _participant(study, own, plans, min_complete)
        except _UnusableError as cause:
            cohort.exclusions.append(Exclusion(name, EVERYTHING, str(cause)))
            continue
        cohort.included.append(person)
        if copies := len(own) - len(person.responses):
            reason = f"duplicated: {copies} rows are copies of others, and count once"
            cohort.exclusions.append(Exclusion(name, "the copies", reason))
    return cohort


def is_complete(done: int, length: int, share: float) -> bool:
    return done >= share * length - 1e-9


def _participant(
    study: Study, own: list[Response], plans: dict[str, set[Trial]], min_complete: float
) -> Participant:
    if len({response.condition for response in own}) > 1:
        raise _UnusableError("duplicated: appears in both conditions")
    responses: dict[Trial, Response] = {}
    for response in own:
        first = responses.setdefault(response.trial, response)
        if (first.clicks, first.changed) != (response.clicks, response.changed):
            raise _UnusableError(f"duplicated: has two responses to {_named(response.trial)}")
    order = min(ORDERS, key=lambda order: len(responses.keys() - plans[order]))
    if strays := [trial for trial in responses if trial not in plans[order]]:
        raise _UnusableError(f"has {_named(strays[0])}, which is no trial of the order {order}")
    done: dict[tuple[Task, str], int] = defaultdict(int)
    for trial, response in responses.items():
        is_answered = trial.task is not Task.COUNTERFACTUAL or response.changed is not None
        done[trial.task, trial.time] += is_answered
    absent = 0
    for (task, time), images in blocks(study, order).items():
        # Training has no response, so a lab's table need not list it.
        if task is not Task.TRAINING:
            absent += len(images) - done[task, time]
            if not is_complete(done[task, time], len(images), min_complete):
                block = f"{time} {task}".strip()
                raise _UnusableError(
                    f"incomplete: has {done[task, time]} of {len(images)} {block} trials"
                )
    return Participant(own[0].participant, own[0].condition, order, responses, absent)


def _named(trial: Trial) -> str:
    return f"{trial.time} {trial.task} on {trial.image}".strip()
