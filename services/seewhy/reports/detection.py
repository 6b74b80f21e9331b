"""The report's section on detections and their maps."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import BytesIO
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image

from seewhy.errors import InvalidInputError
from seewhy.files.images import check_file, decode_image
from seewhy.map_messages import placed_map
from seewhy.reports.page import Section, data_url
from seewhy.settings import Settings, load_settings
from seewhy.v1 import common_pb2
from seewhy.v1 import detection_pb2 as pb

_MOST_IMAGES = 200
_PHOTO_SIDE = 1024
_METHODS = {
    pb.SaliencyOptions.METHOD_FULLGRAD_CAM: "FullGrad-CAM",
    pb.SaliencyOptions.METHOD_FULLGRAD_CAM_PLUS_PLUS: "FullGrad-CAM++",
    pb.SaliencyOptions.METHOD_GRAD_CAM: "Grad-CAM",
    pb.SaliencyOptions.METHOD_GRAD_CAM_PLUS_PLUS: "Grad-CAM++",
}


@dataclass(frozen=True)
class _Card:
    image: pb.ImageResult
    photo: str | None


def detection_section(
    response: pb.ExplainResponse,
    images: Iterable[pb.ImageResult],
    folder: Path = Path(),
    note: str = "",
) -> Section:
    """Results hold no pictures, so each is drawn from the file of its name, if unchanged."""
    score = pb.SaliencyOptions.Score.Name(response.saliency.score)
    return Section(
        "detection.html",
        {
            "response": response,
            "note": note,
            "figures": describe_summary(response.summary),
            "method": _METHODS[response.saliency.method],
            "score": score.removeprefix("SCORE_").replace("_", " ").lower(),
            "cards": _cards(islice(images, _MOST_IMAGES), folder),
            "left_out": max(response.summary.image_count - _MOST_IMAGES, 0),
            "outcome": outcome_name,
            "picture": _picture,
        },
    )


def describe_summary(summary: pb.DetectionSummary) -> list[tuple[str, str]]:
    figures = [("images", f"{summary.image_count:,}")]
    if summary.failed_count:
        figures.append(("failed", f"{summary.failed_count:,}"))
    figures.append(("detections", f"{summary.detection_count:,}"))
    if summary.HasField("hit_count"):
        figures.append(("hits", f"{summary.hit_count:,}"))
        figures.append(("misses", f"{summary.miss_count:,}"))
        figures.append(("false alarms", f"{summary.false_alarm_count:,}"))
    if summary.HasField("precision"):
        figures.append(("precision", f"{summary.precision:.3f}"))
    if summary.HasField("recall"):
        figures.append(("recall", f"{summary.recall:.3f}"))
    return figures


def outcome_name(item: pb.DetectedObject) -> str:
    name = pb.DetectedObject.Outcome.Name(item.outcome) if item.outcome else ""
    return name.removeprefix("OUTCOME_").replace("_", " ").lower()


def _cards(images: Iterable[pb.ImageResult], folder: Path) -> Iterator[_Card]:
    settings = load_settings()
    for image in images:
        yield _Card(image, None if image.HasField("error") else _photo(image, folder, settings))


def _photo(image: pb.ImageResult, folder: Path, settings: Settings) -> str | None:
    path = folder / image.name
    try:
        if not path.is_file():
            return None
        check_file(path, settings)
        if hashlib.sha256(data := path.read_bytes()).hexdigest() != image.sha256:
            return None
        photo = Image.fromarray(decode_image(image.name, data, settings))
    except (InvalidInputError, OSError):
        return None
    photo.thumbnail((_PHOTO_SIDE, _PHOTO_SIDE), Image.Resampling.BILINEAR)
    return _encoded(photo, "jpeg", quality=80)


def _picture(saliency: common_pb2.Map) -> str:
    """The map in grey, which the page colours. A square root lets weak evidence show too."""
    grey = (np.sqrt(placed_map(saliency).values) * 255 + 0.5).astype(np.uint8)
    return _encoded(Image.fromarray(grey), "png", compress_level=3)


def _encoded(picture: Image.Image, kind: str, **options: int) -> str:
    picture.save(buffer := BytesIO(), kind, **options)
    return data_url(f"image/{kind}", buffer.getvalue())
