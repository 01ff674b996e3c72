"""The Gaussian posterior of the scores, given the loadings G, (D, K), and the noise."""

import numpy as np

from bayesnp.features.ibp.columns import Binary
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.jit import njit
from bayesnp.numerics.triangular import factorise, invert


def posterior(X: Array, G: Array, noise: Array) -> tuple[Array, Array]:
    """Return the means, (K, N), and their one covariance, for a complete X, (D, N)."""
    weighted = G.T / noise
    root = _inverse_root(weighted @ G)
    covariance = root.T @ root
    return (covariance @ weighted) @ X, covariance


def draw_scores(rng: Rng, X: Array, gaps: Binary, G: Array, noise: Array) -> Array:
    """Draw the scores, with the gaps integrated out. X is (D, N), and 0 in its gaps."""
    weighted = G.T / noise
    information, pulls = weighted @ G, weighted @ X
    root, normals = _inverse_root(information), rng.standard_normal(pulls.shape)
    scores = root.T @ (root @ pulls + normals)
    rows = np.flatnonzero(gaps.any(axis=0))
    _mend(scores, rows, gaps, G, noise, information, pulls, normals)
    return scores


@njit
def _inverse_root(information: Array) -> Array:
    """Return L⁻¹, where LLᵀ = I + information."""
    root = information.copy()
    for k in range(len(root)):
        root[k, k] += 1.0
    factorise(root)
    invert(root)
    return root


@njit
def _mend(
    scores: Array,
    rows: Indices,
    gaps: Binary,
    G: Array,
    noise: Array,
    information: Array,
    pulls: Array,
    normals: Array,
) -> None:
    """Compute the draw again for each row of the table that has a gap."""
    D, K = G.shape
    for n in rows:
        own = information.copy()
        for d in range(D):
            for k in range(K * gaps[d, n]):
                for j in range(K):
                    own[k, j] -= G[d, k] / noise[d] * G[d, j]
        root = _inverse_root(own)
        for k in range(K):
            white, scores[k, n] = normals[k, n], 0.0
            for j in range(k + 1):
                white += root[k, j] * pulls[j, n]
            for j in range(k + 1):
                scores[j, n] += root[k, j] * white
