"""A latent feature model's components, and which rows have them."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bayesnp.base.columns import column_names
from bayesnp.base.options import read_count
from bayesnp.plot.columns import fitted_result
from bayesnp.plot.style import COLOURS, as_text

_MOST_NAMES = 40


def features(
    model: Any, shape: tuple[int, int] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw each feature's weights, on one colour scale that is white at zero.

    Parameters
    ----------
    model : fitted model with ``components_`` or ``loadings_``
        One from :mod:`bayesnp.features`, or a ``FactorAnalyzers``, ``FactorialHMM`` or
        ``LinearDynamicalSystem``. A mixture's factors come one component after another.
    shape : (int, int), optional
        The height and width of the image that a row of X holds. With it, the features
        are images side by side. Without it, each is a row over X's columns.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    weights = fitted_result(model, "components_", "loadings_")
    K, D = (weights := weights.reshape(-1, weights.shape[-1])).shape
    if shape is not None:
        height, width = (read_count(n, "shape") for n in shape)
        if height * width != D:
            raise ValueError(f"An image of shape {shape} cannot hold X's {D} columns.")
    ax = ax or plt.subplots(figsize=(7.0, 2.2))[1]
    if not K:
        ax.text(0.5, 0.5, "no features", ha="center", transform=ax.transAxes)
        ax.set_axis_off()
        return ax
    if shape is None:
        picture = weights
        ax.set(xlabel="column", ylabel="feature")
        for axis in ax.xaxis, ax.yaxis:
            axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        if (names := column_names(model)) != [*range(D)] and D <= _MOST_NAMES:
            ax.set_xticks(range(D), map(as_text, names), rotation=90)
    else:
        spaced = np.full((K, height, width + 1), np.nan)
        spaced[:, :, :width] = weights.reshape(K, height, width)
        picture = np.hstack(list(spaced))[:, :-1]
        ax.set_xticks((width + 1) * np.arange(K) + (width - 1) / 2, map(str, range(K)))
        ax.set(xlabel="feature", yticks=[])
        ax.spines[:].set_visible(False)
    most, aspect = abs(weights).max(), 1.0 if shape else None
    colours = plt.get_cmap("RdBu").with_extremes(bad="white")
    image = ax.imshow(picture, colours, vmin=-most, vmax=most, aspect=aspect or "auto")
    ax.figure.colorbar(image, cax=ax.inset_axes((1.02, 0, 0.02, 1)), label="weight")
    return ax


def assignments(model: Any, ax: Axes | None = None) -> Axes:
    """Draw which training rows have which features, in black.

    Parameters
    ----------
    model : fitted model
        With ``assignments_``, ``row_features_``, ``activations_`` or ``sources_``.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    names = "assignments_", "row_features_", "activations_", "sources_"
    if isinstance(Z := fitted_result(model, *names), list):
        raise TypeError("This model's features are in layers: use plot.network.")
    ax = ax or plt.subplots(figsize=(7.0, 2.2))[1]
    if Z.size:
        ax.imshow(Z.T, "Greys", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    ax.set(xlabel="row", ylabel="feature")
    ax.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return ax


def overlap(model: Any, ax: Axes | None = None) -> Axes:
    """Draw the weight that two options share, over the geometric mean of their own.

    Parameters
    ----------
    model : fitted EliminationByAspects
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    shared = fitted_result(model, "overlap_")
    n, own = len(shared), np.sqrt(shared.diagonal())
    scales = np.outer(own, own)
    alike = np.ma.array(shared / np.where(scales > 0, scales, 1), mask=np.eye(n) > 0)
    ax = ax or plt.subplots(figsize=(4.4, 3.6))[1]
    colours = plt.get_cmap("Blues").with_extremes(bad=COLOURS["grey"])
    ax.figure.colorbar(ax.imshow(alike, colours), ax=ax, label="share in common")
    ax.set(xlabel="option", ylabel="option")
    if n <= _MOST_NAMES:
        names = [*map(as_text, column_names(model))]
        ax.set_xticks(range(n), names, rotation=90)
        ax.set_yticks(range(n), names)
    return ax
