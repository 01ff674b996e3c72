"""When the chains disagree on the features, they may still agree on the predictions."""

from collections.abc import Iterable

import numpy as np

from bayesnp.inference.chains.diagnostics import MAX_R_HAT, find_fault
from bayesnp.inference.chains.run import Run
from bayesnp.inference.chains.sampler import Quantities
from bayesnp.numerics.arrays import Array

_LEAST_SHARE = 0.95


def moments(fitted: Array) -> Quantities:
    """Return what a sampler should average, for its predictions to be judged."""
    return {"fitted": fitted, "fitted_squared": fitted**2}


def what_has_settled(
    run: Run, predictions: str, features: str, means: Iterable[Quantities] = ()
) -> str | None:
    """Say whether the predictions can be used, if several chains disagree.

    The two strings name the results that do not depend on the features, and those that
    do. ``means`` has each chain's mean :func:`moments`, if the run did not sum them.
    """
    if len(run.chains) < 2 or run.n_draws < 4 or not find_fault(run.trace()):
        return None
    each = list(means) or [
        {name: total / run.n_draws for name, total in chain.sums.items()}
        for chain in run.chains
    ]
    first, second = (
        np.array([own[name] for own in each]) for name in ("fitted", "fitted_squared")
    )
    values = r_hats(first, second, run.n_draws)
    share = np.mean(values <= MAX_R_HAT)
    found = (
        f"R-hat is under {MAX_R_HAT} for {np.floor(100 * share):.0f}% of its entries"
    )
    if share < _LEAST_SHARE:
        # With R² ≈ 1 + between / within, the mean of the chains errs by this much.
        error = np.sqrt(np.mean(1 - np.maximum(values, 1) ** -2.0) / len(each))
        return (
            f"Neither the features nor {predictions} have settled: {found}. It "
            f"averages the chains, which leaves an error of about {error:.2f} of an "
            "entry's posterior standard deviation. To reduce that, raise n_chains as "
            f"well as calling sample_more. Read {features} as one explanation among "
            "many."
        )
    return (
        f"{predictions} has settled, and can be used: {found}. How it divides into "
        f"features and noise has not. Read {features} as one explanation among many, "
        "and call sample_more before you rely on the number of features or the noise."
    )


def r_hats(means: Array, squares: Array, n_draws: int) -> Array:
    """Return Gelman and Rubin's R-hat, from each chain's mean and mean square."""
    within = np.maximum((squares - means**2).mean(axis=0), np.finfo(float).eps)
    between = means.var(axis=0, ddof=1)
    return np.sqrt((n_draws - 1) / n_draws * (1 + between / within))
