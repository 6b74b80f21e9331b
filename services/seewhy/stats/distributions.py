"""Tail areas and quantiles. They come from scipy.special, which loads far sooner than stats."""

from collections.abc import Callable

from scipy.special import fdtrc, nctdtr, ndtr, stdtr, stdtrit


def f_p(f: float, df1: float, df2: float) -> float:
    return float(fdtrc(df1, df2, f))


def t_p(t: float, df: float) -> float:
    """Two-sided."""
    return 2 * float(stdtr(df, -abs(t)))


def t_critical(df: float, alpha: float) -> float:
    """Two-sided."""
    return -float(stdtrit(df, alpha / 2))


def noncentrality_interval(t: float, df: float, alpha: float) -> tuple[float, float]:
    """The noncentralities under which `t` lies at the two edges of the central 1 - alpha."""
    spread = (1 + t * t / (2 * df)) ** 0.5

    def lower(t: float) -> float:
        def tail(shift: float) -> float:
            # SciPy gives NaN far out in the tails, where the normal curve tells which one it is.
            area = float(nctdtr(df, -shift, -t))
            return area if area == area else float(ndtr((shift - t) / spread))

        return crossing(tail, alpha / 2, t - 10 * spread, t + spread)

    return lower(t), -lower(-t)


def crossing(rising: Callable[[float], float], level: float, low: float, high: float) -> float:
    """Where a rising function reaches a level, by bisection."""
    for _ in range(48):
        middle = (low + high) / 2
        low, high = (middle, high) if rising(middle) < level else (low, middle)
    return (low + high) / 2
