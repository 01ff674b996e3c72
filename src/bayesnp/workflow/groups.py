"""Clusters and states: following them from draw to draw, and naming what they emit."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from bayesnp.base.mixed import Levels
from bayesnp.families.columns import Block, profiles
from bayesnp.numerics.arrays import Array, Indices
from bayesnp.workflow.draws import Parameter, named


def match(
    labels: NDArray, n_groups: int, reference: Indices, K: int
) -> tuple[Indices, Array]:
    """Compare a draw's groups with K that are reported, by the rows that they share.

    Returns the draw's group that holds most of each reported one, (K,), and the share
    of each of the draw's groups that lies in each reported one, (n_groups, K). Rows
    whose label is outside its range count for nothing.
    """
    inside = (labels >= 0) & (labels < n_groups) & (reference >= 0) & (reference < K)
    cells = labels[inside].astype(np.intp) * K + reference[inside]
    shared = np.bincount(cells, minlength=n_groups * K).reshape(n_groups, K)
    return shared.argmax(axis=0), shared / np.maximum(shared.sum(1, keepdims=True), 1)


def emitted(
    blocks: Iterable[Block], names: list, levels: Levels, **groups: Iterable
) -> dict[str, Parameter]:
    """Name the θ of the reported groups, which lie end to end, draw after draw.

    The one keyword names the groups' axis, and labels them.
    """
    [labels] = map(list, groups.values())

    def by_draw(values: NDArray, **axes: object) -> Parameter:
        return named(
            values.reshape(-1, len(labels), *values.shape[1:]), **groups, **axes
        )

    means, found = [], {}
    for columns, family, theta in blocks:
        own, described = [names[d] for d in columns], family.describe(theta)
        means.append(
            (columns, described["means_" if "means_" in described else "intercepts_"])
        )
        if "covariances_" in described:
            variances = described["covariances_"].diagonal(axis1=1, axis2=2)
            found["sd"] = by_draw(np.sqrt(variances), measurement=own)
        if (lagged := described.get("coefficients_")) is not None:
            lags = range(1, lagged.shape[1] + 1)
            found["coef"] = by_draw(lagged, lag=lags, measurement=own, of=own)
    table = profiles(means, names, levels)
    name = "intercept" if "coef" in found else "mean"
    return {name: by_draw(table.to_numpy(copy=True), feature=[*table.columns])} | found
