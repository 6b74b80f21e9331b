"""One explanation through the library, gRPC and Triton, and a server's memory."""

import subprocess
from functools import partial
from io import BytesIO
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from PIL import Image

from benchmarks.report import EARLY_MAP, SHARED, is_short, race, row
from deploy import processes
from seewhy.client import Client
from seewhy.detection.explainer import Explainer
from seewhy.detection.options import Options
from seewhy.files.images import decode_image
from seewhy.settings import Settings
from seewhy.v1 import detection_pb2 as pb

IMAGES = sorted(SHARED.glob("data/driving/images/*"))
HEAD = {"method": "METHOD_FULLGRAD_CAM_PLUS_PLUS"}


def call(client, photos, saliency=EARLY_MAP):
    for data in photos:
        request = pb.ExplainRequest(
            images=[{"data": data}], detection={"model": "yolov5n"}, saliency=saliency
        )
        assert not client.detection.Explain(request).summary.failed_count


def paths(photos, repeats, direct, through_triton):
    settings = Settings(model_dir=SHARED / "models")
    explainer = Explainer(
        Options("yolov5n", method="fullgrad-cam", layer="early", score="confidence"), settings
    )
    times = race(
        repeats,
        library=lambda: [explainer.explain(decode_image("", data, settings)) for data in photos],
        grpc=partial(call, direct, photos),
        triton=partial(call, through_triton, photos),
        grpc_head=partial(call, direct, photos, HEAD),
        triton_head=partial(call, through_triton, photos, HEAD),
    )
    row("An early map, library, from the file's bytes", 1000 * times["library"] / len(photos), "ms")
    row("  gRPC adds", 100 * (times["grpc"] / times["library"] - 1), "%")
    row("  Triton adds to that", 100 * (times["triton"] / times["grpc"] - 1), "%", at_most=15)
    row("FullGrad-CAM++ over gRPC", 1000 * times["grpc_head"] / len(photos), "ms")
    row("  Triton adds", 100 * (times["triton_head"] / times["grpc_head"] - 1), "%", at_most=15)


def memory(server, client, requests):
    photos = cycle(path.read_bytes() for path in IMAGES)
    process, sizes = psutil.Process(server.child.pid), []
    for _ in range(5):
        call(client, islice(photos, requests // 5))
        sizes.append(process.memory_info().rss / 1e6)
    row(f"Server's memory after {requests:,} requests", sizes[-1], "MB", at_most=1500)
    row(f"  growth since request {requests // 5}", sizes[-1] - sizes[0], "MB", at_most=50)


def phone_photo(server, client, repeats):
    Image.open(IMAGES[0]).resize((8000, 6000)).save(photo := BytesIO(), "JPEG", quality=92)
    times = race(repeats, phone=partial(call, client, [photo.getvalue()]))
    row("An early map of 48 megapixels over gRPC", times["phone"], "s")
    status = Path(f"/proc/{server.child.pid}/status").read_text()
    peak = int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    row("  the server's peak memory", peak, "MB", at_most=1500)


def start_up(repeats):
    ask = partial(subprocess.run, [*processes.SEEWHY, "--help"], check=True, capture_output=True)
    row("seewhy --help", race(repeats, help=ask)["help"], "s", at_most=0.3)


def main():
    short = is_short()
    repeats = 1 if short else 5
    with TemporaryDirectory() as name:
        folder, port = Path(name), processes.free_port()
        env = {"SEEWHY_MODEL_DIR": str(SHARED / "models"), "SEEWHY_DATA_DIR": f"{name}/data"}
        (folder / "front").mkdir()
        front_env = env | {"SEEWHY_TRITON_URL": f"127.0.0.1:{port}"}
        with processes.server(folder, 0, env, "detection") as server:
            address = server.events("ready")[0]["listen"]
            with (
                Client(address) as direct,
                processes.triton(folder, port, env),
                processes.server(folder / "front", 0, front_env, "detection") as front,
                Client(front.events("ready")[0]["listen"]) as through_triton,
            ):
                photos = [path.read_bytes() for path in IMAGES[:: 20 if short else 3]]
                paths(photos, repeats, direct, through_triton)
                memory(server, direct, 10 if short else 1000)
                phone_photo(server, direct, repeats)
    start_up(repeats)


if __name__ == "__main__":
    main()
