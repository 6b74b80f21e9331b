"""The files that a job works on. They lie in the store from upload until the job ends."""

import hashlib
import json
import re
import uuid
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, dataclass, field
from typing import IO

from seewhy.errors import InvalidInputError, LimitError, NotFoundError, SeewhyError
from seewhy.jobs.callers import LOCAL, current_caller
from seewhy.jobs.store import Store
from seewhy.settings import Settings


@dataclass(frozen=True)
class UploadedFile:
    name: str
    size: int
    sha256: str


@dataclass(frozen=True)
class Upload:
    """To anyone but the caller that sent it, `files` says that it does not exist."""

    store: Store
    name: str
    caller: str = field(default_factory=current_caller)

    def files(self) -> list[UploadedFile]:
        listing = None
        if re.fullmatch(r"uploads/[0-9a-f]{32}", self.name) and self._sender() == self.caller:
            listing = self.store.read_if_present(f"{self.name}/files.json")
        if listing is None:
            raise NotFoundError(f"there is no upload {self.name!r}; upload the files again")
        return [UploadedFile(**file) for file in json.loads(listing)]

    def open(self, index: int) -> AbstractContextManager[IO[bytes]]:
        return self.store.reading(f"{self.name}/{index}")

    def read(self, index: int) -> bytes:
        return self.store.read(f"{self.name}/{index}")

    def owner(self) -> str | None:
        """The id of the job that uses it."""
        job_id = self.store.read_if_present(f"{self.name}/owner")
        return job_id.decode() if job_id else None

    def claim(self, job_id: str) -> None:
        """An upload serves one job, since that job's end deletes it."""
        if not self.store.create(f"{self.name}/owner", job_id.encode()) and self.owner() != job_id:
            raise InvalidInputError(f"another job uses {self.name}; upload the files again")

    def release(self) -> None:
        self.store.remove(f"{self.name}/owner")

    def delete(self) -> None:
        self.store.remove(self.name)

    def _sender(self) -> str:
        return (self.store.read_if_present(f"{self.name}/caller") or LOCAL.encode()).decode()


def receive(
    store: Store, files: Iterable[tuple[str, Iterable[bytes]]], settings: Settings
) -> Upload:
    """Store named streams of bytes. If any fails, none is kept."""
    upload = Upload(store, f"uploads/{uuid.uuid4().hex}")
    stored: list[UploadedFile] = []
    room = settings.max_upload_bytes
    try:
        for index, (name, pieces) in enumerate(files):
            if index == settings.max_job_images:
                raise LimitError(
                    f"a job takes at most {index:,} files; split it, or raise SEEWHY_MAX_JOB_IMAGES"
                )
            stored.append(_receive_file(upload, index, name, pieces, room))
            room -= stored[-1].size
        if upload.caller != LOCAL:
            store.write(f"{upload.name}/caller", upload.caller.encode())
        store.write(f"{upload.name}/files.json", json.dumps([*map(asdict, stored)]).encode())
    except BaseException:
        with suppress(SeewhyError):
            upload.delete()
        raise
    return upload


def _receive_file(
    upload: Upload, index: int, name: str, pieces: Iterable[bytes], room: int
) -> UploadedFile:
    digest, size = hashlib.sha256(), 0
    with upload.store.writing(f"{upload.name}/{index}") as file:
        for piece in pieces:
            size += len(piece)
            if size > room:
                raise LimitError(
                    f"{name} takes the upload past its limit; split the job, "
                    "or raise SEEWHY_MAX_UPLOAD_BYTES"
                )
            digest.update(piece)
            file.write(piece)
    return UploadedFile(name, size, digest.hexdigest())
