"""exp, log, digamma and log-gamma on `Lanes`, within about 1e-13. libm's do not vectorise."""

import math

from seewhy.gaze.kernels.lanes import (
    Lanes,
    biased_exponent,
    larger,
    low_bits_as_exponent,
    step,
)

# Weights never fall below exp(-150), so no normaliser is zero and no product of four is subnormal.
LOG_FLOOR = -150.0

_LN2 = math.log(2.0)
_BIASED_ZERO = 2.0**52 + 1023.0
_HALF_LN_2PI = 0.5 * math.log(2.0 * math.pi)


@step
def exp(x: Lanes) -> Lanes:
    """exp(max(x, LOG_FLOOR)), for x below 700."""
    x = larger(x, LOG_FLOOR)
    biased = x * (1.0 / _LN2) + _BIASED_ZERO  # The sum has no room for a fraction, so it rounds.
    r = x - (biased - _BIASED_ZERO) * _LN2
    r2 = r * r
    even = 1 / 2 + r2 * (1 / 24 + r2 * (1 / 720 + r2 * (1 / 40320 + r2 * (1 / 3628800))))
    odd = 1 / 6 + r2 * (1 / 120 + r2 * (1 / 5040 + r2 * (1 / 362880 + r2 * (1 / 39916800))))
    return (1.0 + r + r2 * (even + r * odd)) * low_bits_as_exponent(biased)


@step
def log(x: Lanes) -> Lanes:
    """The logarithm of a positive x: of its power of two, plus a series for the rest."""
    biased = biased_exponent(x * math.sqrt(2.0))
    power = low_bits_as_exponent(biased)
    s = (x - power) / (x + power)
    s2 = s * s
    s4 = s2 * s2
    even = 2.0 + s4 * (2 / 5 + s4 * (2 / 9 + s4 * (2 / 13 + s4 * (2 / 17))))
    odd = 2 / 3 + s4 * (2 / 7 + s4 * (2 / 11 + s4 * (2 / 15)))
    return (biased - _BIASED_ZERO) * _LN2 + s * (even + s2 * odd)


@step
def digamma_and_log_gamma(x: Lanes) -> tuple[Lanes, Lanes]:
    """Both functions of a positive x, by Stirling's series at x + 6 and the recurrence back."""
    z = x + 6.0
    u = x * (x + 5.0)
    rising = u * (u + 4.0) * (u + 6.0)  # x (x + 1) ... (x + 5)
    rising_slope = (2.0 * x + 5.0) * (24.0 + u * (20.0 + 3.0 * u))
    reciprocal = 1.0 / (z * rising)
    w = reciprocal * rising
    w2 = w * w
    log_z = log(z)

    tail = 1 / 240 - w2 * (1 / 132 - w2 * (691 / 32760 - w2 * (1 / 12)))
    series = 1 / 12 - w2 * (1 / 120 - w2 * (1 / 252 - w2 * tail))
    digamma = log_z - 0.5 * w - w2 * series - rising_slope * reciprocal * z

    tail = 1 / 1680 - w2 * (1 / 1188 - w2 * (691 / 360360 - w2 * (1 / 156)))
    series = 1 / 12 - w2 * (1 / 360 - w2 * (1 / 1260 - w2 * tail))
    return digamma, (z - 0.5) * log_z - z + _HALF_LN_2PI + w * series - log(rising)
