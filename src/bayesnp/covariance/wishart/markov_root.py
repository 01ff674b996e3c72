"""A square root of (K⁻¹ + Λ)⁻¹ on a line, in time linear in the rows.

A state-space prior times the factors exp(−λᵢ uᵢ² / 2) is again a Markov chain,
xₜ = Fₜ xₜ₋₁ + Gₜ wₜ with standard normal whitened variables wₜ. A backward filter finds
F and G. The root is the map from the whitened variables to the values uₜ = hᵀxₜ.
"""

from typing import NamedTuple, Self

import numpy as np

from bayesnp.kernels import Kernel
from bayesnp.kernels.markov import state_space
from bayesnp.numerics.arrays import Array, Indices
from bayesnp.numerics.jit import njit

# Added to the state's variance at each step, where I − AAᵀ is lost in rounding.
_JITTER = 2e-11

_compiled = njit(fastmath={"contract"})
# The length of a tuple is known to the compiler, which unrolls the loops over it.
_Observation = tuple[float, ...]


class MarkovRoot(NamedTuple):
    """Maps whitened variables, (n, p, functions), to values, (n, functions)."""

    F: Array
    G: Array
    log_det: float
    h: _Observation
    order: Indices

    @classmethod
    def of(cls, kernel: Kernel, X: Array, precision: Array) -> Self:
        """Return the root at the rows X."""
        order = np.argsort(X[:, 0], kind="stable")
        gaps, gap_of = np.unique(np.diff(X[order, 0]), return_inverse=True)
        model = state_space(kernel, gaps)
        p = len(h := tuple(model.observation))
        # The first state has no past, so its transition is zero.
        A = np.concatenate([model.transitions, np.zeros((1, p, p))])
        noise = np.linalg.cholesky((1 + _JITTER) * np.eye(p) - A @ A.mT).astype(float)
        step_of = np.insert(gap_of, 0, len(A) - 1)
        return cls(*_filter_backwards(A, noise, step_of, h, precision[order]), h, order)

    def apply(self, whitened: Array) -> Array:
        return _run_forwards(self.F, self.G, self.h, self.order, whitened)

    def apply_transpose(self, values: Array) -> Array:
        return _run_backwards(self.F, self.G, self.h, self.order, values)

    def variances(self) -> Array:
        return _variances(self.F, self.G, self.h, self.order)


@_compiled
def _add_product(out: Array, left: Array, right: Array, h: _Observation) -> None:
    """Add left @ right, for matrices too small to repay a call to BLAS."""
    for i in range(len(h)):
        for j in range(len(h)):
            total = out[i, j]
            for k in range(len(h)):
                total += left[i, k] * right[k, j]
            out[i, j] = total


@_compiled
def _filter_backwards(
    A: Array, C: Array, step_of: Indices, h: _Observation, precision: Array
) -> tuple[Array, Array, float]:
    """Return F, G and log |I + ΛK| for the prior xₜ = A xₜ₋₁ + C zₜ.

    Let J be the precision that this and later rows put on xₜ, and LLᵀ = I + CᵀJC.
    Then G = C L⁻ᵀ and F = A − G GᵀJA. The precision passed back is AᵀJF.
    """
    n, p = len(step_of), len(h)
    F, G, log_det = np.empty((n, p, p)), np.empty((n, p, p)), 0.0
    J, work = np.zeros((p, p)), np.empty((4, p, p))
    JC, L, JA, pull = work[0], work[1], work[2], work[3]
    for t in range(n - 1, -1, -1):
        At, Ct, Ft, Gt = A[step_of[t]], C[step_of[t]], F[t], G[t]
        work[:] = 0
        for i in range(p):
            for j in range(p):
                J[i, j] += precision[t] * h[i] * h[j]
                Ft[i, j], Gt[i, j] = At[i, j], Ct[i, j]
        _add_product(JC, J, Ct, h)
        _add_product(L, Ct.T, JC, h)
        pivots = 1.0
        for j in range(p):  # Factorise, and solve for G, a column at a time.
            pivot = 1 + L[j, j]
            pivots *= pivot
            scale = 1 / np.sqrt(pivot)
            for i in range(p):
                L[i, j] *= scale
                Gt[i, j] *= scale
            for k in range(j + 1, p):
                for i in range(p):
                    L[i, k] -= L[i, j] * L[k, j]
                    Gt[i, k] -= Gt[i, j] * L[k, j]
        log_det += np.log(pivots)
        _add_product(JA, J, At, h)
        _add_product(pull, Gt.T, JA, h)
        for i in range(p):
            for j in range(p):
                pull[i, j], J[i, j] = -pull[i, j], 0.0
        _add_product(Ft, Gt, pull, h)
        _add_product(J, JA.T, Ft, h)
        for i in range(p):  # Rounding must not build up an asymmetry.
            for j in range(i):
                J[i, j] = J[j, i] = (J[i, j] + J[j, i]) / 2
    return F, G, log_det


@_compiled
def _run_forwards(
    F: Array, G: Array, h: _Observation, order: Indices, whitened: Array
) -> Array:
    n, _, width = whitened.shape
    values = np.empty((n, width))
    states = np.zeros((2, len(h), width))
    for t in range(n):
        old, new, row = t % 2, 1 - t % 2, order[t]
        for i in range(len(h)):
            for c in range(width):
                total = 0.0
                for j in range(len(h)):
                    total += (
                        F[t, i, j] * states[old, j, c]
                        + G[t, i, j] * whitened[row, j, c]
                    )
                states[new, i, c] = total
        for c in range(width):
            total = 0.0
            for i in range(len(h)):
                total += h[i] * states[new, i, c]
            values[row, c] = total
    return values


@_compiled
def _run_backwards(
    F: Array, G: Array, h: _Observation, order: Indices, values: Array
) -> Array:
    n, width = values.shape
    whitened = np.empty((n, len(h), width))
    states = np.zeros((2, len(h), width))
    for t in range(n - 1, -1, -1):
        old, new, row = t % 2, 1 - t % 2, order[t]
        for i in range(len(h)):
            for c in range(width):
                states[old, i, c] += h[i] * values[row, c]
        for j in range(len(h)):
            for c in range(width):
                by_state = by_whitened = 0.0
                for i in range(len(h)):
                    by_state += F[t, i, j] * states[old, i, c]
                    by_whitened += G[t, i, j] * states[old, i, c]
                states[new, j, c], whitened[row, j, c] = by_state, by_whitened
    return whitened


@_compiled
def _variances(F: Array, G: Array, h: _Observation, order: Indices) -> Array:
    variances = np.zeros(len(order))
    P, FP = np.zeros((len(h), len(h))), np.empty((len(h), len(h)))
    for t in range(len(order)):
        FP[:] = 0
        _add_product(FP, F[t], P, h)
        P[:] = 0
        _add_product(P, FP, F[t].T, h)
        _add_product(P, G[t], G[t].T, h)
        for i in range(len(h)):
            for j in range(len(h)):
                variances[order[t]] += h[i] * P[i, j] * h[j]
    return variances
