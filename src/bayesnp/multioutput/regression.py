"""Fitting and prediction for one Gaussian process over all the outputs."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from operator import attrgetter
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from bayesnp.base.fitting import SearchOptions, all_or_nothing
from bayesnp.base.numbers import read_numbers
from bayesnp.base.warning import warn
from bayesnp.base.workers import one_thread
from bayesnp.multioutput.estimator import MultiOutputModel
from bayesnp.multioutput.exact import ExactPosterior
from bayesnp.multioutput.integration import count_draws, draws
from bayesnp.multioutput.mixture import Mixture
from bayesnp.multioutput.prior import Prior
from bayesnp.multioutput.search import Conditioner, Objective, principal_mixing
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.numerics.gaussian import draw_jointly
from bayesnp.workflow.covariances import spreads
from bayesnp.workflow.draws import Draws, Parameter, describe_chain, named

# An exact fit holds up to five matrices of this side, at 0.8 GB each.
MAX_OBSERVATIONS = 10_000

_THREADED_OBSERVATIONS = 2000
# The search starts from the best of these, relative to the inputs' spread.
_STRETCHES = (1, 1 / 4, 1 / 16, 1 / 64)
_SIGNAL_SHARE = 0.8
# Intervals for the hyperparameters need a longer chain than predictions do. These are
# the most observed values for so many draws.
_LONG_CHAINS = {100: 1000, 240: 400, MAX_OBSERVATIONS**2: 100}


class JointRegression(SearchOptions, MultiOutputModel):
    """y_d(x) = f_d(x) + noise_d, with a joint Gaussian process prior on the f_d."""

    noise: ArrayLike | None
    optimize: bool
    hyperparameters: str
    max_iter: int

    standardize = True
    _is_dense = True
    _unknown_means = False

    @abstractmethod
    def _n_latent(self, Y: Array) -> int:
        """Count the latent functions."""

    @abstractmethod
    def _prior(self, X: Array, mixing: Array, stretch: float) -> Prior:
        """Return a prior to start from, for a ``mixing`` of shape (D, n_latent)."""

    @abstractmethod
    def _report(self, prior: Any) -> None:
        """Name the fitted prior's parts, in the data's units."""

    @abstractmethod
    def _scale_parameters(self, priors: list) -> dict[str, Parameter]:
        """Name the kernels' parameters, in draws of the prior."""

    @property
    def _is_plain(self) -> bool:
        return self.hyperparameters == "maximize"

    @property
    def _offset_variance(self) -> float:
        """The doubt about each standardised output's level, as a prior variance."""
        return 0.0 if self._is_plain or self._unknown_means else 1.0

    def _conditioner(self, X: Array, Y: Array, rng: Rng) -> Conditioner:
        """Return the inference to use, or refuse data that are too large."""
        if (size := np.count_nonzero(~np.isnan(Y))) > MAX_OBSERVATIONS:
            raise ValueError(
                f"Y has {size:,} observed values, past the limit of "
                f"{MAX_OBSERVATIONS:,} for an exact model. Use SparseConvolvedGP."
            )
        return partial(
            ExactPosterior,
            X=X,
            Y=Y,
            unknown_means=self._unknown_means,
            offset_variance=self._offset_variance,
        )

    @all_or_nothing
    def fit(self, X: ArrayLike, Y: ArrayLike) -> Self:
        """Learn from inputs X, of shape (n, d), and outputs Y, of shape (n, D).

        NaN marks an output that was not observed at a row.
        """
        X, Y = self._read_training(X, Y)
        counts = np.count_nonzero(~np.isnan(Y), axis=0)
        # On small matrices NumPy's and SciPy's threads get in each other's way.
        is_large = self._is_dense and counts.sum() > _THREADED_OBSERVATIONS
        with nullcontext() if is_large else one_thread():
            self._mixture, self.n_iter_ = self._learn(X, Y)
        best = self._mixture.best
        self.noise_ = best.noise * self._units.scale
        # A flat prior on a mean takes up one observation's units.
        log_units = (counts - self._unknown_means) @ np.log(self._units.scale)
        self.log_evidence_ = float(best.log_evidence - log_units)
        self._report(best.prior)
        if self.n_iter_ >= self.max_iter:
            message = f"The evidence had not settled by max_iter={self.max_iter} steps."
            warn(message, ConvergenceWarning)
        return self

    def _learn(self, X: Array, Y: Array) -> tuple[Mixture, int]:
        rng = np.random.default_rng(self.random_state)
        objective = self._objective(X, Y, rng)
        starts = [objective, *objective.restarts(rng, self.n_restarts)]
        found = max(
            (start.optimise(self.max_iter) for start in starts),
            key=lambda found: found.height,
        )
        n_draws = 0 if self._is_plain else count_draws(Y, found.n_iter, self.max_iter)
        points = draws(rng, objective, found.point, n_draws) if n_draws else []
        return Mixture(found.posterior, objective, found.point, points), found.n_iter

    def _objective(self, X: Array, Y: Array, rng: Rng) -> Objective:
        n_latent = self._n_latent(Y)
        given = read_noise(self.noise, self._units.scale)
        condition = self._conditioner(X, Y, rng)
        mixing = np.sqrt(_SIGNAL_SHARE) * principal_mixing(Y, n_latent)
        noise = np.sqrt(1 - np.square(mixing).sum(axis=1)) if given is None else given
        # A flat output would drive its noise to zero, and claim certainty. Draws of its
        # weights would make it wander.
        varies = np.nanmax(Y, axis=0) > np.nanmin(Y, axis=0)

        stretches = _STRETCHES if self.optimize else _STRETCHES[:1]
        first = max(
            (self._prior(X, mixing, stretch) for stretch in stretches),
            key=lambda prior: condition(prior, noise).log_evidence,
        )
        objective = Objective.of(
            condition,
            first,
            noise,
            learn_kernels=self.optimize,
            learn_weights=varies | self._is_plain,
            learn_noise=varies & (given is None),
        )
        if self._is_plain:
            return objective
        centre, widths = self._prior(X, mixing, 1.0).hyperprior(X)
        return objective.with_hyperprior(centre, widths, n_latent)

    def _moments(self, X: Array) -> tuple[Array, Array]:
        return self._mixture.moments(X)

    def _covariance(self, X: Array) -> Array:
        return self._mixture.joint_moments(X)[1]

    def _log_density(self, X: Array, Y: Array) -> Array:
        return self._mixture.log_density(X, Y)

    def _interval(self, X: Array, level: float) -> Array:
        return self._mixture.interval(X, level)

    def _draw_outputs(self, rng: Rng, X: Array, size: int) -> Array:
        return self._mixture.draw(rng, X, size)

    def _draw_posterior(self, rng: Rng, n: int) -> Draws:
        """A row's own f is integrated out: its density is given all the other rows."""
        objective, mode, points = attrgetter("objective", "mode", "points")(
            self._mixture
        )
        (X, Y), scale, names = self._training, self._units.scale, self.output_names_
        visits, method = [(n, mode)], "The hyperparameters are held at their mode."
        if points:
            size = np.count_nonzero(~np.isnan(Y))
            n = min(n, max(k for most, k in _LONG_CHAINS.items() if size <= most))
            visits = [(round(n * w), x) for w, x in draws(rng, objective, mode, n)]
        drawn = np.array(
            [x for count, x in visits for _ in range(count if points else 1)]
        )
        priors = [objective.prior.at(x[: -len(scale)]) for x in drawn]
        signal = np.array(
            [
                each.at_rows(X[:1]).reshape(-1, len(scale), len(scale))[0]
                for each in priors
            ]
        )
        parameters = self._scale_parameters(priors)
        parameters |= spreads(signal * np.outer(scale, scale), names, "signal_")
        parameters["noise"] = named(
            scale * np.exp(drawn[:, -len(scale) :]), output=names
        )
        if points:
            method = describe_chain(parameters, n, "Hamiltonian Monte Carlo")

        def rows() -> Iterator[tuple[Array, Array]]:
            seen, logs = ~np.isnan(Y), np.zeros(len(Y))
            for count, point in visits:
                posterior = objective.posterior(point)
                logs[seen.any(axis=1)] = posterior.leave_one_out(seen[seen.any(axis=1)])
                mean, covariance = Mixture(
                    posterior, objective, point, []
                ).joint_moments(X)
                yield from (
                    (logs, mean + x) for x in draw_jointly(rng, covariance, count)
                )

        return Draws(parameters, self._in_units(rows()), method=method)


def read_noise(noise: ArrayLike | None, scale: Array) -> Array | None:
    """Return the ``noise`` option for each standardised output, if it is given."""
    if noise is None:
        return None
    values = read_numbers(noise, "noise")
    if values.shape not in [(), scale.shape] or (values <= 0).any():
        raise ValueError(
            "noise must be None, a positive number, or one for each of the "
            f"{len(scale)} outputs, not {noise!r}."
        )
    return values / scale
