"""Redis, Triton, servers and workers as local processes, all on loopback.

`make stack`, the tests and the benchmarks start them through this module.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

ROOT = Path(__file__).resolve().parents[1]
TRITON = ROOT / ".tools/triton/pytriton/tritonserver"
SEEWHY = (sys.executable, "-m", "seewhy")


class Process:
    """A command and its children. It can be stopped and started again with the same address."""

    def __init__(
        self, command: Sequence[object], log: Path, ready: str, env: Mapping[str, str] | None = None
    ) -> None:
        self.command, self.log, self._ready = [str(part) for part in command], log, ready
        self._env = {**os.environ, **(env or {})}
        self.start()

    def start(self) -> None:
        with self.log.open("wb") as log:
            self.child = subprocess.Popen(
                self.command, stdout=log, stderr=log, env=self._env, start_new_session=True
            )

    def wait_until_ready(self, seconds: float = 120) -> Self:
        try:
            wait_for(lambda: self._ready in self.output() or self.child.poll() is not None, seconds)
            if self.child.poll() is not None:
                raise RuntimeError(f"{self.command[0]} did not start:\n{self.output()}")
        except BaseException:
            self.kill()
            raise
        return self

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def events(self, name: str) -> list[dict[str, Any]]:
        """The lines of a seewhy process's log that report this event."""
        return [
            json.loads(line) for line in self.output().splitlines() if f'"event": "{name}"' in line
        ]

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.child.pid, signal.SIGKILL)
        self.child.wait()

    def stop(self) -> int:
        """Ask it to stop, and return its exit status."""
        self.child.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.child.wait(35)
        self.kill()
        return self.child.returncode

    def __enter__(self) -> Self:
        return self.wait_until_ready()

    def __exit__(self, *_: object) -> None:
        self.stop()


def wait_for(condition: Callable[[], object], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"still waiting after {seconds} s")
        time.sleep(0.05)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def redis(folder: Path, port: int) -> Process:
    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--dir", folder]
    command += ["--appendonly", "yes", "--save", "", "--maxmemory-policy", "noeviction"]
    return Process(command, folder / "redis.log", "Ready to accept connections")


def has_triton() -> bool:
    return (TRITON / "backends/python/triton_python_backend_stub").is_file()


def triton(folder: Path, port: int, env: Mapping[str, str], gpu: bool = False) -> Process:
    command = [TRITON / "bin/tritonserver", "--model-repository", ROOT / "deploy/triton/models"]
    command += ["--backend-directory", TRITON / "backends", "--exit-timeout-secs", 5]
    command += ["--allow-http=false", "--grpc-address", "127.0.0.1", "--grpc-port", port]
    command += ["--metrics-address", "127.0.0.1", "--metrics-port", free_port()]
    command += [] if gpu else ["--model-config-name=cpu", "--allow-gpu-metrics=false"]
    # Triton embeds the first python3 on PATH, which must be the system's, and starts `seewhy`.
    paths = {
        "PATH": f"/usr/bin:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    return Process(command, folder / "triton.log", "Started GRPCInferenceService", {**env, **paths})


def server(folder: Path, port: int, env: Mapping[str, str], *arguments: str) -> Process:
    command = [*SEEWHY, "serve", "--listen", f"127.0.0.1:{port}", *arguments]
    return Process(command, folder / "server.log", '"event": "ready"', env)


def worker(log: Path, env: Mapping[str, str], *arguments: str) -> Process:
    return Process([*SEEWHY, "worker", *arguments], log, '"event": "ready"', env)
