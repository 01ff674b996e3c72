"""A table as blocks of columns, each with one family and the hyperprior of its prior.

Within a cluster the blocks are independent. A row may also be an outlier, which is in
no cluster, and has a fixed density with heavy tails.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from bayesnp.base.ties import LEAST_NOISE, jitter
from bayesnp.families import categorical, gaussian
from bayesnp.families.base import Family, Options
from bayesnp.families.categorical import Categorical
from bayesnp.families.choice import family_for
from bayesnp.families.columns import LABELS, gather
from bayesnp.families.expectation import log_predictives
from bayesnp.families.gaussian_hyperprior import GaussianHyperprior
from bayesnp.families.hyperpriors import Fixed, Hyperprior, Strengths, build_family
from bayesnp.families.loops import empty_statistics
from bayesnp.numerics.arrays import Array
from bayesnp.numerics.batches import row_batches

_FIRST_DOF = 8.0


class Data(NamedTuple):
    """Each block's encoded rows, and each row's log density as an outlier, if any."""

    parts: list[Array]
    backgrounds: Array | None

    @property
    def n_rows(self) -> int:
        return len(self.parts[0])

    def take(self, index: Any) -> Self:
        """Return some of the rows."""
        backgrounds = None if self.backgrounds is None else self.backgrounds[index]
        return type(self)([rows[index] for rows in self.parts], backgrounds)

    def augmented(self, fills: Array, scales: Array) -> Self:
        """Return the rows with the first block's gaps filled, and then times √w."""
        first, *others = self.parts
        first = first.copy()
        first[np.isnan(first)] = fills
        first *= np.sqrt(scales, dtype=float)[:, None]
        return self._replace(parts=[first, *others])


class Blocks:
    """The blocks for some training rows. Any Gaussian one is first.

    Attributes
    ----------
    columns, hyperpriors : list
        Each block's.
    start : ndarray
        All their first hyperparameters, end to end.
    constants : ndarray
        The value of each column that has only one, and otherwise NaN.
    dof, learns_dof
        The degrees of freedom of the Gaussian block's noise, and whether that is a
        start.
    """

    def __init__(
        self, X: Array, names: list[str], prior: Any, dof: float | None
    ) -> None:
        blocks = gather(names, prior, "family")
        self.columns = [columns for _, columns, _ in blocks]
        self.hyperpriors = [
            _hyperprior(name, X[:, columns], own) for name, columns, own in blocks
        ]
        self.constants = np.where(
            np.nanmin(X, 0) == (top := np.nanmax(X, 0)), top, np.nan
        )
        self.start = np.concatenate([each.start for each in self.hyperpriors])
        self._families = self.families(self.start)
        self.learns_dof = dof is None and isinstance(
            self.hyperpriors[0], GaussianHyperprior
        )
        self.n_gaussian = names.count("gaussian")
        self.dof = (
            _FIRST_DOF
            if self.learns_dof
            else float((self.n_gaussian and dof) or math.inf)
        )

    def split(self, h: Array) -> list[tuple[Hyperprior, Array]]:
        """Pair each hyperprior with a view of its own hyperparameters."""
        pairs, start = [], 0
        for each in self.hyperpriors:
            pairs.append((each, h[start : (start := start + len(each.start))]))
        return pairs

    def families(self, h: Array) -> list[Family]:
        """Return each block's family, given all the hyperparameters."""
        return [build_family(*pair) for pair in self.split(h)]

    def encode(self, X: Array) -> tuple[Data, Array]:
        """Return the rows, and what each one's log density lacks if it was clipped."""
        parts, tails, logs = [], np.zeros(len(X)), []
        for b, (columns, family) in enumerate(
            zip(self.columns, self._families, strict=True)
        ):
            family.check(own := X[:, columns])
            parts.append(_in_batches(family.encode, own))
            tails += _in_batches(family.log_tail, own)
            has_tails = self.hyperpriors[b].log_background(own[:1]) is not None
            logs.append(
                _in_batches(self.hyperpriors[b].log_background, own)
                if has_tails
                else None
            )
        if all(log is None for log in logs):
            return Data(parts, None), tails
        total = -tails
        for log, family, rows in zip(logs, self._families, parts, strict=True):
            empty = empty_statistics(family, 1)
            total += log_predictives(family, empty, rows)[0] if log is None else log
        return Data(parts, total), tails

    def encode_training(self, X: Array) -> Data:
        """Encode them, and spread out ties, onto which a learnt prior could shrink."""
        data, hyperprior = self.encode(X)[0], self.hyperpriors[0]
        if isinstance(hyperprior, GaussianHyperprior):
            values = data.parts[0][:, 1:]
            values += jitter(values / hyperprior.scale, LEAST_NOISE) * hyperprior.scale
        return data


def _hyperprior(name: str, X: Array, prior: Any) -> Hyperprior:
    family: Any
    if name == LABELS:
        family = categorical.for_labels(X)
    elif name != "gaussian":
        family = family_for(name, X, prior, Options())
        if isinstance(family, Categorical) and prior is None:
            family = family.centred(X)
    elif prior is None:
        gaussian.check_width(X.shape[1])
        return GaussianHyperprior.of(X)
    else:
        family = family_for(name, X, prior, Options())
    family = family.with_gaps() if isinstance(family, Categorical) else family
    if prior is None:
        return Strengths(family, np.zeros(X.shape[1]))
    return Fixed(family, np.zeros(0))


def _in_batches(function: Callable, X: Array) -> Array:
    """Apply it to a few rows at a time, to keep its temporary arrays small."""
    return np.concatenate(
        [function(X[b]) for b in row_batches(len(X), X.shape[1], 2**16)]
    )
