"""The smallest region found whose removal ends a false alarm."""

from functools import partial

import numpy as np

from seewhy.detection.audit.causes import alike
from seewhy.detection.explainer import DetectedObject, Explainer
from seewhy.detection.perturbation import Ranking, noise_like, working_copy
from seewhy.detection.types import Findings, Pixels
from seewhy.map_messages import map_message, region_message
from seewhy.numerics.boxes import areas, iou
from seewhy.numerics.maps import normalise
from seewhy.v1 import detection_pb2 as pb

# Shares of the box's area, each √2 times the last, from 0.2% to twice the box.
_SHARES = np.split(2 ** np.linspace(-9, 1, 21), 3)
# A box that has only slipped a little is still the same false alarm.
_SAME_IOU = 0.3


def diagnose_false_alarm(
    explainer: Explainer, pixels: Pixels, item: DetectedObject, seed: int
) -> pb.FalseAlarmDiagnosis:
    """Noise replaces more and more of the top of the detection's map, until it is gone."""
    assert item.map
    letterbox, box = explainer.letterbox(pixels), np.array([item.box])
    small = working_copy(pixels, letterbox)
    values = item.map.render(*letterbox.image, (small.shape[1], small.shape[0]))
    ranking, noise = Ranking.of(normalise(values), seed), noise_like(small, seed)
    area = max(areas(box)[0] * small.size / pixels.size, 1)

    def remains(found: Findings) -> bool:
        return bool(
            (alike(explainer, found, item.label) & (iou(box, found.boxes) > _SAME_IOU)).any()
        )

    diagnosis = pb.FalseAlarmDiagnosis(map=map_message(item.map))
    for shares in _SHARES:
        counts = np.ceil(shares * area).astype(int).tolist()
        series = [partial(ranking.replaced, count, small, noise) for count in counts]
        for count, found in zip(counts, explainer.detect_each(letterbox, series), strict=True):
            if not remains(found):
                region = region_message(ranking.first(count), pixels.shape[1] / small.shape[1])
                diagnosis.region.CopyFrom(region)
                diagnosis.region_share = min(count, ranking.places.size) / area
                return diagnosis
    return diagnosis
