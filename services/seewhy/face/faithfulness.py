"""Deletion and insertion: does a variant's order of regions move the score more than chance?"""

from collections.abc import Mapping, Sequence
from itertools import accumulate

import numpy as np

from seewhy.face.choices import Variant
from seewhy.face.removal import ScoreWithout
from seewhy.face.types import Faithfulness, Floats

_RANDOM_ORDERS = 4


def measure(
    score_without: ScoreWithout, values: Mapping[Variant, Floats], visible: Sequence[int], seed: int
) -> dict[Variant, Faithfulness]:
    """Regions are deleted from the whole face, or inserted in a blank one, most similar first."""
    rng = np.random.default_rng(seed)
    orders = [rng.permutation(visible) for _ in range(_RANDOM_ORDERS)]
    # Ties, as among the regions that a map leaves at zero, fall by chance.
    shuffled = rng.permutation(len(visible))
    orders += [np.array(visible)[np.lexsort((shuffled, -each))] for each in values.values()]
    # Inserting the first regions is deleting the last.
    removed = [
        regions
        for order in orders
        for way in (order, order[::-1])
        for regions in accumulate(1 << region for region in way[:-1].tolist())
    ]
    curves = score_without(removed).reshape(len(orders), 2, -1).mean(2)
    chance = curves[:_RANDOM_ORDERS].mean()
    return {
        variant: Faithfulness(float(chance - deleting), float(inserting - chance))
        for variant, (deleting, inserting) in zip(values, curves[_RANDOM_ORDERS:], strict=True)
    }
