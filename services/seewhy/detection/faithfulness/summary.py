"""Scores over all images."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from seewhy.detection.intervals import mean_of
from seewhy.detection.wire import BOX_GAUSSIAN, RANDOM
from seewhy.v1 import detection_pb2 as pb


def summarise(
    response: pb.FaithfulnessResponse, names: Sequence[str], images: Iterable[pb.ImageFaithfulness]
) -> None:
    kinds, steps = response.faithfulness.curves, response.faithfulness.steps
    # For each kind of curve and each map: its area, the random map's and the box Gaussian's.
    areas: dict[tuple[int, str], list[list[float]]] = defaultdict(list)
    curve_sums: dict[tuple[int, str], NDArray[np.float64]] = defaultdict(lambda: np.zeros(steps))
    correlations: dict[str, list[float]] = defaultdict(list)
    errors: dict[str, list[float]] = defaultdict(list)
    for image in images:
        response.image_count += 1
        response.failed_count += image.HasField("error")
        response.no_target_count += not (image.HasField("error") or image.intact_confidence)
        scores = {each.map: each for each in image.maps}
        for name, score in scores.items():
            for kind, curve in enumerate(score.curves):
                rivals = (name, RANDOM, BOX_GAUSSIAN)
                areas[kind, name].append([scores[rival].curves[kind].area for rival in rivals])
                curve_sums[kind, name] += np.array(curve.confidences) / image.intact_confidence
            if score.HasField("attention_r"):
                correlations[name].append(score.attention_r)
            if score.HasField("attention_rmse"):
                errors[name].append(score.attention_rmse)

    for kind, name in sorted(areas, key=lambda key: (key[0], names.index(key[1]))):
        own, random, gaussian = np.array(areas[kind, name]).T
        response.curves.add(
            map=name,
            kind=kinds[kind],
            area=mean_of(own, least=0),
            minus_random=mean_of(own - random),
            minus_box_gaussian=mean_of(own - gaussian),
            mean_curve=curve_sums[kind, name] / len(own),
        )
    for name in sorted(errors, key=names.index):
        response.plausibility.add(
            map=name, r=mean_of(correlations[name]), rmse=mean_of(errors[name], least=0)
        )
