"""The table of responses, with a row for each trial. The browser's and a lab's are read alike."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import chain, groupby
from pathlib import Path

import numpy as np

from seewhy.errors import InvalidInputError
from seewhy.files.table_rows import name_key
from seewhy.files.tables import Table, read_table, write_table
from seewhy.study.design import CLICKED, CONTROL, MAPS, POST, PRE, TESTS, Task, Trial
from seewhy.study.folder import Corners, Study

type Point = tuple[float, float]

_REQUIRED = "participant", "condition", "task", "time", "image", "clicks", "answer"
_PLACE = "left", "top", "width", "height"
_COLUMNS = *_REQUIRED, "onset", "offset", *_PLACE, "switches", "study", "origin"
_CONDITIONS = {"maps": MAPS, "map": MAPS, "control": CONTROL, "nomaps": CONTROL, "nomap": CONTROL}
_TIMES = {"pre": PRE, "pretest": PRE, "before": PRE, "post": POST, "posttest": POST, "after": POST}
_TASKS = {name_key(name): task for task in Task for name in (task, f"{task} simulation")}
_BLANKS = "", "na", "null", "none", "nan"
_ANSWERS = {"changed": True, "unchanged": False} | dict.fromkeys(_BLANKS)


@dataclass(frozen=True, slots=True)
class Response:
    participant: str
    condition: str
    trial: Trial
    clicks: tuple[Point, ...] = ()  # in the stimulus's pixels
    changed: bool | None = None  # the answer in a counterfactual trial
    onset: float = math.nan  # Unix time in milliseconds, as is `offset`
    offset: float = math.nan
    place: Corners | None = None  # the picture's left, top, width and height on the screen
    switches: tuple[float, ...] = ()  # milliseconds after the onset
    simulated: bool = False


def write_responses(path: Path, study: Study, responses: Iterable[Response]) -> None:
    rows = (
        (
            *(r.participant, r.condition, r.trial.task, r.trial.time, r.trial.image),
            json.dumps(r.clicks) if r.trial.task in CLICKED else None,
            {True: "changed", False: "unchanged", None: None}[r.changed],
            *(r.onset, r.offset, *(r.place or [None] * 4)),
            json.dumps(r.switches) if r.switches else None,
            *(study.record.id, "simulated" if r.simulated else None),
        )
        for r in responses
    )
    write_table(path, _COLUMNS, rows)


def read_responses(path: Path, study: Study, max_rows: int = 10_000_000) -> list[Response]:
    table = read_table(path, expected=_REQUIRED, max_rows=max_rows)
    is_by_click = not table.find("clicks") and table.find("x") is not None
    for name in _REQUIRED:
        table.column("y" if is_by_click and name == "clicks" else name)
    if other := set(_texts(table, "study")) - {"", study.record.id}:
        raise InvalidInputError(
            f"{path} was collected with {min(other)}, and {study.folder} is {study.record.id}; "
            "give the study that its participants saw"
        )
    people = _texts(table, "participant")
    if "" in people:
        raise _fault(table, people.index(""), "participant", "is empty; give the ID")
    tasks = _chosen(table, "task", _TASKS, ", ".join(Task))
    tests = table.where([task in TESTS for task in tasks])
    times = iter(_chosen(tests, "time", _TIMES, "pre or post"))
    names = {name_key(name): name for name in study.stimuli}
    images = _chosen(table, "image", names, f"the study's images, such as {min(study.stimuli)}")
    trials = [
        Trial(task, next(times) if task in TESTS else "", image)
        for task, image in zip(tasks, images, strict=True)
    ]
    places = np.column_stack([_numbers(table, name) for name in _PLACE])
    known = np.isfinite(places).all(axis=1) & (places[:, 2:] > 0).all(axis=1)
    columns = zip(
        people,
        _chosen(table, "condition", _CONDITIONS, "maps or control"),
        trials,
        _single_clicks(table) if is_by_click else _listed_clicks(table),
        _chosen(table, "answer", _ANSWERS, "changed or unchanged"),
        _numbers(table, "onset"),
        _numbers(table, "offset"),
        [tuple(place) if ok else None for place, ok in zip(places.tolist(), known, strict=True)],
        [_switches(table, row, cell) for row, cell in enumerate(_texts(table, "switches"))],
        [name_key(origin) == "simulated" for origin in _texts(table, "origin")],
        strict=True,
    )
    responses = [Response(*cells) for cells in columns]
    return _joined(responses) if is_by_click else responses


def _joined(rows: Iterable[Response]) -> list[Response]:
    """With a row a click, neighbouring rows make one trial."""
    trials = groupby(rows, lambda r: (r.participant, r.condition, r.trial, r.changed))
    return [
        replace(own[0], clicks=tuple(chain.from_iterable(each.clicks for each in own)))
        for own in (list(own) for _, own in trials)
    ]


def _texts(table: Table, name: str) -> list[str]:
    return table.texts(column) if (column := table.find(name)) else [""] * len(table)


def _numbers(table: Table, name: str) -> list[float]:
    column = table.find(name)
    numbers: list[float] = table.numbers(column).tolist() if column else [math.nan] * len(table)
    return numbers


def _chosen[ValueT](
    table: Table, name: str, choices: Mapping[str, ValueT], wanted: str
) -> list[ValueT]:
    cells, values = _texts(table, name), {}
    for cell in dict.fromkeys(cells):
        if name_key(cell) not in choices:
            raise _fault(table, cells.index(cell), name, f"is {cell[:40]!r}; use {wanted}")
        values[cell] = choices[name_key(cell)]
    return [values[cell] for cell in cells]


def _single_clicks(table: Table) -> list[tuple[Point, ...]]:
    points = list(zip(_numbers(table, "x"), _numbers(table, "y"), strict=True))
    for row, (x, y) in enumerate(points):
        if math.isnan(x) != math.isnan(y):
            raise _fault(table, row, "x or y", "is blank; give both, or neither for no click")
    return [() if math.isnan(x) else ((x, y),) for x, y in points]


def _listed_clicks(table: Table) -> list[tuple[Point, ...]]:
    return [_clicks(table, row, cell) for row, cell in enumerate(_texts(table, "clicks"))]


def _clicks(table: Table, row: int, cell: str) -> tuple[Point, ...]:
    if cell.lower() in _BLANKS:
        return ()
    try:
        # Python's own spelling, with round brackets, is what PsychoPy saves.
        points = json.loads(cell.replace("(", "[").replace(")", "]").replace("'", '"'))
        pairs = [(p["x"], p["y"]) if isinstance(p, dict) else p for p in points]
        return tuple((_finite(x), _finite(y)) for x, y in pairs)
    except ValueError, TypeError, KeyError, OverflowError, RecursionError:
        cause = f"is {cell[:40]!r}; write pixels as [[512, 300], [80.5, 41]], or [] for none"
        raise _fault(table, row, "clicks", cause) from None


def _switches(table: Table, row: int, cell: str) -> tuple[float, ...]:
    try:
        return () if cell.lower() in _BLANKS else tuple(map(_finite, json.loads(cell)))
    except ValueError, TypeError, OverflowError, RecursionError:
        cause = f"is {cell[:40]!r}; write milliseconds as [850, 2100]"
        raise _fault(table, row, "switches", cause) from None


def _finite(value: float) -> float:
    if not math.isfinite(value):
        raise ValueError
    return float(value)


def _fault(table: Table, row: int, column: str, cause: str) -> InvalidInputError:
    return InvalidInputError(f"{table.name}, line {table.lines[row]}: {column} {cause}")
