"""Turns a file's bytes into text, and tells when two spellings are one name."""

import io
import re
import unicodedata
from pathlib import Path
from typing import IO

from charset_normalizer import from_bytes

from seewhy.errors import InvalidInputError

_SAMPLE_BYTES = 16 << 20
# What editors, spreadsheets and eye trackers write. A wider choice misreads short Western files.
_NARROW = ["utf_8", "cp1252"]
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
# How Cyrillic, Greek and East Asian code pages look when they are read as Western.
_GARBLED = re.compile("[¡-ÿ]{4}|[¤¦¨¬¯¸ƒ]")  # noqa: RUF001


def open_text(file: IO[bytes], name: str, errors: str = "strict") -> io.TextIOWrapper:
    """Read a seekable file as text from its start. Call `detach` to leave the file open."""
    file.seek(0)
    sample = file.read(_SAMPLE_BYTES)
    if len(sample) == _SAMPLE_BYTES:  # Cut where no character is halved.
        ends = range(_SAMPLE_BYTES - 4, 0, -4)
        sample = sample[: next((end for end in ends if sample[end] & 0xC0 != 0x80), None)]
    choices = _NARROW + _WIDE * (b"\0" in sample)
    ranked = from_bytes(sample, cp_isolation=choices, threshold=1.0)
    # Valid UTF-8 is no accident, though a short file can look more natural in another encoding.
    match = min(ranked, key=lambda m: m.encoding != "utf_8" or "\0" in str(m), default=None)
    encoding = match.encoding if match else ""
    is_garbled = encoding == "cp1252" and _GARBLED.search(str(match))
    if errors == "strict" and (is_garbled or not encoding):
        raise InvalidInputError(
            f"{name} is not text in UTF-8, UTF-16 or Windows-1252; "
            "save it as UTF-8 (in Excel, 'CSV UTF-8')"
        )
    file.seek(0)
    encoding = "utf_8_sig" if encoding in ("utf_8", "") else encoding
    return io.TextIOWrapper(file, encoding, errors, newline="")


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file, open_text(file, str(path)) as text:
            return text.read()
    except OSError as error:
        raise InvalidInputError(f"{path}: {error.strerror}") from None
    except UnicodeError:
        raise InvalidInputError(f"{path} changes its encoding part way; save it as UTF-8") from None


def folded(name: str) -> str:
    """A name without what people vary by accident: case, forms of letters, spaces, a full stop."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".")
