"""Moves on whole aspects: births, deaths, splits, merges and trades of weight.

Many sets of aspects give nearly the same choices, and changing one entry or one weight
at a time only creeps between them. Each proposal here rewrites two slots, of which an
empty one has no weight. The aspects are a Poisson process, with the intensity
α B(m, n − m + 1) e⁻ʷ for one of m options and the weight w. α is integrated out.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln

from bayesnp.features.ibp.columns import accept
from bayesnp.features.nonconjugate.state import Model, State
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.dispatch import in_loop, lean
from bayesnp.numerics.jit import njit

LAPSE = 0.01
_TIE = 1e-9  # Options with the same aspects are then chosen evenly, despite rounding.
# Each move and its reverse are as likely.
BIRTH, DEATH, SPLIT, MERGE, TRADE, STRETCH, FLIP, FLIP_TWO = range(8)
_WORK = 120_000


@in_loop
def probability(advantage: Any, disadvantage: Any) -> Any:
    """Return the probability of choosing an option, given the unshared weights."""
    share = (advantage + _TIE) / (advantage + disadvantage + 2 * _TIE)
    return LAPSE / 2 + (1 - LAPSE) * share


class Buffet(NamedTuple):
    """The prior, by the number m of an aspect's options, and K of aspects."""

    log_columns: Array  # (n + 1,): log B(m, n − m + 1), and −inf for 0
    harmonics: Array  # (n + 1,): Σ 1 / i up to m
    log_masses: Array  # (max_features,): the log of the mean of α, given K


