"""Options that many commands take."""

from pathlib import Path
from typing import Annotated

from typer import Option

Json = Annotated[bool, Option("--json", help="Print the response as protobuf JSON.")]
Server = Annotated[
    str | None,
    Option("--server", metavar="HOST:PORT", help="Call this server. Default: run embedded."),
]
Out = Annotated[
    Path | None, Option("--out", metavar="DIR", help="Write the data files and report.html here.")
]
Seed = Annotated[int, Option("--seed", min=0, max=2**32 - 1, help="Seeds every random choice.")]
Detach = Annotated[
    bool, Option("--detach", help="Start a job, print its name and exit; see `seewhy jobs wait`.")
]
RequestId = Annotated[
    str,
    Option(
        "--request-id",
        metavar="TEXT",
        help="Run as a job; the same text again joins that job instead of starting another.",
    ),
]
