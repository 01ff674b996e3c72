"""What a fit says of its inputs, and of its own chains."""

from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

from bayesnp.base.columns import column_names
from bayesnp.gp.estimator import GaussianProcess
from bayesnp.plot.columns import fitted_result, position
from bayesnp.plot.style import as_text


def relevance(model: Any, ax: Axes | None = None) -> Axes:
    """Draw how much each input matters.

    Parameters
    ----------
    model : a fitted Gaussian process, BayesianNeuralNetwork or SubsetAveragedRegression
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    values = fitted_result(model, "relevance_", "inclusion_")
    names = column_names(model)
    ax = ax or plt.subplots(figsize=(5.0, 1 + 0.25 * len(values)))[1]
    ax.barh(range(len(values)), values, tick_label=[*map(as_text, names)])
    label = "size of weights" if hasattr(model, "relevance_") else "P(it matters)"
    if isinstance(model, GaussianProcess):
        label = "standard deviation of f that it explains"
    ax.set(xlabel=label, ylabel="input", ylim=(len(values) - 0.5, -0.5))
    return ax


def trace(model: Any, name: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw one traced number along each chain. Chains that agree look alike.

    Parameters
    ----------
    model : a model that was fitted by sampling
    name : str, optional
        A row of ``model.diagnostics()``. The default has the worst R-hat.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    traces = fitted_result(model, "trace_")
    r_hat = model.diagnostics()["r_hat"]
    if name is None:
        name = r_hat.fillna(0).idxmax()
    position(name, r_hat.index, "name")
    quantity, _, entry = str(name).rstrip("]").partition("[")
    draws = traces[quantity].to_numpy()
    draws = draws[..., *(int(i) for i in entry.split(",") if i)]
    ax = ax or plt.subplots(figsize=(7.0, 2.6))[1]
    ax.plot(draws.T, linewidth=0.6, alpha=0.8)
    ax.set(xlabel="draw", ylabel=as_text(name), title=f"R-hat {r_hat[name]:.2f}")
    return ax
