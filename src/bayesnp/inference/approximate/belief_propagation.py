"""Loopy belief propagation: EP with a fully factorised family of discrete variables.

An edge's site is a product of two messages, one to each end. All is in logarithms.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp, softmax

from bayesnp.base.numbers import as_array, as_floats
from bayesnp.inference.approximate.ep import check_schedule, warn_unconverged
from bayesnp.numerics.arrays import Array, Indices
from bayesnp.numerics.jit import njit


class Beliefs(NamedTuple):
    """What belief propagation makes of n variables with K states each."""

    #: Probabilities, of shape (n, K).
    marginals: Array
    #: The Bethe approximation to log Z, which is EP's evidence.
    log_evidence: float


def belief_propagation(
    unary: ArrayLike,
    edges: ArrayLike,
    pairwise: ArrayLike,
    *,
    damping: float = 0.0,
    max_iter: int = 1000,
    tol: float = 1e-9,
) -> Beliefs:
    """Approximate p(x) = exp(Σᵢ unary[i, xᵢ] + Σₑ pairwise[e, xᵢ, xⱼ]) / Z.

    The answer is exact if the edges have no loop.

    Parameters
    ----------
    unary : array-like of shape (n, K)
        Log potentials. ``-inf`` rules a state out, so variables can have fewer than K
        states, or be observed.
    edges : array-like of int, of shape (m, 2)
        The variables i and j that each edge e joins.
    pairwise : array-like of shape (m, K, K), or (K, K) if the edges share it
        Log potentials, with rows for xᵢ and columns for xⱼ.
    damping : float in [0, 1)
        The share of its old value that a log message keeps.
    max_iter : int
        The most sweeps. They go forwards and backwards through the edges in turn.
    tol : float
        It has converged when no log message would change by more than this.

    Returns
    -------
    Beliefs

    Warns
    -----
    sklearn.exceptions.ConvergenceWarning
        If the messages do not settle.
    """
    check_schedule(damping, max_iter, tol)
    beliefs, pairs, tables = _read_model(unary, edges, pairwise)
    messages = np.zeros((len(pairs), 2, beliefs.shape[1]))
    order = np.arange(len(pairs))
    for _ in range(max_iter):
        gap = _sweep(beliefs, messages, pairs, tables, order, float(damping))
        if len(stuck := np.flatnonzero(np.isneginf(beliefs).all(axis=1))):
            raise ValueError(f"The potentials leave variable {stuck[0]} no state.")
        if gap <= tol:
            break
        order = order[::-1].copy()
    else:
        warn_unconverged("Belief propagation", max_iter, gap, damping)
    return Beliefs(softmax(beliefs, axis=1), _bethe(beliefs, messages, pairs, tables))


@njit
def _sweep(
    beliefs: Array,
    messages: Array,
    edges: Indices,
    pairwise: Array,
    order: Indices,
    damping: float,
) -> float:
    """Update each edge in place, and return the largest change that was asked for."""
    n_states, gap = beliefs.shape[1], 0.0
    cavity, site = np.empty((2, n_states)), np.empty((2, n_states))
    for e in order:
        # Deletion. A state that is ruled out stays so.
        for end in range(2):
            for a in range(n_states):
                belief = beliefs[edges[e, end], a]
                possible = belief > -np.inf
                cavity[end, a] = belief - messages[e, end, a] if possible else belief
                site[end, a] = -np.inf
        # Projection: a marginal of potential × cavities, over that end's own cavity.
        for a in range(n_states):
            for b in range(n_states):
                site[0, a] = np.logaddexp(site[0, a], pairwise[e, a, b] + cavity[1, b])
                site[1, b] = np.logaddexp(site[1, b], pairwise[e, a, b] + cavity[0, a])
        # Inclusion
        for end in range(2):
            top = site[end].max()
            for a in range(n_states):
                if site[end, a] == -np.inf:
                    if cavity[end, a] > -np.inf:
                        gap = np.inf
                    beliefs[edges[e, end], a] = -np.inf
                    continue
                change = site[end, a] - top - messages[e, end, a]
                gap = max(gap, abs(change))
                messages[e, end, a] += (1 - damping) * change
                beliefs[edges[e, end], a] = cavity[end, a] + messages[e, end, a]
    return gap


def _bethe(beliefs: Array, messages: Array, edges: Indices, pairwise: Array) -> float:
    """Return Σₑ log Zₑ + Σᵢ (1 − degreeᵢ) log Zᵢ.

    Zₑ sums an edge's potential times its two cavities, and Zᵢ a variable's beliefs.
    """
    cavity = beliefs[edges] - messages
    tilted = pairwise + cavity[:, 0, :, None] + cavity[:, 1, None, :]
    degrees = np.bincount(edges.ravel(), minlength=len(beliefs))
    of_edges = np.logaddexp.reduce(tilted, axis=(1, 2)).sum()
    return float(of_edges + (1 - degrees) @ logsumexp(beliefs, axis=1))


def _read_model(
    unary: ArrayLike, edges: ArrayLike, pairwise: ArrayLike
) -> tuple[Array, Indices, Array]:
    nodes, tables = _read_logs(unary, "unary"), _read_logs(pairwise, "pairwise")
    if nodes.ndim != 2 or not nodes.size:
        raise ValueError(f"unary must have shape (n, K), not {nodes.shape}.")
    pairs = as_array(edges) if np.size(edges) else np.empty((0, 2), np.intp)
    if pairs.shape[1:] != (2,) or pairs.dtype.kind not in "iu":
        raise ValueError("edges must be pairs of integers, of shape (m, 2).")
    wrong = ((pairs < 0) | (pairs >= len(nodes))).any(axis=1)
    if len(bad := pairs[wrong | (pairs[:, 0] == pairs[:, 1])]):
        raise ValueError(
            f"edges must join two different variables from 0 to {len(nodes) - 1}, "
            f"but one is {bad[0]}."
        )
    shape = len(pairs), nodes.shape[1], nodes.shape[1]
    if tables.shape not in (shape, shape[1:]):
        raise ValueError(
            f"pairwise must have shape {shape} or {shape[1:]}, not {tables.shape}."
        )
    tables = np.broadcast_to(tables, shape).copy()
    return nodes, pairs.astype(np.intp, order="C"), tables


def _read_logs(values: ArrayLike, name: str) -> Array:
    logs = as_floats(values, name)
    if not (logs < np.inf).all():
        raise ValueError(f"{name} has NaN or +inf. Log potentials are finite or -inf.")
    return logs
