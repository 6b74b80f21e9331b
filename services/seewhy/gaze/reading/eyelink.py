"""EyeLink .asc files. Only events and messages are parsed, so the samples' layout cannot matter."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import IO

import pandas as pd

from seewhy.cancellation import checkpoint
from seewhy.errors import InvalidInputError
from seewhy.files.table_rows import name_key
from seewhy.gaze.reading.columns import NAMES
from seewhy.gaze.reading.options import ReadOptions, Size
from seewhy.gaze.reading.recording import OWN, Recording, check_count, labels

_LINE = re.compile(r"\n[ \t]*(EFIX|MSG|START|END|EVENTS)[ \t]+([^\n]*)")
_MESSAGE = re.compile(r"([\d.]+)\s+(?:-?\d+\s+)?(.*)")
_IMAGE = re.compile(r"!V\s+IMGLOAD\s+\w+\s+(?:.*[\\/])?(.+?)(?:\s+-?[\d.]+)*")
_BLOCK_CHARACTERS = 1 << 22
_LONGEST_MESSAGE = 1000  # The tracker stores a few hundred characters at most.
# A TRIALID this soon after START names the recording; a later one begins a trial within it.
_NAMING_MS = 1000


def is_eyelink(head: str) -> bool:
    return bool(re.search(r"(?m)^(\*\* (CONVERTED|TYPE: EDF)|(MSG|START|EFIX [LR])\s+\d+\s)", head))


@dataclass
class _Trial:
    label: str = ""
    variables: dict[str, str] = field(default_factory=dict)
    images: list[str] = field(default_factory=list)
    began: float | None = None
    is_named: bool = False


class _Session:
    """Follows the lines of a file, and sorts its fixations into trials."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.trials, self.is_recording = [_Trial()], False
        self.screen: Size | None = None
        # trial, images shown so far, eye, start, duration, x, y
        self.fixations: list[tuple[int, int, str, float, float, float, float]] = []

    def follow(self, keyword: str, rest: str) -> None:
        fields, trial = rest.split(), self.trials[-1]
        if keyword == "EFIX":
            start, _, duration, x, y, _ = map(_number, fields[1:7])
            place = len(self.trials) - 1, len(trial.images)
            self.fixations.append((*place, fields[0], start, duration, x, y))
        elif keyword == "START":
            if trial.began is not None:  # Until named, it continues the last trial's conditions.
                self.trials.append(_Trial(trial.label, trial.variables if trial.label else {}))
            self.trials[-1].began, self.is_recording = _number(fields[0]), True
        elif keyword == "END":
            self.is_recording = False
        elif keyword == "EVENTS" and fields[0] != "GAZE":
            raise InvalidInputError(
                f"{self.name} gives its events in {fields[0]} units, which are not pixels; "
                "convert the .edf again with gaze coordinates (edf2asc -sg -eg)"
            )
        elif keyword == "MSG" and (message := _MESSAGE.match(rest[:_LONGEST_MESSAGE])):
            self._message(_number(message[1]), message[2].strip())

    def _message(self, time: float, text: str) -> None:
        words, trial = text.split(maxsplit=3), self.trials[-1]
        if words[:1] == ["TRIALID"]:
            just_began = trial.began is not None and time - trial.began <= _NAMING_MS
            if trial.is_named or not (self.is_recording and just_began):
                self.trials.append(trial := _Trial(began=time if self.is_recording else None))
            trial.label, trial.is_named = text.removeprefix("TRIALID").strip(), True
            trial.variables = {}
        elif words[:2] == ["!V", "TRIAL_VAR"] and len(words) > 2:
            trial.variables[words[2]] = words[3] if len(words) > 3 else ""
        elif image := _IMAGE.fullmatch(text):
            trial.images.append(image[1])
        elif corners := re.fullmatch(r"DISPLAY_COORDS[\s=]+0\s+0\s+(\d+)\s+(\d+)", text):
            # Most programs give the last pixel, and some the size; screens have even sides.
            width, height = (int(side) + int(side) % 2 for side in corners.groups())
            self.screen = width, height


def read_eyelink(text: IO[str], name: str, options: ReadOptions, limit: int) -> Recording:
    # Counting first refuses a file that is too long before it fills the memory.
    for count in accumulate(block.count("EFIX") for block in _blocks(text)):
        check_count(count, limit, name)
    session = _Session(name)
    for block in _blocks(text):
        for keyword, rest in _LINE.findall(block):
            try:
                session.follow(keyword, rest)
            except ValueError, IndexError:
                raise InvalidInputError(
                    f"{name}: cannot read the line '{keyword} {rest.strip()[:80]}'; "
                    "the file may be cut short, so convert the .edf again"
                ) from None
    return Recording("EyeLink ASC", _rows(session, options), session.screen)


def _blocks(text: IO[str]) -> Iterator[str]:
    text.seek(0)
    while block := text.read(_BLOCK_CHARACTERS):
        checkpoint()
        yield ("\n" + block + text.readline(_BLOCK_CHARACTERS)).replace("\r", "\n")


def _number(text: str) -> float:
    return math.nan if text == "." else float(text.replace(",", "."))


def _rows(session: _Session, options: ReadOptions) -> pd.DataFrame:
    names = ["number", "images", "eye", "start", "duration", "x", "y"]
    rows = pd.DataFrame(session.fixations, columns=names)
    trials = [session.trials[number] for number in rows["number"]]
    ordinals = rows.pop("number").rank(method="dense").astype(int)
    rows["trial"] = labels([t.label or str(n) for t, n in zip(trials, ordinals, strict=True)])
    rows["viewing"] = ordinals
    shown = zip(trials, rows.pop("images"), strict=True)
    if any(trial.images for trial in session.trials):
        rows["stimulus"] = labels([t.images[max(n - 1, 0)] if t.images else "" for t, n in shown])

    variables = list(dict.fromkeys(name for trial in session.trials for name in trial.variables))
    by_key = {name_key(name): name for name in variables}
    for name in (*options.columns.values(), *options.conditions):
        if name_key(name) not in by_key:
            raise InvalidInputError(
                f"{session.name} has no trial variable {name!r}; "
                f"it has: {', '.join(variables[:40]) or 'none'}"
            )
    roles = {role: by_key[name_key(name)] for role, name in options.columns.items()}
    usual = [by_key[key] for key in map(name_key, NAMES["stimulus"].split(", ")) if key in by_key]
    roles = ({"stimulus": usual[0]} if usual else {}) | roles
    if set(roles) - {"participant", "stimulus", "trial"}:
        raise InvalidInputError(
            f"{session.name}: a trial variable can stand only for participant, stimulus or trial"
        )
    targets = roles | {OWN + name: name for name in variables if name not in roles.values()}
    values = {
        column: labels([trial.variables.get(name, "") for trial in trials])
        for column, name in targets.items()
    }
    return pd.concat(
        [rows.drop(columns=list(roles), errors="ignore"), pd.DataFrame(values)], axis=1
    )
