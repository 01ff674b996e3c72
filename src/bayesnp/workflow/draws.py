"""What a model hands to the workflow: its data, and draws from its posterior."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bayesnp.base.mixed import Levels
from bayesnp.inference.chains.run import Run
from bayesnp.inference.chains.sampler import Quantities
from bayesnp.numerics.arrays import Array


class Observed(NamedTuple):
    """What the likelihood is of, in the data's units, with NaN for a gap."""

    #: The argument of ``fit`` that held it: "X", "y" or "Y".
    name: str
    values: Array  # (n,) or (n, D)
    columns: Sequence = ()
    #: The labels of any column that holds codes. A vector is column 0.
    levels: Levels = {}  # noqa: RUF012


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


def kept_draws(run: Run, most: int) -> list[Quantities]:
    """Return evenly spaced kept draws, chain after chain, each with its trace."""
    trace, times, n_chains = run.trace(), [*run.kept], len(run.chains)
    each = min(len(times), max(most // n_chains, 1))
    chosen = [times[i * len(times) // each] for i in range(each)]
    return [
        {name: x[chain, t] for name, x in trace.items()} | run.kept[t][chain]
        for chain in range(n_chains)
        for t in chosen
    ]


def scalars(draws: Sequence[Quantities], *names: str) -> dict[str, Parameter]:
    """Return some of the draws' numbers as parameters."""
    return {name: named([each[name] for each in draws]) for name in names}
