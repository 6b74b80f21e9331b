"""What passes between the methods and the engines.

A set of regions is an integer whose bit n stands for region n.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from seewhy.face.choices import Mask, Variant

CROP_SIDE = 160

Pixels = NDArray[np.uint8]
Floats = NDArray[np.float64]
Corners = tuple[float, float, float, float]
# Gives a face's embedding, (sets, outputs), with each of these sets of regions removed.
EmbedWithout = Callable[[Sequence[int]], Floats]


def as_set(regions: Iterable[int]) -> int:
    return sum(1 << region for region in set(regions))


@dataclass(frozen=True)
class Model:
    name: str
    sha256: str


@dataclass(frozen=True)
class Outlined:
    """A (160, 160, 3) crop, and the number of each pixel's region."""

    crop: Pixels
    labels: Pixels


@dataclass(frozen=True)
class Query:
    """What to compute for a pair. `visible` and `selected` are region numbers, ascending."""

    visible: list[int]
    selected: list[int]
    mask: Mask = Mask.BLACK
    seed: int = 0
    min_gain: float = 0.01
    max_steps: int | None = None
    shapley_samples: int = 0
    other_masks: bool = False
    faithfulness: bool = False
    # Regions that get no value, but still count in the area weights.
    passed_over: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Step:
    """A region that a greedy search removed, and the score that was left."""

    region: int
    score: float


@dataclass(frozen=True)
class Faithfulness:
    """Mean scores along the curves, as gains over random orders: higher is better for both."""

    deletion: float
    insertion: float


@dataclass(frozen=True)
class Findings:
    """Each list of floats has a value for each of the query's visible regions."""

    score: float
    values: dict[Variant, list[float]]
    weights: list[float]
    lowering: list[Step]
    raising: list[Step]
    # Delta under each mask, for the selected regions only.
    deltas_by_mask: dict[Mask, list[float]] = field(default_factory=dict)
    faithfulness: dict[Variant, Faithfulness] = field(default_factory=dict)


class Embedder(Protocol):
    """Its embeddings have length 1."""

    def embed(self, crops: Pixels) -> Floats: ...

    def masker(self, face: Outlined, paint: Pixels, removable: int) -> EmbedWithout:
        """Prepare to embed `face` with any of the `removable` regions replaced by `paint`."""


class Engine(Protocol):
    """Each call takes its crops once, and makes the masked variants beside the model."""

    def describe(self, name: str) -> Model: ...

    def embed(self, model: Model, crop: Pixels) -> Floats: ...

    def compare(self, model: Model, a: Outlined, b: Outlined, query: Query) -> Findings: ...

    def importances(
        self, model: Model, face: Outlined, visible: list[int], samples: int, seed: int
    ) -> Floats: ...
