"""The one form of posterior that both kinds of inference predict from.

It is an equal mixture of S components, in each of which the nodes and the weights are
independent Gaussian processes. Variational Bayes gives one component, and MCMC one
for each kept draw. Components differ only in their means.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from bayesnp.multioutput.gprn.functions import Functions
from bayesnp.multioutput.gprn.hyperparameters import Hyperparameters
from bayesnp.multioutput.gprn.observations import Observations
from bayesnp.multioutput.gprn.variational import Approximation
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.batches import row_batches


class Marginals(NamedTuple):
    """The noisy nodes f̂ and the weights W at some rows, in each component."""

    nodes: Array  # (S, n, q)
    node_variances: Array  # (n, q)
    weights: Array  # (S, n, D, q)
    weight_variances: Array  # (n, D, q)

    def moments(self) -> tuple[Array, Array]:
        """Return the mean and the variance of W f̂, each of shape (n, D)."""
        means = self._means()
        squares = np.square(self.weights).mean(axis=0)
        shared = times(squares, self.node_variances)
        return means.mean(axis=0), means.var(axis=0) + shared + self._own_variance()

    def covariance(self) -> Array:
        """Return the covariance of W f̂, of shape (n, D, D).

        In one component it is Σⱼ Var(f̂ⱼ) E[Wⱼ] E[Wⱼ]ᵀ + diag(Σⱼ Var(Wⱼ) E[f̂ⱼ²]).
        """
        means = self._means()
        between = _mean_outer((means - means.mean(axis=0))[..., None])
        shared = _mean_outer(self.weights * np.sqrt(self.node_variances[:, None]))
        return _plus_diagonal(between + shared, self._own_variance())

    def mixed(self, variances: Array) -> Array:
        """Return E[W diag(v) Wᵀ], of shape (n, D, D), for variances v of (n, q)."""
        shared = _mean_outer(self.weights * np.sqrt(variances[:, None]))
        return _plus_diagonal(shared, times(self.weight_variances, variances))

    def _means(self) -> Array:
        return times(self.weights, self.nodes)

    def _own_variance(self) -> Array:
        squares = np.square(self.nodes).mean(axis=0) + self.node_variances
        return times(self.weight_variances, squares)


class Posterior(NamedTuple):
    """Each node's function, and its weights in groups of ``outputs``."""

    hyper: Hyperparameters
    nodes: list[Functions]
    weights: list[list[Functions]]  # by node, then by group
    outputs: list[Indices]

    @classmethod
    def variational(cls, data: Observations, q: Approximation) -> Self:
        """Extend the factors from the training rows to whole functions."""
        nodes = [
            factor.functions(q.hyper.noisy_node_kernel(j), data.X)
            for j, factor in enumerate(q.nodes)
        ]
        weights = [
            [
                factor.functions(q.hyper.weight_kernel, data.X[group.rows])
                for group, factor in zip(q.groups, factors, strict=True)
            ]
            for factors in q.weights
        ]
        return cls(q.hyper, nodes, weights, [group.outputs for group in q.groups])

    @property
    def shape(self) -> tuple[int, int, int]:
        """The numbers S, D and q of components, outputs and nodes."""
        return len(self.nodes[0].whitened), sum(map(len, self.outputs)), len(self.nodes)

    def marginals(self, X: Array) -> Marginals:
        """Return the marginals at every row at once."""
        (S, D, q), n = self.shape, len(X)
        f, f_variance = np.empty((S, n, q)), np.empty((n, q))
        W, W_variance = np.empty((S, n, D, q)), np.empty((n, D, q))
        for j, node in enumerate(self.nodes):
            f[..., j, None], f_variance[:, j, None] = node.marginals(X)
            for outputs, group in zip(self.outputs, self.weights[j], strict=True):
                W[:, :, outputs, j], W_variance[:, outputs, j] = group.marginals(X)
        return Marginals(f, f_variance, W, W_variance)

    def batches(self, X: Array, copies: int = 1) -> Iterator[tuple[slice, Marginals]]:
        """Yield few enough rows at a time that ``copies`` of W take little memory."""
        width = copies * int(np.prod(self.shape)) + len(self.nodes[0].basis)
        for rows in row_batches(len(X), width):
            yield rows, self.marginals(X[rows])

    def draw(self, rng: Rng, X: Array, size: int) -> Array:
        """Draw new outputs jointly at the rows, in shape (size, n, D)."""
        S, D, _ = self.shape
        components = rng.integers(S, size=size)
        Y = rng.normal(0, np.sqrt(self.hyper.noise), (size, len(X), D))
        for node, groups in zip(self.nodes, self.weights, strict=True):
            f = node.draw(rng, X, components)
            for outputs, group in zip(self.outputs, groups, strict=True):
                Y[..., outputs] += f * group.draw(rng, X, components)
        return Y


def _mean_outer(columns: Array) -> Array:
    """Return the mean over components of AAᵀ, for A of shape (S, n, D, k)."""
    S, n, D, _ = columns.shape
    joined = np.moveaxis(columns, 0, -1).reshape(n, D, -1)
    return joined @ joined.mT / S


def _plus_diagonal(matrices: Array, diagonals: Array) -> Array:
    np.einsum("nii->ni", matrices)[...] += diagonals
    return matrices


def times(matrices: Array, vectors: Array) -> Array:
    """Multiply stacks of matrices, (..., D, q), by stacks of vectors, (..., q)."""
    return np.einsum("...dj,...j->...d", matrices, vectors)
