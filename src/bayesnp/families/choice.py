"""From a family's name, and any prior, to the family for some training rows."""

from typing import Any

from bayesnp import families
from bayesnp.base.options import modules_with, one_of
from bayesnp.families.base import Family, Options
from bayesnp.numerics.arrays import Array

#: The module of each family, by name.
FAMILIES = modules_with(families, "PRIORS")
COLLAPSIBLE = [name for name, each in FAMILIES.items() if each.IS_COLLAPSIBLE]


def takes_prior(name: str, prior: Any) -> bool:
    """Say whether this is a prior for the family."""
    return any(kind.__name__ in FAMILIES[name].PRIORS for kind in type(prior).mro())


def check_family(name: str, option: str, prior: Any, choices: Any = FAMILIES) -> None:
    """Refuse an unknown family, or a prior of the wrong kind for it."""
    one_of(*choices)(name, option)
    kinds = FAMILIES[name].PRIORS
    if prior is not None and not takes_prior(name, prior):
        raise TypeError(
            f"With {option}={name!r}, prior must be None or a {' or '.join(kinds)}, "
            f"not {type(prior).__name__}."
        )


def family_for(name: str, X: Array, prior: Any, options: Options) -> Family:
    """Return the family, with any default prior set from X, which may have gaps."""
    family = FAMILIES[name].for_data(X, prior, options)
    family.check(X)
    return family
