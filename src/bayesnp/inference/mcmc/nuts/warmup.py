"""Warm-up in windows: dual averaging within each, and a new metric between them.

A sweep notes its draw in the open window, which a compiled chain does without a return
to Python. Only the ends of windows come back, for the linear algebra.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from bayesnp.inference.mcmc.nuts.metric import Metric, estimate_metric
from bayesnp.inference.mcmc.nuts.trajectory import State
from bayesnp.numerics.arrays import Array
from bayesnp.numerics.jit import njit

# Dual averaging's γ, t₀ and κ (Hoffman and Gelman 2014).
_SHRINKAGE, _DELAY, _DECAY = 0.05, 10, 0.75
# With that γ the trials swing so widely that their mean step is needlessly short.
_LATE_SHRINKAGE = 0.2
# The metric is fixed after this share of warm-up. The rest settles the step size.
_METRIC_SHARE = 0.8
_GROWTH, _EARLIEST_END = 1.6, 8
# Windows shorter than this have a poor metric, on which long trajectories are wasted.
_EARLY, _EARLY_DEPTH = 30, 6
# How far a scale may exceed the spread of the draws, before and after the chain mixes.
_EARLY_SLACK, _LATE_SLACK = 1000.0, 1.5
_COUNT, _SHORTFALL, _LOG_FACTOR, _MEAN_LOG_FACTOR = range(4)


class Options(NamedTuple):
    """What the user chooses."""

    is_dense: bool
    target_acceptance: float
    max_depth: int


class Window(NamedTuple):
    """Rows for the draws and gradients to come. After warm-up there are none."""

    draws: Array
    gradients: Array
    #: The state of dual averaging, which learns a factor for the step size.
    averages: Array
    target_acceptance: float
    shrinkage: float

    @classmethod
    def open(cls, length: int, d: int, target_acceptance: float) -> Self:
        """Return an empty window."""
        rows = np.zeros((length, d))
        shrinkage = _SHRINKAGE if length < _EARLY else _LATE_SHRINKAGE
        return cls(rows, rows.copy(), np.zeros(4), target_acceptance, shrinkage)


class Tuning(NamedTuple):
    """What a transition needs, and the window in which to note it."""

    metric: Metric
    step_size: float
    max_depth: int
    window: Window


def initial_tuning(options: Options, gradient: Array) -> Tuning:
    """Guess the scales that a Gaussian would have, one unit from its mean."""
    metric = Metric.diagonal(np.maximum(np.abs(gradient), 1) ** -0.5)
    window = Window.open(0, len(gradient), options.target_acceptance)
    return Tuning(metric, _first_step_size(len(gradient)), options.max_depth, window)


def schedule(n_warmup: int) -> list[int]:
    """Return the sweeps after which one window closes and the next opens."""
    ends, end = {0, n_warmup - 1}, _METRIC_SHARE * n_warmup
    while end >= _EARLIEST_END:
        ends.add(int(end))
        end /= _GROWTH
    return sorted(ends)


def adapt(
    options: Options, state: State, tuning: Tuning, sweep: int, n_warmup: int
) -> Tuning:
    """Learn from the window that ends at this sweep, and open the next."""
    metric, step_size, _, (draws, gradients, averages, *_) = tuning
    step_size *= math.exp(averages[_MEAN_LOG_FACTOR])
    length = next((end - sweep for end in schedule(n_warmup) if end > sweep), 0)
    d = len(metric.scales)
    if sweep and length:
        slack = _EARLY_SLACK if sweep < n_warmup / 3 else _LATE_SLACK
        learnt = estimate_metric(draws, gradients, options.is_dense, slack)
        if learnt is not None:
            metric = learnt
            step_size = _first_step_size(d) if len(draws) < _EARLY else step_size
    depth = _EARLY_DEPTH if 0 < length < _EARLY else options.max_depth
    window = Window.open(length, d, options.target_acceptance)
    return Tuning(metric, step_size, min(depth, options.max_depth), window)


@njit
def trial_factor(averages: Array) -> float:
    """Return the factor by which dual averaging now multiplies the step size."""
    return math.exp(averages[_LOG_FACTOR])


@njit
def note(window: Window, theta: Array, gradient: Array, acceptance: float) -> None:
    """Add a draw to the window, if it is open, and make a step of dual averaging."""
    averages = window.averages
    row = int(averages[_COUNT])
    if row == len(window.draws):
        return
    for i in range(len(theta)):
        window.draws[row, i], window.gradients[row, i] = theta[i], gradient[i]
    averages[_COUNT] = t = row + 1.0
    averages[_SHORTFALL] += window.target_acceptance - acceptance
    log_factor = -math.sqrt(t) / window.shrinkage * averages[_SHORTFALL] / (t + _DELAY)
    averages[_LOG_FACTOR] = log_factor
    averages[_MEAN_LOG_FACTOR] += t**-_DECAY * (log_factor - averages[_MEAN_LOG_FACTOR])


def _first_step_size(d: int) -> float:
    """A cautious step for a standard normal, whose best one falls as d^(−1/4)."""
    return 0.5 * d**-0.25
