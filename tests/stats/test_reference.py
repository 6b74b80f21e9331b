"""Every answer from R, to 1e-8 of its size.

Where R searched for a root and stopped early, ours must solve R's equation more closely.
"""

from functools import partial

import numpy as np
import pytest
from scipy import stats

from seewhy.errors import InvalidInputError
from seewhy.stats.anova import anova
from seewhy.stats.correlation import correlate
from seewhy.stats.measures import cosine, d_prime
from seewhy.stats.power import Plan, power
from seewhy.stats.regression import regress
from seewhy.stats.ttest import ttest

close = partial(pytest.approx, rel=1e-8, abs=0)
ANOVAS = [
    "between_2x3_balanced",
    "between_2x3_unbalanced",
    "mixed_2x2_balanced",
    "mixed_2x2_missing",
    "mixed_2x2_unbalanced",
    "mixed_2x2x2",
    "mixed_2x4_unbalanced",
    "mixed_2x7_nonspherical",
    "mixed_3x3_replicates",
    "rm_2x2",
    "rm_2x3",
    "rm_2x3_missing",
    "rm_oneway_7",
]
REGRESSIONS = ["regression_missing", "regression_multiple", "regression_simple"]
INDEPENDENT = ["t_independent_equal", "t_independent_unequal"]
TAILS = [0.025, 0.975]
OUR_NAMES = {
    "F": "f",
    "partial_eta_sq": "partial_eta_squared",
    "generalized_eta_sq": "generalized_eta_squared",
    "eps_gg": "epsilon_gg",
    "eps_hf_lecoutre": "epsilon_hf",
    "eps_hf_1976": "epsilon_hf_1976",
}


def same(value):
    return close(value) if isinstance(value, float) else value


def test_no_reference_case_is_left_out(shared):
    others = ["t_paired", "power", "cosine", "dprime", "mixed_empty_between_cell"]
    names = {path.stem for path in (shared / "reference/stats").glob("*.json")}
    assert names == {*ANOVAS, *REGRESSIONS, *INDEPENDENT, *others, "paper_statistics"}


@pytest.mark.parametrize("name", ANOVAS)
def test_anova(reference, name):
    case = reference(name)
    result = anova(case["path"], **case["design"])
    assert [e.effect for e in result.effects] == [e["effect"] for e in case["effects"]]
    for ours, theirs in zip(result.effects, case["effects"], strict=True):
        values = vars(ours) | (vars(ours.sphericity) if ours.sphericity else {})
        assert ("eps_gg" in theirs) == bool(ours.sphericity)
        for key in theirs.keys() - {"effect", "F_type2"}:
            assert values[OUR_NAMES.get(key, key)] == close(theirs[key]), (ours.effect, key)
    assert result.subject_count == case["n_subjects_used"]
    assert [e.subject for e in result.exclusions] == case["subjects_dropped"]
    assert result.averaged == (name == "mixed_3x3_replicates")
    between, within = case["design"]["between"], case["design"]["within"]
    if between:
        sizes = {"/".join(cell.levels[: len(between)]): cell.n for cell in result.cells}
        assert sizes == case["group_sizes"]
    cells = {cell.levels: cell for cell in result.cells}
    for theirs in case.get("cell_means", []):
        cell = cells[tuple(theirs[factor] for factor in between + within)]
        expected = [theirs[key] for key in ("emmean", "SE", "df", "lower.CL", "upper.CL")]
        assert [cell.mean, cell.se, cell.df, cell.ci_low, cell.ci_high] == close(expected)


def test_an_empty_cell_is_named(reference):
    case = reference("mixed_empty_between_cell")
    with pytest.raises(InvalidInputError, match="treatment = A, gender = F is empty"):
        anova(case["path"], **case["design"])


def assert_same_test(ours, theirs):
    expected = [theirs["t"], theirs["df"], theirs["p"], *theirs["ci95"]]
    assert [ours.t, ours.df, ours.p, ours.ci_low, ours.ci_high] == close(expected)


def assert_same_size(ours, theirs, test):
    assert ours.value == close(theirs["value"])
    assert [ours.ci_low, ours.ci_high] == pytest.approx(theirs["ci95"], abs=1e-7)
    ours_off, theirs_off = (
        np.abs(stats.nct.sf(test.t, test.df, np.multiply(ends, test.t / ours.value)) - TAILS).max()
        for ends in ([ours.ci_low, ours.ci_high], theirs["ci95"])
    )
    assert ours_off < 1e-13 and theirs_off > 1e-9


