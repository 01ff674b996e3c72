"""What a fixed network says of new rows: their hidden units and missing entries."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp
from scipy.stats import norm

from bayesnp.features.cascading.network import Layer, Network, depth, parents_of, squash
from bayesnp.features.cascading.rows import Quadratic, redraw_units
from bayesnp.numerics.arrays import Array, Rng

_N_WARMUP, _N_DRAWS, _THINNING = 100, 10, 10
_N_PARTICLES, _POWERS = 4, np.linspace(0, 1, 101) ** 4


def draw_parents(
    rng: Rng, layers: Sequence[Layer], Y: Array, observed: NDArray[np.bool_]
) -> Iterator[Array]:
    """Yield draws of the first hidden layer's outputs, given the entries that are seen.

    The others are integrated out: a row's quadratic has terms only for what it has.
    """
    network = [
        layer._replace(inputs=np.zeros((len(Y), layer.width))) for layer in layers
    ]
    hidden = range(1, depth(network) + 1)
    for m in reversed(hidden):
        network[m].inputs[:] = network[m].means(parents_of(network, m))

    visible = _quadratic(network[0], Y, observed)
    for sweep in range(1 - _N_WARMUP, 1 + _N_DRAWS * _THINNING):
        _sweep(rng, network, visible, 1)
        if sweep > 0 and sweep % _THINNING == 0:
            yield parents_of(network, 0)


def log_density(
    rng: Rng, layers: Sequence[Layer], Y: Array, observed: NDArray[np.bool_]
) -> Array:
    """Estimate each row's density without bias, and return its log.

    This is annealed importance sampling (Neal 2001): the hidden units start from their
    prior, and the row's likelihood is raised to powers from 0 to 1.
    """
    network, outputs = list(layers), np.zeros((_N_PARTICLES, 0))
    for m in range(len(network) - 1, 0, -1):
        outputs = squash(inputs := network[m].draw(rng, outputs))
        network[m] = network[m]._replace(inputs=np.tile(inputs, (len(Y), 1)))
    linear, grams, which = _quadratic(network[0], Y, observed)
    linear, which = linear.repeat(_N_PARTICLES, axis=0), which.repeat(_N_PARTICLES)
    logs, own = np.zeros(len(which)), grams[which]
    for before, power in pairwise(_POWERS):
        u = parents_of(network, 0)
        gains = (u * (linear - np.einsum("nkj,nj->nk", own, u) / 2)).sum(axis=1)
        logs += (power - before) * gains
        _sweep(
            rng, network, Quadratic(power * linear, power * grams, which), _N_PARTICLES
        )
    _, biases, precisions = network[0][:3]
    at_zero = (observed * norm.logpdf(Y, biases, precisions**-0.5)).sum(axis=1)
    return at_zero + logsumexp(logs.reshape(len(Y), -1), axis=1, b=1 / _N_PARTICLES)


def _quadratic(visible: Layer, Y: Array, observed: NDArray[np.bool_]) -> Quadratic:
    W, biases, precisions = visible[:3]
    weighted = precisions[:, None] * W
    _, first, which = np.unique(
        [row.tobytes() for row in observed], return_index=True, return_inverse=True
    )
    grams = np.array([W[has].T @ weighted[has] for has in observed[first]])
    return Quadratic(((Y - biases) * observed) @ weighted, grams, which)


def _sweep(rng: Rng, network: Network, visible: Quadratic, period: int) -> None:
    for m in range(1, depth(network) + 1):
        children = Quadratic.of(network[m - 1]) if m > 1 else visible
        redraw_units(rng, network, m, children, period=period)


def descend(layers: Sequence[Layer], outputs: Array, rng: Rng | None = None) -> Array:
    """Carry the outputs above these layers down to the first one's mean inputs.

    With a generator, the hidden layers on the way add their noise.
    """
    for layer in layers[:0:-1]:
        outputs = squash(layer.draw(rng, outputs) if rng else layer.means(outputs))
    return layers[0].means(outputs)
