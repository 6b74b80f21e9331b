"""Between, repeated-measures and mixed ANOVA, with Type III sums of squares.

>>> result = anova("scores.csv", "accuracy", subject="id", between=["group"], within=["time"])
>>> result.effect("group:time").p
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from seewhy.errors import InvalidInputError, LimitError
from seewhy.stats import apa
from seewhy.stats.cases import Exclusion, check_alpha, sum_of_squares, varying
from seewhy.stats.data import Data, load
from seewhy.stats.distributions import t_critical
from seewhy.stats.f_tests import FTest, f_tests
from seewhy.stats.factors import Codes, Floats
from seewhy.stats.holm import holm
from seewhy.stats.layout import Layout, arrange
from seewhy.stats.sphericity import Sphericity

MAX_CELLS = 20_000


@dataclass(frozen=True)
class Effect:
    effect: str
    f: float
    df1: int
    df2: int
    p: float
    ss: float
    ss_error: float
    partial_eta_squared: float
    generalized_eta_squared: float
    sphericity: Sphericity | None
    p_holm: float
    sentence: str


@dataclass(frozen=True)
class CellMean:
    levels: tuple[str, ...]
    n: int
    mean: float
    sd: float | None
    se: float
    df: int
    ci_low: float
    ci_high: float


@dataclass(frozen=True)
class Anova:
    effects: list[Effect]
    cells: list[CellMean]
    subject_count: int
    exclusions: list[Exclusion]
    averaged: bool
    notes: list[str]
    sum_of_squares_type: str = "III"

    def effect(self, name: str) -> Effect:
        return {effect.effect: effect for effect in self.effects}[name]


def anova(
    data: Data,
    dv: str,
    *,
    subject: str = "",
    between: Sequence[str] | str = (),
    within: Sequence[str] | str = (),
    alpha: float = 0.05,
    average: bool = False,
) -> Anova:
    """`data` has one row an observation. See AnovaOptions in the protos for the rest."""
    between, within = ([f] if isinstance(f, str) else list(f) for f in (between, within))
    check_alpha(alpha)
    if not dv or not (between or within):
        raise InvalidInputError("an ANOVA needs --dv, and a factor in --between or --within")
    if within and not subject:
        raise InvalidInputError(
            "a within factor needs --subject, the column that says whose row it is"
        )
    frame = load(data, [dv], [*filter(None, [subject]), *between, *within])
    layout = arrange(frame, dv, subject, between, within, average)
    sizes = _group_sizes(layout, frame.name)
    centred = varying(layout.values, dv, frame)
    means = _group_sums(centred.values, layout.groups, len(sizes)) / sizes[:, None]
    residuals = centred.values - means.take(layout.groups, axis=0)
    tests = list(f_tests(layout, sizes, means, residuals, f"{frame.name}: {dv}"))
    all_error = sum_of_squares(residuals)
    corrected = holm([test.sphericity.p_gg if test.sphericity else test.p for test in tests])
    notes = ["Sums of squares are Type III, with sum-to-zero contrasts.", *layout.notes()]
    return Anova(
        [_effect(t, all_error, p, alpha) for t, p in zip(tests, corrected.tolist(), strict=True)],
        _cell_means(layout, sizes, means + centred.mean, residuals, alpha),
        len(layout.groups),
        layout.exclusions,
        layout.averaged,
        notes,
    )


def _group_sizes(layout: Layout, table: str) -> Codes:
    if (cells := len(layout.between) * len(layout.within)) > MAX_CELLS:
        raise LimitError(f"{table}: the design has {cells:,} cells, more than {MAX_CELLS:,}")
    sizes = np.bincount(layout.groups, minlength=len(layout.between))
    if not sizes.all():
        raise InvalidInputError(
            f"{table}: the cell {layout.between.describe(int(sizes.argmin()))} is empty, with no "
            "complete subject, so Type III effects are undefined; drop a factor, or merge levels"
        )
    if sizes.max() < 2:
        raise InvalidInputError(
            f"{table}: no group has two complete subjects, so there is no error variance"
        )
    return sizes


def _group_sums(values: Floats, groups: Codes, count: int) -> Floats:
    return np.stack([np.bincount(groups, column, count) for column in values.T], axis=1)


def _effect(test: FTest, all_error: float, p_holm: float, alpha: float) -> Effect:
    partial = test.ss / (test.ss + test.ss_error)
    epsilon, p = (s.epsilon_gg, s.p_gg) if (s := test.sphericity) else (1, test.p)
    name = " × ".join(test.factors)
    sentence = (
        f"The {f'{name} interaction' if len(test.factors) > 1 else f'effect of {name}'} was "
        f"{'' if p < alpha else 'not '}significant, "
        f"F({apa.degrees(epsilon * test.df1)}, {apa.degrees(epsilon * test.df2)}) = "
        f"{apa.number(test.f)}, p {apa.share(p)}, η²p {apa.share(partial)}"
        + (f" (Greenhouse–Geisser ε = {apa.bounded(epsilon)})." if s else ".")
    )
    return Effect(
        ":".join(test.factors),
        test.f,
        test.df1,
        test.df2,
        test.p,
        test.ss,
        test.ss_error,
        partial,
        test.ss / (test.ss + all_error),
        test.sphericity,
        p_holm,
        sentence,
    )


def _cell_means(
    layout: Layout, sizes: Codes, means: Floats, residuals: Floats, alpha: float
) -> list[CellMean]:
    df = len(residuals) - len(sizes)
    squares = _group_sums(np.square(residuals), layout.groups, len(sizes))
    counts = np.broadcast_to(sizes[:, None], means.shape)
    sds = np.sqrt(squares / np.maximum(counts - 1, 1))
    errors = np.sqrt(squares.sum(axis=0) / df / counts)
    reach = t_critical(df, alpha)
    labels = product(*layout.between.levels.values(), *layout.within.levels.values())
    columns = (array.ravel().tolist() for array in (counts, means, sds, errors))
    return [
        CellMean(
            levels, n, mean, sd if n > 1 else None, se, df, mean - reach * se, mean + reach * se
        )
        for levels, n, mean, sd, se in zip(labels, *columns, strict=True)
    ]
