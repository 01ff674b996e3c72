"""Where a chain starts: principal components, turned until their loadings are sparse.

Units are born one at a time, so on large data this saves hundreds of sweeps.
"""

import numpy as np

from bayesnp.features.cascading.network import (
    Layer,
    Network,
    Priors,
    Settings,
    squash,
)
from bayesnp.numerics.arrays import Array, Rng

_N_ROTATIONS = 50


def start(rng: Rng, Y: Array, priors: Priors) -> Network:
    """Build layers upwards from the visible inputs, each explaining the one below."""
    network, wanted = [], priors.initial_widths
    for m in range(priors.max_depth + 1):
        width = None if wanted is None else (*wanted[m:], 0)[0]
        room = priors.max_width if m < priors.max_depth else 0
        scores = _sparse_scores(rng, Y, width, room)
        # A quarter of the range for a standard deviation keeps the squashing mild.
        above = 2 * np.arctanh(np.clip(scores / 4, -0.95, 0.95))
        network.append(_regress(Y, squash(above), Settings.draw(rng, priors)))
        Y = above
    visible, (shape, rate, _) = network[0], priors.visible_noise
    factor = max(shape / rate / visible.precisions.mean(), 1.0)
    network[0] = visible._replace(
        settings=visible.settings._replace(noise_factor=factor)
    )
    return network


def _sparse_scores(rng: Rng, Y: Array, width: int | None, room: int) -> Array:
    """Return the rows' standardised scores on the leading components, after varimax.

    With no width given, the components are those above the threshold of Gavish and
    Donoho (2014) for noise of unknown size.
    """
    if not Y.size or not room or width == 0:
        return np.zeros((len(Y), 0))
    left, values, right = np.linalg.svd(Y - Y.mean(axis=0), full_matrices=False)
    if width is None:
        factor = np.polyval([0.56, -0.95, 1.82, 1.43], min(Y.shape) / max(Y.shape))
        width = int((values > factor * np.median(values)).sum())
    width = min(width, room, int((values > 1e-8 * (1 + values[0])).sum()))
    scores = (left[:, :width] * values[:width]) @ _varimax(rng, right[:width].T)
    return scores / scores.std(axis=0)


def _varimax(rng: Rng, loadings: Array) -> Array:
    """Return a rotation that spreads out the squared loadings, from a random one."""
    rotation = np.linalg.qr(rng.standard_normal(2 * loadings.shape[1:]))[0]
    for _ in range(_N_ROTATIONS):
        turned = loadings @ rotation
        squares = turned**2
        slope = loadings.T @ (turned * (squares - squares.mean(axis=0)))
        left, _, right = np.linalg.svd(slope)
        rotation = left @ right
    return rotation


def _regress(Y: Array, parents: Array, settings: Settings) -> Layer:
    """Fit a layer with every edge, by ridge regression."""
    design = np.column_stack([parents, np.ones(len(Y))])
    ridge = 0.1 * np.eye(design.shape[1])
    solved = np.linalg.solve(design.T @ design + ridge, design.T @ Y)
    precisions = 1 / (((Y - design @ solved) ** 2).mean(axis=0) + 0.01)
    return Layer(solved[:-1].T.copy(), solved[-1], precisions, Y, settings)