@pytest.mark.parametrize("name", INDEPENDENT)
def test_independent_t(reference, name):
    case = reference(name)
    result = ttest(case["path"], "y", group="group")
    assert (result.direction, [s.n for s in result.samples]) == (case["direction"], case["n"])
    for ours, key in zip(result.tests, ("student", "welch"), strict=True):
        assert_same_test(ours, case[key])
    for ours, key in zip(result.effect_sizes, ("cohens_d_pooled", "hedges_g"), strict=True):
        assert_same_size(ours, case[key], result.tests[0])


def test_paired_t(reference):
    case = reference("t_paired")
    result = ttest(case["path"], a="a", b="b", paired=True)
    d_z, d_av = result.effect_sizes
    assert (result.direction, d_z.name, d_av.name) == ("a minus b", "d_z", "d_av")
    assert_same_test(result.tests[0], case["result"])
    assert d_av.value == close(case["d_av"])
    assert_same_size(d_z, case["d_z"], result.tests[0])


@pytest.mark.parametrize("name", REGRESSIONS)
def test_regression_and_correlation(reference, name):
    case = reference(name)
    fit = regress(case["path"], "y", [c["term"] for c in case["coefficients"][1:]])
    assert [fit.n, fit.r_squared, fit.adjusted_r_squared, fit.f, fit.df1, fit.df2, fit.p] == close(
        [case[key] for key in ("n_used", "r_squared", "adj_r_squared", "F", "df1", "df2", "p")]
    )
    for ours, theirs in zip(fit.coefficients, case["coefficients"], strict=True):
        assert {key: getattr(ours, key) for key in theirs} == {
            key: same(value) for key, value in theirs.items()
        }
    if theirs := case.get("pearson"):
        (ours,) = correlate(case["path"], ["x", "y"]).correlations
        assert ours.r == close(theirs["r"])
        assert_same_test(ours, theirs)


def test_power_and_the_studys_sample_sizes(reference):
    case = reference("power")
    for design, effect, paper_n in ("interaction", 0.25, 34), ("regression", 0.15, 55):
        plan, theirs = Plan(design), case[design]
        assert power(plan, effect_size=effect).n == theirs["n"] == paper_n
        assert power(plan, effect_size=effect, target=0.92).n == theirs["n_if_power_92"]
        for n, expected in theirs["power_at"].items():
            assert power(plan, effect_size=effect, n=int(n)).power == close(expected)
    for row in case["interaction"]["n_by_rho"]:
        found = power(Plan("interaction", rho=row["rho"]), effect_size=0.25)
        assert (found.n_any, found.n) == (row["n_any"], row["n_equal_groups"])
    independent = case["t_independent"]
    found = power(Plan("independent"), effect_size=0.5, n=68)
    assert found.power == close(independent["power_34_per_group"])
    assert power(Plan("independent"), effect_size=0.5).n == 2 * np.ceil(independent["n_per_group"])


def test_roots_that_r_searched_for(reference):
    case = reference("power")
    found = power(Plan("interaction"), n=68)
    assert found.effect_size == close(case["interaction"]["smallest_f_at_68"])
    # We give whole participants. R's fractions are within its own tolerance, of 1.2e-4.
    for plan, effect, n in (
        (Plan("regression"), 0.15, case["regression"]["pwr_f2_test_n"]),
        (Plan("independent"), 0.5, 2 * case["t_independent"]["n_per_group"]),
    ):
        assert plan.power_at(effect, n - 1.2e-4) < 0.8 < plan.power_at(effect, n + 1.2e-4)


def test_d_prime(reference):
    corrections = {"uncorrected": "none", "loglinear": "log-linear", "half_count": "half-count"}
    for case in reference("dprime")["cases"]:
        counts = [case[key] for key in ("hits_clicked", "n_hits", "misses_clicked", "n_misses")]
        for key, correction in corrections.items():
            expected = np.nan if case[key] is None else case[key]
            assert float(d_prime(*counts, correction)) == close(expected, nan_ok=True)


def test_cosine(reference):
    for case in reference("cosine")["cases"]:
        assert cosine(case["a"], case["b"]) == same(case["cosine"])
