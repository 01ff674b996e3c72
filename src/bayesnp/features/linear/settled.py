"""When the chains disagree on the features, they may still agree on the table."""

import numpy as np

from bayesnp.inference.chains.diagnostics import MAX_R_HAT, find_fault
from bayesnp.inference.chains.run import Run
from bayesnp.numerics.arrays import Array

_LEAST_SHARE = 0.95


def what_has_settled(run: Run) -> str | None:
    """Say whether ``reconstruction_`` can be used, if several chains disagree."""
    if len(run.chains) < 2 or run.n_draws < 4 or not find_fault(run.trace()):
        return None
    means, squares = (
        np.array([chain.sums[name] for chain in run.chains]) / run.n_draws
        for name in ("fitted", "fitted_squared")
    )
    share = np.mean(r_hats(means, squares, run.n_draws) <= MAX_R_HAT)
    found = (
        f"R-hat is under {MAX_R_HAT} for {np.floor(100 * share):.0f}% of its entries"
    )
    if share < _LEAST_SHARE:
        return (
            f"Neither the features nor reconstruction_ have settled: {found}. It "
            "averages the chains, so raise n_chains as well as calling sample_more."
        )
    return (
        f"reconstruction_ has settled, and can be used: {found}. How it divides into "
        "features and noise has not. Read assignments_ and components_ as one "
        "explanation among many, and call sample_more before you rely on the number "
        "of features or on noise_."
    )


def r_hats(means: Array, squares: Array, n_draws: int) -> Array:
    """Return Gelman and Rubin's R-hat, from each chain's mean and mean square."""
    within = np.maximum((squares - means**2).mean(axis=0), np.finfo(float).eps)
    between = means.var(axis=0, ddof=1)
    return np.sqrt((n_draws - 1) / n_draws * (1 + between / within))
