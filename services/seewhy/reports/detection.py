"""The report's section on detections and their maps."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from seewhy.parallel import ahead
from seewhy.reports.detection_words import describe_method, image_counts, outcome_name
from seewhy.reports.page import Section
from seewhy.reports.pictures import grey_url, photo_url
from seewhy.settings import load_settings
from seewhy.v1 import detection_pb2 as pb

MOST_IMAGES = 200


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
    def card(image: pb.ImageResult) -> _Card:
        return _Card(image, photo_url(folder / image.name, image.sha256))

    return Section(
        "detection.html",
        {
            "response": response,
            "note": note,
            "figures": describe_summary(response.summary),
            "method": describe_method(response.saliency),
            "cards": ahead(card, islice(images, MOST_IMAGES), load_settings().threads),
            "left_out": max(response.summary.image_count - MOST_IMAGES, 0),
            "outcome": outcome_name,
            "picture": grey_url,
        },
    )


def describe_summary(summary: pb.DetectionSummary) -> list[tuple[str, str]]:
    figures = image_counts(summary.image_count, summary.failed_count)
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
