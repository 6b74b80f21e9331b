from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seewhy.errors import InvalidInputError, LimitError
from seewhy.stats.anova import anova

MIXED = {"subject": "id", "between": "group", "within": "time"}
HEADER = "id,group,time,y\n"
ROWS = [
    f"{name},{'ab'[n // 3]},{time},{(3 * n * n + 5 * t * n + t) % 11}\n"
    for n, name in enumerate(["007", "7", "c", "d", "e", "f"])
    for t, time in enumerate(["pre", "post"])
]


@pytest.fixture
def run(tmp_path):
    def run(rows, **options):
        (tmp_path / "t.csv").write_text(HEADER + "".join(rows))
        return anova(tmp_path / "t.csv", "y", **MIXED | options)

    return run


def ratios(result):
    return {effect.effect: effect.f for effect in result.effects}


def made_up(between, within, seed):
    """Unequal groups, with these numbers of levels."""
    random, rows = np.random.default_rng(seed), []
    for group in product(*map(range, between)):
        for n in range(random.integers(3, 6)):
            rows += [(f"{group}{n}", *group, *cell) for cell in product(*map(range, within))]
    design = {"between": list("abc"[: len(between)]), "within": list("uvw"[: len(within)])}
    table = pd.DataFrame(rows, columns=["id", *design["between"], *design["within"]])
    return table.assign(y=random.normal(size=len(table))), design


def plain_ss(table, factors):
    """Type III by definition: what the fit loses without a term's sum-coded columns."""
    coded = {f: np.eye(table[f].nunique())[table[f]] for f in factors}
    coded = {f: columns[:, :-1] - columns[:, -1:] for f, columns in coded.items()}
    terms = {}
    for term in (c for size in range(len(factors) + 1) for c in combinations(factors, size)):
        terms[":".join(term)] = np.ones((n := len(table), 1))
        for f in term:
            both = terms[":".join(term)][:, :, None] * coded[f][:, None]
            terms[":".join(term)] = both.reshape(n, -1)

    def error(without):
        columns = np.hstack([value for name, value in terms.items() if name != without])
        return np.linalg.lstsq(columns, table["y"])[1][0]

    return {name: error(name) - error(None) for name in terms if name}


levels = st.lists(st.integers(2, 3), max_size=3)


@given(levels, levels, st.integers(0, 99))
def test_sums_of_squares_equal_those_of_model_comparison(between, within, seed):
    between, within = between or [2], within[: 4 - len(between or [2])]
    table, design = made_up(between, within, seed)
    result = anova(table, "y", subject="id", **design)
    expected = plain_ss(table, design["between"] + design["within"])
    assert {e.effect: e.ss for e in result.effects} == pytest.approx(expected, abs=1e-9)


@given(st.integers(0, 99), st.sampled_from([1e-30, -2, 1e30]), st.sampled_from([0, 1e6]))
def test_order_units_and_origin_do_not_matter(seed, scale, shift):
    table, design = made_up([2], [3], seed)
    moved = table.assign(y=(table["y"] + shift) * scale).sample(frac=1, random_state=seed)
    first, second = (anova(t, "y", subject="id", **design) for t in (table, moved))
    assert ratios(second) == pytest.approx(ratios(first), rel=1e-6)
    assert vars(second.effects[1].sphericity) == pytest.approx(vars(first.effects[1].sphericity))


def test_without_an_effect_one_test_in_twenty_is_significant():
    random, people = np.random.default_rng(0), np.repeat(np.arange(68), 2)
    design = {"id": people, "group": people < 24, "time": [0, 1] * 68}
    samples = (random.normal(size=68)[people] + random.normal(size=136) for _ in range(1000))
    p = [anova(design | {"y": y}, "y", **MIXED).effect("group:time").p for y in samples]
    assert 0.035 < np.mean(np.less(p, 0.05)) < 0.065


@pytest.mark.parametrize("kind", ["object", "category", "string"])
def test_any_kind_of_column_will_do(run, kind):
    table = pd.DataFrame([row.strip().split(",") for row in ROWS], columns=HEADER[:-1].split(","))
    table.loc[len(table)] = [pd.NA, "a", "pre", "1"]
    result = anova(table.astype(kind), "y", **MIXED)
    assert ratios(result) == ratios(run(ROWS))
    assert [e.reason for e in result.exclusions] == ["no id on row 13"]


