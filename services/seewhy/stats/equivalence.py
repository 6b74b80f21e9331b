"""Two one-sided tests (Schuirmann, 1987) that a difference is smaller than a bound."""

from dataclasses import dataclass

from scipy.special import stdtr

from seewhy.stats import apa
from seewhy.stats.distributions import t_critical


@dataclass(frozen=True)
class Equivalence:
    bound: float
    t_lower: float
    p_lower: float
    t_upper: float
    p_upper: float
    df: float
    p: float
    equivalent: bool
    ci_low: float
    ci_high: float
    sentence: str


def equivalence(
    difference: float, se: float, df: float, bound: float, alpha: float = 0.05
) -> Equivalence:
    t_lower, t_upper = (difference + bound) / se, (difference - bound) / se
    p_lower, p_upper = float(stdtr(df, -t_lower)), float(stdtr(df, t_upper))
    p, t = max((p_lower, t_lower), (p_upper, t_upper))
    reach = se * t_critical(df, 2 * alpha)
    low, high = difference - reach, difference + reach
    sentence = (
        f"The difference was {'' if p < alpha else 'not '}shown to lie within "
        f"±{apa.measure(bound)}, t({apa.degrees(df)}) = {apa.number(t)}, p {apa.share(p)}, "
        f"{apa.interval(low, high, 1 - 2 * alpha)} (two one-sided tests)."
    )
    return Equivalence(
        bound, t_lower, p_lower, t_upper, p_upper, df, p, p < alpha, low, high, sentence
    )
