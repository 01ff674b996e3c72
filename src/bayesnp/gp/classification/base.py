"""Labels, many classes and prediction, for any likelihood and method."""

from abc import ABC
from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from bayesnp.base.fitting import all_or_nothing
from bayesnp.base.labels import check_not_retyped
from bayesnp.base.targets import read_targets, read_weights
from bayesnp.gp.classification.workflow import ClassificationWorkflow
from bayesnp.gp.estimator import MAX_ENTRIES, GaussianProcess, Learnt
from bayesnp.gp.hyperposterior import Hyperposterior
from bayesnp.gp.inference.ep import expectation_propagation
from bayesnp.gp.inference.evidence import Evidence
from bayesnp.gp.posterior import Mixture
from bayesnp.gp.priors.classes import ClassPrior
from bayesnp.gp.search.kernels import (
    at_scales,
    plain_starts,
    search_given,
    search_table,
)
from bayesnp.inference.approximate.hyperparameters import Mode
from bayesnp.kernels import Constant, Kernel
from bayesnp.kernels.starts import with_numbers
from bayesnp.likelihoods import LIKELIHOODS
from bayesnp.likelihoods.multinomial_probit import MultinomialProbit
from bayesnp.numerics.arrays import Array, Indices, Rng

_MAX_VARIANCE = 1e12


class LabelFit(NamedTuple):
    """What is kept of one problem: two classes, one against the rest, or all."""

    mixture: Mixture
    kernel: Kernel
    log_evidence: float
    n_iter: int
    hyperposterior: Hyperposterior
    active: Indices | None = None
    mode: Mode | None = None

    @classmethod
    def of(cls, learnt: Learnt) -> Self:
        """Keep what is needed of the fit at the best hyperparameters."""
        conditioned, log_evidence = learnt.fit.conditioned, learnt.fit.log_evidence
        best = conditioned.prior.kernel, log_evidence, learnt.n_iter
        return cls(learnt.mixture, *best, learnt.hyperposterior(), mode=learnt.mode)


