"""The beam sampler's pass over the steps (Van Gael et al. 2008).

Each step has a slice uₜ ~ U(0, π of its present transition). Given the slices, a path
is possible if each of its transitions has π ≥ uₜ, and is then weighed by its emissions
alone: the slice's density cancels π. Only finitely many transitions are so likely, so a
forward pass can sum over all paths, and a backward pass draw one.

A change of state then moves only if the slice at its new place is below its own small
π. So a slice may be capped, as uₜ ~ U(0, min(π, c)). Every transition above c is then
always possible, with the weight π / c that its slice leaves. A cap of 1 is the paper's.
"""

from typing import NamedTuple

import numpy as np
from numba import uintp
from numpy.typing import NDArray

from bayesnp.families.base import Family, Parameters
from bayesnp.families.loops import log_stretch
from bayesnp.numerics.arrays import Array, Indices, Mask, Rng
from bayesnp.numerics.dispatch import as_index, glue
from bayesnp.numerics.jit import njit
from bayesnp.numerics.special import quick_exp
from bayesnp.sequences.hmm.forward_backward import Path
from bayesnp.sequences.ihmm.paths import Data

# A state this unlikely leaves the beam: under the model, a true state is so at one step
# in 10³⁰ / K. The present path never leaves, so that there is always a way through.
_LEAST = 1e-30
_LEAST_LOG = -160.0
_ONE = np.uintp(1)


class Ranked(NamedTuple):
    """Each row's transitions, likeliest first. Their probabilities end with a 0."""

    targets: Indices
    probabilities: Array


class Beam(NamedTuple):
    """Each step's possible states, with p(sₜ | y, u up to t), up to ``ends[t + 1]``.

    A step has none if its state must be that of the next.
    """

    states: NDArray[np.int16]
    filtered: Array
    ends: Indices


@njit
def draw_slices(
    rng: Rng, transitions: Array, path: Path, first: Mask, cap: float
) -> tuple[Array, float]:
    """Return u, which is never 0, and its least entry."""
    slices, least = np.empty(len(path)), 1.0
    for t in range(len(path)):
        probability = transitions[0 if first[t] else path[t - 1] + 1, path[t]]
        slices[t] = min(probability, cap) * (1 - rng.random())
        least = min(least, slices[t])
    return slices, least


