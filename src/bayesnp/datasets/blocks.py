"""Simulated images that are sums of four blocks, for latent feature models."""

import numpy as np

from bayesnp.base.options import read_count, read_real
from bayesnp.numerics.arrays import Array, Indices, Seed

_PICTURE = """
.a.bbb
aaab.b
.a.bbb
c..ddd
cc..d.
ccc.d.
"""


def make_block_images(
    n_images: int = 100, noise: float = 0.5, random_state: Seed = None
) -> tuple[Array, Indices, Array]:
    """Simulate 6 × 6 images, each of which has each of four shapes with probability ½.

    The design follows Griffiths and Ghahramani (2011), with shapes of our own.

    Parameters
    ----------
    n_images : int
    noise : float
        The standard deviation of the Gaussian noise. A shape's pixels have height 1.
    random_state : int, Generator or None

    Returns
    -------
    X : ndarray of shape (n_images, 36)
        The images, row by row.
    Z : ndarray of shape (n_images, 4)
        Which shapes each has.
    blocks : ndarray of shape (4, 36)
        The shapes.
    """
    read_count(n_images, "n_images", 1, 10**7)
    read_real(noise, "noise", 0)
    rng, pixels = np.random.default_rng(random_state), "".join(_PICTURE.split())
    blocks = np.array([[pixel == name for pixel in pixels] for name in "abcd"], float)
    Z = rng.integers(2, size=(n_images, len(blocks)), dtype=np.intp)
    return rng.normal(Z @ blocks, noise), Z, blocks
