"""Sums and maxima over the paths of a finite hidden Markov model.

These know no emission: they take ``logs``, each step's log density in each state, of
shape (T, K). ``first`` marks the steps at which a sequence begins. ``transitions``, of
shape (K + 1, K), has the first state's probabilities in row 0, and those after k in row
k + 1.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from bayesnp.numerics.arrays import Array, Mask, Rng
from bayesnp.numerics.dispatch import in_loop
from bayesnp.numerics.jit import njit

#: A state for each step. Two bytes a step is what goes to a worker and back.
Path = NDArray[np.int16]

# No transition is rarer than the first, so no step is impossible. Probabilities below
# the second count as zero, so no product is a subnormal number, which is very slow.
_LEAST_TRANSITION, _LEAST_MASS = 1e-80, 1e-200
_LEAST_LOG = math.log(_LEAST_MASS)


@njit
def forward(logs: Array, transitions: Array, first: Mask) -> Array:
    """Return log p(yₜ | earlier steps), and turn ``logs`` into p(sₜ | y up to t)."""
    T, K = logs.shape
    scores, ahead = np.empty(T), np.empty(K)
    for t in range(T):
        _predict(logs, t, transitions, first[t], ahead)
        top, total = -np.inf, 0.0
        for k in range(K):
            top = max(top, logs[t, k])
        for k in range(K):
            gap = logs[t, k] - top
            logs[t, k] = ahead[k] * math.exp(gap) if gap > _LEAST_LOG else 0.0
            total += logs[t, k]
        for k in range(K):
            mass = logs[t, k] / total
            logs[t, k] = mass if mass > _LEAST_MASS else 0.0
        scores[t] = top + math.log(total)
    return scores


def leave_one_out(logs: Array, transitions: Array, first: Mask) -> Array:
    """Return log p(yₜ | all the other steps), by filtering in both directions."""
    moves, last = transitions[1:], np.append(first[1:], True)
    before, after = logs.copy(), logs[::-1].copy()
    forward(before, transitions, first)
    forward(after, np.vstack([np.ones(len(moves)), moves.T]), last[::-1].copy())
    ahead = np.where(first[:, None], transitions[0], np.roll(before, 1, 0) @ moves)
    behind = np.where(last[:, None], 1.0, np.roll(after[::-1], -1, 0) @ moves.T)
    shares = np.maximum(ahead, _LEAST_TRANSITION) * np.maximum(
        behind, _LEAST_TRANSITION
    )
    return logsumexp(logs + np.log(shares / shares.sum(1, keepdims=True)), axis=1)


def draw_path(rng: Rng, transitions: Array, first: Mask) -> Path:
    """Simulate the states of sequences that lie end to end."""
    uniforms = np.split(rng.random((1, len(first))), np.flatnonzero(first)[1:], axis=1)
    start = np.zeros(1, np.int16)
    return np.hstack([walk(transitions, start, each.copy())[0] for each in uniforms])


@njit(fastmath={"reassoc", "contract"})
def smooth(filtered: Array, transitions: Array, first: Mask) -> Array:
    """Turn ``filtered`` into p(sₜ | y), and return the expected transitions.

    p(sₜ₋₁ = j, sₜ = k | y) = filteredₜ₋₁(j) πⱼₖ p(sₜ = k | y) / p(sₜ = k | y before t).
    """
    T, K = filtered.shape
    counts, ratio = np.zeros((K + 1, K)), np.empty(K)
    for t in range(T - 1, -1, -1):
        if first[t]:
            for k in range(K):
                counts[0, k] += filtered[t, k]
            continue
        _predict(filtered, t, transitions, False, ratio)
        for k in range(K):
            ratio[k] = filtered[t, k] / ratio[k] if filtered[t, k] > 1e-20 else 0.0
        for j in range(K):
            mass = filtered[t - 1, j]
            if mass > 1e-120:
                total = 0.0
                for k in range(K):
                    pair = mass * (_floored(transitions, j + 1, k) * ratio[k])
                    counts[j + 1, k] += pair
                    total += pair
                filtered[t - 1, j] = total
    return counts


@njit
def draw_backward(rng: Rng, filtered: Array, transitions: Array, first: Mask) -> Path:
    """Draw a path from the filtered probabilities, which are overwritten."""
    T, K = filtered.shape
    path = np.zeros(T, np.int16)
    for t in range(T - 1, -1, -1):
        is_last, total = t + 1 == T or first[t + 1], 0.0
        for j in range(K):
            onward = 1.0 if is_last else _floored(transitions, j + 1, path[t + 1])
            total += filtered[t, j] * onward
            filtered[t, j] = total
        point = total * (1 - rng.random())
        while filtered[t, path[t]] < point:
            path[t] += 1
    return path


@njit
def viterbi(logs: Array, transitions: Array, first: Mask) -> Path:
    """Return the likeliest path. ``logs`` is overwritten."""
    T, K = logs.shape
    log_transitions, best = np.empty((K + 1, K)), np.empty(K)
    for row in range(K + 1):
        for k in range(K):
            log_transitions[row, k] = math.log(_floored(transitions, row, k))
    for t in range(T):
        for k in range(K):
            best[k] = log_transitions[0, k] if first[t] else -np.inf
        for j in range(0 if first[t] else K):
            for k in range(K):
                best[k] = max(best[k], logs[t - 1, j] + log_transitions[j + 1, k])
        # Only differences matter, and a wild step's size would round them away.
        top = -np.inf
        for k in range(K):
            top = max(top, logs[t, k])
        for k in range(K):
            logs[t, k] = logs[t, k] - top + best[k]
    path = np.zeros(T, np.int16)
    for t in range(T - 1, -1, -1):
        for j in range(K):
            if t + 1 < T and not first[t + 1]:
                logs[t, j] += log_transitions[j + 1, path[t + 1]]
            if logs[t, j] > logs[t, path[t]]:
                path[t] = j
    return path


@njit
def count_transitions(path: Path, first: Mask, K: int) -> Array:
    """Return how often a path makes each transition, in shape (K + 1, K)."""
    counts = np.zeros((K + 1, K))
    for t in range(len(path)):
        counts[0 if first[t] else path[t - 1] + 1, path[t]] += 1
    return counts


@njit
def walk(transitions: Array, rows: Path, uniforms: Array) -> Path:
    """Simulate a path for each row of ``uniforms``, from these rows of π."""
    paths = np.empty(uniforms.shape, np.int16)
    for i in range(len(paths)):
        row = int(rows[i])
        for t in range(uniforms.shape[1]):
            k, rest = 0, uniforms[i, t] - transitions[row, 0]
            while rest > 0 and k + 1 < transitions.shape[1]:
                k += 1
                rest -= transitions[row, k]
            paths[i, t], row = k, k + 1
    return paths


@in_loop
def _predict(
    filtered: Array, t: int, transitions: Array, first: bool, ahead: Array
) -> None:
    """Put p(sₜ | y before t) in ``ahead``."""
    K = len(ahead)
    for k in range(K):
        ahead[k] = _floored(transitions, 0, k) if first else 0.0
    for j in range(0 if first else K):
        mass = filtered[t - 1, j]
        if mass > 0:
            for k in range(K):
                ahead[k] += mass * _floored(transitions, j + 1, k)


@in_loop
def _floored(transitions: Array, row: int, k: int) -> float:
    return max(transitions[row, k], _LEAST_TRANSITION)
