"""Three samplers as their papers give them. The library's are tested against these."""

from functools import partial

import numpy as np
from scipy.special import expit, softmax

from bayesnp.conjugate import Conjugate
from bayesnp.numerics.arrays import Array, Indices, Mask, Rng


def dp_gibbs(
    rng: Rng, X: Array, labels: Indices, prior: Conjugate, alpha: float
) -> Indices:
    """Redraw each row's cluster given all the others (Neal 2000, algorithm 3)."""
    for i in range(len(X)):
        labels[i] = -1
        options = [*np.unique(labels[labels >= 0]), labels.max() + 1]
        logs = []
        for k in options:
            members = X[labels == k]
            log_likelihood = prior.posterior(members).log_predictive(X[[i]])[0]
            logs.append(np.log(len(members) or alpha) + log_likelihood)
        labels[i] = rng.choice(options, p=softmax(logs))
    return labels


def beam_path(
    rng: Rng, likelihoods: Array, initial: Array, transitions: Array, old: Indices
) -> Indices:
    """Redraw a path given p(yₜ | sₜ), of shape (T, K) (Van Gael et al. 2008)."""
    T, K = likelihoods.shape
    slices = rng.random(T) * np.r_[initial[old[0]], transitions[old[:-1], old[1:]]]
    filtered = np.empty((T, K))
    for t in range(T):
        if t == 0:
            predicted = initial > slices[0]
        else:
            predicted = filtered[t - 1] @ (transitions > slices[t])
        filtered[t] = predicted * likelihoods[t] / (predicted @ likelihoods[t])
    path = np.empty(T, int)
    for t in reversed(range(T)):
        weights = filtered[t]
        if t + 1 < T:
            weights = weights * (transitions[:, path[t + 1]] > slices[t + 1])
        path[t] = rng.choice(K, p=weights / weights.sum())
    return path


def ibp_gibbs(
    rng: Rng, X: Array, Z: Mask, ridges: Array, variance: float, mass: float
) -> Mask:
    """Redraw each row of Z, with the weights integrated out (Doshi-Velez 2009)."""
    N, (intercept_ridge, ridge) = len(X), ridges
    for n in range(N):
        others = np.arange(N) != n
        counts = Z[others].sum(axis=0)
        n_singletons = Z[n, counts == 0].sum()
        Z, counts = Z[:, counts > 0], counts[counts > 0]
        # The weights' posterior given the other rows has mean M and covariance σ²S.
        design = np.c_[np.ones(N - 1), Z[others]]
        penalty = np.diag([intercept_ridge] + [ridge] * len(counts))
        S = np.linalg.inv(design.T @ design + penalty)
        M = S @ design.T @ X[others]
        log_predictive = partial(ibp_log_predictive, X[n], M, S, ridge, variance)
        for k in rng.permutation(len(counts)):
            off, on = Z[n].copy(), Z[n].copy()
            off[k], on[k] = False, True
            gain = log_predictive(on, n_singletons) - log_predictive(off, n_singletons)
            Z[n, k] = rng.random() < expit(gain + np.log(counts[k] / (N - counts[k])))
        proposed = rng.poisson(mass / N)
        gain = log_predictive(Z[n], proposed) - log_predictive(Z[n], n_singletons)
        if np.log(rng.random()) < gain:
            n_singletons = proposed
        Z = np.c_[Z, np.outer(~others, np.ones(n_singletons, bool))]
    return Z


def ibp_log_predictive(
    x: Array,
    M: Array,
    S: Array,
    ridge: float,
    variance: float,
    z: Mask,
    n_singletons: int,
) -> float:
    """Return log p(x | its features, the other rows), up to a constant."""
    row = np.r_[1, z]
    total = variance * (1 + row @ S @ row + n_singletons / ridge)
    return -(len(x) * np.log(total) + np.sum((x - row @ M) ** 2) / total) / 2
