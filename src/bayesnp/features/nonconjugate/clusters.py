"""Overlapping clusters of binary rows."""

import math
from typing import Any, NamedTuple, Self

from numpy.typing import ArrayLike
from scipy.special import expit

from bayesnp.base.fitting import all_or_nothing
from bayesnp.features.nonconjugate.base import BuffetTransformer, read_binary
from bayesnp.features.nonconjugate.distributions import GAUSSIAN, Distribution
from bayesnp.features.nonconjugate.entries import Entries, compiled, sum_terms
from bayesnp.features.nonconjugate.state import Model, State
from bayesnp.features.nonconjugate.summary import Features
from bayesnp.numerics.arrays import Array, Rng


def log_density(x: float, log_odds: float, _: float, __: float) -> float:
    """Return the log probability of a 0 or a 1."""
    against = -log_odds if x else log_odds
    return -max(against, 0.0) - math.log(1 + math.exp(-abs(against)))


class Logistic(NamedTuple):
    """A product of Bernoulli distributions is the one whose log odds are their sum."""

    def warm(self, parameters: tuple[float, ...], progress: float) -> tuple[float, ...]:
        return ()

    def terms(self, X: Array, parameters: tuple[float, ...]) -> Entries:
        return Entries(X, compiled(log_density))

    def redraw(self, rng: Rng, X: Array, state: State) -> State:
        return state

    def describe(self, X: Array, state: State) -> tuple[dict[str, float], Array]:
        totals = state.totals()
        fit = sum_terms(self.terms(X, ()), totals, state.Z, state.weights)
        return {"weight_scale": state.scale, "log_likelihood": fit}, expit(totals)


MODEL = Model(Logistic(), Distribution(GAUSSIAN), intercept_scale=3.0)


class OverlappingClusters(BuffetTransformer):
    """Clusters of binary rows, of which a row may be in none, one or several.

    Each cluster is a distribution over rows, and an Indian buffet says who is in it.
    A row is drawn from the normalised product of its clusters' distributions and a
    background (Heller and Ghahramani, 2007), so their log odds add. The log odds are
    Gaussian, with a learnt scale for the clusters and a standard deviation of 3 for
    the background. X holds 0, 1, or NaN for missing.

    Parameters
    ----------
    mass : float, optional
        α, the expected number of clusters of a row. By default it is learnt, under an
        exponential prior with mean 1.
    max_features : int, default 100
        The most clusters that there may be, up to 1,000. Reaching it gives a warning.
    n_warmup, n_draws, n_chains, random_state, n_jobs, progress, checkpoint
        The :ref:`options of every sampler <sampler-options>`.

    Attributes
    ----------
    assignments_ : ndarray of shape (n, K)
        The probability that each row is in each cluster that recurs in most draws.
    components_, intercept_ : ndarray of shape (K, D) and (D,)
        The mean log odds of those clusters, and of the background.
    reconstruction_ : ndarray of shape (n, D)
        The posterior probability of a one, missing entries included.
    mass_, n_components_, support_, n_features_posterior_, n_draws_, checkpoint_
        As in :class:`LatentFeatureModel`.

    Notes
    -----
    ``trace_`` holds ``n_features``, ``mass``, ``weight_scale`` and ``log_likelihood``.
    """

    @all_or_nothing
    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Learn from X, of shape (n, D)."""
        self._fit(self._read(X, reset=True), MODEL)
        return self

    def _read(self, X: Any, *, reset: bool) -> Array:
        return read_binary(self, X, reset=reset)

    def _name_results(self, features: Features, fitted: Array, means: dict) -> None:
        self.assignments_, self.components_ = features.Z, features.weights
        self.intercept_, self.reconstruction_ = features.intercept, fitted
