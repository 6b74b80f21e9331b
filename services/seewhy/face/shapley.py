"""Shapley values by KernelSHAP (Lundberg and Lee, 2017), for all of a game's outputs at once.

With every coalition, the values are exact. With fewer, they still add up exactly.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from math import comb

import numpy as np

from seewhy.face.types import Floats

_SPARE_CANDIDATES = 300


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
    """Coalitions, each with its complement, and their weights. Single players always enter.

    Complements cancel the error from interactions of two players. That from three grows with
    the fourth power of the overlaps between coalitions, so each is picked to keep that low.
    """
    if count == 1:
        return {}
    everyone, sizes = (1 << count) - 1, range(1, count // 2 + 1)
    # A size stands for its complement's too, except in the middle, where they are one.
    halves = {size: 2 if 2 * size == count else 1 for size in sizes}
    masses = {size: 1 / (size * (count - size) * halves[size]) for size in sizes}
    available = {size: comb(count, size) // halves[size] for size in sizes}
    turns = _turns(masses, available, samples // 2)
    taken = Counter(turns)
    pool = np.array(
        [
            coalition
            for size, wanted in taken.items()
            for coalition in _draw(
                count, size, min(available[size], wanted + _SPARE_CANDIDATES), rng
            )
        ]
    )
    pool_sizes, overlaps, weights = np.bitwise_count(pool), np.zeros(len(pool)), {}
    for size in turns:
        best = np.where(pool_sizes == size, overlaps, np.inf).argmin()
        if size > 1:
            overlaps += np.square(np.square(count - 2.0 * np.bitwise_count(pool ^ pool[best])))
        overlaps[best], coalition = np.inf, int(pool[best])
        weights[coalition] = weights[everyone ^ coalition] = masses[size] / taken[size]
    return weights


def _turns(masses: dict[int, float], available: dict[int, int], budget: int) -> list[int]:
    """The size of each coalition in turn: all of size 1, then in proportion to the masses."""
    turns = [1] * available[1]
    taken = Counter(turns)
    while len(turns) < budget and (left := [s for s in masses if taken[s] < available[s]]):
        turns.append(max(left, key=lambda size: masses[size] / (taken[size] + 0.5)))
        taken[turns[-1]] += 1
    return turns


def _draw(count: int, size: int, number: int, rng: np.random.Generator) -> list[int]:
    """Distinct random coalitions of this size, no two of which are complements."""
    drawn: dict[int, None] = {}
    while len(drawn) < number:
        members = rng.random((2 * number, count)).argsort(1) < size
        if 2 * size == count:
            members ^= members[:, :1]
        drawn.update(dict.fromkeys((members @ (1 << np.arange(count))).tolist()))
    return list(drawn)[:number]
