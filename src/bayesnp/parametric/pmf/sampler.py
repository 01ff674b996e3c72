"""Gibbs sampling for Bayesian matrix factorisation (Salakhutdinov and Mnih 2008).

Each user and each item has a vector: a bias, and then K factors. A rating is the two
biases, plus the inner product of the factors, plus noise. Given one side, each vector
of the other is a Bayesian linear regression, under a Gaussian that its side shares.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesnp.conjugate import NormalInverseWishart
from bayesnp.inference.chains.sampler import Record, Sampler
from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.jit import njit

_BLOCK = 256


class Side(NamedTuple):
    """The ratings of user or item i lie from ``starts[i]``, beside their partners.

    The last has none, and stands for any that were not seen.
    """

    starts: Indices
    partners: NDArray[np.int32]
    ratings: Array

    @classmethod
    def of(cls, own: Indices, partners: Indices, ratings: Array, n: int) -> "Side":
        """Sort the ratings by their codes on this side, which are below n."""
        order = np.argsort(own, kind="stable")
        starts = np.append(0, np.cumsum(np.bincount(own, minlength=n + 1)))
        return cls(starts, partners.astype(np.int32)[order], ratings[order])


class Data(NamedTuple):
    """The same ratings, in two orders."""

    users: Side
    items: Side


class Prior(NamedTuple):
    """The hyperprior of each side's Gaussian, and the noise's precision or its prior.

    A side's covariance is inverse Wishart about ``spread`` · I, with the fewest whole
    degrees of freedom that give it a mean.
    """

    n_factors: int
    precision: float | None = None
    spread: float = 1.0
    noise_shape: float = 1.0
    noise_rate: float = 0.01

    def hyperprior(self) -> NormalInverseWishart:
        """Return the prior of a side's mean and covariance."""
        M = self.n_factors + 1
        return NormalInverseWishart(np.zeros(M), 2, M + 2, self.spread * np.eye(M))


class State(NamedTuple):
    """The vectors, the noise's precision, and the training rows' mean squared error."""

    users: Array
    items: Array
    precision: float
    error: float = 0.0


def initialise(rng: Rng, data: Data, prior: Prior) -> tuple[State, None]:
    """Start from small random vectors."""
    shapes = [(len(side.starts) - 1, prior.n_factors + 1) for side in data]
    users, items = (rng.normal(0, 0.3, shape) for shape in shapes)
    return State(users, items, prior.precision or 2.0), None


def step(rng: Rng, state: State, data: Data, prior: Prior, tuning: None) -> State:
    """Redraw each side's Gaussian and then its vectors, and last the noise."""
    users, items, precision, _ = state
    for side, own, other in (data.users, users, items), (data.items, items, users):
        [mean], [covariance] = prior.hyperprior().posterior(own).sample(1, rng)
        inverse = np.linalg.inv(covariance) / precision
        whitened = rng.standard_normal(own.shape) / np.sqrt(precision)
        squares = solve_side(side, other, inverse, inverse @ mean, whitened, own)
    n = len(data.users.ratings)
    if prior.precision is None:
        precision = rng.gamma(prior.noise_shape + n / 2) / (
            prior.noise_rate + squares / 2
        )
    return State(users, items, precision, squares / n)


def alternate(state: State, data: Data, penalty: float) -> float:
    """Make an iteration of least squares in place, and return the penalised error."""
    users, items = state[:2]
    ridge, centre = penalty * np.eye(users.shape[1]), np.zeros(users.shape[1])
    for side, own, other in (data.users, users, items), (data.items, items, users):
        squares = solve_side(side, other, ridge, centre, np.zeros(own.shape), own)
    return squares + penalty * (np.sum(users**2) + np.sum(items**2))


@njit(fastmath={"contract", "reassoc"})
def solve_side(
    side: Side, other: Array, ridge: Array, pull: Array, whitened: Array, own: Array
) -> float:
    """Set each vector to L⁻ᵀ (L⁻¹ (Xᵀy + pull) + whitened), for LLᵀ = XᵀX + ridge.

    X has a row (1, factors) for each partner, and y is the ratings less their biases.
    Returns the sum of squared errors.
    """
    (starts, partners, ratings), M = side, own.shape[1]
    squares: Any = 0.0
    block = np.ones((_BLOCK, M + 1))
    gram = np.empty((M + 1, M + 1))
    L = np.empty((M, M))
    for i in range(len(own)):
        gram[:] = 0.0
        for top in range(starts[i], starts[i + 1], _BLOCK):
            n = min(_BLOCK, starts[i + 1] - top)
            for row in range(n):
                partner = np.uintp(partners[top + row])
                for k in range(1, M):
                    block[row, k] = other[partner, k]
                block[row, M] = ratings[top + row] - other[partner, 0]
            gram += block[:n].T @ block[:n]
        vector = own[i]
        for j in range(M):
            for k in range(j + 1):
                rest = gram[j, k] + ridge[j, k]
                for m in range(k):
                    rest -= L[j, m] * L[k, m]
                L[j, k] = np.sqrt(rest) if k == j else rest / L[k, k]
            rest = gram[M, j] + pull[j]
            for m in range(j):
                rest -= L[j, m] * vector[m]
            vector[j] = rest / L[j, j]
        for j in range(M - 1, -1, -1):
            rest = vector[j] + whitened[i, j]
            for m in range(j + 1, M):
                rest -= L[m, j] * vector[m]
            vector[j] = rest / L[j, j]
        squares += gram[M, M]
        for j in range(M):
            squares -= 2 * vector[j] * gram[M, j]
            for k in range(M):
                squares += vector[j] * gram[j, k] * vector[k]
    return squares


def record(state: State, data: Data, prior: Prior, tuning: None) -> Record:
    """Note the fit. Single precision doubles the draws of the vectors that are kept."""
    trace = {"noise": state.precision**-0.5, "training_error": state.error**0.5}
    vectors = {"users": np.float32(state.users), "items": np.float32(state.items)}
    return Record(trace, vectors)


SAMPLER = Sampler(
    name="matrix factorisation",
    version=1,
    initialise=initialise,
    step=step,
    record=record,
    max_kept=250,
    max_kept_bytes=2**27,
)
