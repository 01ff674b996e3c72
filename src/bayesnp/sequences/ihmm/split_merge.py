"""Splits and merges of whole states, with π and θ integrated out.

Two steps are chosen at random. If they share a state, each founds a part, which takes
a share v ~ U(0, 1) of its weight β, and the other steps join in order of time, with
probability q in all. If not, q is the probability that this would have made their two
states (Dahl 2003; Hughes et al. 2012). The weights of the states in use have the
density ∏ γ / βₖ, so with its Jacobian a split is accepted with probability

    γ / (v (1 − v)) × p(split path, X | β) / (p(merged path, X | β) q),

and a merge with the inverse.
"""

import math

import numpy as np

from bayesnp.families.base import Family, Statistics, add
from bayesnp.families.loops import (
    collapse,
    empty_statistics,
    log_marginal,
    log_predictive,
    move_row,
)
from bayesnp.numerics.arrays import Array, Indices, Mask, Rng
from bayesnp.numerics.dispatch import as_index, in_loop, jitable
from bayesnp.numerics.jit import njit
from bayesnp.sequences.hmm.forward_backward import Path
from bayesnp.sequences.ihmm.hdp import HDP, base, log_transitions

# Without this in a proposal's urns, a small α lets the first steps decide the rest.
_PSEUDO_COUNT = 0.1


@njit
def split_merge(
    rng: Rng,
    family: Family,
    rows: Array,
    first: Mask,
    path: Path,
    hdp: HDP,
    counts: Array,
    stats: Statistics,
    usual_size: float,
) -> Array:
    """Make one proposal, and return the new β, or nothing if it is refused.

    The path is changed in place. Its states stay numbered from 0. A split of more steps
    than ``usual_size`` is tried only so often that it costs as much.
    """
    T, K, refused = len(path), len(stats.counts), np.zeros(0)
    i = int(rng.random() * T)
    j = (i + 1 + int(rng.random() * (T - 1))) % T
    is_split, log_u = path[i] == path[j], -rng.standard_exponential()
    a, b = as_index(path[i]), K if is_split else as_index(path[j])
    merged, weights, size = _merge_counts(counts, a, b), np.zeros(K + 2), 0.0
    for k in range(K + 1):
        size += merged[k, a]
        weights[k] = hdp.weights[k] if k < K else 0.0
    effort = min(usual_size / size, 1.0)
    if i == j or (is_split and rng.random() > effort):
        return refused

    whole = weights[a] + weights[b]
    v = rng.random() if is_split else weights[a] / whole
    apart = HDP(weights.copy(), hdp[1], hdp[2], hdp[3])
    apart.weights[a], apart.weights[b] = v * whole, (1 - v) * whole
    weights[a], weights[b] = whole, 0.0
    # The log odds of a split, to which the split path's own terms are yet to be added.
    odds = math.log(hdp.top_concentration / (v * (1 - v) * effort))
    odds -= log_transitions(merged, HDP(weights, hdp[1], hdp[2], hdp[3]), a, b)
    odds -= log_marginal(family, _merge_statistics(stats, a, b), 0)
    if not is_split:
        odds += log_transitions(counts, apart, a, b)
        odds += log_marginal(family, stats, a) + log_marginal(family, stats, b)
        if not log_u < -odds:  # Since q ≤ 1, most merges fail before it is known.
            return refused

    members, n = np.empty(int(size) + 1, np.intp), 0
    for t in range(T):
        members[n] = t
        n += (path[t] == a) | (path[t] == b)
    members, least = members[:n], -np.inf if is_split else log_u + odds
    given = rows, first, path, members, (i, j), (a, b), apart, merged, least
    sides, log_q = _allocate(rng, family, *given)
    if is_split:
        parts = empty_statistics(family, 2)
        for m in range(n):
            if not math.isnan(rows[members[m], 0]):
                parts.counts[sides[m]] += 1
                add(family, parts.sums, sides[m], rows, members[m], 1.0)
        odds += log_transitions(merged, apart, a, b)
        odds += log_marginal(family, parts, as_index(0))
        odds += log_marginal(family, parts, as_index(1))
    if not log_u < (odds - log_q if is_split else log_q - odds):
        return refused

    for m in range(n):
        path[members[m]] = b if is_split and sides[m] else a
    if is_split:
        return apart.weights
    for t in range(T):
        path[t] = b if path[t] == K - 1 else path[t]
    weights[b] = weights[K - 1]
    return weights[:K]


