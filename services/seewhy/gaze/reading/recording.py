"""What each format's reader gives back."""

import re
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

    def drop(self, unwanted: pd.Series[bool] | NDArray[np.bool_], reason: str) -> None:
        if count := int(unwanted.sum()):
            self.dropped[reason] += count
            self.rows = self.rows[~unwanted]


def labels(texts: list[str]) -> pd.Series[Any]:
    tidied = {text: label(text) for text in set(texts)}
    return pd.Series(list(map(tidied.__getitem__, texts)), dtype=object)


def label(text: str) -> str:
    """Data Viewer's lone "." means none, and a program that saves 7 as 7.0 still means 7."""
    return "" if text == "." else re.sub(r"^(-?\d+)[.,]0$", r"\1", text)


def check_count(fixations: int, limit: int, name: str) -> None:
    if fixations > limit:
        raise LimitError(
            f"{name} takes the study past {limit:,} fixations; "
            "split the study, or raise SEEWHY_MAX_TABLE_ROWS"
        )
