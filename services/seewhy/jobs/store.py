"""Bytes under keys, in a folder or at an fsspec URL. A reader never sees half a write."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import fsspec
from botocore.exceptions import BotoCoreError
from fsspec.core import split_protocol
from fsspec.implementations.local import LocalFileSystem

from seewhy.errors import InvalidInputError, NotFoundError, StorageError, UnavailableError


class Store:
    def __init__(self, url: str) -> None:
        try:
            kind = fsspec.get_filesystem_class(split_protocol(url)[0] or "file")
        except (ImportError, ValueError) as error:
            raise InvalidInputError(f"SEEWHY_DATA_DIR cannot be used: {error}") from None
        self._url, self._root = url, kind._strip_protocol(url)
        self._is_local = issubclass(kind, LocalFileSystem)

    @cached_property
    def _fs(self) -> Any:
        # Made on first use, since a remote file system does not survive a worker's fork.
        return fsspec.url_to_fs(self._url, use_listings_cache=False)[0]

    def read(self, key: str) -> bytes:
        """Raises `NotFoundError` if nothing is stored there."""
        with _typed_errors("read"):
            data: bytes = self._fs.cat_file(self._path(key))
        return data

    def read_if_present(self, key: str) -> bytes | None:
        try:
            return self.read(key)
        except NotFoundError:
            return None

    def has(self, key: str) -> bool:
        with suppress(NotFoundError), _typed_errors("read"):
            return bool(self._fs.info(self._path(key)))
        return False

    def names(self, folder: str) -> list[str]:
        """What lies directly in a folder; nothing, if there is no such folder."""
        with suppress(NotFoundError), _typed_errors("read"):
            paths = self._fs.ls(self._path(folder), detail=False)
            names = (path.rsplit("/", 1)[-1] for path in paths)
            return [name for name in names if not name.startswith(".")]
        return []

    def last_write(self, folder: str) -> float | None:
        """When anything beneath a folder was last written, in seconds since the epoch."""
        with _typed_errors("read"):
            entries = self._fs.find(self._path(folder), detail=True, withdirs=self._is_local)
        times = (e.get("mtime") or e["LastModified"].timestamp() for e in entries.values())
        return max(times, default=None)

    def write(self, key: str, data: bytes) -> None:
        with self.writing(key) as file:
            file.write(data)

    def create(self, key: str, data: bytes) -> bool:
        """Write unless the key is taken. Of several writers at once, exactly one gets True."""
        with _typed_errors("written"):
            try:
                if self._is_local:
                    with self._draft(key) as (file, draft):
                        file.write(data)
                        _sync(file)
                        os.link(draft, self._path(key))
                else:
                    self._fs.pipe_file(self._path(key), data, mode="create")
            except FileExistsError:
                return False
        return True

    @contextmanager
    def writing(self, key: str) -> Iterator[IO[bytes]]:
        with _typed_errors("written"):
            if self._is_local:
                with self._draft(key) as (file, draft):
                    yield file
                    _sync(file)
                    draft.replace(self._path(key))
            else:
                # Left to itself, a remote file stores what it has even after an error.
                remote = self._fs.open(self._path(key), "wb", autocommit=False)
                try:
                    with remote:
                        yield remote
                except BaseException:
                    remote.discard()
                    raise
                remote.commit()

    @contextmanager
    def reading(self, key: str) -> Iterator[IO[bytes]]:
        with _typed_errors("read"), self._fs.open(self._path(key), "rb") as file:
            yield file

    def remove(self, key: str) -> None:
        """Remove a key, or a folder and all in it. What is gone already is no error."""
        path = self._path(key)
        with _typed_errors("written"), suppress(FileNotFoundError):
            if not self._is_local:
                self._fs.rm(path, recursive=True)
            elif Path(path).is_dir():
                # Another process may be removing the same files, or adding a last one.
                shutil.rmtree(path, ignore_errors=True)
                shutil.rmtree(path)
            else:
                Path(path).unlink()

    def _path(self, key: str) -> str:
        return f"{self._root}/{key}"

    @contextmanager
    def _draft(self, key: str) -> Iterator[tuple[IO[bytes], Path]]:
        # Stored inputs are personal data, so a root that we make is its owner's alone.
        Path(self._root).mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = Path(self._path(key)).with_name(f".{uuid.uuid4().hex}")
        draft.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                yield file, draft
        finally:
            draft.unlink(missing_ok=True)


def _sync(file: IO[bytes]) -> None:
    file.flush()
    os.fsync(file.fileno())


@contextmanager
def _typed_errors(done: str) -> Iterator[None]:
    try:
        yield
    except BotoCoreError as error:
        raise UnavailableError(f"the store at SEEWHY_DATA_DIR does not answer: {error}") from None
    except OSError as error:
        if isinstance(error, FileNotFoundError) and done == "read":
            raise NotFoundError("the store no longer has a file that this work needs") from None
        raise StorageError(
            f"the store cannot be {done}: {error.strerror or error}; "
            "give SEEWHY_DATA_DIR free space and write access"
        ) from None
