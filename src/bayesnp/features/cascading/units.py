"""Sampling the hidden units' values in each row, given the network.

The children's inputs are linear in a layer's outputs u. So however many children there
are, their log likelihood is a quadratic, c·u − uᵀGu / 2.
"""

from typing import NamedTuple

import numpy as np

from bayesnp.features.cascading.network import Layer, Network, parents_of
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.jit import njit


class Quadratic(NamedTuple):
    """Each row's c, (N, K), the distinct G, (·, K, K), and which of them a row has."""

    linear: Array
    grams: Array
    which: Indices

    @classmethod
    def of(cls, children: Layer) -> "Quadratic":
        """Return what a layer's inputs say about its parents."""
        weighted = children.precisions[:, None] * children.weights
        linear = children.inputs @ weighted - children.biases @ weighted
        gram = children.weights.T @ weighted
        return cls(linear, gram[None], np.zeros(len(linear), np.intp))


def redraw_units(
    rng: Rng, network: Network, m: int, children: Quadratic, *, period: int = 0
) -> None:
    """Move the inputs of hidden layer m.

    With a ``period``, rows that far apart use the same random numbers, so that what
    becomes of one does not depend on which others are there.
    """
    layer = network[m]
    shape = period or len(layer.inputs), layer.width, 3
    probability = rng.standard_normal(shape), rng.standard_exponential(shape)
    inputs, means = layer.inputs.copy(), layer.means(parents_of(network, m))
    _scan(inputs, means, layer.precisions, *children, *probability)
    network[m] = layer._replace(inputs=inputs)


@njit
def _scan(
    inputs: Array,
    means: Array,
    precisions: Array,
    linear: Array,
    grams: Array,
    which: Indices,
    normals: Array,
    exponentials: Array,
) -> None:
    """Give each unit three Metropolis–Hastings steps.

    They propose from its parents, from its children, and from near where it is. The
    first suits a unit with few children. Thousands of children fix a unit so closely
    that only the second finds the place. The third serves where the two conflict.
    """
    N, K = inputs.shape
    outputs, slopes = np.empty(K), np.empty(K)
    for n in range(N):
        gram, own = grams[which[n]], n % len(normals)
        for k in range(K):
            outputs[k], slopes[k] = _squash(inputs[n, k]), linear[n, k]
        for k in range(K):
            for j in range(K):
                slopes[j] -= outputs[k] * gram[k, j]
        for k in range(K):
            y, u, g = inputs[n, k], outputs[k], gram[k, k]
            mean, precision, h = means[n, k], precisions[k], slopes[k] + g * u
            for kind in range(3):
                z = normals[own, k, kind]
                if kind == 1:
                    v = (h + np.sqrt(g) * z) / g
                    if not abs(v) < 1:
                        continue
                    x = np.log((1 + v) / (1 - v))
                    # Proposed as an output, so the prior's density has a Jacobian.
                    log_ratio = np.log((1 - u * u) / (1 - v * v))
                else:
                    if kind == 0:
                        x = mean + z / np.sqrt(precision)
                    else:
                        x = y + 2 * z / np.sqrt(precision + g / 8)
                    v = _squash(x)
                    log_ratio = (v - u) * (h - g * (v + u) / 2)
                if kind > 0:
                    log_ratio -= precision * (x - y) * ((x + y) / 2 - mean)
                if exponentials[own, k, kind] > -log_ratio:
                    y, u = x, v
            inputs[n, k], change = y, u - outputs[k]
            for j in range(K):
                slopes[j] -= change * gram[k, j]


@njit(inline="always")
def _squash(y: float) -> float:
    """Return tanh(y / 2), at half the cost."""
    return 2 / (1 + np.exp(-y)) - 1
