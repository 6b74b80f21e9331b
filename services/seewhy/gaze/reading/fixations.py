"""A study's fixations, with an account of every one that was dropped."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

import pandas as pd

from seewhy.errors import InvalidInputError
from seewhy.files.table_rows import name_key
from seewhy.gaze.reading.options import ROLES, ReadOptions
from seewhy.gaze.trials import FARTHEST

NOT_SELECTED = "not selected"
TRIAL = ["participant", "stimulus", "trial"]
_DROPPED_BY_DESIGN = NOT_SELECTED, "other eye", "no stimulus"
_TRIAL_COUNTER = re.compile(r"trial(id|index|label|number|num|nr|no|recycled|starttime)")
_MOST_LEVELS, _SHORTEST_MEDIAN_MS = 12, 10


@dataclass(frozen=True)
class FileReport:
    name: str
    format: str
    fixations: int
    error: InvalidInputError | None = None


@dataclass(eq=False)
class Fixations:
    """`table` has participant, stimulus, trial, x, y, duration, perhaps start, and conditions.

    Labels and conditions are text. A trial's rows are together, in time order.
    """

    table: pd.DataFrame
    dropped: Counter[str] = field(default_factory=Counter)
    files: list[FileReport] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    options: ReadOptions = field(default_factory=ReadOptions)

    @property
    def conditions(self) -> list[str]:
        return [str(column) for column in self.table if column not in ROLES]

    def drop_without_duration(self) -> None:
        usable = self.table["duration"].between(0, FARTHEST)
        if not usable.any():
            raise InvalidInputError(
                "the fixations have no durations; name their column with --column duration=NAME, "
                "or leave out --duration"
            )
        if self.table["duration"][usable].median() < _SHORTEST_MEDIAN_MS:
            raise InvalidInputError(
                "the durations are too short to be milliseconds; "
                "if they are seconds, call their column 'duration [s]'"
            )
        self.dropped += Counter({"no duration": int((~usable).sum())})
        self.table = self.table[usable]

    def check_usable(self) -> None:
        """Refuse fixations that were evidently read in the wrong frame or units."""
        lost = {why: n for why, n in self.dropped.items() if why not in _DROPPED_BY_DESIGN}
        if self.table.empty or sum(lost.values()) > max(len(self.table), 20):
            reasons = ", ".join(f"{n:,} {why}" for why, n in self.dropped.items())
            raise InvalidInputError(
                f"only {len(self.table):,} fixations are left ({reasons}); check the columns, and "
                "the image's size and place on the screen (--size, --screen, --shown-at)"
            )
        positions = self.table[["x", "y"]]
        if positions.abs().to_numpy().max() <= 2 and positions["x"].nunique() > 5:
            raise InvalidInputError(
                "every position is within 2 of zero, like a fraction of the screen; give pixels, "
                "or scale them with --shown-at 0,0,1,1 --size WxH"
            )

    def check_not_pooled(self, apart: Collection[str], pool: Collection[str]) -> None:
        """Refuse to merge one person's viewings that differ in a condition not named in `pool`.

        apart: the columns whose values are kept apart anyway.
        """
        if "all" in pool:
            return
        allowed = {find_column(self.table, name) for name in pool} | set(apart)
        trials = self.table.drop_duplicates(TRIAL)
        suspects = [c for c in self.conditions if c not in allowed and _is_condition(trials, c)]
        levels = trials.groupby(list({"participant", "stimulus", *apart}))[suspects].nunique()
        if mixed := [column for column in suspects if (levels[column] > 1).any()]:
            raise InvalidInputError(
                f"a participant's trials on one stimulus differ in {', '.join(mixed[:8])}. If one "
                "of these names the image, give --column stimulus=NAME. Otherwise choose trials "
                f"with --where {mixed[0]}=VALUE, keep them apart with --by {mixed[0]}, or merge "
                f"them with --pool {mixed[0]} (or --pool all)"
            )


def find_column(table: pd.DataFrame, name: str) -> str:
    """The label or condition of this name, whatever its case."""
    choices = [str(column) for column in table if column in TRIAL or column not in ROLES]
    for column in sorted(choices, key=lambda column: column != name):
        if name_key(column) == name_key(name):
            return column
    raise InvalidInputError(
        f"there is no column {name!r} that describes whole trials; there are: {', '.join(choices)}"
    )


def _is_condition(trials: pd.DataFrame, column: str) -> bool:
    """False for a trial counter, and for a measurement such as a response time."""
    if _TRIAL_COUNTER.fullmatch(name_key(column)):
        return False
    values = pd.Series([value for value in trials[column].unique() if value], dtype=object)
    numbers = pd.to_numeric(values.str.replace(",", "."), errors="coerce")
    if numbers.isna().sum() > 1:
        return True
    if (numbers.dropna() % 1 != 0).any():  # A level such as 0.5 recurs, and a measurement does not.
        return len(values) <= min(_MOST_LEVELS, max(2, len(trials) // 2))
    # Whole numbers could name images, unless they far outnumber anyone's trials.
    most_trials = trials["participant"].value_counts().max()
    return bool(len(values) <= max(_MOST_LEVELS, 2 * most_trials))
