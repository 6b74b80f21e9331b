"""Variational Bayes for an HMM, from many starts at once: each lane runs one restart."""

import numpy as np

from seewhy.gaze.arrays import Floats, Integers
from seewhy.gaze.kernels.conjugate import chain_weights, prior_constant, region_weights
from seewhy.gaze.kernels.forward_backward import expected_counts
from seewhy.gaze.kernels.lanes import WIDTH, Axes, as_lanes, kernel, lane, lane_zeros, spread, step
from seewhy.gaze.kernels.prior_learning import improve_prior

_IDLE = -1
# A prior's stride may land across the optimum at the same height, so one calm step proves nothing.
_CALM_STEPS_WHEN_LEARNING = 3


@kernel
def converge(
    axes: Axes,
    features: Floats,
    ends: Integers,
    longest: int,
    counts: Floats,
    priors: Floats,
    fixed_regions: Floats,
    learn_prior: bool,
    max_iterations: int,
    tolerance: float,
) -> Floats:
    """Iterate each restart until its bound settles, and return the bounds.

    features: (fixations, F). ends: (trials,). counts: (restarts, K, F + 1 + K) and priors:
    (restarts, 4 + 2 D) are overwritten with the results. fixed_regions: (K, F) log-density
    coefficients, or no rows when the regions are to be learned.

    A lane whose restart ends takes the next at once, so none waits for the slowest.
    """
    restarts, states, columns = counts.shape
    slots, with_regions = priors.shape[1], len(fixed_regions) == 0
    raw_counts, raw_vectors = lane_zeros((1, states, columns)), lane_zeros((4, 1, slots))
    raw_tally, raw_prior, raw_strides = raw_counts[0], raw_vectors[0], raw_vectors[1]
    tally, vectors = as_lanes(raw_tally), as_lanes(raw_vectors)
    prior, strides, slope, own_slope = vectors[0, 0], vectors[1, 0], vectors[2, 0], vectors[3, 0]
    weights = as_lanes(lane_zeros((1, states, columns)))[0]
    trellis = as_lanes(lane_zeros((longest, 2, states)))
    scratch = as_lanes(lane_zeros((1, len(axes) + 1, len(axes))))[0]
    for k in range(len(fixed_regions)):
        for f in range(fixed_regions.shape[1]):
            weights[k, f] = spread(fixed_regions[k, f])

    bounds = np.zeros(restarts)
    running, iterations, calm = np.zeros((3, WIDTH), np.int64)
    for slot in range(WIDTH):  # Idle lanes repeat the first restart, to stay finite.
        running[slot] = _IDLE
        _enter(counts[0], raw_tally, slot)
        _enter(priors[:1], raw_prior, slot)
    constant = prior_constant(axes, states, prior, with_regions, own_slope)
    started = finished = 0
    while finished < restarts:
        for slot in range(WIDTH):
            if running[slot] == _IDLE and started < restarts:
                _enter(counts[started], raw_tally, slot)
                _enter(priors[started : started + 1], raw_prior, slot)
                for entry in range(slots):
                    raw_strides[0, entry, slot] = 0.0
                running[slot], iterations[slot], calm[slot] = started, 0, 0
                started += 1

        if learn_prior:
            constant = prior_constant(axes, states, prior, with_regions, own_slope)
        divergence = constant + chain_weights(axes, tally, prior, weights, slope)
        if with_regions:
            divergence += region_weights(axes, tally, prior, weights, slope, scratch)
        bound = expected_counts(axes, features, ends, weights, tally, trellis) - divergence

        for slot in range(WIDTH):
            restart = running[slot]
            if restart == _IDLE:
                continue
            previous, bounds[restart] = bounds[restart], lane(bound, slot)
            settled = abs(bounds[restart] - previous) <= tolerance * abs(previous)
            calm[slot] = calm[slot] + 1 if settled else 0
            iterations[slot] += 1
            enough = _CALM_STEPS_WHEN_LEARNING if learn_prior else 1
            if calm[slot] == enough or iterations[slot] == max_iterations:
                _leave(raw_tally, slot, counts[restart])
                _leave(raw_prior, slot, priors[restart : restart + 1])
                running[slot] = _IDLE
                finished += 1
        if learn_prior:
            for entry in range(slots):
                slope[entry] += own_slope[entry]
            improve_prior(axes, prior, slope, with_regions, strides)
    return bounds


@step
def _enter(table: Floats, lanes: Floats, slot: int) -> None:
    for row in range(table.shape[0]):
        for column in range(table.shape[1]):
            lanes[row, column, slot] = table[row, column]


@step
def _leave(lanes: Floats, slot: int, table: Floats) -> None:
    for row in range(table.shape[0]):
        for column in range(table.shape[1]):
            table[row, column] = lanes[row, column, slot]


@kernel
def expected_weights(
    axes: Axes, counts: Floats, priors: Floats, with_regions: bool
) -> tuple[Floats, Floats]:
    """The weights (N, K, F + 1 + K) and divergences (N,) of N posteriors, each with its prior."""
    models, states, columns = counts.shape
    raw_tables, raw_vectors = lane_zeros((2, states, columns)), lane_zeros((2, 1, priors.shape[1]))
    tables, vectors = as_lanes(raw_tables), as_lanes(raw_vectors)
    tally, lane_weights, prior, slope = tables[0], tables[1], vectors[0, 0], vectors[1, 0]
    scratch = as_lanes(lane_zeros((1, len(axes) + 1, len(axes))))[0]
    weights, divergences = np.zeros(counts.shape), np.zeros(models)
    for first in range(0, models, WIDTH):
        for slot in range(WIDTH):
            model = min(first + slot, models - 1)
            _enter(counts[model], raw_tables[0], slot)
            _enter(priors[model : model + 1], raw_vectors[0], slot)
        divergence = prior_constant(axes, states, prior, with_regions, slope)
        divergence += chain_weights(axes, tally, prior, lane_weights, slope)
        if with_regions:
            divergence += region_weights(axes, tally, prior, lane_weights, slope, scratch)
        for slot in range(min(WIDTH, models - first)):
            _leave(raw_tables[1], slot, weights[first + slot])
            divergences[first + slot] = lane(divergence, slot)
    return weights, divergences
