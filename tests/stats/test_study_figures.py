"""The statistics that the study printed, from made-up data with its F, t and r."""

import math

import numpy as np
import pytest

from seewhy.stats.anova import anova
from seewhy.stats.correlation import correlate
from seewhy.stats.regression import regress
from seewhy.stats.ttest import ttest


def noise(n):
    """Mean 0 and standard deviation 1."""
    values = np.arange(n) - (n - 1) / 2
    return values / values.std(ddof=1)


def related(r, n):
    other = noise(n) ** 2
    other = (other - other.mean()) / other.std(ddof=1)
    return {"x": noise(n), "y": r * noise(n) + math.sqrt(1 - r * r) * other}


def from_f(given, label):
    n = given["df2"] + (1 if "by-image" in label else 2)
    shift = math.sqrt(given["F"] / n)
    if "by-image" in label:
        group, change, name = np.zeros(n), noise(n) + shift, "time"
    else:
        group, name = np.repeat([1, -1], n // 2), "time" if "time" in label else "group:time"
        change = np.tile(noise(n // 2), 2) + shift * (1 if name == "time" else group)
    if "groups differ" in label:
        effect = anova({"y": change, "group": group}, "y", between="group").effect("group")
    else:
        table = {
            "id": np.tile(np.arange(n), 2),
            "group": np.tile(group, 2),
            "time": np.repeat(["pre", "post"], n),
            "y": np.concatenate([noise(n), noise(n) + change]),
        }
        between = ["group"] * bool(group.any())
        effect = anova(table, "y", subject="id", between=between, within="time").effect(name)
    assert (effect.f, effect.df2) == (pytest.approx(given["F"]), given["df2"])
    return {"p": effect.p, "partial_eta_sq": effect.partial_eta_squared}


def from_t(given, _):
    n, paired = given.get("n") or given["n1"], "n" in given
    shift = given["t"] * math.sqrt((1 if paired else 2) / n)
    b = noise(n) * (2 if paired else 1)
    result = ttest({"a": b + noise(n) * paired + shift, "b": b}, a="a", b="b", paired=paired)
    assert (result.tests[0].t, result.tests[0].df) == pytest.approx((given["t"], given["df"]))
    return {"p": result.tests[0].p, "d_z" if paired else "d": result.effect_sizes[0].value}


def from_regression(given, _):
    r = given["sign"] * math.sqrt(given["F"] / (given["F"] + given["df2"]))
    fit = regress(related(r, given["df2"] + 2), "y", "x")
    assert fit.f == pytest.approx(given["F"])
    rounded = regress(related(math.sqrt(round(fit.r_squared, 2)), fit.n), "y", "x")
    beta = fit.coefficients[1].beta
    return {"p": fit.p, "r_squared": fit.r_squared, "beta": beta, "F_from_r_squared": rounded.f}


def from_r(given, _):
    return {"p": correlate(related(given["r"], given["df"] + 2), ["x", "y"]).correlations[0].p}


METHODS = {
    "F": from_f,
    "t_independent": from_t,
    "t_paired": from_t,
    "regression": from_regression,
    "pearson": from_r,
}


def could_be_printed(printed, values):
    if printed.startswith("<"):
        return min(values) < float(printed[1:])
    half_a_digit = 0.5 / 10 ** len(printed.partition(".")[2])
    return min(values) - half_a_digit <= float(printed) <= max(values) + half_a_digit


def test_every_printed_statistic_is_reproduced_but_one_misprint(reference):
    misprints = []
    for case in reference("paper_statistics")["cases"]:
        given, method = case["input"], METHODS[case["kind"]]
        key = next(key for key in "Ftr" if key in given)
        half_a_digit = 0.0005 if key == "r" else 0.005
        ours, *ends = (
            method(given | {key: given[key] + step * half_a_digit}, case["label"])
            for step in (0, -1, 1)
        )
        for check in case["checks"]:
            name = check["quantity"]
            assert ours[name] == pytest.approx(check["computed"], rel=1e-8, abs=0), case["label"]
            values = [end[name] for end in ends]
            if name != "F_from_r_squared" and not could_be_printed(check["printed"], values):
                misprints.append((check["printed"], round(ours[name], 3)))
    assert misprints == [(".375", 0.357)]
