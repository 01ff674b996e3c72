"""What a model hands to the workflow: its data, and draws from its posterior."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bayesnp.base.mixed import Levels
from bayesnp.inference.chains.diagnostics import summarise
from bayesnp.inference.chains.run import Run
from bayesnp.inference.chains.sampler import Quantities
from bayesnp.numerics.arrays import Array, Mask, Rng

_ROUGH = 50
MAXIMUM_LIKELIHOOD = "Estimates by maximum likelihood, which gives no intervals."
VARIATIONAL = (
    "Draws from a variational posterior, whose intervals tend to be too narrow."
)


class Observed(NamedTuple):
    """What the likelihood is of, in the data's units, with NaN for a gap."""

    #: The argument of ``fit`` that held it: "X", "y" or "Y".
    name: str
    values: Array  # (n,) or (n, D)
    columns: Sequence = ()
    #: The labels of any column that holds codes. A vector is column 0.
    levels: Levels = {}  # noqa: RUF012
    #: The wild values that the fit took as missing, in a shape that broadcasts.
    set_aside: Mask | bool = False

    def scored(self) -> Array:
        """Return the table with gaps where a model's own density says nothing useful.

        Those are the values set aside, and any column that holds just one, to which
        each model would give another, arbitrary density.
        """
        X = np.where(self.set_aside, np.nan, self.values)
        is_constant = np.fmin.reduce(X) == np.fmax.reduce(X)
        return np.where(is_constant & ~is_constant.all(), np.nan, X)


class Parameter(NamedTuple):
    """Draws along a first axis, or one estimate, and the other axes' labels."""

    draws: NDArray
    axes: Mapping[str, Sequence]


def named(draws: ArrayLike, **axes: Any) -> Parameter:
    """Name each axis after the first. An axis that is given as None is numbered."""
    values = np.asarray(draws)
    sizes = zip(axes.items(), values.shape[1:], strict=True)
    return Parameter(
        values, {k: range(n) if labels is None else labels for (k, labels), n in sizes}
    )


class Draws(NamedTuple):
    """Draws from a posterior, chain after chain.

    Attributes
    ----------
    parameters : dict
        What people ask about, finite, in the data's units, and meaning the same in
        every draw. One that is held at an estimate has a first axis of length 1.
    rows : iterable of (log likelihood, replicate)
        For each draw, each training row's log density with its own latent variables
        integrated out, of shape (n,), and new data in the shape of the observed. It
        should be lazy, since a summary does not read it.
    method : str
        Where the draws came from, as a sentence, if not from the model's chains.
    is_posterior : bool
        False for a fit that has only estimates. Its log likelihoods are not read.
    """

    parameters: dict[str, Parameter]
    rows: Iterable[tuple[Any, Array]]
    n_chains: int = 1
    method: str = ""
    is_posterior: bool = True

    @classmethod
    def of_estimates(
        cls, parameters: dict[str, Parameter], replicates: Iterable[Array], method: str
    ) -> Self:
        """Return those of a fit that has no posterior over its parameters."""
        rows = ((None, each) for each in replicates)
        return cls(parameters, rows, method=method, is_posterior=False)


def kept_draws(run: Run, most: int = sys.maxsize) -> list[Quantities]:
    """Return evenly spaced kept draws, chain after chain, each with its trace."""
    trace, times, n_chains = run.trace(), [*run.kept], len(run.chains)
    each = min(len(times), max(most // n_chains, 1))
    chosen = [times[i * len(times) // each] for i in range(each)]
    return [
        {name: x[chain, t] for name, x in trace.items()} | run.kept[t][chain]
        for chain in range(n_chains)
        for t in chosen
    ]


def any_draw(rng: Rng, run: Run) -> Quantities:
    """Return one of them, at random."""
    draws = kept_draws(run)
    return draws[rng.integers(len(draws))]


def scalars(draws: Sequence[Quantities], *names: str) -> dict[str, Parameter]:
    """Return some of the draws' numbers as parameters."""
    return {name: named([each[name] for each in draws]) for name in names}


def describe_chain(parameters: dict[str, Parameter], n: int, how: str) -> str:
    """Say how n draws of some hyperparameters were made, and what they are worth."""
    drawn = {name: x.draws[None] for name, x in parameters.items() if len(x.draws) > 1}
    size = summarise(drawn)["ess_bulk"].min()
    worth = f" Their least effective size is {size:.0f}" if size > 0 else ""
    rough = ", so the intervals are only rough" * bool(size < _ROUGH)
    return (
        f"{n} draws of the hyperparameters, by {how}.{worth}{rough}{'.' * bool(worth)}"
    )
