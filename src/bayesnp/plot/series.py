"""A series, taken apart."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from bayesnp.likelihoods.counts import COUNTS
from bayesnp.plot.columns import (
    drawable,
    fitted_result,
    read_columns,
    shaped_like,
    spread_over,
)
from bayesnp.plot.predictions import band
from bayesnp.plot.style import COLOURS, as_text

CURVE_POINTS = 1500  # enough for a hundred seasons


def parts(
    model: Any,
    X: ArrayLike,
    axes: Sequence[Axes] | None = None,
    *,
    span: tuple[Any, Any] | None = None,
) -> list[Axes]:
    """Draw each part of a Gaussian process on one input, with its 95% band.

    Parameters
    ----------
    model : fitted GPRegressor
    X : array-like of shape (n, 1)
        Numbers or datetimes. A DataFrame's column name labels the axis.
    axes : sequence of matplotlib.axes.Axes, optional
        One for each column of ``model.predict_parts``. The default is a new figure.
    span : (low, high), optional
        The inputs to draw between. The default is a little wider than the data.

    Returns
    -------
    list of matplotlib.axes.Axes
    """
    predict_parts = fitted_result(model, "predict_parts")
    (x,) = read_columns(model, X, None, ["x"])
    grid = spread_over(x, CURVE_POINTS, span)
    means, stds = predict_parts(shaped_like(X, [grid]))
    n_parts, grid, blue = means.shape[1], drawable(grid), COLOURS["blue"]
    if axes is None:
        size = 7.0, 0.6 + 1.4 * n_parts
        axes = [
            *plt.subplots(n_parts, sharex=True, squeeze=False, figsize=size)[1].flat
        ]
    if len(axes) != n_parts:
        raise ValueError(f"axes needs one for each of {[*means]}, not {len(axes)}.")
    for ax, name in zip(axes, means, strict=True):
        ax.plot(grid, means[name], color=blue, lw=1)
        ax.fill_between(
            grid, *band(means[name], stds[name]), color=blue, alpha=0.25, lw=0
        )
        label = f"{name}\n(log count)" if model.likelihood_ in COUNTS else name
        ax.set(ylabel=label, xlim=(grid[0], grid[-1]))
    axes[-1].set_xlabel(as_text(x.name))
    return list(axes)
