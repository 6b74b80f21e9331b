"""From counts and a prior to the posterior's expected weights and its divergence from the prior.

Each function also adds to `slope` the bound's derivatives in the prior's entries, less the part
that depends on the prior alone; `prior_learning` completes them.
"""

import math

from seewhy.gaze.kernels.lanes import Axes, LaneArray, Lanes, larger, spread, step
from seewhy.gaze.kernels.layout import (
    DOF,
    MOVE,
    SCATTER,
    START,
    STRENGTH,
    centre_slot,
    feature_count,
    product_column,
)
from seewhy.gaze.kernels.special import digamma_and_log_gamma, exp, log

_LN_PI = math.log(math.pi)


@step
def chain_weights(
    axes: Axes, counts: LaneArray, prior: LaneArray, weights: LaneArray, slope: LaneArray
) -> Lanes:
    """Fill the start and move weights, and return their divergence less the prior's constant."""
    start = feature_count(axes)
    divergence, slope[START] = _dirichlet(counts[:, start], prior[START], weights[:, start])
    slope[MOVE] = spread(0.0)
    for i in range(len(counts)):
        row, log_sum = _dirichlet(counts[i, start + 1 :], prior[MOVE], weights[i, start + 1 :])
        divergence += row
        slope[MOVE] += log_sum
    return divergence


@step
def _dirichlet(counts: LaneArray, concentration: Lanes, weights: LaneArray) -> tuple[Lanes, Lanes]:
    total = concentration * len(counts)
    for j in range(len(counts)):
        total += counts[j]
    digamma_total, divergence = digamma_and_log_gamma(total)
    log_sum = spread(0.0)
    for j in range(len(counts)):
        digamma, log_gamma = digamma_and_log_gamma(concentration + counts[j])
        weights[j] = digamma - digamma_total
        divergence += counts[j] * weights[j] - log_gamma
        log_sum += weights[j]
    for j in range(len(counts)):
        weights[j] = exp(weights[j])
    return divergence, log_sum


@step
def region_weights(
    axes: Axes,
    counts: LaneArray,
    prior: LaneArray,
    weights: LaneArray,
    slope: LaneArray,
    scratch: LaneArray,
) -> Lanes:
    """Fill the log-density coefficients, and return their divergence less the prior's constant.

    scratch: (D + 1, D). Its first rows hold the Wishart scale W, the last the mean less the centre.
    """
    dims = len(axes)
    for slot in range(STRENGTH, len(slope)):
        slope[slot] = spread(0.0)
    divergence = spread(0.0)
    for k in range(len(counts)):
        strength = prior[STRENGTH] + counts[k, 0]
        dof = prior[DOF] + counts[k, 0] + 1.0  # EMHMM adds this 1 to the textbook's update.
        looseness = 1.0 / strength
        _scatter(axes, counts[k], prior, looseness, scratch)
        log_det = log(_invert(axes, scratch, prior))
        digamma, log_gamma = multivariate_gamma(axes, dof)

        shift, trace, offset = spread(0.0), spread(0.0), spread(0.0)
        for d in range(dims):
            pull, linear = spread(0.0), spread(0.0)
            for e in range(dims):
                pull += scratch[d, e] * scratch[dims, e]
                linear += scratch[d, e] * (scratch[dims, e] + prior[centre_slot(axes, e)])
            for e in range(d + 1):
                factor = -0.5 if e == d else -1.0
                weights[k, product_column(axes, d, e)] = factor * dof * scratch[d, e]
            weights[k, 1 + d] = dof * linear
            offset += linear * (scratch[dims, d] + prior[centre_slot(axes, d)])
            shift += pull * scratch[dims, d]
            trace += prior[SCATTER + d] * scratch[d, d]
            slope[SCATTER + d] -= 0.5 * (dof - 1.0) * scratch[d, d]
            slope[centre_slot(axes, d)] += prior[STRENGTH] * (dof - 1.0) * pull
        weights[k, 0] = 0.5 * (digamma - log_det - dims * (looseness + _LN_PI) - dof * offset)

        of_mean = dims * (prior[STRENGTH] * looseness - 1.0 + log(strength))
        of_mean += prior[STRENGTH] * dof * shift
        of_precision = (dof - prior[DOF]) * digamma + prior[DOF] * log_det + dof * (trace - dims)
        divergence += 0.5 * (of_mean + of_precision) - log_gamma
        slope[STRENGTH] -= 0.5 * (dims * looseness + (dof - 1.0) * shift)
        # The last term stands for a trigamma, closely enough to give the slope's sign.
        slope[DOF] += 0.5 * (digamma - log_det - dims / (dof - 0.5 * (dims + 1)))
    return divergence


