"""What draws of a factor model say: one set of loadings, and the fit to new rows."""

import numpy as np

from bayesnp.base.table import Table
from bayesnp.features.ibp.columns import Binary
from bayesnp.features.sparse_fa.regression import moments
from bayesnp.features.sparse_fa.sampler import Model, State, priors_of, regress
from bayesnp.features.workflow import matched
from bayesnp.inference.chains.sampler import Quantities
from bayesnp.numerics.arrays import Array, Rng

_N_CANDIDATES, _BATCH_ENTRIES = 10, 2**22
_N_SWEEPS = 40


def consensus(draws: list[Array]) -> tuple[Array, Array]:
    """Return the mean loadings, and the share of draws in which each is not zero.

    Each draw is (D, K) for its own K, in any order and with any signs. It is matched
    to the draw whose factors recur most. Both results are (K, D), strongest first, for
    the factors that load on two columns in over half of the draws.
    """

    def summarise(reference: Array) -> tuple[Array, Array]:
        total, count = np.zeros((2, *reference.T.shape))
        for draw in draws:
            aligned = matched(draw.T, reference.T)
            total += aligned
            count += aligned != 0
        is_stable = (count > len(draws) / 2).sum(axis=1) > 1
        return total[is_stable] / len(draws), count[is_stable] / len(draws)

    candidates = map(summarise, draws[:: -(-len(draws) // _N_CANDIDATES)])
    means, shares = max(candidates, key=lambda each: np.square(each[0]).sum())
    order = np.argsort(-np.square(means).sum(axis=1))
    signs = np.sign((means**3).sum(axis=1, keepdims=True))
    return (signs * means)[order], shares[order]


def predictive_moments(
    rng: Rng, draw: Quantities, data: Table, model: Model
) -> tuple[Array, Array, Array]:
    """Return a new row's mean, and G and ψ in its covariance GGᵀ + diag ψ.

    They are given a draw's scores alone. One draw of each column's regression would add
    an error to the log density for every column. Given the scores, the columns are all
    but independent, so doubt about each regression only adds to that column's ψ.
    """
    state = State._make(draw[name] for name in State._fields)
    regression = regress(rng, data, *state[:3], state.noise.copy())
    priors = priors_of(state, data, model)
    means, variances = moments(rng, regression, priors, _N_SWEEPS)
    return means[-1], means[:-1].T, variances


def condition(
    X: Array, observed: Binary, G: Array, noise: Array
) -> tuple[Array, Array]:
    """Return each row's mean scores, and log N(x; 0, GGᵀ + diag noise) of what is seen.

    By Woodbury's identity both need only I + GᵀΨ⁻¹G, which complete rows share.
    """
    K, weights = G.shape[1], observed / noise
    scores, volumes = (X * weights) @ G, observed @ np.log(2 * np.pi * noise)
    complete = observed.all(axis=1)
    gapped = np.flatnonzero(~complete)
    precision = np.eye(K) + G.T / noise @ G
    scores[complete] = np.linalg.solve(precision, scores[complete].T).T
    volumes[complete] += np.linalg.slogdet(precision)[1]
    size = 1 + _BATCH_ENTRIES // (1 + K * max(G.shape))
    for start in range(0, len(gapped), size):
        rows = gapped[start : start + size]
        precision = np.eye(K) + (G.T * weights[rows, None]) @ G
        scores[rows] = np.linalg.solve(precision, scores[rows, :, None])[..., 0]
        volumes[rows] += np.linalg.slogdet(precision)[1]
    squares = (weights * (X - scores @ G.T) ** 2).sum(axis=1) + (scores**2).sum(axis=1)
    return scores, -(squares + volumes) / 2
