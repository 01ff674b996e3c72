"""Hierarchies: the Dirichlet and Pitman–Yor diffusion trees."""

from bayesnp.trees.model import DiffusionTree
from bayesnp.trees.prior import DiffusionTreePrior
from bayesnp.trees.tree import Tree

__all__ = ["DiffusionTree", "DiffusionTreePrior", "Tree"]
