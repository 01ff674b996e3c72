"""The Pólya tree, a distribution on densities."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from bayesnp.base.numbers import read_vector
from bayesnp.numerics.arrays import Array, Indices, Seed
from bayesnp.processes.checks import (
    check_base,
    check_size,
    read_count,
    store_number,
    store_vector,
)
from bayesnp.processes.urns import log_rising

MAX_DEPTH = 20


@dataclass(frozen=True, eq=False)
class PolyaTree:
    """A random density, made by sharing mass between halves, then quarters, and so on.

    Level m cuts each cell at its median under the base, and gives the left part a
    Beta(cm², cm²) share. An observation adds one to the parameter of each part that it
    falls in. Within a cell of the last level, the density has the shape of the base.

    Parameters
    ----------
    concentration : float
        c, above zero. The larger it is, the closer the density stays to the base.
    base : frozen continuous SciPy distribution
        The prior mean of the density, by default the standard normal. It should cover
        the data, since nothing is learnt within its two outermost cells.
    depth : int
        The number of levels, from 1 to 20.
    observed : array-like of shape (n,)
        The draws that have been seen. :meth:`posterior` adds to them.
    """

    concentration: float = 1.0
    base: Any = field(default_factory=stats.norm)
    depth: int = 10
    observed: Array = field(default_factory=lambda: np.empty(0), repr=False)

    def __post_init__(self) -> None:
        store_number(self, "concentration")
        store_vector(self, "observed")
        check_base(self.base, continuous=True)
        depth = read_count(self.depth, "depth", most=MAX_DEPTH)
        object.__setattr__(self, "depth", depth)
        low, high = self.base.support()
        if len(bad := self.observed[(self.observed < low) | (self.observed > high)]):
            raise ValueError(
                f"The observation {bad[0]:g} is impossible under the base, which "
                f"covers {low:g} to {high:g}."
            )

    def posterior(self, x: ArrayLike) -> Self:
        """Return the process after seeing x, of shape (n,)."""
        return replace(self, observed=np.append(self.observed, read_vector(x, "x")))

    def log_evidence(self, x: ArrayLike) -> float:
        """Return log p(x₁, …, xₙ), with the density integrated out.

        It is the base's likelihood, times 2^(l + r) B(a + l, b + r) / B(a, b) for each
        Beta(a, b) cut that has l points on its left and r on its right.
        """
        x = read_vector(x, "x")
        total = self.base.logpdf(x).sum() + len(x) * self.depth * np.log(2)
        for before, counts in zip(self._betas(), self._counts(x), strict=True):
            a, n = before[used := counts.any(axis=1)], counts[used]
            total += log_rising(a, n).sum() - log_rising(a.sum(1), n.sum(1)).sum()
        return float(total)

    def log_predictive(self, x: ArrayLike) -> Array:
        """Return the log of the mean density at each x, in shape (n,)."""
        x = read_vector(x, "x")
        ratio = np.ones(1)  # Of each cell's mass to the base's.
        for betas in self._betas():
            shares = betas / betas.sum(axis=1, keepdims=True)
            ratio = (2 * ratio[:, None] * shares).ravel()
        return self.base.logpdf(x) + np.log(ratio[self._cells(x)])

    def sample_density(
        self, x: ArrayLike, n_draws: int = 1, random_state: Seed = None
    ) -> Array:
        """Draw densities, and return their values at x in shape (n_draws, n)."""
        x, n_draws = read_vector(x, "x"), read_count(n_draws, "n_draws")
        check_size(n_draws * max(len(x), 2**self.depth), "Ask for fewer draws.")
        rng, ratio = np.random.default_rng(random_state), np.ones((n_draws, 1))
        for betas in self._betas():
            left = rng.beta(betas[:, 0], betas[:, 1], ratio.shape)
            shares = np.stack([left, 1 - left], axis=2)
            ratio = (2 * ratio[:, :, None] * shares).reshape(n_draws, -1)
        return self.base.pdf(x) * ratio[:, self._cells(x)]

    def _cells(self, x: Array) -> Indices:
        n_cells = 2**self.depth
        return np.minimum(self.base.cdf(x) * n_cells, n_cells - 1).astype(np.intp)

    def _counts(self, x: Array) -> Iterator[Indices]:
        """Yield each level's points left and right of its cuts, in shape (2ᵐ⁻¹, 2)."""
        cells = self._cells(x)
        for m in range(1, self.depth + 1):
            yield np.bincount(cells >> (self.depth - m), minlength=2**m).reshape(-1, 2)

    def _betas(self) -> Iterator[Array]:
        """Yield the parameters of each level's cuts, in the same shape."""
        for m, counts in enumerate(self._counts(self.observed), start=1):
            yield self.concentration * m**2 + counts.astype(np.float64)
