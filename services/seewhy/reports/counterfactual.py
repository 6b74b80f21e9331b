"""The report, the table and the perturbed images of a counterfactual job."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from seewhy.files.output import prepare_folder, replacing
from seewhy.files.tables import write_table
from seewhy.map_messages import corners_of, perturbed_image
from seewhy.reports.detection import MOST_IMAGES
from seewhy.reports.detection_files import free_stem
from seewhy.reports.detection_words import image_counts, optional
from seewhy.reports.page import Section
from seewhy.reports.pictures import original, photo_url
from seewhy.settings import load_settings
from seewhy.v1 import detection_pb2 as pb

_COLUMNS = (
    *("image", "target", "label", "intact_confidence", "row", "column", "x1", "y1", "x2", "y2"),
    *("changed", "confidence", "noise_key", "file", "error"),
)


def figures(response: pb.CounterfactualResponse) -> list[tuple[str, str]]:
    return [
        *image_counts(response.image_count, response.failed_count),
        ("hits", f"{response.target_count:,}"),
        ("blocks", f"{response.block_count:,}"),
        ("blocks that lose the hit", f"{response.changed_count:,}"),
    ]


def section(
    response: pb.CounterfactualResponse, images: Iterable[pb.ImageCounterfactuals]
) -> Section:
    shown = islice(images, MOST_IMAGES)
    cards = (
        (image, image.targets and photo_url(Path(image.name), image.sha256)) for image in shown
    )
    left_out = max(response.image_count - MOST_IMAGES, 0)
    data = {
        "response": response,
        "figures": figures(response),
        "cards": cards,
        "left_out": left_out,
    }
    return Section("counterfactual.html", data)


def save(images: Iterable[pb.ImageCounterfactuals], out: Path, saved: str) -> None:
    """`saved` says which perturbed images to write: "changed", "all" or "none"."""
    if saved != "none":
        prepare_folder(out / "images")
    with ThreadPoolExecutor(load_settings().threads) as pool:
        write_table(out / "blocks.csv", _COLUMNS, _rows(images, out, saved, pool))


def _rows(
    images: Iterable[pb.ImageCounterfactuals], out: Path, saved: str, pool: ThreadPoolExecutor
) -> Iterator[tuple[object, ...]]:
    taken: dict[str, int] = {}
    for image in images:
        stem, wanted = free_stem(image.name, taken), {}
        if not image.targets:
            yield image.name, *[None] * (len(_COLUMNS) - 2), image.error.message or None
        pixels = original(Path(image.name), image.sha256) if saved != "none" else None
        for number, target in enumerate(image.targets):
            for block in target.blocks:
                file = None
                if pixels is not None and (block.changed or saved == "all"):
                    file = f"images/{stem}_{number}_r{block.row}c{block.column}.png"
                    wanted[out / file] = block
                place = block.row, block.column, *map(int, corners_of(block.box))
                result = block.changed, optional(block, "confidence"), block.noise_key
                yield (
                    image.name,
                    number,
                    target.label,
                    round(target.confidence, 6),
                    *place,
                    *result,
                    file,
                    None,
                )
        if pixels is not None:
            list(pool.map(partial(_save_image, pixels), wanted, wanted.values()))


def _save_image(pixels: NDArray[np.uint8], path: Path, block: pb.CounterfactualBlock) -> None:
    # OpenCV writes a PNG several times faster than Pillow does.
    _, data = cv2.imencode(".png", cv2.cvtColor(perturbed_image(pixels, block), cv2.COLOR_RGB2BGR))
    with replacing(path) as file:
        file.write(data.tobytes())
