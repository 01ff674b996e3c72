"""What the estimators of all the likelihoods have in common."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from bayesnp.base.columns import column_names
from bayesnp.base.fitting import estimator
from bayesnp.base.inputs import TakesGaps, read_inputs
from bayesnp.base.options import whole
from bayesnp.base.warning import warn
from bayesnp.conjugate.hyperpriors import mass_prior
from bayesnp.features.base import FeatureSampling
from bayesnp.features.nonconjugate.rows import decode
from bayesnp.features.nonconjugate.sampler import SAMPLER
from bayesnp.features.nonconjugate.state import Model
from bayesnp.features.nonconjugate.summary import Features, consensus
from bayesnp.features.nonconjugate.workflow import EntriesWorkflow
from bayesnp.inference.chains.run import Run
from bayesnp.inference.chains.sampler import Quantities
from bayesnp.numerics.arrays import Array
from bayesnp.workflow.draws import Parameter, scalars


@estimator
class BuffetModel(TakesGaps, FeatureSampling, BaseEstimator):
    """An Indian buffet and a likelihood. A subclass reads X, and names the results."""

    mass: float | None = None
    _: KW_ONLY
    max_features: Annotated[int, whole(1, 1000)] = 100
    n_warmup: int = 500

    #: The result that does not depend on which features there are, and one that does.
    _results = "reconstruction_", "components_"

    def _fit(self, X: Array, model: Model, milliseconds: float) -> None:
        """Sample, with X's rows as the buffet's customers, given a sweep's time."""
        mass = mass_prior(self.mass)
        model = model._replace(mass=mass, max_features=int(self.max_features))
        sampler = replace(SAMPLER, name=type(self).__name__)
        self._sample_within(sampler, X, model, milliseconds)

    def _name_results(self, features: Features, fitted: Array, means: dict) -> None:
        """Set the attributes of one model, given the means of X and of the trace."""
        raise NotImplementedError

    def _consensus(self, draws: list[Quantities], model: Model) -> Features:
        return consensus(draws, model)

    def _traced(self, draws: Sequence[Quantities]) -> dict[str, Parameter]:
        names = self._fitted_run().trace()
        return scalars(draws, *(name for name in names if name != "log_likelihood"))

    def _summarise(self, run: Run) -> None:
        trace = run.trace()
        self.n_features_posterior_ = run.shares("n_features")
        means = {name: float(draws.mean()) for name, draws in trace.items()}
        self._features = features = self._consensus(run.draws(), run.prior)
        self.mass_, self.support_ = means["mass"], features.support
        self.n_components_ = self._n_features_out = len(features.support)
        self._name_results(features, run.mean("fitted"), means)
        if (most := trace["n_features"].max()) >= run.prior.max_features:
            fault = f"All {most} features were in use. Raise max_features."
            warn(fault, ConvergenceWarning)
        self._say_what_has_settled(run, *self._results)


class BuffetTransformer(
    EntriesWorkflow, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BuffetModel
):
    """A model whose entries are independent given their totals, so new rows decode."""

    def transform(self, X: ArrayLike) -> Array:
        """Return the mean of each row's features, as (n, K).

        It takes ``components_`` as known, and averages 400 sweeps with a fixed seed.
        """
        check_is_fitted(self)
        return self._decode(self._read(X, reset=False))

    def _read(self, X: Any, *, reset: bool) -> Array:
        return read_inputs(self, X, reset=reset, allow_nan=True)

    def _decode(self, X: Array) -> Array:
        run, features = self._fitted_run(), self._features
        parameters = tuple(run.mean("parameters").tolist())
        terms = run.prior.likelihood.terms(X, parameters)
        shares = features.probabilities.sum(axis=0) / (len(features.probabilities) + 1)
        rest = features.intercept, shares, run.prior.values
        return decode(terms, features.weights, *rest)


def read_binary(model: BaseEstimator, X: Any, *, reset: bool) -> Array:
    """Return a table of zeros, ones and NaN, or refuse it."""
    X = read_inputs(model, X, reset=reset, allow_nan=True)
    if len(bad := np.argwhere((X != 0) & (X != 1) & ~np.isnan(X))):
        n, d = bad[0]
        names = column_names(model)
        raise ValueError(
            f"X must hold only 0, 1 or NaN, but its column {names[d]!r} has "
            f"{X[n, d]:g} in row {n}. Threshold it, as in X > 0."
        )
    return X
