"""Gibbs sampling for Bayesian matrix factorisation.

The model is that of Salakhutdinov and Mnih (2008), with biases, with a noise for each
user and item, and with another prior. For ratings of mean 0 and variance 1,

    rating = μ + s₀ a + s₁ b + Σₖ sₖ₊₁ uₖ vₖ + noise,

where μ, a user's a and u, and an item's b and v are all standard normal. The scales s
are half normal, so each can shrink to nothing. The biases' have variance 1, and the
factors' 1 / 2r, where r is gamma with shape 1/2. So they can also all shrink together.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesnp.inference.chains.sampler import Record, Sampler
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.parametric.pmf.noise import draw_precision, draw_transfer, draw_weights
from bayesnp.parametric.pmf.regressions import Data, solve_side
from bayesnp.parametric.pmf.terms import draw_terms, find_errors

#: The share of sweeps that also draw whole vectors, which costs several times as much.
_WHOLE = 0.2


class Prior(NamedTuple):
    """Any precision that is given. ``spread`` is K times the rate of r's prior."""

    n_factors: int
    precision: float | None = None
    equal_noise: bool = False
    spread: float = 0.02
    floor: float = 0.01


class State(NamedTuple):
    """Each term is a row of ``users`` times one of ``items``, times its scale."""

    #: The rows are a, 1 and u.
    users: Array
    #: The rows are 1, b and v.
    items: Array
    scales: Array
    mean: float
    precision: float
    #: The users' and the items'.
    weights: tuple[Array, Array]
    tails: Array
    #: The training ratings' mean squared error.
    error: float = 0.0


def initialise(rng: Rng, data: Data, prior: Prior) -> tuple[State, None]:
    """Start with every factor in use, since one shrinks more readily than it grows."""
    K, sizes = prior.n_factors, [len(side.starts) - 1 for side in data]
    users, items = (rng.standard_normal((K + 2, n)) for n in sizes)
    users[1] = items[0] = 1
    scales = np.r_[0.5, 0.5, np.full(K, 0.3 / max(K, 1) ** 0.5)]
    weights, tails = (np.ones(sizes[0]), np.ones(sizes[1])), np.full(2, 0.1)
    precision = prior.precision or 2.0
    return State(users, items, scales, 0.0, precision, weights, tails), None


def vectors(state: State) -> tuple[Array, Array]:
    """Return each user's and each item's bias and factors, as rows."""
    users = np.delete(state.scales[:, None] * state.users, 1, axis=0).T.copy()
    items = state.items[1:].T.copy()
    users[:, 0] += state.mean
    items[:, 0] *= state.scales[1]
    return users, items


def step(rng: Rng, state: State, data: Data, prior: Prior, tuning: None) -> State:
    """Redraw each term with its scale, then μ, and last the noise."""
    K, (users, items, scales, mean, precision, weights, _, _) = prior.n_factors, state
    if rng.random() < _WHOLE:
        _draw_vectors(rng, state, data)
    i, j = data.users.owners(), data.users.partners
    errors = find_errors(i, j, data.users.ratings, *vectors(state))
    precisions = precision * weights[0][i] * weights[1][j]
    total = prior.spread / max(K, 1) + float(scales[2:] @ scales[2:])
    rate = rng.gamma((1 + K) / 2) / total
    draw_terms(rng, i, j, precisions, errors, users, items, scales, rate)
    for biases, scale in (users[0], scales[0]), (items[1], scales[1]):
        # What μ gains the biases lose, so only their priors have a say.
        doubt = 1 / (len(biases) + scale**2)
        shift = rng.normal(doubt * (biases.sum() - scale * mean), doubt**0.5)
        biases -= shift
        mean += scale * shift
    state = state._replace(mean=mean, error=float(errors @ errors) / len(errors))
    if prior.precision is not None:
        return state
    return _draw_noise(rng, state, data, prior, i, errors**2)


def _draw_vectors(rng: Rng, state: State, data: Data) -> None:
    """Draw whole vectors in place. Where the noise is low, their entries are tied."""
    (users, items), scales = vectors(state), np.delete(state.scales, 1)
    of_items = np.append(state.scales[1], np.ones(len(scales) - 1))
    sides = (users, items, scales, state.mean), (items, users, of_items, 0.0)
    for s, (own, other, stds, mean) in enumerate(sides):
        side, pull = data[s], np.zeros(len(stds))
        weights = state.weights[s][side.owners()] * state.weights[1 - s][side.partners]
        pull[0], roots = mean / stds[0] ** 2, np.sqrt(state.precision * weights)
        whitened = rng.standard_normal(own.shape)
        solve_side(side, other, np.diag(stds**-2), pull, whitened, own, roots)
    users[:, 0] -= state.mean
    state.users[[0, *range(2, len(state.users))]] = (users / scales).T
    state.items[1:] = (items / of_items).T


def _draw_noise(
    rng: Rng, state: State, data: Data, prior: Prior, owners: NDArray, squares: Array
) -> State:
    codes, (precision, weights, tails) = (owners, data.users.partners), state[4:7]
    for s in () if prior.equal_noise else (0, 1):
        counts, others = np.diff(data[s].starts), weights[1 - s][codes[1 - s]]
        sums: NDArray = precision * np.bincount(codes[s], others * squares, len(counts))
        drawn, tails[s] = draw_weights(rng, counts, sums, tails[s])
        factor = draw_transfer(rng, drawn, tails[s], precision, prior.floor)
        weights[s][:], precision = factor * drawn, precision / factor
    total = float((weights[0][codes[0]] * weights[1][codes[1]]) @ squares)
    precision = draw_precision(rng, len(squares), total, precision, prior.floor)
    return state._replace(precision=precision)


def record(state: State, data: Data, prior: Prior, tuning: None) -> Record:
    """Note the fit. Single precision doubles the draws of the vectors that are kept."""
    trace = {
        "noise": state.precision**-0.5,
        "training_error": state.error**0.5,
        "user_scale": state.scales[0],
        "item_scale": state.scales[1],
        "factor_scale": np.linalg.norm(state.scales[2:]),
    }
    names = "users", "items", "user_weights", "item_weights"
    arrays = zip(names, (*vectors(state), *state.weights), strict=True)
    per_row = {name: x.astype(np.float32) for name, x in arrays}
    return Record(trace, per_row | {"mean": state.mean})


SAMPLER = Sampler(
    name="matrix factorisation",
    version=2,
    initialise=initialise,
    step=step,
    record=record,
    advice="Fewer factors mix faster.",
    max_kept=250,
    max_kept_bytes=2**27,
)
