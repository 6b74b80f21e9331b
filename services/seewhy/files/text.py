"""Turns a file's bytes into text."""

import io
from typing import IO

from charset_normalizer import from_bytes

from seewhy.errors import InvalidInputError

_SAMPLE_BYTES = 16 << 20
# What editors, spreadsheets and eye trackers write. A wider choice misreads short Western files.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def open_text(file: IO[bytes], name: str, errors: str = "strict") -> io.TextIOWrapper:
    """Read a seekable file as text from its start. Call `detach` to leave the file open."""
    file.seek(0)
    sample = file.read(_SAMPLE_BYTES)
    if len(sample) == _SAMPLE_BYTES:  # Cut where no character is halved.
        ends = range(_SAMPLE_BYTES - 4, 0, -4)
        sample = sample[: next((end for end in ends if sample[end] & 0xC0 != 0x80), None)]
    ranked = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1.0)
    # Valid UTF-8 is no accident, though a short file can look more natural in another encoding.
    match = min(ranked, key=lambda m: m.encoding != "utf_8" or "\0" in str(m), default=None)
    if match is None:
        raise InvalidInputError(f"{name} is not text in a usual encoding; save it as UTF-8")
    file.seek(0)
    encoding = "utf_8_sig" if match.encoding == "utf_8" else match.encoding
    return io.TextIOWrapper(file, encoding, errors, newline="")
