"""What is believed about a model before its fixations are seen."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from seewhy.errors import InvalidInputError
from seewhy.gaze.arrays import Floats

# In square pixels or milliseconds. It gives a single fixation, or identical ones, a region.
_LEAST_VARIANCE = 25.0


@dataclass(frozen=True)
class Prior:
    """Dirichlet priors on the chain and a Normal-Wishart prior on each region."""

    centre: tuple[float, ...]  # m0, where a region is expected
    scatter: tuple[float, ...]  # the diagonal of W0's inverse
    strength: float = 1.0  # beta0, the fixations that the centre is worth
    dof: float = 5.0  # nu0, likewise for the scatter
    start: float = 0.1  # alpha0
    move: float = 0.1  # epsilon0

    def __post_init__(self) -> None:
        if len(self.centre) not in (2, 3) or len(self.scatter) != len(self.centre):
            raise InvalidInputError("a prior's centre and scatter need 2 values each, or 3 each")
        spare_dof = self.dof - len(self.centre) + 1
        positive = np.array([*self.scatter, self.strength, self.start, self.move, spare_dof])
        in_range = ((positive >= 1e-30) & (positive <= 1e20)).all()
        if not (in_range and (np.abs(self.centre) <= 1e8).all()):
            raise InvalidInputError(
                f"{self} is out of range: its scatter, strength, start and move must be positive, "
                f"its centre finite, and its dof above {len(self.centre) - 1}"
            )

    @classmethod
    def from_fixations(cls, points: Floats, spread: float = 1.0) -> Self:
        """The default prior, centred on everyone's fixations (N, D) on a stimulus.

        A small `spread` expects small regions far apart, and a large one a few wide regions.
        `prior_choice.choose_spread` picks it by held-out likelihood.
        """
        # Drawn in, a stray point cannot widen every region.
        low, high = np.quantile(points, [0.05, 0.95], axis=0, method="nearest")
        points = np.clip(points, 2 * low - high, 2 * high - low)
        scatter = spread * np.maximum(points.var(axis=0), _LEAST_VARIANCE)
        centre = tuple(points.mean(axis=0).tolist())
        return cls(centre, tuple(scatter.tolist()), strength=min(1.0, spread / 3))

    @classmethod
    def toolbox(cls, dims: int = 2) -> Self:
        """The MATLAB toolbox's default, which suits a screen of 512 x 384 and no other."""
        return cls((256.0, 192.0, 150.0)[:dims], (200.0,) * dims)

    @classmethod
    def from_image(cls, width: float, height: float, dims: int = 2) -> Self:
        """The toolbox's preset for an image of this size."""
        deviation = (width + height) / 64
        return cls(
            (width / 2, height / 2, 250.0)[:dims], (deviation**2, deviation**2, 625.0)[:dims]
        )

    def moved(self, offset: Floats) -> Self:
        return replace(self, centre=tuple((self.centre + offset).tolist()))

    def vector(self) -> Floats:
        """The form that kernels/layout.py describes."""
        head = [self.start, self.move, self.strength, self.dof]
        return np.array([*head, *self.scatter, *self.centre], dtype=np.float64)

    @classmethod
    def from_vector(cls, vector: Floats) -> Self:
        start, move, strength, dof, *rest = vector.tolist()
        dims = len(rest) // 2
        return cls(tuple(rest[dims:]), tuple(rest[:dims]), strength, dof, start, move)
