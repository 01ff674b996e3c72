"""Filtering and smoothing over where the current segment began (Fearnhead 2006).

A candidate is a start and a kind of segment. Each step opens one of each kind, in the
slots of the least probable, so the recursions are exact until the slots run out.
"""

import math

import numpy as np

from bayesnp.numerics.arrays import Array, Indices
from bayesnp.numerics.jit import njit
from bayesnp.numerics.special import quick_exp
from bayesnp.sequences.changepoints.segments import COUNTS, add_count, add_measurement

_NEGLIGIBLE = 1e-15


@njit
def filter_steps(
    values: Array,
    times: Array,
    kinds: Indices,
    empty: Array,
    constants: Array,
    labels: Indices,
    logs: Array,
    statistics: Array,
    rate: float,
    begin: int,
    history: Indices,
    weights: Array,
) -> float:
    """Carry the candidates through a block of steps, and return its log predictive.

    A candidate's label is start × kinds + kind, and ``logs`` is its log probability
    given the steps so far. Row i of ``history`` and of ``weights`` gets the labels and
    the probabilities after step ``begin + i``.
    """
    K, total = len(kinds), 0.0
    for i in range(len(weights)):
        t = begin + i
        # Every candidate pays 1 − rate to go on, so only the new ones' odds are kept.
        opening = math.log((rate / (1 - rate) if t else 1.0) / K)
        for k in range(K):
            slot = t * K + k
            if slot >= len(logs):
                least = np.inf
                for j in range(len(logs)):
                    if logs[j] < least and labels[j] < t * K:
                        slot, least = j, logs[j]
            labels[slot], logs[slot] = t * K + k, opening
            for d in range(empty.shape[1]):
                for each in range(empty.shape[2]):
                    statistics[slot, d, each] = empty[k, d, each]
        n_open, top, mass = min(len(logs), (t + 1) * K), -np.inf, 0.0
        for j in range(n_open):
            kind = kinds[np.uint32(labels[j]) % np.uint32(K)]
            for d in range(values.shape[1]):
                y = values[t, d]
                if math.isnan(y):
                    continue
                if kind == COUNTS:
                    logs[j] += add_count(statistics[j, d], y)
                else:
                    s = statistics[j, d]
                    logs[j] += add_measurement(s, kind, y, times[t], constants)
            top = logs[j] if logs[j] > top else top
        for j in range(n_open):
            excess = logs[j] - top
            weights[i, j] = quick_exp(excess) if excess > -200 else 0.0
        for j in range(n_open):
            mass += weights[i, j]
        log_mass = top + math.log(mass)
        for j in range(n_open):
            history[i, j] = labels[j]
            weights[i, j] /= mass
            logs[j] -= log_mass
        total += log_mass + (math.log(1 - rate) if t else 0.0)
    return total


@njit
def accumulate(
    starts: Indices, weights: Array, begin: int, summaries: Array, choices: Indices
) -> None:
    """Describe the segmentations of the first t steps, for each t in a block.

    Row t of ``summaries`` gets the mean and the mean square of their number of
    segments, and the log probability of the best. Its last slot goes in ``choices``.
    """
    for i in range(len(weights)):
        mean, square, best = 0.0, 0.0, -np.inf
        for j in range(weights.shape[1]):
            s, weight = starts[i, j], weights[i, j]
            mean += weight * (summaries[s, 0] + 1)
            square += weight * (summaries[s, 1] + 2 * summaries[s, 0] + 1)
            # log w ≤ w − 1 spares most of the logarithms.
            if weight > 0 and summaries[s, 2] + weight - 1 >= best:
                score = summaries[s, 2] + math.log(weight)
                if score > best:
                    best, choices[i] = score, j
        t = begin + i + 1
        summaries[t, 0], summaries[t, 1], summaries[t, 2] = mean, square, best


@njit(fastmath={"contract"})
def smooth_steps(
    starts: Indices,
    weights: Array,
    begin: int,
    probability: Array,
    waiting: Array,
    later: Array,
) -> None:
    """Go back through a block, sharing each segment's end among its possible starts.

    ``probability[t]`` becomes that of a segment's starting at t. ``later`` splits it by
    the number of segments from t on, modulo its length, and ``waiting`` gathers the
    same for the candidate in each slot.
    """
    W = len(later)
    for i in range(len(weights) - 1, -1, -1):
        t = begin + i
        for j in range(weights.shape[1]):
            weight = weights[i, j]
            if weight * probability[t + 1] > _NEGLIGIBLE:
                probability[starts[i, j]] += weight * probability[t + 1]
                for k in range(W):
                    waiting[j, k] += weight * later[k]
        for k in range(W):
            later[k] = 0
        for j in range(weights.shape[1]):
            if starts[i, j] == t:
                later[0] += waiting[j, W - 1]
                for k in range(W - 1):
                    later[k + 1] += waiting[j, k]
                for k in range(W):
                    waiting[j, k] = 0
