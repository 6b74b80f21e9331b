"""HAG-XAI (Liu, Zhang, Chan and Hsiao, 2024): a gradient map fitted to human attention.

Of its eight scalars, four matter once the map is stretched to 0–1: a ratio of slopes for the
activations, one for the gradients, and two variances. That is few enough to try all of a grid.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from seewhy.detection.types import Floats

_CELL = 8
GRADIENT_VARIANCES = (0.75, 3.0, 12.0, 48.0)
_MAP_VARIANCES = (0.375, 0.75, 1.5, 3.0, 6.0, 12.0, 24.0, 48.0)
_REACH = 10
_ANGLES = np.arange(16) * np.pi / 8
_GRADIENT_SLOPES = np.stack((np.cos(_ANGLES), np.sin(_ANGLES)), 1).round(6)
# Turning both pairs round changes nothing, so half a circle does for one.
_ACTIVATION_SLOPES = _GRADIENT_SLOPES[np.arange(-3, 5)]
_SHAPE = len(GRADIENT_VARIANCES), len(_MAP_VARIANCES), len(_ACTIVATION_SLOPES), len(_ANGLES)


@dataclass(frozen=True)
class HagXai:
    """The defaults are the published starting point."""

    activation_positive: float = 1
    activation_negative: float = 1
    gradient_positive: float = 1
    gradient_negative: float = 0
    gradient_variance: float = 3
    map_variance: float = 3

    def object_map(self, terms: Floats) -> Floats:
        """From one object's `hag_terms` at this gradient variance. An image's map is their sum."""
        activation = np.array([[self.activation_positive, self.activation_negative]])
        gradient = np.array([[self.gradient_positive, self.gradient_negative]])
        return _smoothed(_shares(terms[0], activation, gradient)[0], self.map_variance)


def grid_of(height: int, width: int) -> tuple[int, int]:
    """The method's rows and columns for an input of this size."""
    return -(-height // _CELL), -(-width // _CELL)


@lru_cache(256)
def smoothing(length: int, variance: float) -> Floats:
    """A Gaussian of 21 taps, with zeros beyond the edges, as a matrix."""
    distances = np.abs(np.arange(length)[:, None] - np.arange(length))
    weights = np.exp(-(distances**2) / (2 * variance + 1e-5))
    # Denormal numbers are slow.
    return np.asarray(weights * ((distances <= _REACH) & (weights > 1e-9)), np.float32)


def losses(objects: Sequence[Floats], attention: Floats, inside: NDArray[np.bool_]) -> Floats:
    """One image's (1 − r) + mean squared error, for every setting on the grid.

    `objects` are `hag_terms` at GRADIENT_VARIANCES. `attention` is on the same cells, from 0 to 1,
    and `inside` marks those that are not padding.
    """
    table = np.empty((*_SHAPE[:2], _SHAPE[2] * _SHAPE[3]), np.float32)
    wanted = attention[inside]
    centred = (wanted - wanted.mean()) / np.linalg.norm(wanted - wanted.mean())
    for first in range(len(GRADIENT_VARIANCES)):
        total = np.zeros((table.shape[2], *attention.shape), np.float32)
        for terms in objects:
            total += _shares(terms[first], _ACTIVATION_SLOPES, _GRADIENT_SLOPES)
        for second, variance in enumerate(_MAP_VARIANCES):
            maps = _smoothed(total, variance).reshape(len(total), -1).compress(inside.ravel(), 1)
            maps -= maps.min(1, keepdims=True)
            maps /= np.maximum(maps.max(1, keepdims=True), 1e-30)
            squares = np.einsum("mc,mc->m", maps, maps)
            spread = np.sqrt(np.maximum(squares - maps.sum(1) ** 2 / len(wanted), 1e-12))
            error = (squares - 2 * (maps @ wanted) + wanted @ wanted) / len(wanted)
            table[first, second] = 1 - maps @ centred / spread + error
    return table.ravel()


def best(total_losses: NDArray[np.floating]) -> HagXai:
    """The setting with the least loss, given `losses` summed over images."""
    first, second, activation, gradient = np.unravel_index(total_losses.argmin(), _SHAPE)
    slopes = (*_ACTIVATION_SLOPES[activation].tolist(), *_GRADIENT_SLOPES[gradient].tolist())
    return HagXai(*[*slopes, GRADIENT_VARIANCES[first], _MAP_VARIANCES[second]])


def _shares(
    terms: Floats, activation: NDArray[np.float64], gradient: NDArray[np.float64]
) -> Floats:
    """An object's map for every two pairs of slopes, each summing to 1."""
    weights = np.einsum("ia,jg->ijag", activation, gradient).reshape(-1, 4).astype(np.float32)
    maps = np.maximum(weights @ terms.reshape(4, -1), 0)
    maps /= np.maximum(maps.sum(1, keepdims=True), 1e-30)
    return np.asarray(maps.reshape(-1, *terms.shape[2:]))


def _smoothed(maps: Floats, variance: float) -> Floats:
    rows, columns = maps.shape[-2:]
    return smoothing(rows, variance) @ maps @ smoothing(columns, variance)
