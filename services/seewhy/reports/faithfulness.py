"""The report and the tables of a faithfulness job."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from pathlib import Path

from google.protobuf.json_format import MessageToJson

from seewhy.detection.wire import BOX_GAUSSIAN, RANDOM
from seewhy.files.output import replacing
from seewhy.files.tables import write_table
from seewhy.reports.detection_words import (
    describe_method,
    enum_words,
    image_counts,
    optional,
    with_interval,
)
from seewhy.reports.page import Section
from seewhy.v1 import detection_pb2 as pb
from seewhy.v1.common_pb2 import Estimate

_TESTS = {
    pb.CurveKind.TEST_DELETION: "Deletion with noise (lower is better)",
    pb.CurveKind.TEST_BLUR_DELETION: "Deletion with blur (lower is better)",
    pb.CurveKind.TEST_INSERTION: "Insertion on black (higher is better)",
}
_BUDGETS = {
    pb.CurveKind.BUDGET_BOX: "the targets' area",
    pb.CurveKind.BUDGET_IMAGE: "the whole image",
}
_COLOURS = ("#d1342b", "#1f66d6", "#12873f", "#b02bb8", "#b86e00", "#008b96", "#7349c9", "#7a5230")


def figures(response: pb.FaithfulnessResponse) -> list[tuple[str, str]]:
    counts = image_counts(response.image_count, response.failed_count)
    return [*counts, ("with no target", f"{response.no_target_count:,}")]


def by_kind(response: pb.FaithfulnessResponse) -> list[tuple[str, list[pb.CurveSummary]]]:
    return [
        (f"{_TESTS[kind.test]}, over {_BUDGETS[kind.budget]}", list(curves))
        for kind, curves in groupby(response.curves, lambda curve: curve.kind)
    ]


def verdicts(curve: pb.CurveSummary) -> tuple[str, ...]:
    """Against the random map and the box Gaussian, by the interval of the paired difference."""

    def verdict(rival: str, difference: Estimate) -> str:
        if curve.map == rival or not difference.HasField("low"):
            return ""
        if difference.low <= 0 <= difference.high:
            return "no clear difference"
        wants_higher = curve.kind.test == pb.CurveKind.TEST_INSERTION
        return "better" if (difference.value > 0) == wants_higher else "worse"

    return verdict(RANDOM, curve.minus_random), verdict(BOX_GAUSSIAN, curve.minus_box_gaussian)


def section(response: pb.FaithfulnessResponse) -> Section:
    names = dict.fromkeys(curve.map for curve in response.curves)
    colours = {name: _COLOURS[number % len(_COLOURS)] for number, name in enumerate(names)}
    return Section(
        "faithfulness.html",
        {
            "response": response,
            "figures": figures(response),
            "kinds": by_kind(response),
            "colours": colours | {RANDOM: "#9aa3b0", BOX_GAUSSIAN: "#1b2330"},
            "baselines": (RANDOM, BOX_GAUSSIAN),
            "verdicts": verdicts,
            "interval": with_interval,
            "method": describe_method,
        },
    )


def save(
    response: pb.FaithfulnessResponse,
    images: Callable[[], Iterable[pb.ImageFaithfulness]],
    out: Path,
) -> None:
    columns = (
        "image",
        "targets",
        "intact_confidence",
        "map",
        "is_constant",
        "attention_r",
        "attention_rmse",
    )
    write_table(
        out / "scores.csv", (*columns, "test", "budget", "area", "error"), _scores(images())
    )
    steps = (
        (image.name, score.map, *_kind(curve), step, round(confidence, 6))
        for image in images()
        for score in image.maps
        for curve in score.curves
        for step, confidence in enumerate(curve.confidences)
    )
    write_table(out / "curves.csv", ("image", "map", "test", "budget", "step", "confidence"), steps)
    if response.HasField("hag_xai"):
        with replacing(out / "hag-xai.json") as file:
            text = MessageToJson(
                response.hag_xai,
                preserving_proto_field_name=True,
                always_print_fields_with_no_presence=True,
            )
            file.write(text.encode())


def _kind(curve: pb.Curve) -> tuple[str, str]:
    test = enum_words(pb.CurveKind.Test, curve.kind.test)
    return test.replace(" ", "-"), enum_words(pb.CurveKind.Budget, curve.kind.budget)


def _scores(images: Iterable[pb.ImageFaithfulness]) -> Iterator[tuple[object, ...]]:
    for image in images:
        if image.HasField("error"):
            yield image.name, *[None] * 9, image.error.message
        for score in image.maps:
            start = (image.name, image.target_count, round(image.intact_confidence, 6), score.map)
            likeness = optional(score, "attention_r"), optional(score, "attention_rmse")
            ends: list[tuple[object, ...]] = [(*_kind(c), round(c.area, 6)) for c in score.curves]
            for end in ends or [(None, None, None)]:
                yield *start, score.is_constant, *likeness, *end, None
