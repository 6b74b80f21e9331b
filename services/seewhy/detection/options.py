"""What a user may choose, and the defaults that each model fills in."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from math import isfinite

from seewhy.detection.choices import Method, Score
from seewhy.detection.choosing import FAINTEST, MOST_CANDIDATES
from seewhy.detection.classes import Classes
from seewhy.detection.maps.d_rise import DEFAULT_MASK_COUNT, Masks
from seewhy.detection.maps.hag_xai import HagXai
from seewhy.detection.types import Layer, Model, Query, Saliency, Traits
from seewhy.errors import InvalidInputError, LimitError

DEFAULT_MODEL = "yolov5s"
_MIN_SIZE, _MOST_OBJECTS = 32, 1000


@dataclass(frozen=True)
class Options:
    """None takes the default. docs/detection.md describes each field."""

    model: str = DEFAULT_MODEL
    classes: Sequence[str] = ()
    min_confidence: float | None = None
    size: int | None = None
    nms_iou: float = 0.45
    match_iou: float = 0.5
    pools: Sequence[Sequence[str]] = ()
    max_objects: int = 300
    method: Method | None = None
    layer: int | str | None = None
    score: Score | None = None
    mask_count: int = DEFAULT_MASK_COUNT
    seed: int = 0
    hag_xai: HagXai | None = None


@dataclass(frozen=True)
class Plan:
    """Options that have been checked against a model, with nothing left open."""

    model: Model
    options: Options
    size: int
    query: Query
    classes: Classes
    masks: Masks

    @property
    def plain_query(self) -> Query:
        return replace(self.query, saliency=None)

    @property
    def faint_query(self) -> Query:
        """Asks for every candidate of every class, with none suppressed."""
        return Query(min(FAINTEST, self.query.min_confidence), 1, MOST_CANDIDATES, None)

    @property
    def passes_a_map(self) -> int:
        return self.masks.count if self.options.method is Method.D_RISE else 1


def make_plan(options: Options, model: Model, max_size: int) -> Plan:
    traits = model.traits
    confidence = traits.min_confidence if options.min_confidence is None else options.min_confidence
    shares = {"confidence": confidence, "NMS IoU": options.nms_iou, "match IoU": options.match_iou}
    for what, share in shares.items():
        if not 0 <= share <= 1:
            raise InvalidInputError(f"the {what} is {share:g}; give a number from 0 to 1")
    if not 1 <= options.max_objects <= _MOST_OBJECTS:
        raise InvalidInputError(f"max objects is {options.max_objects}; give 1 to {_MOST_OBJECTS}")
    size, saliency = _size(options, traits, max_size), _saliency(options, model)
    classes = Classes(traits.class_names, options.pools)
    saliency = replace(saliency, pools=classes.pooled_ids())
    class_ids = classes.ids(options.classes) if options.classes else None
    settled = replace(
        options,
        min_confidence=confidence,
        size=size,
        method=Method(saliency.method),
        layer=saliency.layer,
        score=saliency.score,
    )
    query = Query(confidence, options.nms_iou, options.max_objects, class_ids, saliency)
    return Plan(model, settled, size, query, classes, Masks(options.mask_count, options.seed))


def _size(options: Options, traits: Traits, max_size: int) -> int:
    size = traits.size if options.size is None else options.size
    if size < _MIN_SIZE:
        raise InvalidInputError(f"the size is {size}; give at least {_MIN_SIZE} pixels")
    if size > max_size:
        raise LimitError(f"size {size} is past the limit of {max_size}, SEEWHY_MAX_INPUT_SIZE")
    return size + -size % traits.stride


def _saliency(options: Options, model: Model) -> Saliency:
    """A published method is computed as published: on the class probability, at the head."""
    method = Method(options.method or Method.REMOVAL_PATH)
    is_published = method is not Method.REMOVAL_PATH
    has_class_score = model.traits.has_class_score
    if options.score == Score.CLASS_PROBABILITY and not has_class_score:
        raise InvalidInputError(
            f"{model.name} has one class and so no trained class probability; use the confidence"
        )
    score = Score.CLASS_PROBABILITY if is_published and has_class_score else Score.CONFIDENCE
    layer = options.layer if options.layer is not None else "head" if is_published else "early"
    return Saliency(
        method,
        _layer(str(layer).lower(), model),
        Score(options.score or score),
        (_fitted(options.hag_xai).gradient_variance,) if method is Method.HAG_XAI else (),
    )


def _fitted(fit: HagXai | None) -> HagXai:
    if fit is None:
        raise InvalidInputError(
            "HAG-XAI needs a fit to human attention; `seewhy detect faithfulness --fit-hag-xai` "
            "makes one, and --hag-xai takes it"
        )
    if not all(map(isfinite, astuple(fit))) or min(fit.gradient_variance, fit.map_variance) < 0:
        raise InvalidInputError("HAG-XAI's numbers must be finite, and no variance negative")
    return fit


def _layer(text: str, model: Model) -> Layer:
    if text == "head":
        return "head"
    if text == "early":
        return model.traits.early_block
    if text in map(str, range(model.traits.block_count)):
        return int(text)
    raise InvalidInputError(
        f"{model.name} has no layer {text!r}; give 0 to {model.traits.block_count - 1}, "
        "'early' or 'head'"
    )
