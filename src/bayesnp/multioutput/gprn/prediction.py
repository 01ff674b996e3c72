"""What a fitted network says about new inputs, however it was fitted."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import norm

from bayesnp.base.columns import column_names
from bayesnp.base.options import one_of
from bayesnp.multioutput.estimator import MultiOutputModel
from bayesnp.multioutput.gprn.density import fixed_whitened, log_density
from bayesnp.multioutput.gprn.observations import MAX_ENTRIES
from bayesnp.multioutput.gprn.posterior import Marginals, Posterior, times
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.gaussian import correlations, low_rank_log_density
from bayesnp.workflow.covariances import kernel_parameters
from bayesnp.workflow.curves import mixture_interval
from bayesnp.workflow.draws import Draws, Parameter, named

_PARTS = ("predictive", "signal", "noise")


class NetworkPrediction(MultiOutputModel):
    """Predictions from a ``Posterior``."""

    _posterior: Posterior
    _density_seed: int

    def predict_covariance(self, X: ArrayLike, part: str = "predictive") -> Array:
        """Return a covariance between the outputs at each row, of shape (n, D, D).

        Parameters
        ----------
        X : array-like of shape (n, d)
        part : {"predictive", "signal", "noise"}
            The covariance of a new observation; or the posterior mean of
            W diag(aⱼ kⱼ(x, x)) Wᵀ, which is how the signal varies before the nodes
            are known; or that of W diag(σ_f²) Wᵀ + diag(σ_y²).
        """
        one_of(*_PARTS)(part, "part")
        covariance = self._covariance(self._read_inputs(X), part)
        return covariance * np.outer(self._units.scale, self._units.scale)

    def predict_correlation(self, X: ArrayLike, part: str = "predictive") -> Array:
        """Return the correlations of :meth:`predict_covariance`, as (n, D, D)."""
        return correlations(self.predict_covariance(X, part))

    def predict_nodes(self, X: ArrayLike) -> Array:
        """Return the posterior mean of f at each row, of shape (n, q).

        A node's sign is arbitrary, since its weights can flip with it.
        """
        batches = self._marginals(self._read_inputs(X))
        return np.concatenate([at.nodes.mean(axis=0) for at in batches])

    def predict_weights(self, X: ArrayLike) -> Array:
        """Return the posterior mean of W at each row, in Y's units, as (n, D, q)."""
        batches = self._marginals(self._read_inputs(X))
        weights = np.concatenate([at.weights.mean(axis=0) for at in batches])
        return weights * self._units.scale[:, None]

    def _draw_outputs(self, rng: Rng, X: Array, size: int) -> Array:
        return self._posterior.draw(rng, X, size)

    def _interval(self, X: Array, level: float) -> Array:
        """Given the nodes, each output is Gaussian. So mix over even draws of them."""
        (S, D, q), ends = self._posterior.shape, []
        z = fixed_whitened(self._density_seed, S, q, norm)[:, :, None, None]
        for _, at in self._posterior.batches(X, copies=z.shape[1]):
            f = at.nodes[:, None, :, None] + np.sqrt(at.node_variances)[:, None] * z
            means = np.sum(at.weights[:, None] * f, axis=-1)
            variances = np.sum(at.weight_variances * f**2, axis=-1)
            stds, shape = (
                np.sqrt(variances + self._posterior.hyper.noise),
                (S * z.shape[1], -1),
            )
            ends.append(
                mixture_interval(means.reshape(shape), stds.reshape(shape), level)
            )
        return np.hstack(ends).reshape(2, len(X), D)

    def _draw_posterior(self: Any, rng: Rng, n: int) -> Draws:
        """A row's own latent variable is its nodes' noise, which is integrated out."""
        (X, Y), hyper = self._training, self._posterior.hyper
        n_chains, S = (
            len(self._run.chains) if self._run else 1,
            self._posterior.shape[0],
        )
        n = min(n // n_chains * n_chains, S) if self._run else n
        weights = np.concatenate([at.weights.mean(0) for at in self._marginals(X)])
        inputs, scale = column_names(self), self._units.scale
        parameters: dict[str, Parameter] = {}
        for j, kernel in enumerate(hyper.node_kernels):
            prefix = f"node {j}: " if len(hyper.node_kernels) > 1 else "node "
            parameters |= kernel_parameters([kernel], inputs, prefix)
        parameters |= {
            **kernel_parameters([hyper.weight_kernel], inputs, "weight "),
            "node_variance": named([hyper.signal], node=None),
            "node_noise": named([np.sqrt(hyper.node_noise)], node=None),
            "noise": named([np.sqrt(hyper.noise) * scale], output=self.output_names_),
            "mean_weight": named(
                [weights.mean(0) * scale[:, None]], output=self.output_names_, node=None
            ),
        }

        def rows() -> Iterator[tuple[Array, Array]]:
            targets, roots = self._units.standardise(Y), np.sqrt(hyper.node_noise)
            marginals = self._posterior.marginals(X)
            smooth = np.maximum(marginals.node_variances - hyper.node_noise, 0)
            for s in np.arange(n) * S // n:
                f = rng.normal(marginals.nodes[s], np.sqrt(smooth))
                W = rng.normal(
                    marginals.weights[s], np.sqrt(marginals.weight_variances)
                )
                logs = low_rank_log_density(
                    targets - times(W, f), W * roots, hyper.noise
                )
                yield logs, rng.normal(times(W, rng.normal(f, roots)), hyper.noise**0.5)

        method = "" if self._run else "Variational Bayes, with these held at estimates."
        return Draws(parameters, self._in_units(rows()), n_chains, method)

    def _marginals(self, X: Array) -> Iterator[Marginals]:
        return (at for _, at in self._posterior.batches(X))

    def _moments(self, X: Array) -> tuple[Array, Array]:
        mean, variance = np.hstack([at.moments() for at in self._marginals(X)])
        return mean, variance + self._posterior.hyper.noise

    def _covariance(self, X: Array, part: str = "predictive") -> Array:
        hyper, D, covariances = self._posterior.hyper, len(self._units.scale), []
        if len(X) * D**2 > MAX_ENTRIES:
            raise ValueError(
                f"{len(X):,} covariances between {D:,} outputs are past the limit of "
                f"{MAX_ENTRIES:,} numbers. Ask for fewer rows, or use predict."
            )
        for rows, at in self._posterior.batches(X):
            if part == "signal":
                covariances.append(at.mixed(hyper.signal_at(X[rows])))
            else:
                noise = np.broadcast_to(hyper.node_noise, at.node_variances.shape)
                passed_on = at.mixed(noise) if part == "noise" else at.covariance()
                covariances.append(passed_on + np.diag(hyper.noise))
        return np.concatenate(covariances)

    def _log_density(self, X: Array, Y: Array) -> Array:
        n_components, _, n_nodes = self._posterior.shape
        whitened = fixed_whitened(self._density_seed, n_components, n_nodes)
        return np.concatenate(
            [
                log_density(at, self._posterior.hyper.noise, Y[rows], whitened)
                for rows, at in self._posterior.batches(X, copies=whitened.shape[1])
            ]
        )
