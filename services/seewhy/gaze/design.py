"""Arranges a table of fixations into a study."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from seewhy.cancellation import checkpoint
from seewhy.errors import InvalidInputError, LimitError
from seewhy.gaze.arrays import Integers
from seewhy.gaze.reading.fixations import TRIAL, Fixations, find_column
from seewhy.gaze.study import Stimulus, Study, natural_order
from seewhy.gaze.trials import FARTHEST, Trials

_MOST_CELLS, _LONGEST_TRIAL = 5_000_000, 100_000


@dataclass(frozen=True)
class Design:
    duration: bool = False  # model durations as well as positions
    by: tuple[str, ...] = ()  # conditions under which an image counts as different stimuli
    split_participants: tuple[str, ...] = ()  # likewise for a person, as before and after training
    pool: tuple[str, ...] = ()  # conditions that may be merged, or "all"


def arrange(fixations: Fixations, design: Design | None = None) -> Study:
    """The study in these fixations. With durations, those that lack one are counted as dropped."""
    design = design or Design()
    table = fixations.table
    by = [find_column(table, name) for name in design.by]
    split = [find_column(table, name) for name in design.split_participants]
    if design.duration:
        fixations.drop_without_duration()
    fixations.check_usable()
    fixations.check_not_pooled([*by, *split], design.pool)
    table = fixations.table

    begins = np.flatnonzero(~table.duplicated(TRIAL))
    trials, lengths = table.iloc[begins], np.diff(begins, append=len(table))
    stimuli, j_of = named_groups(trials, "stimulus", by)
    participants, i_of = named_groups(trials, "participant", split)
    _check_size(len(stimuli), len(participants), int(lengths.max()))

    coordinates = ["x", "y", "duration"] if design.duration else ["x", "y"]
    points = np.ascontiguousarray(table[coordinates], np.float64)
    if not (np.abs(points) <= FARTHEST).all():
        raise InvalidInputError("some fixations have no position; read them with `read_fixations`")
    cells: list[list[Trials | None]] = [[None] * len(participants) for _ in stimuli]
    labels = trials["trial"].tolist()
    for (j, i), members in _members(j_of, i_of).items():
        checkpoint()
        own = np.concatenate([points[begins[t] : begins[t] + lengths[t]] for t in members])
        cells[j][i] = Trials(own, lengths[members], tuple(labels[t] for t in members))

    images = dict(zip(j_of.tolist(), trials["stimulus"], strict=True))
    described = [
        Stimulus(name, images[j], fixations.options.size_of(images[j]))
        for j, name in enumerate(stimuli)
    ]
    by_person = trials[fixations.conditions].groupby(i_of)
    constant = [c for c in fixations.conditions if (by_person[c].nunique() == 1).all()]
    return Study(
        participants, described, cells, {c: by_person[c].first().tolist() for c in constant}
    )


def named_groups(
    rows: pd.DataFrame, lead: str | None, conditions: Sequence[str]
) -> tuple[list[str], Integers]:
    """Names such as "street | task=search" in natural order, and each row's place among them."""
    others = [column for column in conditions if column != lead]
    parts = [rows[lead].astype(object)] if lead else []
    parts += [f"{column}=" + rows[column].astype(object) for column in others]
    names = parts[0] if parts else pd.Series("all", rows.index, dtype=object)
    for part in parts[1:]:
        names = names + " | " + part
    ordered = natural_order(names.unique().tolist())
    return ordered, np.asarray(names.map({name: n for n, name in enumerate(ordered)}), np.int64)


def _members(j_of: Integers, i_of: Integers) -> dict[tuple[int, int], list[int]]:
    members: dict[tuple[int, int], list[int]] = {}
    for trial, cell in enumerate(zip(j_of.tolist(), i_of.tolist(), strict=True)):
        members.setdefault(cell, []).append(trial)
    return members


def _check_size(stimuli: int, participants: int, longest: int) -> None:
    if stimuli * participants > _MOST_CELLS:
        raise LimitError(
            f"{participants:,} participants by {stimuli:,} stimuli is past {_MOST_CELLS:,} pairs; "
            "check that the right columns were read, or split the study"
        )
    if longest > _LONGEST_TRIAL:
        raise LimitError(
            f"a trial has {longest:,} fixations, and the limit is {_LONGEST_TRIAL:,}; "
            "check that the rows are fixations rather than samples, and the trial column"
        )
