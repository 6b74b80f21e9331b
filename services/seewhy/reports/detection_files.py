"""The data files of an explanation: one .npz an image, and one table of all objects."""

import zipfile
from collections.abc import Iterable, Iterator
from copy import deepcopy
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seewhy.files.output import replacing
from seewhy.files.tables import write_table
from seewhy.map_messages import corners_of, placed_map
from seewhy.numerics.maps import normalise
from seewhy.parallel import ahead
from seewhy.reports.detection_words import optional, outcome_name
from seewhy.settings import load_settings
from seewhy.v1 import detection_pb2 as pb

_COLUMNS = (
    *("image", "file", "object", "label", "confidence", "class_probability"),
    *("x1", "y1", "x2", "y2", "outcome", "iou", "map_is_empty", "error"),
)


def save_images(images: Iterable[pb.ImageResult], out: Path) -> list[pb.ImageResult]:
    """Write the files, a few images at a time. Returns the results without their maps."""
    saved: list[pb.ImageResult] = []
    taken: dict[str, int] = {}
    blanks = [None] * (len(_COLUMNS) - 2)

    def save(named: tuple[pb.ImageResult, str]) -> tuple[pb.ImageResult, str]:
        image, file = named
        if file:
            _save_maps(image, out / file)
        return _without_maps(image), file

    def rows() -> Iterator[tuple[object, ...]]:
        named = (
            (each, "" if each.HasField("error") else f"{free_stem(each.name, taken)}.npz")
            for each in images
        )
        for image, file in ahead(save, named, load_settings().threads):
            saved.append(image)
            if image.HasField("error"):
                yield image.name, *blanks, image.error.message
                continue
            if not image.objects:
                yield image.name, file, *blanks
            for number, item in enumerate(image.objects):
                yield image.name, file, number, *_cells(item), None

    write_table(out / "objects.csv", _COLUMNS, rows())
    return saved


def _without_maps(image: pb.ImageResult) -> pb.ImageResult:
    light = deepcopy(image)
    for owner in (light, *light.objects):
        owner.ClearField("map")
    # A message keeps the memory of its cleared fields, so it is made anew.
    return pb.ImageResult.FromString(light.SerializeToString())


def _cells(item: pb.DetectedObject) -> tuple[object, ...]:
    return (
        item.label,
        optional(item, "confidence"),
        optional(item, "class_probability"),
        *(round(corner, 2) for corner in corners_of(item.box)),
        outcome_name(item),
        optional(item, "iou"),
        item.map_is_empty if item.HasField("confidence") else None,
    )


def free_stem(image_name: str, taken: dict[str, int]) -> str:
    """`taken` counts each name's uses, without regard to case, as on macOS and Windows."""
    name = stem = PurePath(image_name).stem.encode()[:230].decode(errors="ignore") or "image"
    while name.casefold() in taken:
        taken[stem.casefold()] += 1
        name = f"{stem}-{taken[stem.casefold()]}"
    taken[name.casefold()] = 1
    return name


def _save_maps(image: pb.ImageResult, path: Path) -> None:
    detections = [item for item in image.objects if item.HasField("map")]
    size = image.map.width, image.map.height
    object_maps = np.empty((len(detections), *size[::-1]), np.uint8)
    for row, item in zip(object_maps, detections, strict=True):
        values = normalise(placed_map(item.map).render(image.width, image.height, size))
        row[:] = values * 255 + 0.5
    arrays: dict[str, NDArray[Any]] = {
        "map": normalise(placed_map(image.map).render(image.width, image.height)),
        "object_maps": object_maps,
        "boxes": np.array([corners_of(item.box) for item in detections], np.float32).reshape(-1, 4),
        "confidences": np.array([item.confidence for item in detections], np.float32),
        "labels": np.array([item.label for item in detections], str),
    }
    # NumPy compresses all arrays or none. Objects' maps shrink fast and far; `map` does neither.
    with replacing(path) as file, zipfile.ZipFile(file, "w", compresslevel=1) as archive:
        for name, array in arrays.items():
            archive.compression = zipfile.ZIP_STORED if name == "map" else zipfile.ZIP_DEFLATED
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)
