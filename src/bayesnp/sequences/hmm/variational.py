"""EM and variational Bayes for a finite hidden Markov model (MacKay 1997; Beal 2003).

Both keep only expected statistics, and share an E step. EM runs it at the parameters
that those suggest. Variational Bayes runs it at the expected log parameters.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from bayesnp.families.base import Family, Parameters, Statistics
from bayesnp.families.categorical import Categorical
from bayesnp.families.loops import (
    log_densities,
    log_marginals,
    posterior_draws,
    soft_statistics,
)
from bayesnp.inference.approximate import em
from bayesnp.numerics.arrays import Array, Indices, Mask, Rng
from bayesnp.sequences.hmm.forward_backward import forward, smooth

# EM gives the prior a thousandth of its weight: just enough to keep an empty state, an
# unseen symbol or a state of tied values from dividing by zero.
_EM_WEIGHT = 1000.0


class Series(NamedTuple):
    """A family's rows, and the steps at which a sequence begins."""

    rows: Array
    first: Mask


class Summary(NamedTuple):
    """The expected transition counts, (K + 1, K), and each state's statistics."""

    counts: Array
    stats: Statistics

    def take(self, states: Indices) -> "Summary":
        """Return that of some states."""
        counts = self.counts[np.r_[0, states + 1]].take(states, axis=1)
        return Summary(counts, self.stats.take(states))


class Model(NamedTuple):
    """Each row of transitions has the prior Dirichlet(concentration / K, …)."""

    family: Family
    concentration: float

    def parts(self, summary: Summary) -> list[tuple[Family, Statistics]]:
        """Pair each prior with its statistics. A row emits the next state."""
        counts, K = summary.counts, summary.counts.shape[1]
        rows = Categorical.of(np.full(K, self.concentration / K))
        stats = Statistics(counts.sum(axis=1), counts.reshape(K + 1, 1, K))
        return [(rows, stats), (self.family, summary.stats)]

    def estimate(
        self, summary: Summary, weight: float = 1.0
    ) -> tuple[Array, Parameters]:
        """Return the transitions and θ at the posterior's centre."""
        parts = self.parts(summary)
        rows, theta = (f.mean_parameters(stats.times(weight)) for f, stats in parts)
        return as_transitions(rows), theta

    def draw(self, rng: Rng, summary: Summary) -> tuple[Array, Parameters]:
        """Return a draw of them from the posterior."""
        rows, theta = (posterior_draws(rng, *part) for part in self.parts(summary))
        return as_transitions(rows), theta

    def maximum_likelihood(self, summary: Summary) -> tuple[Array, Parameters]:
        """Return the transitions and θ that EM's M step gives."""
        return self.estimate(summary, _EM_WEIGHT)


def as_transitions(rows: Parameters) -> Array:
    """Return the probabilities with which each row emits each state."""
    return np.exp(rows.coefficients[:, 0])


Step = Callable[[Model, Series, Summary], tuple[float, Summary]]


def expectation(
    family: Family, series: Series, transitions: Array, theta: Parameters
) -> tuple[float, Summary]:
    """The E step: return the log of the sum over paths, and the new summary."""
    shares = log_densities(family, theta, series.rows)
    log_total = forward(shares, transitions, series.first).sum()
    counts = smooth(shares, transitions, series.first)
    stats = soft_statistics(family, theta, series.rows, shares)
    return log_total, Summary(counts, stats)


def em_step(model: Model, series: Series, summary: Summary) -> tuple[float, Summary]:
    """Return the log likelihood at this summary's parameters, and the next summary."""
    return expectation(model.family, series, *model.maximum_likelihood(summary))


def vb_step(model: Model, series: Series, summary: Summary) -> tuple[float, Summary]:
    """Return the bound on the log evidence at this summary, and the next summary.

    The bound is the log of the sum over paths less KL(q ‖ prior), and for a conjugate
    q that is E[log likelihood of the statistics] − their log evidence.
    """
    divergence, expected = 0.0, []
    for family, stats in model.parts(summary):
        expected.append(family.expected_parameters(stats))
        gaps = family.log_likelihood(expected[-1], stats) - log_marginals(family, stats)
        divergence += gaps.sum()
    transitions, theta = as_transitions(expected[0]), expected[1]
    log_total, following = expectation(model.family, series, transitions, theta)
    return log_total - divergence, following


def optimise(
    step: Step, model: Model, series: Series, start: Summary, max_iter: int, tol: float
) -> tuple[Array, Summary]:
    """Repeat a step until it gains under ``tol`` nats for each step of the series.

    Returns the objective at each summary, and the last summary that was scored.
    """

    def iterations(summary: Summary) -> Iterator[tuple[float, Summary]]:
        while True:
            objective, following = step(model, series, summary)
            yield objective, summary
            summary = following

    return em.optimise(iterations(start), max_iter, tol * len(series.rows))
