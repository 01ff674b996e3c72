"""What inference needs from a covariance between several outputs."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Self

import numpy as np

from bayesnp.numerics.arrays import Array, Indices, Mask

# How far a logarithm may move from where it starts.
LOG_BOUND = np.log(1e6)
# The root mean square size of a standardised output's signal, under the hyperprior.
SIGNAL_SIZE = 1.25


class Entries(NamedTuple):
    """N cells of a table of outputs: the j-th is ``outputs[j]`` at ``X[rows[j]]``."""

    X: Array
    outputs: Indices
    rows: Indices

    @classmethod
    def where(cls, X: Array, chosen: np.ndarray) -> Self:
        """List the cells that a mask of shape (n, D) picks out, output by output."""
        outputs, rows = map(np.ascontiguousarray, np.nonzero(chosen.T))
        return cls(X, outputs, rows)

    @classmethod
    def all(cls, X: Array, n_outputs: int) -> Self:
        """List every output at every row."""
        return cls.where(X, np.ones((len(X), n_outputs), dtype=bool))


class Prior(ABC):
    """The covariance of D noiseless outputs, f_d(x) and f_e(z)."""

    @property
    @abstractmethod
    def point(self) -> Array:
        """Everything that the evidence may tune, as one vector."""

    @abstractmethod
    def at(self, point: Array) -> Self:
        """Return the prior at another ``point``."""

    @abstractmethod
    def bounds(self, learn_kernels: bool, learn_weights: Mask) -> Array:
        """Return how far each entry of ``point`` may move. The mask is by output."""

    @abstractmethod
    def strides(self, noise: Array) -> Array:
        """Return steps in ``point`` that should each matter about as much."""

    @abstractmethod
    def hyperprior(self, X: Array) -> tuple[Array, Array]:
        """Return the means and standard deviations of Gaussian priors on ``point``.

        The kernels' lie about their present values, and the weights' about zero.
        """

    @abstractmethod
    def between(self, left: Entries, right: Entries | None = None) -> Array:
        """Return the covariances between two lists of cells, or within one."""

    @abstractmethod
    def at_rows(self, X: Array) -> Array:
        """Return the outputs' covariance at each row, of shape (n, D, D)."""

    @abstractmethod
    def gradient(self, weights: Array, entries: Entries) -> Array:
        """Differentiate Σ weights · between(entries), for symmetric weights."""
