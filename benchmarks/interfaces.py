"""Every feature through every interface that it has, cold and warm, at two sizes; then the gaps.

FEATURE=gaze in the environment picks the features whose names match that pattern.
"""

import os
import re
import subprocess
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.features import FEATURES
from benchmarks.report import SHARED, is_short, row, seconds
from deploy import processes
from seewhy.client import Client

SCALES = 1, 10
WARM = "library", "gRPC", "job", "queue"
COLUMNS = (*WARM, "command", "--server")


@contextmanager
def servers(folder):
    """One that runs jobs itself, and one that hands them to a worker through Redis."""
    with ExitStack() as running:
        running.enter_context(processes.redis(folder, port := processes.free_port()))
        clients = []
        for name, more in (
            ("alone", {}),
            ("queued", {"SEEWHY_REDIS_URL": f"redis://127.0.0.1:{port}"}),
        ):
            (folder / name).mkdir()
            env = {"SEEWHY_DATA_DIR": str(folder / name / "data"), **more}
            server = running.enter_context(processes.server(folder / name, 0, env))
            address = server.events("ready")[0]["listen"]
            clients.append((running.enter_context(Client(address)), address))
        running.enter_context(processes.worker(folder / "worker.log", env))
        yield clients


def command(*arguments):
    done = subprocess.run([*processes.SEEWHY, *map(str, arguments)], capture_output=True, text=True)
    assert not done.returncode, done.stderr


def measure(case, clients, out, is_first):
    """Seconds by interface: of the first calls, if these are, and of warm ones."""
    (alone, address), (queued, _) = clients
    ways = {"library": case.library}
    if case.call:
        ways["gRPC"] = partial(case.call, alone)
    if case.job:
        ways |= {"job": partial(case.job, alone), "queue": partial(case.job, queued)}
    cold = {name: seconds(work) for name, work in ways.items()}
    repeats = 1 if cold["library"] > 2 else 3
    warm = (
        {name: min(seconds(work) for _ in range(repeats)) for name, work in ways.items()}
        if is_first
        else dict(cold)
    )
    for name, more in ("command", ()), ("--server", ("--server", address)):
        warm[name] = seconds(partial(command, *case.command, "--out", out, *more))
    return cold, warm


def line(what, times):
    cells = (f"{times[name]:.2f}" if name in times else "" for name in COLUMNS)
    print(f"{what:<40}", *(f"{cell:>8}" for cell in cells), flush=True)


def rank(times):
    added, growth = [], []
    for (name, scale), warm in times.items():
        for way in set(warm) & set(WARM[1:]) if warm["library"] >= 0.1 else ():
            added.append((100 * (warm[way] / warm["library"] - 1), f"{name}, {scale}×: {way} adds"))
        for way in warm if scale > 1 else ():
            growth.append(
                (warm[way] / times[name, 1][way], f"{name}: {way}, at {scale}× the input")
            )
    print(f"\nThe worst of {len(added)} gaps to the library, and of {len(growth)} growths")
    for share, what in sorted(added, reverse=True)[:15]:
        row(what, share, "%", at_most=20)
    for ratio, what in sorted(growth, reverse=True)[:5]:
        row(what, ratio, "×", at_most=1.2 * SCALES[-1])


def main():
    short, times = is_short(), {}
    wanted = os.environ.get("FEATURE", "gaze score" if short else "")
    with TemporaryDirectory() as name:
        os.environ.update(SEEWHY_MODEL_DIR=str(SHARED / "models"), SEEWHY_DATA_DIR=f"{name}/data")
        with servers(Path(name)) as clients:
            print(f"{'Seconds':<40}", *(f"{column:>8}" for column in COLUMNS))
            for feature in (feature for feature in FEATURES if re.search(wanted, feature)):
                for scale in SCALES[:1] if short else SCALES:
                    with TemporaryDirectory() as inputs, TemporaryDirectory() as out:
                        case = FEATURES[feature](scale, Path(inputs))
                        cold, times[feature, scale] = measure(case, clients, out, scale == 1)
                    if scale == 1:
                        line(f"{feature}, cold", cold)
                    line(f"{feature}, {scale}×", times[feature, scale])
    rank(times)


if __name__ == "__main__":
    main()
