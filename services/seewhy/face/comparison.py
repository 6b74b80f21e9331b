"""Everything that is computed for a pair of faces, from their masked embeddings."""

from collections.abc import Callable, Sequence

import numpy as np

from seewhy.face import faithfulness
from seewhy.face.choices import Mask, Variant
from seewhy.face.removal import area_weights, drops, greedy_searches, normalised
from seewhy.face.shapley import shapley_values
from seewhy.face.types import Findings, Floats, Outlined, Query, as_set

# Gives (faces, sets, outputs): each face's embedding with each set of regions removed.
EmbedFaces = Callable[[Sequence[int]], Floats]


class Scores:
    """A pair's score under any removal. Each masked face is embedded once."""

    def __init__(self, embed: EmbedFaces) -> None:
        self._embed = embed
        self._known: dict[int, Floats] = {}

    def both_sides(self, removed: Sequence[int]) -> Floats:
        a, b = self._embeddings(removed)
        return np.asarray((a * b).sum(1))

    def one_side(self, removed: Sequence[int]) -> Floats:
        """The mean of masked A against whole B, and whole A against masked B."""
        a, b = self._embeddings([0, *removed])
        return np.asarray(((a[1:] * b[0]).sum(1) + (b[1:] * a[0]).sum(1)) / 2)

    def _embeddings(self, removed: Sequence[int]) -> Floats:
        if new := [regions for regions in dict.fromkeys(removed) if regions not in self._known]:
            self._known.update(zip(new, self._embed(new).swapaxes(0, 1), strict=True))
        return np.stack([self._known[regions] for regions in removed], 1)


def compare(
    a: Outlined, b: Outlined, query: Query, prepare: Callable[[Mask, int], EmbedFaces]
) -> Findings:
    """`prepare` readies both faces for a mask and a set of removable regions."""
    visible, selected = query.visible, query.selected
    scores = Scores(prepare(query.mask, as_set(visible)))
    singles = [1 << region for region in visible]
    score, *without = scores.both_sides([0, *singles]).tolist()
    delta = score - np.array(without)
    weights = area_weights(a.labels, b.labels, visible + query.passed_over)[: len(visible)]
    most_steps = len(selected) if query.max_steps is None else query.max_steps
    searches = greedy_searches(scores.both_sides, selected, query.min_gain, most_steps)
    is_selected = np.isin(visible, selected)
    s0 = normalised(np.where(is_selected, delta * weights, 0))
    lowered, raised = (normalised(drops(score, steps, visible) * weights) for steps in searches)
    values = {
        Variant.ONE_SIDED: score - scores.one_side(singles),
        Variant.DELTA: delta,
        Variant.S0: s0,
        Variant.S1: lowered + raised,
        Variant.S_AVG: (s0 + lowered + raised) / 2,
    }
    if query.shapley_samples:
        values = {Variant.SHAPLEY: _shares_of_score(scores, query), **values}
    by_mask = {
        mask: delta[is_selected] if mask == query.mask else _deltas(prepare, mask, score, selected)
        for mask in (Mask if query.other_masks and selected else ())
    }
    is_measured = query.faithfulness and len(visible) > 1
    return Findings(
        score,
        {variant: each.tolist() for variant, each in values.items()},
        weights.tolist(),
        *searches,
        {mask: each.tolist() for mask, each in by_mask.items()},
        faithfulness.measure(scores.one_side, values, visible, query.seed) if is_measured else {},
    )


def _shares_of_score(scores: Scores, query: Query) -> Floats:
    """Shapley values of one-sided removal. No face at all is worth 0, so they sum to the score."""

    def worth_without(removed: Sequence[int]) -> Floats:
        is_blank = np.equal(removed, as_set(query.visible))
        return np.where(is_blank, 0, scores.one_side(removed))[:, None]

    rng = np.random.default_rng(query.seed)
    return shapley_values(worth_without, query.visible, query.shapley_samples, rng)[:, 0]


def _deltas(
    prepare: Callable[[Mask, int], EmbedFaces], mask: Mask, score: float, regions: Sequence[int]
) -> Floats:
    return score - Scores(prepare(mask, as_set(regions))).both_sides([1 << n for n in regions])
