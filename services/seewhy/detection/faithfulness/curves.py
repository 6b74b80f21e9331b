"""Deletion and insertion curves (Petsiuk et al., 2018), for a detector."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from seewhy.detection.choices import Budget, CurveTest
from seewhy.detection.explainer import Explainer
from seewhy.detection.faithfulness.supplied import fitted_to
from seewhy.detection.labels.types import Labels
from seewhy.detection.perturbation import Ranking, noise_like, working_copy
from seewhy.detection.types import Findings, Floats, Pixels
from seewhy.errors import InvalidInputError
from seewhy.numerics.boxes import areas, iou
from seewhy.numerics.maps import blur, box_gaussians

DEFAULT_STEPS, _MOST_STEPS = 100, 1000
_STILL_THERE_IOU = 0.5
_BLUR_SHARE = 15 / 1280


@dataclass(frozen=True)
class Curve:
    """The targets' mean confidence at each step, and in the unchanged image."""

    confidences: NDArray[np.float64]
    intact: float

    @property
    def area(self) -> float:
        return float(self.confidences.mean() / self.intact)


def check_steps(steps: int) -> None:
    if not 2 <= steps <= _MOST_STEPS:
        raise InvalidInputError(f"{steps} steps were asked for; give 2 to {_MOST_STEPS:,}")


class Trial:
    """One image and its targets, on which any map can be tried.

    The targets are the hits or, with no labels, the detections. Under the original protocol they
    are all labelled objects, equal pixels go at once or not at all, and each step has new noise.

    >>> trial = Trial(explainer, pixels)
    >>> trial.curve(explainer.explain(pixels).render()).area < trial.curve(trial.random_map()).area
    True
    """

    def __init__(
        self,
        explainer: Explainer,
        pixels: Pixels,
        labels: Labels | None = None,
        *,
        seed: int = 0,
        original_protocol: bool = False,
    ) -> None:
        self._explainer, self._seed, self._is_original = explainer, seed, original_protocol
        self._letterbox = explainer.letterbox(pixels)
        self.pixels = working_copy(pixels, self._letterbox)
        self._found = found = explainer.find(pixels, explainer.plan.plain_query)
        targets = list(zip(explainer.names(found), found.boxes.tolist(), strict=True))
        if labels:
            matches = explainer.match(found, labels.in_pixels(*self._letterbox.image))
            targets = [t for t, label in zip(targets, matches.labels, strict=True) if label]
            if original_protocol:
                truths = [*filter(None, matches.labels), *matches.misses]
                targets = [(label.name, label.box) for label in truths]
        self.targets = np.array([box for _, box in targets], float).reshape(-1, 4)
        self._groups = self._groups_of([name for name, _ in targets])
        self.intact_confidence = self._confidence(found) if targets else 0.0

    def curve(
        self,
        values: ArrayLike,
        test: CurveTest = CurveTest.DELETION,
        budget: Budget = Budget.BOX,
        steps: int = DEFAULT_STEPS,
    ) -> Curve:
        """The map has the image's shape, at any scale. Step k changes k/steps of the budget."""
        return self.ranked_curve(self.rank(values, self._spent(budget)), test, budget, steps)

    def rank(self, values: ArrayLike, most: int = 0) -> Ranking:
        fitted = fitted_to(values, *self.pixels.shape[:2])
        return Ranking.of(fitted, self._seed, self._is_original, most)

    def ranked_curve(self, ranking: Ranking, test: CurveTest, budget: Budget, steps: int) -> Curve:
        check_steps(steps)
        if not self.intact_confidence:
            raise InvalidInputError(
                "the detector finds no target in this image, so it has no curve"
            )
        total = self._spent(budget)
        start, fill = self._ends(CurveTest(test))
        has_new_noise = self._is_original and test == CurveTest.DELETION

        def image_at(step: int) -> Pixels:
            now = noise_like(start, f"{self._seed} {step}") if has_new_noise else fill
            return ranking.replaced(step * total // steps, start, now)

        series = [partial(image_at, step) for step in range(steps)]
        found = self._explainer.detect_each(self._letterbox, series)
        return Curve(np.array([*map(self._confidence, found)]), self.intact_confidence)

    def random_map(self) -> Floats:
        return np.random.default_rng((self._seed, 1)).random(self.pixels.shape[:2], np.float32)

    def box_gaussian(self) -> Floats:
        """A bump on each detection, with σ a quarter of its sides: where, but nothing of why."""
        return box_gaussians(self._on_pixels(self._found.boxes), *self.pixels.shape[1::-1])

    def _spent(self, budget: Budget) -> int:
        whole = self.pixels.shape[0] * self.pixels.shape[1]
        in_boxes = int(areas(self._on_pixels(self.targets)).sum())
        return min(in_boxes, whole) if Budget(budget) is Budget.BOX else whole

    def _ends(self, test: CurveTest) -> tuple[Pixels, Pixels]:
        match test:
            case CurveTest.DELETION:
                return self.pixels, self._noise
            case CurveTest.BLUR_DELETION:
                return self.pixels, blur(self.pixels, _BLUR_SHARE * max(self.pixels.shape))
            case CurveTest.INSERTION:
                return np.zeros_like(self.pixels), self.pixels

    @cached_property
    def _noise(self) -> Pixels:
        return noise_like(self.pixels, self._seed)

    def _on_pixels(self, boxes: NDArray[np.floating]) -> NDArray[np.floating]:
        scales = np.divide(self.pixels.shape[1::-1], self._letterbox.image)
        return np.asarray(boxes * np.tile(scales, 2))

    def _confidence(self, found: Findings) -> float:
        is_alike = self._groups[:, None] == self._groups_of(self._explainer.names(found))
        is_there = is_alike & (iou(self.targets, found.boxes) > _STILL_THERE_IOU)
        return float((is_there * found.confidences).max(1, initial=0).mean())

    def _groups_of(self, names: list[str]) -> NDArray[np.object_]:
        return np.array([*map(self._explainer.plan.classes.group, names)], object)
