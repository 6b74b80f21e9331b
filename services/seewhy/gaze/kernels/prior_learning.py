"""One step of the prior up the bound, taken between the iterations of a fit.

It is Rprop (Riedmiller and Braun, 1993): each entry follows the sign of its slope, with a stride
that grows while the sign holds. That needs no line search, so the lanes stay in step, and it
reaches the limits, where many optima lie, in few iterations.
"""

from seewhy.gaze.kernels.lanes import Axes, LaneArray, Lanes, if_less, larger, smaller, step
from seewhy.gaze.kernels.layout import DOF, MOVE, SCATTER, START, STRENGTH, centre_slot
from seewhy.gaze.kernels.special import exp

# Beyond these the bound gains nothing, and differences of log-gammas lose their digits.
_LEAST, _MOST, _MOST_DOF = 1e-6, 1e6, 1e4
# A square pixel. Without a floor, repeated fixations would make the bound infinite.
_LEAST_VARIANCE = 1.0
_FIRST_STRIDE, _LONGEST_STRIDE = 0.3, 1.5
_CENTRE_STRIDE = 20.0  # pixels or milliseconds


@step
def improve_prior(
    axes: Axes, prior: LaneArray, slope: LaneArray, with_regions: bool, strides: LaneArray
) -> None:
    """Move `prior`. `strides` holds each entry's last signed stride, and zeros at the start."""
    for slot in START, MOVE:
        prior[slot] = _within(prior[slot] * exp(_stride(strides, slot, slope[slot])), _MOST)
    if not with_regions:
        return
    dims = len(axes)
    stride = _stride(strides, STRENGTH, slope[STRENGTH])
    prior[STRENGTH] = _within(prior[STRENGTH] * exp(stride), _MOST)

    # Scatter and dof rise together along a ridge, so the steps are in dof and scatter / dof.
    old_dof, along_ridge = prior[DOF], slope[DOF]
    for d in range(dims):
        slope[SCATTER + d] *= prior[SCATTER + d]
        along_ridge += slope[SCATTER + d] / old_dof
    spare = (old_dof - (dims - 1)) * exp(_stride(strides, DOF, along_ridge))
    prior[DOF] = _within(spare, _MOST_DOF) + (dims - 1)

    slope[SCATTER] = slope[SCATTER + 1] = slope[SCATTER] + slope[SCATTER + 1]  # x and y share one.
    for d in range(dims):
        growth = exp(_stride(strides, SCATTER + d, slope[SCATTER + d]))
        variance = larger(prior[SCATTER + d] / old_dof * growth, _LEAST_VARIANCE)
        prior[SCATTER + d] = variance * prior[DOF]
        slot = centre_slot(axes, d)
        prior[slot] += _CENTRE_STRIDE * _stride(strides, slot, slope[slot])


@step
def _stride(strides: LaneArray, slot: int, slope: Lanes) -> Lanes:
    last = strides[slot]
    length = larger(last, 0.0 - last)
    length = if_less(0.0, last * slope, smaller(1.3 * length, _LONGEST_STRIDE), 0.5 * length)
    length = if_less(0.0, length, larger(length, 1e-4), _FIRST_STRIDE)
    strides[slot] = if_less(slope, 0.0, 0.0 - length, length)
    return strides[slot]


@step
def _within(value: Lanes, most: float) -> Lanes:
    return smaller(larger(value, _LEAST), most)
