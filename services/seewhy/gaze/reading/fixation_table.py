"""Tables with a row for each fixation: Data Viewer reports, the toolbox's sheets and plain CSV."""

import numpy as np
import pandas as pd

from seewhy.files.tables import TableStream
from seewhy.files.totals import total_rows
from seewhy.gaze.reading.columns import Columns
from seewhy.gaze.reading.options import ReadOptions
from seewhy.gaze.reading.recording import Recording

_PER_FIXATION = r"(CURRENT|NEXT|PREVIOUS)[_ ](FIX|SAC)|Unnamed: "


def read_fixation_table(stream: TableStream, options: ReadOptions, limit: int) -> Recording:
    columns, parts = Columns.of(stream.columns, options, _PER_FIXATION), []
    for part in stream.parts(limit):
        parts.append(columns.read(part))
    kinds = {"current_fix_x": "EyeLink Data Viewer", "fixx": "EMHMM toolbox"}
    kind = kinds.get(columns.roles["x"].lower(), "table")
    recording = Recording(kind, pd.concat(parts, ignore_index=True))
    # Counted from the end, where the last part's rows are.
    is_total = np.zeros(len(recording.rows), bool)
    is_total[[row - len(part) for row in total_rows(part)]] = True
    recording.drop(is_total, "row of totals")
    return recording
