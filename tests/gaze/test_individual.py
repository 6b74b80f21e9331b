from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from seewhy.cancellation import cancelled_when
from seewhy.errors import CancelledError, InvalidInputError
from seewhy.gaze.entropy import ModelEntropy, all_entropies
from seewhy.gaze.hmm import Hmm
from seewhy.gaze.individual import FitOptions, Region, best_fit, fit_fixed_regions, fit_hmm
from seewhy.gaze.likelihood import log_likelihoods
from seewhy.gaze.prior import Prior
from seewhy.gaze.trials import Trials

TRUTH = Hmm(
    np.array([0.8, 0.1, 0.1]),
    np.array([[0.2, 0.7, 0.1], [0.1, 0.2, 0.7], [0.7, 0.1, 0.2]]),
    np.array([[200.0, 150], [600, 180], [400, 450]]),
    np.tile(np.eye(2) * 30**2, (3, 1, 1)),
)
QUICK = FitOptions(range(1, 5), 16)


def simulated(trials=40, length=12):
    return Trials.of(TRUTH.sample(trials, length, np.random.default_rng(0)))


@pytest.mark.parametrize("learn_prior", [False, True])
def test_a_planted_model_is_recovered_in_viewing_order(learn_prior):
    fit = fit_hmm(simulated(), options=FitOptions(range(1, 7), 24, learn_prior))
    assert fit.hmm.states == 3
    assert_allclose(fit.hmm.means, TRUTH.means, atol=8)
    assert_allclose(fit.hmm.transitions, TRUTH.transitions, atol=0.1)
    assert fit.occupancy.sum() == pytest.approx(480)


def test_neither_empty_nor_repeated_states_earn_a_larger_model():
    blob = Trials.of([np.random.default_rng(0).normal(300, 50, (20, 2))])
    prior = Prior.from_fixations(blob.points, 4)
    assert fit_hmm(blob, prior).hmm.states == 1
    # Learning can make all ten states the same Gaussian, with the bound of one.
    learned = fit_hmm(blob, prior, FitOptions(learn_prior=True)).pruned()
    assert len(np.unique((learned.covariances / 100).round(), axis=0)) == learned.states < 10


def test_learning_finds_the_scale_that_a_poor_prior_lacks():
    fixed, learned = (
        fit_hmm(simulated(), Prior.toolbox(), FitOptions(range(3, 4), 16, learn))
        for learn in (False, True)
    )
    assert learned.bound > fixed.bound + 20
    assert learned.prior.scatter[0] / learned.prior.dof == pytest.approx(900, rel=0.2)


def test_parts_of_the_range_give_the_result_of_the_whole():
    trials = simulated(4)
    parts = [fit_hmm(trials, None, replace(QUICK, states=range(k, k + 1)), 7) for k in QUICK.states]
    whole, joined = fit_hmm(trials, None, QUICK, 7), best_fit(parts)
    assert whole.bounds == joined.bounds
    assert (whole.hmm.means == joined.hmm.means).all()


@given(st.floats(-5e4, 5e4), st.floats(-5e4, 5e4))
def test_moving_the_fixations_moves_the_model(dx, dy):
    trials = simulated(3)
    here, there = (
        fit_hmm(replace(trials, points=trials.points + d), None, QUICK) for d in (0, (dx, dy))
    )
    assert there.bound == pytest.approx(here.bound, abs=1e-5)
    assert_allclose(there.hmm.means - (dx, dy), here.hmm.means, atol=1e-3)


def test_fixed_regions_keep_their_place_and_count_the_moves():
    regions = [Region(100, 100, 80, 40), Region(500, 100, 80, 40), Region(300, 500, 80, 40)]
    left, right = (100, 100), (500, 100)
    fit = fit_fixed_regions(Trials.of([[right, left, right, right]]), regions, Prior.toolbox())
    assert fit.hmm.means.tolist() == [[100, 100], [500, 100], [300, 500]]
    assert_allclose(fit.hmm.covariances[0], np.diag([400, 100]))
    assert_allclose(fit.hmm.start, np.array([0.1, 1.1, 0.1]) / 1.3)
    assert_allclose(fit.hmm.transitions[1], np.array([1.1, 1.1, 0.1]) / 2.3)


