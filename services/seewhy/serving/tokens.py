"""The file of bearer tokens: one `NAME TOKEN` a line. A change takes effect within a second."""

import codecs
import hashlib
import logging
import re
import threading
import time
from pathlib import Path

from seewhy.errors import InvalidInputError

_log = logging.getLogger(__name__)
_LINE = re.compile(r"(\S+)\s+([!-~]{16,})")
_REREAD_SECONDS = 1


class Tokens:
    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        try:
            self._content = path.read_bytes()
        except OSError as error:
            raise InvalidInputError(f"SEEWHY_TOKENS_FILE: {path}: {error.strerror}") from None
        self._read_at = time.monotonic()
        self._callers, faults = _parse(self._content)
        if faults or not self._callers:
            cause = "; ".join(faults) or "it has no token"
            raise InvalidInputError(f"SEEWHY_TOKENS_FILE: {cause}")

    def caller(self, token: str) -> str | None:
        with self._lock:
            if time.monotonic() - self._read_at > _REREAD_SECONDS:
                self._refresh()
            # Digests are compared, so the time taken says nothing of a token's first letters.
            return self._callers.get(_digest(token))

    def _refresh(self) -> None:
        """A faulty line lets nobody in, and shuts out nobody on the other lines."""
        self._read_at = time.monotonic()
        try:
            content = self._path.read_bytes()
        except OSError:
            content = b""
        if content != self._content:
            self._content = content
            self._callers, faults = _parse(content)
            _log.warning("tokens changed", extra={"tokens": len(self._callers), "faults": faults})


def _parse(content: bytes) -> tuple[dict[bytes, str], list[str]]:
    callers: dict[bytes, str] = {}
    faults = []
    encoding = "utf-16" if content.startswith(codecs.BOM_UTF16) else "utf-8-sig"
    for number, text in enumerate(content.decode(encoding, "replace").splitlines(), start=1):
        if not (line := text.strip()) or line.startswith("#"):
            continue
        if not (match := _LINE.fullmatch(line)):
            faults.append(
                f"line {number} is not a name, a space and a token of 16 or more characters, "
                "such as `openssl rand -hex 32` makes"
            )
        elif callers.setdefault(_digest(match[2]), match[1]) != match[1]:
            faults.append(f"line {number} has another caller's token")
    return callers, faults


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()
