"""One tree, and the forms in which other programs take it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from bayesnp.inference.summaries.newick import newick, read_labels
from bayesnp.inference.summaries.partitions import canonical_labels
from bayesnp.numerics.arrays import Array, Indices, Seed
from bayesnp.processes.checks import check_size, read_count
from bayesnp.trees.branching import count_leaves


@dataclass(frozen=True, eq=False, repr=False)
class Tree:
    """A rooted tree that runs from time 0 to time 1, and may branch many ways at once.

    The leaves are the first nodes, in the order of the data's rows. The branch points
    follow, from the latest to the earliest. Last is the origin, which has one child.

    Parameters
    ----------
    parent : array-like of shape (n_nodes,)
        Each node's parent, and −1 for the origin.
    clock : array-like of shape (n_nodes,)
        Each node's −log(1 − t), which tells apart times too near to 1 for a float. It
        is infinite for a leaf, and 0 for the origin.

    Examples
    --------
    >>> tree = Tree([3, 3, 4, 4, 5, -1], [np.inf] * 3 + [np.log(4), np.log(2), 0])
    >>> tree.to_newick(["ape", "man", "mouse"])
    '(mouse:0.5,(ape:0.25,man:0.25):0.25):0.5;'
    >>> tree.cut(2).tolist()
    [0, 0, 1]
    """

    parent: Indices
    clock: Array

    def __post_init__(self) -> None:
        parent = np.array(self.parent).astype(np.intp, casting="same_kind")
        clock = np.array(self.clock, dtype=float)
        _check(parent, clock)
        for name, array in ("parent", parent), ("clock", clock):
            array.flags.writeable = False
            object.__setattr__(self, name, array)

    def __repr__(self) -> str:
        n, n_nodes = self.n_leaves, len(self.parent)
        return f"<Tree: {n} leaves, {n_nodes - n - 1} branch points>"

    @property
    def n_leaves(self) -> int:
        """The number of leaves."""
        return int(np.isinf(self.clock).sum())

    @property
    def times(self) -> Array:
        """Each node's time t."""
        return -np.expm1(-self.clock)

    @property
    def sizes(self) -> Indices:
        """The number of leaves at or under each node."""
        return count_leaves(self.parent.copy(), self.n_leaves)

    def cut(self, n_clusters: int) -> Indices:
        """Label the leaves by cutting at the latest time with at most so many branches.

        There are fewer clusters if the next branch point would make too many.
        """
        n_clusters, n = read_count(n_clusters, "n_clusters"), self.n_leaves
        n_branches = 1 + np.cumsum(np.bincount(self.parent[:-1])[-2::-1] - 1)
        n_above = 1 + np.sum(n_branches[: len(self.parent) - n - 1] <= n_clusters)
        top = np.arange(len(self.parent) - n_above)
        for node in top[::-1].tolist():
            if self.parent[node] < len(top):
                top[node] = top[self.parent[node]]
        return canonical_labels(top[:n])

    def to_linkage(self) -> Array:
        """Return a SciPy linkage, of shape (n − 1, 4), whose heights are 1 − t.

        A branch point with K children becomes K − 1 merges at one height.
        """
        n, rows = self.n_leaves, []
        clusters = [(leaf, 1) for leaf in range(n)]
        heights = np.exp(-self.clock[n:-1])
        for children, height in zip(self._children()[n:-1], heights, strict=True):
            name, size = clusters[children[0]]
            for other, more in (clusters[child] for child in children[1:]):
                rows.append([*sorted([name, other]), height, size + more])
                name, size = n + len(rows) - 1, size + more
            clusters.append((name, size))
        return np.array(rows, dtype=float).reshape(-1, 4)

    def to_newick(self, labels: Iterable[object] | None = None) -> str:
        """Return the tree in Newick format, with times for the lengths of its edges.

        ``labels`` names the leaves, which by default are numbered from 0. A name that
        holds anything but letters, digits, dots and hyphens is quoted.
        """
        names = read_labels(labels, n := self.n_leaves)
        return newick(names, self._children()[n:], np.exp(-self.clock).tolist())

    def diffuse(self, n_columns: int = 1, random_state: Seed = None) -> Array:
        """Draw where each node lies, under Brownian motion of unit variance from zero.

        The shape is (n_nodes, ``n_columns``), and the first ``n_leaves`` rows are data.
        """
        shape = len(self.parent), read_count(n_columns, "n_columns")
        check_size(shape[0] * shape[1], "Use fewer columns.")
        heights = np.exp(-self.clock)
        std = np.sqrt(heights[self.parent] - heights)[:, None]
        locations = std * np.random.default_rng(random_state).normal(size=shape)
        for node in range(len(self.parent) - 2, -1, -1):
            locations[node] += locations[self.parent[node]]
        return locations

    def _children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.parent]
        for node, above in enumerate(self.parent[:-1].tolist()):
            children[above].append(node)
        return children


def _check(parent: Indices, clock: Array) -> None:
    """Refuse arrays that compiled code would read out of range."""
    if parent.ndim != 1 or parent.shape != clock.shape or len(parent) < 2:
        raise ValueError("parent and clock must be vectors of one length, at least 2.")
    if not (clock[0] == np.inf and (clock[:-1] >= clock[1:]).all() and clock[-1] == 0):
        raise ValueError(
            "clock must fall from inf, at the leaves, to 0, at the origin."
        )
    above, n = parent[:-1], np.isinf(clock).sum()
    is_later = (above > np.arange(len(above))) & (above >= n) & (above < len(parent))
    if parent[-1] != -1 or not is_later.all():
        raise ValueError("parent must name a later node, not a leaf, and end with -1.")
    n_children = np.bincount(above)[n:]
    if n_children[-1] != 1 or (n_children[:-1] < 2).any():
        raise ValueError("The origin needs one child, and a branch point two or more.")
