"""The workflow of a regression whose targets are a curve plus Gaussian noise."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize.elementwise import find_root
from scipy.special import ndtr, ndtri
from scipy.stats import norm
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted

from bayesnp.base.inputs import read_inputs
from bayesnp.base.options import read_real
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.workflow.draws import Draws, Observed, Parameter
from bayesnp.workflow.estimator import N_DRAWS, Conditional

_BATCH_ROWS = 1024


class Curves(NamedTuple):
    """S draws of a function and of its noise, with the rest of :class:`Draws`."""

    #: From inputs, as the model reads them, to the values there, of shape (S, n).
    at: Callable[[Array], Array]
    noises: Array  # (S,)
    parameters: dict[str, Parameter]
    n_chains: int = 1
    method: str = ""


class CurveRegression(Conditional):
    """Its ``fit`` keeps the inputs and the targets as ``_training``."""

    _training: tuple[Array, Array]

    def predict_interval(
        self, X: ArrayLike, level: float = 0.95
    ) -> tuple[Array, Array]:
        """Return the ends of the central interval for a new observation at each row."""
        check_is_fitted(self)
        rows, curves = (
            self._read_inputs(X),
            self._curves(np.random.default_rng(0), N_DRAWS),
        )
        ends = [
            mixture_interval(curves.at(rows[batch]), curves.noises[:, None], level)
            for batch in gen_batches(len(rows), _BATCH_ROWS)
        ]
        lower, upper = np.hstack(ends)
        return lower, upper

    def _curves(self, rng: Rng, n: int) -> Curves:
        """Return n draws, or as many fewer as there are."""
        raise NotImplementedError

    def _read_inputs(self, X: ArrayLike) -> Array:
        return read_inputs(self, X, reset=False)

    def _observed(self) -> Observed:
        return Observed("y", self._training[1])

    def _draw_posterior(self, rng: Rng, n: int) -> Draws:
        (X, y), curves = self._training, self._curves(rng, n)

        def rows() -> Iterator[tuple[Array, Array]]:
            for f, noise in zip(curves.at(X), curves.noises, strict=True):
                yield norm.logpdf(y, f, noise), rng.normal(f, noise)

        return Draws(curves.parameters, rows(), curves.n_chains, curves.method)

    def _simulate_y(self, rng: Rng, X: ArrayLike, n: int) -> Array:
        rows, curves = self._read_inputs(X), self._curves(rng, max(n, N_DRAWS))
        chosen = np.resize(rng.permutation(len(curves.noises)), n)
        batches = gen_batches(len(rows), _BATCH_ROWS)
        f = np.hstack([curves.at(rows[batch])[chosen] for batch in batches])
        return rng.normal(f, curves.noises[chosen, None])


def mixture_interval(
    means: Array, stds: Array, level: float, weights: Array | None = None
) -> Array:
    """Return the central interval, (2, n), of each column's mixture of Gaussians."""
    tail = (1 - read_real(level, "level", 0, 1, "()")) / 2
    stds = np.maximum(np.broadcast_to(stds, means.shape), 1e-300)

    def quantile(share: float) -> Array:
        # It lies between the least and the greatest of the components' own.
        own, margin = means + ndtri(share) * stds, stds.min(axis=0) / 100
        low, width = own.min(axis=0) - margin, np.ptp(own, axis=0) + 2 * margin

        def excess(u: Array, at: Indices) -> Array:
            z = (low[at] + u * width[at] - means[:, at]) / stds[:, at]
            return np.average(ndtr(z), axis=0, weights=weights) - share

        found = find_root(excess, (0 * low, 0 * low + 1), args=(np.arange(len(low)),))
        return low + width * np.nan_to_num(found.x, nan=0.5)

    return np.array([quantile(tail), quantile(1 - tail)])
