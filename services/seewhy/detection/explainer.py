"""The whole job for one image: detect, match against labels, and map."""

from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from seewhy.detection.choices import Method
from seewhy.detection.choosing import choose
from seewhy.detection.engines import engine_for
from seewhy.detection.labels.types import Box, Labels
from seewhy.detection.letterbox import Letterbox
from seewhy.detection.maps.d_rise import coarse_maps
from seewhy.detection.matching import Matches, Outcome, match
from seewhy.detection.options import Options, make_plan
from seewhy.detection.types import Findings, Floats, Pixels, Query, Series, check_pixels
from seewhy.errors import InvalidInputError
from seewhy.monitoring.metrics import MODEL_SECONDS
from seewhy.numerics.maps import PlacedMap, normalise, soften_peaks
from seewhy.settings import Settings, load_settings


@dataclass
class DetectedObject:
    """A detection, or a miss, which has only a label, a box and an outcome."""

    label: str
    box: Box
    confidence: float | None = None
    class_probability: float | None = None
    outcome: Outcome | None = None
    iou: float | None = None
    map: PlacedMap | None = None


@dataclass
class Explanation:
    width: int
    height: int
    objects: list[DetectedObject]
    map: PlacedMap | None = None
    unknown_classes: list[str] = field(default_factory=list)

    def render(self, item: DetectedObject | None = None) -> Floats:
        """One object's map, or else the whole image's, as (height, width) from 0 to 1."""
        placed = self.map if item is None else item.map
        if placed is None:
            raise InvalidInputError("there is no map: this is a miss, or came from `detect`")
        return normalise(placed.render(self.width, self.height))


