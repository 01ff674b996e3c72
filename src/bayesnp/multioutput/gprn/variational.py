"""The mean-field bound of a network, its coordinate updates and its gradient.

Each weight function W_dj has a Gaussian factor over the rows, and so has each noisy
node f̂ⱼ = fⱼ + σ_f εⱼ. Given the others, a factor is a GP regression: the likelihood is
quadratic in it, with a diagonal precision. The bound is

    Σ_seen E log N(y; Σⱼ Wⱼ f̂ⱼ, σ_y²) − Σ KL(factor ‖ prior) + the variances' term.
"""

from typing import NamedTuple

import numpy as np

from bayesnp.kernels import Constant
from bayesnp.multioutput.gprn.factor import Factor
from bayesnp.multioutput.gprn.hyperparameters import Hyperparameters, VariancePrior
from bayesnp.multioutput.gprn.observations import Observations
from bayesnp.numerics.arrays import Array


class Moments(NamedTuple):
    """All that a sweep reads of the last one. Weights are 0 where Y was not seen."""

    nodes: Array  # (q, n)
    node_variances: Array  # (q, n)
    weights: Array  # (q, n, D)


class Approximation(NamedTuple):
    """The factors after a sweep, and the bound that they give."""

    bound: float
    hyper: Hyperparameters
    moments: Moments
    nodes: list[Factor]
    weights: list[list[Factor]]  # by node, then by pattern
    squared_error: float  # its expectation, summed over what was seen


class Bound:
    """The bound for given data and hyperparameters, as a function of the factors."""

    def __init__(
        self, data: Observations, hyper: Hyperparameters, prior: VariancePrior
    ) -> None:
        self.data, self.hyper = data, hyper
        self._term, self._term_gradient = prior.term(hyper.variances, data)
        self._node_covariance = hyper.node_kernel(data.X)
        # A constant weight is one number, so its rows pool their sites into one.
        self._pooled = isinstance(hyper.weight_kernel, Constant)
        self._weight_inputs = data.X[:1] if self._pooled else data.X
        self._weight_covariance = hyper.weight_kernel(self._weight_inputs)

    def sweep(self, moments: Moments) -> Approximation:
        """Set each weight's factor to its optimum, and then each node's."""
        data, noise = self.data, self.hyper.noise
        f, f_variance, W = (each.copy() for each in moments)
        residual = data.residual(f, W)
        weights, W_variance = [], np.zeros_like(f)  # summed over the outputs seen
        for j in range(len(f)):
            residual += f[j, :, None] * W[j]
            precision = (f[j] ** 2 + f_variance[j]) / noise
            shift = f[j, :, None] * residual / noise
            weights.append(self._weight_factors(precision, shift))
            for pattern, factor in zip(data.patterns, weights[j], strict=True):
                W[j][pattern.block] = factor.mean
                W_variance[j, pattern.rows] += len(pattern.outputs) * factor.variance
            residual -= f[j, :, None] * W[j]

        nodes, W_squared = [], np.einsum("jnd,jnd->jn", W, W)
        for j in range(len(f)):
            residual += f[j, :, None] * W[j]
            precision = (W_squared[j] + W_variance[j]) / noise
            shift = np.einsum("nd,nd->n", W[j], residual) / noise
            nodes.append(Factor(self._node_prior(j), precision, shift[:, None]))
            f[j], f_variance[j] = nodes[j].mean[:, 0], nodes[j].variance
            residual -= f[j, :, None] * W[j]

        variance = W_squared * f_variance + W_variance * (f**2 + f_variance)
        error = float(np.vdot(residual, residual) + variance.sum())
        fit = -(data.observed.sum() * np.log(2 * np.pi * noise) + error / noise) / 2
        divergence = sum(each.divergence for row in (nodes, *weights) for each in row)
        bound = float(fit - divergence + self._term)
        moments = Moments(f, f_variance, W)
        return Approximation(bound, self.hyper, moments, nodes, weights, error)

    def gradient(self, q: Approximation) -> Array:
        """Differentiate the bound by the step in ``Hyperparameters.moved``.

        The factors are held still. At their optimum, this is also the gradient of the
        collapsed bound, in which they follow the hyperparameters.
        """
        data, hyper = self.data, self.hyper
        by_nodes = np.zeros_like(self._node_covariance)
        by_signal = []
        by_node_noise = []
        for factor, signal in zip(q.nodes, hyper.signal, strict=True):
            sensitivity = factor.sensitivity()
            by_signal.append(np.vdot(sensitivity, self._node_covariance))
            by_node_noise.append(sensitivity.trace())
            sensitivity *= signal
            by_nodes += sensitivity
        by_noise = (q.squared_error / hyper.noise - data.observed.sum()) / 2
        by_variances = np.append(
            hyper.variances[:-1] * (by_signal + by_node_noise), by_noise
        )
        return np.concatenate(
            [
                hyper.node_kernel.gradient(by_nodes, data.X).theta,
                self._weight_gradient(q),
                by_variances + self._term_gradient,
            ]
        )

    def _node_prior(self, node: int) -> Array:
        covariance = self.hyper.signal[node] * self._node_covariance
        covariance.flat[:: len(covariance) + 1] += self.hyper.node_noise[node]
        return covariance

    def _weight_factors(self, precision: Array, shift: Array) -> list[Factor]:
        factors, K = [], self._weight_covariance
        for pattern in self.data.patterns:
            rows = pattern.rows
            sites = precision[rows], shift[pattern.block]
            if self._pooled:
                sites = sites[0].sum(keepdims=True), sites[1].sum(axis=0, keepdims=True)
            is_whole = self._pooled or len(rows) == len(K)
            prior = K.copy() if is_whole else K.take(rows, axis=0).take(rows, axis=1)
            factors.append(Factor(prior, *sites))
        return factors

    def _weight_gradient(self, q: Approximation) -> Array:
        total = np.zeros_like(self._weight_covariance)
        by_pattern = zip(*q.weights, strict=True)
        for (rows, _), factors in zip(self.data.patterns, by_pattern, strict=True):
            part = sum(factor.sensitivity() for factor in factors)
            if self._pooled or len(rows) == len(total):
                total += part
            else:
                total[np.ix_(rows, rows)] += part
        return self.hyper.weight_kernel.gradient(total, self._weight_inputs).theta
