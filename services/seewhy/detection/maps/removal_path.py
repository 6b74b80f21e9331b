"""The default map: what a detection rests on, including what it would fall back on.

One gradient shows only the evidence in use, and a detector has plenty to spare. So the evidence
found so far is faded out, by blur or by noise, and the gradient is taken again.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial, reduce
from typing import Literal

import cv2
import numpy as np
from torch import Size, Tensor

from seewhy.detection.choosing import FAINTEST
from seewhy.detection.maps.looking import Scene, first_order_change
from seewhy.detection.models.adapter import Candidates
from seewhy.detection.patch import Patch
from seewhy.detection.types import Floats, Pixels
from seewhy.numerics.boxes import areas, iou
from seewhy.numerics.maps import blur, box_gaussians, resize
from seewhy.numerics.noise import noise_pixels

_Fill = Literal["blur", "noise"]
#: The passes after the first: what is faded in, and over what share of each box's area.
_PASSES: tuple[tuple[_Fill, float], ...] = (
    ("blur", 0.07),
    ("noise", 0.04),
    ("blur", 0.17),
    ("blur", 0.32),
    ("blur", 0.55),
    ("blur", 0.85),
)
_BLUR_SIGMA = 7
_NOISE_RANGE = 40, 215
_SAME_OBJECT_IOU = 0.5
#: An object is followed down to this share of the threshold.
_FOLLOWED_TO = 1 / 8
_NOISE_WEIGHT, _BOX_WEIGHT = 0.5, 0.18
#: Large objects have evidence to spare, so they count for more in the image's map.
_AREA_POWER = 0.5


@dataclass
class _Object:
    box: Floats
    class_id: int
    #: Its share of the input's area.
    share: float
    #: Signed, since fading a cell may also bring a lost object back.
    evidence: dict[_Fill, Floats] = field(default_factory=dict)
    #: What steers each fill: its own first credit, and all that was found since, at full weight.
    leads: dict[_Fill, Floats] = field(default_factory=dict)
    #: How many passes it has withstood; one that it barely survives counts in part.
    endurance: float = 0

    def add(self, changes: dict[_Fill, Floats], weight: float) -> None:
        for fill, change in changes.items():
            # With heads for a layer, a successor may be on another head, whose grid differs.
            rows, columns = self.evidence.get("blur", change).shape
            term = _shares(resize(change, columns, rows))
            self.evidence[fill] = self.evidence.get(fill, 0) + np.float32(weight) * term
            for steered in self.evidence if self.endurance else [fill]:
                self.leads[steered] = self.leads.get(steered, 0) + term
        self.endurance += weight

    def prominence(self, fill: _Fill, box_share: float) -> Floats:
        """Above 1 on the strongest evidence, over this share of the box's area."""
        total = np.maximum(self.leads[fill], 0)
        place = min(max(round(box_share * self.share * total.size), 1), total.size)
        threshold = np.partition(total, -place, None)[-place]
        return np.asarray(total / max(threshold, np.float32(1e-9)))

    def saliency(self, width: int, height: int) -> Floats:
        blurred, noisy = (np.maximum(self.evidence[fill], 0) for fill in ("blur", "noise"))
        # Noise ends a detection with few pixels, so its peaks are what matter.
        found = _shares(blur(blurred, 0.5)) + _NOISE_WEIGHT * _shares(noisy * np.sqrt(noisy))
        rows, columns = found.shape
        box = self.box * np.tile((columns / width, rows / height), 2)
        # Orders the rest of the box, where gradients are faint; with no gradient there is no map.
        skirt = _BOX_WEIGHT * found.any() * _shares(box_gaussians(box[None], columns, rows))
        weight = found.size * self.endurance * self.share**_AREA_POWER
        return np.asarray((found + skirt) * weight, np.float32)


