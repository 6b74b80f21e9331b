"""A command's connection to the services, and its way of following a job."""

import math
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache

from google.longrunning.operations_proto_pb2 import Operation
from rich.console import Console
from rich.progress import Progress

from seewhy.cli.output import print_json, say
from seewhy.client import Client
from seewhy.errors import InvalidInputError, SeewhyError
from seewhy.settings import Settings, load_settings


@dataclass(frozen=True)
class Session:
    client: Client
    server: str | None

    @property
    def runs_jobs_itself(self) -> bool:
        return not self.server and not self.client.settings.redis_url

    def check_detach(self, detach: bool) -> None:
        if detach and self.runs_jobs_itself:
            raise InvalidInputError(
                "--detach needs something else to run the job: give --server, "
                "or set SEEWHY_REDIS_URL and start `seewhy worker`"
            )

    def announce(self, operation: Operation, as_json: bool) -> None:
        """Print a job that the command leaves running."""
        if as_json:
            print_json(operation)
        else:
            print(operation.name)

    def wait(self, name: str) -> Operation:
        """Show a progress bar until the job succeeds, or raise its error."""
        console = Console(stderr=True)
        with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
            task = bar.add_task("queued", total=1)
            return self.client.wait(
                name, lambda job: bar.update(task, completed=job.progress, description=job.stage)
            )

    @contextmanager
    def finished(self, operation: Operation) -> Iterator[Operation]:
        """Wait for a job that this command started; the block then collects its results.

        A command that runs the job itself leaves nothing behind, unless collecting fails.
        """
        again = ["seewhy", "jobs", "wait", operation.name]
        again += ["--server", self.server] if self.server else []
        hint = f"`{shlex.join(again)} --out DIR`"
        if not self.runs_jobs_itself:
            say(f"The job runs on if this command stops; {hint} picks it up.")
        try:
            done = self.wait(operation.name)
        except SeewhyError, KeyboardInterrupt:
            self._forget(operation.name)
            raise
        try:
            yield done
        except SystemExit, KeyboardInterrupt, BrokenPipeError:
            self._forget(operation.name)
            raise
        except Exception:
            say(f"The results are kept; {hint} fetches them.")
            raise
        self._forget(operation.name)

    def _forget(self, name: str) -> None:
        if self.runs_jobs_itself:
            with suppress(SeewhyError):
                self.client.delete(name)


@contextmanager
def connect(
    server: str | None, services: Sequence[str] = (), settings: Settings | None = None
) -> Iterator[Session]:
    """Reach `server`, or else run these services embedded."""
    settings = settings or load_settings()
    if server:
        say_once = cache(lambda: say(f"{server} is busy; waiting for a turn. Ctrl-C gives up."))
        with Client(server, settings, math.inf, lambda _: say_once()) as client:
            yield Session(client, server)
    else:
        from seewhy.stack import embedded

        with embedded(services, settings) as client:
            yield Session(client, None)
