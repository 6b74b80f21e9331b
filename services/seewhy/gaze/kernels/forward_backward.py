"""The expectation step of an HMM, for one set of weights in each lane."""

from seewhy.gaze.arrays import Floats, Integers
from seewhy.gaze.kernels.lanes import Axes, LaneArray, Lanes, larger, spread, step
from seewhy.gaze.kernels.layout import feature_count
from seewhy.gaze.kernels.special import exp, log


@step
def expected_counts(
    axes: Axes,
    features: Floats,
    ends: Integers,
    weights: LaneArray,
    counts: LaneArray,
    trellis: LaneArray,
) -> Lanes:
    """Fill `counts` and return the summed log-normalisers of the trials.

    features: (fixations, F). ends: (trials,), the row after each trial. weights, counts:
    (K, F + 1 + K). trellis: (longest trial, 2, K), scratch.
    """
    states, moves = len(weights), feature_count(axes) + 1
    for k in range(states):
        for column in range(moves + states):
            counts[k, column] = spread(0.0)
    total, first = spread(0.0), 0
    for end in ends:
        total += _emissions(axes, features[first:end], weights, trellis)
        total += _forward(axes, end - first, weights, trellis)
        _backward(axes, features[first:end], weights, counts, trellis)
        first = end
    for i in range(states):
        for j in range(states):
            counts[i, moves + j] *= weights[i, moves + j]
    return total


@step
def _emissions(axes: Axes, trial: Floats, weights: LaneArray, trellis: LaneArray) -> Lanes:
    """trellis[t, 0] = each state's density over the largest; returns the logs divided out."""
    total = spread(0.0)
    for t in range(len(trial)):
        peak = spread(-1e300)
        for k in range(len(weights)):
            log_density = weights[k, 0]
            for f in range(1, feature_count(axes)):
                log_density += weights[k, f] * trial[t, f]
            trellis[t, 0, k] = log_density
            peak = larger(peak, log_density)
        for k in range(len(weights)):
            trellis[t, 0, k] = exp(trellis[t, 0, k] - peak)
        total += peak
    return total


@step
def _forward(axes: Axes, length: int, weights: LaneArray, trellis: LaneArray) -> Lanes:
    """trellis[t, 1] = the filtered state probabilities; the densities get the same scale."""
    states, start = len(weights), feature_count(axes)
    total, product = spread(0.0), spread(1.0)
    for t in range(length):
        scale = spread(0.0)
        for k in range(states):
            arriving = weights[k, start]
            if t > 0:
                arriving = spread(0.0)
                for i in range(states):
                    arriving += trellis[t - 1, 1, i] * weights[i, start + 1 + k]
            trellis[t, 1, k] = arriving * trellis[t, 0, k]
            scale += trellis[t, 1, k]
        inverse = 1.0 / scale
        for k in range(states):
            trellis[t, 0, k] *= inverse
            trellis[t, 1, k] *= inverse
        product *= scale
        if t % 4 == 3 or t == length - 1:  # Four scales cannot underflow: see LOG_FLOOR.
            total += log(product)
            product = spread(1.0)
    return total


@step
def _backward(
    axes: Axes, trial: Floats, weights: LaneArray, counts: LaneArray, trellis: LaneArray
) -> None:
    """Add one trial to `counts`. The moves still lack their factor from `weights`."""
    states, start = len(weights), feature_count(axes)
    for back in range(len(trial)):
        t = len(trial) - 1 - back
        for k in range(states):
            filtered, future = trellis[t, 1, k], spread(1.0)
            if back > 0:
                future = spread(0.0)
                for j in range(states):
                    onward = trellis[t + 1, 0, j]
                    future += weights[k, start + 1 + j] * onward
                    counts[k, start + 1 + j] += filtered * onward
            trellis[t, 0, k] *= future
            share = filtered * future
            for f in range(start):
                counts[k, f] += share * trial[t, f]
            if t == 0:
                counts[k, start] += share
