"""Converts between the library's types and the protos'."""

from collections.abc import Mapping
from typing import Any

from seewhy import __version__
from seewhy.detection.choices import Method, Score
from seewhy.detection.explainer import DetectedObject, Explanation
from seewhy.detection.options import DEFAULT_MODEL, Options, Plan
from seewhy.detection.wire import saliency_message
from seewhy.errors import InvalidInputError
from seewhy.map_messages import box_message, map_message
from seewhy.v1 import common_pb2
from seewhy.v1 import detection_pb2 as pb

_METHODS = {pb.SaliencyOptions.Method.Value(f"METHOD_{m.name}"): m for m in Method}
_SCORES = {pb.SaliencyOptions.Score.Value(f"SCORE_{score.name}"): score for score in Score}
_NUMBERS = ("min_confidence", "size", "nms_iou", "match_iou", "max_objects")


def options_from(detection: pb.DetectionOptions, saliency: pb.SaliencyOptions) -> Options:
    given = {field.name for field, _ in detection.ListFields()}
    return Options(
        model=detection.model or DEFAULT_MODEL,
        classes=list(detection.classes),
        pools=[list(pool.classes) for pool in detection.pools],
        method=_member(_METHODS, saliency.method, "method"),
        layer=saliency.layer or None,
        score=_member(_SCORES, saliency.score, "score"),
        **{name: getattr(detection, name) for name in _NUMBERS if name in given},
    )


def empty_response(plan: Plan) -> pb.ExplainResponse:
    """A response that so far says only how it is made."""
    options = plan.options
    assert options.method and options.score
    return pb.ExplainResponse(
        detection=pb.DetectionOptions(
            model=options.model,
            classes=options.classes,
            pools=[pb.ClassPool(classes=pool) for pool in options.pools],
            **{name: getattr(options, name) for name in _NUMBERS},
        ),
        saliency=saliency_message(options.method, str(options.layer), options.score),
        provenance=common_pb2.Provenance(
            seewhy_version=__version__, model=plan.model.name, model_sha256=plan.model.sha256
        ),
    )


def result_message(explanation: Explanation) -> pb.ImageResult:
    return pb.ImageResult(
        width=explanation.width,
        height=explanation.height,
        objects=map(_object_message, explanation.objects),
        map=map_message(explanation.map) if explanation.map else None,
        unknown_classes=explanation.unknown_classes,
    )


def _object_message(item: DetectedObject) -> pb.DetectedObject:
    outcome = item.outcome.name if item.outcome else "UNSPECIFIED"
    return pb.DetectedObject(
        label=item.label,
        confidence=item.confidence,
        box=box_message(item.box),
        outcome=pb.DetectedObject.Outcome.Value(f"OUTCOME_{outcome}"),
        class_probability=item.class_probability,
        iou=item.iou,
        map=map_message(item.map) if item.map else None,
        map_is_empty=item.map is not None and not item.map.values.any(),
    )


def _member(members: Mapping[Any, Any], number: int, what: str) -> Any:
    if number and number not in members:
        raise InvalidInputError(f"this server knows no {what} number {number}; upgrade it")
    return members.get(number)
