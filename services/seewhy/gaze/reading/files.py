"""Reads each file in its own format, and joins them into one table."""

import gzip
import re
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import IO, cast

import numpy as np
import pandas as pd

from seewhy.errors import InvalidInputError, LimitError
from seewhy.files.table_rows import name_key
from seewhy.files.tables import WORKBOOK_SIGNATURES, TableStream
from seewhy.files.text import open_text
from seewhy.gaze.reading.columns import known_names
from seewhy.gaze.reading.eyelink import is_eyelink, read_eyelink
from seewhy.gaze.reading.fixation_table import read_fixation_table
from seewhy.gaze.reading.fixations import NOT_SELECTED, FileReport, Fixations, find_column
from seewhy.gaze.reading.options import ROLES, ReadOptions
from seewhy.gaze.reading.placement import place_on_images
from seewhy.gaze.reading.recording import OWN, Recording, check_count, label
from seewhy.gaze.reading.tobii import is_tobii, read_tobii
from seewhy.gaze.reading.viewings import into_trials, keep_one_eye, unify_spellings

# A name, and how to open the file for reading; it must be seekable.
type Source = tuple[str, Callable[[], AbstractContextManager[IO[bytes]]]]

_ONLY_STIMULUS = "stimulus"


def read_fixations(
    files: Sequence[Path | Source],
    options: ReadOptions | None = None,
    limit: int = 10_000_000,
    keep_going: bool = False,
) -> Fixations:
    """With `keep_going`, a bad file gets an error in its report and the others are still read."""
    options = options or ReadOptions()
    sources = [(str(f), partial(_open, f)) if isinstance(f, Path) else f for f in files]
    if not sources:
        raise InvalidInputError("give at least one file of fixations")
    recordings, reports, notes, count = [], [], [], 0
    spellings: dict[tuple[str, str], str] = {}
    for (name, opener), viewer in zip(sources, _viewers([n for n, _ in sources]), strict=True):
        try:
            with opener() as file:
                recording = _read(file, name, options, limit)
            check_count(count := count + len(recording.rows), limit, name)
            notes += unify_spellings(recording.rows, spellings)
            notes += _tidy(recording, name, viewer, options)
        except (OSError, EOFError, zlib.error, InvalidInputError) as cause:
            error = cause
            if not isinstance(error, InvalidInputError):
                error = InvalidInputError(
                    f"cannot read {name}: {getattr(cause, 'strerror', None) or cause}"
                )
            if not keep_going or isinstance(error, LimitError):
                raise error from None
            reports.append(FileReport(name, "", 0, error))
        else:
            recordings.append(recording)
            reports.append(FileReport(name, recording.format, len(recording.rows)))
    if not recordings:
        raise InvalidInputError("; ".join(str(report.error) for report in reports[:5]))
    joined = _joined(recordings)
    _select(joined, options)
    return Fixations(
        joined.rows.reset_index(drop=True),
        joined.dropped,
        reports,
        [*dict.fromkeys(notes)],
        options,
    )


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _read(file: IO[bytes], name: str, options: ReadOptions, limit: int) -> Recording:
    if file.read(2) == b"\x1f\x8b":
        file.seek(0)
        file = cast(IO[bytes], gzip.GzipFile(fileobj=file, mode="rb"))
    file.seek(0)
    signature = file.read(10)
    if signature == b"SR_RESEARC":
        raise InvalidInputError(f"{name} is a binary .edf file; convert it with edf2asc")
    if not signature.startswith(WORKBOOK_SIGNATURES):
        # An experiment's messages may hold any bytes at all.
        text = open_text(file, name, errors="replace")
        if is_eyelink(text.read(1 << 16).replace("\r", "\n")):
            return read_eyelink(text, name, options, limit)
        text.detach()
    stream = TableStream(file, name, known_names(options))
    return (read_tobii if is_tobii(stream.columns) else read_fixation_table)(stream, options, limit)


def _viewers(names: list[str]) -> list[str]:
    """What to call the participant of a file that names none: its stem, if that is its own."""
    paths = [
        re.sub(r"(\.\w{1,4})?(\.gz)?$", "", name.replace("\\", "/"), count=1) for name in names
    ]
    stems = [path.rpartition("/")[2] for path in paths]
    uses = Counter(stems)
    return [stem if uses[stem] == 1 else path for stem, path in zip(stems, paths, strict=True)]


