"""Geweke's joint-distribution test of a sampler."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayesnp.base.options import read_count
from bayesnp.base.workers import one_thread
from bayesnp.inference.chains.diagnostics import entry_labels
from bayesnp.inference.chains.sampler import Sampler
from bayesnp.numerics.arrays import Array, Seed
from bayesnp.numerics.interrupts import gated


def geweke(
    sampler: Sampler,
    prior: Any,
    tuning: Any = None,
    *,
    draw_state: Callable[..., Any],
    draw_data: Callable[..., Any],
    statistics: Callable[..., Mapping[str, ArrayLike]],
    refresh: Callable[..., Any] | None = None,
    n_chains: int = 200,
    n_sweeps: int = 10,
    random_state: Seed = 0,
) -> pd.Series:
    """Test that ``sampler.step`` leaves the posterior invariant (Geweke 2004).

    A state from the prior, with data given that state, is a draw from the joint
    distribution. It stays one if a right step and fresh data follow in turn. So the
    statistics of such chains are compared with those of direct draws. The chains are
    independent and start exactly, so the standard errors hold however slowly they
    mix. A step that never moves passes too: this tests invariance, not mixing.

    Parameters
    ----------
    sampler : Sampler
    prior, tuning
        Passed to the step, and fixed. The prior must be proper.
    draw_state : callable
        ``(rng, prior) -> state``, from the prior.
    draw_data : callable
        ``(rng, state, prior) -> data``, from the likelihood.
    statistics : callable
        ``(state, data) -> {name: number or array}``. Keep them bounded, as by tanh,
        and let some depend on both arguments. Their squares are tested as well.
    refresh : callable, optional
        ``(state, data, prior) -> state``, for a state that caches something of the
        data. It is called whenever the data are drawn.
    n_chains : int
        How many chains to run. With under a hundred, the scores are not yet normal.
    n_sweeps : int
        The length of each. A fault needs some sweeps to take effect.
    random_state : int, Generator or None

    Returns
    -------
    Series
        A z-score for each entry of each statistic, and for its square. Under a right
        step each is standard normal, so one beyond ±4 marks a fault.
    """
    read_count(n_chains, "n_chains", 2)
    read_count(n_sweeps, "n_sweeps")
    rng = np.random.default_rng(random_state)

    def with_data(state: Any) -> tuple[Any, Any]:
        data = draw_data(rng, state, prior)
        return refresh(state, data, prior) if refresh else state, data

    def mean_gap() -> Array:
        state, gaps = draw_state(rng, prior), []
        for _ in range(n_sweeps):
            state, data = with_data(state)
            # The step may overwrite its state, with which the data may share arrays.
            state = sampler.step(rng, deepcopy(state), data, prior, tuning)
            stepped = _moments(statistics(state, data))
            direct = _moments(statistics(*with_data(draw_state(rng, prior))))
            gaps.append(stepped - direct)
        return np.mean(gaps, axis=0)

    with one_thread(), gated():
        labels = _labels(statistics(*with_data(draw_state(rng, prior))))
        gaps = np.array([mean_gap() for _ in range(n_chains)])
    if len(bad := np.flatnonzero(~np.isfinite(gaps).all(axis=0))):
        raise ValueError(f"The statistic {labels[bad[0]]} is not always finite.")
    mean, error = gaps.mean(axis=0), gaps.std(axis=0, ddof=1) / np.sqrt(n_chains)
    with np.errstate(divide="ignore", invalid="ignore"):
        return pd.Series(np.where(mean == 0, 0, mean / error), labels, name="z")


def _moments(statistics: Mapping[str, ArrayLike]) -> Array:
    values = np.concatenate([np.ravel(x) for x in statistics.values()], dtype=float)
    return np.concatenate([values, values**2])


def _labels(statistics: Mapping[str, ArrayLike]) -> list[str]:
    labels = [
        label
        for name, value in statistics.items()
        for label in entry_labels(name, np.shape(value))
    ]
    return [*labels, *(f"{label}²" for label in labels)]
