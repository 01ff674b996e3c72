"""The checks that every process makes on what it is given."""

from functools import partial
from typing import Any

import numpy as np
from scipy import stats

from bayesnp.base import options
from bayesnp.base.numbers import read_vector
from bayesnp.base.options import read_real

MAX_NUMBERS = 10**8
read_count = partial(options.read_count, most=MAX_NUMBERS)


def store_number(process: Any, name: str, above: float = 0.0) -> None:
    """Replace a frozen field by a float, or refuse it."""
    value = read_real(getattr(process, name), name, above, ends="()")
    object.__setattr__(process, name, value)


def store_vector(process: Any, name: str) -> None:
    """Replace a frozen field by a read-only copy of it, or refuse it."""
    vector = read_vector(getattr(process, name), name)
    vector.flags.writeable = False
    object.__setattr__(process, name, vector)


def store_discount_and_concentration(process: Any) -> None:
    """Require 0 ≤ discount < 1 and concentration > −discount."""
    store_number(process, "discount", above=-np.inf)
    read_real(process.discount, "discount", 0, 1, "[)")
    store_number(process, "concentration", above=0 - process.discount)


def check_base(base: Any, *, continuous: bool = False) -> None:
    """Require one frozen SciPy distribution on the real line."""
    kinds = stats.rv_continuous | stats.rv_discrete
    if not isinstance(family := getattr(base, "dist", None), kinds):
        raise ValueError(
            "base must be a frozen SciPy distribution of one variable, such as "
            f"scipy.stats.norm(0, 1), not {type(base).__name__}."
        )
    if continuous and not isinstance(family, stats.rv_continuous):
        raise ValueError(f"base must be continuous, and {family.name} is not.")
    if np.ndim(median := base.median()) or not np.isfinite(median):
        raise ValueError("base must have one valid number for each parameter.")


def check_size(n_numbers: float, remedy: str) -> None:
    """Refuse a draw too large to hold, before it is made."""
    if not n_numbers <= MAX_NUMBERS:
        raise ValueError(
            f"This needs about {n_numbers:.2g} numbers, and the limit is "
            f"{MAX_NUMBERS:.0e}. {remedy}"
        )
