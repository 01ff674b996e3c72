"""Student's t within a cluster: its dof and its mixing scales, drawn given each θ.

A row's noise is Gaussian with covariance Σ / w, for a mixing scale w that is gamma with
mean 1 and variance 2 / dof. The sampler's ``tail`` is uniform on (−1/6, 1/3), and 1 /
dof is its positive part. So a third of the prior is on plain Gaussians.
"""

import math

import numpy as np

from bayesnp.families.base import Parameters
from bayesnp.families.hyperpriors import Hyperprior, log_resized, resize
from bayesnp.families.norms import squared_norm
from bayesnp.families.scales import draw_scale, student_constant
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.dispatch import in_loop, jitable, lean

LEAST_TAIL, MOST_TAIL = -1 / 6, 1 / 3


@in_loop
def dof(tail: float) -> float:
    """Return the degrees of freedom."""
    return 1 / tail if tail > 0 else math.inf


@lean
def propose_tail(rng: Rng, tail: float, n_entries: int) -> float:
    """Take a long step, or one that suits so many entries. Past the ends, stay."""
    size = 0.12 if rng.random() < 0.25 else min(0.12, 2 / math.sqrt(n_entries))
    proposed = tail + size * rng.standard_normal()
    return proposed if LEAST_TAIL < proposed < MOST_TAIL else tail


@jitable
def draw_scales(
    rng: Rng,
    hyperprior: Hyperprior,
    h: Array,
    theta: Parameters,
    values: Array,
    D: int,
    labels: Indices,
    scales: Array,
    tail: float,
    proposed: float,
    learns: bool,
) -> float:
    """Move the tail with the scales integrated out, and return it. Then redraw those.

    Under a heavier tail the same rows call for a smaller Σ. So every Σ is resized to
    suit, in θ, and their prior with them, in h. The first proposal is given, since one
    between Gaussians needs none of this. Any later ones are among the positive tails.
    """
    W, squares, n = theta.coefficients, np.zeros(len(labels)), 0
    for t, k in enumerate(labels):
        if k >= 0:
            squares[t], n = squared_norm(W, k, values, t, D, D + 1) / scales[t], n + 1
    start, growth, log = tail, 0.0, 0.0
    for attempt in range(4 if learns else 0):  # The first scores the present tail.
        trial = proposed if attempt else tail
        change = _log_size(trial, D) - _log_size(start, D)
        other = log_student(squares, n, D, trial, change)
        other += log_resized(hyperprior, W, h, change)
        if not attempt or log - other < rng.standard_exponential():
            tail, growth, log = trial, change, other
        if attempt:
            if tail <= 0:
                break
            proposed = propose_tail(rng, tail, n * D)
            proposed = proposed if proposed > 0 else tail
    resize(hyperprior, h, growth)
    shrink = math.exp(-growth / 2)
    for k in range(len(W)):
        theta.log_constants[k] -= D / 2 * growth
        for i in range(D):
            for j in range(D + 1):
                W[k, i, j] *= shrink
    for t, k in enumerate(labels):
        scales[t] = draw_scale(rng, dof(tail), D * (k >= 0), squares[t] * shrink**2)
    return tail


@lean
def log_student(squares: Array, n: int, D: int, tail: float, growth: float) -> float:
    """Return what Student's t adds to the Gaussian constants of n rows of D entries.

    Σ is exp(``growth``) times the one that gave the squares and those constants.
    """
    total, product, shrink = 0.0, 1.0, math.exp(-growth)
    constant = n * (student_constant(dof(tail), D) - D / 2 * growth)
    if tail <= 0:
        for square in squares:
            total += square
        return constant - shrink * total / 2
    for square in squares:
        product *= 1 + tail * shrink * square
        if product > 1e50:
            total, product = total + math.log(product), 1.0
    return constant - (1 / tail + D) / 2 * (total + math.log(product))


@in_loop
def _log_size(tail: float, D: int) -> float:
    """Return a log size of Σ that is orthogonal to the tail in Fisher's information."""
    return -2 / D * math.log1p(D * max(tail, 0.0))
