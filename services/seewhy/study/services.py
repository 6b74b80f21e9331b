"""The study's way to the services."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from google.longrunning.operations_proto_pb2 import Operation
from google.protobuf.message import Message

from seewhy.client import Client, unpack
from seewhy.errors import SeewhyError


@dataclass(frozen=True)
class Services:
    """`wait` follows a job by its name, as with a progress bar. `tell` hears of each long step."""

    client: Client
    wait: Callable[[str], Operation] | None = None
    tell: Callable[[str], None] = lambda _: None

    def job[ResponseT: Message, ResultT: Message](
        self,
        start: Callable[[Any], Operation],
        request: Any,
        files: Sequence[tuple[str, Path | bytes]],
        response: type[ResponseT],
        result: type[ResultT] | None = None,
    ) -> tuple[ResponseT, list[ResultT]]:
        """Run a job on these files. It is only a step, so nothing of it stays on the server."""
        request.upload = self.client.upload(files)
        name = start(request).name
        try:
            done = (self.wait or self.client.wait)(name)
            results = list(self.client.results(name, result)) if result else []
            return unpack(done.response, response), results
        finally:
            with suppress(SeewhyError):
                self.client.delete(name)
