"""Each compiled kernel against its plain version."""

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import digamma, gammaln, logsumexp

from seewhy.gaze.bayesian_clustering import refine
from seewhy.gaze.clustering import cluster
from seewhy.gaze.individual import fit_from
from seewhy.gaze.kernels import special
from seewhy.gaze.kernels.lanes import lane, spread
from seewhy.gaze.kernels.starts import random_counts
from seewhy.gaze.kernels.variational import converge
from seewhy.gaze.likelihood import decode, likely_sequences, log_likelihoods
from seewhy.gaze.moments import features_of
from seewhy.gaze.panel import Panel
from seewhy.gaze.prior import Prior
from seewhy.gaze.trials import Trials
from tests.gaze import plain

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)
states, dims = st.integers(1, 4), st.sampled_from([2, 3])


@numba.njit
def special_functions(x):
    psi, log_gamma = special.digamma_and_log_gamma(spread(x))
    return (
        lane(special.exp(spread(-x)), 1),
        lane(special.log(spread(x)), 2),
        lane(psi, 3),
        lane(log_gamma, 4),
    )


def test_special_functions():
    xs = np.concatenate([np.geomspace(1e-30, 1e15, 2000), np.linspace(0.01, 149, 2000)])
    exp, log, psi, log_gamma = np.transpose([special_functions(x) for x in xs])
    assert_allclose(exp, np.exp(np.maximum(-xs, special.LOG_FLOOR)), rtol=1e-13)
    assert_allclose(log, np.log(xs), rtol=1e-14, atol=1e-14)
    assert_allclose(psi, digamma(xs), rtol=1e-13, atol=3e-13)
    assert_allclose(log_gamma, gammaln(xs), rtol=1e-13, atol=3e-13)


@given(seeds, states, dims, st.lists(st.integers(1, 9), min_size=1, max_size=3))
def test_variational_iterations(rng, states, dims, lengths):
    start = plain.random_hmm(rng, states, dims)
    trials = [start.sample(1, length, rng)[0] for length in lengths]
    strength, spare_dof, alpha, epsilon = rng.uniform(0.1, 3, 4)
    centre, scatter = rng.uniform(100, 300, dims), rng.uniform(500, 5000, dims)
    prior = Prior(tuple(centre), tuple(scatter), strength, dims + spare_dof, alpha, epsilon)
    mass = sum(lengths) * start.start
    ours = [fit_from(Trials.of(trials), prior, start, mass, None, n, 0).bound for n in (1, 2, 3)]
    assert_allclose(ours, list(plain.variational_bounds(trials, prior, start, mass, 3)), 0, 1e-8)


@pytest.mark.parametrize("learn_prior", [False, True])
def test_a_restart_does_not_depend_on_its_lane_or_its_neighbours(learn_prior):
    rng = np.random.default_rng(0)
    features, draws = features_of(rng.normal(0, 80, (30, 2))), rng.random((21, 6))

    def bounds(draws):
        counts = random_counts((0, 1), features, np.full(2, 1 / 80), 4, draws)
        priors = np.tile(Prior((0, 0), (900, 900)).vector(), (len(draws), 1))
        data = features, np.array([12, 30]), 18
        return converge((0, 1), *data, counts, priors, np.empty((0, 0)), learn_prior, 100, 1e-5)

    together = bounds(draws)
    assert len(set(together)) > 10
    assert together.tolist() == [bounds(draw[None])[0] for draw in draws]


@given(seeds, st.lists(states, min_size=1, max_size=11), states, dims, st.integers(1, 6))
def test_pair_bounds_and_counts(rng, sizes, group_states, dims, length):
    people = [plain.random_hmm(rng, size, dims) for size in sizes]
    group, panel = plain.random_hmm(rng, group_states, dims), Panel([people], length, group_states)
    step = panel.expect(panel.weights_of([[group]])[None], np.zeros((1, 1, 1)), np.ones(1))
    counts, chain = 0, (np.log(group.start), np.log(group.transitions))
    for i, person in enumerate(people):
        bound, starts, moves, visits = plain.pair(
            person, plain.match(person, group), *chain, length
        )
        assert step.fits[0, i, 0] == pytest.approx(bound, abs=1e-8)
        features = features_of(person.means - panel.origins[0], person.covariances)
        counts += np.column_stack([visits.T @ features, starts, moves])
    assert_allclose(step.counts[0, 0, 0], counts, 1e-9, 1e-7)


