"""Gaussians in the linear form that the kernels use: see kernels/layout.py."""

from functools import cache

import numpy as np

from seewhy.gaze.arrays import Floats, Integers

_RIDGE = 1e-3


def feature_count(dims: int) -> int:
    return (dims + 1) * (dims + 2) // 2


def features_of(means: Floats, covariances: Floats | None = None) -> Floats:
    """(..., F): the features of points (..., D), or their expectations under Gaussians."""
    rows, columns = _triangle(means.shape[-1])
    products = means[..., rows] * means[..., columns]
    if covariances is not None:
        products += covariances[..., rows, columns]
    features = np.concatenate([np.ones_like(means[..., :1]), means, products], axis=-1)
    return np.ascontiguousarray(features)


def sums_of(counts: Floats, dims: int) -> tuple[Floats, Floats, Floats]:
    """The mass (...), the sum (..., D) and the sum of outer products (..., D, D) in counts."""
    rows, columns = _triangle(dims)
    squares = np.empty((*counts.shape[:-1], dims, dims))
    products = counts[..., 1 + dims : feature_count(dims)]
    squares[..., rows, columns] = squares[..., columns, rows] = products
    return counts[..., 0], counts[..., 1 : 1 + dims], squares


def gaussians_of(counts: Floats, dims: int) -> tuple[Floats, Floats]:
    """The means and covariances in counts. A small ridge keeps even an empty one invertible."""
    mass, total, squares = sums_of(counts, dims)
    mass = np.where(mass > 0, mass, 1.0)
    means = total / mass[..., None]
    return means, squares / mass[..., None, None] - outer(means) + _RIDGE * np.eye(dims)


def log_density_coefficients(means: Floats, covariances: Floats) -> Floats:
    """(..., F): what to multiply a point's features by to get its log-density."""
    dims = means.shape[-1]
    rows, columns = _triangle(dims)
    precisions = np.linalg.inv(covariances)
    linear = np.einsum("...de,...e->...d", precisions, means)
    log_volume = np.linalg.slogdet(covariances)[1] + dims * np.log(2 * np.pi)
    constant = -0.5 * (log_volume + (linear * means).sum(axis=-1))
    quadratic = precisions[..., rows, columns] * np.where(rows == columns, -0.5, -1.0)
    return np.ascontiguousarray(np.concatenate([constant[..., None], linear, quadratic], axis=-1))


def outer(vectors: Floats) -> Floats:
    return vectors[..., :, None] * vectors[..., None, :]


@cache
def _triangle(dims: int) -> tuple[Integers, Integers]:
    rows, columns = np.tril_indices(dims)
    return rows, columns
