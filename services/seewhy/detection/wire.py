"""The conversions and sums that both a caller and the service need."""

from collections import Counter
from collections.abc import Iterable

from seewhy.detection.choices import Budget, CurveTest, Method, Score
from seewhy.detection.labels.types import Box, LabelledBox, Labels
from seewhy.map_messages import box_message, corners_of
from seewhy.v1 import detection_pb2 as pb

#: The names of the two baselines that every faithfulness job scores.
RANDOM, BOX_GAUSSIAN = "random", "box-gaussian"


def curve_kind(test: CurveTest, budget: Budget) -> pb.CurveKind:
    return pb.CurveKind(
        test=pb.CurveKind.Test.Value(f"TEST_{test.name}"),
        budget=pb.CurveKind.Budget.Value(f"BUDGET_{budget.name}"),
    )


def saliency_message(method: Method | None, layer: str, score: Score | None) -> pb.SaliencyOptions:
    return pb.SaliencyOptions(
        method=pb.SaliencyOptions.Method.Value(
            f"METHOD_{method.name if method else 'UNSPECIFIED'}"
        ),
        layer=layer,
        score=pb.SaliencyOptions.Score.Value(f"SCORE_{score.name if score else 'UNSPECIFIED'}"),
    )


def labels_message(labels: Labels) -> pb.Labels:
    boxes = (
        pb.LabelledBox(label=label.name, box=box_message(label.box), ignore=label.ignore)
        for label in labels.boxes
    )
    width, height = labels.size or (None, None)
    return pb.Labels(
        boxes=boxes, classes=labels.classes, relative=labels.relative, width=width, height=height
    )


def labels_from(message: pb.Labels) -> Labels:
    boxes = [LabelledBox(b.label, Box(*corners_of(b.box)), b.ignore) for b in message.boxes]
    size = (message.width, message.height) if min(message.width, message.height) > 0 else None
    return Labels(boxes, list(message.classes), message.relative, size)


def summarise(images: Iterable[pb.ImageResult]) -> pb.DetectionSummary:
    summary, outcomes, labelled = pb.DetectionSummary(), Counter[int](), False
    for image in images:
        summary.image_count += 1
        summary.failed_count += image.HasField("error")
        outcomes.update(item.outcome for item in image.objects)
        labelled |= image.labelled
    hits, misses = outcomes[pb.DetectedObject.OUTCOME_HIT], outcomes[pb.DetectedObject.OUTCOME_MISS]
    false_alarms = outcomes[pb.DetectedObject.OUTCOME_FALSE_ALARM]
    summary.detection_count = outcomes.total() - misses
    if labelled:
        summary.hit_count, summary.miss_count, summary.false_alarm_count = (
            hits,
            misses,
            false_alarms,
        )
    if hits + false_alarms:
        summary.precision = hits / (hits + false_alarms)
    if hits + misses:
        summary.recall = hits / (hits + misses)
    return summary
