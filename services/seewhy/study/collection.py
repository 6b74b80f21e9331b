"""The sessions of a running study. Each participant has one file, which only grows."""

import os
import secrets
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import ValidationError

from seewhy.errors import InvalidInputError
from seewhy.files.output import prepare_folder
from seewhy.files.text import folded
from seewhy.study.design import Assignment, Trial, assign, schedule
from seewhy.study.folder import Stored, Study, damaged, read_json, write_json
from seewhy.study.responses import Response, read_responses, write_responses

SIMULATION = "simulation.json"
_PRIVATE, _LONGEST_ID = ".sessions", 64


class TakenError(InvalidInputError):
    """Someone has this ID already."""


class _Ticket(Stored):
    participant: str
    slot: int


class _Register(Stored):
    format_version: Literal[1] = 1
    study: str
    key: str
    tickets: dict[str, _Ticket]


@dataclass
class Session:
    token: str
    participant: str
    assignment: Assignment
    trials: list[Trial]
    responses: list[Response]

    @property
    def current(self) -> Trial | None:
        return self.trials[len(self.responses)] if len(self.responses) < len(self.trials) else None


class Collection:
    """`key` is the secret part of the study's address, and a session's token that of one person."""

    def __init__(self, study: Study, folder: Path) -> None:
        self.study, self.folder, self._lock = study, folder, threading.Lock()
        self._path = folder / _PRIVATE / "register.json"
        register = _Register(study=study.record.id, key=secrets.token_urlsafe(9), tickets={})
        if self._path.exists():
            try:
                register = _Register.model_validate(read_json(self._path, "restore it"))
            except ValidationError as error:
                raise damaged(self._path, error) from None
        if register.study != study.record.id:
            raise InvalidInputError(f"{folder} holds another study's data; give another --out")
        self.key = register.key
        # Deleting a participant's file withdraws them, and frees their slot and their ID.
        self.sessions = {
            token: self._resumed(token, ticket)
            for token, ticket in register.tickets.items()
            if self._file(ticket.slot).exists()
        }
        self._save_register()

    def enrol(self, participant: str) -> Session:
        participant = unicodedata.normalize("NFC", participant.strip())
        if not 0 < len(participant) <= _LONGEST_ID or not participant.isprintable():
            raise InvalidInputError(f"an ID needs 1 to {_LONGEST_ID} printable characters")
        with self._lock:
            known = self.sessions.values()
            if folded(participant) in {folded(session.participant) for session in known}:
                raise TakenError("this ID has been used")
            taken = {session.assignment.slot for session in known}
            slot = next(n for n in count(1) if n not in taken and not self._file(n).exists())
            self._write(slot, [])
            session = self._session(secrets.token_urlsafe(18), participant, slot, [])
            self.sessions[session.token] = session
            self._save_register()
        return session

    def record(self, session: Session, number: int, response: Response) -> bool:
        """Save trial `number`, from 1, if it is the one in hand. A trial is saved only once."""
        with self._lock:
            if number != len(session.responses) + 1:
                return False
            self._write(session.assignment.slot, [*session.responses, response])
            session.responses.append(response)
        return True

    def _session(self, token: str, participant: str, slot: int, done: list[Response]) -> Session:
        assignment = assign(self.study.record.layout.seed, slot)
        return Session(token, participant, assignment, schedule(self.study, assignment), done)

    def _resumed(self, token: str, ticket: _Ticket) -> Session:
        done = read_responses(self._file(ticket.slot), self.study)
        session = self._session(token, ticket.participant, ticket.slot, done)
        if [response.trial for response in done] != session.trials[: len(done)]:
            raise InvalidInputError(
                f"{self._file(ticket.slot)} no longer has its trials in the order in which they "
                "were run; restore it, or move it elsewhere"
            )
        return session

    def _file(self, slot: int) -> Path:
        return self.folder / "responses" / f"{slot:03}.csv"

    def _write(self, slot: int, responses: list[Response]) -> None:
        write_responses(self._file(slot), self.study, responses)
        with self._file(slot).open("ab") as file:
            os.fsync(file.fileno())

    def _save_register(self) -> None:
        tickets = {
            token: _Ticket(participant=session.participant, slot=session.assignment.slot)
            for token, session in self.sessions.items()
        }
        register = _Register(study=self.study.record.id, key=self.key, tickets=tickets)
        write_json(self._path, register.model_dump())


@contextmanager
def collecting(study: Study, folder: Path) -> Iterator[Collection]:
    """Open a data folder for one server at a time."""
    if (folder / SIMULATION).exists():
        raise InvalidInputError(f"{folder} holds simulated data; give another --out")
    prepare_folder(folder / "responses")
    (folder / _PRIVATE).mkdir(mode=0o700, exist_ok=True)
    try:
        held = FileLock(folder / _PRIVATE / "lock").acquire(blocking=False)
    except Timeout:
        raise InvalidInputError(f"another `seewhy study run` is saving in {folder}") from None
    with held:
        yield Collection(study, folder)