@glue
def draw_path(
    rng: Rng,
    family: Family,
    theta: Parameters,
    transitions: Array,
    data: Data,
    slices: Array,
    least: float,
    cap: float,
    old: Path,
) -> tuple[Path, Indices]:
    """Return a new path, and how many terms the forward pass had, in how many sums."""
    T, ranked, work = len(old), _rank(transitions, least), np.zeros(2, np.intp)
    beam = Beam(np.empty(0, np.int16), np.empty(0), np.zeros(T + 1, np.intp))
    t = len(old) * 0
    while t < T:
        size = len(beam.states) * min(2 * T // t, 4) if t else 16 * T
        beam = _grown(beam, size + len(transitions))
        t = _forward(family, theta, ranked, data, slices, cap, old, beam, t, work)
    return _backward(rng, transitions, data.first, slices, cap, beam), work


@njit
def _rank(transitions: Array, least: float) -> Ranked:
    """Sort the transitions between states in view that a slice allows."""
    targets = np.zeros(transitions.shape, np.intp)
    probabilities = np.zeros(transitions.shape)
    for row in range(len(transitions)):
        n = 0
        for k in range(transitions.shape[1] - 1):
            probability = transitions[row, k]
            if probability >= least:
                i, n = n, n + 1
                while i and probabilities[row, i - 1] < probability:
                    targets[row, i] = targets[row, i - 1]
                    probabilities[row, i], i = probabilities[row, i - 1], i - 1
                targets[row, i], probabilities[row, i] = k, probability
    return Ranked(targets, probabilities)


@njit
def _grown(beam: Beam, size: int) -> Beam:
    states, filtered = np.empty(size, np.int16), np.empty(size)
    for i in range(len(beam.states)):
        states[i], filtered[i] = beam.states[i], beam.filtered[i]
    return Beam(states, filtered, beam.ends)


@njit
def _forward(
    family: Family,
    theta: Parameters,
    ranked: Ranked,
    data: Data,
    slices: Array,
    cap: float,
    old: Path,
    beam: Beam,
    start: int,
    work: Indices,
) -> int:
    """Fill the beam from step ``start``, and return the step where room ran out."""
    # Unsigned indices spare a test for negative ones at every read.
    (targets, probabilities), (states, filtered, ends) = ranked, beam
    (rows, first, _), K = data, len(theta.log_constants)
    sums, weights, reached = np.zeros(K), np.zeros(K), np.empty(K + 1, np.uintp)
    t, T = uintp(start), uintp(len(rows))
    while t < T:
        end, u, n, n_transitions = uintp(ends[t]), slices[t], uintp(0), uintp(0)
        if end + uintp(K) > len(states):
            break
        for i in range(end if first[t] else uintp(ends[t - _ONE]), end + first[t]):
            row = uintp(0 if first[t] else states[i] + 1)
            mass, rank = 1.0 if first[t] else filtered[i], uintp(0)
            while probabilities[row, rank] >= u:
                k = reached[n] = uintp(targets[row, rank])
                n += uintp(sums[k] == 0)
                sums[k] += mass * max(probabilities[row, rank], cap)
                rank += _ONE
            n_transitions += rank

        # Until a slice lets one of these states leave, they only gather emissions.
        # Where more have just been reached, most will be dropped after this step.
        is_settled = cap == 1 and not first[t] and n <= end - uintp(ends[t - _ONE])
        leaving, highest, stop = 0.0 if is_settled else 1.0, 0.0, t + _ONE
        for i in range(n * is_settled):
            row = reached[i] + _ONE
            stays = targets[row, 0] == np.intp(reached[i])
            leaving = max(leaving, probabilities[row, uintp(stays)])
        while stop < T and slices[stop] > leaving and not first[stop]:
            ends[stop], highest, stop = end, max(highest, slices[stop]), stop + _ONE
        work[0] += n_transitions + n * (stop - t - _ONE)
        work[1] += n * (stop - t)

        top, total = -np.inf, 0.0
        for i in range(n):
            k = reached[i]
            log = 0.0 if probabilities[k + _ONE, 0] >= highest else -np.inf
            if n > 1 and log == 0:
                log = log_stretch(family, theta, k, rows, as_index(t), as_index(stop))
            weights[i], top = log, max(top, log)
        for i in range(n):
            gap = weights[i] - top
            weights[i] = sums[reached[i]] * quick_exp(gap) if gap > _LEAST_LOG else 0.0
            sums[reached[i]] = 0.0
            total += weights[i]
        scale = 1 / total
        for i in range(n):
            states[end], filtered[end] = reached[i], max(weights[i] * scale, _LEAST)
            end += uintp((filtered[end] > 2 * _LEAST) | (states[end] == old[t]))
        ends[stop], t = end, stop
    return int(np.intp(t))


@njit
def _backward(
    rng: Rng, transitions: Array, first: Mask, slices: Array, cap: float, beam: Beam
) -> Path:
    """Draw each state as filtered, among those that can make the next transition."""
    (states, filtered, ends), T = beam, len(slices)
    path = np.empty(T, np.int16)
    for t in range(T - 1, -1, -1):
        uniform = rng.random()  # One for every step, so that workers can jump.
        if ends[t] == ends[t + 1]:
            path[t] = path[t + 1]
            continue
        is_last, total = t + 1 == T or first[t + 1], 0.0
        for i in range(ends[t], ends[t + 1]):
            onward = 1.0 if is_last else transitions[states[i] + 1, path[t + 1]]
            if is_last or onward >= slices[t + 1]:
                total += filtered[i] * max(onward, cap)
            filtered[i] = total
        i, point = ends[t], total * (1 - uniform)
        while filtered[i] < point:
            i += 1
        path[t] = states[i]
    return path
