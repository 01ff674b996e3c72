"""The E step of any mixture, fused with the sums that the M step needs.

A batch of rows stays in the cache, and is then forgotten.
"""

from collections.abc import Iterator

import numpy as np
from sklearn.utils import gen_batches

from bayesnp.families.expectation import Collect, Expectation
from bayesnp.mixtures.blocks import Data
from bayesnp.numerics.arrays import Array, Indices
from bayesnp.numerics.jit import njit
from bayesnp.numerics.special import decay

_BATCH_ROWS = 512
# A share below exp(−this) is none, or a wild row's square could outweigh it.
_NEGLIGIBLE = 40.0


def batches(
    steps: list[Expectation], log_weights: Array, data: Data
) -> Iterator[tuple[Array, float, list[Collect]]]:
    """Yield some rows' responsibilities and log total, and the ways to sum them.

    The last of the K + 1 weights, and of the responsibilities, is for an outlier.
    """
    for top in range(0, data.n_rows, _BATCH_ROWS):
        batch = data.take(slice(top, top + _BATCH_ROWS))
        logs, collects = np.zeros((len(log_weights), batch.n_rows)), []
        logs[-1] = -np.inf if batch.backgrounds is None else batch.backgrounds
        for step, part in zip(steps, batch.parts, strict=True):
            own, collect = step(part)
            logs[:-1] += own
            collects.append(collect)
        yield logs, _normalise(logs, log_weights), collects


def assign(
    steps: list[Expectation], log_weights: Array, data: Data
) -> tuple[Array, list[Array], float]:
    """Share out the rows. Return K + 1 counts, each block's sums, and the log total."""
    counts, total, sums = np.zeros(len(log_weights)), 0.0, [np.zeros(())] * len(steps)
    for shares, log, collects in batches(steps, log_weights, data):
        sums = [
            s + collect(shares[:-1]) for s, collect in zip(sums, collects, strict=True)
        ]
        counts, total = counts + shares.sum(axis=1), total + log
    return counts, [np.ascontiguousarray(each) for each in sums], total


def sum_shares(
    steps: list[Expectation], data: Data, shares: Array
) -> tuple[Array, list[Array]]:
    """Return the counts and each block's sums, for given shares of shape (K, n)."""
    sums = [np.zeros(())] * len(steps)
    for rows in gen_batches(data.n_rows, _BATCH_ROWS):
        for b, (step, part) in enumerate(zip(steps, data.parts, strict=True)):
            sums[b] = sums[b] + step(part[rows])[1](shares[:, rows].astype(float))
    return shares.sum(axis=1, dtype=float), [
        np.ascontiguousarray(each) for each in sums
    ]


def responsibilities(steps: list[Expectation], log_weights: Array, data: Data) -> Array:
    """Return them for all the rows, of shape (K + 1, n)."""
    return np.hstack([shares for shares, *_ in batches(steps, log_weights, data)])


def likeliest(steps: list[Expectation], log_weights: Array, data: Data) -> Indices:
    """Return each row's likeliest component, or K for an outlier."""
    found = batches(steps, log_weights, data)
    return np.concatenate([shares.argmax(axis=0) for shares, *_ in found])


@njit
def _normalise(logs: Array, log_weights: Array) -> float:
    """Overwrite each column with its weighted softmax, and return the log total."""
    n_components, n = logs.shape
    top, total = np.full(n, -np.inf), np.zeros(n)
    for k in range(n_components):
        for t in range(n):
            top[t] = max(top[t], logs[k, t] + log_weights[k])
    for k in range(n_components):
        for t in range(n):
            logs[k, t] = top[t] - (logs[k, t] + log_weights[k])
    shares, least = decay(logs, 1.0), np.exp(-_NEGLIGIBLE)
    for k in range(n_components):
        for t in range(n):
            shares[k, t] *= shares[k, t] > least
            total[t] += shares[k, t]
    log_total = 0.0
    for t in range(n):
        log_total += top[t] + np.log(total[t])
        total[t] = 1 / total[t]
    for k in range(n_components):
        for t in range(n):
            shares[k, t] *= total[t]
    return log_total
