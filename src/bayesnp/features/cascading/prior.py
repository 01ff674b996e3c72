"""The cascading Indian buffet: a distribution on the structures of layered networks."""

from dataclasses import dataclass

import numpy as np

from bayesnp.numerics.arrays import Indices, Seed
from bayesnp.processes import IndianBuffet
from bayesnp.processes.checks import check_size, read_count, store_number


@dataclass(frozen=True)
class CascadingBuffet:
    """A distribution on networks of any depth and any widths.

    The visible units are the customers of an Indian buffet, and its dishes are their
    parents. Those are the customers of the next buffet, and so on until a layer's
    units take no dish (Adams, Wallach and Ghahramani, 2010).

    Parameters
    ----------
    mass : float
        α, above zero. Every unit has Poisson(α) parents.
    concentration : float
        β, above zero. The larger it is, the fewer parents are shared.

    Examples
    --------
    >>> edges = CascadingBuffet(mass=2).sample(5, max_depth=2, random_state=0)
    >>> len(edges), len(edges[0]), edges[0].shape[1] == len(edges[1])
    (2, 5, True)
    """

    mass: float = 1.0
    concentration: float = 1.0

    def __post_init__(self) -> None:
        store_number(self, "mass")
        store_number(self, "concentration")

    def sample(
        self, n_visible: int, random_state: Seed = None, *, max_depth: int = 100
    ) -> list[Indices]:
        """Draw one network, as a matrix of zeros and ones for each hidden layer.

        The first matrix has a row for each visible unit, and a column for each of
        their parents. Each later one has a row for each column of the one before.

        Every cascade ends, but with a large α it may take longer than anyone can wait.
        So only the first ``max_depth`` hidden layers, up to 10,000, are drawn.
        """
        rng, width = np.random.default_rng(random_state), n_visible
        read_count(n_visible, "n_visible")
        buffet, edges, size = IndianBuffet(self.mass, self.concentration), [], 0
        for _ in range(read_count(max_depth, "max_depth", most=10_000)):
            Z = buffet.sample(width, rng)
            if not (width := Z.shape[1]):
                break
            check_size(size := size + Z.size, "Lower max_depth, or the mass.")
            edges.append(Z)
        return edges
