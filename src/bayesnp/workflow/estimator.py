"""The methods of the workflow, written once from two that each model supplies."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from bayesnp.base.options import read_count, read_real
from bayesnp.base.workers import one_thread
from bayesnp.inference.chains.diagnostics import describe_agreement
from bayesnp.numerics.arrays import Rng, Seed
from bayesnp.workflow.draws import Draws, Observed
from bayesnp.workflow.export import as_dataset, as_tree
from bayesnp.workflow.summary import Summary, tabulate

if TYPE_CHECKING:
    import xarray as xr

N_DRAWS = 1000
# ArviZ's tail fit needs the first, and an export holds at most so many values.
_LEAST_DRAWS, _MOST_VALUES = 100, 10**8
_MOST_SAMPLES = 10**7


class Workflow:
    """Summaries, named draws and an export. Each gives the same answer every time."""

    #: Set by ``all_or_nothing``.
    _faults: tuple[str, ...] = ()

    def summary(self, level: float = 0.95) -> Summary:
        """Return what the model learnt, with intervals, and whether it converged."""
        level = read_real(level, "level", 0, 1, "()")
        draws = self._fixed_draws(N_DRAWS)
        n, *width = self._observed().values.shape
        size = f"{n:,} rows" + (f" of {width[0]:,} columns" if width > [1] else "")
        return Summary(
            f"{type(self).__name__}, fitted to {size}",
            tabulate(draws.parameters, level),
            level,
            draws.method or _describe_chains(self),
            self._faults,
        )

    def parameter_draws(self) -> "xr.Dataset":
        """Return up to 1,000 draws of the parameters that :meth:`summary` lists.

        They are over (chain, draw), with labelled axes, and in the data's units.
        """
        draws = self._fixed_draws(N_DRAWS)
        return as_dataset(draws.parameters, draws.n_chains)

    def to_arviz(self) -> "xr.DataTree":
        """Return the fit as ArviZ takes it, for ``loo``, ``compare`` and its plots.

        The groups are ``posterior``, ``log_likelihood``, ``posterior_predictive`` and
        ``observed_data``: see :ref:`the workflow <workflow-export>`. The data may hold
        up to a million values.
        """
        check_is_fitted(self)
        observed, name = self._observed(), type(self).__name__
        if (most := _MOST_VALUES // observed.values.size) < _LEAST_DRAWS:
            raise ValueError(
                f"The data have {observed.values.size:,} values, past the limit of "
                f"{_MOST_VALUES // _LEAST_DRAWS:,} for an export. Compare "
                "models by their scores on rows that you hold out."
            )
        if not (draws := self._fixed_draws(min(most, N_DRAWS))).is_posterior:
            raise ValueError(
                f"This {name} has estimates and no posterior, so leaving a row out "
                "would not undo its influence. Compare scores on held-out rows."
            )
        with one_thread():
            return as_tree(np.random.default_rng(1), observed, draws)

    def _observed(self) -> Observed:
        """Return the training data that the likelihood is of."""
        raise NotImplementedError

    def _draw_posterior(self, rng: Rng, n: int) -> Draws:
        """Return n draws, or as many fewer as there are. The rest must not change."""
        raise NotImplementedError

    def _fixed_draws(self, n: int) -> Draws:
        check_is_fitted(self)
        with one_thread():
            return self._draw_posterior(np.random.default_rng(0), n)

    def _no_prior(self, needs: str = "") -> NotFittedError:
        how = f"To draw from its prior, give {needs}." if needs else ""
        return NotFittedError(
            f"This {type(self).__name__} is not fitted, and its prior takes its units "
            f"from the data. Call fit first. {how}".strip()
        )


class Generative(Workflow):
    """A model of whole rows."""

    def sample(self, n_samples: int = 1, random_state: Seed = None) -> Any:
        """Draw the parameters once, and then a new data set of so many rows.

        They come from the posterior or, before ``fit``, from a prior that the options
        give in full. The rows are a DataFrame if X was one. Mixtures and hidden Markov
        models return them with each row's cluster or state, as a pair.
        """
        n = read_count(n_samples, "n_samples", 1, _MOST_SAMPLES)
        simulate = self._simulate if _is_fitted(self) else self._simulate_prior
        return simulate(np.random.default_rng(random_state), n)

    def _simulate(self, rng: Rng, n: int) -> Any:
        raise NotImplementedError

    def _simulate_prior(self, rng: Rng, n: int) -> Any:
        raise self._no_prior()


class Conditional(Workflow):
    """A model of targets, given inputs."""

    def sample_y(
        self, X: ArrayLike, n_samples: int = 1, random_state: Seed = None
    ) -> NDArray:
        """Draw new targets at the rows of X, with the samples along the last axis.

        Each sample draws the parameters once, from the posterior or, before ``fit``,
        from a prior that the options give in full.
        """
        n = read_count(n_samples, "n_samples", 1, _MOST_SAMPLES)
        simulate = self._simulate_y if _is_fitted(self) else self._simulate_prior_y
        with one_thread():
            return np.moveaxis(
                simulate(np.random.default_rng(random_state), X, n), 0, -1
            )

    def _simulate_y(self, rng: Rng, X: ArrayLike, n: int) -> NDArray:
        """Return n samples, along the first axis."""
        raise NotImplementedError

    def _simulate_prior_y(self, rng: Rng, X: ArrayLike, n: int) -> NDArray:
        raise self._no_prior()


def _is_fitted(model: object) -> bool:
    return any(name.endswith("_") for name in vars(model))


def _describe_chains(model: Any) -> str:
    return describe_agreement(
        model.diagnostics(), model.n_draws_, len(model._run.chains)
    )