@jitable
def _allocate(
    rng: Rng,
    family: Family,
    rows: Array,
    first: Mask,
    path: Path,
    members: Indices,
    founders: tuple[int, int],
    pair: tuple[int, int],
    hdp: HDP,
    counts: Array,
    least: float,
) -> tuple[Indices, float]:
    """Return each member's side and log q, or stop once that is below ``least``.

    A stretch of members is drawn at once, by a backward and a forward pass, under the
    predictives of those before it. Stretches grow as those settle, and so can see
    where a regime ends. If the founders differ, the sides follow the
    path. The merged ``counts`` become those of the sides.
    """
    (a, b), n, T = pair, len(members), len(path)
    is_forced = path[founders[0]] != path[founders[1]]
    parts, exits = collapse(family, empty_statistics(family, 2)), np.zeros(2)
    for side, t in enumerate(founders):
        if not math.isnan(rows[t, 0]):
            move_row(family, parts, side, rows, t, 1)
    for k in range(counts.shape[1]):
        counts[a + 1, k] = counts[k + 1, a] = counts[0, a] = 0.0
    sides, odds = np.zeros(n, np.intp), np.empty((n, 2))
    start, log_q = 0, 0.0
    while start < n and log_q > least:
        end, ahead = min(start + 1 + start // 5, n), 1.0
        for m in range(end - 1, start - 1, -1):
            t, log = members[m], 0.0
            if t == founders[0] or t == founders[1]:
                log = 100.0 if t == founders[1] else -100.0
            elif not math.isnan(rows[t, 0]):
                for side in range(2):
                    log += (2 * side - 1) * log_predictive(
                        family, parts, side, rows, t, 0
                    )
            ahead *= math.exp(max(min(log, 100.0), -100.0))
            if t + 1 < T and not first[t + 1] and path[t + 1] != a and path[t + 1] != b:
                ahead *= _urn(hdp, counts, b + 1, path[t + 1]) * (hdp[1] + exits[0])
                ahead /= _urn(hdp, counts, a + 1, path[t + 1]) * (hdp[1] + exits[1])
            follows, totals = not first[t] and m > 0 and members[m - 1] == t - 1, 1.0
            for side in range(1 + follows):
                row = pair[side] + 1 if follows else 0 if first[t] else path[t - 1] + 1
                stay = _urn(hdp, counts, row, a)
                odds[m, side] = odds[m, 1] = ahead * _urn(hdp, counts, row, b) / stay
                totals = stay * (1 + odds[m, side]) / (hdp[1] + exits[side]) / totals
            ahead = totals if follows else 1.0

        for m in range(start, end):
            t, before = members[m], sides[max(m - 1, 0)]
            if t == founders[0] or t == founders[1]:
                side = int(t == founders[1])
            else:
                x = odds[m, before]
                side = int(path[t] == b if is_forced else rng.random() * (1 + x) < x)
                log_q += math.log((x if side else 1.0) / (1 + x))
                if not math.isnan(rows[t, 0]):
                    move_row(family, parts, side, rows, t, 1)
            sides[m], row = side, 0 if first[t] else path[t - 1] + 1
            if row == a + 1 or row == b + 1:
                row = pair[before] + 1
                exits[before] += 1
            counts[row, pair[side]] += 1
            if t + 1 < T and not first[t + 1] and path[t + 1] != a and path[t + 1] != b:
                counts[pair[side] + 1, path[t + 1]] += 1
                exits[side] += 1
        start = end
    return sides, log_q


@in_loop
def _urn(hdp: HDP, counts: Array, row: int, k: int) -> float:
    """Return a transition's weight, given those that have been allocated."""
    return (
        hdp[1] * base(hdp.weights, hdp.stickiness, row, k)
        + counts[row, k]
        + _PSEUDO_COUNT
    )


@jitable
def _merge_counts(counts: Array, a: int, b: int) -> Array:
    """Return the counts with state b's given to a, and room for one more state."""
    merged = np.zeros((len(counts) + 1, len(counts)))
    for row in range(len(counts)):
        for k in range(counts.shape[1]):
            merged[a + 1 if row == b + 1 else row, a if k == b else k] += counts[row, k]
    return merged


@jitable
def _merge_statistics(stats: Statistics, a: int, b: int) -> Statistics:
    K, P, Q = stats.sums.shape
    merged = Statistics(np.zeros(1), np.zeros((1, P, Q)))
    for k in (a, b):
        if k < K:
            merged.counts[0] += stats.counts[k]
            for p in range(P):
                for q in range(Q):
                    merged.sums[0, p, q] += stats.sums[k, p, q]
    return merged
