"""Searches for the smallest change that turns a miss into a hit.

Whole-image changes are tried one by one, and those that help are joined. A local blur then goes
where the gradient says that it helps most. Every trial runs the detector, so nothing is guessed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from seewhy.detection.audit.causes import alike
from seewhy.detection.audit.changes import MOST_BLURRED, Change
from seewhy.detection.choices import Score
from seewhy.detection.explainer import Explainer
from seewhy.detection.labels.types import LabelledBox, Labels
from seewhy.detection.types import GAIN_SIGMA, Findings, Pixels, Saliency
from seewhy.map_messages import region_message
from seewhy.numerics.boxes import areas, iou
from seewhy.numerics.maps import blur
from seewhy.v1 import detection_pb2 as pb

_SIZES = (0.25, 0.5, 1.0)
# Each round of blurring is worth its passes only this near to the threshold.
_LEAST_PROMISES = (0.1, 0.25, 0.4)
# The side, in input pixels, of the squares that the random control blurs.
_RANDOM_CELL = 4


@dataclass(frozen=True)
class _Trial:
    change: Change
    #: The matching detection's, if the miss became a hit.
    confidence: float | None
    #: Rises towards a hit: the best candidate's confidence, less for a box that fits too loosely.
    promise: float
    box: list[float] | None

    @property
    def merit(self) -> tuple[bool, float]:
        return self.confidence is not None, self.promise


class Remedies:
    """For one image, whose misses share the trials of whole-image changes."""

    def __init__(self, explainer: Explainer, pixels: Pixels, labels: Labels) -> None:
        self._explainer, self._pixels, self._labels = explainer, pixels, labels
        letterbox = explainer.letterbox(pixels)
        self._per_input_pixel = letterbox.image[0] / letterbox.resized[0]
        self._sigma = GAIN_SIGMA * self._per_input_pixel
        self._blurred = blur(pixels, self._sigma)
        self._seen: dict[Change, tuple[Findings, dict[int, float]]] = {}

    def search(self, label: LabelledBox) -> pb.Remedy | None:
        singles = [self._singles(label, size) for size in _SIZES]
        found = [trial for trials in singles for trial in trials if trial.confidence]
        # Most misses are beyond help, which the largest size shows at a third of the cost.
        for size in reversed(_SIZES):
            if not any(trial.change.size <= size for trial in found):
                allowed = [t for trials in singles for t in trials if t.change.size <= size]
                if not (trial := self._combined(label, allowed, size)).confidence:
                    break
                found.append(trial)
        best = min(found, key=lambda trial: (trial.change.size, -trial.promise), default=None)
        return self._message(best, label) if best else None

    def random_change_recovers(self, label: LabelledBox, size: float, key: Sequence[int]) -> bool:
        """Whether a change of this size, random in its direction and its pixels, makes a hit."""
        random = np.random.default_rng(key)
        exposure, contrast, scale, share = (
            (shares := random.uniform(-1, 1, 4)) * size / np.abs(shares).max()
        )
        window, cell = self._window(label, 0), _RANDOM_CELL * self._per_input_pixel
        rows, columns = ((np.arange(part.stop - part.start) / cell).astype(int) for part in window)
        gains = random.random((len(rows), len(columns)))[np.ix_(rows, columns)] + 1
        where = self._with_best(None, window, gains, self._allowance(label, abs(share)))
        change = Change(exposure, contrast, scale, abs(share), where)
        return self._try(label, change).confidence is not None

    def _singles(self, label: LabelledBox, size: float) -> list[_Trial]:
        pairs = ((Change(exposure=s), Change(contrast=s), Change(scale=s)) for s in (size, -size))
        return [self._try(label, change) for both in zip(*pairs, strict=True) for change in both]

    def _combined(self, label: LabelledBox, singles: list[_Trial], size: float) -> _Trial:
        intact = self._try(label, Change())
        helpful = sorted(
            (t for t in singles if t.promise > intact.promise), key=lambda t: t.promise
        )
        joined = self._try(label, reduce(Change.joined, (t.change for t in helpful), Change()))
        best = trial = max(joined, *helpful[-1:], intact, key=lambda trial: trial.merit)
        threshold = self._explainer.plan.query.min_confidence
        for number, least in enumerate(_LEAST_PROMISES, 1):
            if trial.confidence or trial.promise <= least * threshold:
                break
            trial = self._blur_more(label, trial, size * number / len(_LEAST_PROMISES))
            best = max(best, trial, key=lambda trial: trial.merit)
        return best

    def _blur_more(self, label: LabelledBox, last: _Trial, share: float) -> _Trial:
        explainer, pixels = self._view(last.change)
        saliency = Saliency("blur-gain", explainer.plan.model.traits.early_block, Score.CONFIDENCE)
        assert last.box
        (gains,) = explainer.find(
            pixels, replace(explainer.plan.faint_query, saliency=saliency, nearest=[last.box])
        ).maps
        window = rows, columns = self._window(label, 0.5)
        placed = explainer.letterbox(pixels).place(gains).shifted(-columns.start, -rows.start)
        local = placed.render(columns.stop - columns.start, rows.stop - rows.start)
        where = self._with_best(last.change.where, window, local, self._allowance(label, share))
        return self._try(label, replace(last.change, blur=share, where=where))

    def _with_best(
        self,
        before: NDArray[np.bool_] | None,
        window: tuple[slice, slice],
        gains: NDArray[np.floating],
        count: int,
    ) -> NDArray[np.bool_]:
        """Add the window's most promising pixels, up to `count` in all."""
        where = np.zeros(self._pixels.shape[:2], bool) if before is None else before.copy()
        free = np.where(where[window], 0, gains).ravel()
        best = np.argsort(-free, kind="stable")[: max(count - int(where[window].sum()), 0)]
        where[window][np.unravel_index(best[free[best] > 0], gains.shape)] = True
        return where

    def _allowance(self, label: LabelledBox, share: float) -> int:
        return int(areas(np.array([label.box]))[0] * MOST_BLURRED * share)

    def _window(self, label: LabelledBox, margin: float) -> tuple[slice, slice]:
        low, high = np.reshape(label.box, (2, 2))
        reach, size = margin * (high - low), np.array(self._pixels.shape[1::-1])
        start = np.clip(low - reach, 0, size - 1).astype(int)
        (left, top), (right, bottom) = start, np.clip(high + reach, start + 1, size).astype(int)
        return slice(top, bottom), slice(left, right)

    def _view(self, change: Change) -> tuple[Explainer, Pixels]:
        plan, most = self._explainer.plan, self._explainer.settings.max_input_size
        size = change.input_size(plan.size, plan.model.traits.stride, most)
        return self._explainer.varied(size=size), change.apply(self._pixels, self._blurred)

    def _try(self, label: LabelledBox, change: Change) -> _Trial:
        candidates, hits = self._seen.get(change) or self._run(change)
        if not change.blur:
            self._seen[change] = candidates, hits
        fit = iou(np.array([label.box]), candidates.boxes)[0]
        fit = np.minimum(fit / max(self._explainer.plan.options.match_iou, 0.01), 1) ** 4 * (
            fit > 0.2
        )
        promises = fit * candidates.confidences * alike(self._explainer, candidates, label.name)
        box = candidates.boxes[promises.argmax()].tolist() if promises.any() else None
        return _Trial(change, hits.get(id(label)), float(promises.max(initial=0)), box)

    def _run(self, change: Change) -> tuple[Findings, dict[int, float]]:
        """The candidates, and the confidence of each hit by its label's identity."""
        explainer, pixels = self._view(change)
        candidates, detections = explainer.candidates(pixels)
        matched = zip(
            explainer.match(detections, self._labels).labels,
            detections.confidences.tolist(),
            strict=True,
        )
        return candidates, {id(label): confidence for label, confidence in matched if label}

    def _message(self, trial: _Trial, label: LabelledBox) -> pb.Remedy:
        change = trial.change
        remedy = pb.Remedy(
            exposure=change.stops,
            contrast=change.contrast_factor,
            scale=self._view(change)[0].plan.size / self._explainer.plan.size,
            size=change.size,
            confidence=trial.confidence or 0,
        )
        if change.where is not None and change.where.any():
            remedy.blurred.CopyFrom(region_message(change.where))
            remedy.blurred_share = change.where.sum() / areas(np.array([label.box]))[0]
            remedy.blur_sigma = self._sigma
        return remedy
