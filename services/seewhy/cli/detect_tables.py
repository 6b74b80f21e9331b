"""The detection service's results as text for a terminal."""

from collections import deque
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from google.protobuf.message import Message

from seewhy.cli.output import print_table, printable
from seewhy.map_messages import corners_of
from seewhy.reports import audit, counterfactual, faithfulness
from seewhy.reports.detection import describe_summary
from seewhy.reports.detection_words import outcome_name, with_interval
from seewhy.v1 import detection_pb2 as pb

_MOST_ROWS = 60


def print_results(response: Message, images: Iterable[Any]) -> None:
    match response:
        case pb.ExplainResponse():
            rows = (_object_row(image.name, item) for image in images for item in image.objects)
            _print_some(("image", "label", "confidence", "box", "outcome"), rows)
            figures = describe_summary(response.summary)
        case pb.CounterfactualResponse():
            rows = (
                (image.name, hit.label, hit.confidence, sum(block.changed for block in hit.blocks))
                for image in images
                for hit in image.targets
            )
            _print_some(("image", "label", "confidence", "blocks that lose it"), rows)
            figures = counterfactual.figures(response)
        case pb.FaithfulnessResponse():
            deque(images, 0)
            _print_faithfulness(response)
            figures = faithfulness.figures(response)
        case pb.AuditResponse():
            deque(images, 0)
            _print_audit(response)
            figures = describe_summary(response.summary)
    print(", ".join(f"{what} {figure}" for what, figure in figures))


def _object_row(name: str, item: pb.DetectedObject) -> tuple[object, ...]:
    box = " ".join(f"{corner:.0f}" for corner in corners_of(item.box))
    confidence = item.confidence if item.HasField("confidence") else None
    return name, item.label, confidence, box, outcome_name(item)


def _print_some(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    waiting = iter(rows)
    if first := [*islice(waiting, _MOST_ROWS)]:
        print_table(header, first)
    if more := sum(1 for _ in waiting):
        print(f"… and {more:,} more, which --out or --json gives in full")


def _print_faithfulness(response: pb.FaithfulnessResponse) -> None:
    for title, curves in faithfulness.by_kind(response):
        print(title)
        rows = (
            (each.map, with_interval(each.area), *faithfulness.verdicts(each), each.area.count)
            for each in curves
        )
        print_table(
            ("map", "area [95% CI]", "against random", "against box-gaussian", "images"), rows
        )
        print()
    if response.plausibility:
        print("Likeness to human attention")
        likeness = (
            (p.map, with_interval(p.r), with_interval(p.rmse)) for p in response.plausibility
        )
        print_table(("map", "r [95% CI]", "RMSE [95% CI]"), likeness)
        print()


def _print_audit(response: pb.AuditResponse) -> None:
    rows = (
        (each.factor, each.level, with_interval(each.recall, 2), with_interval(each.precision, 2))
        for each in response.slices
    )
    print_table(("factor", "level", "recall [95% CI]", "precision [95% CI]"), rows)
    print()
    if response.causes:
        print_table(
            ("why missed", "misses"), ((audit.CAUSES[c.cause][0], c.count) for c in response.causes)
        )
        print()
    for sentence in audit.findings(response):
        print(printable(sentence))
