"""The chain over trees: move any gaps, then subtrees, times and hyperparameters."""

from typing import NamedTuple, Self

import numpy as np
from scipy.spatial import KDTree

from bayesnp.inference.chains.sampler import Record, Sampler
from bayesnp.numerics.arrays import Array, Indices, Mask, Rng
from bayesnp.trees.branching import Branching, count_leaves, in_order, tabulate
from bayesnp.trees.gaps import draw_steps
from bayesnp.trees.gibbs import N_NEAR, graft, make_scratch, mark, move_subtrees
from bayesnp.trees.hyperparameters import (
    NOISE_FLOOR,
    Fixed,
    State,
    least_discount,
    log_likelihood,
    move_hyperparameters,
)
from bayesnp.trees.prune_regraft import detach, pack, unpack
from bayesnp.trees.times import move_times
from bayesnp.trees.whitening import Rotation

N_NEIGHBOURS = 30
MOVES_PER_ROW = 2
_NO_ROTATION = Rotation()


class Rows(NamedTuple):
    """The data, of shape (n, D), and each row's nearest others, nearest first."""

    X: Array
    neighbours: Indices
    #: What takes the log likelihood to the data's own units.
    log_factor: float
    #: The (row, column) of each gap, before any rotation. X holds a first fill.
    gaps: Indices
    rotation: Rotation

    @classmethod
    def of(
        cls,
        Z: Array,
        is_gap: Mask | None = None,
        rotation: Rotation = _NO_ROTATION,
        log_factor: float = 0.0,
    ) -> Self:
        # A further column gives the search one, even if X has none.
        points = np.column_stack([X := rotation.apply(Z), np.zeros(len(Z))])
        ranks = range(min(2, len(X)), min(N_NEIGHBOURS + 1, len(X)) + 1)
        _, nearest = KDTree(points).query(points, list(ranks))
        gaps = np.ascontiguousarray(np.argwhere(Z[:0] if is_gap is None else is_gap))
        return cls(X, nearest.astype(np.intp), log_factor, gaps, rotation)

    def filled(self, state: State) -> Array:
        """Return X with its gaps as this state has them."""
        if not len(self.gaps):
            return self.X
        shifts = np.zeros(self.X.shape)
        shifts[*self.gaps.T] = state.shifts
        return self.X + self.rotation.apply(shifts)


def terms_of(state: State, n: int) -> Branching:
    return tabulate(n, state.discount, state.concentration, state.divergence_rate)


def initialise(rng: Rng, rows: Rows, fixed: Fixed) -> tuple[State, None]:
    """Scatter the free hyperparameters, and grow a tree from the shuffled rows."""
    X, n = rows.X, len(rows.X)
    lowest = least_discount(fixed.concentration or 0.0)
    guesses = (
        lowest + (1 - lowest) * rng.uniform(0, 0.3),
        rng.uniform(0.1, 1),
        rng.uniform(0.5, 2),
        1.0,
        NOISE_FLOOR + rng.uniform(0.01, 0.1),
    )
    values = [g if f is None else f for g, f in zip(guesses, fixed, strict=True)]
    # Begin with every row on one branch point, and take off all but the first.
    parent = np.append(np.full(n, n, np.intp), [n + 1, -1] if n > 1 else [-1])
    clock = np.append(np.full(n, np.inf), [1.0, 0.0] if n > 1 else [0.0])
    state = State._make([parent, clock, *values, np.zeros(len(rows.gaps))])
    tree, order = unpack(parent, clock, X, state.scale, state.noise), rng.permutation(n)
    for leaf in order[1:]:
        detach(*tree, leaf)
    terms, scratch, shuffled = terms_of(state, n), make_scratch(*X.shape), X[order]
    squares = (shuffled**2).sum(axis=1)
    for k in range(1, n):
        distances = squares[:k] - 2 * shuffled[:k] @ shuffled[k]
        guides = order[np.argpartition(distances, min(N_NEAR, k) - 1)[:N_NEAR]]
        length = mark(tree.nodes, guides, scratch.route)
        graft(rng, *tree, terms, scratch, length, order[k], -1, 0.0)
    parent, clock = pack(tree)
    return state._replace(parent=parent, clock=clock), None


def step(rng: Rng, state: State, rows: Rows, fixed: Fixed, tuning: None) -> State:
    """Make one sweep."""
    if len(rows.gaps):
        heights = state.scale**2 * np.exp(-state.clock)
        steps = draw_steps(
            rng,
            state.parent,
            heights,
            state.noise,
            rows.filled(state),
            rows.gaps,
            rows.rotation.matrix,
        )
        state = state._replace(shifts=state.shifts + steps)
    X, n = rows.filled(state), len(rows.X)
    terms, scratch = terms_of(state, n), make_scratch(*X.shape)
    tree = unpack(state.parent, state.clock, X, state.scale, state.noise)
    move_subtrees(rng, *tree, terms, rows.neighbours, scratch, MOVES_PER_ROW * n)
    parent, clock = pack(tree)
    move_times(rng, parent, clock, terms.hazard, X, state.scale, state.noise)
    parent, clock = in_order(parent, clock, count_leaves(parent, n))
    state = state._replace(parent=parent, clock=clock)
    return move_hyperparameters(rng, state, X, fixed)


def record(state: State, rows: Rows, fixed: Fixed, tuning: None) -> Record:
    trace = {name: getattr(state, name) for name in Fixed._fields}
    trace["log_likelihood"] = (
        log_likelihood(state, rows.filled(state)) + rows.log_factor
    )
    trace["n_branch_points"] = len(state.parent) - len(rows.X) - 1
    return Record(trace, per_row=state._asdict())


SAMPLER = Sampler(
    name="diffusion tree",
    version=2,
    initialise=initialise,
    step=step,
    record=record,
    advice="Fixing discount and concentration also helps.",
    max_kept=100,
)