def test_pruning_renormalises():
    fit = fit_hmm(simulated(), options=FitOptions(range(6, 7), 32))
    assert (fit.hmm.states, fit.pruned().states) == (6, 3)
    assert_allclose(fit.pruned().transitions.sum(axis=1), 1)
    assert fit.pruned(least=1e9).states == 1


coordinates = st.sampled_from([0.0, 1e-9, 300.0, 300.0, 301.0, -3270.0, 1e6, -1e6])


@given(
    st.sampled_from([2, 3]).flatmap(
        lambda dims: st.lists(
            st.lists(st.tuples(*[coordinates] * dims), min_size=1, max_size=6),
            min_size=1,
            max_size=3,
        )
    ),
    st.booleans(),
    st.booleans(),
)
def test_lone_identical_and_far_fixations_give_a_sound_model(sequences, learn_prior, toolbox):
    trials = Trials.of(sequences)
    prior = Prior.toolbox(trials.points.shape[1]) if toolbox else None
    fit = fit_hmm(trials, prior, FitOptions(range(1, 5), 8, learn_prior))
    assert np.isfinite(list(fit.bounds.values())).all()
    assert fit.occupancy.sum() == pytest.approx(len(trials.points))
    assert np.linalg.eigvalsh(fit.hmm.covariances).min() > 0
    assert np.isfinite(all_entropies(fit.pruned(), trials, 3, np.random.default_rng(0), 20)).all()


def test_a_stray_point_does_not_widen_the_default_prior():
    points = simulated().points
    stray = Prior.from_fixations(np.vstack([points, [(9e5, 9e5)]]))
    assert_allclose(stray.scatter, Prior.from_fixations(points).scatter, rtol=0.1)


def test_likelihood_survives_far_points_and_impossible_moves():
    stuck = replace(TRUTH, start=np.array([1.0, 0, 0]), transitions=np.eye(3))
    far = log_likelihoods(stuck, Trials.of([[(200, 150), (30_200, 150)]]))[0]
    assert far == pytest.approx(-0.5 * 1000**2 - 2 * np.log(2 * np.pi * 900))


def test_entropies_of_separate_regions_are_the_chain_plus_the_regions():
    model, region = ModelEntropy.of(TRUTH), np.log(2 * np.pi * np.e * 900)
    start, move = (-(p * np.log(p)).sum() for p in (TRUTH.start, TRUTH.transitions[0]))
    assert model.marginal(1) == pytest.approx(region + start, abs=1e-6)
    assert model.conditional() == pytest.approx(region + move, abs=1e-6)
    assert model.mutual_information() == pytest.approx(np.log(3) - move, abs=1e-6)
    sequence = model.sequence(5, np.random.default_rng(0), 20_000)
    assert sequence == pytest.approx(5 * region + start + 4 * move, abs=0.06)


def test_one_region_has_the_entropies_of_two_copies_of_it():
    trials, rng = simulated(2), np.random.default_rng(0)
    one, two = (
        all_entropies(TRUTH.select(np.array(s)), trials, 4, rng, 20_000) for s in ([0], [0, 0])
    )
    assert_allclose(one[:-1], two[:-1], atol=1e-9)
    assert one[-1] == pytest.approx(two[-1], abs=0.05)


def test_the_long_run_of_a_periodic_chain():
    swinging = replace(TRUTH.select(np.arange(2)), transitions=np.array([[0.0, 1], [1, 0]]))
    assert_allclose(swinging.state_probabilities(), [0.5, 0.5])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Trials.of([]), "no fixations"),
        (lambda: Trials.of([[(1, np.nan)]]), "missing value"),
        (lambda: Trials.of([[(1, 2)], [(1, 2, 3)]]), "every trial"),
        (lambda: FitOptions(range(3)), "within 1-30"),
        (lambda: FitOptions(restarts=0), "restarts"),
        (lambda: Prior((0, 0), (1, 1), dof=1), "dof above 1"),
        (lambda: Region(0, 0, 0, 5), "positive width"),
        (lambda: fit_hmm(simulated(1), Prior.toolbox(3)), "3 coordinates"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(InvalidInputError, match=message):
        make()


def test_a_fit_can_be_cancelled():
    with cancelled_when(lambda: True), pytest.raises(CancelledError):
        fit_hmm(simulated())
