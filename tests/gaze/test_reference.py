"""Against the EMHMM toolbox's own numbers: a test for each file in ../shared/reference/gaze."""

import json
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from seewhy.gaze.clustering import cluster, cluster_from, pair_bound
from seewhy.gaze.differences import ab_scale, differences, group_log_likelihoods, interaction
from seewhy.gaze.entropy import ModelEntropy, overall_entropy
from seewhy.gaze.hmm import Hmm
from seewhy.gaze.individual import FitOptions, fit_from, fit_hmm
from seewhy.gaze.likelihood import kl_divergence, log_densities, log_likelihoods
from seewhy.gaze.panel import Panel
from seewhy.gaze.prior import Prior
from seewhy.gaze.trials import Trials


@pytest.fixture
def reference(shared):
    return lambda name: json.loads((shared / f"reference/gaze/{name}.json").read_text())


def hmm_of(saved):
    return saved and Hmm(*(np.array(saved[key]) for key in ("prior", "trans", "means", "covs")))


def grid_of(rows):
    return [[hmm_of(saved) for saved in row] for row in rows]


def prior_of(options):
    scatter = np.broadcast_to(1 / np.array(options["W0"]), len(options["mu0"]))
    constants = (options[key] for key in ("beta0", "v0", "alpha0", "epsilon0"))
    return Prior(tuple(options["mu0"]), tuple(scatter), *constants)


def assert_same_model(ours, theirs, tolerance):
    for field in "start", "transitions", "means", "covariances":
        assert_allclose(getattr(ours, field), getattr(theirs, field), tolerance, tolerance)


def test_every_bound_from_a_fixed_start(reference):
    data = reference("vb_fixed_init")
    for case in data["cases"]:
        trials, mixture, output = Trials.of(case["sequences"]), case["init_gmm"], case["output"]
        start = hmm_of(mixture | {"prior": mixture["weights"], "trans": []})
        given = trials, prior_of(data["options"]), start, len(trials.points) * start.start
        steps = range(1, output["iterations"] + 1)
        trace = [fit_from(*given, max_iterations=n).bound for n in steps]
        assert_allclose(trace, output["bound_trace"], rtol=0, atol=1e-8)
        fit = fit_from(*given)
        assert fit.bound == trace[-1]
        assert_same_model(fit.hmm, hmm_of(output), 1e-8)
        assert_allclose(fit.occupancy, output["occupancy"], atol=1e-8)


@pytest.mark.parametrize("name", ["vb_faces", "vb_faces_duration", "vb_single_trial"])
def test_random_starts_reach_the_reference_bounds_on_average(reference, name):
    data = reference(name)
    fewest, most = data["options"]["K"]
    options, gains = FitOptions(range(fewest, most + 1), data["options"]["restarts"]), []
    for case in data["cases"]:
        fit = fit_hmm(Trials.of(case["sequences"]), prior_of(data["options"]), options)
        gains.append(np.array(list(fit.bounds.values())) - case["best_bound_per_K"])
        assert gains[-1][0] == pytest.approx(0, abs=1e-8)
    assert np.mean(gains) >= 0


def test_the_same_number_of_regions_and_order_where_the_optimum_is_the_same(reference):
    data, compared = reference("vb_faces"), 0
    for case in data["cases"]:
        fit = fit_hmm(
            Trials.of(case["sequences"]), prior_of(data["options"]), FitOptions(range(1, 4), 64)
        )
        assert fit.score >= max(case["score_per_K"]) - 0.2
        if fit.score < max(case["score_per_K"]) + 0.05:
            compared += 1
            assert fit.hmm.states == case["selected_K"]
            assert_allclose(fit.hmm.means, case["selected_model"]["means"], atol=4)
    assert compared >= 3


def test_learned_hyperparameters_reach_the_reference_bounds(reference):
    data, gains = reference("vb_learned_hyperparameters"), {}
    for case in data["cases"]:
        options = FitOptions(range(case["K"], case["K"] + 1), learn_prior=True)
        fit = fit_hmm(Trials.of(case["sequences"]), prior_of(data["options"]), options)
        gains[case["K"]] = fit.bound - case["model"]["bound"]
    # With more than one state the optimum depends on the path, as the file says.
    assert gains[1] >= 0
    assert np.mean(list(gains.values())) >= 0


def test_models_saved_by_matlab_are_fixed_points(reference):
    data = reference("matlab_gold_koehler")
    for case in data["cases"]:
        covariances = [np.diag(variances) for variances in case["variances_xy"]]
        saved, points = hmm_of(case | {"covs": covariances}), np.array(case["sequence"])
        shares, moves = smoothed(saved, points)
        mass = shares.sum(axis=0)
        means = shares.T @ points / mass[:, None]
        offsets = points[:, None] - means
        spreads = np.einsum("nk,nkd,nke->kde", shares, offsets, offsets) / mass[:, None, None]
        start, chain = replace(saved, means=means, covariances=spreads), np.c_[shares[0], moves]
        ours = fit_from(
            Trials.of([points]), prior_of(data["options"]), start, mass, chain, 15, 0
        ).hmm
        assert_allclose(ours.means, saved.means, rtol=0, atol=0.01)
        assert_allclose(np.diagonal(ours.covariances, 0, 1, 2), case["variances_xy"], rtol=1e-3)
        assert_allclose(ours.start, saved.start, rtol=0, atol=1e-3)
        assert_allclose(ours.transitions, saved.transitions, rtol=0, atol=1e-3)


