"""Nonparametric sparse factor analysis, as an estimator."""

from dataclasses import KW_ONLY
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from bayesnp.base.columns import column_names
from bayesnp.base.fitting import all_or_nothing, estimator
from bayesnp.base.options import read_positive, whole
from bayesnp.base.table import Table, TableTransformer, read_table
from bayesnp.base.targets import MeanScore
from bayesnp.base.warning import warn
from bayesnp.conjugate.hyperpriors import GammaPrior, mass_prior
from bayesnp.features.sparse_fa.sampler import SAMPLER, Model
from bayesnp.features.sparse_fa.summary import condition, consensus
from bayesnp.inference.chains.estimator import SamplingOptions
from bayesnp.inference.chains.run import Run
from bayesnp.numerics.arrays import Array

_LEAST_NOISE = 1e-3  # Relative to X's spread.
# Columns' spreads may differ this much. At 30, the narrow ones can lose their factors.
_MOST_UNEQUAL = 20


@estimator
class SparseFactorAnalysis(MeanScore, SamplingOptions, TableTransformer):
    """Factor analysis that learns how many factors there are, and whom each affects.

    A row is intercept + Gf + noise, with standard normal scores f. An Indian buffet,
    whose customers are the columns of X, says which loadings in G are not zero, and
    those are Gaussian (Knowles and Ghahramani, 2011). Each column has its own noise,
    but all share one scale of loadings. So standardise columns that are in unlike
    units, or the factors of the small ones may be missed: spreads that differ over
    twentyfold give a warning. NaN marks a missing entry.

    Parameters
    ----------
    mass : float, optional
        α, the expected number of factors that a column loads on. By default it is
        learnt, under an exponential prior with mean 1.
    noise : float, optional
        A standard deviation for every column's noise, in X's units. By default each is
        learnt, under a prior whose scale is learnt from them all.
    weight_scale : float, optional
        The standard deviation of a loading that is not zero. By default it is learnt.
        With s² the columns' mean variance, s² / weight_scale² is then exponential with
        mean 1.
    n_rotations : int, default 2
        The rotations of a pair of factors proposed in each sweep, up to 1,000.
    max_factors : int, default 100
        The most factors that there may be, up to 1,000, counting those with only one
        column. Reaching it gives a warning.
    n_warmup, n_draws, n_chains, random_state, n_jobs, progress, checkpoint
        The :ref:`options of every sampler <sampler-options>`.

    Attributes
    ----------
    components_ : ndarray of shape (K, D)
        The mean loadings of the factors that recur in most draws, strongest first. A
        loading is zero unless its ``inclusion_probability_`` is over a half.
    inclusion_probability_ : ndarray of shape (K, D)
        The share of the draws that have the factor, with a loading on that column.
    n_components_ : int
        K, which may be 0.
    intercept_, noise_ : ndarray of shape (D,)
        Each column's posterior mean, and the root of its noise's mean variance.
    reconstruction_ : ndarray of shape (n, D)
        The posterior mean of X without its noise, missing entries included.
    mass_, weight_scale_ : float
        Their posterior means.
    n_factors_posterior_ : Series
        The share of the draws with each number of factors.
    n_draws_, checkpoint_
        The draws in each chain, and the file that holds them.

    Notes
    -----
    A factor with only one column cannot be told from that column's noise. Every result
    counts it as noise, so ``noise_`` may exceed a fixed ``noise``.

    ``trace_`` holds ``n_factors``, ``n_loadings``, ``mass``, ``weight_scale`` and
    ``log_likelihood``.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> G = np.array([[2, 2, -2, 0, 0, 0], [0, 0, 1, 1, 1, 0]])
    >>> X = rng.normal(rng.normal(size=(300, 2)) @ G, 0.3)
    >>> model = SparseFactorAnalysis(n_chains=1).fit(X)
    >>> model.components_.round().astype(int)
    array([[ 2,  2, -2,  0,  0,  0],
           [ 0,  0,  1,  1,  1,  0]])
    """

    mass: float | None = None
    _: KW_ONLY
    noise: float | None = None
    weight_scale: float | None = None
    n_rotations: Annotated[int, whole(0, 1000)] = 2
    max_factors: Annotated[int, whole(1, 1000)] = 100
    n_warmup: int = 500

    @all_or_nothing
    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Learn from X, of shape (n, D), such as samples by genes."""
        self._table = table = read_table(self, X)
        model = self._read_options(table.scale)
        self._check_scales(table)
        self._sample(SAMPLER, table, model)
        return self

    def transform(self, X: ArrayLike) -> Array:
        """Return each row's mean scores, as (n, K), taking ``components_`` as known."""
        check_is_fitted(self)
        table = read_table(self, X, like=self._table)
        rows = (table.in_units(table.values) - self.intercept_) / self.noise_
        G = (self.components_ / self.noise_).T
        return condition(rows, table.observed, G, np.ones(len(G)))[0]

    def score_samples(self, X: ArrayLike) -> Array:
        """Return the log predictive density of each row's entries that are not NaN."""
        check_is_fitted(self)
        X, observed, _, scale = read_table(self, X, like=self._table)
        terms = [
            condition(X - draw["intercept"], observed, draw["loadings"], draw["noise"])[
                1
            ]
            for draw in self._fitted_run().interleaved()
        ]
        volume = np.log(len(terms)) + observed.sum(axis=1) * np.log(scale)
        return logsumexp(terms, axis=0) - volume

    def _read_options(self, scale: float) -> Model:
        noise, slab = (
            read_positive(getattr(self, name), name, _LEAST_NOISE * scale, 30 * scale)
            for name in ("noise", "weight_scale")
        )
        return Model(
            mass_prior(self.mass),
            GammaPrior(fixed=slab and (scale / slab) ** 2),
            GammaPrior(),
            noise and (noise / scale) ** 2,
            _LEAST_NOISE**2,
            int(self.max_factors),
            int(self.n_rotations),
        )

    def _check_scales(self, table: Table) -> None:
        values = np.ma.array(table.values, mask=~table.observed)
        stds = np.ma.masked_where(values.ptp(axis=0) == 0, values.std(axis=0))
        if stds.count() and (ratio := stds.max() / stds.min()) > _MOST_UNEQUAL:
            names = column_names(self)
            warn(
                f"X's column {names[stds.argmax()]!r} is {ratio:,.0f} times as wide "
                f"as {names[stds.argmin()]!r}. All share one scale of loadings, so "
                "the narrow columns' factors may be missed. Standardise the columns."
            )

    def _summarise(self, run: Run) -> None:
        trace, table = run.trace(), self._table
        self.n_factors_posterior_ = run.shares("n_factors")
        self.mass_ = float(trace["mass"].mean())
        self.weight_scale_ = float(trace["weight_scale"].mean())
        self.intercept_ = table.in_units(run.mean("intercept"))
        self.noise_ = table.scale * np.sqrt(run.mean("noise"))
        self.reconstruction_ = table.in_units(run.mean("fitted"))
        means, shares = consensus([draw["loadings"] for draw in run.draws()])
        self.components_ = np.where(shares > 1 / 2, table.scale * means, 0.0)
        self.inclusion_probability_ = shares
        self.n_components_ = self._n_features_out = len(means)
        if run.mean("full"):
            most = run.prior.max_factors
            fault = f"All {most} factors were in use. Raise max_factors."
            warn(fault, ConvergenceWarning)