def test_the_bayesian_clustering_bound():
    rng, sequences, length = np.random.default_rng(1), 3.0, 4
    grid = [[plain.random_hmm(rng, size) for _ in range(5)] for size in (2, 3)]
    grid[1][2], prior = None, Prior((200, 200), (2000, 2000))
    panel = Panel(grid, length)
    start = cluster(panel, 2, restarts=3)

    # One plain update from the starting groups, and then the bound as the docs derive it.
    sizes = 1 + sequences * start.memberships.sum(axis=0)
    logits = np.tile(sequences * (digamma(sizes) - digamma(sizes.sum())), (5, 1))
    divergence = plain.dirichlet_divergence(sizes, 1)
    for row, groups in zip(grid, start.models, strict=True):
        people = {i: person for i, person in enumerate(row) if person}
        means = np.concatenate([person.means for person in people.values()])
        own = np.concatenate([person.covariances for person in people.values()])
        for g, group in enumerate(groups):
            chain = np.log(group.start), np.log(group.transitions)
            pairs = [plain.pair(p, plain.match(p, group), *chain, length) for p in people.values()]
            weights = sequences * start.memberships[list(people), g]
            starts, moves = (
                sum(w * p[n] for w, p in zip(weights, pairs, strict=True)) for n in (1, 2)
            )
            visits = np.concatenate([w * p[3] for w, p in zip(weights, pairs, strict=True)])
            mass = visits.sum(axis=0)
            centres = visits.T @ means / mass[:, None]
            offsets = means[:, None] - centres
            spreads = own[:, None] + offsets[..., None] * offsets[:, :, None]
            spreads = np.einsum("bs,bsde->sde", visits, spreads) / mass[:, None, None]
            regions, *chain, cost = plain.expectations(prior, mass, centres, spreads, starts, moves)
            divergence += cost
            for i, p in people.items():
                moments = zip(p.means, p.covariances, strict=True)
                e = np.array(
                    [[plain.expected_log_density(r, *m) for r in regions] for m in moments]
                )
                logits[i, g] += sequences * plain.pair(p, e, *chain, length)[0]

    ours = refine(panel, start, [prior, prior], sequences)
    assert ours.scores[0] == pytest.approx(logsumexp(logits, axis=1).sum() - divergence, abs=1e-7)
    assert ours.score >= ours.scores[0]


@given(seeds, st.integers(1, 3), dims, st.lists(st.integers(1, 5), min_size=1, max_size=3))
def test_likelihood_and_decoding_against_every_path(rng, states, dims, lengths):
    hmm = plain.random_hmm(rng, states, dims)
    trials = [hmm.sample(1, length, rng)[0] for length in lengths]
    every = [plain.paths(hmm, trial) for trial in trials]
    totals = [logsumexp(list(paths.values())) for paths in every]
    assert_allclose(log_likelihoods(hmm, Trials.of(trials)), totals, 1e-10)
    best = [state for paths in every for state in max(paths, key=paths.get)]
    assert decode(hmm, Trials.of(trials)).tolist() == best


@given(seeds, states, st.integers(1, 5))
def test_likely_sequences_against_every_path(rng, states, length):
    hmm = plain.random_hmm(rng, states)
    every, ours = plain.chances(hmm, length), likely_sequences(hmm, length, 5)
    assert_allclose([chance for _, chance in ours], sorted(every.values(), reverse=True)[:5])
    assert all(every[tuple(path)] == pytest.approx(chance) for path, chance in ours)
