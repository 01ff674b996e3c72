"""Independent columns of zeros and ones, as two symbols."""

from typing import Any

from bayesnp.families.base import Options
from bayesnp.families.categorical import Categorical
from bayesnp.numerics.arrays import Array

PRIORS, IS_COLLAPSIBLE = ("BetaBernoulli",), True


def for_data(X: Array, prior: Any, options: Options) -> Categorical:
    """By default, zeros and ones are equally likely."""
    counts = [prior.b, prior.a] if prior else [options.pseudo_count] * 2
    return Categorical.of(counts, X.shape[1], is_binary=True)
