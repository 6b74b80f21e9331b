"""The audit of one labelled image."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from seewhy.detection.audit.causes import diagnose
from seewhy.detection.audit.circumstances import measure
from seewhy.detection.audit.false_alarms import diagnose_false_alarm
from seewhy.detection.audit.remedies import Remedies
from seewhy.detection.explainer import Explainer
from seewhy.detection.labels.types import Labels
from seewhy.detection.matching import Outcome
from seewhy.detection.messages import result_message
from seewhy.detection.types import Pixels
from seewhy.map_messages import corners_of, map_message
from seewhy.numerics.maps import PlacedMap
from seewhy.v1 import detection_pb2 as pb

_FAILURES = (pb.DetectedObject.OUTCOME_MISS, pb.DetectedObject.OUTCOME_FALSE_ALARM)


def audit_image(
    explainer: Explainer,
    pixels: Pixels,
    labels: Labels,
    explained: Collection[int] | None = None,
    seed: int = 0,
) -> pb.ImageAudit:
    """Every miss gets a cause. The failures numbered in `explained`, by default all, also get a
    map and a search for what would mend them."""
    labels = labels.in_pixels(*explainer.letterbox(pixels).image)
    candidates, detections = explainer.candidates(pixels)
    explanation = explainer.scored(pixels, detections, labels)
    matches = explainer.match(detections, labels)
    audit, truths = (
        pb.ImageAudit(image=result_message(explanation)),
        [*matches.labels, *matches.misses],
    )
    for item, label in zip(explanation.objects, truths, strict=True):
        others = [other.box for other in labels.boxes if other is not label and not other.ignore]
        audit.objects.append(measure(pixels, (label or item).box, others))
        if label and item.outcome is Outcome.MISS:
            audit.objects[-1].miss.CopyFrom(diagnose(explainer, candidates, label))

    chosen = [n for n in failures(audit) if explained is None or n in explained]
    if not chosen:
        return audit
    boxes = {n: explanation.objects[n].box for n in chosen if not truths[n]}
    nearest = {
        n: audit.objects[n].miss for n in chosen if audit.objects[n].miss.HasField("candidate")
    }
    places = boxes | {n: corners_of(miss.candidate.box) for n, miss in nearest.items()}
    maps = dict(zip(places, _maps(explainer, pixels, list(places.values())), strict=True))
    remedies = Remedies(explainer, pixels, labels)
    for number in chosen:
        audited = audit.objects[number]
        if not (label := truths[number]):
            item = replace(explanation.objects[number], map=maps[number])
            audited.false_alarm.CopyFrom(diagnose_false_alarm(explainer, pixels, item, seed))
            continue
        remedy = remedies.search(label)
        key = (seed, *(int(abs(corner)) for corner in label.box))
        by_chance = remedies.random_change_recovers(label, remedy.size if remedy else 1, key)
        audited.miss.MergeFrom(
            pb.MissDiagnosis(is_explained=True, remedy=remedy, random_change_recovers=by_chance)
        )
        if number in maps:
            audited.miss.candidate.map.CopyFrom(map_message(maps[number]))
    return audit


def failures(audit: pb.ImageAudit) -> list[int]:
    """The numbers of the misses and false alarms."""
    return [n for n, item in enumerate(audit.image.objects) if item.outcome in _FAILURES]


def _maps(explainer: Explainer, pixels: Pixels, boxes: list[Sequence[float]]) -> list[PlacedMap]:
    if not boxes:
        return []
    saliency, nearest = explainer.plan.query.saliency, [*map(list, boxes)]
    found = explainer.find(
        pixels, replace(explainer.plan.faint_query, saliency=saliency, nearest=nearest)
    )
    return [explainer.placed(explainer.letterbox(pixels), values) for values in found.maps]
