"""What the hidden Markov models have in common: reading, scoring and forecasting."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import log_expit
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils.validation import check_is_fitted

from bayesnp.base.columns import column_names
from bayesnp.base.fitting import estimator
from bayesnp.base.inputs import TakesGaps
from bayesnp.conjugate import Conjugate
from bayesnp.families.base import Family, Options, Parameters
from bayesnp.families.choice import check_family, family_for
from bayesnp.families.loops import log_densities
from bayesnp.numerics.arrays import Array, Indices, Mask
from bayesnp.sequences import reading
from bayesnp.sequences.hmm import forecast
from bayesnp.sequences.hmm.forward_backward import forward, smooth, viterbi
from bayesnp.sequences.hmm.priors import step_prior
from bayesnp.sequences.hmm.variational import Series
from bayesnp.sequences.timeline import Timeline, read_timeline, split_dates

#: The most steps times states, in a pass that holds a number for each.
MAX_CELLS = 2 * 10**8


@estimator
class _EmissionOptions:
    _: KW_ONLY
    prior: Conjugate | None = None
    alphabet: ArrayLike | str | None = None
    order: int = 1
    dof: float = 4.0


class HiddenMarkovModel(TakesGaps, _EmissionOptions, DensityMixin, BaseEstimator):
    """A fit is an even mixture of finite chains, and one chain that sums it up."""

    emission: str

    _family: Family
    _alphabet: pd.Index | None
    _chains: Sequence[forecast.Chain]
    _forecast_seed: int
    _timeline: Timeline
    _described: tuple[str, ...] = ()

    def score_samples(self, X: ArrayLike, *, lengths: ArrayLike | None = None) -> Array:
        """Return log p(xₜ | the steps before it in X), for each step.

        X holds new sequences, laid out as at ``fit``. A missing step scores 0.
        """
        series, timeline = self._read_dated(X, lengths)
        return timeline.to_rows(self._score_steps(*series))

    def score(
        self, X: ArrayLike, y: None = None, *, lengths: ArrayLike | None = None
    ) -> float:
        """Return the total log likelihood of new sequences."""
        return float(self._score_steps(*self._read(X, lengths, y)).sum())

    def predict(self, X: ArrayLike, *, lengths: ArrayLike | None = None) -> Indices:
        """Return the likeliest path through new sequences, among ``states_``."""
        series, timeline = self._read_dated(X, lengths)
        return timeline.to_rows(self._decode(series))

    def predict_proba(self, X: ArrayLike, *, lengths: ArrayLike | None = None) -> Array:
        """Return each state's probability at each step, given its whole sequence.

        The shape is (T, K). As in ``predict``, the states are those of ``states_``,
        with the parameters that the model's attributes give them.
        """
        (rows, first), timeline = self._read_dated(X, lengths)
        probabilities = self._log_densities(self._theta, rows)
        transitions = np.vstack([self.initial_, self.transitions_])
        forward(probabilities, transitions, first)
        smooth(probabilities, transitions, first)
        return timeline.to_rows(probabilities)

    def forecast(self, n: int, *, level: float = 0.95) -> pd.DataFrame:
        """Forecast the n steps that follow the last training sequence.

        Parameters
        ----------
        n : int
            At most 10,000.
        level : float, default 0.95
            The probability that a step lies in its interval.

        Returns
        -------
        DataFrame
            A row for each step ahead, indexed by its date if X had dates, or else from
            1. Its parts ``"mean"``, ``"median"``, ``"lower"`` and ``"upper"`` each have
            X's columns, and come from 4,000 simulated futures. For symbols, it has each
            one's probability instead. An autoregression's mean is NaN where a few
            explosive futures would decide it. With a ``dof`` of 1 or less there is no
            true mean, so use the median.
        """
        check_is_fitted(self)
        forecast.check_request(n, level)
        if self._alphabet is not None:
            probabilities = forecast.symbol_probabilities(self._chains, n)
            table = pd.DataFrame(probabilities, columns=self._alphabet)
        else:
            if np.isnan(self._recent).any():
                raise ValueError(
                    f"An autoregression goes on from its last {len(self._recent)} "
                    "steps, but the last sequence is shorter, or ends in a gap."
                )
            rng = np.random.default_rng(self._forecast_seed)
            futures = forecast.simulate(
                rng, self._family, self._chains, self._recent, n
            )
            table = forecast.summarise(futures, level, pd.Index(column_names(self)))
            if self._recent.size:
                table["mean"] = table["mean"].mask(forecast.is_wild(futures))
        return table.set_axis(self._timeline.future(n))

    def _read_training(self, X: Any, lengths: ArrayLike | None, y: Any) -> Series:
        """Check the emission's options, and set its prior from the data."""
        check_family(self.emission, "emission", self.prior)
        options = Options(step_prior, 0.5, order=self.order, dof=self.dof)
        X, dates = split_dates(X)
        if self.emission == "categorical":
            symbols = reading.read_symbols(self, X, reset=True)
            self._alphabet = reading.read_alphabet(symbols, self.alphabet)
            values = reading.symbol_numbers(symbols, self._alphabet)
            options = options._replace(n_symbols=len(self._alphabet))
        else:
            values, self._alphabet = reading.read_values(self, X, reset=True), None
        self._timeline = read_timeline(dates, len(values), lengths, y)
        values, first = self._timeline.to_steps(values), self._timeline.first
        self._family = family_for(self.emission, values, self.prior, options)
        n_lags = self._family.n_lags()
        before = np.full((n_lags, values.shape[1]), np.nan)
        last = np.vstack([before, values[np.flatnonzero(first)[-1] :]])
        self._recent = last[::-1][:n_lags].copy()
        return self._series(values, first)

    def _read(self, X: Any, lengths: ArrayLike | None, y: Any = None) -> Series:
        return self._read_dated(X, lengths, y)[0]

    def _read_dated(
        self, X: Any, lengths: ArrayLike | None, y: Any = None
    ) -> tuple[Series, Timeline]:
        check_is_fitted(self)
        X, dates = split_dates(X)
        if self._alphabet is None:
            self._family.check(values := reading.read_values(self, X, reset=False))
        else:
            symbols = reading.read_symbols(self, X, reset=False)
            values = reading.symbol_numbers(symbols, self._alphabet)
        timeline = read_timeline(dates, len(values), lengths, y, self._timeline.spacing)
        return self._series(timeline.to_steps(values), timeline.first), timeline

    def _series(self, values: Array, first: Mask) -> Series:
        rows = self._family.encode(values, first)
        rows[np.isnan(values[:, 0])] = np.nan
        return Series(rows, first)

    def _score_steps(self, rows: Array, first: Mask) -> Array:
        """Mix in each chain, by its odds against the others given the earlier steps.

        Differences of running totals would lose every score after a wild step.
        """
        passes = (
            forward(self._log_densities(theta, rows), transitions, first)
            for transitions, theta, _ in self._chains
        )
        scores = next(passes)
        for n_mixed, steps in enumerate(passes, 1):
            odds = np.cumsum(np.append(-math.log(n_mixed), (steps - scores)[:-1]))
            scores = np.logaddexp(scores + log_expit(-odds), steps + log_expit(odds))
        return np.where(np.isnan(rows[:, 0]), 0.0, scores)

    def _log_densities(self, theta: Parameters, rows: Array) -> Array:
        check_cells(len(rows), len(theta.log_constants))
        return log_densities(self._family, theta, rows)

    def _decode(self, series: Series) -> Indices:
        logs = self._log_densities(self._theta, series.rows)
        transitions = np.vstack([self.initial_, self.transitions_])
        return viterbi(logs, transitions, series.first).astype(np.intp)

    def _describe(self, transitions: Array, theta: Parameters) -> None:
        """Name the parameters of the chain that sums up the fit."""
        self.initial_, self.transitions_ = transitions[0], transitions[1:]
        self._theta = theta
        # An earlier fit may have had another emission.
        for name in self._described:
            delattr(self, name)
        described = self._family.describe(theta)
        if self._alphabet is not None:
            emissions = described.pop("means_")[:, 0]
            described |= {
                "alphabet_": self._alphabet.to_numpy(),
                "emissions_": emissions,
            }
        self.__dict__.update(described, _described=tuple(described))


def check_cells(n_steps: int, n_states: int) -> None:
    """Refuse a table of steps by states that is too large."""
    if n_steps * n_states > MAX_CELLS:
        raise ValueError(
            f"{n_steps:,} steps of {n_states:,} states are past the limit of "
            f"{MAX_CELLS:,} for their product. Pass fewer steps at a time."
        )
