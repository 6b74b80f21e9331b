"""How predictable a person's gaze is, in nats. Higher means less consistent.

Each value is a differential entropy, so it shifts with the unit: compare only within one scale.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.special import ndtri

from seewhy.errors import InvalidInputError
from seewhy.gaze.arrays import Floats
from seewhy.gaze.hmm import Hmm
from seewhy.gaze.likelihood import log_densities, log_likelihoods, mean_log_likelihood
from seewhy.gaze.trials import Trials

_POINTS, _MULTIPLIER = 2039, 1487  # good for about 0.005 nats

# What `all_entropies` returns, in order. A number is a fixation; without one, it is the long run.
NAMES = (
    "overall",
    "marginal_1",
    "marginal_2",
    "marginal_3",
    "marginal",
    "conditional_2",
    "conditional_3",
    "conditional",
    "pair",
    "mutual_information",
    "sequence",
)


def overall_entropy(hmm: Hmm, trials: Trials) -> float:
    """Minus the log-likelihood per fixation of a person's own trials under their own model."""
    return -mean_log_likelihood(hmm, trials)


@dataclass(frozen=True, eq=False)
class ModelEntropy:
    """The entropies that depend on the model alone. Fixations count from 1; None is the long run.

    A mixture's entropy is that of its regions, which is exact, plus a term for their overlap.
    Only that term is integrated, over fixed, evenly spread points, so there is no seed.
    """

    hmm: Hmm
    own: Floats  # (K,), each region's entropy
    ratios: Floats  # (2, K, N, K): at two sets of points of a region, each density over its own

    @classmethod
    def of(cls, hmm: Hmm) -> ModelEntropy:
        own = 0.5 * np.linalg.slogdet(2 * np.pi * np.e * hmm.covariances)[1]
        if hmm.states == 1:
            return cls(hmm, own, np.ones((2, 1, 1, 1)))
        points = (
            hmm.means[:, None] + _even_normals(hmm.dims) @ np.linalg.cholesky(hmm.covariances).mT
        )
        logs = log_densities(hmm, points.reshape(-1, hmm.dims)).reshape(*points.shape[:-1], -1)
        return cls(hmm, own, np.exp(logs - np.einsum("sknk->skn", logs)[..., None]))

    def marginal(self, fixation: int | None = None) -> float:
        """Of where one fixation falls."""
        chances = self._chances(fixation)
        return float(chances @ (self.own - _mean_log(self.ratios[0] @ chances)))

    def pair(self, fixation: int | None = None) -> float:
        """Of where a fixation and the one before it fall."""
        joint = self._chances(_before(fixation))[:, None] * self.hmm.transitions
        mixture = np.einsum("ink,jnk->ijn", self.ratios[0] @ joint, self.ratios[1])
        return float((joint * (self.own[:, None] + self.own - _mean_log(mixture))).sum())

    def conditional(self, fixation: int | None = None) -> float:
        """Of a fixation, given the one before it."""
        return self.pair(fixation) - self.marginal(_before(fixation))

    def mutual_information(self, fixation: int | None = None) -> float:
        """What one fixation tells of the next."""
        return max(0.0, self.marginal(fixation) - self.conditional(fixation))

    def sequence(self, length: int, rng: np.random.Generator, draws: int = 1000) -> float:
        """Of a whole trial of this length, estimated from simulated trials."""
        if self.hmm.states == 1:
            return float(length * self.own[0])
        points = self.hmm.sample(draws, length, rng).reshape(-1, self.hmm.dims)
        return float(-log_likelihoods(self.hmm, Trials(points, np.full(draws, length))).mean())

    def _chances(self, fixation: int | None) -> Floats:
        if fixation is not None and fixation < 1:
            raise InvalidInputError(
                "fixations count from 1, and a pair ends at fixation 2 or later"
            )
        return self._long_run if fixation is None else self.hmm.state_probabilities(fixation)

    @cached_property
    def _long_run(self) -> Floats:
        return self.hmm.state_probabilities() if self.hmm.states > 1 else self.hmm.start


def all_entropies(
    hmm: Hmm, trials: Trials, length: int, rng: np.random.Generator, draws: int = 1000
) -> Floats:
    """The values that `NAMES` lists; the sequence is `length` fixations long."""
    model, overall = ModelEntropy.of(hmm), overall_entropy(hmm, trials)
    if hmm.states == 1:  # Fixations are then independent and alike.
        return np.array([overall, *model.own[0] * np.array([1, 1, 1, 1, 1, 1, 1, 2, 0, length])])
    first, second, third, steady = (model.marginal(t) for t in (1, 2, 3, None))
    pair = model.pair()
    conditionals = model.pair(2) - first, model.pair(3) - second, pair - steady
    ends = pair, max(0.0, 2 * steady - pair), model.sequence(length, rng, draws)
    return np.array([overall, first, second, third, steady, *conditionals, *ends])


def _before(fixation: int | None) -> int | None:
    return None if fixation is None else fixation - 1


def _mean_log(densities: Floats) -> Floats:
    means: Floats = np.log(np.maximum(densities, 1e-300)).mean(axis=-1)
    return means


@cache
def _even_normals(dims: int) -> Floats:
    """(2, 1, N, D): standard normal points from a Korobov lattice."""
    steps = [pow(_MULTIPLIER, power, _POINTS) for power in range(2 * dims)]
    points = ndtri((np.arange(_POINTS)[:, None] * steps % _POINTS + 0.5) / _POINTS)
    return np.asarray(points.reshape(_POINTS, 2, 1, dims).transpose(1, 2, 0, 3))
