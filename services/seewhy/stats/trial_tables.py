"""Answer keys and trials, from tables. docs/stats.md gives their columns."""

from collections.abc import Mapping

import numpy as np

from seewhy.errors import InvalidInputError
from seewhy.files.table_rows import name_key
from seewhy.stats.cells import spelled_alike
from seewhy.stats.choices import Task
from seewhy.stats.clicks import AnswerKey, Box, Trial
from seewhy.stats.data import Data, Frame, load

_OUTCOMES = {"hit": 0, "miss": 1, "false_alarm": 2, "ignored": 3, "": None}
_ANSWERS = {
    **dict.fromkeys(("changed", "yes", "true", "1"), True),
    **dict.fromkeys(("unchanged", "no", "false", "0"), False),
    **dict.fromkeys(("", "na", "null"), None),
}


def read_keys(data: Data) -> list[AnswerKey]:
    """A row a box. A row without an outcome or a box names an image that has none."""
    corners, sides = ["x1", "y1", "x2", "y2"], ["width", "height"]
    frame = load(data, [*corners, *sides], ["image", "outcome"], optional=sides)
    boxes = np.stack([frame.numbers[corner] for corner in corners], axis=1)
    sizes = np.nan_to_num([frame.numbers.get(side, np.zeros(frame.size)) for side in sides]).T
    outcomes = _meanings(frame, "outcome", _OUTCOMES)
    has_outcome = np.array([outcome is not None for outcome in outcomes])
    is_partial = (np.isnan(boxes) == has_outcome[:, None]).any(axis=1)
    if is_partial.any():
        raise InvalidInputError(
            f"{frame.name}, {frame.place(is_partial)}: a box needs an outcome, x1, y1, x2 and y2"
        )
    found: dict[str, tuple[list[list[Box]], list[float]]] = {}
    rows = zip(_filled(frame, "image"), outcomes, boxes.tolist(), sizes.tolist(), strict=True)
    for image, outcome, box, size in rows:
        kinds, known = found.setdefault(image, ([[], [], [], []], size))
        known[:] = map(max, known, size, strict=True)
        if outcome is not None:
            kinds[outcome].append(box)
    return [
        AnswerKey(image, hits, misses, false_alarms, ignored, width, height)
        for image, ((hits, misses, false_alarms, ignored), (width, height)) in found.items()
    ]


def read_trials(data: Data) -> list[Trial]:
    """A row a click or an answer. A row with neither is a trial in which nothing was clicked."""
    extras = ["time", "answer", "truth"]
    frame = load(data, ["x", "y"], ["participant", "task", "image", *extras], ["x", "y", *extras])
    tasks = _meanings(frame, "task", {task.value: task.value for task in Task})
    if len(frame.numbers) < 2 and set(tasks) != {Task.COUNTERFACTUAL}:
        raise InvalidInputError(f"{frame.name} needs the columns x and y for its clicks")
    if "answer" not in frame.factors and Task.COUNTERFACTUAL in tasks:
        raise InvalidInputError(
            f"{frame.name} needs the column answer for its counterfactual trials"
        )
    times = spelled_alike(frame, "time").labels() if "time" in frame.factors else [""] * frame.size
    identities = zip(
        _filled(frame, "participant"), tasks, times, _filled(frame, "image"), strict=True
    )
    xs, ys = (frame.numbers.get(axis, np.full(frame.size, np.nan)).tolist() for axis in "xy")
    answers, truths = (_meanings(frame, name, _ANSWERS) for name in ("answer", "truth"))
    clicks: dict[tuple[str, str, str, str], tuple[list[float], list[float]]] = {}
    trials = []
    for identity, x, y, answer, truth in zip(identities, xs, ys, answers, truths, strict=True):
        if identity[1] == "counterfactual":
            trials.append(Trial(*identity, (), (), answer, truth))
            continue
        if identity not in clicks:
            clicks[identity] = [], []
            trials.append(Trial(*identity, *clicks[identity]))
        if x == x or y == y:
            clicks[identity][0].append(x)
            clicks[identity][1].append(y)
    return trials


def _filled(frame: Frame, column: str) -> list[str]:
    if (is_blank := frame.factors[column].codes < 0).any():
        raise InvalidInputError(f"{frame.name}, {frame.place(is_blank)}: the {column} is missing")
    return spelled_alike(frame, column).labels()


def _meanings[MeaningT](frame: Frame, column: str, words: Mapping[str, MeaningT]) -> list[MeaningT]:
    if column not in frame.factors:
        return [words[""]] * frame.size
    labels = frame.factors[column].labels()
    meanings = {name_key(word): meaning for word, meaning in words.items()}
    found = {}
    for label in dict.fromkeys(labels):
        if name_key(label) not in meanings:
            raise InvalidInputError(
                f"{frame.name}, {frame.place(labels.index(label))}, column {column}: "
                f"{label[:40]!r} is not one of {', '.join(filter(None, words))}"
            )
        found[label] = meanings[name_key(label)]
    return [found[label] for label in labels]
