"""Random first guesses at the groups. The three kinds take turns: none is best on all data."""

import numpy as np

from seewhy.gaze.arrays import Floats, normalised
from seewhy.gaze.moments import features_of, gaussians_of, log_density_coefficients
from seewhy.gaze.panel import Panel

_K_MEANS_STEPS, _MIXTURE_STEPS = 3, 3
_OVERWHELMING = 1e18
_NO_MEMBERS, _NO_VISITS = 1e-9, 1e-30


def random_start(
    panel: Panel, groups: int, restart: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Counts (J, G, S, F + 1 + S), and log prior memberships (P, G) for the first step."""
    states, start = panel.is_state.shape[1], panel.features
    counts = np.ones((panel.stimuli, groups, states, start + 1 + states))
    log_shares = np.full((panel.participants, groups), -np.log(groups))
    if panel.fixed_regions or restart % 3 == 0:
        # All groups share their regions, and a random split of the people sets them apart.
        shared = panel.regions[:, :states] if panel.fixed_regions else _reduced(panel, 1, rng)
        counts[..., :start] = shared[:, None]
        counts[..., start:] = rng.random(counts[..., start:].shape)
        labels = rng.permutation(panel.participants) % groups
        log_shares -= _OVERWHELMING * (labels[:, None] != np.arange(groups))
    elif restart % 3 == 1:
        counts[..., :start] = _sampled(panel, groups, rng)
    else:
        reduced = _reduced(panel, groups, rng).reshape(panel.stimuli, states, groups, start)
        counts[..., :start] = reduced.swapaxes(1, 2)
    counts *= panel.is_state[:, None, :, None]
    counts[..., start + 1 :] *= panel.is_state[:, None, None, :]
    return counts, log_shares


def _sampled(panel: Panel, groups: int, rng: np.random.Generator) -> Floats:
    """Each group copies one person on all stimuli, and draws any regions that the person lacks."""
    founders = rng.choice(panel.participants, groups, replace=False)
    states = np.arange(panel.is_state.shape[1])
    own = panel.first_region[:, founders, None] + states
    drawn = rng.integers(panel.states.sum(axis=1)[:, None, None], size=own.shape)
    picks = np.where(states < panel.states[:, founders, None], own, drawn)
    regions: Floats = panel.regions[np.arange(panel.stimuli)[:, None, None], picks]
    return regions


def _reduced(panel: Panel, copies: int, rng: np.random.Generator) -> Floats:
    """Everyone's regions merged into `copies` times S components: (J, S * copies, F)."""
    regions, dims = panel.regions, panel.dims
    wanted = np.repeat(panel.is_state, copies, axis=1)
    picks = rng.integers(panel.states.sum(axis=1)[:, None], size=wanted.shape)
    components = np.take_along_axis(regions, picks[..., None], axis=1)
    for round_ in range(_K_MEANS_STEPS + _MIXTURE_STEPS):
        means, covariances = gaussians_of(components, dims)
        if round_ < _K_MEANS_STEPS:
            covariances[:] = np.eye(dims)
        coefficients = log_density_coefficients(means, covariances)
        coefficients[~wanted, 0] = -1e300
        nearest = (regions @ coefficients.mT).argmax(axis=2)
        sums = (nearest[:, None] == np.arange(wanted.shape[1])[:, None]) @ regions
        components = np.where(sums[..., :1] > 0, sums / np.maximum(sums[..., :1], 1), components)
    return components


def needs_reviving(panel: Panel, counts: Floats, sizes: Floats) -> np.ndarray:
    """For each of R candidates, whether it has an emptied group or state."""
    has_empty_state = _emptied(panel, counts).any(axis=(1, 2, 3))
    return np.asarray(has_empty_state | (sizes < _NO_MEMBERS).any(axis=1))


def _emptied(panel: Panel, counts: Floats) -> np.ndarray:
    is_free = panel.is_state[:, None] & (not panel.fixed_regions)
    return np.asarray((normalised(counts[..., 0]) < _NO_VISITS) & is_free)


def revive(panel: Panel, counts: Floats, sizes: Floats, rng: np.random.Generator) -> None:
    """In one candidate, replace each emptied group or state by a shaken half of the heaviest."""
    start = panel.features
    for g in np.flatnonzero(sizes < _NO_MEMBERS):
        heaviest = sizes.argmax()
        sizes[g] = sizes[heaviest] = sizes[heaviest] / 2
        counts[:, g] = counts[:, heaviest]
        counts[:, g, :, start:] *= rng.uniform(0.5, 1.5, counts[:, g, :, start:].shape)
        _shake(panel, counts[:, g], rng)
    for j, g, s in np.argwhere(_emptied(panel, counts)):
        table = counts[j, g]
        heaviest = table[:, 0].argmax()
        table[s] = table[heaviest] = table[heaviest] / 2
        table[:, start + 1 + s] = table[:, start + 1 + heaviest] = (
            table[:, start + 1 + heaviest] / 2
        )
        _shake(panel, table[s], rng)


def _shake(panel: Panel, counts: Floats, rng: np.random.Generator) -> None:
    means, covariances = gaussians_of(counts, panel.dims)
    deviations = np.sqrt(np.diagonal(covariances, axis1=-2, axis2=-1))
    moved = means + 0.3 * deviations * rng.standard_normal(means.shape)
    counts[..., : panel.features] = counts[..., :1] * features_of(moved, covariances)
