"""Forecasts, by simulating paths onward from the last step."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesnp.base.options import read_count, read_real
from bayesnp.families.base import Parameters, concatenate
from bayesnp.families.columns import simulate_rows
from bayesnp.numerics.arrays import Array, Mask, Rng
from bayesnp.sequences.hmm.emissions import Emissions
from bayesnp.sequences.hmm.forward_backward import walk

MAX_HORIZON = 10_000
N_PATHS = 4000


class Chain(NamedTuple):
    """A finite model, and the distribution of its state at the last step observed."""

    transitions: Array
    theta: Parameters
    last: Array


def check_request(n: int, level: float) -> None:
    """Refuse a horizon or a level that no forecast has."""
    read_count(n, "n", 1, MAX_HORIZON)
    read_real(level, "level", 0, 1, "()")


def symbol_probabilities(chains: Sequence[Chain], n: int) -> Array:
    """Return each symbol's probability at each of the next n steps, exactly."""
    total = np.zeros((n, chains[0].theta.coefficients.shape[2]))
    for transitions, theta, mass in chains:
        probabilities = np.exp(theta.coefficients[:, 0])
        for t in range(n):
            mass = mass @ transitions[1:]
            total[t] += mass @ probabilities
    return total / len(chains)


def simulate(
    rng: Rng, emissions: Emissions, chains: Sequence[Chain], recent: Array, n: int
) -> Array:
    """Return futures of shape (n, paths, D).

    ``recent`` holds the steps that an autoregression looks back on, latest first.
    """
    each, states, offset = -(-N_PATHS // len(chains)), [], 0
    for transitions, _, last in chains:
        rows = (rng.choice(len(last), each, p=last) + 1).astype(np.int16)
        paths = walk(transitions, rows, rng.random((each, n)))
        states.append(paths.astype(int) + offset)
        offset += len(last)
    theta = concatenate(chain.theta for chain in chains)
    past, futures = np.tile(recent, (each * len(chains), 1, 1)), []
    for step in np.vstack(states).T:
        futures.append(simulate_rows(rng, emissions.blocks(theta.take(step)), past, {}))
        past = np.hstack([futures[-1][:, None], past])[:, :-1]
    return np.array(futures)


def is_wild(futures: Array) -> Mask:
    """Return where the mean's standard error is over a tenth of the 90% interval."""
    lower, upper = np.quantile(futures, [0.05, 0.95], axis=1)
    with np.errstate(over="ignore"):
        errors = futures.std(axis=1) / np.sqrt(futures.shape[1])
    return errors > (upper - lower) / 10


def summarise(futures: Array, level: float, columns: pd.Index) -> pd.DataFrame:
    """Return the mean, the median and a central interval, for each step and column."""
    tails = [0.5, (1 - level) / 2, (1 + level) / 2]
    quantiles = np.quantile(futures, tails, axis=1, method="inverted_cdf")
    return tabulate([futures.mean(axis=1), *quantiles], columns)


def tabulate(parts: Sequence[Array], columns: pd.Index) -> pd.DataFrame:
    """Set a mean, a median and an interval's two ends side by side."""
    tables = [pd.DataFrame(part, columns=columns) for part in parts]
    return pd.concat(tables, axis=1, keys=["mean", "median", "lower", "upper"])
