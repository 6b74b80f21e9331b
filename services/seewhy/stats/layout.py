"""Arranges a long table as one value for each subject and repeated measurement."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seewhy.errors import InvalidInputError
from seewhy.stats.cases import Exclusion, among, rows_without
from seewhy.stats.cells import Cells, as_levels, cell_numbers, cells_of
from seewhy.stats.data import Frame
from seewhy.stats.factors import Codes, Factor, Floats, Mask


@dataclass(frozen=True)
class Layout:
    between: Cells
    within: Cells
    values: Floats  # (subjects, within cells)
    groups: Codes  # each subject's between cell
    exclusions: list[Exclusion]
    averaged: bool

    def notes(self) -> list[str]:
        return ["A subject's several rows in one cell were averaged."] * self.averaged


def arrange(
    frame: Frame,
    dv: str,
    subject: str,
    between: Sequence[str],
    within: Sequence[str],
    average: bool,
    rows: Mask | None = None,
) -> Layout:
    """Subjects who lack a cell are dropped whole. Without `subject`, each row is one."""
    y = frame.numbers[dv]
    factors = {name: as_levels(frame, name) for name in (*between, *within)}
    rows = np.ones(frame.size, bool) if rows is None else rows
    exclusions = []
    for name in (subject, *within) if subject else between:
        lacks = rows & ((factors if name in factors else frame.factors)[name].codes < 0)
        exclusions += rows_without(frame, lacks, name)
        rows = rows & ~lacks
    has_value = rows & ~np.isnan(y)
    if not has_value.any():
        raise InvalidInputError(f"{frame.name} has no row with a value of {dv} and of each factor")
    grouping = {name: factors[name].seen_in(has_value) for name in between}
    repeating = {name: factors[name].seen_in(rows) for name in within}
    between_cells, within_cells = cells_of(grouping, frame), cells_of(repeating, frame)
    if not subject:
        groups = among(cell_numbers(grouping, frame.size), has_value)
        exclusions += rows_without(frame, rows & ~has_value, dv)
        values = among(y, has_value)[:, None]
        return Layout(between_cells, within_cells, values, groups, exclusions, False)

    ids = frame.factors[subject]
    grouping = {name: _by_subject(frame, subject, name, f) for name, f in grouping.items()}
    cell, width = cell_numbers(repeating, frame.size), len(within_cells)
    filled = among(ids.codes, has_value), among(cell, has_value)
    first_gap = _first_gaps(*filled, len(ids.levels), width)
    is_listed = np.bincount(among(ids.codes, rows), minlength=len(ids.levels)) > 0
    is_kept = first_gap == width
    if not is_kept.any():
        counts = np.bincount(cell[has_value], minlength=width)
        raise InvalidInputError(
            f"{frame.name}: no {subject} has a value in every cell; the rarest is "
            f"{within_cells.describe(int(counts.argmin()))}, with {counts.min()}. "
            "Is a level misspelt, or does a within factor vary between subjects?"
        )
    gaps = {
        gap: f"has no {dv}" + (f" for {within_cells.describe(gap)}" if within else "")
        for gap in np.unique(first_gap[~is_kept]).tolist()
    }
    exclusions += [
        Exclusion(ids.levels[i], gaps[first_gap[i]])
        for i in np.flatnonzero(is_listed & ~is_kept).tolist()
    ]
    for name, factor in grouping.items():
        lacks = is_kept & (factor.codes < 0)
        exclusions += [
            Exclusion(ids.levels[i], f"has no {name}") for i in np.flatnonzero(lacks).tolist()
        ]
        is_kept &= ~lacks

    rows = rows & is_kept[ids.codes]
    exclusions += rows_without(frame, rows & ~has_value, dv)
    rows &= has_value
    slots = (np.cumsum(is_kept) - 1)[among(ids.codes, rows)] * width + among(cell, rows)
    counts = np.bincount(slots)
    values = np.bincount(slots, among(y, rows)) / counts
    averaged = len(slots) > len(counts)
    if averaged and not average and 2 * np.count_nonzero(counts > 1) < len(counts):
        exclusions += _copies(frame, subject, np.flatnonzero(rows), slots, y[rows])
        averaged = False
    groups = cell_numbers(grouping, len(is_kept))[is_kept]
    return Layout(
        between_cells, within_cells, values.reshape(-1, width), groups, exclusions, averaged
    )


def _by_subject(frame: Frame, subject: str, name: str, factor: Factor) -> Factor:
    """Each subject's level of a between factor, which one of their rows is enough to give."""
    ids = frame.factors[subject]
    rows = (ids.codes >= 0) & (factor.codes >= 0)
    levels = np.full(len(ids.levels), -1, np.intp)
    levels[among(ids.codes, rows)] = among(factor.codes, rows)
    if (differs := rows & (levels[ids.codes] != factor.codes)).any():
        row = int(differs.argmax())
        raise InvalidInputError(
            f"{frame.name}: {subject} {ids.label(row)} has both {name} = {factor.label(row)} and "
            f"{name} = {factor.levels[levels[ids.codes[row]]]} "
            f"({frame.place(ids.codes == ids.codes[row])}); give each subject their own id, or, "
            f"if {name} varies within subjects, make it a within factor or the test paired"
        )
    return Factor(factor.levels, levels)


def _first_gaps(subjects: Codes, cells: Codes, subject_count: int, width: int) -> Codes:
    """Each subject's first empty cell, or `width` if there is none."""
    # One with r rows has a gap among the first r + 1 cells, which bounds the memory needed.
    room = np.minimum(np.bincount(subjects, minlength=subject_count), width) + 1
    starts = np.cumsum(room) - room
    is_gap = np.ones(room.sum(), bool)
    is_near = cells < room[subjects]
    is_gap[(starts[subjects] + cells)[is_near]] = False
    gaps = np.flatnonzero(is_gap)
    return np.asarray(gaps[np.searchsorted(gaps, starts)] - starts)


def _copies(frame: Frame, subject: str, rows: Codes, slots: Codes, y: Floats) -> list[Exclusion]:
    """Where one row a cell is the rule, a second is a copy or else another person's."""
    ids, positions = frame.factors[subject], np.arange(len(slots))
    firsts = np.full(slots.max() + 1, len(slots))
    np.minimum.at(firsts, slots, positions)
    if (differs := y != y[firsts[slots]]).any():
        place = np.zeros(frame.size, bool)
        place[rows[slots == slots[differs.argmax()]]] = True
        raise InvalidInputError(
            f"{frame.name}: {subject} {ids.label(int(place.argmax()))} has different values in "
            f"one cell ({frame.place(place)}), where most have one row; remove the duplicate, "
            "give each subject their own id, or give --average if they are repeated trials"
        )
    return [
        Exclusion(ids.label(row), f"{frame.place(row)} repeats an earlier one")
        for row in rows[firsts[slots] != positions].tolist()
    ]
