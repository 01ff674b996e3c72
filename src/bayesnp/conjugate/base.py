"""What every conjugate family offers."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bayesnp.base.numbers import read_numbers, read_vector
from bayesnp.base.options import read_count
from bayesnp.families import loops
from bayesnp.families.base import Family, Statistics
from bayesnp.numerics.arrays import Array, Rng, Seed


class Conjugate(ABC):
    """An immutable belief about the parameters θ of an exponential family.

    Observations ``x`` have shape (n,), or (n, D) for a family of vectors. There may
    be none.
    """

    @property
    @abstractmethod
    def eta(self) -> float:
        """η, the number of observations that this belief is worth."""

    @property
    @abstractmethod
    def nu(self) -> Array:
        """ν, the sum of s(x) over those observations, of shape (S,)."""

    def statistics(self, x: ArrayLike) -> Array:
        """Return the sufficient statistics Σ s(xₙ), of shape (S,)."""
        return self._statistics(self._read(x))

    def posterior(self, x: ArrayLike) -> Self:
        """Return the belief after seeing x, which has η + N and ν + Σ s(xₙ)."""
        return self._posterior(x) if len(x := self._read(x)) else self

    def log_evidence(self, x: ArrayLike) -> float:
        """Return log p(x₁, …, xₙ), with θ integrated out."""
        return float(self._log_evidence(x)) if len(x := self._read(x)) else 0.0

    def log_predictive(self, x: ArrayLike) -> Array:
        """Return log p(xₙ) of each observation, were it the next, in shape (n,)."""
        return self._log_predictive(x) if len(x := self._read(x)) else np.empty(0)

    def sample(self, n_draws: int = 1, random_state: Seed = None) -> Any:
        """Draw θ. The first axis counts the draws."""
        read_count(n_draws, "n_draws")
        return self._sample(n_draws, np.random.default_rng(random_state))

    def simulate(
        self, n_datasets: int, n_rows: int, random_state: Seed = None
    ) -> np.ndarray:
        """Draw whole data sets, each from its own θ, in shape (n_datasets, n_rows).

        A family of vectors adds an axis of length D.
        """
        read_count(n_datasets, "n_datasets")
        read_count(n_rows, "n_rows")
        rng = np.random.default_rng(random_state)
        return self._simulate(n_datasets, n_rows, rng)

    def _read(self, x: ArrayLike) -> Array:
        return read_vector(x, "x")

    def _store(self, name: str, ndim: int = 0, *, above: float = -np.inf) -> None:
        """Replace a field by a float, or by a read-only copy of it, or refuse it."""
        value = read_numbers(getattr(self, name), name)
        if value.ndim != ndim or not value.size:
            kind = ["a number", "a vector", "a matrix"][ndim]
            raise ValueError(f"{name} must be {kind}, but has shape {value.shape}.")
        if (value <= above).any():
            raise ValueError(f"{name} must be above {above:g}, not {value.min():g}.")
        value.flags.writeable = False
        object.__setattr__(self, name, value if ndim else float(value))

    def _statistics(self, x: Array) -> Array:
        return x.sum(keepdims=True)

    @abstractmethod
    def _posterior(self, x: Array) -> Self: ...

    def _family(self, x: Array) -> Family:
        """Return the compiled form of this prior, for these observations."""
        raise NotImplementedError

    def _log_evidence(self, x: Array) -> float:
        return loops.log_marginals(*self._summarise(x))[0]

    def _log_predictive(self, x: Array) -> Array:
        family, X = self._family(x[:0]), x.reshape(len(x), -1)
        prior = loops.collapse(family, loops.empty_statistics(family, 1))
        logs = loops.log_predictives(family, prior, family.encode(X))
        return logs[:, 0] + family.log_tail(X)

    def _summarise(self, x: Array) -> tuple[Any, Statistics]:
        family, labels = self._family(x), np.zeros(len(x), np.intp)
        rows = family.encode(x[:, None])
        return family, loops.label_statistics(family, rows, labels, 1)

    @abstractmethod
    def _sample(self, n_draws: int, rng: Rng) -> Any: ...

    @abstractmethod
    def _simulate(self, n_datasets: int, n_rows: int, rng: Rng) -> np.ndarray: ...
