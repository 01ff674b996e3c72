"""Variational Bayesian EM and EM for MAP, which differ only in their E steps.

Both keep the posterior of the parameters θ given the current responsibilities r. One
E step averages over it, and the other takes its mode.
"""

from typing import Any, NamedTuple, cast

import numpy as np

from bayesnp.families.base import Parameters, Statistics
from bayesnp.families.expectation import Expectation
from bayesnp.families.gaussian import Gaussian, log_normaliser
from bayesnp.families.loops import empty_statistics, log_marginals
from bayesnp.mixtures import outliers
from bayesnp.mixtures.blocks import Blocks, Data
from bayesnp.mixtures.finite.assignment import assign, sum_shares
from bayesnp.mixtures.finite.weights import DirichletWeights, Weights
from bayesnp.mixtures.posterior import Posterior
from bayesnp.numerics.arrays import Array, Indices

#: A component is in use if it has more than this many rows.
IN_USE = 0.5


class State(NamedTuple):
    """The best q(θ) for some responsibilities, the hyperparameters, and the objective.

    The posterior leaves out the components that q gives no rows, and the weights list
    those last.
    """

    posterior: Posterior
    weights: Weights
    n_outliers: float
    h: Array
    objective: float = -np.inf

    def outlier_share(self, data: Data) -> float:
        """Return the probability that a new row is an outlier."""
        if data.backgrounds is None:
            return 0.0
        return outliers.mean_share(self.n_outliers, data.n_rows)

    def with_clusters(self, posterior: Posterior) -> "State":
        """Return a start from other statistics. Any rows they lack are outliers."""
        n_left = self.n_outliers + self.posterior.counts.sum() - posterior.counts.sum()
        return State(
            posterior, self.weights.given(posterior.counts), max(n_left, 0), self.h
        )


class Variational:
    """Maximises 𝓕 + log p(h), over q and the hyperparameters h."""

    def __init__(self, blocks: Blocks, data: Data) -> None:
        self.blocks, self.data, self.learns_dof = blocks, data, blocks.learns_dof

    def start(self, labels: Indices, weights: Weights) -> State:
        """Begin from these labels, with −1 for an outlier, and gaps from the prior."""
        K, h = labels.max() + 1, self.blocks.start
        families = self.blocks.families(h)
        prior = Posterior(
            families, [empty_statistics(each, 1) for each in families], self.blocks.dof
        )
        shares = labels == np.arange(K)[:, None]
        posterior = self.collect(
            prior._replace(dof=np.inf), self.data, shares
        )._replace(dof=prior.dof)
        state = State(
            posterior, weights.given(posterior.counts), float(np.sum(labels < 0)), h
        )
        return self.with_prior_fitted(state)

    def with_prior_fitted(self, state: State) -> State:
        """Fit h to new clusters, before an E step under the old h blurs them."""
        posterior, h = state.posterior, state.h
        for _ in range(3):
            posterior, h, _ = self._optimise_prior(posterior, h)
        return state._replace(posterior=posterior, h=h)

    def collect(self, one: Posterior, data: Data, shares: Array) -> Posterior:
        """Return the clusters with these shares, (K, n). ``one`` fills any gaps."""
        copies = one.take(np.zeros(len(shares), int))
        counts, sums = sum_shares(copies.steps(copies.means()), data, shares)
        return one._replace(stats=[Statistics(counts, each) for each in sums])

    def terms(self, state: State) -> tuple[list[Expectation], Array]:
        """Return what the E step needs: each block's part, and K + 1 log weights."""
        return self._terms(state)[1:]

    def step(self, state: State) -> State:
        """Make an E step, and return the best q(θ) for its responsibilities.

        At that q(θ), 𝓕 is the entropy of r plus the evidence of the rows as r shares
        them. The entropy is the E step's log total, less the expected log joint.
        """
        thetas, steps, log_weights = self._terms(state)
        counts, sums, bound = assign(steps, log_weights, self.data)
        stats = [Statistics(counts[:-1], each) for each in sums]
        bound -= float(counts @ log_weights)
        for family, theta, each in zip(
            state.posterior.families, thetas, stats, strict=True
        ):
            bound -= family.log_likelihood(theta, each).sum()
        posterior, h, log = self._optimise_prior(
            state.posterior._replace(stats=stats), state.h
        )
        weights, n_outliers = state.weights.given(counts[:-1]), float(counts[-1])
        if self.data.backgrounds is not None:
            bound += outliers.log_evidence(n_outliers, self.data.n_rows - n_outliers)
        return State(
            posterior, weights, n_outliers, h, float(bound + log + weights.log_evidence)
        )

    def parameters(self, state: State) -> tuple[list[Parameters], Array]:
        """Return the θ and log weights whose "log density" the E step takes."""
        thetas = [f.expected_parameters(stats) for f, stats in state.posterior.blocks()]
        return thetas, state.weights.expected_logs()

    def _terms(self, state: State) -> tuple[list[Parameters], list[Expectation], Array]:
        (thetas, logs), n = self.parameters(state), self.data.n_rows
        steps = state.posterior.steps(thetas)
        logs = logs[: len(state.posterior.counts)]
        if self.data.backgrounds is None:
            return thetas, steps, np.append(logs, 0.0)
        outside, inside = outliers.expected_logs(state.n_outliers, n - state.n_outliers)
        return thetas, steps, np.append(logs + inside, outside)

    def _optimise_prior(
        self, old: Posterior, h: Array
    ) -> tuple[Posterior, Array, float]:
        """Return the clusters under a better h, that h, and its terms of the bound."""
        log, pairs = 0.0, self.blocks.split(h := h.copy())
        for (hyperprior, own), stats in zip(pairs, old.stats, strict=True):
            hyperprior.optimise(stats, own)
            log += hyperprior.log_density(own, len(old.counts))
        new = old._replace(families=self.blocks.families(h))
        return new, h, log + new.log_marginals().sum()


class MAP(Variational):
    """Takes the weights and the Gaussians at their mode, and holds h still."""

    def step(self, state: State) -> State:
        """By Bayes' rule at θ̂, 𝓕 + log q(θ̂) = E[log p(X, z, θ̂)] + entropy(r)."""
        state = super().step(state)
        peak = cast(DirichletWeights, state.weights).log_peak()
        family, stats = state.posterior.padded(len(state.weights.counts)).blocks()[0]
        if isinstance(family, Gaussian):
            D, dofs = len(family.origin), family.dof + stats.counts
            log_dets = -2 * _mode(family, stats).log_constants - D * np.log(2 * np.pi)
            priors = log_normaliser(
                family.root, family.dof, D
            ) + stats.counts * D / 2 * np.log(2 * np.pi)
            normalisers = log_marginals(family, stats) + priors
            peak -= (dofs + D + 2) @ (log_dets + D) / 2 + normalisers.sum()
        return state._replace(objective=state.objective + peak)

    def parameters(self, state: State) -> tuple[list[Parameters], Array]:
        thetas = [_mode(*block) for block in state.posterior.blocks()]
        return thetas, np.log(state.weights.mean())

    def _optimise_prior(
        self, old: Posterior, h: Array
    ) -> tuple[Posterior, Array, float]:
        return old, h, float(old.log_marginals().sum())


def _mode(family: Any, stats: Statistics) -> Parameters:
    """Return each (μ, Σ) at its joint mode, where Σ = Ψ / (ν + D + 2)."""
    if isinstance(family, Gaussian):
        return family.mean_parameters(stats, len(family.origin) + 2)
    return family.expected_parameters(stats)
