"""Attention maps: a Gaussian laid on every fixation."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from seewhy.cancellation import checkpoint
from seewhy.errors import InvalidInputError, LimitError
from seewhy.gaze.arrays import Floats
from seewhy.gaze.design import named_groups
from seewhy.gaze.reading.fixations import Fixations, find_column
from seewhy.gaze.reading.options import Size

SIGMA = 30.0
_AT_ONCE, _LONGEST_GRID, _MOST_MAPS = 2048, 2048, 10_000


@dataclass(frozen=True)
class AttentionOptions:
    sigma: float = SIGMA  # pixels
    by: tuple[str, ...] = ()  # participant, trial or conditions: a map for each of their values
    across_stimuli: bool = False  # for aligned images, such as faces
    by_duration: bool = False  # weigh each fixation by its duration
    pool: tuple[str, ...] = ()
    groups: Mapping[str, str] = field(default_factory=dict)  # from participant to a `group` column

    def __post_init__(self) -> None:
        check_sigma(self.sigma)


@dataclass(frozen=True, eq=False)
class Pool:
    """The fixations behind one map."""

    name: str
    levels: dict[str, str]  # what they have in common
    size: Size
    points: Floats
    weights: Floats
    participants: int


def check_sigma(sigma: float) -> None:
    if not 1 <= sigma <= 10_000:
        raise InvalidInputError(f"sigma must be from 1 to 10,000 pixels, not {sigma:g}")


def attention_map(
    points: Floats, size: Size, sigma: float = SIGMA, weights: Floats | None = None, step: float = 1
) -> Floats:
    """The density of gaze per square pixel, at the centres of cells about `step` pixels wide."""
    check_sigma(sigma)
    weights = np.ones(len(points)) if weights is None else weights
    counts = [math.ceil(side / step) for side in size]
    xs, ys = ((np.arange(n) + 0.5) * side / n for n, side in zip(counts, size, strict=True))
    density = np.zeros((len(ys), len(xs)))
    for first in range(0, len(points), _AT_ONCE):
        checkpoint()
        part = slice(first, first + _AT_ONCE)
        across, down = _bell(xs - points[part, :1], sigma), _bell(ys - points[part, 1:2], sigma)
        density += (down * weights[part, None]).T @ across
    return density / (2 * np.pi * sigma**2 * (weights.sum() or 1))


def coarse_step(size: Size, sigma: float) -> float:
    """A grid that, resized bilinearly, stays within 1% of the map's peak."""
    return max(1.0, sigma / 6, max(size) / _LONGEST_GRID)


def covering_size(points: Floats) -> Size:
    """For an image of unknown size: from the origin to a little past nearly all the fixations."""
    right, bottom = np.clip(
        1.1 * np.quantile(points[:, :2], 0.99, axis=0, method="lower"), 100, 8192
    )
    return math.ceil(right), math.ceil(bottom)


def pools(fixations: Fixations, options: AttentionOptions) -> Iterator[Pool]:
    """The fixations of each map, in the natural order of their names."""
    if options.groups:
        fixations.table = fixations.table.assign(group=_groups(fixations, options.groups))
    if options.by_duration:
        fixations.drop_without_duration()
    table = fixations.table
    by = [find_column(table, name) for name in (*options.by, *["group"] * bool(options.groups))]
    lead = None if options.across_stimuli else "stimulus"
    columns = list(dict.fromkeys([lead, *by] if lead else by))
    fixations.check_usable()
    fixations.check_not_pooled(by, options.pool)
    names, places = named_groups(table, lead, list(dict.fromkeys(by)))
    if len(names) > _MOST_MAPS:
        raise LimitError(
            f"that makes {len(names):,} maps, and the limit is {_MOST_MAPS:,}; pool more"
        )
    for name, (_, rows) in zip(names, table.groupby(places), strict=True):
        points = rows[["x", "y"]].to_numpy(np.float64)
        sizes = {fixations.options.size_of(stimulus) for stimulus in rows["stimulus"].unique()}
        if len(sizes) > 1:
            raise InvalidInputError("only images of one size can share a map; give --size")
        weights = rows["duration"].to_numpy() if options.by_duration else np.ones(len(rows))
        levels = {column: str(rows[column].iloc[0]) for column in columns}
        size = sizes.pop() or covering_size(
            table[["x", "y"]].iloc[:: 1 + len(table) // 5000].to_numpy()
        )
        yield Pool(name, levels, size, points, weights, rows["participant"].nunique())


def _groups(fixations: Fixations, groups: Mapping[str, str]) -> Sequence[str]:
    participants = fixations.table["participant"]
    if unknown := [name for name in participants.unique() if name not in groups]:
        raise InvalidInputError(f"participant {unknown[0]!r} is in no group; add them to the table")
    return participants.map(groups).tolist()


def _bell(offsets: Floats, sigma: float) -> Floats:
    # The floor keeps far cells out of the subnormal range, where arithmetic is slow.
    return np.exp(np.maximum(-0.5 * (offsets / sigma) ** 2, -300))
