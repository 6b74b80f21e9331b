"""What every benchmark shares: its options, its timing, and how a figure meets its target."""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

SHARED = Path(__file__).resolve().parents[2] / "shared"
#: One gradient an object: a map that is quick enough for overheads to show.
EARLY_MAP = {"method": "METHOD_FULLGRAD_CAM", "layer": "early", "score": "SCORE_CONFIDENCE"}


def is_short() -> bool:
    """Whether `--short` was given: a run on little data, which shows that the benchmark works."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--short", action="store_true")
    short: bool = parser.parse_args().short
    if not SHARED.is_dir():
        print("skipped: this benchmark needs the data in ../shared")
        sys.exit(0)
    return short


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def race(repeats: int, **rivals: Callable[[], object]) -> dict[str, float]:
    """Median seconds of each rival. They take turns, so that a busy spell hits all alike."""
    for work in rivals.values():
        work()
    rounds = [{name: seconds(work) for name, work in rivals.items()} for _ in range(repeats)]
    return {name: statistics.median(times[name] for times in rounds) for name in rivals}


def peak_gigabytes(*arguments: object) -> float:
    """Run a seewhy command, from its start to its report."""
    # A child's ru_maxrss starts from its parent's, so the child reads its own high-water mark.
    program = (
        "import atexit; from seewhy.cli import main; "
        "atexit.register(lambda: print(open('/proc/self/status').read())); main()"
    )
    with TemporaryDirectory() as folder:
        places = {"SEEWHY_MODEL_DIR": str(SHARED / "models"), "SEEWHY_DATA_DIR": folder}
        words = [sys.executable, "-c", program, *arguments, "--out", Path(folder, "out")]
        done = subprocess.run(
            [*map(str, words)], env=os.environ | places, check=True, capture_output=True, text=True
        )
    return int(done.stdout.partition("VmHWM:")[2].split()[0]) * 1024 / 1e9


def row(
    what: str,
    value: float,
    unit: str = "",
    *,
    at_least: float | None = None,
    at_most: float | None = None,
) -> None:
    """Print one figure, and whether it meets its target."""
    verdict = ""
    if at_least is not None:
        verdict = f"target ≥ {at_least:g}: {'met' if value >= at_least else 'MISSED'}"
    if at_most is not None:
        verdict = f"target ≤ {at_most:g}: {'met' if value <= at_most else 'MISSED'}"
    print(f"{what:<72} {value:>10.4g} {unit:<4} {verdict}".rstrip(), flush=True)