class Explainer:
    """Checks the options against the model once, then serves any number of threads.

    >>> explainer = Explainer(Options(model="yolov5s", classes=["car"]))
    >>> explanation = explainer.explain(read_image("street.jpg"))
    >>> explanation.render(explanation.objects[0]).shape
    (720, 1280)
    """

    def __init__(self, options: Options | None = None, settings: Settings | None = None) -> None:
        options, self.settings = options or Options(), settings or load_settings()
        self._engine = engine_for(self.settings)
        model = self._engine.describe(options.model)
        self.plan = make_plan(options, model, self.settings.max_input_size)

    def detect(self, pixels: Pixels, labels: Labels | None = None) -> Explanation:
        """`pixels` is (height, width, 3) RGB, 8 bits a channel."""
        return self._run(pixels, labels, self.plan.plain_query)

    def explain(self, pixels: Pixels, labels: Labels | None = None) -> Explanation:
        """As `detect`, with a map for each detection and for the image."""
        return self._run(pixels, labels, self.plan.query)

    def varied(self, **changes: Any) -> Explainer:
        """The same model, with these options changed."""
        other = copy(self)
        options = replace(self.plan.options, **changes)
        other.plan = make_plan(options, self.plan.model, self.settings.max_input_size)
        return other

    def letterbox(self, pixels: Pixels) -> Letterbox:
        check_pixels(pixels)
        height, width = pixels.shape[:2]
        return Letterbox.fit(width, height, self.plan.size, self.plan.model.traits)

    def find(self, pixels: Pixels, query: Query) -> Findings:
        """The engine's answer to any query, with all boxes in the image's pixels."""
        letterbox = self.letterbox(pixels)
        if query.nearest:
            query = replace(query, nearest=letterbox.boxes_in_input(query.nearest).tolist())
        return letterbox.in_image(self._ask(letterbox.apply(pixels), query))

    def candidates(self, pixels: Pixels) -> tuple[Findings, Findings]:
        """Every candidate, however faint, and those of them that are the detections."""
        letterbox, plan = self.letterbox(pixels), self.plan
        found = self._ask(letterbox.apply(pixels), plan.faint_query)
        chosen = choose(found, plan.query, plan.model.traits.needs_suppression)
        return letterbox.in_image(found), letterbox.in_image(found[chosen])

    def detect_each(self, letterbox: Letterbox, series: Series) -> list[Findings]:
        """The detections in images of one size, each much like the one before."""
        inputs = [partial(lambda make: letterbox.apply(make()), make) for make in series]
        found = self._engine.run_series(self.plan.model, inputs, self.plan.plain_query)
        return [*map(letterbox.in_image, found)]

    def names(self, found: Findings) -> list[str]:
        return [self.plan.model.traits.class_names[n] for n in found.class_ids.tolist()]

    def match(self, found: Findings, labels: Labels) -> Matches:
        """`labels` are in pixels."""
        plan = self.plan
        wanted = plan.options.classes or plan.model.traits.class_names
        names, min_iou = self.names(found), plan.options.match_iou
        return match(found.boxes, names, labels, plan.classes, wanted, min_iou)

    def objects(self, found: Findings) -> list[DetectedObject]:
        columns = found.boxes.tolist(), found.confidences.tolist(), found.class_probabilities
        return [
            DetectedObject(name, Box(*box), confidence, float(probability))
            for name, box, confidence, probability in zip(self.names(found), *columns, strict=True)
        ]

    def scored(self, pixels: Pixels, found: Findings, labels: Labels | None) -> Explanation:
        """These detections as an explanation without maps."""
        explanation = Explanation(pixels.shape[1], pixels.shape[0], self.objects(found))
        if labels:
            matches = self.match(found, labels.in_pixels(explanation.width, explanation.height))
            for number, item in enumerate(explanation.objects):
                item.outcome, item.iou = matches.outcomes[number], matches.ious[number]
            explanation.objects += [
                DetectedObject(miss.name, miss.box, outcome=Outcome.MISS) for miss in matches.misses
            ]
            explanation.unknown_classes = matches.unknown_classes
        return explanation

    def placed(self, letterbox: Letterbox, values: Floats) -> PlacedMap:
        """One of the maps that `find` returns, over the image and from 0 to 1."""
        return letterbox.place(normalise(self._readable(values)))

    def _ask(self, network_input: Pixels, query: Query) -> Findings:
        with MODEL_SECONDS.labels(self.plan.model.name).time():
            return self._engine.run(self.plan.model, network_input, query)

    def _run(self, pixels: Pixels, labels: Labels | None, query: Query) -> Explanation:
        method = query.saliency and query.saliency.method
        found = self.find(pixels, self.plan.plain_query if method is Method.D_RISE else query)
        explanation, letterbox = self.scored(pixels, found, labels), self.letterbox(pixels)
        if not method:
            return explanation
        maps, fit = found.maps, self.plan.options.hag_xai
        if method is Method.D_RISE:
            maps = self._d_rise(letterbox, pixels, found)
        elif method is Method.HAG_XAI and fit:
            maps = [fit.object_map(terms) for terms in maps]
        # These two weigh their objects themselves.
        is_weighted = method in (Method.REMOVAL_PATH, Method.HAG_XAI)
        whole = letterbox.total_map(maps) if is_weighted else letterbox.mean_map(maps)
        explanation.map = letterbox.without_padding(self._readable(whole))
        for item, values in zip(explanation.objects, maps, strict=False):
            item.map = self.placed(letterbox, values)
        return explanation

    def _readable(self, values: Floats) -> Floats:
        return soften_peaks(values) if self.plan.options.method is Method.REMOVAL_PATH else values

    def _d_rise(self, letterbox: Letterbox, pixels: Pixels, found: Findings) -> list[Floats]:
        query = replace(self.plan.faint_query, class_ids=np.unique(found.class_ids).tolist())
        detect_each = partial(self._engine.run_series, self.plan.model, query=query)
        objects = replace(found, boxes=letterbox.boxes_in_input(found.boxes))
        return coarse_maps(letterbox.apply(pixels), objects, detect_each, self.plan.masks)
