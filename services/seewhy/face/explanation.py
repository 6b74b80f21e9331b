"""What the library returns: a photo's face, a verdict, and its explanation."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from seewhy.face.choices import Mask, Variant
from seewhy.face.cropping import Detection
from seewhy.face.types import Findings, Outlined, Pixels, Query

# In degrees. Past these, a region's outline covers different parts of the two faces.
_MOST_POSE_GAP, _MOST_YAW = 30, 40


@dataclass(frozen=True)
class Photo:
    """`chosen` is the index of the face in `crop`."""

    name: str
    faces: list[Detection]
    chosen: int
    crop: Pixels


@dataclass(frozen=True)
class OutlinedPhoto(Photo):
    labels: Pixels
    hidden: set[int]
    yaw: float
    pitch: float

    @property
    def outlined(self) -> Outlined:
        return Outlined(self.crop, self.labels)


@dataclass(frozen=True)
class Verdict:
    """With no threshold there is no `same_person`, and with no calibration no `probability`."""

    score: float
    threshold: float | None
    same_person: bool | None
    probability: float | None


@dataclass(frozen=True)
class Agreement:
    first: Mask
    second: Mask
    same_sign: float
    correlation: float | None


@dataclass(frozen=True)
class Explanation:
    a: OutlinedPhoto
    b: OutlinedPhoto
    verdict: Verdict
    region_names: list[str]
    query: Query
    findings: Findings

    def values(self, variant: Variant | str) -> dict[str, float]:
        """Each visible region's value, most similar first."""
        names = (self.region_names[region] for region in self.query.visible)
        values = zip(names, self.findings.values[Variant(variant)], strict=True)
        return dict(sorted(values, key=lambda item: -item[1]))

    @property
    def variants(self) -> list[Variant]:
        """Most faithful first: on this pair if that was measured, else in general."""
        gains = {v: f.deletion + f.insertion for v, f in self.findings.faithfulness.items()}
        return sorted(self.findings.values, key=lambda variant: -gains.get(variant, 0))

    @property
    def hidden_regions(self) -> list[str]:
        return [self.region_names[region] for region in sorted(self.a.hidden | self.b.hidden)]

    @property
    def caveat(self) -> str:
        return pose_caveat(self.a, self.b)

    def mask_agreement(self) -> Iterator[Agreement]:
        for (first, x), (second, y) in combinations(self.findings.deltas_by_mask.items(), 2):
            correlation = float(np.corrcoef(x, y)[0, 1]) if np.ptp(x) and np.ptp(y) else None
            yield Agreement(first, second, float(np.mean(np.sign(x) == np.sign(y))), correlation)


def pose_caveat(a: OutlinedPhoto, b: OutlinedPhoto) -> str:
    """Why these faces' regions cannot be compared; empty if they can."""
    for angle, gap in (("yaw", abs(a.yaw - b.yaw)), ("pitch", abs(a.pitch - b.pitch))):
        if gap > _MOST_POSE_GAP:
            return f"the heads differ by {gap:.0f}° in {angle}, so their regions do not correspond"
    if (yaw := max(abs(a.yaw), abs(b.yaw))) > _MOST_YAW:
        return f"a head is turned by {yaw:.0f}°, too near profile to outline its regions"
    return ""
