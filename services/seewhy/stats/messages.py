"""Between the protos and the library, whose options and results have the protos' field names."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from google.protobuf.message import Message

from seewhy.errors import InvalidInputError
from seewhy.jobs.store import Store
from seewhy.jobs.uploads import Upload
from seewhy.stats.choices import Task
from seewhy.stats.clicks import AnswerKey, Trial
from seewhy.stats.data import Source
from seewhy.stats.factors import Factor
from seewhy.v1.stats_pb2 import DataColumn, DataTable
from seewhy.v1.stats_scoring_pb2 import AnswerKey as AnswerKeyMessage
from seewhy.v1.stats_scoring_pb2 import ResponseTrial

_TASKS = {ResponseTrial.Task.Value(f"TASK_{task.name}"): task.value for task in Task}


def given(options: Message) -> dict[str, Any]:
    """The options that are set, as keyword arguments."""
    return {field.name: value for field, value in options.ListFields()}


def fields_of(result: Any) -> Any:
    """A dataclass as the keyword arguments of its message. Far faster than `asdict`."""
    if isinstance(result, list):
        return [fields_of(item) for item in result]
    if hasattr(result, "__dataclass_fields__"):
        return {
            name: value if type(value) in (int, float, str) else fields_of(value)
            for name, value in vars(result).items()
        }
    return result


@contextmanager
def opened(table: DataTable, store: Store, max_rows: int) -> Iterator[Source]:
    name, file = table.name or "the table", table.file
    ways = bool(table.columns) + bool(file) + bool(table.upload)
    if not ways:
        raise InvalidInputError(f"{name} is empty; it needs a header row and rows of data")
    if ways > 1:
        raise InvalidInputError(f"give {name} in one way: as columns, a file, or an upload")
    if not table.upload:
        columns = {column.name: _values(column, name) for column in table.columns}
        if len(columns) < len(table.columns):
            raise InvalidInputError(f"{name} has two columns of one name; rename one")
        yield Source(file or columns, name, max_rows)
        return
    upload = Upload(store, table.upload)
    files = upload.files()
    if upload.owner():
        raise InvalidInputError(f"a job uses {upload.name}; upload the file again")
    try:
        if len(files) != 1:
            raise InvalidInputError(f"{upload.name} has {len(files)} files; upload one table")
        with upload.open(0) as stored:
            yield Source(stored, table.name or files[0].name, max_rows)
    finally:
        upload.delete()


def _values(column: DataColumn, table: str) -> Any:
    if column.numbers and (column.texts or column.codes):
        raise InvalidInputError(f"{table}: the column {column.name} has both numbers and texts")
    if not column.codes:
        return column.texts[:] if column.texts else np.array(column.numbers, np.float64)
    codes = np.array(column.codes, np.intp)
    if codes.max() >= len(column.texts):
        raise InvalidInputError(f"{table}: the column {column.name} has a code beyond its texts")
    return Factor(column.texts[:], codes)


def key_from(key: AnswerKeyMessage) -> AnswerKey:
    hits, misses, false_alarms, ignored = (
        [(box.x1, box.y1, box.x2, box.y2) for box in boxes]
        for boxes in (key.hits, key.misses, key.false_alarms, key.ignored)
    )
    return AnswerKey(key.image, hits, misses, false_alarms, ignored, key.width, key.height)


def trial_from(trial: ResponseTrial) -> Trial:
    task = _TASKS.get(trial.task, "")
    if task != "counterfactual":
        return Trial(trial.participant, task, trial.time, trial.image, trial.x[:], trial.y[:])
    answer = trial.answered_changed if trial.HasField("answered_changed") else None
    truth = trial.changed if trial.HasField("changed") else None
    return Trial(trial.participant, task, trial.time, trial.image, (), (), answer, truth)
