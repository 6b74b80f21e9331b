"""Whether the groups hold on data that did not form them, and how firmly each person belongs.

The stimuli are split at random, or the trials if there is one stimulus, and each half is clustered
on its own. If everyone looks at the stimuli in the same way, one half's groups can say nothing
about the other half, whatever the clustering does; so the permutation test is exact.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from seewhy.cancellation import checkpoint
from seewhy.gaze.arrays import Floats, Integers
from seewhy.gaze.clustering import Clustering
from seewhy.gaze.differences import group_log_likelihoods, over_stimuli
from seewhy.gaze.hmm import Hmm
from seewhy.gaze.panel import ModelGrid
from seewhy.gaze.trials import Trials

ABSENT = -1
_PERMUTATIONS, _AT_ONCE = 10_000, 100

_CellGrid = Sequence[Sequence[Trials | None]]


@dataclass(frozen=True)
class HeldOutTest:
    explained: float  # the share of the held-out scores' variance that lies between the groups
    p: float
    participants: int


@dataclass(frozen=True, eq=False)
class Split:
    labels: Integers  # (2, P): each half's groups, `ABSENT` for a person with no data in it
    test: HeldOutTest | None = None


def split_half(
    cells: _CellGrid,
    models: ModelGrid,
    refit: Callable[[Trials], Hmm],
    form_groups: Callable[[ModelGrid], Clustering | None],
    rng: np.random.Generator,
    with_test: bool,
) -> Split:
    """`refit` is needed only for one stimulus. `form_groups` gives None for too few people."""
    labels = np.full((2, len(cells[0])), ABSENT)
    scores = np.full((len(cells[0]), 1), np.nan)
    for half, (own_cells, own_models) in enumerate(_halves(cells, models, refit, rng)):
        seen = [i for i, column in enumerate(zip(*own_models, strict=True)) if any(column)]
        clustering = form_groups([[row[i] for i in seen] for row in own_models])
        if clustering is None:
            return Split(labels)
        labels[half, seen] = clustering.labels
        if with_test and half == 1:
            scores = _leanings(own_cells, clustering)
    return Split(labels, held_out_test(labels[0], scores, rng) if with_test else None)


def held_out_test(labels: Integers, scores: Floats, rng: np.random.Generator) -> HeldOutTest | None:
    """Whether scores (P, G) from one half differ among groups formed on the other."""
    both = (labels != ABSENT) & ~np.isnan(scores[:, 0])
    if both.sum() < 4:
        return None
    centred = scores[both] - scores[both].mean(axis=0)
    members = labels[both] == np.unique(labels[both])[:, None]
    weights = members / np.sqrt(members.sum(axis=1, keepdims=True))
    between, total = float(((weights @ centred) ** 2).sum()), float((centred**2).sum())
    as_large = 1
    for _ in range(_PERMUTATIONS // _AT_ONCE):
        checkpoint()
        orders = rng.permuted(np.tile(np.arange(len(centred)), (_AT_ONCE, 1)), axis=1)
        shuffled = ((weights @ centred[orders]) ** 2).sum(axis=(1, 2))
        as_large += int((shuffled >= between - 1e-9 * total).sum())
    return HeldOutTest(
        between / total if total else 0.0, as_large / (_PERMUTATIONS + 1), len(centred)
    )


def stability(splits: Sequence[Split]) -> Floats:
    """For each person, the share of splits whose two halves agree on their group; else NaN.

    A split in which a half finds a single group counts as disagreement: it confirms no one.
    """
    agreement = np.full((len(splits), splits[0].labels.shape[1]), np.nan)
    for row, split in zip(agreement, splits, strict=True):
        both = (split.labels != ABSENT).all(axis=0)
        first, second = split.labels[:, both]
        is_divided = len(set(first.tolist())) > 1 and len(set(second.tolist())) > 1
        row[both] = first == renamed_like(second, first) if is_divided else 0
    return over_stimuli(agreement)


def chance_stability(splits: Sequence[Split], rng: np.random.Generator) -> float | None:
    """The mean stability if the halves' groups had their sizes but were unrelated."""
    shuffled = []
    for split in list(splits) * max(1, _AT_ONCE // len(splits)):
        labels = split.labels.copy()
        labels[1, labels[1] != ABSENT] = rng.permutation(labels[1, labels[1] != ABSENT])
        shuffled.append(Split(labels))
    mean = float(over_stimuli(stability(shuffled)))
    return None if np.isnan(mean) else mean


def renamed_like(labels: Integers, reference: Integers) -> Integers:
    """The same groups under the reference's numbers, matching the largest overlaps first."""
    groups = max(labels.max(), reference.max()) + 1
    overlap = np.zeros((groups, groups))
    np.add.at(overlap, (labels, reference), 1)
    if groups == 2:
        return labels if 2 * np.trace(overlap) >= len(labels) else 1 - labels
    names = np.zeros(groups, np.int64)
    for _ in range(groups):
        own, theirs = np.unravel_index(overlap.argmax(), overlap.shape)
        names[own] = theirs
        overlap[own] = overlap[:, theirs] = -1
    return names[labels]


def _halves(
    cells: _CellGrid, models: ModelGrid, refit: Callable[[Trials], Hmm], rng: np.random.Generator
) -> list[tuple[_CellGrid, ModelGrid]]:
    if len(cells) > 1:
        order = rng.permutation(len(cells))
        parts = order[::2], order[1::2]
        return [([cells[j] for j in part], [models[j] for j in part]) for part in parts]
    rows: tuple[list[Trials | None], ...] = [], []
    for trials in cells[0]:
        sides = rng.permutation(len(trials.lengths)) % 2 if trials else np.zeros(1)
        for side, row in enumerate(rows):
            can_split = trials is not None and len(sides) > 1
            row.append(
                trials.where(np.repeat(sides == side, trials.lengths))
                if trials and can_split
                else None
            )
    return [([row], [[refit(t) if t else None for t in row]]) for row in rows]


def _leanings(cells: _CellGrid, clustering: Clustering) -> Floats:
    """(P, G): how much better than usual each person fits each of this half's group models."""
    fits = np.array(list(map(group_log_likelihoods, cells, clustering.models, strict=True)))
    fits -= fits.mean(axis=2, keepdims=True)
    return over_stimuli(fits - np.nanmean(fits, axis=1, keepdims=True))
