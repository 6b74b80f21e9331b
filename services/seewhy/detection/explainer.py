"""The whole job for one image: detect, match against labels, and map."""

from dataclasses import dataclass, field, replace

import numpy as np

from seewhy.detection.engines import engine_for
from seewhy.detection.labels.types import Box, Labels
from seewhy.detection.letterbox import Letterbox
from seewhy.detection.matching import Outcome, match
from seewhy.detection.options import Options, make_plan
from seewhy.detection.types import Floats, Pixels, Query
from seewhy.errors import InvalidInputError
from seewhy.monitoring.metrics import MODEL_SECONDS
from seewhy.numerics.maps import PlacedMap, normalise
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
        return self._run(pixels, labels, replace(self.plan.query, saliency=None))

    def explain(self, pixels: Pixels, labels: Labels | None = None) -> Explanation:
        """As `detect`, with a map for each detection and for the image."""
        return self._run(pixels, labels, self.plan.query)

    def _run(self, pixels: Pixels, labels: Labels | None, query: Query) -> Explanation:
        if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,) or not pixels.size:
            raise InvalidInputError(
                f"an image is (height, width, 3) uint8 RGB, not {pixels.shape} {pixels.dtype}"
            )
        model, (height, width) = self.plan.model, pixels.shape[:2]
        labels = labels and labels.in_pixels(width, height)
        letterbox = Letterbox.fit(width, height, self.plan.size, model.traits)
        network_input = letterbox.apply(pixels)
        with MODEL_SECONDS.labels(model.name).time():
            found = self._engine.run(model, network_input, query)

        boxes = letterbox.boxes_in_image(found.boxes)
        columns = (found.class_ids, boxes, found.confidences, found.class_probabilities)
        objects = [
            DetectedObject(model.traits.class_names[class_id], Box(*box), confidence, probability)
            for class_id, box, confidence, probability in zip(
                *(column.tolist() for column in columns), strict=True
            )
        ]
        explanation = Explanation(width, height, objects)
        if query.saliency:
            explanation.map = letterbox.without_padding(letterbox.mean_map(found.maps))
            for item, values in zip(objects, found.maps, strict=True):
                item.map = letterbox.place(normalise(values))
        if labels:
            self._score(explanation, boxes, labels)
        return explanation

    def _score(self, explanation: Explanation, boxes: Floats, labels: Labels) -> None:
        plan, objects = self.plan, explanation.objects
        wanted = plan.options.classes or plan.model.traits.class_names
        names = [item.label for item in objects]
        matches = match(boxes, names, labels, plan.classes, wanted, plan.options.match_iou)
        for item, outcome, overlap in zip(objects, matches.outcomes, matches.ious, strict=True):
            item.outcome, item.iou = outcome, overlap
        objects += [DetectedObject(m.name, m.box, outcome=Outcome.MISS) for m in matches.misses]
        explanation.unknown_classes = matches.unknown_classes
