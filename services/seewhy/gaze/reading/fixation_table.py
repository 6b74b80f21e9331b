"""Tables with a row for each fixation: Data Viewer reports, the toolbox's sheets and plain CSV."""

import re

import numpy as np
import pandas as pd

from seewhy.cancellation import checkpoint
from seewhy.files.tables import TableStream
from seewhy.gaze.reading.columns import Columns
from seewhy.gaze.reading.options import ReadOptions
from seewhy.gaze.reading.recording import Recording

_PER_FIXATION = r"(CURRENT|NEXT|PREVIOUS)[_ ](FIX|SAC)|Unnamed: "
_SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)


def read_fixation_table(stream: TableStream, options: ReadOptions, limit: int) -> Recording:
    columns, parts = Columns.of(stream.columns, options, _PER_FIXATION), []
    for part in stream.parts(limit):
        checkpoint()
        parts.append(columns.read(part))
    kinds = {"current_fix_x": "EyeLink Data Viewer", "fixx": "EMHMM toolbox"}
    kind = kinds.get(columns.roles["x"].lower(), "table")
    recording = Recording(kind, pd.concat(parts, ignore_index=True))
    if part and _SUMMARY.fullmatch(part.cells(part.header[0])[-1].strip()):
        recording.drop(np.arange(len(recording.rows)) == len(recording.rows) - 1, "row of totals")
    return recording
