"""The array types of this package, and probabilities from weights."""

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Integers = NDArray[np.int64]


def normalised(weights: Floats) -> Floats:
    """Probabilities along the last axis; uniform where all the weights are zero."""
    totals = weights.sum(axis=-1, keepdims=True)
    uniform = np.full_like(weights, 1 / weights.shape[-1])
    shares: Floats = np.divide(weights, totals, out=uniform, where=totals > 0)
    return shares
