"""The methods on games and scores whose answers are known."""

from itertools import combinations, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from seewhy.errors import InvalidInputError
from seewhy.face import calibration, faithfulness
from seewhy.face.audit import drivers
from seewhy.face.concepts import PRESETS, borda_count
from seewhy.face.regions import DEFAULT_REGIONS, RegionSet
from seewhy.face.removal import area_weights, drops, greedy_searches, normalised
from seewhy.face.shapley import coalitions, shapley_values
from seewhy.face.types import Model, as_set

seeds = st.integers(0, 2**32 - 1)
MODEL = Model("m", "0" * 64)


def additive(effects):
    return lambda sets: 1 - (np.array(sets)[:, None] >> np.arange(len(effects)) & 1) @ effects


@given(seeds, st.integers(1, 5))
def test_with_every_coalition_the_values_are_the_mean_gain_over_all_orders(seed, count):
    rng = np.random.default_rng(seed)
    worth, expected = rng.normal(size=(2**count, 3)), np.zeros((count, 3))
    for order in (orders := list(permutations(range(count)))):
        for i, player in enumerate(order):
            expected[player] += worth[as_set(order[i + 1 :])] - worth[as_set(order[i:])]
    values = shapley_values(worth.__getitem__, range(count), 2**count, rng)
    assert values == pytest.approx(expected / len(orders))


@given(seeds, st.integers(2, 13), st.integers(0, 300))
def test_sampled_values_add_up_and_keep_to_the_budget(seed, count, samples):
    rng = np.random.default_rng(seed)
    worth = rng.normal(size=(2**count, 2))
    values = shapley_values(worth.__getitem__, range(count), samples, rng)
    assert values.sum(0) == pytest.approx(worth[0] - worth[-1])
    assert len(coalitions(count, samples, rng)) <= max(samples, 2 * count)


def test_spread_coalitions_follow_interactions_of_three_better_than_shaps_random_ones():
    import shap

    bits = np.arange(8192)[:, None] >> np.arange(13) & 1
    triples = np.array([*combinations(range(13), 3)])
    effects = np.random.default_rng(0).normal(size=(len(triples), 40))
    worth = (1 - 2 * bits)[:, triples].prod(2) @ effects
    exact = 2 / 3 * (triples[:, :, None] == np.arange(13)).any(1).T @ effects
    explainer = shap.KernelExplainer(
        lambda kept: worth[((1 - kept) @ 2 ** np.arange(13)).astype(int)], np.zeros((1, 13))
    )
    np.random.seed(0)
    theirs = explainer.shap_values(np.ones(13), nsamples=192, l1_reg=False, silent=True)
    ours = shapley_values(worth.__getitem__, range(13), 192, np.random.default_rng(0))
    assert np.abs(ours - exact).mean() < 0.75 * np.abs(theirs - exact).mean()


def test_the_exact_values_are_those_of_shap():
    import shap

    worth = np.random.default_rng(0).normal(size=(128, 4))
    explainer = shap.KernelExplainer(
        lambda kept: worth[((1 - kept) @ 2 ** np.arange(7)).astype(int)], np.zeros((1, 7))
    )
    theirs = explainer.shap_values(np.ones(7), nsamples=126, l1_reg=False, silent=True)
    ours = shapley_values(worth.__getitem__, range(7), 128, np.random.default_rng(0))
    assert ours == pytest.approx(theirs)


@given(st.lists(st.floats(-1, 1), min_size=1, max_size=13))
def test_each_side_of_a_map_adds_up_to_one_or_is_empty(numbers):
    values, scaled = np.array(numbers), normalised(np.array(numbers))
    assert scaled[values > 0].sum() == pytest.approx(float((values > 0).any()))
    assert scaled[values < 0].sum() == pytest.approx(-float((values < 0).any()))


def test_area_weights_go_as_one_over_both_areas():
    a, b = np.array([0, 1, 1, 2], np.uint8), np.array([0, 1, 1, 1], np.uint8)
    assert area_weights(a, b, [0, 1]) == pytest.approx([6 / 7, 1 / 7])


def test_a_greedy_search_keeps_its_first_small_step_and_no_step_backwards():
    score = additive(np.array([0.005, 0.3, -0.2, 0.002, 0.1]))
    lowering, raising = greedy_searches(score, range(5), 0.01, 5)
    assert [[step.region for step in steps] for steps in (lowering, raising)] == [[1, 4, 0], [2]]
    assert drops(1, lowering, range(5)) == pytest.approx([0.005, 0.3, 0, 0, 0.1])
    assert len(greedy_searches(score, range(5), 0.01, 1)[0]) == 1


