"""The methods as their formulas state them, slowly. The compiled kernels must equal these."""

from itertools import product

import numpy as np
from scipy.special import digamma, gammaln, logsumexp, multigammaln, softmax
from scipy.stats import multivariate_normal, wishart

from seewhy.gaze.hmm import Hmm


def random_hmm(rng, states, dims=2):
    roots = rng.normal(0, 20, (states, dims, dims))
    return Hmm(
        rng.dirichlet(np.ones(states)),
        rng.dirichlet(np.ones(states), states),
        rng.uniform(100, 300, (states, dims)),
        roots @ roots.mT + 400 * np.eye(dims),
    )


def dirichlet_divergence(posterior, concentration):
    prior = np.full(len(posterior), concentration)
    logs = digamma(posterior) - digamma(posterior.sum())
    normalisers = gammaln(posterior.sum()) - gammaln(prior.sum())
    return normalisers + (gammaln(prior) - gammaln(posterior) + (posterior - prior) * logs).sum()


def posterior_of(prior, mass, means, covariances):
    """beta, nu, m and W of each region."""
    beta, nu, shift = prior.strength + mass, prior.dof + mass + 1, means - prior.centre
    m = (prior.strength * np.array(prior.centre) + mass[:, None] * means) / beta[:, None]
    inverse = np.diag(prior.scatter) + mass[:, None, None] * covariances
    inverse += (prior.strength * mass / beta)[:, None, None] * shift[:, :, None] * shift[:, None]
    return list(zip(beta, nu, m, np.linalg.inv(inverse), strict=True))


def expected_log_det(nu, w):
    dims = len(w)
    return digamma((nu - np.arange(dims)) / 2).sum() + dims * np.log(2) + np.linalg.slogdet(w)[1]


def expected_log_density(region, mean, covariance=None):
    beta, nu, m, w = region
    distance = (mean - m) @ w @ (mean - m) + (0 if covariance is None else np.trace(w @ covariance))
    return 0.5 * (expected_log_det(nu, w) - len(m) * (1 / beta + np.log(2 * np.pi)) - nu * distance)


def region_divergence(region, prior):
    beta, nu, m, w = region
    dims, shift, scatter = len(m), m - prior.centre, np.diag(prior.scatter)
    ratio = prior.strength / beta
    of_mean = 0.5 * (dims * (ratio - 1 - np.log(ratio)) + prior.strength * nu * shift @ w @ shift)
    normaliser = prior.dof / 2 * (np.linalg.slogdet(scatter)[1] - dims * np.log(2))
    log_prior = normaliser - multigammaln(prior.dof / 2, dims) - nu / 2 * np.trace(scatter @ w)
    log_prior += (prior.dof - dims - 1) / 2 * expected_log_det(nu, w)
    return of_mean - wishart(nu, w).entropy() - log_prior


def expectations(prior, mass, means, covariances, starts, moves):
    """The regions' posteriors, the chain's expected logarithms, and the total divergence."""
    regions = posterior_of(prior, mass, means, covariances)
    alpha, epsilon = prior.start + starts, prior.move + moves
    divergence = dirichlet_divergence(alpha, prior.start)
    divergence += sum(dirichlet_divergence(row, prior.move) for row in epsilon)
    divergence += sum(region_divergence(region, prior) for region in regions)
    log_moves = digamma(epsilon) - digamma(epsilon.sum(axis=1, keepdims=True))
    return regions, digamma(alpha) - digamma(alpha.sum()), log_moves, divergence


def variational_bounds(trials, prior, start, mass, iterations):
    states, points = start.states, np.concatenate(trials)
    means, covariances = start.means, start.covariances
    starts, moves = (
        np.full(states, len(points) / states),
        np.full((states,) * 2, len(points) / states),
    )
    for _ in range(iterations):
        regions, log_start, log_moves, divergence = expectations(
            prior, mass, means, covariances, starts, moves
        )
        bound, shares, starts, moves = -divergence, [], 0, np.zeros((states, states))
        for trial in trials:
            logs = np.array([[expected_log_density(r, x) for r in regions] for x in trial])
            past, future = [log_start + logs[0]], [np.zeros(states)]
            for t in range(1, len(trial)):
                past.append(logsumexp(past[-1][:, None] + log_moves, axis=0) + logs[t])
                future.insert(0, logsumexp(log_moves + logs[-t] + future[0], axis=1))
            total = logsumexp(past[-1])
            shares.append(np.exp(np.add(past, future) - total))
            for t in range(1, len(trial)):
                moves += np.exp(past[t - 1][:, None] + log_moves + logs[t] + future[t] - total)
            bound, starts = bound + total, starts + shares[-1][0]
        yield bound
        shares = np.concatenate(shares)
        mass = shares.sum(axis=0)
        means = shares.T @ points / mass[:, None]
        offsets = points[:, None] - means
        covariances = np.einsum("nk,nkd,nke->kde", shares, offsets, offsets) / mass[:, None, None]


def match(person, group):
    """(b, s): the expected log-density under the group's region s of the person's region b."""
    return np.array(
        [
            [
                multivariate_normal(m, c).logpdf(mean) - np.trace(np.linalg.solve(c, own)) / 2
                for m, c in zip(group.means, group.covariances, strict=True)
            ]
            for mean, own in zip(person.means, person.covariances, strict=True)
        ]
    )


def pair(person, e, log_start, log_moves, length):
    """The pair bound, and the expected starts (s), moves (r, s) and visits (b, s)."""
    value, choices = np.zeros_like(e), []
    for _ in range(length - 1):
        u = log_moves[:, None] + (e + value)[None]  # (r, b, s)
        choices.insert(0, softmax(u, axis=2))
        value = person.transitions @ logsumexp(u, axis=2).T
    u = log_start + e + value
    joint = person.start[:, None] * softmax(u, axis=1)
    starts, moves, visits = joint.sum(axis=0), np.zeros_like(log_moves), joint
    for choice in choices:
        xi = choice * (joint.T @ person.transitions)[..., None]
        joint = xi.sum(axis=0)
        moves, visits = moves + xi.sum(axis=1), visits + joint
    return person.start @ logsumexp(u, axis=1), starts, moves, visits


def paths(hmm, trial):
    """The log-probability of every path through a trial, with the trial."""
    logs = np.array(
        [
            multivariate_normal(m, c).logpdf(trial)
            for m, c in zip(hmm.means, hmm.covariances, strict=True)
        ]
    )
    logs = logs.reshape(hmm.states, len(trial))
    return {
        path: np.log(chance) + logs[path, range(len(trial))].sum()
        for path, chance in chances(hmm, len(trial)).items()
    }


def chances(hmm, length):
    return {
        path: hmm.start[path[0]] * hmm.transitions[path[:-1], path[1:]].prod()
        for path in product(range(hmm.states), repeat=length)
    }
