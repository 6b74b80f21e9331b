"""Gives each fixation its trial, by the picture's name or the clock, and its place on the image."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seewhy.errors import InvalidInputError
from seewhy.files.table_rows import name_key
from seewhy.files.text import folded
from seewhy.status import to_error
from seewhy.study.clocks import Clocks
from seewhy.study.design import VIEWS, Trial, trial_of
from seewhy.study.folder import Corners, Study
from seewhy.study.options import Options
from seewhy.study.participants import Participant
from seewhy.study.services import Services
from seewhy.v1.gaze_options_pb2 import ReadOptions
from seewhy.v1.gaze_pb2 import ReadResponse, StartReadRequest
from seewhy.v1.gaze_results_pb2 import FixationBatch, ReadSummary

_LABELS = ["participant", "condition", "task", "time", "stimulus"]
_PICTURE = re.compile(r"(?:.*[\\/])?([abc]\d+)(?:[-_ ]([a-z]+))?(?:\.\w{3,4})?", re.IGNORECASE)
_TASKS = {name: task for task, views in VIEWS.items() for name in (task.value, *views)}
_NO_TRIAL, _OFF_IMAGE = "in no trial", "off the image"
_Rows = NDArray[np.float64]  # x, y, duration, start


@dataclass
class Fixations:
    table: pd.DataFrame  # _LABELS, then x, y and duration; a trial's rows are together, in order
    dropped: Counter[str] = field(default_factory=Counter)


def read_fixations(
    services: Services,
    study: Study,
    people: Sequence[Participant],
    files: Sequence[Path],
    clocks: Clocks,
    options: Options,
) -> Fixations:
    reading = ReadOptions(columns=dict(options.columns), eye=options.eye)
    response, batches = services.job(
        services.client.gaze.StartRead,
        StartReadRequest(options=reading),
        [(str(path).encode(errors="backslashreplace").decode(), path) for path in files],
        ReadResponse,
        FixationBatch,
    )
    for file in response.reading.files:
        if file.HasField("error"):
            raise to_error(file.error)
    sorter = _Sorter(study, people, clocks, options, response.reading)
    for viewing in (viewing for batch in batches for viewing in batch.trials):
        sorter.add(viewing)
    return sorter.result()


class _Sorter:
    def __init__(
        self,
        study: Study,
        people: Sequence[Participant],
        clocks: Clocks,
        options: Options,
        summary: ReadSummary,
    ) -> None:
        self.study, self.clocks, self.options = study, clocks, options
        self.people = {folded(person.id): person for person in people}
        self.is_from_tracker = any(
            file.format.startswith(("EyeLink", "Tobii")) for file in summary.files
        )
        tasks = [n for n, name in enumerate(summary.conditions) if name_key(name) == "task"]
        self.task_column = tasks[0] if tasks else None
        self.dropped = Counter(dict(summary.dropped))
        self.kept: dict[tuple[str, Trial], list[_Rows]] = {}
        self.strangers: set[str] = set()

    def add(self, viewing: FixationBatch.Trial) -> None:
        if (person := self.people.get(folded(viewing.participant))) is None:
            self.dropped["of no analysed participant"] += len(viewing.x)
            self.strangers.add(viewing.participant)
            return
        starts = viewing.start or [np.nan] * len(viewing.x)
        rows = np.array([viewing.x, viewing.y, viewing.duration, starts], np.float64).T
        self.dropped[_NO_TRIAL] += len(rows)
        for trial, own, place in self._by_name(person, viewing, rows) or self._by_clock(
            person, rows
        ):
            stimulus = self.study.stimuli[trial.image]
            size = np.array([stimulus.width, stimulus.height])
            own[:, :2] = ((own[:, :2] - place[:2]) * size / place[2:]).round(2)
            is_on = ((own[:, :2] >= 0) & (own[:, :2] <= size)).all(axis=1)
            self.dropped.update({_NO_TRIAL: -len(own), _OFF_IMAGE: int((~is_on).sum())})
            self.kept.setdefault((folded(person.id), trial), []).append(own[is_on])

    def result(self) -> Fixations:
        labels, parts = [], []
        for (key, trial), pieces in self.kept.items():
            person, rows = self.people[key], np.concatenate(pieces)
            if _has_copies(pieces):
                raise InvalidInputError(
                    f"the fixations of {person.id} on {trial.image} are there twice; "
                    "give each recording once"
                )
            labels.append((person.id, person.condition, str(trial.task), trial.time, trial.image))
            parts.append(rows[:, :3])
        self._check(sum(map(len, parts)))
        table = pd.DataFrame(np.repeat(np.array(labels, object), list(map(len, parts)), axis=0))
        table.columns = pd.Index(_LABELS)
        table[["x", "y", "duration"]] = np.concatenate(parts)
        return Fixations(table, +self.dropped)

    def _by_name(
        self, person: Participant, viewing: FixationBatch.Trial, rows: _Rows
    ) -> list[tuple[Trial, _Rows, Corners]]:
        if not (named := _PICTURE.fullmatch(viewing.stimulus)):
            return []
        stated = "" if self.task_column is None else viewing.conditions[self.task_column]
        task = _TASKS.get(name_key(stated)) or _TASKS.get((named[2] or "").lower())
        stimulus = self.study.stimuli.get(named[1].upper())
        if not task or not stimulus or not (trial := trial_of(task, stimulus, person.order)):
            return []
        if not (place := self._stated_place(trial)) and self.is_from_tracker:
            raise InvalidInputError(
                "a tracker's positions are the screen's; give --screen WxH if the pictures were "
                "centred on it, or --shown-at LEFT,TOP,WIDTH,HEIGHT"
            )
        return [(trial, rows, place or (0, 0, stimulus.width, stimulus.height))]

    def _by_clock(self, person: Participant, rows: _Rows) -> Iterator[tuple[Trial, _Rows, Corners]]:
        """A fixation belongs to the trial in which it begins."""
        if _has_rounded_times(person):
            return
        times = self.clocks.to_unix(person.id, rows[:, 3])
        order = np.argsort(times, kind="stable")
        responses = list(person.responses.values())
        spans = np.searchsorted(times[order], [(r.onset, r.offset) for r in responses])
        for response, (first, end) in zip(responses, spans.tolist(), strict=True):
            if first < end and response.onset < response.offset:
                if not (place := self._stated_place(response.trial) or response.place):
                    raise InvalidInputError(
                        f"the responses of {person.id} do not say where the pictures were; "
                        "give --screen WxH or --shown-at LEFT,TOP,WIDTH,HEIGHT"
                    )
                yield response.trial, rows[order[first:end]], place

    def _stated_place(self, trial: Trial) -> Corners | None:
        if screen := self.options.screen:
            shown = self.study.stimuli[trial.image]
            left, top = (screen[0] - shown.width) / 2, (screen[1] - shown.height) / 2
            return left, top, shown.width, shown.height
        return self.options.shown_at

    def _check(self, kept: int) -> None:
        if kept > self.dropped[_OFF_IMAGE]:
            return
        if self.dropped[_OFF_IMAGE]:
            remedy = "check where the pictures were on the screen (--screen, --shown-at)"
        elif any(map(_has_rounded_times, self.people.values())):
            remedy = "trials end at their onset; if a spreadsheet rounded the times, restore them"
        elif self.dropped[_NO_TRIAL]:
            remedy = (
                "name each picture's file in the stimulus column, as in A01-forward.jpg, or give "
                "start times and relate the tracker's clock to the browser's with --clocks"
            )
        else:
            example = f", unlike {min(self.strangers)!r}" if self.strangers else ""
            remedy = f"participants need the same IDs as in the responses{example}"
        reasons = ", ".join(f"{count:,} {why}" for why, count in (+self.dropped).items())
        raise InvalidInputError(
            f"only {kept:,} fixations are on a trial's image ({reasons}); {remedy}"
        )


def _has_rounded_times(person: Participant) -> bool:
    # Where the rounding steps up, one trial would take the fixations of all the others.
    return any(each.onset == each.offset for each in person.responses.values())


def _has_copies(pieces: list[_Rows]) -> bool:
    # Switching pictures makes several viewings of one trial, but never two that are the same.
    long = [piece.tobytes() for piece in pieces if len(piece) > 1]
    return len(set(long)) < len(long)
