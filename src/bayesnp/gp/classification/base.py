"""Labels, one-vs-rest and prediction, for any likelihood and method."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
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
from bayesnp.gp.estimator import GaussianProcess, default_rbf
from bayesnp.gp.inference.evidence import learn_classification
from bayesnp.gp.posterior import Posterior, SampledPosterior
from bayesnp.gp.priors.base import Prior
from bayesnp.gp.sites import Sites
from bayesnp.kernels import Constant, Kernel
from bayesnp.kernels.options import read_training_inputs
from bayesnp.likelihoods import LIKELIHOODS
from bayesnp.numerics.arrays import Array, Indices, Rng

_MAX_VARIANCE = 1e12


class BinaryFit(NamedTuple):
    """What is kept of one two-class problem."""

    posterior: Posterior | SampledPosterior
    log_evidence: float
    n_iter: int
    sites: Sites
    active: Indices | None = None


class Classification(ClassifierMixin, GaussianProcess, ABC):
    """A likelihood p(y = ±1 | f(x)), with a Gaussian process prior on f."""

    likelihood = "probit"

    @abstractmethod
    def _fit_binary(
        self, kernel: Kernel, X: Array, signs: Array, rng: Rng
    ) -> BinaryFit:
        """Fit labels of −1 and +1, starting from a kernel."""

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from inputs X, of shape (n, d), and labels y, of shape (n,)."""
        self._likelihood = LIKELIHOODS[self.likelihood]
        X = read_training_inputs(self, X)
        self.classes_, codes = _encode(read_targets(self, y, len(X)))
        kernel = self.kernel or default_rbf(X, 1.0) + Constant()
        positives = np.arange(len(self.classes_)) if len(self.classes_) > 2 else [1]
        signs = np.where(np.equal.outer(positives, codes), 1.0, -1.0)
        if (variance := kernel.diag(X).max()) > _MAX_VARIANCE:
            raise ValueError(
                f"The kernel gives f a variance of {variance:.2g}, too large to work "
                "with. Rescale X (a date counts in seconds), or the kernel."
            )
        with self._threads(len(X)):
            self._fit_all(kernel, X, signs)
        return self

    def predict_latent(self, X: ArrayLike) -> tuple[Array, Array]:
        """Return the mean and standard deviation of f at each row.

        With two classes they have shape (n,), and positive f favours
        ``classes_[1]``. With more they have shape (n, n_classes).
        """
        X = self._read(X)
        mean, variance = np.stack([f.posterior.marginals(X) for f in self._fits], -1)
        if len(self._fits) == 1:
            mean, variance = mean[:, 0], variance[:, 0]
        return mean, np.sqrt(variance)

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """Return the logarithm of :meth:`predict_proba`, accurate in the tails."""
        X = self._read(X)
        pairs = [f.posterior.log_probabilities(self._likelihood, X) for f in self._fits]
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

    def _fit_all(self, kernel: Kernel, X: Array, signs: Array) -> None:
        """Fit each row of ``signs``: one for two classes, or else one a class."""
        # Every class sees the same random starts, so their order does not matter.
        seed = np.random.default_rng(self.random_state).integers(2**63)
        best = []
        for labels in signs:
            rng = np.random.default_rng(seed)
            starts = self._starts(kernel, rng)
            fits = (self._fit_binary(start, X, labels, rng) for start in starts)
            best.append(max(fits, key=attrgetter("log_evidence")))
        self._keep(best)

    def _approximate(
        self,
        method: Callable,
        prior: Prior,
        signs: Array,
        learn: bool,
        max_iter: int | None = None,
    ) -> tuple[BinaryFit, Array]:
        """Fit by EP or Laplace's method. Also return the mean of f at the rows."""
        approximate = partial(method, self._likelihood, signs)
        (conditioned, log_evidence, *_), n_iter = learn_classification(
            prior, approximate, learn_prior=learn, max_iter=max_iter
        )
        fit = BinaryFit(
            conditioned.posterior(), log_evidence, n_iter, conditioned.sites
        )
        return fit, conditioned.mean

    def _keep(self, fits: list[BinaryFit]) -> None:
        self._fits = fits
        self.kernel_ = self._per_class(attrgetter("posterior.kernel"))
        self.log_evidence_ = float(sum(fit.log_evidence for fit in fits))
        self.n_iter_ = max(fit.n_iter for fit in fits)

    def _per_class(self, read: Callable[[BinaryFit], Any]) -> Any:
        """Return one value for two classes, and a list of one a class for more."""
        values = [read(fit) for fit in self._fits]
        return values if len(values) > 1 else values[0]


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
