"""Gibbs sampling of a layer's edges, weights, biases and noise, given all the inputs.

Each unit is then a sparse linear regression on the layer above. The rows enter only
through two matrix products, so an edge costs the same however many rows there are.
"""

import numpy as np

from bayesnp.conjugate.hyperpriors import GammaPrior
from bayesnp.features.cascading.network import Layer
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.jit import njit


def redraw_edges(rng: Rng, layer: Layer, parents: Array, noise: GammaPrior) -> Layer:
    """Return the layer after one pass. No parent gains or loses its only child."""
    Y, weights, biases = layer.inputs, layer.weights.copy(), np.empty(layer.width)
    design = np.column_stack([parents, np.ones(len(Y))])
    gram, products = design.T @ design, Y.T @ design
    coefficients = np.column_stack([weights, np.zeros(layer.width)])
    overlaps = products - coefficients @ gram
    _scan(rng, weights, biases, layer.precisions, gram, overlaps, *layer.settings[1:])

    # With r = y − Uw, |r|² = |y|² − w·(Uᵀy + Uᵀr).
    explained = np.einsum("kp,kp->k", np.c_[weights, biases], products + overlaps)
    squares = np.einsum("nk,nk->k", Y, Y) - explained
    gammas = rng.standard_gamma(noise.shape + len(Y) / 2, layer.width)
    return Layer(
        weights, biases, gammas / (noise.rate + squares / 2), Y, layer.settings
    )


@njit
def _scan(
    rng: Rng,
    weights: Array,
    biases: Array,
    precisions: Array,
    gram: Array,
    overlaps: Array,
    concentration: float,
    weight_precision: float,
    bias_precision: float,
) -> None:
    """Draw each edge with its weight and the unit's bias integrated out.

    If η of the other K − 1 units have the parent, the edge's prior odds are
    η / (β + K − 1 − η). If the weight has the prior precision ρ, and would have the
    posterior N(h / p, 1 / p), its Bayes factor is √(ρ / p) exp(h² / 2p).

    ``overlaps`` is kept equal to the residuals' products with the parents and, last,
    with a column of ones. At first the residuals leave the biases in.
    """
    K, P = weights.shape
    counts = np.zeros(P)
    for k in range(K):
        for j in range(P):
            counts[j] += weights[k, j] != 0
    sums = gram[P]
    for k in range(K):
        overlap, precision = overlaps[k], precisions[k]
        shrink = precision / (precision * sums[P] + bias_precision)
        for j in range(P):
            old = weights[k, j]
            others = counts[j] - (old != 0)
            spread = gram[j, j] - shrink * sums[j] ** 2
            p = precision * spread + weight_precision
            h = precision * (overlap[j] - shrink * sums[j] * overlap[P] + spread * old)
            has = others == 0
            if not has:
                odds = others / (concentration + (K - 1 - others))
                odds *= np.sqrt(weight_precision / p) * np.exp(min(h * h / p / 2, 600))
                has = rng.random() * (1 + odds) < odds
            new = (h + np.sqrt(p) * rng.standard_normal()) / p if has else 0.0
            weights[k, j], counts[j] = new, others + has
            if new != old:
                for i in range(P + 1):
                    overlap[i] -= (new - old) * gram[j, i]
        spread = np.sqrt(shrink / precision)
        biases[k] = shrink * overlap[P] + spread * rng.standard_normal()
        for i in range(P + 1):
            overlap[i] -= biases[k] * sums[i]
