"""What commands print: results on standard output, everything else on standard error."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from rich.console import Console
from rich.table import Table
from rich.text import Text


def as_dict(message: Message) -> dict[str, Any]:
    """Protobuf JSON, with the proto's field names and with zero values."""
    return MessageToDict(
        message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
    )


def print_json(message: Message) -> None:
    print(json.dumps(as_dict(message), indent=2))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """None is left blank, and floats get three decimals."""
    if not sys.stdout.isatty():
        # Nothing needs folding, and rich takes a millisecond a row.
        lines = [[*map(_cell, row)] for row in (header, *rows)]
        widths = [max(map(len, column)) for column in zip_longest(*lines, fillvalue="")]
        for line in lines:
            print("  ".join(map(str.ljust, line, widths, strict=False)).rstrip())
        return
    table = Table(box=None, pad_edge=False)
    for name in header:
        table.add_column(Text(printable(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(_cell(value)) for value in row))
    Console().print(table)


def say(text: str) -> None:
    print(printable(text), file=sys.stderr)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    return "" if value is None else printable(str(value))


def printable(text: str) -> str:
    # A file's name may hold control characters, which a terminal would obey.
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", text)
