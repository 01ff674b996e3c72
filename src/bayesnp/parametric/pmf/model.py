"""The estimator of probabilistic matrix factorisation."""

from collections.abc import Iterator
from dataclasses import KW_ONLY
from itertools import count
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import norm
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from bayesnp.base.fitting import all_or_nothing, estimator
from bayesnp.base.options import between, one_of, read_positive, whole
from bayesnp.base.pairs import read_pairs
from bayesnp.base.scaling import Units
from bayesnp.base.targets import Regressor, read_real_targets
from bayesnp.base.workers import one_thread
from bayesnp.inference.approximate.em import optimise
from bayesnp.inference.chains.estimator import SamplingOptions
from bayesnp.inference.chains.run import Run
from bayesnp.numerics.arrays import Array
from bayesnp.parametric.pmf.sampler import (
    SAMPLER,
    Data,
    Prior,
    Side,
    alternate,
    initialise,
)

_MOST_FACTORS, _MAX_ITERATIONS, _TOL = 200, 500, 1e-5


@estimator
class ProbabilisticMatrixFactorization(SamplingOptions, Regressor, BaseEstimator):
    """A rating as two biases, plus the inner product of a user's and an item's factors.

    X has a row for each rating, with a user's label and an item's. y holds the ratings.

    Parameters
    ----------
    n_factors : int, default 10
        K, at most 200.
    inference : {"mcmc", "map"}
        Gibbs sampling, with the mean and covariance of each side's vectors learnt too,
        or one optimum by alternating least squares.
    penalty : float, default 10.0
        For "map", the weight of the vectors' squared lengths beside the squared errors,
        where the ratings have variance 1. Choose it by validation.
    noise : float, optional
        For "mcmc", a rating's standard deviation. By default it is learnt.
    n_warmup, n_draws, n_chains, random_state, n_jobs, progress, checkpoint
        The :ref:`options of every sampler <sampler-options>`.

    Attributes
    ----------
    users_, items_ : ndarray
        The labels that were seen. Any other is predicted as a newcomer.
    noise_ : float
        Its posterior mean, or for "map" the training ratings' root mean squared error.
    n_draws_, checkpoint_
        Under "mcmc", the draws in each chain, and the file that holds them.

    Notes
    -----
    ``trace_`` holds ``noise`` and ``training_error``, as shares of y's spread.
    Predictions average over at most 250 draws, or 128 MiB, from each chain.
    """

    n_factors: Annotated[int, whole(0, _MOST_FACTORS)] = 10
    _: KW_ONLY
    inference: Annotated[str, one_of("mcmc", "map")] = "mcmc"
    penalty: Annotated[float, between(1e-6, 1e12)] = 10.0
    noise: float | None = None
    n_draws: int = 400
    n_chains: int = 2

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from pairs X, of shape (n, 2), and their ratings y."""
        (users, items), self._labels = read_pairs(self, X)
        self.users_, self.items_ = (labels.to_numpy() for labels in self._labels)
        y = read_real_targets(self, y, len(users))
        self._units = Units.of(y, "y")
        y = self._units.standardise(y)
        data = Data(
            Side.of(users, items, y, len(self.users_)),
            Side.of(items, users, y, len(self.items_)),
        )
        self._forget_draws()
        if self.inference == "map":
            self._optimise(data, Prior(int(self.n_factors)))
            return self
        scale = self._units.scale
        noise = read_positive(self.noise, "noise", 1e-4 * scale, 1e4 * scale)
        precision = noise and (scale / noise) ** 2
        self._sample(SAMPLER, data, Prior(int(self.n_factors), precision))
        return self

    def predict(
        self, X: ArrayLike, return_std: bool = False
    ) -> Array | tuple[Array, Array]:
        """Return each pair's mean rating, and if asked its standard deviation."""
        total, squares = np.zeros(1), np.zeros(1)
        for means, noise in self._each_draw(X):
            total, squares = total + means, squares + means**2 + noise**2
        mean = total / len(self._draws)
        std = self._units.scale * np.sqrt(squares / len(self._draws) - mean**2)
        mean = self._units.restore(mean)
        return (mean, std) if return_std else mean

    def log_predictive(self, X: ArrayLike, y: ArrayLike) -> Array:
        """Return the log predictive density of each pair's rating."""
        check_is_fitted(self)
        y = read_real_targets(self, y, np.shape(X)[0])
        y, total = self._units.standardise(y), np.full(len(y), -np.inf)
        for means, noise in self._each_draw(X):
            total = np.logaddexp(total, norm.logpdf(y, means, noise))
        return total - np.log(len(self._draws) * self._units.scale)

    def _each_draw(self, X: ArrayLike) -> Iterator[tuple[Array, float]]:
        check_is_fitted(self)
        (users, items), _ = read_pairs(self, X, self._labels)
        for of_users, of_items, noise in self._draws:
            u, v = of_users[users], of_items[items]
            products = np.einsum("nk,nk->n", u[:, 1:], v[:, 1:], dtype=float)
            yield products + u[:, 0] + v[:, 0], noise

    def _summarise(self, run: Run) -> None:
        noises = run.trace()["noise"]
        self.noise_ = self._units.scale * float(noises.mean())
        self._draws = [
            (kept["users"], kept["items"], noises[chain, draw])
            for draw, chains in run.kept.items()
            for chain, kept in enumerate(chains)
        ]

    def _optimise(self, data: Data, prior: Prior) -> None:
        state, _ = initialise(np.random.default_rng(self.random_state), data, prior)
        n, penalty = len(data.users.ratings), float(self.penalty)
        iterations = ((-alternate(state, data, penalty), None) for _ in count())
        with one_thread():
            objectives, _ = optimise(iterations, _MAX_ITERATIONS, _TOL * n)
        squares = -objectives[-1] - penalty * sum(np.sum(side**2) for side in state[:2])
        noise = np.sqrt(max(squares / n, 1e-12))
        self._draws = [(*state[:2], noise)]
        self.noise_ = self._units.scale * float(noise)
