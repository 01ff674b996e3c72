"""What a fixed network says of new rows: their hidden units and missing entries."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from bayesnp.features.cascading.network import Layer, depth, parents_of, squash
from bayesnp.features.cascading.units import Quadratic, redraw_units
from bayesnp.numerics.arrays import Array, Rng

_N_WARMUP, _N_DRAWS, _THINNING = 100, 10, 10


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

    W, biases, precisions = network[0][:3]
    weighted = precisions[:, None] * W
    _, first, which = np.unique(
        [row.tobytes() for row in observed], return_index=True, return_inverse=True
    )
    grams = np.array([W[has].T @ weighted[has] for has in observed[first]])
    visible = Quadratic(((Y - biases) * observed) @ weighted, grams, which)
    for sweep in range(1 - _N_WARMUP, 1 + _N_DRAWS * _THINNING):
        for m in hidden:
            children = Quadratic.of(network[m - 1]) if m > 1 else visible
            redraw_units(rng, network, m, children, in_step=True)
        if sweep > 0 and sweep % _THINNING == 0:
            yield parents_of(network, 0)


def descend(layers: Sequence[Layer], outputs: Array, rng: Rng | None = None) -> Array:
    """Carry the outputs above these layers down to the first one's mean inputs.

    With a generator, the hidden layers on the way add their noise.
    """
    for layer in layers[:0:-1]:
        outputs = squash(layer.draw(rng, outputs) if rng else layer.means(outputs))
    return layers[0].means(outputs)
