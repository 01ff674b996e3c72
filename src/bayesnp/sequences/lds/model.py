"""The estimator of a linear dynamical system."""

from dataclasses import KW_ONLY
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from bayesnp.base.fitting import all_or_nothing, estimator
from bayesnp.base.options import Count, NonNegative, whole
from bayesnp.base.scaling import Units
from bayesnp.base.workers import one_thread
from bayesnp.inference.approximate.ard import least_squares, regress
from bayesnp.inference.approximate.em import Inference, keep_objectives, optimise
from bayesnp.numerics.arrays import Array
from bayesnp.sequences.lds.em import first_states, iterations
from bayesnp.sequences.reading import Steps, read_lengths, read_values
from bayesnp.sequences.transformer import SequenceTransformer

_MOST_STATES, _MOST_COLUMNS, _MOST_NUMBERS = 50, 1000, 10**8


@estimator
class LinearDynamicalSystem(SequenceTransformer):
    """A hidden vector that moves linearly with noise, and is seen linearly with noise.

    Each hidden dimension's effects, on the next state and on what is seen, have
    Gaussian priors whose variances are fitted. So variational Bayes drops those that
    it does not need.

    Parameters
    ----------
    n_states : int, default 10
        The most hidden dimensions, up to 50.
    inference : {"variational", "em"}
        The second maximises the likelihood, and uses every dimension.
    max_iter : int, default 3000
    tol : float, default 1e-6
        EM stops when an iteration gains fewer nats than this for each step.
    progress : bool, default False
        Whether to show a count of the steps, as the fit goes.

    Attributes
    ----------
    n_states_ : int
        K, the hidden dimensions that are left. There is always at least one.
    transition_ : ndarray of shape (K, K)
        A state's mean is this times the state before it. Its noise is standard normal.
    components_, intercept_, noise_ : ndarray of shapes (K, D), (D,) and (D,)
        A step is ``intercept_ + state @ components_``, with this standard deviation.
    lower_bound_, lower_bounds_, n_iter_
        The bound on the log evidence, given the fitted noise and prior variances, or
        under "em" the log likelihood. Then its value at each iteration, and their
        number.

    Notes
    -----
    Predictions use these posterior means, and let a new sequence begin wherever the
    old ones went. To forecast, ``transform`` a sequence that ends in rows of NaN.
    """

    n_states: Annotated[int, whole(1, _MOST_STATES)] = 10
    _: KW_ONLY
    inference: Inference = "variational"
    max_iter: Count = 3000
    tol: NonNegative = 1e-6
    progress: bool = False

    @all_or_nothing
    def fit(
        self, X: ArrayLike, y: None = None, *, lengths: ArrayLike | None = None
    ) -> Self:
        """Learn from sequences, laid out as for :meth:`InfiniteHMM.fit`."""
        K = int(self.n_states)
        X = read_values(self, X, reset=True)
        self._units = Units.of(X[~np.isnan(X[:, 0])])
        steps, least_gain = self._steps(X, y, lengths, K), self.tol * len(X)
        m_step = least_squares if self.inference == "em" else regress
        with one_thread():
            steps_of_em = iterations(steps, first_states(steps, K), m_step)
            objectives, system = optimise(steps_of_em, self.max_iter, least_gain)
        self._system = system.certain().widened(steps)
        self.transition_ = system.A
        self.n_states_ = self._n_features_out = len(system.A)
        self.intercept_ = self._units.restore(system.C[:, 0])
        self.components_ = self._units.scale * system.C[:, 1:].T
        self.noise_ = self._units.scale * np.sqrt(system.noise)
        keep_objectives(self, objectives - self._log_volume(steps), least_gain)
        return self

    def transform(self, X: ArrayLike, *, lengths: ArrayLike | None = None) -> Array:
        """Return each step's mean state, given the whole of its sequence."""
        steps = self._read(X, None, lengths)
        return self._system.smooth(steps)[1]

    def score(
        self, X: ArrayLike, y: None = None, *, lengths: ArrayLike | None = None
    ) -> float:
        """Return the total log likelihood of new sequences."""
        steps = self._read(X, y, lengths)
        return float(self._system.smooth(steps)[0] - self._log_volume(steps))

    def _read(self, X: ArrayLike, y: None, lengths: ArrayLike | None) -> Steps:
        check_is_fitted(self)
        X = read_values(self, X, reset=False)
        return self._steps(X, y, lengths, self.n_states_)

    def _steps(self, X: Array, y: None, lengths: ArrayLike | None, K: int) -> Steps:
        if X.shape[1] > _MOST_COLUMNS or len(X) * K**2 > _MOST_NUMBERS:
            raise ValueError(
                f"X of shape {X.shape} with {K} states is past the limits: "
                f"{_MOST_COLUMNS:,} columns, and {_MOST_NUMBERS:,} for steps × states²."
            )
        values = np.clip(self._units.standardise(X), -1e100, 1e100)
        first = read_lengths(lengths, len(X), y)
        return Steps(np.nan_to_num(values), ~np.isnan(X[:, 0]), first)

    def _log_volume(self, steps: Steps) -> float:
        return steps.observed.sum() * np.log(self._units.scale).sum()
