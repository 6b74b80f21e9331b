"""Independent, paired and one-sample t tests, with signed effect sizes.

>>> ttest("scores.csv", "entropy", group="condition", a="maps", b="control").sentence
>>> ttest({"pre": pre, "post": post}, a="post", b="pre", paired=True).effect_sizes
"""

import math
from dataclasses import dataclass

from scipy.special import poch

from seewhy.errors import InvalidInputError
from seewhy.stats import apa
from seewhy.stats.cases import Centred, Exclusion, check_alpha, is_noise
from seewhy.stats.data import Data
from seewhy.stats.distributions import noncentrality_interval, t_critical, t_p
from seewhy.stats.equivalence import Equivalence, equivalence
from seewhy.stats.factors import Floats
from seewhy.stats.samples import by_column, by_group


@dataclass(frozen=True)
class Sample:
    name: str
    n: int
    mean: float
    sd: float


@dataclass(frozen=True)
class TTest:
    test: str
    t: float
    df: float
    p: float
    se: float
    ci_low: float
    ci_high: float


@dataclass(frozen=True)
class EffectSize:
    name: str
    value: float
    ci_low: float | None = None
    ci_high: float | None = None


@dataclass(frozen=True)
class Comparison:
    direction: str
    samples: list[Sample]
    difference: float
    tests: list[TTest]
    effect_sizes: list[EffectSize]
    equivalence: Equivalence | None
    sentence: str
    exclusions: list[Exclusion]
    notes: list[str]


def ttest(
    data: Data,
    dv: str = "",
    *,
    group: str = "",
    a: str = "",
    b: str = "",
    paired: bool = False,
    subject: str = "",
    welch: bool = False,
    mu: float | None = None,
    bound: float | None = None,
    bound_d: float | None = None,
    alpha: float = 0.05,
    average: bool = False,
) -> Comparison:
    """Tests a minus b. See CompareMeansOptions in the protos."""
    _check(mu, bound, bound_d, alpha)
    if welch and (paired or mu is not None):
        raise InvalidInputError("Welch's test is for two independent samples; drop --welch")
    if dv and group and mu is None:
        found = by_group(data, dv, group, a, b, subject, paired, average)
    elif a and b and not (dv or group) and mu is None:
        found = by_column(data, [a, b], subject, paired)
    elif dv and mu is not None and not (group or a or b or paired):
        found = by_column(data, [dv], subject, paired)
    else:
        raise InvalidInputError(
            "give --dv with --group, or two columns as --a and --b, or --dv with --mu"
        )
    samples = [_summary(name, values, found.table) for name, values in found.values.items()]
    difference = samples[0].mean - (samples[1].mean if mu is None else mu)
    first, *second = found.values.values()
    if paired or mu is not None:
        sd = Centred.of(first - second[0]).sd if paired else samples[0].sd
        errors = {
            "paired" if paired else "one-sample": (sd / math.sqrt(len(first)), len(first) - 1.0)
        }
        _check_spread(sd, samples, found.table, paired)
    else:
        sd, errors = _independent(samples[0], samples[1], found.table)
    tests = [_test(name, difference, se, df, alpha) for name, (se, df) in errors.items()]
    sizes = _effect_sizes(difference / sd, tests[0], samples, alpha)
    tests = tests[::-1] if welch else tests
    bound = bound if bound_d is None else bound_d * sd
    return Comparison(
        f"{samples[0].name} minus {samples[1].name if mu is None else format(mu, 'g')}",
        samples,
        difference,
        tests,
        sizes,
        equivalence(difference, tests[0].se, tests[0].df, bound, alpha) if bound else None,
        _sentence(dv if group else "", samples, mu, tests[0], sizes[0], alpha),
        found.exclusions,
        found.notes,
    )


def _check(mu: float | None, bound: float | None, bound_d: float | None, alpha: float) -> None:
    check_alpha(alpha)
    if mu is not None and not abs(mu) < 1e100:
        raise InvalidInputError(f"--mu is {mu:g}; give a finite number")
    if bound is not None and bound_d is not None:
        raise InvalidInputError("give --bound or --bound-d, not both")
    for value in bound, bound_d:
        if value is not None and not 0 < value < 1e100:
            raise InvalidInputError(f"the equivalence bound is {value:g}; give a number above 0")


