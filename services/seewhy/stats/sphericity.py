"""Mauchly's test, and the Greenhouse-Geisser and Huynh-Feldt corrections."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from seewhy.stats.distributions import f_p
from seewhy.stats.factors import Floats


@dataclass(frozen=True)
class Sphericity:
    mauchly_w: float | None
    mauchly_p: float | None
    epsilon_gg: float
    p_gg: float
    epsilon_hf: float | None
    p_hf: float
    epsilon_hf_1976: float | None


class ErrorShape:
    """How far one error term is from spherical. `residuals` is (subjects, contrasts)."""

    def __init__(self, residuals: Floats, df: int, within_cells: int) -> None:
        subjects, k = residuals.shape
        spectrum = np.linalg.eigvalsh(residuals.T @ residuals)
        spectrum /= spectrum.mean()
        self._gg = float(k / (spectrum @ spectrum))
        room = k * (df - k * self._gg)
        self._hf, self._hf_1976 = (
            (n * k * self._gg - 2) / room if room > 1e-9 else None for n in (df + 1, subjects)
        )
        # The ratio grows without bound as `room` nears 0, unless df is 1, when it is 0/0.
        self._capped_hf = min(self._hf or 1, 1) if df > 1 else self._gg
        self._w = self._p = None
        if df >= k and spectrum[0] > 1e-12:
            log_w = min(float(np.log(spectrum).sum()), 0)
            self._w, self._p = math.exp(log_w), _mauchly_p(log_w, k, df, within_cells)

    def correct(self, f: float, df1: int, df2: int) -> Sphericity:
        p_gg, p_hf = (f_p(f, e * df1, e * df2) for e in (self._gg, self._capped_hf))
        return Sphericity(self._w, self._p, self._gg, p_gg, self._hf, p_hf, self._hf_1976)


def _mauchly_p(log_w: float, k: int, df: int, within_cells: int) -> float:
    """The chi-squared expansion to second order. R has `within_cells` where Anderson has k."""
    rho = 1 - (2 * k**2 + k + 2) / (6 * k * df)
    weight = (k + 2) * (k - 1) * (k - 2) * (2 * k**3 + 6 * k**2 + 3 * within_cells + 2)
    chi_squared, chi_df = -df * rho * log_w, k * (k + 1) / 2 - 1
    first, second = chdtrc(chi_df, chi_squared), chdtrc(chi_df + 4, chi_squared)
    return min(float(first + weight / (288 * (df * k * rho) ** 2) * (second - first)), 1.0)
