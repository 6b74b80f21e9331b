"""What the queue costs, what a second worker gains, and whether memory grows with a job."""

import threading
from contextlib import ExitStack, contextmanager, suppress
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.report import EARLY_MAP, SHARED, is_short, row, seconds
from deploy import processes
from seewhy.client import Client
from seewhy.v1 import detection_pb2 as pb

IMAGES = sorted(SHARED.glob("data/driving/images/*"))


@contextmanager
def stack(workers):
    """A server that runs jobs on one thread itself, or hands them to one-thread workers."""
    with TemporaryDirectory() as name, ExitStack() as running:
        folder, parts = Path(name), []
        env = {"SEEWHY_MODEL_DIR": str(SHARED / "models"), "SEEWHY_DATA_DIR": f"{name}/data"}
        env["SEEWHY_THREADS"] = "1"
        if workers:
            running.enter_context(processes.redis(folder, port := processes.free_port()))
            env["SEEWHY_REDIS_URL"] = f"redis://127.0.0.1:{port}"
        for number in range(workers):
            parts.append(running.enter_context(processes.worker(folder / f"{number}.log", env)))
        server = running.enter_context(processes.server(folder, 0, env, "detection"))
        yield running.enter_context(Client(server.events("ready")[0]["listen"])), [server, *parts]


def run_job(client, count):
    """From the first byte uploaded to the last result read."""
    upload = client.upload((str(n), path) for n, path in enumerate(islice(cycle(IMAGES), count)))
    request = pb.StartExplainRequest(
        upload=upload, detection={"model": "yolov5n"}, saliency=EARLY_MAP
    )
    name = client.wait(client.detection.StartExplain(request).name).name
    assert sum(image.HasField("map") for image in client.results(name, pb.ImageResult)) == count


def timed_with_peak(client, parts, count):
    """Seconds, and the most megabytes that the server and workers held together."""
    tops = [psutil.Process(part.child.pid) for part in parts]
    watched = [*tops, *(child for top in tops for child in top.children())]
    sizes, finished = [], threading.Event()

    def watch():
        while not finished.wait(0.2):
            with suppress(psutil.Error):
                sizes.append(sum(process.memory_info().rss for process in watched) / 1e6)

    threading.Thread(target=watch, daemon=True).start()
    taken = seconds(lambda: run_job(client, count))
    finished.set()
    return taken, max(sizes)


def main():
    small, large = (2, 6) if is_short() else (55, 385)
    times, peaks = {}, {}
    for workers in (0, 1, 2):
        with stack(workers) as (client, parts):
            run_job(client, small)
            _, small_peak = timed_with_peak(client, parts, small)
            times[workers], large_peak = timed_with_peak(client, parts, large)
            peaks[workers] = large_peak - small_peak
    row(f"A job of {large} images, in the server on one thread", times[0], "s")
    row("  the queue adds", 100 * (times[1] / times[0] - 1), "%", at_most=10)
    row("  two one-thread workers against one", times[1] / times[2], "×", at_least=1.7)
    row(f"Peak memory over a job of {small}: in the server", peaks[0], "MB", at_most=50)
    row("  in a server and a worker", peaks[1], "MB", at_most=50)


if __name__ == "__main__":
    main()
