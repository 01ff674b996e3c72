"""Sampling the hidden units' values in new rows, given the network.

In each row the children's log likelihood is a quadratic in a layer's outputs,
c·u − uᵀGu / 2. Rows with different gaps have different G.
"""

from typing import NamedTuple

import numpy as np

from bayesnp.features.cascading.network import Layer, Network, parents_of
from bayesnp.features.cascading.units import move_unit, squash_one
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
    """Give each unit a step from its parents, its children and nearby."""
    N, K = inputs.shape
    outputs, slopes = np.empty(K), np.empty(K)
    for n in range(N):
        gram, own = grams[which[n]], n % len(normals)
        for k in range(K):
            outputs[k], slopes[k] = squash_one(inputs[n, k]), linear[n, k]
        for k in range(K):
            for j in range(K):
                slopes[j] -= outputs[k] * gram[k, j]
        for k in range(K):
            y, u, g = inputs[n, k], outputs[k], gram[k, k]
            mean, precision, h = means[n, k], precisions[k], slopes[k] + g * u
            for kind in range(3):
                z, e = normals[own, k, kind], exponentials[own, k, kind]
                y, u = move_unit(kind, y, u, mean, precision, h, g, z, e)
            inputs[n, k], change = y, u - outputs[k]
            for j in range(K):
                slopes[j] -= change * gram[k, j]
