"""Posterior predictive checks: could the fitted model have made its own data?"""

from collections.abc import Callable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bayesnp.numerics.arrays import Array
from bayesnp.plot.columns import position
from bayesnp.plot.style import COLOURS, as_text
from bayesnp.workflow.draws import Observed
from bayesnp.workflow.estimator import replicates

_N_LINES, _N_STATISTICS = 40, 400
_DATA: dict[str, Any] = {"color": COLOURS["black"], "linewidth": 2, "label": "data"}


def predictive_check(
    model: Any,
    column: Any = None,
    statistic: Callable[[Any], float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the training data among replicates, which the fitted model simulates.

    Where the data stand out from the replicates, the model is missing something.

    Parameters
    ----------
    model : any fitted model
    column : optional
        The name of a column of the data, or of the targets. The default is the first.
    statistic : callable, optional
        From a data set to a number. It is given that column as a Series, gaps and all,
        or with no ``column`` any table of several as a DataFrame. Its value is drawn on
        a histogram of the replicates'. Without it, the column's histograms are drawn.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    observed, new = replicates(model, _N_STATISTICS if statistic else _N_LINES)
    names = [*observed.columns] or [observed.name]
    d = 0 if column is None else position(column, names, "column")
    sets = np.array([observed.values, *new]).reshape(1 + len(new), -1, len(names))
    ax = ax or plt.subplots(figsize=(5.0, 3.0))[1]
    if statistic:
        tables = (_as_table(each, names, observed) for each in sets)
        is_whole = column is None and len(names) > 1
        values = [statistic(x if is_whole else x.iloc[:, d]) for x in tables]
        name = getattr(statistic, "__name__", "<lambda>").replace(
            "<lambda>", "statistic"
        )
        _draw_statistic(ax, np.array(values, float))
        ax.set_xlabel(as_text(name if is_whole else f"{name} of {names[d]}"))
    else:
        _draw_histograms(ax, sets[..., d], observed.levels.get(d))
        ax.set_xlabel(as_text(names[d]))
    ax.margins(y=0.2)
    ax.legend(loc="upper center", ncols=2)
    return ax


def _as_table(values: Array, names: list, observed: Observed) -> pd.DataFrame:
    table = pd.DataFrame(values, columns=names)
    for d, labels in observed.levels.items():
        column: Any = table.iloc[:, d].map(dict(enumerate(labels)))
        table.isetitem(d, column)
    return table


def _draw_statistic(ax: Axes, values: Array) -> None:
    own, others = values[0], values[1:]
    share = np.mean(others > own) + np.mean(others == own) / 2
    ax.hist(others[np.isfinite(others)], 25, color=COLOURS["sky"], label="replicates")
    ax.axvline(own, ymax=0.85, **_DATA)
    ax.set(ylabel="replicates", title=f"{share:.0%} of the replicates are higher")


def _draw_histograms(ax: Axes, sets: Array, labels: pd.Index | None) -> None:
    seen = sets[0][~np.isnan(sets[0])]
    if labels is None:
        edges = _edges(seen, sets)
    else:
        edges = np.arange(-0.5, len(labels))
        ax.set_xticks(range(len(labels)), map(as_text, labels))
    own, *others = (np.histogram(x[~np.isnan(x)], edges)[0] for x in sets)
    for index, counts in enumerate(others):
        label = "_" * bool(index) + "replicates"
        ax.stairs(counts, edges, color=COLOURS["sky"], alpha=0.35, label=label)
    ax.stairs(own, edges, **_DATA)
    ax.set_ylabel("rows")


def _edges(seen: Array, sets: Array) -> Array:
    """Cover the data but for any wild value, and most of the replicates."""
    low, high = np.nanquantile(sets, [0.005, 0.995])
    near = seen[abs(seen - (low + high) / 2) <= 2 * (high - low)]
    low, high = near.min(initial=low), near.max(initial=high)
    n_bins = int(np.clip(np.sqrt(len(seen)), 5, 30))
    if (seen % 1).any() or high - low > 1e15:
        return np.histogram_bin_edges([low, high], n_bins)
    width = max(np.round((high - low) / n_bins), 1)  # Each bin holds as many integers.
    return np.arange(np.floor(low) - 0.5, high + width, width)
