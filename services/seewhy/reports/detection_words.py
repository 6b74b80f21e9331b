"""The words for the detection service's options and numbers."""

from typing import Any

from seewhy.v1 import detection_pb2 as pb
from seewhy.v1.common_pb2 import Estimate

_METHODS = {
    pb.SaliencyOptions.METHOD_REMOVAL_PATH: "The removal path",
    pb.SaliencyOptions.METHOD_FULLGRAD_CAM: "FullGrad-CAM",
    pb.SaliencyOptions.METHOD_FULLGRAD_CAM_PLUS_PLUS: "FullGrad-CAM++",
    pb.SaliencyOptions.METHOD_GRAD_CAM: "Grad-CAM",
    pb.SaliencyOptions.METHOD_GRAD_CAM_PLUS_PLUS: "Grad-CAM++",
    pb.SaliencyOptions.METHOD_HAG_XAI: "HAG-XAI",
}


def enum_words(numbers: Any, number: int) -> str:
    """OUTCOME_FALSE_ALARM is "false alarm", and zero is nothing."""
    return str(numbers.Name(number)).partition("_")[2].replace("_", " ").lower() if number else ""


def outcome_name(item: pb.DetectedObject) -> str:
    return enum_words(pb.DetectedObject.Outcome, item.outcome)


def describe_method(saliency: pb.SaliencyOptions) -> str:
    if saliency.method == pb.SaliencyOptions.METHOD_D_RISE:
        return f"D-RISE with {saliency.mask_count:,} masks."
    score = enum_words(pb.SaliencyOptions.Score, saliency.score)
    layer = "the head" if saliency.layer == "head" else f"block {saliency.layer}"
    return f"{_METHODS[saliency.method]} of the {score}, at {layer}."


def with_interval(estimate: Estimate, digits: int = 3) -> str:
    if not estimate.count:
        return ""
    ends = f" [{estimate.low:.{digits}f}, {estimate.high:.{digits}f}]"
    return f"{estimate.value:.{digits}f}{ends if estimate.HasField('low') else ''}"


def image_counts(image_count: int, failed_count: int) -> list[tuple[str, str]]:
    return [("images", f"{image_count:,}"), *[("failed", f"{failed_count:,}")] * bool(failed_count)]


def optional(message: Any, field: str) -> float | None:
    """A number for a table, which leaves an absent one blank."""
    return float(f"{getattr(message, field):.6g}") if message.HasField(field) else None
