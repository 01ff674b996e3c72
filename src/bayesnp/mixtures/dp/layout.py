"""From a table's blocks to the arrays and tuples that the compiled sampler takes."""

import numpy as np
from scipy.spatial import KDTree

from bayesnp.families.gaps import with_gaps
from bayesnp.families.hyperpriors import joined
from bayesnp.mixtures.blocks import Blocks, Data
from bayesnp.mixtures.dp.augmentation import Gaps
from bayesnp.mixtures.dp.sampler import Model, Rows, State
from bayesnp.mixtures.dp.variational import StickBreaking
from bayesnp.mixtures.seeding import Points


def as_model(
    blocks: Blocks,
    data: Data,
    alpha: float | None,
    d: float | None,
    n_split_merges: int,
) -> Model:
    """Join the hyperpriors, and say what is learnt."""
    given = d, alpha, None if blocks.learns_dof else blocks.dof
    discount, concentration, dof = (np.nan if x is None else x for x in given)
    return Model(
        joined(blocks.hyperpriors, data.parts),
        discount,
        concentration,
        dof,
        data.backgrounds is not None,
        n_split_merges,
    )


def as_rows(blocks: Blocks, data: Data, points: Points) -> Rows:
    """Lay the blocks side by side, and set apart the rows with Gaussian gaps."""
    backgrounds, gaps = np.full(data.n_rows, -np.inf), None
    if data.backgrounds is not None:
        # The last digits vary with the processor, which a checkpoint must not.
        backgrounds = np.round(data.backgrounds * 2**24) / 2**24
    if len(some := with_gaps(data.parts[0])):
        gaps = Gaps(some, data.parts[0][some], backgrounds[some])
        backgrounds[some] = -np.inf
    values = np.hstack(data.parts) if len(data.parts) > 1 else data.parts[0]
    return Rows(values, backgrounds, blocks.n_gaussian, gaps, KDTree(points.Z).indices)


def first_states(
    q: StickBreaking, points: Points, alpha: float | None, d: float | None
) -> list[State]:
    """Return a start from a variational fit, and one from a single cluster.

    Wild rows keep their places in both, since as outliers they could hardly find each
    other. What is None starts at a value that is allowed.
    """
    d = 0.1 + 0.9 * max(0.0, -(alpha or 0.0)) if d is None else d
    rest = 1 - d if alpha is None else alpha, d, 1 / q.dof, q.state.h, *q.augment()
    states = []
    for labels in q.labels, np.where(points.are_tame(), q.labels.max() + 1, q.labels):
        labels = np.unique(np.append(labels, -1), return_inverse=True)[1][:-1] - 1
        states.append(State(labels, int(labels.max()) + 1, *rest))
    return states
