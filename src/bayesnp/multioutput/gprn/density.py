"""The predictive density of a row of outputs, in time linear in their number.

Given the q noisy nodes f̂, the weights integrate out and leave independent Gaussians:

    p(y) = ∫ N(f̂) ∏_d N(y_d; Σⱼ E[W_dj] f̂ⱼ, σ_y² + Σⱼ Var(W_dj) f̂ⱼ²) df̂.

This mixture of scales has heavy tails. It is found by importance sampling, from a
Student t about the posterior that f̂ would have if those variances did not depend on
it.
"""

from typing import Any

import numpy as np
from scipy import stats
from scipy.special import logsumexp

from bayesnp.multioutput.gprn.posterior import Marginals
from bayesnp.numerics.arrays import Array

_PROPOSAL = stats.t(3)
_FEW_OUTPUTS = 20  # for each node
_LOG2_DRAWS, _LOG2_LEAST_EACH = 10, 3


def fixed_whitened(
    seed: int, n_components: int, n_nodes: int, distribution: Any = _PROPOSAL
) -> Array:
    """Return evenly spread draws, by default Student's, of shape (S, draws, q)."""
    power = max(_LOG2_DRAWS, _LOG2_LEAST_EACH + (n_components - 1).bit_length())
    uniform = stats.qmc.Sobol(n_nodes, bits=52, rng=seed).random_base2(power)
    each = 2 ** (power - (n_components - 1).bit_length())
    return distribution.ppf(uniform).reshape(-1, each, n_nodes)[:n_components]


def log_density(at: Marginals, noise: Array, Y: Array, whitened: Array) -> Array:
    """Return log p of each row of Y, of shape (n, D), whose NaNs are left out."""
    observed, Y = ~np.isnan(Y), np.nan_to_num(Y)
    at = _pooled(at) if Y.shape[1] > _FEW_OUTPUTS * at.nodes.shape[2] else at
    # From here the nodes are f̂ = mean + std z, with z standard normal.
    mean, std = at.nodes[:, :, None], np.sqrt(at.node_variances)[:, None]
    W, W_variance = at.weights.mT, at.weight_variances.mT

    precision = observed[:, None] / (noise + (mean**2 + std**2) @ W_variance)
    pull = std.mT * W * precision
    curvature = np.eye(W.shape[2]) + pull @ (std.mT * W).mT
    root = np.linalg.inv(np.linalg.cholesky(curvature))
    centre = (Y[:, None] - mean @ W) @ pull.mT @ root.mT
    z = (centre + whitened[:, None]) @ root
    log_volume = np.log(root.diagonal(axis1=-2, axis2=-1)).sum(axis=-1, keepdims=True)
    log_proposal = _PROPOSAL.logpdf(whitened).sum(axis=-1)[:, None] - log_volume

    f = mean + std * z
    variance = noise + f**2 @ W_variance
    terms = np.log(2 * np.pi * variance) + (Y[:, None] - f @ W) ** 2 / variance
    log_joint = -(
        (terms * observed[:, None]).sum(axis=-1)
        + (z**2 + np.log(2 * np.pi)).sum(axis=-1)
    )
    total = logsumexp(log_joint / 2 - log_proposal, axis=(0, 2))
    return np.where(observed.any(axis=1), total - np.log(whitened[..., 0].size), 0)


def _pooled(at: Marginals) -> Marginals:
    """Turn what each output's weights do alone, from draw to draw, into variance.

    No few draws of many outputs' weights suit them all at once, so their average
    density would be far too low. Given the nodes the outputs are independent, so only
    what the weights do together stays: to turn and stretch against the nodes.
    """
    mean = at.weights.mean(axis=0)
    shared = mean @ (np.linalg.pinv(mean) @ at.weights)
    own = np.square(at.weights - shared).mean(axis=0)
    return at._replace(weights=shared, weight_variances=at.weight_variances + own)
