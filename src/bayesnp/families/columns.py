"""Giving each of a table's columns a family, and gathering them into blocks."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayesnp.base.mixed import Levels, check_no_identifiers, find_levels, holds_labels
from bayesnp.base.options import one_of
from bayesnp.families import choice
from bayesnp.families.base import Family, Options, Parameters
from bayesnp.numerics.arrays import Array, Indices, Rng

#: The family of a column whose values are labels, and not symbols from 0 to V − 1.
LABELS = "labels"
#: The families that are joint over their columns. A table has at most one, first.
JOINT = ("gaussian", "student", "autoregressive")

#: None for each column's own, one family for all, or a mapping from some columns.
FamilyOption = str | Mapping[Any, str] | None
#: Some columns, their family, and a θ for each of some groups or rows.
Block = tuple[Indices, Family, Parameters]


def column_families(
    table: pd.DataFrame, family: FamilyOption, option: str, choices: Collection[str]
) -> tuple[list[str], Levels]:
    """Return each column's family, as the option or its dtype says, and any labels."""
    columns, named = list(table.columns), family if isinstance(family, Mapping) else {}
    if strangers := [name for name in named if name not in columns]:
        raise ValueError(f"{option} names {strangers}, but X's columns are {columns}.")
    common = None if isinstance(family, Mapping) else family
    for asked in named.values() if common is None else [common]:
        one_of(*choices)(asked, option)
    names, chosen = [], []
    for d, (label, column) in enumerate(table.items()):
        name = named.get(label) or common
        has_labels = holds_labels(column) or label in named
        is_labels = has_labels and name in (None, "categorical")
        names.append(LABELS if is_labels else name or "gaussian")
        # The user chose a column that is named, or whose categories count as numbers.
        if label in named or (column.dtype == "category" and not is_labels):
            chosen.append(d)
    check_no_identifiers(table, chosen)
    return names, find_levels(table, [d for d, x in enumerate(names) if x == LABELS])


def gather(names: list[str], prior: Any, option: str) -> list[tuple[str, Indices, Any]]:
    """Return each block's family, its columns, and the prior if that is for it."""
    kinds = sorted({*names}, key=lambda name: (name not in JOINT, name))
    if len(kinds) > 1 and kinds[1] in JOINT:
        raise ValueError(
            f"{option} has both {kinds[0]!r} and {kinds[1]!r} columns, but they are "
            "modelled jointly. Give them all one of the two."
        )
    takers = [
        name for name in kinds if name != LABELS and choice.takes_prior(name, prior)
    ]
    if prior is not None and not takers:
        if kinds[0] == LABELS:
            raise ValueError("prior is not for labels, and X has no other columns.")
        choice.check_family(kinds[0], option, prior)
    return [
        (
            kind,
            np.flatnonzero(np.array(names) == kind),
            prior if kind in takers else None,
        )
        for kind in kinds
    ]


def profiles(
    blocks: Iterable[tuple[Indices, Array]], names: list, levels: Levels
) -> pd.DataFrame:
    """Set each block's means side by side, with a column for each label or symbol."""
    tables = {}
    for columns, block in blocks:
        for column, means in zip(columns, block.swapaxes(0, 1), strict=True):
            if means.ndim == 1:
                tables[column] = pd.DataFrame({names[column]: means})
            else:
                labels = levels.get(column, range(means.shape[1]))
                titles = [f"{names[column]}={label}" for label in labels]
                tables[column] = pd.DataFrame(means[:, : len(titles)], columns=titles)
    return pd.concat([tables[d] for d in sorted(tables)], axis=1)


def simulate_rows(
    rng: Rng, blocks: Iterable[Block], past: Array, levels: Levels
) -> Array:
    """Draw a row from each θ, after ``past``, of shape (n, lags, D).

    A column that is in ``levels`` gets only those labels, and never a new one.
    """
    X = np.empty(past.shape[::2])
    for columns, family, (constants, logs) in blocks:
        for place, column in enumerate(columns):
            if column in levels:
                logs = logs.copy()
                logs[:, place, len(levels[column]) :] = -np.inf
        theta = Parameters(constants, logs)
        X[:, columns] = family.simulate(rng, theta, past[:, :, columns])
    return X


def given_family(name: Any, prior: Any, options: Options) -> tuple[Family, int] | None:
    """Return the family that a name and a prior define with no data, and its width."""
    name = "gaussian" if name is None else name
    if not (isinstance(name, str) and name in choice.FAMILIES):
        return None
    if not choice.takes_prior(name, prior):
        return None
    row = np.atleast_2d(prior.mean if name in JOINT else 0.0).astype(float)
    return choice.family_for(name, row, prior, options), row.shape[1]
