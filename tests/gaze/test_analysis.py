"""Whole studies: planted groups, their tests, awkward data, and saved models."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import f_oneway, ttest_1samp

from seewhy.errors import InvalidInputError
from seewhy.gaze import saved
from seewhy.gaze.analysis import analyze
from seewhy.gaze.bayesian_clustering import choose_groups
from seewhy.gaze.clustering import best_clustering, cluster
from seewhy.gaze.design import Design, arrange
from seewhy.gaze.differences import differences, group_log_likelihoods
from seewhy.gaze.fitting import ModelOptions, choose_priors
from seewhy.gaze.grouping import GroupOptions
from seewhy.gaze.hmm import Hmm
from seewhy.gaze.individual import FitOptions, Region
from seewhy.gaze.panel import Panel
from seewhy.gaze.prior_choice import choose_spread
from seewhy.gaze.reading.files import read_fixations
from seewhy.gaze.reading.fixations import Fixations
from seewhy.gaze.replication import Split, held_out_test, renamed_like, split_half, stability
from seewhy.gaze.scoring import score
from seewhy.gaze.simulation import STRATEGIES, object_places, simulate
from seewhy.gaze.trials import Trials
from tests.gaze import plain

MODELS = ModelOptions(FitOptions(range(1, 5), 8), spread=0.5)
GROUPS = GroupOptions(restarts=6, splits=3)


def is_planted(labels, study):
    planted = pd.factorize(np.array(study.attributes["strategy"]))[0]
    return (renamed_like(labels, planted) == planted).all()


@pytest.fixture(scope="module")
def study():
    return arrange(simulate(participants=14, stimuli=6))


@pytest.fixture(scope="module")
def found(study):
    return analyze(study, MODELS, GROUPS)


def test_planted_groups_are_found_and_hold_on_other_stimuli(study, found):
    labels, summary = found.groups.clustering.labels, found.summary
    assert is_planted(labels, study)
    assert ((summary.ab_scale > 0) == (labels == 0)).all()
    assert summary.held_out.p < 0.01
    assert summary.stability.mean() > 0.9 > summary.chance_stability


@pytest.mark.parametrize("layout", [{"stimuli": 6}, {"stimuli": 1, "trials": 8, "length": 10}])
def test_groups_that_differ_only_in_the_order_of_their_fixations(layout):
    study = arrange(simulate(("clockwise", "anticlockwise"), 12, **layout))
    found = analyze(study, replace(MODELS, spread=None), GROUPS)
    assert is_planted(found.groups.clustering.labels, study)
    assert found.summary.held_out.p < 0.01


def test_in_real_data_those_who_searched_for_an_object_form_a_group(shared):
    study = arrange(read_fixations([shared / "data/gaze/koehler_96.csv"]))
    study = replace(study, stimuli=study.stimuli[:40], cells=study.cells[:40])
    found = analyze(study, ModelOptions(FitOptions(range(1, 4), 8)), replace(GROUPS, splits=0))
    searched = [name.startswith("objsearch") for name in study.participants]
    assert (found.groups.clustering.labels == searched).mean() > 0.9


def test_the_groups_weights_are_learned():
    study = arrange(simulate(("clockwise", "clockwise", "clockwise", "focused"), 16, 5))
    clustering = analyze(study, MODELS, replace(GROUPS, splits=0)).groups.clustering
    assert is_planted(clustering.labels, study)
    assert_allclose(clustering.shares, [0.75, 0.25], atol=0.02)


def test_missing_cells_change_neither_the_groups_nor_the_scale_of_the_measures(study, found):
    cells = [
        [t if (i + j) % 3 or i > 6 else None for i, t in enumerate(row)]
        for j, row in enumerate(study.cells)
    ]
    gappy = analyze(replace(study, cells=cells), MODELS, GROUPS)
    assert is_planted(gappy.groups.clustering.labels, study)
    assert_allclose(gappy.summary.entropies[:, 0], found.summary.entropies[:, 0], atol=0.3)
    assert np.isfinite(gappy.summary.entropies).all()


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("layout", [{"stimuli": 5}, {"stimuli": 1, "trials": 12, "length": 10}])
def test_vbhem_finds_the_planted_number_of_groups(count, layout):
    study = arrange(simulate(list(STRATEGIES)[:count], 24, **layout))
    groups = analyze(study, MODELS, GroupOptions(range(1, 5), restarts=24, splits=0)).groups
    assert len(groups.clustering.shares) == count
    assert is_planted(groups.clustering.labels, study)
    assert sorted(groups.evidence) == [(1, 0), (2, 0), (3, 0), (4, 0)]


def test_vbhem_finds_the_planted_number_of_regions():
    study = arrange(simulate(participants=16, stimuli=1, trials=12))
    options = GroupOptions(states=range(1, 4), restarts=6, splits=0)
    assert analyze(study, MODELS, options).groups.states == 3


def test_choose_groups(study, found):
    panel = Panel([[fit.pruned() for fit in row] for row in found.fits], study.virtual_length)
    clustering, scores = choose_groups(panel, choose_priors(study, MODELS)[0], restarts=3)
    assert max(scores, key=scores.get) == 2
    assert is_planted(clustering.labels, study)


def test_fixed_regions_stay_fixed_in_the_groups():
    study, places = arrange(simulate(participants=10, stimuli=2, trials=2)), object_places(2)
    regions = {f"Scene{j + 1}.png": [Region(*p, 140, 140) for p in places[j]] for j in range(2)}
    for groups in range(2, 3), range(1, 4):
        found = analyze(study, ModelOptions(regions=regions), replace(GROUPS, groups=groups))
        assert is_planted(found.groups.clustering.labels, study)
        for row, own in zip(found.groups.clustering.models, places, strict=True):
            assert_allclose([hmm.means for hmm in row], [own, own])


def test_threads_and_the_order_of_rows_change_nothing(found):
    table = simulate(participants=14, stimuli=6).table
    backwards = table.sort_values(["participant", "stimulus"], ascending=False, kind="stable")
    again = analyze(arrange(Fixations(backwards)), MODELS, GROUPS, threads=3)
    assert again.summary.ab_scale.tolist() == found.summary.ab_scale.tolist()
    assert again.summary.held_out == found.summary.held_out


def test_restarts_in_parts_give_the_result_of_the_whole():
    rng = np.random.default_rng(0)
    panel = Panel([[plain.random_hmm(rng, 3) for _ in range(9)] for _ in range(2)], 5)
    parts = [cluster(panel, 3, part) for part in (range(2), range(2, 7))]
    assert best_clustering(parts).score == pytest.approx(cluster(panel, 3, 7).score, abs=1e-9)


def test_the_prior_is_wide_for_scenes_and_narrow_for_separate_objects(shared, study):
    assert choose_spread(arrange(read_fixations([shared / "data/gaze/koehler_96.csv"]))) >= 2
    assert choose_spread(study) <= 1


def test_without_groups_the_held_out_test_rejects_about_5_percent_and_the_circular_one_most():
    rng, held_out, circular = np.random.default_rng(0), [], []
    for _ in range(120):
        points = rng.normal(300, 60, (4, 12, 15, 2))
        cells = [[Trials.of([trial]) for trial in row] for row in points]
        chain = np.ones(1), np.ones((1, 1))
        models = [[Hmm(*chain, t.mean(0)[None], np.cov(t.T)[None]) for t in row] for row in points]

        def form_groups(grid):
            return cluster(Panel(grid, 1), 2, 3)

        held_out.append(split_half(cells, models, None, form_groups, rng, True).test.p)
        groups = form_groups(models)
        fits = np.array(list(map(group_log_likelihoods, cells, groups.models, strict=True)))
        circular.append(min((test.p for test in differences(fits, groups.labels)), default=1))
    assert 1 <= np.less_equal(held_out, 0.05).sum() <= 12
    assert np.less_equal(circular, 0.05).mean() > 0.3


def test_the_held_out_test_agrees_with_an_anova_on_normal_scores():
    rng = np.random.default_rng(3)
    labels, scores = np.arange(60) % 3, rng.normal(size=60)
    scores[labels == 0] += 0.4
    test = held_out_test(labels, np.c_[scores, -scores], rng)
    assert test.p == pytest.approx(
        f_oneway(*(scores[labels == g] for g in range(3))).pvalue, abs=0.02
    )


def test_with_several_stimuli_the_difference_is_a_two_tailed_test_of_means(found):
    labels, means = found.groups.clustering.labels, found.summary.log_likelihoods
    expected = ttest_1samp((means[:, 1] - means[:, 0])[labels == 1], 0)
    test = found.summary.differences[1]
    assert (test.t, test.p) == pytest.approx((expected.statistic, expected.pvalue))


def test_stability_ignores_the_names_of_groups_and_absences():
    splits = [[[0, 0, 1, 1, -1], [1, 1, 0, 0, 0]], [[0, 0, 1, 1, 0], [0, 1, 1, 1, -1]]]
    assert_allclose(stability([Split(np.array(s)) for s in splits]), [1, 0.5, 1, 1, np.nan])


def table_of(rows):
    columns = ["participant", "stimulus", "x", "y"]
    return Fixations(pd.DataFrame(rows, columns=columns).assign(trial="1", duration=200.0))


@pytest.mark.parametrize("groups", [range(2, 3), range(1, 5)])
@pytest.mark.parametrize(
    "rows",
    [
        [(p, "s", 10.0 * n, 50.0) for n, p in enumerate("abcd")],
        [(p, s, 100.0, 100.0) for p in "abcd" for s in "st" for _ in range(6)],
        [(p, s, 5.0 + n * n, 9e5 * (n == 3)) for p in "abcd" for s in "st" for n in range(6)],
        [(p, p, 50.0 * n, 7.0 * n * n) for p in "ab" for n in range(6)],
    ],
    ids=["one fixation each", "identical fixations", "far points", "no stimulus in common"],
)
def test_awkward_studies_give_finite_results(rows, groups):
    study = arrange(table_of(rows), Design(duration=True))
    found = analyze(study, replace(MODELS, spread=None), replace(GROUPS, groups=groups))
    assert np.isfinite(found.summary.entropies).all()
    assert np.isfinite(found.summary.log_likelihoods).all()
    assert_allclose(found.groups.clustering.memberships.sum(axis=1), 1)
    assert np.isfinite([(test.t, test.p) for test in found.summary.differences]).all()


def test_fewer_participants_than_groups():
    with pytest.raises(InvalidInputError, match="cannot form 2 groups from 1 participant"):
        analyze(arrange(table_of([("a", "s", 10.0, 20.0)])))


def test_saved_models_come_back_exactly(study, found, tmp_path):
    saved.save(tmp_path / "models.json", saved.saved_fits(study, found.fits))
    saved.save(tmp_path / "groups.json", saved.saved_groups(study, found.groups.clustering))
    fits = saved.fits_for(study, saved.load(tmp_path / "models.json"))
    again = analyze(study, MODELS, GROUPS, fits=fits)
    assert_allclose(again.summary.ab_scale, found.summary.ab_scale, rtol=1e-12)
    scores = score(study, saved.groups_from(saved.load(tmp_path / "groups.json")))
    assert_allclose(scores.ab_scale, found.summary.ab_scale, rtol=1e-12)
    assert "p01" not in (tmp_path / "groups.json").read_text()


def test_saved_models_are_refused_for_other_fixations(study, found):
    other = arrange(simulate(participants=14, stimuli=6, seed=1))
    with pytest.raises(InvalidInputError, match="no saved model was fitted to these fixations"):
        saved.fits_for(other, saved.saved_fits(study, found.fits))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:300], "not a whole"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 2'), "later seewhy"),
        (lambda text: text.replace('"covariance": [', '"covariance": [-', 1), "positive definite"),
        (lambda text: text.replace('"mean": [', '"mean": [1, ', 1), "matching"),
        (lambda text: text.replace('"start": 0.', '"start": 1.', 1), "sum to 1"),
        (lambda text: "[]", "not a whole"),
    ],
)
def test_damaged_saved_groups_are_refused(study, found, tmp_path, damage, message):
    saved.save(path := tmp_path / "groups.json", saved.saved_groups(study, found.groups.clustering))
    path.write_text(damage(path.read_text()))
    with pytest.raises(InvalidInputError, match=message):
        saved.groups_from(saved.load(path))
