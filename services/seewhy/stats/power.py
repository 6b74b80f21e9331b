"""Power, sample size and the smallest detectable effect, in the conventions of G*Power.

>>> power(Plan("interaction"), effect_size=0.25).n
34
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from typing import Any

from scipy.special import betainccinv, ncfdtr, ndtr

from seewhy.errors import InvalidInputError
from seewhy.stats import apa
from seewhy.stats.cases import check_alpha
from seewhy.stats.choices import Design
from seewhy.stats.distributions import crossing, t_critical

MAX_N = 100_000_000
_UNITS = {"regression": "f2", "independent": "d", "paired": "d_z", "correlation": "r"}


@dataclass(frozen=True)
class Plan:
    """The test that is planned. See PowerOptions in the protos; None takes the design's default."""

    design: Design | str
    alpha: float = 0.05
    groups: int | None = None
    measurements: int | None = None
    rho: float = 0.5
    epsilon: float = 1.0
    predictors: int = 1

    def __post_init__(self) -> None:
        if self.design not in set(Design):
            raise InvalidInputError(f"choose a design: {', '.join(Design)}")
        check_alpha(self.alpha)
        groups, m = self.shape
        steps = max(m - 1, 1)
        faults = {
            "--groups is too few for this design": groups < self._defaults[0],
            "--measurements is too few for this design": m < self._defaults[1],
            f"--rho must lie between {-1 / steps:.3g} and 1": not -1 / steps < self.rho < 1,
            f"--epsilon must lie from {1 / steps:.3g} to 1": not 1 / steps <= self.epsilon <= 1,
            "--predictors must be at least 1": self.predictors < 1,
        }
        for message, is_fault in faults.items():
            if is_fault:
                raise InvalidInputError(message)

    @property
    def unit(self) -> str:
        return _UNITS.get(self.design, "f")

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of groups and of measurements."""
        groups, m = self._defaults
        if self.unit != "f":
            return groups, m
        return (
            groups if self.groups is None else self.groups,
            m if self.measurements is None else self.measurements,
        )

    @property
    def _defaults(self) -> tuple[int, int]:
        has_groups = self.design in ("interaction", "between", "independent")
        return 1 + has_groups, 1 + (self.design in ("interaction", "within"))

    @property
    def least_n(self) -> int:
        return {"regression": self.predictors + 2, "correlation": 4}.get(
            self.design, self.shape[0] + 1
        )

    def settings(self) -> dict[str, Any]:
        """Those that the design uses, with defaults filled in."""
        groups, m = self.shape
        used: dict[str, Any] = {"alpha": self.alpha}
        if self.unit == "f":
            used |= {"groups": groups, "measurements": m}
            used |= {"rho": self.rho, "epsilon": self.epsilon} if m > 1 else {}
        return used | ({"predictors": self.predictors} if self.unit == "f2" else {})

    def power_at(self, effect: float, n: float) -> float:
        if self.design == "correlation":
            return _correlation_power(effect, n, self.alpha)
        df1, df2, noncentrality = self._f_test(effect, n)
        # Through the beta quantile, which keeps its digits however small alpha is.
        share = float(betainccinv(df1 / 2, df2 / 2, self.alpha))
        critical = df2 * share / (df1 * max(1 - share, 1e-300))
        miss = float(ncfdtr(df1, df2, max(noncentrality, 1e-300), critical))
        # SciPy gives NaN where the answer is too near 0 or 1 to tell from it.
        return 1 - miss if miss == miss else float(noncentrality > df1 * critical)

    def _f_test(self, effect: float, n: float) -> tuple[float, float, float]:
        """Degrees of freedom and noncentrality. A two-sided t test is an F test with df1 = 1."""
        groups, m = self.shape
        if self.design == "regression":
            return self.predictors, n - self.predictors - 1, effect * n
        if self.design in ("independent", "paired"):
            return 1, n - groups, (effect / groups) ** 2 * n
        if self.design == "between":
            return groups - 1, n - groups, effect**2 * n * m / (1 + (m - 1) * self.rho)
        contrasts = (m - 1) * self.epsilon
        df1 = contrasts * (groups - 1 if self.design == "interaction" else 1)
        return df1, contrasts * (n - groups), effect**2 * n * m * self.epsilon / (1 - self.rho)


@dataclass(frozen=True)
class Power:
    n: int
    power: float
    effect_size: float
    effect_size_name: str
    solved_for: str
    n_any: int | None
    sentence: str


def power(
    plan: Plan,
    *,
    effect_size: float | None = None,
    n: int | None = None,
    target: float | None = None,
) -> Power:
    """Finds n from the effect, the effect from n, or power from both. `target` defaults to 0.8."""
    largest = 1 if plan.unit == "r" else 1000
    if effect_size is not None:
        size = abs(effect_size) if plan.unit in ("d", "d_z", "r") else effect_size
        if not 0 < size < largest:
            raise InvalidInputError(
                f"{plan.unit} is {effect_size:g}; give a size between 0 and {largest}"
            )
    if n is not None and not plan.least_n <= n <= MAX_N:
        raise InvalidInputError(f"n is {n}; this design needs from {plan.least_n} to {MAX_N:,}")
    if None not in (effect_size, n, target):
        raise InvalidInputError("leave out one of --effect-size, --n and --power, to find it")
    goal = 0.8 if target is None else target
    if not plan.alpha < goal < 1:
        raise InvalidInputError(f"the power is {goal:g}; give one between alpha and 1, such as 0.8")

    sought, n_any = "power", None
    if n is None:
        if effect_size is None:
            raise InvalidInputError(
                "give --effect-size to find n, --n to find it, or both for power"
            )
        sought, n_any = "n", _smallest_n(plan, effect_size, goal)
        n = n_any + -n_any % plan.shape[0]
    elif effect_size is None:
        sought, effect_size = "effect_size", _smallest_effect(plan, n, goal, largest)
    reached = plan.power_at(effect_size, n)
    symbol = plan.unit.replace("2", "²")
    effect = apa.bounded(effect_size) if symbol == "r" else apa.measure(effect_size)
    groups = plan.shape[0]
    split = f" ({n // groups:,} a group)" if groups > 1 and n % groups == 0 else ""
    sentence = (
        f"A sample of N = {n:,}{split} gives power {apa.share(reached)} to detect "
        f"{_described(plan)} of {symbol} = {effect}, at {apa.level(plan.alpha)}."
    )
    return Power(n, reached, effect_size, plan.unit, sought, n_any, sentence)


def _smallest_n(plan: Plan, effect: float, goal: float) -> int:
    sizes = range(plan.least_n, MAX_N)
    index = bisect_left(sizes, goal, key=lambda n: plan.power_at(effect, n))
    if index == len(sizes):
        raise InvalidInputError(f"so small an effect needs more than {MAX_N:,} participants")
    return sizes[index]


def _smallest_effect(plan: Plan, n: int, goal: float, largest: float) -> float:
    high = largest * (1 - 1e-12)
    if plan.power_at(high, n) < goal:
        raise InvalidInputError(f"no effect reaches that power with n = {n}; give a larger n")
    logarithm = crossing(lambda x: plan.power_at(math.exp(x), n), goal, -30, math.log(high))
    return math.exp(logarithm)


def _correlation_power(r: float, n: float, alpha: float) -> float:
    """Cohen's (1988) approximation, by Fisher's z with its bias term."""
    critical = math.asinh(t_critical(n - 2, alpha) / math.sqrt(n - 2))
    z, scale = math.atanh(r) + r / (2 * (n - 1)), math.sqrt(n - 3)
    return float(ndtr((z - critical) * scale) + ndtr((-z - critical) * scale))


def _described(plan: Plan) -> str:
    groups, m = plan.shape
    repeats = f"{m} measurements correlated at {apa.bounded(plan.rho)}"
    return {
        "interaction": f"an interaction ({groups} groups, {repeats})",
        "within": f"a within effect ({repeats})",
        "between": f"a between effect ({groups} groups{f', {repeats}' * (m > 1)})",
        "regression": f"a regression ({plan.predictors} predictor{'s' * (plan.predictors > 1)})",
        "independent": "a difference between groups",
        "paired": "a paired difference",
        "correlation": "a correlation",
    }[plan.design]