def smoothed(hmm, points):
    densities = np.exp(log_densities(hmm, points))
    past, future = [hmm.start * densities[0]], [np.ones(hmm.states)]
    for t in range(1, len(points)):
        past.append(past[-1] @ hmm.transitions * densities[t])
        future.insert(0, hmm.transitions @ (densities[-t] * future[0]))
    past, future = np.array(past) / past[-1].sum(), np.array(future)
    return past * future + 1e-50, hmm.transitions * (past[:-1].T @ (densities * future)[1:])


def test_the_ab_scale_of_the_authors_own_analysis(reference):
    cases = reference("matlab_gold_ab_scale")["cases"]
    scale = ab_scale(np.array([[case["L_A"], case["L_B"]] for case in cases]))
    assert_allclose(scale, [case["AB"] for case in cases], rtol=1e-9)


def test_likelihoods_entropies_and_divergences(reference):
    data = reference("loglik_entropy_kl")
    hmms, people = grid_of([data["hmms"]])[0], [Trials.of(own) for own in data["sequences"]]
    for i, trials in enumerate(people):
        assert_allclose([log_likelihoods(hmm, trials) for hmm in hmms], data["loglik"][i], 1e-10)
        assert overall_entropy(hmms[i], trials) == pytest.approx(data["overall_entropy"][i], 1e-10)
        divergences = [kl_divergence(hmms[i], other, trials) for other in hmms[:10]]
        assert_allclose(divergences, data["kl"][i], atol=1e-9)

    fits, labels = group_log_likelihoods(people, hmms[10:]), np.array(data["label"]) - 1
    derived = data["derived"]
    assert_allclose(ab_scale(fits), derived["AB"], 1e-9)
    for test, name in zip(
        differences(fits[None], labels), ("group_A", "group_B", "symmetric"), strict=True
    ):
        ours = {"t": test.t, "p_right": test.p, "df": test.df, "cohen_d": test.cohen_d}
        assert ours == pytest.approx(derived[f"kl_test_{name}"])
    assert interaction(fits[None], labels)[:2] == pytest.approx((derived["interaction_F"], 8))


def test_model_entropies(reference):
    for case in reference("model_entropies")["cases"]:
        model = ModelEntropy.of(hmm_of(case["hmm"]))
        for key, t in ("t=2", 2), ("t=3", 3), ("t=steady", None):
            names = "marginal", "pair", "conditional", "mutual_information"
            ours = {name: getattr(model, name)(t) for name in names}
            ours["marginal_previous"] = model.marginal(t and t - 1)
            assert ours == pytest.approx(case[key], abs=0.01)


def test_vhem_from_a_fixed_start(reference):
    data = reference("vhem_faces")
    run, panel = data["fixed_init"], Panel(grid_of([data["input_hmms"]]), data["options"]["tau"])
    ours = cluster_from(panel, grid_of([run["init_hmms"]]), run["init_weights"])
    assert_allclose(ours.scores, run["score_trace"], rtol=0, atol=1e-8)
    assert_allclose(ours.memberships, run["Z"], atol=1e-8)
    assert_allclose(ours.shares, run["weights"], atol=1e-8)
    for hmm, saved in zip(ours.models[0], run["group_hmms"], strict=True):
        assert_same_model(hmm, hmm_of(saved), 1e-8)


def test_vhem_from_random_starts(reference):
    data = reference("vhem_faces")
    people, groups = grid_of([data["input_hmms"], data["best"]["group_hmms"]])
    bounds = [[pair_bound(person, group, 5) for group in groups] for person in people]
    assert_allclose(bounds, data["best"]["pair_bound"], rtol=0, atol=1e-8)
    best = [cluster(Panel([people], 5), 2, restarts=45, seed=seed).score for seed in range(10)]
    assert np.mean(best) >= data["best"]["score"]


@pytest.mark.parametrize("variant", ["frozen_weights", "updated_weights"])
def test_co_clustering_from_a_fixed_start(reference, variant):
    data = reference("cocluster_scenes")
    run, people = data[variant], grid_of(data["input_hmms"])
    panel = Panel(people, data["options"]["tau"])
    assert panel.group_states.tolist() == data["states_per_stimulus"]
    ours = cluster_from(
        panel, grid_of(run["init_hmms"]), run["init_weights"], variant == "updated_weights"
    )
    # The toolbox reports the score and the memberships from before its last update.
    assert_allclose(ours.scores[:-1], run["score_trace"], rtol=0, atol=1e-8)
    assert_allclose(ours.memberships, run["Z"], atol=0.005)
    assert_allclose(ours.shares, run["final_weights"], atol=1e-8)
    assert (ours.labels + 1).tolist() == run["label"]
    for hmm, saved in zip(np.ravel(ours.models), np.ravel(grid_of(run["group_hmms"])), strict=True):
        assert_same_model(hmm, saved, 1e-8)

    cells = [
        [Trials.of([points]) if hmm else None for points, hmm in zip(*row, strict=True)]
        for row in zip(data["sequences"], people, strict=True)
    ]
    sums = np.nansum(list(map(group_log_likelihoods, cells, ours.models, strict=True)), axis=0)
    assert_allclose(sums, np.transpose([run["L_A"], run["L_B"]]), 1e-8)
    assert_allclose(ab_scale(sums), run["AB"], atol=1e-8)


def test_co_clustering_from_random_starts(reference):
    data = reference("cocluster_scenes")
    panel = Panel(grid_of(data["input_hmms"]), data["options"]["tau"])
    best = [cluster(panel, 2, restarts=40, seed=seed).score for seed in range(5)]
    assert np.mean(best) >= data["updated_weights"]["score"]
