"""Shapley values by KernelSHAP (Lundberg and Lee, 2017), for all of a game's outputs at once.

With every coalition, the values are exact. With fewer, they still add up exactly.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import combinations
from math import comb

import numpy as np

from seewhy.face.types import Floats, as_set

# A size is taken whole if that leaves enough of the budget to sample the others.
_MOST_SHARE_FOR_A_SIZE = 0.7


def shapley_values(
    worth_without: Callable[[Sequence[int]], Floats],
    players: Sequence[int],
    samples: int,
    rng: np.random.Generator,
) -> Floats:
    """(players, outputs). `worth_without` gives (sets, outputs) for sets of removed players."""
    count = len(players)
    weights = coalitions(count, samples, rng)
    kept = np.array([(1 << count) - 1, 0, *weights])[:, None] >> np.arange(count) & 1
    worth = worth_without(((1 - kept) @ (1 << np.array(players))).tolist())
    total, gains, members = worth[0] - worth[1], worth[2:] - worth[1], kept[2:]
    # Weighted least squares, with a multiplier that makes the values add up to the total.
    weighted, ones = members.T * np.array([*weights.values()]), np.ones((count, 1))
    system = np.block([[weighted @ members, ones], [ones.T, np.zeros((1, 1))]])
    # einsum stays on one thread, so the last digits do not depend on the cores at hand.
    sums = np.vstack([np.einsum("ps,so->po", weighted, gains), total])
    return np.asarray(np.einsum("pq,qo->po", np.linalg.inv(system)[:count], sums))


def coalitions(count: int, samples: int, rng: np.random.Generator) -> dict[int, float]:
    """Coalitions, each with its complement, and their weights. Single players always enter."""
    everyone, sizes = (1 << count) - 1, list(range(1, count // 2 + 1))
    weights: dict[int, float] = {}

    def kernel(size: int) -> float:
        return 1 / (size * (count - size))

    while sizes and (
        sizes[0] == 1
        or samples >= everyone - 1
        or 2 * comb(count, sizes[0]) <= _MOST_SHARE_FOR_A_SIZE * (samples - len(weights))
    ):
        size = sizes.pop(0)
        for coalition in map(as_set, combinations(range(count), size)):
            weights[coalition] = weights[everyone ^ coalition] = kernel(size) / comb(count, size)
    masses = np.array([kernel(size) * (1 if 2 * size == count else 2) for size in sizes])
    drawn = Counter[int]()
    while sizes and len(weights) + len(drawn) + 2 <= samples:
        size = rng.choice(sizes, p=masses / masses.sum())
        coalition = as_set(rng.permutation(count)[:size].tolist())
        drawn.update([coalition, everyone ^ coalition])
    share = float(masses.sum()) / max(drawn.total(), 1)
    return weights | {coalition: times * share for coalition, times in drawn.items()}
