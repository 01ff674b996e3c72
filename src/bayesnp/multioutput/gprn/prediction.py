"""What a fitted network says about new inputs, however it was fitted."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from bayesnp.base.options import one_of, read_count
from bayesnp.base.workers import one_thread
from bayesnp.multioutput.estimator import MultiOutputModel
from bayesnp.multioutput.gprn.density import fixed_whitened, log_density
from bayesnp.multioutput.gprn.observations import MAX_ENTRIES, MAX_ROWS
from bayesnp.multioutput.gprn.posterior import Marginals, Posterior
from bayesnp.numerics.arrays import Array, Seed
from bayesnp.numerics.gaussian import correlations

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
            W diag(aⱼ k_f(x, x)) Wᵀ, which is how the signal varies before the nodes
            are known; or that of W diag(σ_f²) Wᵀ + σ_y² I.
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

    def sample_y(
        self, X: ArrayLike, n_samples: int = 1, random_state: Seed = None
    ) -> Array:
        """Draw new observations jointly at the rows, in shape (n, D, n_samples).

        If Y was a vector at ``fit``, the shape is (n, n_samples).
        """
        read_count(n_samples, "n_samples")
        X, rng = self._read_inputs(X), np.random.default_rng(random_state)
        if len(X) > MAX_ROWS:
            raise ValueError(
                f"X has {len(X):,} rows, past the limit of {MAX_ROWS:,} for joint "
                "draws. Draw at fewer rows, or use predict."
            )
        with one_thread():
            draws = self._posterior.draw(rng, X, n_samples)
        draws = np.moveaxis(self._units.restore(draws), 0, -1)
        return draws[:, 0] if self._is_vector else draws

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
                variances = np.outer(hyper.node_kernel.diag(X[rows]), hyper.signal)
                covariances.append(at.mixed(variances))
            else:
                noise = np.broadcast_to(hyper.node_noise, at.node_variances.shape)
                passed_on = at.mixed(noise) if part == "noise" else at.covariance()
                covariances.append(passed_on + hyper.noise * np.eye(D))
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