def removal_path(scene: Scene) -> list[Floats]:
    """Each object's map, weighted so that their sum is the image's."""
    height, width = scene.pixels.shape[:2]
    found = scene.candidates.as_findings()[np.array(scene.chosen)]
    shares = (areas(found.boxes) / (width * height)).tolist()
    objects = [*map(_Object, found.boxes, found.class_ids.tolist(), shares, strict=True)]
    fills: dict[_Fill, Pixels] = {
        "blur": blur(scene.pixels, _BLUR_SIGMA),
        "noise": _noise(width, height),
    }
    ends = dict(zip(fills, scene.lanes.map(scene.looker.activations, fills.values()), strict=True))
    intact: dict[Size, Tensor] = {}
    threshold = max(scene.query.min_confidence, FAINTEST)

    def changes(gradient: Patch | None, shape: Size, *kinds: _Fill) -> dict[_Fill, Floats]:
        return {k: first_order_change(ends[k][shape], intact[shape], gradient) for k in kinds}

    def start(number: int) -> None:
        activations, gradient = scene.gradient(scene.chosen[number])
        intact[activations.shape] = activations
        objects[number].add(changes(gradient, activations.shape, *fills), 1)

    def follow(fill: _Fill, candidates: Candidates, pair: tuple[_Object, int]) -> None:
        item, index = pair
        activations, gradient = candidates.gradient(index, scene.saliency.score)
        weight = min(float(candidates.confidences[index]) / threshold, 1)
        item.add(changes(gradient, activations.shape, fill), weight)

    def look_without(fill: _Fill, box_share: float) -> Candidates:
        faded = _faded(
            scene.pixels, fills[fill], [item.prominence(fill, box_share) for item in objects]
        )
        return scene.looker.look(faded, max(threshold * _FOLLOWED_TO, FAINTEST))

    scene.lanes.map(start, range(len(objects)))
    if scene.saliency.layer == "head":
        intact.update(scene.lanes.run(partial(scene.looker.activations, scene.pixels)))
    scene.forget_candidates()
    for fill, box_share in _PASSES:
        candidates = scene.lanes.run(partial(look_without, fill, box_share))
        successors = _successors(objects, candidates, scene.saliency.pools)
        scene.lanes.map(partial(follow, fill, candidates), successors)
        del candidates
    return [item.saliency(width, height) for item in objects]


def _successors(
    objects: list[_Object], candidates: Candidates, pools: Sequence[Sequence[int]]
) -> list[tuple[_Object, int]]:
    """For each object that is still there at all, the most confident candidate for it."""
    found = candidates.as_findings()
    is_same = iou(np.array([item.box for item in objects]), found.boxes) > _SAME_OBJECT_IOU
    own = np.array([item.class_id for item in objects])[:, None]
    pooled = (np.isin(own, pool) & np.isin(found.class_ids, pool) for pool in pools)
    is_same &= reduce(np.logical_or, pooled, own == found.class_ids)
    return [
        (item, int((row * found.confidences).argmax()))
        for item, row in zip(objects, is_same, strict=True)
        if row.any()
    ]


def _faded(pixels: Pixels, fill: Pixels, prominences: list[Floats]) -> Pixels:
    """Softly, so that the map changes little when the image changes little."""
    rows, columns = max(values.shape for values in prominences)
    strongest = np.zeros((rows, columns), np.float32)
    for values in prominences:
        np.maximum(strongest, resize(values, columns, rows), out=strongest)
    kept = resize(1 / (1 + strongest.clip(0.01, 100) ** 6), *pixels.shape[1::-1])
    return np.asarray(cv2.blendLinear(pixels, fill, kept, 1 - kept), np.uint8)


@lru_cache(4)
def _noise(width: int, height: int) -> Pixels:
    low, high = _NOISE_RANGE
    uniform = noise_pixels("removal path", width * height).reshape(height, width, 3)
    return np.asarray(low + uniform * ((high - low) / 255), np.uint8)


def _shares(values: Floats) -> Floats:
    """Scaled so that the positive values sum to 1."""
    total = np.maximum(values, 0).sum()
    return np.asarray(values / total) if total else values
