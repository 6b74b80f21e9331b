"""Recall and precision by circumstance, and the slices in which they are worst."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, combinations

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr
from scipy.stats import hypergeom

from seewhy.detection.audit.circumstances import LEVELS
from seewhy.detection.audit.words import sentence
from seewhy.detection.intervals import cluster_variance, share_of
from seewhy.v1 import detection_pb2 as pb
from seewhy.v1.common_pb2 import Estimate

_Mask = NDArray[np.bool_]
_MOST_SPOTS = {"recall": 3, "precision": 2}
_FEWEST_OBJECTS, _LEAST_Z, _ALPHA = 10, 2, 0.05


@dataclass(frozen=True)
class Objects:
    """The hits, misses and false alarms of all images, one row each."""

    images: NDArray[np.intp]
    outcomes: NDArray[np.intp]
    levels: dict[str, NDArray[np.str_]]

    @property
    def is_hit(self) -> _Mask:
        return np.equal(self.outcomes, pb.DetectedObject.OUTCOME_HIT)

    def counted_in(self, measure: str) -> _Mask:
        failure = {
            "recall": pb.DetectedObject.OUTCOME_MISS,
            "precision": pb.DetectedObject.OUTCOME_FALSE_ALARM,
        }
        return self.is_hit | np.equal(self.outcomes, failure[measure])

    def share(self, rows: _Mask) -> Estimate | None:
        return share_of(self.is_hit[rows], self.images[rows])

    def by_level(self) -> Iterator[tuple[str, str, _Mask]]:
        for factor, values in self.levels.items():
            present = np.unique(values).tolist()
            for level in LEVELS.get(factor, present):
                if level in present:
                    yield factor, level, values == level


def slices(objects: Objects) -> Iterator[pb.AuditSlice]:
    for factor, level, rows in ("all", "all", np.ones_like(objects.is_hit)), *objects.by_level():
        recall, precision = (objects.share(rows & objects.counted_in(m)) for m in _MOST_SPOTS)
        yield pb.AuditSlice(factor=factor, level=level, recall=recall, precision=precision)


def weak_spots(objects: Objects, seed: int) -> list[pb.WeakSpot]:
    """Found on a random half of the images, and tested on the other."""
    images = np.random.default_rng(seed).permutation(np.unique(objects.images))
    is_for_finding = np.isin(objects.images, images[::2])
    spots = []
    for measure, most in _MOST_SPOTS.items():
        # Each spot's objects are then set aside, so that the next is not the same one reworded.
        left = objects.counted_in(measure)
        for _ in range(most):
            if not (worst := _worst(objects, left & is_for_finding)):
                break
            levels, inside = worst
            tested = left & ~is_for_finding
            spots.append(
                pb.WeakSpot(
                    measure=measure,
                    levels=levels,
                    inside=objects.share(tested & inside),
                    outside=objects.share(tested & ~inside),
                    p=_p(objects.is_hit[tested], inside[tested], objects.images[tested]),
                )
            )
            left = left & ~inside
    for number, spot in enumerate(spots):
        spot.p = min(spot.p * len(spots), 1)
        spot.is_confirmed = spot.p < _ALPHA
        spot.sentence = sentence(spot, number > 0 and spots[number - 1].measure == spot.measure)
    return spots


def _worst(objects: Objects, rows: _Mask) -> tuple[dict[str, str], _Mask] | None:
    """Of the slices of one level or two, the one that lies furthest below the rest."""
    singles = [({factor: level}, mask) for factor, level, mask in objects.by_level()]
    pairs = (
        (first | second, a & b)
        for (first, a), (second, b) in combinations(singles, 2)
        if first.keys() != second.keys()
    )
    is_hit, best, best_z = objects.is_hit & rows, None, float(_LEAST_Z)
    total, hits = np.count_nonzero(rows), np.count_nonzero(is_hit)
    for levels, inside in chain(singles, pairs):
        count = np.count_nonzero(inside & rows)
        if min(count, total - count) >= _FEWEST_OBJECTS and 0 < hits < total:
            shortfall = count * hits / total - np.count_nonzero(inside & is_hit)
            z = shortfall / np.sqrt(count * (total - count) * hits * (total - hits) / total**3)
            if z > best_z:
                best, best_z = (levels, inside), z
    return best


def _p(is_hit: _Mask, inside: _Mask, images: NDArray[np.intp]) -> float:
    """The larger of Fisher's exact p, and a p that allows for objects sharing an image."""
    freedom = min(len(np.unique(images[side])) for side in (inside, ~inside)) - 1
    if freedom < 1:
        return 1
    exact = hypergeom.cdf((is_hit & inside).sum(), len(is_hit), is_hit.sum(), inside.sum())
    within, beyond = is_hit[inside].mean(), is_hit[~inside].mean()
    influences = np.where(
        inside, (within - is_hit) / inside.sum(), (is_hit - beyond) / (~inside).sum()
    )
    variance = cluster_variance(influences, np.unique(images, return_inverse=True)[1])
    return float(max(exact, stdtr(freedom, (within - beyond) / np.sqrt(max(variance, 1e-12)))))
