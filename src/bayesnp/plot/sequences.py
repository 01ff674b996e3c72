"""A sequence, over its states."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.dates import date2num

from bayesnp.base.mixed import holds_labels
from bayesnp.numerics.arrays import Array
from bayesnp.plot.columns import fitted_result
from bayesnp.plot.style import COLOURS, as_text
from bayesnp.sequences import (
    BayesianChangepoints,
    BlockDiagonalHMM,
    FiniteHMM,
    InfiniteHMM,
)
from bayesnp.sequences.timeline import split_dates


def segmentation(
    model: InfiniteHMM | BlockDiagonalHMM | FiniteHMM | BayesianChangepoints,
    X: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Shade each training step by its state, or by its block if the model has blocks.

    For changepoints, each segment is a state.

    Parameters
    ----------
    model : InfiniteHMM, BlockDiagonalHMM, FiniteHMM or BayesianChangepoints
    X : array-like of shape (T,) or (T, D), optional
        Numbers to draw over the shading, such as the training data. Labels are left
        out. If a column or its index holds distinct dates, they replace the steps.
    ax : Axes, optional
    """
    labels = fitted_result(model, "blocks_", "states_")
    table = pd.DataFrame(index=range(len(labels))) if X is None else pd.DataFrame(X)
    if len(table) != len(labels):
        raise ValueError(f"X has {len(table)} steps, but the model saw {len(labels)}.")
    table, times = split_dates(table)
    if times is not None and times.is_unique and not times.hasnans:
        order = times.argsort()
        times = times.to_timestamp() if isinstance(times, pd.PeriodIndex) else times
        table, labels = table.set_axis(times).iloc[order], labels[order]
    ax = ax or plt.subplots()[1]
    # Past eight labels the hues come round again, paler.
    hues = to_rgba_array([hue for name, hue in COLOURS.items() if name != "black"])
    shades = hues[labels % len(hues)]
    shades[:, 3] = 0.55 / (1 + labels // len(hues) % 3)
    table = table.loc[:, [not holds_labels(column) for _, column in table.items()]]
    values = table.to_numpy(dtype=float, na_value=np.nan)
    if np.isfinite(values).any():
        low, high = np.nanmin(values), np.nanmax(values)
        margin = (high - low) / 20 or 1
        height = low - margin, high + margin
    else:
        height = 0, 1
        ax.set_yticks([])

    index = table.index
    if isinstance(index, pd.DatetimeIndex) and _rises(dates := date2num(index)):
        across, xlabel = dates, as_text(index.name or "")
        ax.xaxis_date(index.tz)
    else:
        across, xlabel = np.arange(len(labels)), "step"
    edges = _edges(across)
    ax.pcolorfast(edges, height, shades[None])
    ax.plot(
        across, values if values.size else across * np.nan, color="black", linewidth=0.5
    )
    is_named = table.shape[1] == 1 and isinstance(table.columns[0], str)
    ylabel = as_text(table.columns[0]) if is_named else ""
    ax.set(xlim=edges[[0, -1]], ylim=height, xlabel=xlabel, ylabel=ylabel)
    return ax


def _rises(times: Array) -> bool:
    return len(times) > 1 and bool((np.diff(times) > 0).all())


def _edges(centres: Array) -> Array:
    """Return the points halfway between the centres, and as far beyond each end."""
    if len(centres) == 1:
        return centres + np.array([-0.5, 0.5])
    padded = np.pad(centres, 1, "reflect", reflect_type="odd")
    return (padded[1:] + padded[:-1]) / 2
