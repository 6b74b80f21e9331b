"""`make stack`: Redis, Triton, the services and a worker, as local processes."""

import argparse
import signal
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import torch

from deploy import processes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=50051, help="where the services listen")
    parser.add_argument(
        "--folder", type=Path, default=Path("out/stack"), help="logs and Redis's data"
    )
    options = parser.parse_args()
    if not processes.has_triton():
        sys.exit("Triton's server runs only on x86-64 Linux; `seewhy serve` needs none.")
    folder = options.folder.absolute()
    folder.mkdir(parents=True, exist_ok=True)
    redis_port, triton_port = processes.free_port(), processes.free_port()
    env = {
        "SEEWHY_REDIS_URL": f"redis://127.0.0.1:{redis_port}",
        "SEEWHY_TRITON_URL": f"127.0.0.1:{triton_port}",
    }
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        parts = [
            stack.enter_context(processes.redis(folder, redis_port)),
            stack.enter_context(
                processes.triton(folder, triton_port, {}, torch.cuda.is_available())
            ),
            stack.enter_context(processes.worker(folder / "worker.log", env)),
            stack.enter_context(processes.server(folder, options.port, env)),
        ]
        for part in parts[2:]:
            print(f"{part.log.stem} metrics: http://{part.events('ready')[0]['metrics']}/metrics")
        print(f"Logs are in {options.folder}. Ctrl-C stops everything.")
        print(f"Ready: give any command --server 127.0.0.1:{options.port}", flush=True)
        while not (ended := [part for part in parts if part.child.poll() is not None]):
            time.sleep(0.5)
        sys.exit(f"{ended[0].log.stem} has stopped; see {ended[0].log}")


if __name__ == "__main__":
    main()