def sweep(rng: Rng, wins: Array, state: State, model: Model) -> State:
    """Return the state after many proposals. α must be drawn again after them."""
    (n, K), most, prior = state.Z.shape, model.max_features, model.mass
    m, pairs = (
        np.arange(1, n + 1),
        np.argwhere(np.triu(wins + wins.T)).astype(np.uintp, "C"),
    )
    harmonics = np.append(0, np.cumsum(1 / m))
    masses = (prior.shape + np.arange(most)) / (prior.rate + harmonics[-1])
    buffet = Buffet(
        np.append(-np.inf, betaln(m, n - m + 1)),
        harmonics,
        np.log(np.full(most, prior.fixed or masses)),
    )
    # The two slots past the limit hold the proposal.
    Z, w = np.zeros((most + 3, n)), np.zeros(most + 3)
    Z[:K], w[:K] = state.Z.T, state.weights[:, 0]
    advantages, (i, j) = (Z[:K].T * w[:K]) @ (1 - Z[:K]), pairs.T
    counts = np.column_stack([wins[i, j], wins[j, i]])
    terms = np.zeros((2, len(pairs), 3))
    terms[0, :, 0], terms[0, :, 1] = advantages[i, j], advantages[j, i]
    n_moves = min(_WORK // (len(pairs) + 20), 20 * n * n)
    K = _sweep(rng, pairs, counts, terms, Z, w, K, buffet, n_moves)
    return state._replace(Z=Z[:K].T.copy(), weights=w[:K, None].copy())


@njit(_nrt=False)
def _sweep(
    rng: Rng,
    pairs: NDArray[np.uintp],
    counts: Array,
    terms: Array,
    Z: Array,
    w: Array,
    K: int,
    buffet: Buffet,
    n_moves: int,
) -> int:
    """``terms`` has each pair's two advantages and log likelihood, now and proposed."""
    now, new, spare = terms[0], terms[1], len(w) - 2
    for p in range(len(pairs)):
        now[p, 2] = _fit(now[p, 0], now[p, 1], counts, p)
    for _ in range(n_moves):
        move = int(8 * rng.random())
        is_born, is_pair = move in (BIRTH, SPLIT), move in (MERGE, TRADE, FLIP_TWO)
        if (move != BIRTH) + is_pair > K or (is_born and len(buffet.log_masses) == K):
            continue
        # Slot k may be born or die. Slot j is its partner, or else an empty one.
        k, j = K if is_born else int(K * rng.random()), spare - 1
        if move == SPLIT:
            j = int(K * rng.random())
        elif is_pair:
            j = (k + 1 + int((K - 1) * rng.random())) % K
        _copy(Z, w, k, spare)
        _copy(Z, w, j, spare + 1)
        gain = _propose(rng, move, Z[spare:], w[spare:], K, buffet)
        for slot, sign in ((spare, 1), (spare + 1, 1), (k, -1), (j, -1)):
            if w[slot]:
                gain += sign * (buffet.log_columns[_count(Z[slot])] - w[slot])
        if not gain > -np.inf:
            continue
        for p in range(len(pairs)):
            a, b, ours, theirs = pairs[p, 0], pairs[p, 1], 0.0, 0.0
            for slot, old in ((spare, k), (spare + 1, j)):
                after = w[slot] * (Z[slot, a] - Z[slot, b])
                before = w[old] * (Z[old, a] - Z[old, b])
                ours += max(after, 0.0) - max(before, 0.0)
                theirs += min(before, 0.0) - min(after, 0.0)
            new[p, 0], new[p, 1] = now[p, 0] + ours, now[p, 1] + theirs
            new[p, 2] = (
                _fit(new[p, 0], new[p, 1], counts, p) if ours or theirs else now[p, 2]
            )
            gain += new[p, 2] - now[p, 2]
        if accept(rng, gain):
            now, new, K = new, now, K + is_born
            _copy(Z, w, spare, k)
            _copy(Z, w, spare + 1, j)
            if not w[k]:
                K -= 1
                _copy(Z, w, K, k)
                w[K] = 0.0
    return K


@lean
def _propose(rng: Rng, move: int, Z: Array, w: Array, K: int, buffet: Buffet) -> float:
    """Change two aspects. Return the log ratio of the proposals, with α's factor."""
    n, size, total = Z.shape[1], math.exp(-5 * rng.random()), w[0] + w[1]
    if move == TRADE:
        w[0] += size * total * rng.standard_normal()
        w[1] = total - w[0]
        return 0.0 if 0 < w[0] < total else -np.inf
    if move == STRETCH:
        step = 2 * math.sqrt(size) * rng.standard_normal()
        w[0] *= math.exp(step)
        return step
    if move >= FLIP:
        option = int(n * rng.random())
        for slot in range(1 + (move == FLIP_TWO)):
            Z[slot, option] = 1 - Z[slot, option]
        return 0.0
    rate, harmonic = 1 / (n + 1), buffet.harmonics[n]
    if move == BIRTH:
        m, level, w[0] = 1, harmonic * rng.random(), size * rng.standard_exponential()
        while buffet.harmonics[m] < level:
            m += 1
        for i in range(n):
            Z[0, i] = (n - i) * rng.random() < m
            m -= int(Z[0, i])
    elif move == SPLIT:
        w[0] = total * rng.random()
        w[1] = total - w[0]
        for i in range(n):
            Z[0, i] = abs(Z[1, i] - (rng.random() < rate))
    # The log density with which a birth or a split makes the first aspect.
    if move <= DEATH:
        made = (
            buffet.log_columns[_count(Z[0])] - math.log(harmonic * size) - w[0] / size
        )
    else:
        n_changed = 0.0
        for i in range(n):
            n_changed += Z[0, i] != Z[1, i]
        made = n * math.log1p(-rate) - n_changed * math.log(n) - math.log(total)
    if move in (BIRTH, SPLIT):
        return buffet.log_masses[K] - math.log(K + 1) - made
    w[0], w[1] = 0.0, total * (move == MERGE)
    return made + math.log(K) - buffet.log_masses[K - 1]


@in_loop
def _fit(advantage: float, disadvantage: float, counts: Array, p: int) -> float:
    share = probability(max(advantage, 0.0), max(disadvantage, 0.0))
    return counts[p, 0] * math.log(share) + counts[p, 1] * math.log(1 - share)


@in_loop
def _count(z: Array) -> int:
    m = 0
    for i in range(len(z)):
        m += z[i] > 0
    return m


@in_loop
def _copy(Z: Array, w: Array, source: int, target: int) -> None:
    w[target] = w[source]
    for i in range(Z.shape[1]):
        Z[target, i] = Z[source, i]
