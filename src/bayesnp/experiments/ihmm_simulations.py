"""The simulated sequences of Van Gael et al. (2008) and Stepleton et al. (2009).

Each function returns the steps, and the true label of each.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix

from bayesnp.numerics.arrays import Array, Rng
from bayesnp.sequences.hmm.forward_backward import walk

MEANS = {"far": (-2, 4, 1, -0.5), "near": (-1, 0.5, -0.5, 0)}
_CYCLIC_SYMBOLS = np.array([[0, 3, 3], [4, 1, 1], [3, 0, 3], [2, 2, 2]]) / 6


def markov_path(rng: Rng, transitions: Array, n: int) -> NDArray:
    """Return n states of a Markov chain, of which the first is uniform."""
    initial = np.full(len(transitions), 1 / len(transitions))
    return walk(
        np.vstack([initial, transitions]), np.zeros(1, np.int16), rng.random((1, n))
    )[0]


def staying(K: int, probability: float) -> Array:
    """Return transitions that stay with this probability, and otherwise go anywhere."""
    return np.where(np.eye(K), probability, (1 - probability) / (K - 1))


def cyclic(rng: Rng) -> tuple[NDArray, NDArray]:
    """Return 800 symbols from four states that nearly always follow in turn."""
    transitions = 0.01 * np.eye(4) + 0.99 * np.roll(np.eye(4), 1, axis=1)
    path = markov_path(rng, transitions, 800)
    return rng.multinomial(1, _CYCLIC_SYMBOLS[path]).argmax(axis=1), path


def persistent(rng: Rng, means: str, probability: float) -> tuple[Array, NDArray]:
    """Return 4,000 numbers from four states that stay with this probability."""
    path = markov_path(rng, staying(4, probability), 4000)
    return rng.normal(np.take(MEANS[means], path), 0.5)[:, None], path


def blocks(rng: Rng) -> tuple[Array, NDArray]:
    """Return 4,000 points from 2–4 blocks of 3–9 states, and the block of each.

    We assume that a row's 98% within its block is shared by a uniform Dirichlet.
    """
    sizes = rng.integers(3, 10, rng.integers(2, 5))
    labels = np.repeat(np.arange(len(sizes)), sizes)
    means = rng.normal(rng.normal(0, 4, (len(sizes), 2))[labels], 6)
    same = labels[:, None] == labels
    within, between = (
        part * rng.exponential(size=same.shape) for part in (same, ~same)
    )
    transitions = 0.98 * within / within.sum(axis=1, keepdims=True)
    transitions += 0.02 * between / between.sum(axis=1, keepdims=True)
    path = markov_path(rng, transitions, 4000)
    return rng.normal(means[path]), labels[path]


def hamming_error(truth: NDArray, path: NDArray) -> float:
    """Return the share of steps that are wrong, once states are matched one to one."""
    table = contingency_matrix(truth, path)
    return 1 - table[linear_sum_assignment(table, maximize=True)].sum() / len(path)
