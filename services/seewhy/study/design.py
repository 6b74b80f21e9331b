"""Who does what, in which order.

Shuffles sort by a hash, so that a study's schedule stays the same under any later NumPy.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from hashlib import sha256
from itertools import product

from seewhy.study.folder import Stimulus, Study


class Task(StrEnum):
    DETECTION = "detection"
    FORWARD = "forward"
    COUNTERFACTUAL = "counterfactual"
    TRAINING = "training"


MAPS, CONTROL = CONDITIONS = "maps", "control"
PRE, POST = TIMES = "pre", "post"
ORDERS = "AB", "BA"
TESTS = Task.FORWARD, Task.COUNTERFACTUAL
CLICKED = Task.DETECTION, Task.FORWARD
VIEWS = {
    Task.DETECTION: ("plain",),
    Task.FORWARD: ("forward",),
    Task.COUNTERFACTUAL: ("original", "variant"),
    Task.TRAINING: ("output", "map"),
}


@dataclass(frozen=True)
class Assignment:
    slot: int  # from 1
    condition: str
    order: str  # the sets of the pre-test and the post-test


@dataclass(frozen=True)
class Trial:
    task: Task
    time: str  # empty in detection and training
    image: str

    def views(self, condition: str) -> tuple[str, ...]:
        hides_map = self.task is Task.TRAINING and condition != MAPS
        return VIEWS[self.task][:1] if hides_map else VIEWS[self.task]


def assign(seed: int, slot: int) -> Assignment:
    """Every four slots hold each condition and order once."""
    block, place = divmod(slot - 1, 4)
    cells = _shuffled(map(" ".join, product(CONDITIONS, ORDERS)), f"{seed} block {block}")
    return Assignment(slot, *cells[place].split())


def blocks(study: Study, order: str) -> dict[tuple[Task, str], list[str]]:
    """The images of each task and time, in the order in which the blocks are run."""

    def names(task: Task, sets: str) -> list[str]:
        return [s.name for s in study.in_sets(sets) if s.variant or task is not Task.COUNTERFACTUAL]

    sequence = [
        (Task.DETECTION, "", "ABC"),
        *((task, PRE, order[0]) for task in TESTS),
        (Task.TRAINING, "", "C"),
        *((task, POST, order[1]) for task in TESTS),
    ]
    return {(task, time): names(task, sets) for task, time, sets in sequence}


def schedule(study: Study, assignment: Assignment) -> list[Trial]:
    salt = f"{study.record.layout.seed} slot {assignment.slot}"
    return [
        Trial(task, time, image)
        for (task, time), images in blocks(study, assignment.order).items()
        for image in _shuffled(images, f"{salt} {task}")
    ]


def trial_of(task: Task, stimulus: Stimulus, order: str) -> Trial | None:
    """Nobody does a task on an image twice, so the image tells the time."""
    if task is Task.COUNTERFACTUAL and not stimulus.variant:
        return None
    if task in TESTS and stimulus.set in order:
        return Trial(task, TIMES[order.index(stimulus.set)], stimulus.name)
    is_shown = task is Task.DETECTION or (task is Task.TRAINING and stimulus.set == "C")
    return Trial(task, "", stimulus.name) if is_shown else None


def _shuffled[ItemT](items: Iterable[ItemT], salt: str) -> list[ItemT]:
    return sorted(items, key=lambda item: sha256(f"{salt} {item}".encode()).digest())
