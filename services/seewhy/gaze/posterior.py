"""The conjugate posterior of an HMM. Every array may have leading axes, for many models at once."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from seewhy.gaze.arrays import Floats, normalised
from seewhy.gaze.kernels.layout import DOF, MOVE, SCATTER, START, STRENGTH
from seewhy.gaze.moments import feature_count, outer, sums_of


@dataclass(frozen=True, eq=False)
class Posterior:
    start: Floats  # alpha, (..., K)
    move: Floats  # epsilon, (..., K, K)
    strength: Floats  # beta, (..., K)
    dof: Floats  # nu, (..., K)
    means: Floats  # m, (..., K, D)
    scatter: Floats  # the inverse of W, (..., K, D, D)

    @classmethod
    def of(cls, counts: Floats, prior: Floats) -> Self:
        """From counts (..., K, F + 1 + K) and prior vectors (..., 4 + 2 D)."""
        dims = (prior.shape[-1] - SCATTER) // 2
        prior = prior[..., None, :]
        centre, start = prior[..., SCATTER + dims :], feature_count(dims)
        mass, total, squares = sums_of(counts, dims)
        strength = prior[..., STRENGTH] + mass
        excess = total - mass[..., None] * centre
        cross = total[..., :, None] * centre[..., None, :]
        about_centre = (
            squares - cross - cross.swapaxes(-1, -2) + mass[..., None, None] * outer(centre)
        )
        own_scatter = np.eye(dims) * prior[..., None, SCATTER : SCATTER + dims]
        return cls(
            start=prior[..., START] + counts[..., start],
            move=prior[..., MOVE, None] + counts[..., start + 1 :],
            strength=strength,
            dof=prior[..., DOF] + mass + 1,  # EMHMM adds this 1 to the textbook's update.
            means=centre + excess / strength[..., None],
            scatter=own_scatter + about_centre - outer(excess) / strength[..., None, None],
        )

    def point_estimate(self) -> tuple[Floats, Floats, Floats, Floats]:
        """The posterior means, as the four fields of an `Hmm`."""
        spare = self.dof - self.means.shape[-1] - 1
        covariances = self.scatter / np.where(spare > 0, spare, self.dof)[..., None, None]
        return normalised(self.start), normalised(self.move), self.means, covariances
