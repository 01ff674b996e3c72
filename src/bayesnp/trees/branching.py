"""How paths part: the prior over trees, drawn from and scored (Knowles 2011).

Time is kept on the clock u = −log(1 − t), which never rounds to its end. A path leaves
an edge that m earlier ones took at the constant rate

    ρ(m) = κ r(m) / r(1),   r(m) = Γ(m − α) / Γ(m + 1 + θ).

At a node with K children it follows one of size n with probability (n − α) / (m + θ),
and starts a new one with probability (θ + Kα) / (m + θ).

A tree of n leaves is two arrays, ``parent`` and ``clock``. The leaves come first, at
u = ∞, then the branch points from the latest to the earliest, and last the origin, at
u = 0, with one child and a parent of −1. So every node comes before its parent. That is
all that the compiled loops need, and a chain's trees keep no other order.
"""

import math
from typing import NamedTuple

import numpy as np

from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.dispatch import lean
from bayesnp.numerics.jit import njit


class Branching(NamedTuple):
    """The prior's terms for every number of paths m, up to some limit."""

    discount: float
    concentration: float
    #: log c, where c = κ / r(1) is the constant in a(t) = c / (1 − t).
    log_constant: float
    #: ρ(1) + … + ρ(m − 1): the rate at which m paths stop being all together.
    hazard: Array
    #: log Γ(m − α).
    log_child: Array
    #: log Γ(m + θ), from m = 2.
    log_node: Array


@njit
def tabulate(n: int, discount: float, concentration: float, rate: float) -> Branching:
    """Return the terms for up to n paths, and one more, with κ = ``rate``."""
    hazard, log_child, log_node = np.zeros(n + 2), np.zeros(n + 2), np.zeros(n + 2)
    log_child[1] = math.lgamma(1 - discount)
    log_node[2] = math.lgamma(2 + concentration)
    log_constant = math.log(rate) + log_node[2] - log_child[1]
    for m in range(1, n + 1):
        hazard[m + 1] = hazard[m] + rate
        rate *= (m - discount) / (m + 1 + concentration)
        log_child[m + 1] = log_child[m] + math.log(m - discount)
        if m > 1:
            log_node[m + 1] = log_node[m] + math.log(m + concentration)
    return Branching(discount, concentration, log_constant, hazard, log_child, log_node)


@njit
def count_leaves(parent: Indices, n: int) -> Indices:
    """Return the number of leaves at or under each node."""
    size = np.zeros(len(parent), np.intp)
    for node in range(len(parent) - 1):
        size[node] += node < n
        size[parent[node]] += size[node]
    return size


@njit
def prior_terms(
    parent: Indices, n: int, discount: float, concentration: float
) -> tuple[float, Array]:
    """Return (a, s), such that B branch points at u have density κᴮ exp(a − κ sᵀu).

    A branch point of m leaves, Δu after its parent, with children of sizes nₖ, gives

        c exp(−Δu Σᵢ₌₁ᵐ⁻¹ ρ(i)) Πₖ₌₃ᴷ [θ + (k − 1)α] Πₖ Γ(nₖ − α)
        / [Γ(m + θ) Γ(1 − α)ᴷ⁻¹].
    """
    terms = tabulate(n, discount, concentration, 1.0)
    size, n_children = count_leaves(parent, n), np.zeros(len(parent), np.intp)
    total, slopes = 0.0, np.zeros(len(parent))
    for node in range(len(parent) - 1):
        above, m = parent[node], size[node]
        if node >= n:
            total += terms.log_constant + terms.log_child[1] - terms.log_node[m]
            slopes[node] += terms.hazard[m]
            slopes[above] -= terms.hazard[m]
        if parent[above] >= 0:
            total += terms.log_child[m] - terms.log_child[1]
        if n_children[above] >= 2:
            total += np.log(concentration + n_children[above] * discount)
        n_children[above] += 1
    return total, slopes


@lean
def exposure(slopes: Array, clock: Array, n: int) -> float:
    """Return sᵀu."""
    total = 0.0
    for node in range(n, len(clock)):
        total += slopes[node] * clock[node]
    return total


def log_prior(
    parent: Indices,
    clock: Array,
    n: int,
    discount: float,
    concentration: float,
    rate: float,
) -> float:
    """Return the log density of a tree's shape and clock times."""
    total, slopes = prior_terms(parent, n, discount, concentration)
    total += (len(parent) - n - 1) * math.log(rate)
    return total - rate * exposure(slopes, clock, n)


def draw_tree(
    rng: Rng, n: int, discount: float, concentration: float, rate: float
) -> tuple[Indices, Array]:
    """Send n paths down from the origin, one after another."""
    m = np.arange(1, n)
    rates = rate * np.cumprod(np.append(1, (m - discount) / (m + 1 + concentration)))
    return in_order(*_grow(rng, rates, discount, concentration))


def in_order(parent: Indices, clock: Array, size: Indices) -> tuple[Indices, Array]:
    """Renumber nodes as a tree's arrays have them, and drop those of size 0."""
    used = np.flatnonzero(size)
    used = used[np.lexsort((size[used], -clock[used]))]
    number = np.full(len(parent) + 1, -1, np.intp)
    number[used] = np.arange(len(used))
    return number[parent[used]], clock[used]


@njit
def _grow(
    rng: Rng, rates: Array, discount: float, concentration: float
) -> tuple[Indices, Array, Indices]:
    n = len(rates)
    origin, spare = 2 * n - 1, n
    parent, clock = np.full(2 * n, -1, np.intp), np.full(2 * n, np.inf)
    size = np.zeros(2 * n, np.intp)
    # Each node's children are a linked list, which −1 ends.
    first, following = np.full(2 * n, -1, np.intp), np.full(2 * n, -1, np.intp)
    parent[0], first[origin], clock[origin], size[0], size[origin] = origin, 0, 0, 1, n
    for leaf in range(1, n):
        above, before, node = origin, -1, first[origin]
        while node >= 0:
            leaves_at = (
                clock[above] + rng.standard_exponential() / rates[size[node] - 1]
            )
            if leaves_at < clock[node]:
                parent[spare], clock[spare] = above, leaves_at
                size[spare] = size[node] + 1
                first[spare], following[spare] = node, following[node]
                parent[node], following[node] = spare, -1
                if before < 0:
                    first[above] = spare
                else:
                    following[before] = spare
                above, spare = spare, spare + 1
                break
            share = rng.random() * (size[node] + concentration)
            size[node] += 1
            above, before, node = node, -1, first[node]
            while node >= 0 and share >= size[node] - discount:
                share -= size[node] - discount
                before, node = node, following[node]
        parent[leaf], size[leaf] = above, 1
        following[leaf], first[above] = first[above], leaf
    return parent, clock, size
