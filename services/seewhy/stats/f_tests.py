"""The F tests of a factorial design, with Type III sums of squares.

Each subject's measurements are turned into orthonormal contrasts. Every set of contrasts is then
a between-subjects design of its own, whose hypotheses concern the unweighted cell means.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import combinations

import numpy as np

from seewhy.cancellation import checkpoint
from seewhy.errors import InvalidInputError
from seewhy.stats.cases import is_noise, sum_of_squares
from seewhy.stats.cells import Cells
from seewhy.stats.distributions import f_p
from seewhy.stats.factors import Codes, Floats
from seewhy.stats.layout import Layout
from seewhy.stats.sphericity import ErrorShape, Sphericity


@dataclass(frozen=True)
class FTest:
    factors: tuple[str, ...]
    ss: float
    ss_error: float
    df1: int
    df2: int
    f: float
    p: float
    sphericity: Sphericity | None


def f_tests(
    layout: Layout, sizes: Codes, means: Floats, residuals: Floats, name: str
) -> Iterator[FTest]:
    """`means` is (groups, within cells), and `residuals` is (subjects, within cells)."""
    df, total = len(residuals) - len(sizes), sum_of_squares(layout.values)
    # Whitened so that an effect's sum of squares is that of `hypothesis @ means`.
    hypotheses = {
        factors: np.linalg.solve(np.linalg.cholesky((rows / sizes) @ rows.T), rows)
        for factors, rows in _contrasts(layout.between)
    }
    for repeated, contrasts in _contrasts(layout.within):
        checkpoint()
        if not repeated and not layout.between.levels:
            continue
        errors = residuals @ contrasts.T if layout.within.levels else residuals
        scores, k = means @ contrasts.T, len(contrasts)
        ss_error = sum_of_squares(errors)
        if is_noise(ss_error, total):
            cause = (
                f"changes with {':'.join(repeated)} by the same amount"
                if repeated
                else "is the same"
            )
            raise InvalidInputError(
                f"{name} {cause} for every subject of a group, so there is no error variance "
                "and F is undefined"
            )
        shape = ErrorShape(errors, df, len(layout.within)) if k > 1 else None
        for grouping, hypothesis in hypotheses.items():
            if grouping or repeated:
                ss = float(np.square(hypothesis @ scores).sum())
                df1, df2 = len(hypothesis) * k, df * k
                f = (ss / df1) / (ss_error / df2)
                sphericity = shape.correct(f, df1, df2) if shape else None
                factors = *grouping, *repeated
                yield FTest(factors, ss, ss_error, df1, df2, f, f_p(f, df1, df2), sphericity)


def _contrasts(cells: Cells) -> Iterator[tuple[tuple[str, ...], Floats]]:
    """Each set of factors, the empty one first, with its orthonormal (contrasts, cells)."""
    bases = {name: _helmert(len(levels)) for name, levels in cells.levels.items()}
    for count in range(len(bases) + 1):
        for chosen in combinations(bases, count):
            parts = [basis[1:] if name in chosen else basis[:1] for name, basis in bases.items()]
            yield chosen, reduce(_product, parts, np.ones((1, 1)))


def _product(a: Floats, b: Floats) -> Floats:
    """Kronecker's. On matrices this small, `np.kron` takes several times as long."""
    return (a[:, None, :, None] * b[:, None]).reshape(len(a) * len(b), -1)


def _helmert(size: int) -> Floats:
    """Orthonormal rows: the mean, then each level against those before it."""
    rows = np.tri(size, k=-1) - np.diag(np.arange(size))
    rows[0] = 1
    rows /= np.sqrt(np.square(rows).sum(axis=1, keepdims=True))
    return rows
