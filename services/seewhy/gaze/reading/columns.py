"""Which column of a table plays which role."""

import re
from dataclasses import dataclass

import pandas as pd

from seewhy.errors import InvalidInputError
from seewhy.files.table_rows import name_key
from seewhy.files.tables import Table
from seewhy.gaze.reading.options import ReadOptions
from seewhy.gaze.reading.recording import OWN, labels

# For each role, the names that trackers and people give it, the most telling first.
NAMES = {
    "participant": (
        "participant, RECORDING_SESSION_LABEL, SubjectID, Participant name, participant id, "
        "subject, subj, observer, Recording name"
    ),
    "stimulus": (
        "stimulus, StimuliID, Presented Stimulus name, stimulus id, stimulus name, stimuli, "
        "image, image name, image file, image id, picture, Presented Media name"
    ),
    "trial": "trial, TRIAL_INDEX, TrialID, trial number, TRIAL_LABEL",
    "x": "CURRENT_FIX_X, FixX, Fixation point X, fixation x, x",
    "y": "CURRENT_FIX_Y, FixY, Fixation point Y, fixation y, y",
    "duration": (
        "CURRENT_FIX_DURATION, FixD, Gaze event duration, Eye movement event duration, "
        "fixation duration, fix duration, duration, duration ms"
    ),
    "start": "CURRENT_FIX_START, start, start time, start ms, onset, Recording timestamp",
    "order": "CURRENT_FIX_INDEX, fixation index, fix index, fixation number",
    "eye": "EYE_USED, eye",
}
_PIXELS = dict.fromkeys(["", "px", "pixel", "pixels", "dacspx"], 1.0)
_TIMES = {"": 1.0, "ms": 1.0, "s": 1e3, "sec": 1e3, "μs": 1e-3, "us": 1e-3}
_UNITS = {"x": _PIXELS, "y": _PIXELS, "duration": _TIMES, "start": _TIMES, "order": {"": 1.0}}


def known_names(options: ReadOptions) -> list[str]:
    return [*options.columns.values(), *", ".join(NAMES.values()).split(", ")]


def split_unit(column: str) -> tuple[str, str]:
    """("Gaze event duration", "ms") from "Gaze event duration [ms]"."""
    match = re.fullmatch(r"([^\[(]+)[\[(](.*)[\])]", column)
    return (match[1].rstrip(), name_key(match[2])) if match else (column, "")


@dataclass(frozen=True)
class Columns:
    roles: dict[str, str]
    own: list[str]

    @classmethod
    def of(cls, table: Table, options: ReadOptions, ignored: str) -> Columns:
        """`ignored` matches the tracker's own columns, which are never conditions."""
        roles = {role: table.column(name) for role, name in options.columns.items()}
        wanted = [table.column(name) for name in options.conditions]
        for role in NAMES:
            if role not in roles and (found := _find(table, role, [*roles.values(), *wanted])):
                roles[role] = found
        for role in "x", "y":
            if role not in roles:
                raise InvalidInputError(
                    f"{table.name} has no column of fixations' {role} in pixels, such as "
                    f"{NAMES[role]}; name it with --column {role}=NAME. "
                    f"Its columns: {', '.join(table.header[:40])}"
                )
        others = [c for c in table.header if c and not re.match(ignored, c, re.IGNORECASE)]
        own = [c for c in dict.fromkeys(others + wanted) if c not in roles.values()]
        return cls(roles, own)

    def read(self, table: Table) -> pd.DataFrame:
        """Positions in pixels, times in milliseconds, and the rest as text."""
        frame = {}
        for role, column in self.roles.items():
            if role in _UNITS:
                scale = _UNITS[role].get(split_unit(column)[1], 1.0)
                frame[role] = pd.Series(table.numbers(column) * scale)
            else:
                frame[role] = labels(table.texts(column))
        return pd.DataFrame(frame | {OWN + name: labels(table.texts(name)) for name in self.own})


def _find(table: Table, role: str, taken: list[str]) -> str | None:
    free = [(column, *split_unit(column)) for column in table.header if column not in taken]
    usable = [(column, base) for column, base, unit in free if unit in _UNITS.get(role, [""])]
    for name in NAMES[role].split(", "):
        exact = [column for column, base in usable if base.casefold() == name.casefold()]
        matches = exact or [column for column, base in usable if name_key(base) == name_key(name)]
        if len(matches) > 1:
            raise InvalidInputError(
                f"{table.name}: {' and '.join(matches)} could each be the {role}; "
                f"rename one, or choose with --column {role}=NAME"
            )
        if matches:
            return matches[0]
    return None
