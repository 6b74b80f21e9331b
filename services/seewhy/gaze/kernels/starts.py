"""Random first guesses for an individual fit."""

import numpy as np

from seewhy.gaze.arrays import Floats
from seewhy.gaze.kernels.lanes import (
    WIDTH,
    Axes,
    LaneArray,
    as_lanes,
    kernel,
    lane_zeros,
    smaller,
    spread,
    step,
)
from seewhy.gaze.kernels.layout import feature_count
from seewhy.gaze.kernels.special import exp

_NOWHERE = 1e9


@kernel
def random_counts(
    axes: Axes, features: Floats, scales: Floats, states: int, draws: Floats
) -> Floats:
    """Counts of shape (restarts, K, F + 1 + K), by sharing the fixations among random centres.

    scales: (D,), one over the data's standard deviations. draws: (restarts, K + 2), uniform. They
    choose the centres, how many are used and how sharply they divide the fixations: the best
    optimum often leaves states empty, or lays one region over another.
    """
    restarts, fixations, start = len(draws), len(features), feature_count(axes)
    counts = np.full((restarts, states, start + 1 + states), fixations / states)
    raw_centres, raw_moments = lane_zeros((1, states, len(axes))), lane_zeros((1, states, start))
    raw_sharpness = lane_zeros((1, 1, 1))
    shares = as_lanes(lane_zeros((1, 1, states)))[0, 0]
    order = np.arange(fixations)
    swaps = np.zeros(states, np.int64)
    for first in range(0, restarts, WIDTH):
        for slot in range(min(WIDTH, restarts - first)):
            draw = draws[first + slot]
            used = min(states, fixations, 1 + int(2 * states * draw[states]))
            raw_sharpness[0, 0, 0, slot] = 0.5 * 64.0 ** draw[states + 1]
            for k in range(used):
                swaps[k] = k + int(draw[k] * (fixations - k))
                order[k], order[swaps[k]] = order[swaps[k]], order[k]
            for k in range(states):
                for d in range(len(axes)):
                    raw_centres[0, k, d, slot] = features[order[k], 1 + d] if k < used else _NOWHERE
            for k in range(used - 1, -1, -1):  # So that no restart depends on those before it.
                order[k], order[swaps[k]] = order[swaps[k]], order[k]
        centres, moments = as_lanes(raw_centres)[0], as_lanes(raw_moments)[0]
        _share_out(axes, features, scales, centres, as_lanes(raw_sharpness), shares, moments)
        for slot in range(min(WIDTH, restarts - first)):
            for k in range(states):
                for f in range(start):
                    counts[first + slot, k, f] = raw_moments[0, k, f, slot]
    return counts


@step
def _share_out(
    axes: Axes,
    features: Floats,
    scales: Floats,
    centres: LaneArray,
    sharpness: LaneArray,
    shares: LaneArray,
    moments: LaneArray,
) -> None:
    states = len(centres)
    for k in range(states):
        for f in range(feature_count(axes)):
            moments[k, f] = spread(0.0)
    for t in range(len(features)):
        nearest, total = spread(1e300), spread(0.0)
        for k in range(states):
            distance = spread(0.0)
            for d in range(len(axes)):
                gap = (centres[k, d] - features[t, 1 + d]) * scales[d]
                distance += gap * gap
            shares[k] = distance
            nearest = smaller(nearest, distance)
        for k in range(states):
            shares[k] = exp(sharpness[0, 0, 0] * (nearest - shares[k]))
            total += shares[k]
        inverse = 1.0 / total
        for k in range(states):
            share = shares[k] * inverse
            for f in range(feature_count(axes)):
                moments[k, f] += share * features[t, f]
