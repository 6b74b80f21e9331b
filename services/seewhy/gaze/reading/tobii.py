"""Tobii Pro Lab data exports. They have a row for each sample, and may be gigabytes long."""

import numpy as np
import pandas as pd

from seewhy.files.tables import Table, TableStream
from seewhy.gaze.reading.columns import Columns, split_unit
from seewhy.gaze.reading.options import ReadOptions
from seewhy.gaze.reading.recording import Recording, check_count

_TYPE, _INDEX = "Eye movement type", "Eye movement type index"
_TOBIIS_OWN = (
    r"Gaze|Pupil|Eye|Fixation point|AOI|Validity|Event|Sensor|Recording (?!name)|Computer|Export|"
    r"Project|Mouse|(Presented|Original) Media|Average|Ungrouped|Viewport|Client|Full page"
)
# Trackers sample at 30 to 1,200 Hz: every 0.8 to 33 ms, or every 833 to 33,333 microseconds.
_LONGEST_INTERVAL_MS = 200


def is_tobii(table: Table) -> bool:
    return any(table.find(name) for name in (_TYPE, _INDEX)) or any(
        column.casefold().startswith("fixation point x") for column in table.header
    )


def read_tobii(stream: TableStream, options: ReadOptions, limit: int) -> Recording:
    head = stream.columns
    kind, index = head.column(_TYPE), head.column(_INDEX)
    columns = Columns.of(head, options, _TOBIIS_OWN)
    who = [c for c in (head.find("Recording name"), columns.roles.get("participant")) if c]
    scene = who + [c for c in [columns.roles.get("stimulus")] if c]
    parts, count, interval = [], 0, None
    last_scene, presentations = None, 0
    for part in stream.parts():
        samples = _gaze_samples(part)
        if interval is None and "start" in columns.roles and len(samples) > 1:
            times = samples.numbers(columns.roles["start"])
            gaps = np.diff(times[np.isfinite(times)])
            interval = np.median(gaps) if len(gaps) else None

        # A stimulus that is shown again is a new trial, even if no fixation lies between.
        scenes = _joined(samples, scene)
        is_new = scenes != np.array([last_scene, *scenes[:-1]], dtype=object)[: len(scenes)]
        trials = presentations + np.cumsum(is_new)
        if len(scenes):
            last_scene, presentations = scenes[-1], trials[-1]

        events = _joined(samples, [*who, kind, index])
        keep = np.array([text.casefold() == "fixation" for text in samples.texts(kind)], dtype=bool)
        keep[1:] &= (events[1:] != events[:-1]) | (_joined(samples, [columns.roles["x"]]) == "")[
            :-1
        ]
        parts.append(
            columns.read(samples.where(keep)).assign(event=events[keep], shown=trials[keep])
        )
        check_count(count := count + parts[-1]["event"].nunique(), limit, head.name)

    rows = pd.concat(parts, ignore_index=True)
    fixation = (rows["event"] != rows["event"].shift()).cumsum()
    rows = rows.groupby(fixation).first().reset_index(drop=True)
    if "start" in rows and not split_unit(columns.roles["start"])[1]:
        rows["start"] /= 1000 if interval is not None and interval > _LONGEST_INTERVAL_MS else 1
    if "trial" not in rows:
        viewer = rows.get("participant", pd.Series(0, rows.index))
        rows["trial"] = rows["shown"].groupby(viewer).rank(method="dense").astype(int).astype(str)
    return Recording("Tobii Pro Lab", rows.drop(columns=["event", "shown"]))


def _gaze_samples(part: Table) -> Table:
    """Without the rows of the mouse, the keyboard and Pro Lab's own events."""
    if sensor := part.find("Sensor"):
        return part.where([text.casefold() == "eye tracker" for text in part.texts(sensor)])
    if event := part.find("Event"):
        return part.where([not text for text in part.texts(event)])
    return part


def _joined(table: Table, columns: list[str]) -> np.ndarray:
    """One text a row, which changes whenever one of these columns does."""
    cells = zip(*map(table.texts, columns), strict=True)
    return np.array(list(map("\t".join, cells)) if columns else [""] * len(table), dtype=object)
