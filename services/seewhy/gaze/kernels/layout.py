"""Where things lie in the arrays that the kernels share.

A Gaussian's log-density is linear in a point's *features*: 1, each coordinate, and each product of
two coordinates. So a model of K states fits one table of K rows, and so does what it is fitted to:

| Columns      | In `weights`                    | In `counts`                             |
|--------------|---------------------------------|-----------------------------------------|
| 0 .. F - 1   | coefficients of the log-density | features, summed over the state's share |
| F            | weight of starting in the state | expected starts in the state            |
| F + 1 + j    | weight of moving to state j     | expected moves to state j               |

A prior is the vector: start, move, strength, dof, D scatters, D centre coordinates.
"""

from seewhy.gaze.kernels.lanes import Axes, step

START, MOVE, STRENGTH, DOF, SCATTER = range(5)


@step
def feature_count(axes: Axes) -> int:
    return (len(axes) + 1) * (len(axes) + 2) // 2


@step
def product_column(axes: Axes, d: int, e: int) -> int:
    """The feature that holds coordinate d times coordinate e, for e <= d."""
    return 1 + len(axes) + d * (d + 1) // 2 + e


@step
def centre_slot(axes: Axes, d: int) -> int:
    return SCATTER + len(axes) + d
