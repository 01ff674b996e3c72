"""The pictures of the faces' network, which are stored beside the experiment's scores.

All are the model's outputs, and none holds a pixel of the data.
"""

from typing import Any

import numpy as np

from bayesnp.features import CascadingIBP
from bayesnp.numerics.arrays import Array

N_SHOWN, N_FEATURES, N_FANTASIES, N_ACTIVATIONS = 8, 40, 16, 16


def draw(model: CascadingIBP, test: Array, guesses: Array) -> dict[str, Any]:
    """Return small arrays with an image in each row, given guesses from the top halves.

    ``tops`` and ``bottoms`` are the network's drawings of test faces from their top
    halves, and ``wholes`` from all of their pixels. Only ``bottoms`` has every face.
    They and ``fantasies`` are grey levels. ``features`` are the weights of
    first-layer units, evenly spaced from the most children to the fewest, with 127 for
    each one's largest. ``activations`` are what the strongest second-layer units add
    to a face in going from their least value to their greatest, divided by two.
    ``n_children`` counts the edges of every first-layer unit.
    """
    tops, bottoms = np.hsplit(guesses, 2)

    n_children = np.count_nonzero(model.components_, axis=1)
    ranks = np.linspace(0, len(n_children) - 1, N_FEATURES).astype(int)
    features = model.components_[np.argsort(-n_children, kind="stable")[ranks]]

    U = model.activations_[1]
    low, high = (
        model.inverse_transform(U.mean(axis=0) + np.diag(end - U.mean(axis=0)), 1)
        for end in (U.min(axis=0), U.max(axis=0))
    )
    strongest = np.argsort(-np.linalg.norm(high - low, axis=1))[:N_ACTIVATIONS]
    return {
        "wholes": _bytes(model.reconstruct(test[:N_SHOWN]), np.uint8),
        "tops": _bytes(tops[:N_SHOWN], np.uint8),
        "bottoms": _bytes(bottoms, np.uint8),
        "fantasies": _bytes(model.sample(N_FANTASIES, random_state=0), np.uint8),
        "features": _bytes(
            127 * features / abs(features).max(axis=1)[:, None], np.int8
        ),
        "activations": _bytes((high - low)[strongest] / 2, np.int8),
        "n_children": n_children,
    }


def _bytes(values: Array, dtype: type[np.integer]) -> np.ndarray:
    return values.round().clip(np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)
