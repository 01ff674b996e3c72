"""A tree that can be cut and joined, with its messages kept up to date.

Nodes know their parents but have no lists of children. A change adds a difference to
each ancestor's sums, so it costs the same however many children they have.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesnp.numerics.arrays import Array, Indices
from bayesnp.numerics.dispatch import lean
from bayesnp.numerics.jit import njit
from bayesnp.trees.branching import count_leaves
from bayesnp.trees.messages import heights, upward

Nodes = NDArray[np.void]

_NODE = np.dtype(
    [
        ("parent", np.intp),  # Of a spare node, the next spare one.
        ("size", np.intp),
        ("n_children", np.intp),
        ("children", np.intp),  # The sum of their numbers, which names an only child.
        ("clock", float),
        ("height", float),
        ("precision", float),
        # The rest is scratch for a walk down some of the tree.
        ("variance", float),
        ("log_reach", float),
        ("marked", bool),
    ],
    align=True,
)


class Editable(NamedTuple):
    """The nodes, and their weighted sums. The last row of each is bookkeeping.

    ``nodes[-1].parent`` is the first spare node, and ``weighted[-1]`` holds a change
    on its way up. The origin is the row before.
    """

    nodes: Nodes
    weighted: Array


@njit
def unpack(
    parent: Indices, clock: Array, X: Array, scale: float, noise: float
) -> Editable:
    """Make a tree editable, with room for it to become binary."""
    (n, D), last = X.shape, len(parent) - 1
    height, size = heights(clock, scale), count_leaves(parent, n)
    precision, sums, _ = upward(parent, height, X, noise)
    nodes, weighted = np.zeros(2 * n + 1, _NODE), np.zeros((2 * n + 1, D))
    for spare in range(last, 2 * n):
        nodes[spare].parent = spare + 1
    nodes[-1].parent = last
    for old in range(len(parent)):
        new = old if old < last else 2 * n - 1
        node = nodes[new]
        node.parent = parent[old] if parent[old] < last else 2 * n - 1
        node.size, node.clock, node.height = size[old], clock[old], height[old]
        node.precision = precision[old]
        for d in range(D):
            weighted[new, d] = sums[old, d]
        if old < last:
            nodes[node.parent].n_children += 1
            nodes[node.parent].children += new
    return Editable(nodes, weighted)


@njit
def pack(nodes: Nodes) -> tuple[Indices, Array]:
    """Return ``parent`` and ``clock``, with the nodes in order of size."""
    n = len(nodes) // 2
    starts, number = np.zeros(n + 2, np.intp), np.full(len(nodes), -1)
    for old in range(2 * n):
        starts[nodes[old].size + 1] += nodes[old].size > 0
    for size in range(n + 1):
        starts[size + 1] += starts[size]
    parent, clock = np.zeros(starts[-1], np.intp), np.empty(starts[-1])
    for old in range(2 * n):
        if nodes[old].size:
            number[old] = starts[nodes[old].size]
            starts[nodes[old].size] += 1
    for old in range(2 * n):
        if nodes[old].size:
            parent[number[old]] = number[nodes[old].parent]
            clock[number[old]] = nodes[old].clock
    return parent, clock


@lean
def link(nodes: Nodes, weighted: Array, child: int, above: int, sign: int) -> None:
    """Add a child to a node, or take it away if sign is −1, and tell the ancestors."""
    nodes[child].parent = above
    nodes[above].n_children += sign
    nodes[above].children += sign * child
    edge = nodes[above].height - nodes[child].height
    kept = sign / (1 + nodes[child].precision * edge)
    change = kept * nodes[child].precision
    for d in range(weighted.shape[1]):
        weighted[-1, d] = kept * weighted[child, d]
    while above >= 0:
        node = nodes[above]
        edge = nodes[node.parent].height - node.height if node.parent >= 0 else 0.0
        before = 1 / (1 + node.precision * edge)
        node.precision += change
        node.size += sign * nodes[child].size
        after = 1 / (1 + node.precision * edge)
        for d in range(weighted.shape[1]):
            old = weighted[above, d]
            weighted[above, d] += weighted[-1, d]
            weighted[-1, d] = after * weighted[above, d] - before * old
        change *= before * after
        above = node.parent


@njit(_nrt=False)
def detach(nodes: Nodes, weighted: Array, subtree: int) -> int:
    """Cut a subtree off, and return the node at or just under where it hung.

    A branch point that is left with one child becomes spare. Its child's message
    crosses the two edges as it does their sum, so nothing above it changes.
    """
    above = nodes[subtree].parent
    link(nodes, weighted, subtree, above, -1)
    node = nodes[above]
    if node.n_children > 1:
        return above
    nodes[node.children].parent = node.parent
    nodes[node.parent].children += node.children - above
    node.size, node.parent, nodes[-1].parent = 0, nodes[-1].parent, above
    return node.children


@lean
def attach(
    nodes: Nodes, weighted: Array, subtree: int, below: int, clock: float
) -> None:
    """Hang a subtree on a node or, at an earlier clock, on the edge down to it."""
    above, old = below, nodes[below]
    if clock < old.clock:
        above = nodes[-1].parent
        new = nodes[above]
        nodes[-1].parent = new.parent
        new.parent, new.size, new.n_children = old.parent, old.size, 1
        new.children, new.clock = below, clock
        new.height = nodes[-2].height * np.exp(-clock)
        kept = 1 / (1 + old.precision * (new.height - old.height))
        new.precision = kept * old.precision
        for d in range(weighted.shape[1]):
            weighted[above, d] = kept * weighted[below, d]
        nodes[old.parent].children += above - below
        old.parent = above
    link(nodes, weighted, subtree, above, 1)
