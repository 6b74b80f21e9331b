"""What each format's reader gives back."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seewhy.errors import LimitError
from seewhy.gaze.reading.options import Size

# Marks the user's own columns, so that none can be taken for one of ours.
OWN = "own:"


@dataclass
class Recording:
    """One file's fixations, in screen coordinates.

    `rows` has x, y and whichever of participant, stimulus, trial, duration, start, order and eye
    the file gives, and the user's columns under the prefix `OWN`.
    """

    format: str
    rows: pd.DataFrame
    screen: Size | None = None
    dropped: Counter[str] = field(default_factory=Counter)

    def drop(self, unwanted: "pd.Series[bool] | NDArray[np.bool_]", reason: str) -> None:
        if count := int(unwanted.sum()):
            self.dropped[reason] += count
            self.rows = self.rows[~unwanted]


def labels(texts: Any) -> "pd.Series[Any]":
    """A column of text. Data Viewer's lone "." means that there is none."""
    values = np.array(texts, dtype=object)
    values[values == "."] = ""
    return pd.Series(values, dtype=object)


def check_count(fixations: int, limit: int, name: str) -> None:
    if fixations > limit:
        raise LimitError(
            f"{name} takes the study past {limit:,} fixations; "
            "split the study, or raise SEEWHY_MAX_TABLE_ROWS"
        )