def _tidy(recording: Recording, name: str, viewer: str, options: ReadOptions) -> list[str]:
    """Bring a recording to its final columns, and say what had to be assumed."""
    if recording.rows.empty:
        raise InvalidInputError(f"{name} holds no fixations; export it with its fixation events")
    notes = []
    for role, default, assumed in (
        ("participant", viewer, "each such file is one participant, called after the file"),
        ("stimulus", _ONLY_STIMULUS, "all such trials count as one stimulus"),
        ("trial", None, "a trial ends where the stimulus or a condition changes, or time restarts"),
    ):
        if role not in recording.rows or (recording.rows[role] == "").all():
            notes.append(f"No {role} column was found, so {assumed} (--column {role}=NAME).")
            recording.rows = recording.rows.drop(columns=role, errors="ignore")
            if default is not None:
                recording.rows[role] = pd.Series(default, recording.rows.index, dtype=object)
    keep_one_eye(recording, options.eye)
    for role in "participant", "trial":
        if role in recording.rows:
            recording.drop(recording.rows[role] == "", f"no {role}")
    if not recording.rows.empty:
        recording.rows = into_trials(recording.rows, name, options.conditions)
    recording.drop(recording.rows["stimulus"] == "", "no stimulus")
    place_on_images(recording, name, options)
    return notes


def _joined(recordings: list[Recording]) -> Recording:
    """One table, in which participant, stimulus and trial together tell the viewings apart."""
    names: dict[str, str] = {}
    frames = []
    for number, recording in enumerate(recordings):
        own = [str(column) for column in recording.rows if str(column).startswith(OWN)]
        # Task in one file and task in another are one column, unless a file has both.
        same = {column: names.setdefault(name_key(column), column) for column in own}
        same = {old: new for old, new in same.items() if new not in own}
        frames.append(recording.rows.rename(columns=same).assign(file=number))
    rows = pd.concat(frames, ignore_index=True)
    own = [str(column) for column in rows if str(column).startswith(OWN)]
    columns = [role for role in ROLES if role in rows or role != "start"] + own
    rows = rows.reindex(columns=[*columns, "file", "viewing"])
    rows[own] = rows[own].astype(object).fillna("")
    rows["trial"] = _trial_labels(rows)
    plain = {column: column[len(OWN) :] for column in own}
    plain = {old: f"{new}_2" if name_key(new) in ROLES else new for old, new in plain.items()}
    dropped = sum((recording.dropped for recording in recordings), Counter[str]())
    return Recording("", rows[columns].rename(columns=plain), dropped=dropped)


def _trial_labels(rows: pd.DataFrame) -> pd.Series[str]:
    is_first = ~rows.duplicated(["file", "viewing"])
    firsts = rows.loc[is_first, ["participant", "stimulus", "trial"]]
    counted: Counter[str] = Counter()
    uses: Counter[tuple[str, str, str]] = Counter()
    labels = []
    for participant, stimulus, given in firsts.itertuples(index=False):
        counted[participant] += 1
        trial = given if isinstance(given, str) else str(counted[participant])
        while repeats := uses[participant, stimulus, trial]:
            uses[participant, stimulus, trial] += 1
            trial = f"{trial}-{repeats + 1}"
        uses[participant, stimulus, trial] += 1
        labels.append(trial)
    return pd.Series(
        np.array(labels, dtype=object)[is_first.cumsum() - 1], rows.index, dtype=object
    )


def _select(joined: Recording, options: ReadOptions) -> None:
    everything = joined.rows
    for name, wanted in options.where.items():
        values = list(map(label, wanted))
        column = find_column(everything, name)
        present = everything[column].unique().tolist()
        if absent := [value for value in values if value not in present]:
            raise InvalidInputError(
                f"no trial has {column} = {absent[0]!r}; its values: {', '.join(present[:20])}"
            )
        joined.drop(~joined.rows[column].isin(values), NOT_SELECTED)
