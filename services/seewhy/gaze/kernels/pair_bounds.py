"""The expectation step of hierarchical EM (Coviello, Chan and Lanckriet, 2014).

Each lane holds one participant's model; the group's model is the same in all lanes. `a` and `b` are
a participant's states, `r` and `s` the group's.
"""

import numpy as np

from seewhy.gaze.arrays import Floats, Integers
from seewhy.gaze.kernels.lanes import (
    WIDTH,
    Axes,
    LaneArray,
    Lanes,
    as_lanes,
    kernel,
    lane,
    lane_zeros,
    larger,
    spread,
    step,
)
from seewhy.gaze.kernels.layout import feature_count
from seewhy.gaze.kernels.special import exp, log

# A group with no member on a stimulus then averages everyone, instead of dividing zero by zero.
_LEAST_MEMBERSHIP = 1e-100


@kernel
def compare(
    axes: Axes,
    inputs: Floats,
    blocks: Integers,
    members: Integers,
    group_states: Integers,
    length: int,
    scales: Floats,
    weights: Floats,
    fits: Floats,
    pair_counts: Floats,
) -> None:
    """Add each participant's scaled bound under each group to `fits`, and keep the counts.

    inputs: (rows, F + 1 + K, WIDTH), the participants' states. blocks: (B, 3), each a stimulus,
    a first row and a number of states. members: (B, WIDTH), the participant in each lane or -1.
    group_states, scales: (J,). weights: (J, G, S, F + 1 + S). fits: (P, G).
    pair_counts: (B, G, S, F + 1 + S, WIDTH), overwritten.
    """
    most = inputs.shape[1] - feature_count(axes) - 1, weights.shape[2]
    trellis = as_lanes(lane_zeros((length, 2, *most)))
    scratch = as_lanes(lane_zeros((3, *most)))
    rows, counts = as_lanes(inputs), as_lanes(pair_counts)
    for block in range(len(blocks)):
        stimulus, first, states = blocks[block, 0], blocks[block, 1], blocks[block, 2]
        person = rows[first : first + states]
        for g in range(weights.shape[1]):
            group = weights[stimulus, g, : group_states[stimulus]]
            bound = _bound(axes, person, group, trellis, scratch)
            _count(axes, person, group, trellis, scratch, counts[block, g])
            for slot in range(WIDTH):
                if members[block, slot] >= 0:
                    fits[members[block, slot], g] += scales[stimulus] * lane(bound, slot)


@kernel
def pool(
    blocks: Integers, members: Integers, pair_counts: Floats, memberships: Floats, counts: Floats
) -> None:
    """Add to counts (J, G, S, F + 1 + S) the pairs' counts, weighted by memberships (P, G)."""
    shares = np.zeros(WIDTH)
    for block in range(len(blocks)):
        for g in range(counts.shape[1]):
            for slot in range(WIDTH):
                member = members[block, slot]
                shares[slot] = memberships[member, g] + _LEAST_MEMBERSHIP if member >= 0 else 0.0
            for s in range(counts.shape[2]):
                for column in range(counts.shape[3]):
                    total = 0.0
                    for slot in range(WIDTH):
                        total += shares[slot] * pair_counts[block, g, s, column, slot]
                    counts[blocks[block, 0], g, s, column] += total


@step
def _bound(
    axes: Axes, person: LaneArray, group: Floats, trellis: LaneArray, scratch: LaneArray
) -> Lanes:
    """Run back from the last fixation, leaving in `trellis` the two factors of each softmax."""
    own, theirs, start = len(person), len(group), feature_count(axes)
    match, future, best = scratch[0], scratch[1], scratch[2]
    for b in range(own):
        for s in range(theirs):
            expected_log_density = spread(0.0)
            for f in range(start):
                expected_log_density += person[b, f] * group[s, f]
            match[b, s] = future[b, s] = expected_log_density

    for back in range(len(trellis) - 1):
        t = len(trellis) - 1 - back
        for b in range(own):
            peak = _exponentiate(future, b, theirs, trellis, t)
            for r in range(theirs):
                total = spread(0.0)
                for s in range(theirs):
                    total += trellis[t, 0, b, s] * group[r, start + 1 + s]
                trellis[t, 1, b, r] = 1.0 / total
                best[b, r] = peak + log(total)
        for a in range(own):
            for r in range(theirs):
                value = match[a, r]
                for b in range(own):
                    value += person[a, start + 1 + b] * best[b, r]
                future[a, r] = value

    bound = spread(0.0)
    for b in range(own):
        peak, total = _exponentiate(future, b, theirs, trellis, 0), spread(0.0)
        for s in range(theirs):
            total += trellis[0, 0, b, s] * group[s, start]
        trellis[0, 1, b, 0] = 1.0 / total
        bound += person[b, start] * (peak + log(total))
    return bound


@step
def _exponentiate(future: LaneArray, b: int, theirs: int, trellis: LaneArray, t: int) -> Lanes:
    peak = future[b, 0]
    for s in range(theirs):
        peak = larger(peak, future[b, s])
    for s in range(theirs):
        trellis[t, 0, b, s] = exp(future[b, s] - peak)
    return peak


@step
def _count(
    axes: Axes,
    person: LaneArray,
    group: Floats,
    trellis: LaneArray,
    scratch: LaneArray,
    counts: LaneArray,
) -> None:
    """Run forwards, and fill `counts` with what one sequence of the person's gives the group."""
    own, theirs, start = len(person), len(group), feature_count(axes)
    visits, joint, leaving = scratch[0], scratch[1], scratch[2]
    for s in range(theirs):
        for column in range(start + 1 + theirs):
            counts[s, column] = spread(0.0)
        for b in range(own):
            chance = trellis[0, 0, b, s] * trellis[0, 1, b, 0] * group[s, start]
            visits[b, s] = joint[b, s] = person[b, start] * chance
            counts[s, start] += joint[b, s]

    for t in range(1, len(trellis)):
        for b in range(own):
            for r in range(theirs):
                arriving = spread(0.0)
                for a in range(own):
                    arriving += joint[a, r] * person[a, start + 1 + b]
                leaving[b, r] = arriving * trellis[t, 1, b, r]
        for b in range(own):
            for s in range(theirs):
                onward, arriving = trellis[t, 0, b, s], spread(0.0)
                for r in range(theirs):
                    arriving += leaving[b, r] * group[r, start + 1 + s]
                    counts[r, start + 1 + s] += leaving[b, r] * onward
                joint[b, s] = arriving * onward
                visits[b, s] += joint[b, s]

    for s in range(theirs):
        for r in range(theirs):
            counts[r, start + 1 + s] *= group[r, start + 1 + s]
        for b in range(own):
            for f in range(start):
                counts[s, f] += visits[b, s] * person[b, f]
