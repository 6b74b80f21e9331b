from contextlib import ExitStack

import pytest

from deploy import processes
from seewhy.settings import Settings


class Cluster:
    """A real Redis, a store, and any workers and servers that a test starts on them."""

    def __init__(self, folder, stack):
        self.folder, self._stack, port = folder, stack, processes.free_port()
        self.redis = self.keep(processes.redis(folder, port))
        self.env = {
            "SEEWHY_REDIS_URL": f"redis://127.0.0.1:{port}",
            "SEEWHY_DATA_DIR": str(folder / "data"),
            "PYTHONPATH": str(processes.ROOT),
        }

    def keep(self, process):
        self._stack.callback(process.kill)
        return process.wait_until_ready()

    def settings(self):
        ours = {k[7:].lower(): v for k, v in self.env.items() if k.startswith("SEEWHY_")}
        return Settings(**ours)

    def worker(self, command=processes.SEEWHY, count=1):
        log = self.folder / f"worker{len(list(self.folder.glob('worker*')))}.log"
        arguments = [*command, "worker", "--processes", count]
        return self.keep(processes.Process(arguments, log, '"event": "ready"', self.env))

    def server(self):
        return self.keep(processes.server(self.folder, processes.free_port(), self.env))


@pytest.fixture
def cluster(tmp_path, program):
    program("redis-server")
    with ExitStack() as stack:
        yield Cluster(tmp_path, stack)
