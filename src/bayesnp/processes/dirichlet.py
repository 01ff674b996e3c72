"""The Dirichlet process, a distribution on discrete distributions."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from bayesnp.base.numbers import read_numbers, read_vector
from bayesnp.conjugate import DirichletCategorical
from bayesnp.numerics.arrays import Array, Indices, Seed
from bayesnp.processes.checks import check_base, read_count, store_number, store_vector
from bayesnp.processes.measures import Measure, arrivals, scatter
from bayesnp.processes.partitions import seat
from bayesnp.processes.urns import log_rising, log_ties


@dataclass(frozen=True, eq=False)
class DirichletProcess:
    """A random distribution G whose masses on any partition of the line are Dirichlet.

    The cells Aₖ have parameters α H(Aₖ). Each observation adds one to its cell's.

    Parameters
    ----------
    concentration : float
        α, the number of observations that the prior is worth, above zero.
    base : frozen SciPy distribution
        H, the prior mean of G, by default the standard normal.
    observed : array-like of shape (n,)
        The draws from G that have been seen. :meth:`posterior` adds to them.

    Examples
    --------
    >>> DirichletProcess(2).posterior([-1.0, -3.0]).mean_cdf([0])
    array([0.75])
    """

    concentration: float = 1.0
    base: Any = field(default_factory=stats.norm)
    observed: Array = field(default_factory=lambda: np.empty(0), repr=False)

    def __post_init__(self) -> None:
        store_number(self, "concentration")
        store_vector(self, "observed")
        check_base(self.base)

    def posterior(self, x: ArrayLike) -> Self:
        """Return the process after seeing draws x from G, of shape (n,)."""
        return replace(self, observed=np.append(self.observed, read_vector(x, "x")))

    def log_evidence(self, x: ArrayLike) -> float:
        """Return log p(x₁, …, xₙ), with G integrated out.

        With a continuous base h, it is the probability of the ties, times the density
        of the distinct values: Πₖ α h(xₖ) (nₖ − 1)! / [α (α + 1) ⋯ (α + n − 1)]. So it
        cannot be compared with the evidence of a model that forbids ties. With a
        discrete base it is an ordinary probability.
        """
        values, counts = np.unique(read_vector(x, "x"), return_counts=True)
        seen, alpha = np.sort(self.observed), self.concentration
        before = seen.searchsorted(values, "right") - seen.searchsorted(values, "left")
        if isinstance(self.base.dist, stats.rv_discrete):
            terms = log_rising(alpha * self.base.pmf(values) + before, counts)
        else:
            terms = log_ties(before, counts, np.log(alpha) + self.base.logpdf(values))
        return float(terms.sum() - log_rising(alpha + len(seen), counts.sum()))

    def mean_cdf(self, x: ArrayLike) -> Array:
        """Return the probability that the next draw is at most x, in the shape of x."""
        x = read_numbers(x, "x")
        below = self.concentration * self.base.cdf(x) + self._seen_below(x)
        return below / (self.concentration + len(self.observed))

    def marginal(self, cuts: ArrayLike) -> DirichletCategorical:
        """Return the distribution of G's masses on (−∞, c₁], (c₁, c₂], …, (cₘ, ∞).

        The cuts must increase, and each cell must have some mass.
        """
        edges = np.concatenate([[-np.inf], read_vector(cuts, "cuts"), [np.inf]])
        below, above = self.base.cdf(edges), self.base.sf(edges)
        # In the upper tail the distribution function rounds to one.
        prior = np.where(below[1:] < 0.5, np.diff(below), -np.diff(above))
        masses = self.concentration * prior + np.diff(self._seen_below(edges))
        if (masses <= 0).any():
            raise ValueError("cuts must increase, and leave some mass in every cell.")
        return DirichletCategorical(masses)

    def sample(self, *, tolerance: float = 1e-8, random_state: Seed = None) -> Measure:
        """Draw one G by stick-breaking, with weights that sum to one.

        Each atom takes a Beta(1, α) share of what is left of the stick. Once less than
        ``tolerance`` would remain, the last atom takes that too. There are about
        α log(1 / tolerance) atoms, and then one for each distinct observation.
        """
        rng = np.random.default_rng(random_state)
        # −log of the stick's length grows by exponential steps of rate α.
        lengths = np.exp(-arrivals(rng, self.concentration, tolerance))
        fresh = scatter(rng, -np.diff(lengths, prepend=1, append=0), self.base)
        seen, counts = np.unique(self.observed, return_counts=True)
        shares = rng.dirichlet(np.append(self.concentration, counts))
        weights = np.append(shares[0] * fresh.weights, shares[1:])
        return Measure(np.append(fresh.atoms, seen), weights)

    def sample_urn(self, n_rows: int, random_state: Seed = None) -> Array:
        """Draw values from one G, exactly and without forming it, in shape (n_rows,).

        After n values, the observed ones included, the next repeats each of them with
        probability 1 / (α + n), and otherwise comes from the base.
        """
        n, rng = read_count(n_rows, "n_rows"), np.random.default_rng(random_state)
        total = self.concentration + len(self.observed)
        tables = seat(rng, n, total, 0.0)
        dishes = self.base.rvs(tables.max() + 1, rng).astype(np.float64)
        is_old = rng.random(len(dishes)) * total < len(self.observed)
        dishes[is_old] = rng.choice(self.observed, is_old.sum())
        return dishes[tables]

    def _seen_below(self, x: Array) -> Indices:
        return np.searchsorted(np.sort(self.observed), x, side="right")