@step
def _scatter(
    axes: Axes, moments: LaneArray, prior: LaneArray, looseness: Lanes, scratch: LaneArray
) -> None:
    dims = len(axes)
    for d in range(dims):
        centre = prior[centre_slot(axes, d)]
        excess = moments[1 + d] - moments[0] * centre
        scratch[dims, d] = excess * looseness
        for e in range(d + 1):
            about_centre = moments[product_column(axes, d, e)] - centre * moments[1 + e]
            about_centre -= excess * prior[centre_slot(axes, e)]
            scratch[d, e] = scratch[e, d] = about_centre - excess * scratch[dims, e]
        scratch[d, d] += prior[SCATTER + d]


@step
def _invert(axes: Axes, matrix: LaneArray, prior: LaneArray) -> Lanes:
    """Invert a scatter matrix in place by Gauss-Jordan, and return its determinant."""
    dims = len(axes)
    determinant = spread(1.0)
    for p in range(dims):
        pivot = larger(matrix[p, p], prior[SCATTER + p])  # Only rounding could take it lower.
        determinant *= pivot
        inverse = 1.0 / pivot
        matrix[p, p] = spread(1.0)
        for e in range(dims):
            matrix[p, e] *= inverse
        for d in range(dims):
            if d != p:
                factor = matrix[d, p]
                matrix[d, p] = spread(0.0)
                for e in range(dims):
                    matrix[d, e] -= factor * matrix[p, e]
    return determinant


@step
def multivariate_gamma(axes: Axes, dof: Lanes) -> tuple[Lanes, Lanes]:
    """The multivariate digamma and log-gamma of dof / 2, without the latter's constant."""
    digamma_sum, log_gamma_sum = spread(0.0), spread(0.0)
    for d in range(len(axes)):
        digamma, log_gamma = digamma_and_log_gamma(0.5 * (dof - d))
        digamma_sum += digamma
        log_gamma_sum += log_gamma
    return digamma_sum, log_gamma_sum


@step
def prior_constant(
    axes: Axes, states: int, prior: LaneArray, with_regions: bool, slope: LaneArray
) -> Lanes:
    """The part of the divergence that depends on the prior alone. Fills its part of `slope`."""
    constant = spread(0.0)
    for slot, rows in (START, 1), (MOVE, states):
        digamma, log_gamma = digamma_and_log_gamma(prior[slot])
        digamma_total, log_gamma_total = digamma_and_log_gamma(states * prior[slot])
        constant += rows * (states * log_gamma - log_gamma_total)
        slope[slot] = rows * states * (digamma_total - digamma)
    if not with_regions:
        return constant
    digamma, log_gamma = multivariate_gamma(axes, prior[DOF])
    log_det = spread(0.0)
    for d in range(len(axes)):
        log_det += log(prior[SCATTER + d])
        slope[SCATTER + d] = 0.5 * states * prior[DOF] / prior[SCATTER + d]
    slope[STRENGTH] = 0.5 * states * len(axes) / prior[STRENGTH]
    slope[DOF] = 0.5 * states * (log_det - digamma)
    scale = prior[DOF] * log_det + len(axes) * log(prior[STRENGTH])
    return constant + states * (log_gamma - 0.5 * scale)
