"""The kernels that the GPRN's authors would find on JURA, by their own search.

They run variational EM for 200 iterations, with a factor for each node f apart from
the one for its noisy version f̂. A kernel takes one gradient step in each, with the
factors held still. So it creeps from its start, and ends far from where
``GPRegressionNetwork`` puts it, which on these sites changes the score.
"""

import numpy as np

from bayesnp.kernels import RBF, Constant, Kernel
from bayesnp.numerics import linalg
from bayesnp.numerics.arrays import Array, Rng

N_NODES, N_ITERATIONS, N_SETTLING = 2, 200, 10
_JITTER, _PROBE = np.exp(-6), 0.1


def search(
    X: Array, Y: Array, rng: Rng, *, constant_weights: bool
) -> tuple[Kernel, Kernel]:
    """Return the nodes' and the weights' kernel, for outputs Y with NaN at gaps."""
    nodes: Kernel = RBF(np.ones(X.shape[1]), fixed="variance")
    weights: Kernel = RBF(np.exp(np.ones(X.shape[1])), fixed="variance")
    if constant_weights:
        weights = Constant(fixed="variance")
    observed, Y, n = ~np.isnan(Y.T), np.nan_to_num(Y.T), len(X)
    # The means and variances of f̂ and W, and the precisions of signals and noises.
    f, f_var = rng.standard_normal((N_NODES, n)), np.full((N_NODES, n), 0.1)
    W, W_var = np.zeros((2, N_NODES, *Y.shape))
    signal, node_noise, noise = np.ones(N_NODES), np.full(N_NODES, 10.0), 1.0

    for iteration in range(N_ITERATIONS):
        node_prior, weight_prior = _precision(nodes, X), _precision(weights, X)
        node_scatter, weight_scatter = np.zeros((2, n, n))
        for j in range(N_NODES):
            rest = observed * (Y - np.einsum("kdn,kn->dn", W, f) + W[j] * f[j])
            for d, rows in enumerate(observed):
                if d == 0 or (rows != observed[d - 1]).any():
                    sites = noise * rows * (f[j] ** 2 + f_var[j])
                    C = _invert(weight_prior[0] + np.diag(sites))[0]
                W[j, d], W_var[j, d] = C @ (noise * f[j] * rest[d]), C.diagonal()
                weight_scatter += C + np.outer(W[j, d], W[j, d])

        for j in range(N_NODES):
            C = _invert(signal[j] * node_prior[0] + node_noise[j] * np.eye(n))[0]
            smooth = C @ (node_noise[j] * f[j])
            rest = observed * (Y - np.einsum("kdn,kn->dn", W, f) + W[j] * f[j])
            sites = noise * (observed * (W[j] ** 2 + W_var[j])).sum(axis=0)
            f_var[j] = 1 / (node_noise[j] + sites)
            pull = node_noise[j] * smooth + noise * (W[j] * rest).sum(axis=0)
            f[j] = f_var[j] * pull
            gaps = (f[j] - smooth) ** 2 + f_var[j] + C.diagonal()
            node_noise[j] = (0.1 + n / 2) / (0.01 + gaps.sum() / 2)
            C += np.outer(smooth, smooth)
            signal[j] = (0.1 + n / 2) / (0.1 + np.vdot(node_prior[0], C) / 2)
            node_scatter += signal[j] * C

        variances = W**2 * f_var[:, None] + W_var * (f**2 + f_var)[:, None]
        errors = (Y - np.einsum("kdn,kn->dn", W, f)) ** 2 + variances.sum(axis=0)
        noise = (1 + observed.sum() / 2) / (0.1 + errors[observed].sum() / 2)
        if iteration >= N_SETTLING:
            nodes = _step(nodes, X, node_prior, node_scatter / N_NODES)
            weights = _step(weights, X, weight_prior, weight_scatter / W[..., 0].size)
    return nodes, weights


def _step(kernel: Kernel, X: Array, prior: tuple[Array, float], S: Array) -> Kernel:
    """Raise −log |K| − tr(K⁻¹S) along its gradient, to the top of a fitted parabola."""
    if not len(kernel.theta):
        return kernel

    def height(P: Array, log_det: float) -> float:
        return -log_det - np.vdot(P, S)

    P = prior[0]
    gradient = kernel.gradient(P @ S @ P - P, X).theta
    slope = np.linalg.norm(gradient)
    probe = kernel.with_theta(kernel.theta + _PROBE * gradient / slope)
    shortfall = _PROBE * slope - (height(*_precision(probe, X)) - height(*prior))
    if shortfall <= _PROBE * slope / 2:
        return probe
    return kernel.with_theta(kernel.theta + _PROBE**2 * gradient / (2 * shortfall))


def _precision(kernel: Kernel, X: Array) -> tuple[Array, float]:
    return _invert(kernel(X) + _JITTER * np.eye(len(X)))


def _invert(matrix: Array) -> tuple[Array, float]:
    """Return the inverse, and the log determinant of the matrix itself."""
    factor = linalg.cholesky(matrix)
    log_det = linalg.log_determinant(factor)
    return linalg.lower_gram(linalg.invert_lower(factor)), log_det
