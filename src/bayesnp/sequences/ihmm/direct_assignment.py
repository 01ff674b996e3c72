"""The direct-assignment Gibbs sampler's pass over the steps (Teh et al. 2006).

π is integrated out, and each step's state is drawn given its neighbours':

    p(sₜ = k | rest) ∝ (αb_ik + n_ik) (αb_kl + n_kl + [i = k = l]) / (α + n_k + [i = k])
                       × p(yₜ | θₖ),

for i before and l after. θ is not integrated out, so one pass serves every emission. A
new state's θ is a spare draw from the prior, as in Neal's (2000) algorithm 8.
"""

import math

import numpy as np

from bayesnp.families import loops
from bayesnp.families.base import Family, Parameters, concatenate
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.dispatch import in_loop
from bayesnp.numerics.draws import LEAST
from bayesnp.numerics.jit import njit
from bayesnp.sequences.hmm.forward_backward import Path, count_transitions
from bayesnp.sequences.ihmm.hdp import HDP, MAX_STATES, base
from bayesnp.sequences.ihmm.paths import Data

# The steps take turns among this many spares, and each that is used is replaced.
_N_SPARES = 32


def reassign(
    rng: Rng, family: Family, hdp: HDP, theta: Parameters, data: Data, path: Path
) -> tuple[HDP, Parameters]:
    """Redraw each step's state in turn, in place. Return β and θ, with new states."""
    spares, t = loops.with_prior_draws(rng, family, loops.no_parameters(), _N_SPARES), 0
    while t < len(path):
        if (K := len(theta.log_constants)) > 4 * MAX_STATES:
            raise ValueError(
                "The chain needs too many states. Lower top_concentration."
            )
        supply = loops.with_prior_draws(rng, family, loops.no_parameters(), _N_SPARES)
        room = max(_N_SPARES - (K - len(np.unique(path))), 0)
        hdp = hdp._replace(weights=np.insert(hdp.weights, -1, np.zeros(room)))
        theta = concatenate([theta, supply.take(slice(room))])
        counts = count_transitions(path, data.first, K + room)
        t = _reassign(rng, family, hdp, theta, spares, supply, data, path, counts, t)
    return hdp, theta


@njit
def _reassign(
    rng: Rng,
    family: Family,
    hdp: HDP,
    theta: Parameters,
    spares: Parameters,
    supply: Parameters,
    data: Data,
    path: Path,
    counts: Array,
    start: int,
) -> int:
    """Go on from step ``start``, and return the step at which the supply ran out."""
    (weights, alpha, gamma, rho), (rows, first, _) = hdp, data
    K, T, n_used = len(weights) - 1, len(path), 0
    sizes, exits = np.zeros(K), np.zeros(K + 1)
    for row in range(K + 1):
        for k in range(K):
            sizes[k] += counts[row, k]
            exits[row] += counts[row, k]
    odds, logs = np.zeros(K + 1), np.zeros(K + 1)
    for t in range(start, T):
        if n_used == _N_SPARES:
            return t
        row = 0 if first[t] else path[t - 1] + 1
        after = -1 if t + 1 == T or first[t + 1] else path[t + 1]
        k, spare = int(path[t]), t % _N_SPARES
        _count(counts, sizes, exits, row, k, after, -1.0)
        if not sizes[k]:
            weights[K], weights[k] = weights[K] + weights[k], 0.0
            _copy(theta, k, spares, spare)

        entry, top = alpha * (1 - rho) if row else alpha, -np.inf
        for k in range(K + 1):
            odds[k], stays = 0.0, row == k + 1
            if k == K:
                odds[k] = entry * weights[K]
                odds[k] *= (1 - rho) * weights[after] if after >= 0 else 1
            elif sizes[k]:
                odds[k] = entry * weights[k] + alpha * rho * stays + counts[row, k]
                if after >= 0:
                    onward = alpha * base(weights, rho, k + 1, after)
                    onward += counts[k + 1, after] + (stays and k == after)
                    odds[k] *= onward / (alpha + exits[k + 1] + stays)
            else:
                continue
            odds[k], logs[k] = max(odds[k], LEAST), 0.0
            if not math.isnan(rows[t, 0]) and k < K:
                logs[k] = loops.log_density(family, theta, k, rows, t)
            elif not math.isnan(rows[t, 0]):
                logs[k] = loops.log_density(family, spares, spare, rows, t)
            top = max(top, logs[k])
        k = _choose(rng, odds, logs, top)

        if k == K:
            k = 0
            while sizes[k]:
                k += 1
            kept = math.exp(-rng.standard_exponential() / gamma)
            weights[k], weights[K] = weights[K] * (1 - kept), weights[K] * kept
            _copy(spares, spare, theta, k)
            _copy(supply, n_used, spares, spare)
            n_used += 1
        path[t] = k
        _count(counts, sizes, exits, row, k, after, 1.0)
    return T


@in_loop
def _copy(source: Parameters, j: int, target: Parameters, k: int) -> None:
    target.log_constants[k] = source.log_constants[j]
    loops.copy_matrix(source.coefficients, j, target.coefficients, k)


@in_loop
def _count(
    counts: Array, sizes: Array, exits: Array, row: int, k: int, after: int, sign: float
) -> None:
    counts[row, k] += sign
    sizes[k] += sign
    exits[row] += sign
    if after >= 0:
        counts[k + 1, after] += sign
        exits[k + 1] += sign


@in_loop
def _choose(rng: Rng, odds: Array, logs: Array, top: float) -> int:
    """Draw k with probability ∝ oddsₖ exp(logsₖ). ``odds`` is overwritten."""
    total = 0.0
    for k in range(len(odds)):
        if odds[k]:
            total += odds[k] * math.exp(logs[k] - top)
        odds[k] = total
    k, point = 0, total * (1 - rng.random())
    while odds[k] < point:
        k += 1
    return k
