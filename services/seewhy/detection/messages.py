"""Converts between the library's types and the protos'."""

from dataclasses import asdict, fields
from enum import StrEnum
from typing import Any

from seewhy import __version__
from seewhy.detection.choices import Method, Score
from seewhy.detection.explainer import DetectedObject, Explanation
from seewhy.detection.maps.hag_xai import HagXai
from seewhy.detection.options import DEFAULT_MODEL, Options, Plan
from seewhy.detection.wire import saliency_message
from seewhy.errors import InvalidInputError
from seewhy.map_messages import box_message, map_message
from seewhy.v1 import detection_pb2 as pb
from seewhy.v1.common_pb2 import Provenance

_NUMBERS = ("min_confidence", "size", "nms_iou", "match_iou", "max_objects")


def options_from(detection: pb.DetectionOptions, saliency: pb.SaliencyOptions) -> Options:
    given = {
        field.name: value for part in (detection, saliency) for field, value in part.ListFields()
    }
    fit = HagXai(**{f.name: getattr(saliency.hag_xai, f.name) for f in fields(HagXai)})
    return Options(
        model=detection.model or DEFAULT_MODEL,
        classes=list(detection.classes),
        pools=[list(pool.classes) for pool in detection.pools],
        method=member(Method, pb.SaliencyOptions.Method, saliency.method),
        layer=saliency.layer or None,
        score=member(Score, pb.SaliencyOptions.Score, saliency.score),
        hag_xai=fit if "hag_xai" in given else None,
        **{name: given[name] for name in (*_NUMBERS, "mask_count", "seed") if name in given},
    )


def settled_detection(plan: Plan) -> pb.DetectionOptions:
    options = plan.options
    return pb.DetectionOptions(
        model=options.model,
        classes=options.classes,
        pools=[pb.ClassPool(classes=pool) for pool in options.pools],
        **{name: getattr(options, name) for name in _NUMBERS},
    )


def settled_saliency(plan: Plan) -> pb.SaliencyOptions:
    options = plan.options
    if options.method is Method.D_RISE:
        method = pb.SaliencyOptions.METHOD_D_RISE
        return pb.SaliencyOptions(method=method, mask_count=options.mask_count, seed=options.seed)
    message = saliency_message(options.method, str(options.layer), options.score)
    if options.method is Method.HAG_XAI and options.hag_xai:
        message.hag_xai.CopyFrom(pb.HagXai(**asdict(options.hag_xai)))
    return message


def provenance(plan: Plan, seed: int | None = None) -> Provenance:
    return Provenance(
        seewhy_version=__version__, model=plan.model.name, model_sha256=plan.model.sha256, seed=seed
    )


def empty_response(plan: Plan) -> pb.ExplainResponse:
    """A response that so far says only how it is made."""
    seed = plan.options.seed if plan.options.method is Method.D_RISE else None
    return pb.ExplainResponse(
        detection=settled_detection(plan),
        saliency=settled_saliency(plan),
        provenance=provenance(plan, seed),
    )


def result_message(explanation: Explanation) -> pb.ImageResult:
    return pb.ImageResult(
        width=explanation.width,
        height=explanation.height,
        objects=map(object_message, explanation.objects),
        map=map_message(explanation.map) if explanation.map else None,
        unknown_classes=explanation.unknown_classes,
    )


def object_message(item: DetectedObject) -> pb.DetectedObject:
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


def member[ChoiceT: StrEnum](choices: type[ChoiceT], numbers: Any, number: int) -> ChoiceT | None:
    """The choice that a proto's enum names; None for its zero."""
    if number not in numbers.values():
        what = numbers.DESCRIPTOR.name.lower()
        raise InvalidInputError(f"this server knows no {what} number {number}; upgrade it")
    return choices[numbers.Name(number).partition("_")[2]] if number else None
