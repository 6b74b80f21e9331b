"""t tests, equivalence, regression, correlation, Holm's correction and power."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from seewhy.errors import InvalidInputError
from seewhy.stats import apa
from seewhy.stats.anova import anova
from seewhy.stats.correlation import correlate
from seewhy.stats.holm import holm, holm_table
from seewhy.stats.power import Plan, power
from seewhy.stats.regression import regress
from seewhy.stats.ttest import ttest

PAIRS = {"id": [*"pqrs"], "a": [1, 2, 4, 8], "b": [2, 2, 7, 9], "same": [0.1] * 4}


@given(st.integers(0, 999), st.integers(2, 30), st.sampled_from(["pooled", "welch", "paired"]))
def test_t_and_equivalence_equal_scipys(seed, n, kind):
    a, b = np.random.default_rng(seed).normal([[0], [0.5]], [[1], [3]], (2, n))
    asked = {"paired": kind == "paired", "welch": kind == "welch", "bound": 1.5}
    ours, turned = (ttest({"a": a, "b": b}, a=x, b=y, **asked) for x, y in ("ab", "ba"))

    def theirs(shift, side):
        if kind == "paired":
            return stats.ttest_rel(a + shift, b, alternative=side)
        return stats.ttest_ind(a + shift, b, equal_var=kind == "pooled", alternative=side)

    test, size, both = ours.tests[0], ours.effect_sizes[0], theirs(0, "two-sided")
    assert (test.t, test.p, test.ci_low, test.ci_high) == pytest.approx(
        (*both, *both.confidence_interval())
    )
    sides = theirs(1.5, "greater").pvalue, theirs(-1.5, "less").pvalue
    assert (ours.equivalence.p_lower, ours.equivalence.p_upper) == pytest.approx(sides)
    interval = ours.equivalence.ci_low, ours.equivalence.ci_high
    assert ours.equivalence.equivalent == (max(sides) < 0.05) == (max(map(abs, interval)) < 1.5)
    assert size.ci_low < size.value < size.ci_high
    assert turned.effect_sizes[0].ci_high == pytest.approx(-size.ci_low)


def test_a_long_table_pairs_by_subject_not_by_order():
    long = {"id": [*"pqrs", *"srqp"], "time": [*"aaaabbbb"], "y": PAIRS["a"] + PAIRS["b"][::-1]}
    result = ttest(long, "y", group="time", subject="id", paired=True)
    assert result.tests == ttest(PAIRS, a="a", b="b", paired=True).tests
    assert result.tests[0].p == pytest.approx(
        anova(long, "y", subject="id", within="time").effects[0].p
    )
    with pytest.raises(InvalidInputError, match="the test paired"):
        ttest(long, "y", group="time", subject="id")


def test_two_of_three_groups():
    long = {"g": [*"aaaaccbbbb"], "y": [*PAIRS["a"], 50, 60, *PAIRS["b"]]}
    assert ttest(long, "y", group="g", a="B", b="a").tests == ttest(PAIRS, a="b", b="a").tests
    with pytest.raises(InvalidInputError, match=r"g has 3 \(a, c, b\); choose them"):
        ttest(long, "y", group="g")


def test_a_bound_in_standard_deviations():
    result = ttest(PAIRS, "a", mu=3, bound_d=0.5)
    assert result.equivalence.bound == pytest.approx(0.5 * np.std(PAIRS["a"], ddof=1))
    assert result.tests[0].p == pytest.approx(stats.ttest_1samp(PAIRS["a"], 3).pvalue)


def test_the_paired_sentence_names_its_effect_size(reference):
    result = ttest(reference("t_paired")["path"], a="a", b="b", paired=True)
    assert result.sentence == (
        "The mean for a (M = 0.75, SD = 1.79) was significantly lower than that for b "
        "(M = 2.33, SD = 2.00), t(9) = -4.06, p = .003, d_z = -1.28, 95% CI [-2.12, -0.41]."
    )


def test_a_repeated_subject_is_listed_or_refused():
    twice = {name: [*values, values[0]] for name, values in PAIRS.items()}
    fit = regress(twice, "a", "b", subject="id")
    assert (fit.f, fit.exclusions[0].subject) == (regress(PAIRS, "a", "b").f, "p")
    with pytest.raises(InvalidInputError, match="id p has different values on rows 1, 5"):
        correlate(twice | {"a": [1, 2, 4, 8, 3]}, ["a", "b"], subject="id")


@pytest.mark.parametrize(
    ("last", "message"),
    [("Mean,2.33,4", "line 5 begins with 'Mean'"), (",7,12", "line 5 has no id, and the sum")],
)
def test_a_row_of_totals_is_not_a_case(tmp_path, last, message):
    (path := tmp_path / "t.csv").write_text(f"id,x,y\np,1,3\nq,2,7\nr,4,2\n{last}\n")
    with pytest.raises(InvalidInputError, match=message):
        regress(path, "y", "x")


def test_a_test_of_the_total_score_is_a_test(tmp_path):
    (path := tmp_path / "t.csv").write_text("scale,p\nverbal,.01\nTotal,.04\n")
    assert [test.p_holm for test in holm_table(path).tests] == [0.02, 0.04]


def test_a_perfect_correlation_has_no_t():
    (pair,) = correlate({"x": [0.1, 0.2, 0.7, 0.9], "y": [-1, -2, -7, -9]}, ["x", "y"]).correlations
    assert (pair.r, pair.t, pair.p) == (-1, None, 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ttest(PAIRS, "same", mu=0), "values of same are constant"),
        (lambda: ttest({"a": [0.1, 0.3], "b": [0.2, 0.4]}, a="a", b="b", paired=True), "constant"),
        (lambda: ttest({"a": [1, None], "b": [1, 2]}, a="a", b="b"), "two usable values of a"),
        (lambda: ttest(PAIRS, a="a", b="b", subject="id"), "not independent; give --paired"),
        (lambda: ttest(PAIRS, a="a", b="b", bound=0), "bound is 0"),
        (lambda: regress(PAIRS, "a", "same"), "same is constant"),
        (lambda: regress(PAIRS, "a", "id"), "column id: 'p' is not a number"),
        (lambda: regress(PAIRS | {"c": [4, 4, 14, 18]}, "a", ["b", "c"]), "c follows from"),
        (lambda: regress(PAIRS | {"c": [0.1, 0.2, 0.4, 0.8]}, "a", "c"), "give a exactly"),
        (lambda: regress(PAIRS, "a", ["b", "b"]), "given twice"),
        (lambda: correlate(PAIRS, ["a", "same"]), "same is constant"),
        (lambda: power(Plan("paired"), effect_size=0), "d_z is 0"),
        (lambda: power(Plan("paired"), effect_size=1e-9), "needs more than"),
        (lambda: power(Plan("paired"), effect_size=1, target=80), "such as 0.8"),
        (lambda: power(Plan("paired")), "give --effect-size"),
        (lambda: power(Plan("within", rho=1), n=9), "--rho must lie"),
    ],
)
def test_what_cannot_be_tested_is_explained(call, message):
    with pytest.raises(InvalidInputError, match=message):
        call()


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_holm_equals_its_definition(p):
    ranked = sorted(p)
    steps = [(q, (len(p) - rank) * q) for rank, q in enumerate(ranked)]
    assert holm(p).tolist() == [min(1, max(s for q, s in steps if q <= own)) for own in p]


@pytest.mark.parametrize("design", ["interaction", "within", "between"])
def test_power_is_the_share_of_simulated_studies_that_succeed(design):
    group, time = np.array([-1, 1])[:, None, None], np.array([-1, 0, 1])
    pattern = {"interaction": group * time, "within": time, "between": group}[design]
    random, shape = np.random.default_rng(1), (20_000, 2, 10)  # studies, groups, people
    y = random.normal(0, 0.3**0.5, (*shape, 1)) + random.normal(0, 0.7**0.5, (*shape, 3))
    y += 0.3 * pattern / pattern.std()
    means = y.mean(axis=3, keepdims=True)
    scores, df1, df2 = (means, 1, 18) if design == "between" else (y - means, 2, 36)
    cells = scores.mean(axis=2, keepdims=True)
    overall = cells.mean(axis=1, keepdims=True)
    effect = np.broadcast_to(overall if design == "within" else cells - overall, scores.shape)
    f = np.divide(*(np.square(part).sum(axis=(1, 2, 3)) for part in (effect, scores - cells)))
    successes = f * df2 / df1 > stats.f.isf(0.05, df1, df2)
    expected = power(Plan(design, groups=2, measurements=3, rho=0.3), effect_size=0.3, n=20).power
    assert successes.mean() == pytest.approx(expected, abs=0.012)


def test_cohens_sample_sizes():
    assert power(Plan("correlation"), effect_size=0.3).n == 85
    assert power(Plan("paired"), effect_size=0.5).n == 34
    assert power(Plan("between", groups=3), effect_size=0.25).n == 159


@given(
    st.sampled_from(["interaction", "regression", "independent", "paired", "correlation"]),
    st.floats(0.02, 0.6),
    st.floats(0.5, 0.99),
)
def test_the_three_questions_of_power_agree(design, effect, target):
    plan = Plan(design)
    n = power(plan, effect_size=effect, target=target).n_any
    assert plan.power_at(effect, n - 1) < target <= plan.power_at(effect, n)
    found = power(plan, n=n, target=target)
    assert found.power == pytest.approx(target) and found.effect_size <= effect * (1 + 1e-9)


def test_apa_numbers():
    assert [apa.share(p) for p in (0.0004, 0.0504, 1)] == ["< .001", "= .050", "> .999"]
    assert [apa.number(-0.001), apa.bounded(-0.5), apa.bounded(0.999)] == ["0.00", "-.50", "1.00"]
    assert [apa.measure(0.00123), apa.degrees(66)] == ["0.0012", "66"]
