"""The one or two samples of a t test, from a long table or from two columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seewhy.errors import InvalidInputError
from seewhy.files.text import folded
from seewhy.stats.cases import Exclusion, among, complete_cases, distinct_cases
from seewhy.stats.cells import as_levels
from seewhy.stats.data import Data, Frame, load
from seewhy.stats.factors import Floats
from seewhy.stats.layout import arrange


@dataclass(frozen=True)
class Samples:
    table: str
    values: dict[str, Floats]  # a, then b
    exclusions: list[Exclusion]
    notes: list[str]


def by_group(
    data: Data, dv: str, group: str, a: str, b: str, subject: str, paired: bool, average: bool
) -> Samples:
    if paired and not subject:
        raise InvalidInputError(
            "pairing by group needs --subject, the column that says whose row it is"
        )
    frame = load(data, [dv], [group, *filter(None, [subject])])
    factor = as_levels(frame, group)
    names = _two_levels(frame, group, factor.seen_in(~np.isnan(frame.numbers[dv])).levels, a, b)
    is_wanted = np.array([*(level in names for level in factor.levels), True])[factor.codes]
    between, within = ([], [group]) if paired else ([group], [])
    layout = arrange(frame, dv, subject, between, within, average, is_wanted)
    levels = (layout.within if paired else layout.between).levels[group]
    values = {
        name: layout.values[:, i] if paired else layout.values[layout.groups == i, 0]
        for name, i in zip(names, map(levels.index, names), strict=True)
    }
    return Samples(frame.name, values, layout.exclusions, layout.notes())


def by_column(data: Data, columns: list[str], subject: str, paired: bool) -> Samples:
    frame = load(data, columns, [*filter(None, [subject])])
    rows, exclusions = distinct_cases(frame, subject)
    if paired or len(columns) == 1:
        rows, incomplete = complete_cases(frame, rows, columns, subject)
        values = {name: among(frame.numbers[name], rows) for name in columns}
        return Samples(frame.name, values, exclusions + incomplete, [])
    has = {name: rows & ~np.isnan(frame.numbers[name]) for name in columns}
    if subject and (has_both := np.logical_and(*has.values())).any():
        raise InvalidInputError(
            f"{frame.name}: {subject} {frame.factors[subject].label(int(has_both.argmax()))} has "
            f"both {' and '.join(columns)}, so they are not independent; give --paired"
        )
    values = {name: frame.numbers[name][has[name]] for name in columns}
    note = "The two columns were taken as independent samples, not as pairs."
    return Samples(frame.name, values, exclusions, [note])


def _two_levels(frame: Frame, group: str, levels: Sequence[str], a: str, b: str) -> list[str]:
    spelled = {folded(level): level for level in levels}
    listing = ", ".join(levels[:20]) or "none"
    for name in filter(None, (a, b)):
        if folded(name) not in spelled:
            raise InvalidInputError(
                f"{frame.name} has no values for {group} = {name}; its levels are: {listing}"
            )
    if a and folded(a) == folded(b):
        raise InvalidInputError(f"--a and --b are both {a}; give two different levels")
    if not (a and b) and len(levels) != 2:
        remedy = "; choose them with --a and --b, or run an ANOVA" * (len(levels) > 2)
        raise InvalidInputError(
            f"{frame.name}: a t test compares two levels, and {group} has {len(levels)} "
            f"({listing}){remedy}"
        )
    given = [spelled.get(folded(name), "") for name in (a, b)]
    others = (level for level in levels if level not in given)
    return [name or next(others) for name in given]