def test_the_true_order_beats_chance_and_its_reverse_loses():
    effects = np.linspace(-0.1, 0.3, 9)
    gains = faithfulness.measure(additive(effects), {"true": effects, "no": -effects}, range(9), 0)
    assert min(vars(gains["true"]).values()) > 0.1
    assert max(vars(gains["no"]).values()) < -0.1


def test_borda_points_with_a_tie_and_a_hidden_region():
    photos = [{"a": 1, "b": 3, "c": 2}, {"a": 1, "c": 2}, {"a": 5, "b": 4, "c": 1}]
    assert list(borda_count(photos, "abc").items()) == [("a", 3), ("b", 3), ("c", 3)]
    assert list(borda_count(photos[:2], "abc").items()) == [("c", 3), ("b", 2), ("a", 1)]


@given(seeds, st.sampled_from([0.01, 0.05, 0.3]), st.sampled_from([1, 6]))
def test_a_threshold_keeps_to_its_rate_and_the_auc_is_scikit_learns(seed, rate, digits):
    same = np.arange(300) < 100
    scores = (np.random.default_rng(seed).normal(0, 0.12, 300) + 0.3 * same).round(digits)
    fitted = calibration.calibrate(scores, same, rate, MODEL, 32)
    reached = np.mean(scores[~same] > fitted.threshold)
    assert reached <= rate
    assert digits == 1 or reached == pytest.approx(rate, abs=0.006)
    assert reached < fitted.false_match_bound
    _, false, true = calibration.roc(scores, same)
    assert np.trapezoid(true, false) == pytest.approx(roc_auc_score(same, scores))


def test_probabilities_are_those_of_logistic_regression_and_finite_with_no_overlap():
    same = np.arange(20_000) % 4 == 0
    scores = np.random.default_rng(0).normal(0, 0.15, len(same)) + 0.3 * same
    fitted = calibration.calibrate(scores, same, 0.01, MODEL, 32)
    theirs = LogisticRegression(alpha=1e-9, tol=1e-8).fit(scores[:, None], same)
    assert fitted.probability(0.2) == pytest.approx(theirs.predict_proba([[0.2]])[0, 1], abs=0.003)
    apart = calibration.calibrate(same[:200] * 0.8, same[:200], 0.01, MODEL, 32)
    assert apart.probability(0.8) == pytest.approx(51 / 52, abs=1e-4)


def test_cross_validation_does_not_reward_a_threshold_fitted_to_noise():
    rng, same = np.random.default_rng(0), np.arange(40) < 20
    runs = [calibration.cross_validated_accuracy(rng.random(40), same) for _ in range(60)]
    assert np.mean(runs) == pytest.approx(0.5, abs=0.04)


def test_a_rate_that_the_pairs_cannot_show_is_refused():
    with pytest.raises(InvalidInputError, match="needs 1,000 usable pairs"):
        calibration.check_enough(450, 450, 0.001)


def test_a_driver_pushes_towards_the_error_more_than_usual():
    errors = [{"eye": 0.3, "nose": 0.2}, {"eye": 0.32, "nose": 0.1}]
    correct = [{"eye": 0.4, "nose": 0.0}, {"eye": 0.4, "nose": 0.0}]
    first = drivers(errors, correct, same=False)[0]
    assert (first.name, first.excess, first.standard_error) == pytest.approx(("nose", 0.15, 0.05))
    assert drivers(errors, correct, same=True)[0].name == "eye"


def test_regions_are_named_as_people_say_them():
    numbers = DEFAULT_REGIONS.numbers
    assert numbers(["Eyes"]) == numbers(["left eye", "eye_R"]) == numbers(["eye"])
    assert [len(numbers(preset)) for preset in PRESETS.values()] == [8, 8, 8]
    with pytest.raises(InvalidInputError, match="no region 'ears'; use forehead_right"):
        numbers(["ears"])


@pytest.mark.parametrize(
    "polygons", [{}, {"a": [1, 2, 2]}, {"a": [1, 2, 478]}, {"Background": [1, 2, 3]}]
)
def test_unusable_region_sets_are_refused(polygons):
    with pytest.raises(InvalidInputError, match="region"):
        RegionSet(polygons)
