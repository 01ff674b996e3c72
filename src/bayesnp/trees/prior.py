"""The prior over trees, to draw from and to score."""

from dataclasses import astuple, dataclass

import numpy as np

from bayesnp.numerics.arrays import Seed
from bayesnp.processes.checks import read_count
from bayesnp.trees.branching import draw_tree, log_prior
from bayesnp.trees.state import read_fixed
from bayesnp.trees.tree import Tree

MAX_LEAVES = 100_000


@dataclass(frozen=True)
class DiffusionTreePrior:
    """The branching of the Pitman–Yor diffusion tree (Knowles and Ghahramani 2011).

    A path leaves an edge that m earlier paths took at the rate a(t) r(m) / r(1), where
    a(t) = κ / (1 − t) and r(m) = Γ(m − α) / Γ(m + 1 + θ). At a branch point with K
    children, it follows one that b paths took with probability (b − α) / (m + θ), and
    otherwise starts a new one. The defaults give the Dirichlet diffusion tree, which
    is binary. The paper's constant c is κ / r(1).

    Parameters
    ----------
    discount : float
        α, at least 0 and below 1.
    concentration : float
        θ, at least −2α. The trees are binary if it equals that.
    divergence_rate : float
        κ, above 0. Two paths are still together at time t with probability (1 − t)^κ,
        whatever α and θ are.

    Examples
    --------
    >>> tree = DiffusionTreePrior().sample(5, random_state=0)
    >>> tree
    <Tree: 5 leaves, 4 branch points>
    >>> X = tree.diffuse(n_columns=2, random_state=0)[:5]
    """

    discount: float = 0.0
    concentration: float = 0.0
    divergence_rate: float = 1.0

    def __post_init__(self) -> None:
        if any(value is None for value in astuple(self)):
            raise TypeError("A prior takes numbers. Only DiffusionTree learns a None.")
        vars(self).update(zip(vars(self), read_fixed(*astuple(self)), strict=False))

    def sample(self, n_leaves: int, random_state: Seed = None) -> Tree:
        """Draw one tree, of up to 100,000 leaves."""
        n = read_count(n_leaves, "n_leaves", most=MAX_LEAVES)
        return Tree(*draw_tree(np.random.default_rng(random_state), n, *astuple(self)))

    def log_density(self, tree: Tree) -> float:
        """Return the joint log density of a tree's shape and times."""
        if not isinstance(tree, Tree):
            raise TypeError(f"tree must be a Tree, not {type(tree).__name__}.")
        parent, clock, n = tree.parent.copy(), tree.clock.copy(), tree.n_leaves
        # The clock runs at 1 / (1 − t) times the speed of t.
        return float(log_prior(parent, clock, n, *astuple(self)) + clock[n:].sum())
