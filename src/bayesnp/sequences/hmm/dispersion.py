"""Noticing counts that vary too much for Poisson states, which would cut them up."""

import numpy as np

from bayesnp.base.warning import warn
from bayesnp.families.base import Options
from bayesnp.numerics.arrays import Array, Mask
from bayesnp.sequences.hmm.emissions import Emissions
from bayesnp.sequences.hmm.search import MOST_STATES, best_states
from bayesnp.sequences.hmm.variational import Series

# Two counts of one rate differ by more than √(3.84 × their sum) one time in twenty.
_FAR, _TOO_OFTEN = 3.84, 0.1
_CLEAR_GAIN = 5.0


def check_dispersion(X: Array, first: Mask, names: list[str], options: Options) -> None:
    """Warn if the negative binomial has clearly more evidence than the Poisson.

    Neighbours that differ widely only prompt the comparison, as states may be brief.
    """
    counts = X[:, np.equal(names, "poisson")]
    is_far = np.diff(counts, axis=0) ** 2 > _FAR * (counts[1:] + counts[:-1])
    if not (is_far.sum(axis=0) > _TOO_OFTEN * np.sum(counts > 0, axis=0)).any():
        return
    bounds = []
    for kind in "poisson", "negative_binomial":
        emissions = Emissions(
            X, [x.replace("poisson", kind) for x in names], None, options
        )
        series, rng = (
            Series(emissions.encode(X, first), first),
            np.random.default_rng(0),
        )
        family = emissions.family(series.rows)
        bounds.append(best_states(rng, family, series, MOST_STATES)[0])
    if (gain := bounds[1] - bounds[0]) > _CLEAR_GAIN:
        warn(
            "The counts vary too much for 'poisson', and noise becomes states. "
            f"Use 'negative_binomial', whose log evidence is about {gain:,.0f} higher."
        )
