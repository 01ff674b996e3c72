"""The score and the workflow of a likelihood whose entries are independent."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp
from sklearn.utils.validation import check_is_fitted

from bayesnp.base.columns import column_names
from bayesnp.base.targets import MeanScore
from bayesnp.features.nonconjugate.distributions import LAPLACE, Distribution, draw_many
from bayesnp.features.nonconjugate.predictive import sum_features
from bayesnp.features.workflow import (
    FeatureWorkflow,
    draw_sticks,
    matched,
    more_customers,
    without_own_features,
)
from bayesnp.inference.chains.sampler import Quantities
from bayesnp.numerics.arrays import Array, Mask, Rng
from bayesnp.workflow.draws import Parameter, named
from bayesnp.workflow.estimator import N_DRAWS

_N_UNSEEN = 2  # The features that stand for all those that no training row has.


class EntriesWorkflow(MeanScore, FeatureWorkflow):
    """As written here, X's rows are the buffet's customers and the features binary."""

    def score_samples(self: Any, X: ArrayLike) -> Array:
        """Return the log predictive density of each row's entries that are not NaN.

        It is averaged over the kept draws, with the row's features summed out. With
        more than a few, that sum is a Monte Carlo estimate, the same at each call.
        """
        check_is_fitted(self)
        rows, rng = self._read(X, reset=False), np.random.default_rng(0)
        logs = [
            self._log_density(rng, rows, each) for each in self._draws(rng, N_DRAWS)
        ]
        return logsumexp(logs, axis=0) - np.log(len(logs))

    def _emit(self, rng: Rng, totals: Array, draw: Quantities) -> Array:
        """Draw entries with these totals."""
        raise NotImplementedError

    def _log_density(self: Any, rng: Rng, X: Array, draw: Quantities) -> Array:
        terms = self._run.prior.likelihood.terms(X, tuple(draw["parameters"]))
        W, shares = self._offer(rng, draw)
        return sum_features(rng, terms, W, draw["intercept"], shares)

    def _offer(self, rng: Rng, draw: Quantities) -> tuple[Array, Array]:
        """Return the weights of the features that a row may have, and their sticks."""
        rate = draw["mass"] / (len(draw["Z"]) + 1)
        unseen = np.full(_N_UNSEEN, rate / (rate + _N_UNSEEN))
        shares = np.append(draw_sticks(rng, draw["Z"]), unseen)
        return self._weights(rng, draw, len(shares)), shares

    def _weights(self: Any, rng: Rng, draw: Quantities, K: int) -> Array:
        """Return the draw's weights, and more from their prior up to K."""
        W = draw["weights"]
        prior = Distribution(self._run.prior.weights.kind, float(draw["scale"]))
        return np.vstack([W, draw_many(rng, prior, K - len(W), W.shape[1])])

    def _training_rows(self: Any) -> Array:
        return self._fitted_run().data

    def _log_likelihood(self: Any, rng: Rng, draw: Quantities) -> Array:
        def given(rows: Any, kept: Mask) -> Array:
            rest = {"Z": draw["Z"][:, kept], "weights": draw["weights"][kept]}
            return self._log_density(rng, self._run.data[rows], draw | rest)

        return without_own_features(draw["Z"], given)

    def _new_rows(self: Any, rng: Rng, draw: Quantities, n: int) -> Array:
        Z = 1.0 * more_customers(rng, draw["Z"], float(draw["mass"]), n)
        if self._run.prior.values.kind == LAPLACE:
            Z *= rng.laplace(size=Z.shape)
        totals = draw["intercept"] + Z @ self._weights(rng, draw, Z.shape[1])
        return self._emit(rng, totals, draw)

    def _parameters(self: Any, draws: Sequence[Quantities]) -> dict[str, Parameter]:
        names, reference = column_names(self), self._features.weights
        weights = [matched(each["weights"], reference) for each in draws]
        means = [
            each["intercept"] + each["Z"].mean(0) @ each["weights"] for each in draws
        ]
        return self._traced(draws) | {
            "mean_total": named(means, column=names),
            "weight": named(weights, feature=None, column=names),
        }
