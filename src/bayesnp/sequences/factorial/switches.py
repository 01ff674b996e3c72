"""One source's path: a Markov chain on off and on, which is off before each sequence.

It turns on with probability a, and stays on with probability b.
"""

import math

import numpy as np
from scipy.special import betaln

from bayesnp.numerics.arrays import Array, Mask, Rng


def count_switches(path: Mask, first: Mask) -> Array:
    """Return [[off → off, off → on], [on → off, on → on]]."""
    before = np.roll(path, 1) & ~first
    return np.bincount(2 * before + path, minlength=4).reshape(2, 2).astype(float)


def draw_probabilities(
    rng: Rng, path: Mask, first: Mask, shape: float
) -> tuple[float, float]:
    """Draw a and b given a path. b's prior is uniform, and a's is ∝ a^(shape − 1)."""
    (stays_off, starts), (stops, stays_on) = count_switches(path, first)
    return rng.beta(shape + starts, 1 + stays_off), rng.beta(1 + stays_on, 1 + stops)


def draw_transitions(rng: Rng, paths: Mask, first: Mask, shape: float) -> Array:
    """Draw each source's matrix of moves, in shape (K, 2, 2)."""
    drawn = [draw_probabilities(rng, path, first, shape) for path in paths]
    to_on = np.reshape(drawn, (-1, 2))
    return np.stack([1 - to_on, to_on], axis=2)


def simulate(rng: Rng, paths: Mask, first: Mask, n: int, n_futures: int) -> Mask:
    """Continue K paths for n steps, in shape (n, futures, K)."""
    a, b = draw_transitions(rng, paths, first, 1.0)[..., 1].T
    futures = np.empty((n, n_futures, len(paths)), np.bool_)
    is_on = paths[:, -1]
    for t, uniforms in enumerate(rng.random(futures.shape)):
        is_on = futures[t] = uniforms < np.where(is_on, b, a)
    return futures


def log_prior(path: Mask, first: Mask, shape: float) -> float:
    """Return a path's log probability with a and b integrated out, less a constant."""
    (stays_off, starts), (stops, stays_on) = count_switches(path, first)
    if not shape + starts:
        return -math.inf
    return betaln(shape + starts, 1 + stays_off) + betaln(1 + stays_on, 1 + stops)


def joint_chain(transitions: Array) -> tuple[Array, Array]:
    """Return the 2ᴷ joint states of K sources, as rows of 0 and 1, and their moves."""
    states = (
        np.arange(2 ** len(transitions))[:, None] >> np.arange(len(transitions)) & 1
    )
    joint = transitions[np.arange(len(transitions)), states[:, None], states].prod(
        axis=2
    )
    return states.astype(float), np.vstack([joint[0], joint])
