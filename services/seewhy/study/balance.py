"""Draws three sets of images in which the detector is right about as often as it is wrong."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from seewhy.errors import InvalidInputError
from seewhy.study.folder import Counts, Study

SETS = "ABC"
_DRAWS, _SWAPS_AN_IMAGE, _PATIENCE = 20, 20, 3
_Integers = NDArray[np.int64]


def imbalance(totals: _Integers) -> NDArray[np.float64]:
    """The larger of |H − (M + FA)| and |M − FA|, over H + M + FA. The last axis is H, M, FA."""
    hits, misses, false_alarms = np.moveaxis(totals, -1, 0)
    gap = np.maximum(abs(hits - misses - false_alarms), abs(misses - false_alarms))
    total = totals.sum(axis=-1)
    return np.where(total > 0, gap / np.maximum(total, 1), 1.0)


def set_counts(study: Study) -> list[tuple[str | int | None, ...]]:
    """Each set's name, images, hits, misses, false alarms, variants, and variants that change."""
    rows: list[tuple[str | int | None, ...]] = []
    for name in SETS:
        stimuli = study.in_sets(name)
        totals = np.sum([stimulus.boxes.counts for stimulus in stimuli], axis=0)
        changes = [stimulus.variant.changed for stimulus in stimuli if stimulus.variant]
        tested = (len(changes), sum(changes)) if changes else (None, None)
        rows.append((name, len(stimuli), *totals.tolist(), *tested))
    return rows


def check_pool(available: int, per_set: int) -> None:
    if available < len(SETS) * per_set:
        remedy = f", or --images-per-set {available // len(SETS)}" * (available >= len(SETS))
        raise InvalidInputError(
            f"three sets of {per_set} need {len(SETS) * per_set} different labelled images, "
            f"and there are {available}; give more{remedy}"
        )


def draw_sets(
    counts: Sequence[Counts], per_set: int, tolerance: float | None, seed: int
) -> list[list[int]]:
    """Each set's images, as places in `counts`. Without a tolerance, any draw will do."""
    check_pool(len(counts), per_set)
    table, rng = np.array(counts, np.int64), np.random.default_rng(seed)
    failures = []
    for _ in range(_DRAWS):
        order = rng.permutation(len(table))
        sets = order[: len(SETS) * per_set].reshape(len(SETS), per_set)
        if tolerance is None or _repair(table, order, per_set, tolerance, rng):
            return [sorted(members) for members in sets.tolist()]
        failures.append(table[sets].sum(axis=1))
    closest = min(failures, key=lambda totals: float(imbalance(totals).max()))
    described = "; ".join(
        f"{name} has {hits} hits, {misses} misses and {false_alarms} false alarms"
        for name, (hits, misses, false_alarms) in zip(SETS, closest.tolist(), strict=True)
    )
    raise InvalidInputError(
        f"no three sets of {per_set} from these {len(table)} images are balanced within "
        f"{tolerance:g}. In the closest draw, {described} (within {imbalance(closest).max():.2f}). "
        "Give more images, a smaller --images-per-set, a wider --tolerance, or --no-balance"
    )


def _repair(
    table: _Integers, order: _Integers, per_set: int, tolerance: float, rng: np.random.Generator
) -> bool:
    """Make random swaps in `order` that help, until every set is balanced or none helps.

    Mere redrawing would seldom succeed unless the whole pool were close to balance.
    """
    # Images in no set count as a fourth, whose balance does not matter.
    home = np.minimum(np.arange(len(order)) // per_set, len(SETS))
    failures = 0

    def excess(totals: _Integers) -> NDArray[np.float64]:
        return np.maximum(imbalance(totals) - tolerance + 1e-9, 0) ** 2

    for _ in range(_SWAPS_AN_IMAGE * len(SETS) * per_set):
        counts = table[order]
        totals = counts[: len(SETS) * per_set].reshape(len(SETS), per_set, 3).sum(axis=1)
        if not (faults := excess(totals)).any():
            return True
        chosen = int(rng.choice(np.flatnonzero(faults)))
        place = chosen * per_set + int(rng.integers(per_set))
        moved, other = counts - counts[place], np.minimum(home, len(SETS) - 1)
        gain = faults[chosen] - excess(totals[chosen] + moved)
        gain += np.where(home < len(SETS), faults[other] - excess(totals[other] - moved), 0)
        if len(helpful := np.flatnonzero((gain > 1e-30) & (home != chosen))):
            partner, failures = int(rng.choice(helpful)), 0
            order[[place, partner]] = order[[partner, place]]
        elif (failures := failures + 1) > _PATIENCE * per_set:
            break
    return False
