"""Distributions on sparse binary matrices: the Indian buffet and its finite model."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln, gammaln

from bayesnp.base.numbers import read_numbers
from bayesnp.numerics.arrays import Array, Indices, Rng, Seed
from bayesnp.numerics.jit import njit
from bayesnp.processes.checks import (
    check_size,
    read_count,
    store_discount_and_concentration,
    store_number,
)
from bayesnp.processes.measures import BetaProcess


def left_ordered(Z: ArrayLike) -> Indices:
    """Return the one matrix that stands for all orders of the columns of Z.

    Empty columns are dropped. The rest are read as binary numbers, with the first
    row most significant, and the largest comes first.

    Parameters
    ----------
    Z : array-like of shape (N, K)
        Zeros and ones.

    Returns
    -------
    ndarray of shape (N, K₊)
    """
    if (values := read_numbers(Z, "Z")).ndim != 2 or not len(values):
        raise ValueError(f"Z must be a matrix with rows, but has shape {values.shape}.")
    if len(bad := values[(values != 0) & (values != 1)]):
        raise ValueError(f"Z must hold only zeros and ones, but has {bad[0]:g}.")
    columns = values.T[values.any(axis=0)].astype(bool)
    order = sorted(range(len(columns)), key=lambda k: columns[k].tobytes())
    return columns[order[::-1]].T.astype(np.intp, order="C")


def log_repeats(Z: Indices) -> float:
    """Return Σ log Kₕ!, where Kₕ columns of a left-ordered Z have the pattern h."""
    patterns = np.diff(Z, prepend=0).any(axis=0).cumsum()
    return gammaln(np.bincount(patterns) + 1).sum()


def new_dish_rates(n: int, mass: float, c: float, d: float) -> Array:
    """Return λ₁, …, λₙ, where λ₁ = α and λᵢ₊₁ = λᵢ (i − 1 + c + d) / (i + c)."""
    i = np.arange(1, n)
    return mass * np.append(1, np.cumprod((i - 1 + c + d) / (i + c)))


@njit
def serve(rng: Rng, n_new: Indices, c: float, d: float) -> Indices:
    """Return who takes which dish, given how many new ones each customer tries."""
    Z = np.zeros((len(n_new), n_new.sum()), np.intp)
    takers, n_tried = np.ones(Z.shape[1]), 0
    for i in range(len(Z)):
        for k in range(n_tried):
            Z[i, k] = rng.random() * (i + c) < takers[k] - d
            takers[k] += Z[i, k]
        for _ in range(n_new[i]):
            Z[i, n_tried] = 1
            n_tried += 1
    return Z


@dataclass(frozen=True)
class IndianBuffet:
    """A distribution on binary matrices with any number of columns.

    After n customers, the next takes a dish that mₖ have taken with probability
    (mₖ − d) / (n + c), then tries a Poisson number of new dishes. With the default
    c and d, these are mₖ / (n + 1) and Poisson(α / (n + 1)).

    Parameters
    ----------
    mass : float
        α, above zero. Every row has Poisson(α) ones.
    concentration : float
        c, above −d: the second parameter. The larger it is, the less the rows share.
    discount : float
        d, at least zero and below one: the third parameter. The number of columns
        grows as Nᵈ, or as log N if d is zero.

    Examples
    --------
    >>> round(IndianBuffet(mass=2).expected_features(3), 3)
    3.667
    """

    mass: float = 1.0
    concentration: float = 1.0
    _: KW_ONLY
    discount: float = 0.0

    def __post_init__(self) -> None:
        store_number(self, "mass")
        store_discount_and_concentration(self)

    @property
    def beta_process(self) -> BetaProcess:
        """The random measure given which the rows are independent."""
        return BetaProcess(self.mass, self.concentration, discount=self.discount)

    def sample(self, n_rows: int, random_state: Seed = None) -> Indices:
        """Draw one matrix of shape (n_rows, K₊), with dishes in the order first tried.

        No column is empty, and there may be none.
        """
        rates, rng = self._rates(n_rows), np.random.default_rng(random_state)
        check_size(len(rates) * rates.sum(), "Ask for fewer rows, or lower the mass.")
        return serve(rng, rng.poisson(rates), self.concentration, self.discount)

    def sample_sticks(self, n_sticks: int, random_state: Seed = None) -> Array:
        """Draw the probabilities of the most popular dishes, in shape (n_sticks,).

        They are μₖ = v₁ ⋯ vₖ, with vⱼ ~ Beta(α, 1). This construction holds only for
        the one-parameter process.
        """
        if (self.concentration, self.discount) != (1, 0):
            raise ValueError(
                "Stick-breaking needs concentration 1 and discount 0. "
                "Use beta_process.sample().weights, which are in the same order."
            )
        n, rng = read_count(n_sticks, "n_sticks"), np.random.default_rng(random_state)
        return rng.beta(self.mass, 1, n).cumprod()

    def log_probability(self, Z: ArrayLike) -> float:
        """Return log P([Z]), the probability of all with Z's left-ordered form.

        Z has shape (N, K), and its empty columns are ignored. With mₖ ones in column
        k, and Kₕ columns of pattern h,

        P([Z]) = exp(−E K₊) α^K₊ / Πₕ Kₕ! · Πₖ B(mₖ − d, N − mₖ + c + d) / B(1 − d,
        c + d).

        With the default c and d, each last factor is (N − mₖ)! (mₖ − 1)! / N!.
        """
        Z, c, d = left_ordered(Z), self.concentration, self.discount
        n, m = len(Z), Z.sum(axis=0)
        columns = betaln(m - d, n - m + c + d) - betaln(1 - d, c + d)
        total = (np.log(self.mass) + columns).sum() - log_repeats(Z)
        return float(total - self.expected_features(n))

    def expected_features(self, n_rows: int) -> float:
        """Return the mean of K₊, the number of columns, which is Poisson."""
        return float(self._rates(n_rows).sum())

    def _rates(self, n_rows: int) -> Array:
        n = read_count(n_rows, "n_rows")
        return new_dish_rates(n, self.mass, self.concentration, self.discount)


@dataclass(frozen=True)
class FiniteBuffet:
    """The beta–Bernoulli model, which tends to :class:`IndianBuffet` as K grows.

    Column k has θₖ ~ Beta(α / K, 1), and its entries are Bernoulli(θₖ). So N rows
    hold Nα / (1 + α / K) ones on average.

    Parameters
    ----------
    n_features : int
        K, the number of columns.
    mass : float
        α, above zero.
    """

    n_features: int
    mass: float = 1.0

    def __post_init__(self) -> None:
        n_features = read_count(self.n_features, "n_features")
        object.__setattr__(self, "n_features", n_features)
        store_number(self, "mass")

    def sample(self, n_rows: int, random_state: Seed = None) -> Indices:
        """Draw one matrix of shape (n_rows, K), empty columns included."""
        n, K = read_count(n_rows, "n_rows"), self.n_features
        check_size(n * K, "IndianBuffet leaves out the empty columns.")
        rng = np.random.default_rng(random_state)
        return (rng.beta(self.mass / K, 1, K) > rng.random((n, K))).astype(np.intp)

    def log_probability(self, Z: ArrayLike) -> float:
        """Return log P([Z]), the probability of all with Z's left-ordered form.

        Z has shape (N, any), and is taken to have K₀ = K − K₊ empty columns. With
        a = α / K, P([Z]) = K! / (K₀! Πₕ Kₕ!) · Πₖ a B(mₖ + a, N − mₖ + 1), over all K.
        """
        Z, K, a = left_ordered(Z), self.n_features, self.mass / self.n_features
        n, m = len(Z), Z.sum(axis=0)
        if len(m) > K:
            return -np.inf
        orders = np.log(K - np.arange(len(m))).sum() - log_repeats(Z)
        used = (np.log(a) + betaln(m + a, n - m + 1)).sum()
        empty = -np.log1p(a / np.arange(1, n + 1)).sum()
        return float(orders + used + (K - len(m)) * empty)

    def expected_features(self, n_rows: int) -> float:
        """Return the mean of K₊, the number of columns that are not empty."""
        n, K = read_count(n_rows, "n_rows"), self.n_features
        log_empty = -np.log1p(self.mass / K / np.arange(1, n + 1)).sum()
        return float(-K * np.expm1(log_empty))