def _summary(name: str, values: Floats, table: str) -> Sample:
    if len(values) < 2:
        raise InvalidInputError(
            f"{table}: a t test needs two usable values of {name}, and there are {len(values)}"
        )
    centred = Centred.of(values)
    return Sample(name, len(values), centred.mean, centred.sd)


def _check_spread(sd: float, samples: list[Sample], table: str, paired: bool) -> None:
    if any(is_noise(sd**2, sample.sd**2 + sample.mean**2) for sample in samples):
        names = " and ".join(sample.name for sample in samples)
        what = f"the difference between {names} is" if paired else f"the values of {names} are"
        raise InvalidInputError(
            f"{table}: {what} constant, so there is no error variance and t is undefined"
        )


def _independent(a: Sample, b: Sample, table: str) -> tuple[float, dict[str, tuple[float, float]]]:
    """The pooled standard deviation, and each test's standard error and degrees of freedom."""
    df = a.n + b.n - 2
    sd = math.sqrt(((a.n - 1) * a.sd**2 + (b.n - 1) * b.sd**2) / df)
    _check_spread(sd, [a, b], table, paired=False)
    variance = a.sd**2 / a.n + b.sd**2 / b.n
    welch_df = 1 / sum((s.sd**2 / s.n / variance) ** 2 / (s.n - 1) for s in (a, b))
    pooled_se = sd * math.sqrt(1 / a.n + 1 / b.n)
    return sd, {"pooled": (pooled_se, df), "welch": (math.sqrt(variance), welch_df)}


def _test(name: str, difference: float, se: float, df: float, alpha: float) -> TTest:
    t, reach = difference / se, se * t_critical(df, alpha)
    return TTest(name, t, df, t_p(t, df), se, difference - reach, difference + reach)


def _effect_sizes(d: float, test: TTest, samples: list[Sample], alpha: float) -> list[EffectSize]:
    counts = [sample.n for sample in samples[: 2 if test.test == "pooled" else 1]]
    unit = math.sqrt(sum(1 / n for n in counts))
    low, high = (unit * end for end in noncentrality_interval(test.t, test.df, alpha))
    if test.test == "paired":
        a, b = samples
        d_av = (a.mean - b.mean) / math.sqrt((a.sd**2 + b.sd**2) / 2)
        return [EffectSize("d_z", d, low, high), EffectSize("d_av", d_av)]
    sizes = [EffectSize("cohens_d", d, low, high)]
    if test.test == "pooled":
        # Hedges' exact factor, Γ(df/2) / (√(df/2) Γ((df - 1)/2)).
        shrink = float(poch((test.df - 1) / 2, 0.5)) / math.sqrt(test.df / 2)
        sizes.append(EffectSize("hedges_g", shrink * d, shrink * low, shrink * high))
    return sizes


def _sentence(
    dv: str, samples: list[Sample], mu: float | None, test: TTest, size: EffectSize, alpha: float
) -> str:
    a, b, *_ = (
        *(f"{s.name} (M = {apa.measure(s.mean)}, SD = {apa.measure(s.sd)})" for s in samples),
        f"{mu or 0:g}",
    )
    if test.p < alpha:
        claim = f"for {a} was significantly {'higher' if test.t > 0 else 'lower'} than"
    else:
        claim = f"for {a} did not differ significantly from"
    return (
        f"{f'Mean {dv}' if dv else 'The mean'} {claim} {'that for ' * (mu is None)}{b}, "
        f"{'Welch ' * (test.test == 'welch')}t({apa.degrees(test.df)}) = {apa.number(test.t)}, "
        f"p {apa.share(test.p)}, {size.name.removeprefix('cohens_')} = {apa.number(size.value)}, "
        f"{apa.interval(size.ci_low or 0, size.ci_high or 0, 1 - alpha, apa.number)}."
    )
