"""The linear-Gaussian latent feature model, as an estimator."""

from dataclasses import KW_ONLY
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_array, check_is_fitted

from bayesnp.base.fitting import all_or_nothing, estimator
from bayesnp.base.numbers import as_floats
from bayesnp.base.options import one_of, read_positive, whole
from bayesnp.base.table import Table, TableTransformer, read_table
from bayesnp.base.warning import warn
from bayesnp.conjugate.hyperpriors import GammaPrior, mass_prior, noise_prior
from bayesnp.features.ibp.columns import Binary, log_prior
from bayesnp.features.linear.decoding import feature_probabilities
from bayesnp.features.linear.sampler import SAMPLER, Model
from bayesnp.features.linear.variational import MAX_STEPS, MeanField
from bayesnp.features.linear.weights import design, integrate, ridges
from bayesnp.inference.chains.estimator import SamplingOptions
from bayesnp.inference.chains.run import Run
from bayesnp.numerics.arrays import Array

METHODS = ("gibbs", "nonconjugate", "slice", "variational")
# Relative to X's spread. With less noise, taking a row out loses too many digits.
_LEAST_NOISE = 1e-3


@estimator
class LinearGaussianIBP(SamplingOptions, TableTransformer):
    """Rows that are sums of latent features, as many as the data call for.

    X = intercept + ZA + noise, where the binary Z has an Indian buffet prior and the
    weights A are Gaussian. All columns share one noise and one scale of weights, so
    they should be in like units. NaN marks a missing entry.

    Parameters
    ----------
    mass : float, optional
        α, the expected number of features in a row. By default it is learnt, under an
        exponential prior with mean 1.
    noise, weight_scale : float, optional
        The standard deviations of the noise and of a weight, in X's units. By default
        they are learnt. With s² the columns' mean variance, s² / weight_scale² is then
        exponential with mean 1, and the noise has a vague prior above about s / 1000.
    inference : {"gibbs", "nonconjugate", "slice", "variational"}
        "gibbs" integrates the weights out, at a cost linear in the rows.
        "nonconjugate" samples them, and proposes new features' weights from the prior.
        "slice" does so by stick-breaking. These three are exact. "variational" is a
        mean-field approximation to the model with ``max_features`` columns.
    n_split_merges : int, default 5
        The splits, merges and recombinations of whole features that are proposed in
        each sweep of any sampler, up to 1,000.
    max_features : int, default 100
        The most features that there may be, up to 1,000. Reaching it gives a warning.
    n_warmup, n_draws, n_chains, random_state, n_jobs, progress, checkpoint
        The :ref:`options of every sampler <sampler-options>`. "variational" uses only
        ``random_state``.

    Attributes
    ----------
    assignments_ : ndarray of shape (n, K)
        One matrix of zeros and ones, with the commonest feature first. It is the most
        probable of the kept draws, less any feature without which it is more probable
        still. Under "variational" it has each entry's likelier value.
    components_ : ndarray of shape (K, D)
        The features' mean weights, given ``assignments_``.
    intercept_ : ndarray of shape (D,)
        Likewise the mean of a row with no features.
    n_components_ : int
        K, which may be 0.
    reconstruction_ : ndarray of shape (n, D)
        The posterior mean of X without its noise, missing entries included.
    mass_, noise_, weight_scale_ : float
        Their posterior means. Under "variational", the scales are those of the mean
        precisions.
    n_features_posterior_ : Series
        For a sampler, the share of the draws with each number of features.
    n_draws_, checkpoint_
        For a sampler, the draws in each chain, and the file that holds them.
    lower_bound_, lower_bounds_
        Under "variational", the bound on the log evidence, and its value at each step.

    Notes
    -----
    ``trace_`` holds ``n_features``, ``mass``, ``noise``, ``weight_scale`` and
    ``log_likelihood``.

    Given an intercept, having a feature fits as well as lacking its negative. In
    ``assignments_``, a one is the rarer case. If each case has over a third of the
    rows, it is the one whose weights have a positive sum.

    Examples
    --------
    >>> from bayesnp.datasets import make_block_images
    >>> X, _, blocks = make_block_images(noise=0.2, random_state=0)
    >>> model = LinearGaussianIBP(inference="variational").fit(X)
    >>> sorted(model.components_.round().tolist()) == sorted(blocks.tolist())
    True
    """

    mass: float | None = None
    _: KW_ONLY
    noise: float | None = None
    weight_scale: float | None = None
    inference: Annotated[str, one_of(*METHODS)] = "gibbs"
    n_split_merges: Annotated[int, whole(0, 1000)] = 5
    max_features: Annotated[int, whole(1, 1000)] = 100
    n_warmup: int = 300

    @all_or_nothing
    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Learn from X, of shape (n, D)."""
        self._table = table = read_table(self, X)
        model = self._read_options(table)
        self._forget_draws()
        for name in ("n_features_posterior_", "lower_bound_", "lower_bounds_"):
            self.__dict__.pop(name, None)
        if self.inference == "variational":
            self._optimise(table, model)
        else:
            self._sample(SAMPLER, table, model)
        return self

    def transform(self, X: ArrayLike) -> Array:
        """Return the probability that each row has each of ``components_``, as (n, K).

        The weights are taken as known. The sum over sets of features is exact for up
        to eight, and beyond that is over the 256 that a beam search keeps.
        """
        check_is_fitted(self)
        table = read_table(self, X, like=self._table)
        rows = (table.in_units(table.values) - self.intercept_) / self.noise_
        shares = self.assignments_.sum(axis=0) / (len(self.assignments_) + 1)
        return feature_probabilities(
            rows, table.observed, self.components_ / self.noise_, shares
        )

    def inverse_transform(self, Z: ArrayLike) -> Array:
        """Return the mean of rows with these features, or their probabilities."""
        check_is_fitted(self)
        probabilities = check_array(
            as_floats(Z, "Z"), ensure_min_features=0, input_name="Z"
        )
        if probabilities.shape[1] != self.n_components_:
            raise ValueError(
                f"Z needs {self.n_components_} columns, one for each feature, but has "
                f"{probabilities.shape[1]}."
            )
        return self.intercept_ + probabilities @ self.components_

    def _read_options(self, table: Table) -> Model:

        def precision(name: str, most: float) -> float | None:
            bounds = _LEAST_NOISE * table.scale, most * table.scale
            value = read_positive(getattr(self, name), name, *bounds)
            return None if value is None else (table.scale / value) ** 2

        return Model(
            mass_prior(self.mass),
            noise_prior(
                _LEAST_NOISE, int(table.observed.sum()), precision("noise", 1e3)
            ),
            GammaPrior(fixed=precision("weight_scale", 30)),
            int(self.max_features),
            self.inference,
            int(self.n_split_merges),
        )

    def _summarise(self, run: Run) -> None:
        trace = run.trace()
        self.n_features_posterior_ = run.shares("n_features")
        self.mass_ = float(trace["mass"].mean())
        self.noise_ = float(trace["noise"].mean())
        self.weight_scale_ = float(trace["weight_scale"].mean())
        self.reconstruction_ = self._table.in_units(run.mean("fitted"))

        def log_joint(Z: Binary) -> float:
            return self._given(Z)[1] + log_prior(Z.sum(axis=0), len(Z), self.mass_)

        draws = (kept["Z"] for kept in run.interleaved())
        best = max(draws, key=log_joint)
        # Even the best draw may have caught a faint feature in passing.
        for k in reversed(range(best.shape[1])):
            best = max(best, np.delete(best, k, axis=1), key=log_joint)
        self._keep(best)
        self._warn_if_full(trace["n_features"].max(), run.prior)

    def _optimise(self, table: Table, model: Model) -> None:
        field = MeanField(table, model)
        q, bounds, settled = field.search(np.random.default_rng(self.random_state))
        self.lower_bounds_ = bounds - field.n_observed * np.log(table.scale)
        self.lower_bound_ = float(self.lower_bounds_[-1])
        self.mass_ = float(softmax(field.mass_terms(q)) @ field.masses)
        self.noise_ = table.scale * model.noise.mean(*field.noise_terms(q)) ** -0.5
        weight_precision = model.weight.mean(*field.weight_terms(q))
        self.weight_scale_ = table.scale * weight_precision**-0.5
        self.reconstruction_ = table.in_units(q.probabilities.T @ q.means)
        self._keep(q.probabilities[1:].T > 0.5)
        self._warn_if_full(len(q.probabilities) - 1, model)
        if not settled:
            fault = f"The bound was still rising after {MAX_STEPS} steps. Try 'gibbs'."
            warn(fault, ConvergenceWarning)

    def _given(self, Z: Binary) -> tuple[Array, float]:
        """Return the mean weights and log p(X | Z), on the table's own scale."""
        X, observed, _, scale = self._table
        noise, weight = (self.noise_ / scale) ** 2, (self.weight_scale_ / scale) ** 2
        return integrate(
            design(Z), X, observed, ridges(Z.shape[1], noise, weight), noise
        )

    def _keep(self, Z: Binary) -> None:
        Z = Z[:, Z.any(axis=0) & ~Z.all(axis=0)]
        shares, negative = Z.mean(axis=0), self._given(Z)[0][1:].sum(axis=1) < 0
        Z = Z ^ np.where(abs(shares - 1 / 2) < 1 / 6, negative, shares > 1 / 2)
        Z = Z[:, np.argsort(-Z.sum(axis=0), kind="stable")]
        weights = self._given(Z)[0]
        self.assignments_ = Z.astype(np.intp, order="C")
        self.intercept_ = self._table.in_units(weights[0])
        self.components_ = self._table.scale * weights[1:]
        self.n_components_ = self._n_features_out = Z.shape[1]

    def _warn_if_full(self, n_features: int, model: Model) -> None:
        if n_features >= model.max_features:
            fault = f"All {n_features} features were in use. Raise max_features."
            warn(fault, ConvergenceWarning)