def test_the_type_of_sums_of_squares_is_stated(reference):
    case = reference("mixed_2x2_unbalanced")
    result = anova(case["path"], **case["design"])
    assert round(result.effect("time").f, 3) == 8.104 and "Type III" in result.notes[0]


def test_trials_are_averaged_and_that_is_said(run):
    higher, lower = (
        [f"{r.rpartition(',')[0]},{int(r.split(',')[3]) + s}\n" for r in ROWS] for s in (1, -1)
    )
    result = run(higher + lower)
    assert ratios(result) == pytest.approx(ratios(run(ROWS)))
    assert result.averaged and "averaged" in result.notes[1]


@pytest.mark.parametrize("last", [[], ["f,b,post,\n"], ["f,b,post,NA\n"]])
def test_an_incomplete_participant_is_dropped_and_listed(run, last):
    result = run(ROWS[:-1] + last)
    assert ratios(result) == ratios(run(ROWS[:-2]))
    assert [(e.subject, e.reason) for e in result.exclusions] == [("f", "has no y for time = post")]


def test_a_participant_pasted_twice_counts_once(run):
    result = run(ROWS + ROWS[:2])
    assert ratios(result) == ratios(run(ROWS)) and not result.averaged
    assert [(e.subject, e.reason) for e in result.exclusions] == [
        ("007", f"line {line} repeats an earlier one") for line in (14, 15)
    ]


def test_a_second_value_is_averaged_only_on_request(run):
    with pytest.raises(InvalidInputError, match=r"007 has different values in one cell \(lines 2"):
        run([*ROWS, "007,a,pre,4\n"])
    assert ratios(run([*ROWS, "007,a,pre,4\n"], average=True)) == ratios(
        run(["007,a,pre,2\n", *ROWS[1:]])
    )


def with_values(values):
    return [f"{row.rpartition(',')[0]},{value}\n" for row, value in zip(ROWS, values, strict=True)]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (with_values([0.1] * 12), {}, r"y is constant \(0.1\)"),
        (with_values([n / 10 for n in range(12)]), {}, "changes with time by the same amount"),
        (with_values([*range(11), "slow"]), {}, "line 13, column y: 'slow' is not a number"),
        (with_values([""] * 12), {}, "no row with a value of y"),
        ([*ROWS, "007,b,pre,1\n"], {}, "id 007 has both group = "),
        ([*ROWS, "g,A,pre,1\n"], {}, "group has both 'a' and 'A'"),
        (ROWS[:6], {}, "group has only the level 'a'"),
        (ROWS[:6] + ROWS[6::2], {}, "the cell group = b is empty"),
        (ROWS[4:8], {}, "no group has two complete subjects"),
        (ROWS, {"between": "time", "within": "group"}, "has both time = "),
        (ROWS, {"between": (), "within": "group"}, "no id has a value in every cell"),
        (ROWS, {"between": "time"}, "time is given twice"),
        (ROWS, {"subject": ""}, "needs --subject"),
        (ROWS, {"alpha": 5}, "alpha is 5"),
        ([], {}, "no rows under its header"),
    ],
)
def test_what_cannot_be_tested_is_explained(run, rows, options, message):
    with pytest.raises(InvalidInputError, match=message):
        run(rows, **options)


def test_a_measurement_given_as_a_factor_is_refused():
    with pytest.raises(LimitError, match="labels, not ids or measurements"):
        anova({"y": np.arange(3000.0), "x": np.arange(3000)}, "y", between="x")


def test_with_fewer_subjects_than_levels_mauchlys_test_is_absent():
    table = {"id": np.repeat([1, 2], 4), "time": [*"abcd"] * 2, "y": [1, 2, 4, 3, 2, 5, 3, 9]}
    shape = anova(table, "y", subject="id", within="time").effects[0].sphericity
    assert (shape.mauchly_w, shape.epsilon_gg) == (None, pytest.approx(1 / 3))


def test_the_sentence_carries_the_correction(reference):
    case = reference("mixed_2x4_unbalanced")
    assert anova(case["path"], **case["design"]).effect("sex:age").sentence == (
        "The sex × age interaction was not significant, F(2.60, 65.04) = 2.36, p = .088, "
        "η²p = .086 (Greenhouse–Geisser ε = .87)."
    )
