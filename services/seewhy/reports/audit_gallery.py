"""Typical failures of each kind, cropped from their photos."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from PIL import Image

from seewhy.map_messages import corners_of
from seewhy.reports.pictures import grey_url, jpeg_url, original
from seewhy.v1 import detection_pb2 as pb
from seewhy.v1.common_pb2 import Map

_SHOWN, _CONSIDERED, _SIDE = 6, 200, 360


@dataclass(frozen=True)
class Failure:
    name: str
    sha256: str
    item: pb.DetectedObject
    audited: pb.AuditedObject


@dataclass(frozen=True)
class Card:
    failure: Failure
    #: Left, top and side of the square that is shown.
    view: tuple[int, int, int]
    photo: str | None
    map: tuple[Map, str] | None
    region: tuple[Map, str] | None
    caption: str


def gallery(audits: Iterable[pb.ImageAudit], folder: Path) -> Iterator[tuple[int, list[Card]]]:
    """By cause of miss, commonest first, and then the false alarms, whose cause is 0."""
    kinds: dict[int, list[Failure]] = defaultdict(list)
    for audit in audits:
        for item, audited in zip(audit.image.objects, audit.objects, strict=False):
            is_explained = audited.miss.is_explained or audited.HasField("false_alarm")
            if is_explained and len(found := kinds[audited.miss.cause]) < _CONSIDERED:
                found.append(
                    Failure(audit.image.name, audit.image.sha256, deepcopy(item), deepcopy(audited))
                )
    for cause in sorted(kinds, key=lambda cause: (not cause, -len(kinds[cause]))):
        yield cause, [_card(failure, folder) for failure in _typical(kinds[cause])]


def _typical(failures: list[Failure]) -> list[Failure]:
    """Those nearest the median size, from as many images as possible."""
    middle, seen = median(each.audited.size for each in failures), Counter[str]()
    ranked = []
    for each in sorted(failures, key=lambda each: abs(each.audited.size - middle)):
        seen[each.name] += 1
        ranked.append((seen[each.name], each))
    return [each for _, each in sorted(ranked, key=lambda pair: pair[0])[:_SHOWN]]


def _card(failure: Failure, folder: Path) -> Card:
    x1, y1, x2, y2 = corners_of(failure.item.box)
    side = round(max(1.8 * max(x2 - x1, y2 - y1), 48))
    left, top, photo = round((x1 + x2 - side) / 2), round((y1 + y2 - side) / 2), None
    if (pixels := original(folder / failure.name, failure.sha256)) is not None:
        square = (left, top, left + side, top + side)
        crop = Image.fromarray(pixels).transform(
            (_SIDE, _SIDE), Image.Transform.EXTENT, square, Image.Resampling.BICUBIC
        )
        photo = jpeg_url(crop)
    miss, alarm = failure.audited.miss, failure.audited.false_alarm
    maps = (miss.candidate.map, miss.remedy.blurred) if miss.cause else (alarm.map, alarm.region)
    saliency, region = ((each, grey_url(each)) if each.width else None for each in maps)
    caption = _about_miss(miss) if miss.cause else _about_false_alarm(failure.item, alarm)
    return Card(failure, (left, top, side), photo, saliency, region, caption)


def _about_miss(miss: pb.MissDiagnosis) -> str:
    near, remedy = miss.candidate, miss.remedy
    start = f"Nearest: {near.label} {near.confidence:.2f}, IoU {near.iou:.2f}. " * bool(near.label)
    if not miss.HasField("remedy"):
        return f"{start}No small change was found that makes it a hit."
    parts = {
        f"exposure {remedy.exposure:+.2f} stops": remedy.exposure,
        f"contrast ×{remedy.contrast:.2f}": remedy.contrast - 1,
        f"input size ×{remedy.scale:.2f}": remedy.scale - 1,
        f"{remedy.blurred_share:.0%} of its area blurred": remedy.blurred_share,
    }
    changes = ", ".join(words for words, amount in parts.items() if amount)
    return f"{start}A hit at {remedy.confidence:.2f} with {changes}."


def _about_false_alarm(item: pb.DetectedObject, alarm: pb.FalseAlarmDiagnosis) -> str:
    start = f"Confidence {item.confidence:.2f}."
    if not alarm.HasField("region"):
        return f"{start} No region was found whose removal ends it."
    return f"{start} Noise on {alarm.region_share:.1%} of its area ends it."
