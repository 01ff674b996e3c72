"""The posterior over segmentations, and the rate of change.

The filter runs in blocks. Only its state at the start of each is kept, and smoothing
runs each again, so memory does not grow as steps × candidates.
"""

import math
from copy import deepcopy
from typing import NamedTuple

import numpy as np

from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.sequences.changepoints import recursions
from bayesnp.sequences.changepoints.segments import Series

_BLOCK, _MOST_ITERATIONS, _RATE_TOLERANCE = 2**19, 20, 0.1


class Candidates(NamedTuple):
    """Where the current segment may have begun, as ``filter_steps`` holds it."""

    labels: Indices
    logs: Array
    statistics: Array


class Filtered(NamedTuple):
    """A forward pass. ``best[t]`` labels the last segment of the best up to step t."""

    rate: float
    log_evidence: float
    mean_changes: float
    std_changes: float
    best: Indices
    checkpoints: dict[range, Candidates]
    last: Candidates


def forward(series: Series, rate: float, n_slots: int) -> Filtered:
    """Filter the whole series, with this probability of a change at each step."""
    T, K = len(series.values), len(series.kinds)
    statistics = np.zeros((n_slots, *series.empty.shape[1:]))
    now = Candidates(np.zeros(n_slots, np.intp), np.full(n_slots, -np.inf), statistics)
    summaries, best = np.zeros((T + 1, 3)), np.zeros(T, np.intp)
    size, checkpoints, log_evidence = max(_BLOCK // n_slots, math.isqrt(T)), {}, 0.0
    for begin in range(0, T, size):
        steps = range(begin, min(begin + size, T))
        checkpoints[steps] = deepcopy(now)
        log_predictive, labels, weights = _advance(series, now, rate, steps)
        log_evidence += log_predictive
        slots = np.zeros(len(steps), np.intp)
        recursions.accumulate(labels // K, weights, begin, summaries, slots)
        best[begin : steps.stop] = labels[np.arange(len(steps)), slots]
    mean, square, _ = summaries[T]
    std = math.sqrt(max(square - mean**2, 0))
    return Filtered(rate, log_evidence, mean - 1, std, best, checkpoints, now)


def learn_rate(series: Series, n_slots: int) -> Filtered:
    """Filter at the rate that EM finds, under a Beta(1, T) prior on it.

    That prior expects one change, and halves the probability for each one more. EM
    finds the mode of the log odds, so the rate is never zero.
    """
    T = len(series.values)
    rate = 1 / (2 * min(T, 300))
    for _ in range(_MOST_ITERATIONS):
        filtered = forward(series, rate, n_slots)
        rate = (filtered.mean_changes + 1) / (2 * T)
        if abs(math.log(rate / filtered.rate)) < _RATE_TOLERANCE:
            break
    return filtered


def smooth(series: Series, filtered: Filtered) -> tuple[Array, Indices, Array]:
    """Return each step's probability of a change, numbers of changes, and theirs."""
    T, K = len(series.values), len(series.kinds)
    width = min(T, max(96, math.ceil(14 * filtered.std_changes)))
    probability, later = np.zeros(T + 1), np.zeros(width)
    probability[T] = later[0] = 1
    waiting = np.zeros((len(filtered.last.logs), width))
    for steps, saved in reversed(filtered.checkpoints.items()):
        _, labels, weights = _advance(series, deepcopy(saved), filtered.rate, steps)
        starts = labels // K
        recursions.smooth_steps(
            starts, weights, steps.start, probability, waiting, later
        )
    probability[0] = 0
    fewest = min(max(round(filtered.mean_changes) - width // 2, 0), T - width)
    numbers = fewest + np.arange(width)
    return probability[:T].clip(0, 1), numbers, later[(numbers + 1) % width]


def best_segments(series: Series, filtered: Filtered) -> tuple[Indices, Indices]:
    """Return the starts and the kinds of the most probable segmentation."""
    labels, end, K = [], len(series.values), len(series.kinds)
    while end:
        labels.append(filtered.best[end - 1])
        end = labels[-1] // K
    starts, kinds = np.divmod(labels[::-1], K)
    return starts, series.kinds[kinds]


def draw_segments(
    rng: Rng, series: Series, filtered: Filtered, n: int
) -> list[tuple[Indices, Indices]]:
    """Draw n segmentations from the end back, as starts and places among the kinds."""
    K, ends = len(series.kinds), np.full(n, len(series.values))
    drawn: list[list[int]] = [[] for _ in range(n)]
    for steps, saved in reversed(filtered.checkpoints.items()):
        _, labels, weights = _advance(series, deepcopy(saved), filtered.rate, steps)
        while (row := ends.max() - 1 - steps.start) >= 0:
            waiting = np.flatnonzero(ends == ends.max())
            chosen = rng.choice(labels[row], len(waiting), p=weights[row])
            ends[waiting] = chosen // K
            for draw, label in zip(waiting, chosen, strict=True):
                drawn[draw].append(label)
    return [np.divmod(each[::-1], K) for each in drawn]


def _advance(
    series: Series, now: Candidates, rate: float, steps: range
) -> tuple[float, Indices, Array]:
    shape = len(steps), len(now.logs)
    labels, weights = np.zeros(shape, np.intp), np.zeros(shape)
    total = recursions.filter_steps(*series, *now, rate, steps.start, labels, weights)
    return total, labels, weights
