"""Cuts a file's rows into trials, and finds which of the user's columns describe a trial."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from seewhy.errors import InvalidInputError
from seewhy.files.table_rows import name_key
from seewhy.files.text import folded
from seewhy.gaze.arrays import Integers
from seewhy.gaze.reading.recording import OWN, Recording

_CONDITION_NAMES = {"task", "condition", "block", "session", "phase", "instruction"}


def unify_spellings(rows: pd.DataFrame, known: dict[tuple[str, str], str]) -> list[str]:
    """Make P01 and p01 one name, as first spelled in any file, and say so. A and a stay apart."""
    notes = []
    for column in map(str, rows):
        role = name_key(column.removeprefix(OWN))
        if column in ("participant", "stimulus") or role in _CONDITION_NAMES:
            keys = {text: folded(text) for text in rows[column].unique()}
            first = {
                t: known.setdefault((role, k), t) if len(k) > 1 else t for t, k in keys.items()
            }
            if merged := [text for text in first if first[text] != text]:
                rows[column] = rows[column].map(first).astype(object)
                notes.append(
                    f"Spellings such as {merged[0]!r} and {first[merged[0]]!r} count as one {role}."
                )
    return notes


def keep_one_eye(recording: Recording, wanted: str) -> None:
    """Binocular files list each fixation once an eye. A trial with only one eye keeps that one."""
    rows = recording.rows
    if "eye" not in rows:
        return
    eye = rows["eye"].map({text: text[:1].lower() for text in rows["eye"].unique()})
    seen = eye[rows["x"].notna() & rows["y"].notna()]
    chosen = wanted[:1] or ("l" if (seen == "l").sum() > (seen == "r").sum() else "r")
    unwanted = eye == {"l": "r", "r": "l"}[chosen]
    if not wanted:
        trial = _combinations(rows, ["participant", "stimulus", "trial", "viewing"])
        unwanted &= ((eye == chosen) & rows["x"].notna()).groupby(trial).transform("any")
    recording.drop(unwanted, "other eye")


def into_trials(rows: pd.DataFrame, name: str, conditions: Collection[str]) -> pd.DataFrame:
    """The rows in time order, with a number for each `viewing` and no per-fixation columns."""
    own = [column for column in rows if str(column).startswith(OWN)]
    declared = _CONDITION_NAMES | set(map(name_key, conditions))
    named = [str(column) for column in own if name_key(str(column)[len(OWN) :]) in declared]
    key = _combinations(rows, ["participant", "stimulus", "trial", "viewing", *named])
    clock = next((c for c in ("start", "order") if c in rows and rows[c].notna().all()), None)
    if "trial" in rows:
        viewing = _numbered_trials(rows, key, clock)
    else:
        viewing = _unnumbered_trials(rows, key, clock, list(map(str, own)), name)

    rows = rows.assign(viewing=viewing)
    rows = rows.sort_values(["viewing", clock] if clock else ["viewing"], kind="stable")
    within_trial = ~_changes(rows["viewing"].to_numpy())
    varying = [c for c in own if (_changes(rows[c].to_numpy()) & within_trial).any()]
    blank = [column for column in own if (rows[column] == "").all()]
    return rows.drop(columns=[*varying, *blank, "order", "eye"], errors="ignore")


def _numbered_trials(rows: pd.DataFrame, key: Integers, clock: str | None) -> Integers:
    """A trial's number may come round again in a later block, or its rows may be scattered."""
    viewing = np.cumsum(_changes(key))
    if 2 * viewing[-1] > len(rows):
        viewing = key
    if clock is None:
        return viewing
    order = np.lexsort((rows[clock], viewing))
    gaps = np.diff(rows[clock].to_numpy()[order])
    has_times = clock == "start" and "duration" in rows
    lasts = rows["duration"].fillna(0).to_numpy()[order][:-1] if has_times else 0
    overlapping = (gaps <= lasts / 2) & (np.diff(viewing[order]) == 0)
    # Fixations cannot overlap, so where they seem to, the clock was restarted for a new viewing.
    restarts = _goes_back(rows, clock) & np.isin(viewing, viewing[order][1:][overlapping])
    repeat = pd.Series(restarts).groupby(viewing).cumsum().to_numpy()
    return _combinations(
        pd.DataFrame({"viewing": viewing, "repeat": repeat}), ["viewing", "repeat"]
    )


def _unnumbered_trials(
    rows: pd.DataFrame, key: Integers, clock: str | None, own: list[str], name: str
) -> Integers:
    begins = _changes(key) | (_goes_back(rows, clock) if clock else False)
    if 2.4 * begins.sum() > len(rows) >= 4 * (key.max() + 1) and begins.sum() > 4:
        raise InvalidInputError(
            f"{name} has no trial column, and its rows do not come trial by trial in time order; "
            "sort them so, or name the trials' column with --column trial=NAME"
        )
    runs = np.cumsum(begins)
    for column in own if clock is None else []:
        # A column that changes seldom, and never changes back, marks viewings too.
        blocks = _changes(rows[column].to_numpy()) | _changes(runs)
        firsts = zip(runs[blocks], rows[column].to_numpy()[blocks], strict=True)
        if len(rows) / 3 >= blocks.sum() == len(set(firsts)):
            begins |= blocks
    return np.cumsum(begins)


def _combinations(rows: pd.DataFrame, columns: list[str]) -> Integers:
    """A number for each combination of values, in the order of first appearance."""
    present = [column for column in columns if column in rows]
    return np.asarray(rows.groupby(present, sort=False).ngroup(), np.int64)


def _changes(values: np.ndarray) -> np.ndarray:
    return np.concatenate([[True], values[1:] != values[:-1]])


def _goes_back(rows: pd.DataFrame, clock: str) -> np.ndarray:
    return np.concatenate([[False], np.diff(rows[clock].to_numpy()) < 0])