class Classification(ClassifierMixin, ClassificationWorkflow, GaussianProcess, ABC):
    """A likelihood p(y | f(x)), with a Gaussian process prior on f."""

    likelihood = "probit"

    _method = staticmethod(expectation_propagation)
    _can_join = False

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from inputs X, of shape (n, d), and labels y, of shape (n,)."""
        X = self._read_training(X)
        self.classes_, codes = _encode(read_targets(self, y, len(X)))
        self._check_size(len(X))
        self._inputs, self._codes = X, codes
        positives = np.arange(len(self.classes_)) if len(self.classes_) > 2 else [1]
        signs = np.where(np.equal.outer(positives, codes), 1.0, -1.0)
        self._likelihood: Any = LIKELIHOODS[self.likelihood]
        if len(signs) > 1 and self._can_join:
            size = min(getattr(self, "n_inducing", len(X)), len(X))
            _check_joint_size(len(X), size, len(signs))
            self._likelihood = MultinomialProbit(len(signs))
            signs = (signs.reshape(1, -1) + 1) / 2
        with self._threads(len(X)):
            self._fit_all(X, signs)
        return self

    def predict_latent(self, X: ArrayLike) -> tuple[Array, Array]:
        """Return the mean and standard deviation of f at each row.

        With two classes they have shape (n,), and positive f favours
        ``classes_[1]``. With more they have shape (n, n_classes).
        """
        mean, variance = self._marginals(self._read(X))
        return mean.T, np.sqrt(variance.T)

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """Return the logarithm of :meth:`predict_proba`, accurate in the tails."""
        X = self._read(X)
        pairs = [fit.mixture.log_probabilities(X) for fit in self._fits]
        if len(pairs) == 1:
            return pairs[0]
        return log_softmax(np.column_stack([pair[:, 1] for pair in pairs]), axis=1)

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return class probabilities averaged over f, of shape (n, n_classes)."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: ArrayLike) -> NDArray:
        """Return the most probable label of each row, of shape (n,)."""
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]

    def log_predictive(self, X: ArrayLike, y: ArrayLike) -> Array:
        """Return the log probability of each row's label, of shape (n,)."""
        log_proba = self.predict_log_proba(X)
        y = read_targets(self, y, len(log_proba))
        known = {label: code for code, label in enumerate(self.classes_)}
        if unseen := [label for label in pd.unique(y) if label not in known]:
            raise ValueError(
                f"y has the label {unseen[0]}, which is not among the classes seen "
                f"at fit: {self.classes_.tolist()}."
            )
        return log_proba[np.arange(len(y)), [known[label] for label in y]]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: Any = None) -> float:
        """Return the share of the labels that :meth:`predict` gets right."""
        # scikit-learn's own takes labels such as 0.5 for measurements.
        predicted = self.predict(X)
        y = read_targets(self, y, len(predicted))
        check_not_retyped(y, self.classes_, "y")
        return float(np.average(predicted == y, weights=read_weights(sample_weight)))

    def _marginals(self, X: Array) -> Array:
        """Return the means and variances, (2, n) or (2, n_classes, n)."""
        each = np.stack([fit.mixture.marginals(X) for fit in self._fits], axis=1)
        return each[:, 0] if len(self._fits) == 1 else each

    def _latent_mean(self, X: Array) -> Array:
        return self._marginals(X)[0]

    def _likelihood_of(self, fit: Any) -> Any:
        return self._likelihood

    def _kernel(self, X: Array) -> Kernel:
        kernel = super()._kernel(X)
        return kernel + Constant() if self.kernel is None else kernel

    def _fit_all(self, X: Array, signs: Array) -> None:
        """Fit each row of ``signs``, which has one for each problem."""
        # Every class sees the same random starts, so their order does not matter.
        seed = np.random.default_rng(self.random_state).integers(2**63)
        self._keep([self._fit_problem(X, labels, seed) for labels in signs])

    def _fit_problem(self, X: Array, y: Array, seed: Any) -> LabelFit:
        kernel, rng = self._kernel(X), np.random.default_rng(seed)
        free = self._free(kernel)
        if not (self.optimize or free.any()):  # It needs no scales from the data.
            _check_variance(start := with_numbers(kernel), X)
            return self._fit_from(start, X, y, rng)
        evidence = self._evidence(kernel, X, y, np.random.default_rng(seed))
        problem = self._problem(evidence, [np.empty(0)], False, rng)
        _check_variance(start := at_scales(problem, kernel, free), X)
        if not self.optimize:
            return self._fit_from(start, X, y, rng)
        if self._is_plain:
            starts = plain_starts(problem, kernel, free)
            fits = (self._fit_from(start, X, y, rng) for _, start in starts)
            return max(fits, key=attrgetter("log_evidence"))
        if self.kernel is None:
            modes = search_table(problem, kernel, None)
        else:
            modes = search_given(problem, kernel)
        return LabelFit.of(self._integrate(problem, modes))

    def _evidence(self, kernel: Kernel, X: Array, y: Array, rng: Rng) -> Evidence:
        prior, n_classes = self._prior(kernel, X, rng), len(y) // len(X)
        if n_classes > 1:
            prior = ClassPrior(prior, n_classes)
        return Evidence(self._method, self._likelihood, y, prior)

    def _fit_from(self, kernel: Kernel, X: Array, y: Array, rng: Rng) -> LabelFit:
        """Maximise the evidence from a kernel, or only condition on the labels."""
        return LabelFit.of(self._maximum(self._evidence(kernel, X, y, rng)))

    def _keep(self, fits: list[LabelFit]) -> None:
        self._fits = [fit._replace(mode=None) for fit in fits]
        self.kernel_ = self._per_class(attrgetter("kernel"))
        self.log_evidence_ = float(sum(fit.log_evidence for fit in fits))
        self.n_iter_ = max(fit.n_iter for fit in fits)

    def _per_class(self, read: Callable[[LabelFit], Any]) -> Any:
        """Return one value for two classes, and a list of one a class for more."""
        values, n_classes = [read(fit) for fit in self._fits], len(self.classes_)
        return values * (n_classes // len(values)) if n_classes > 2 else values[0]


def _check_joint_size(n_rows: int, n_basis: int, n_classes: int) -> None:
    if n_classes * n_rows * int(n_basis) > 3 * MAX_ENTRIES:
        raise ValueError(
            f"{n_classes:,} classes times {n_rows:,} rows times {n_basis:,} basis rows "
            f"is past the limit of {3 * MAX_ENTRIES:,}. Use SparseGPClassifier, with a "
            "small enough n_inducing."
        )


def _check_variance(kernel: Kernel, X: Array) -> None:
    if (variance := kernel.diag(X).max()) > _MAX_VARIANCE:
        raise ValueError(
            f"The kernel gives f a variance of {variance:.2g}, too large to work "
            "with. Rescale X (a date counts in seconds), or the kernel."
        )


def _encode(y: NDArray) -> tuple[NDArray, Indices]:
    """Return the sorted classes, and each row's position among them."""
    if y.dtype == object:
        y = np.asarray(pd.Series(y).infer_objects())
    # Any two values make two classes. More must not look like measurements.
    if y.dtype.kind == "f" and len(pd.unique(y)) > 2:
        check_classification_targets(y)
    try:
        classes, codes = np.unique(y, return_inverse=True)
    except TypeError as error:
        raise ValueError(
            f"Unknown label type: y's labels cannot be sorted: {error}"
        ) from None
    if len(classes) == 1:
        raise ValueError(
            f"y has only one class, {classes[0]}; at least two are needed."
        )
    return classes, codes
