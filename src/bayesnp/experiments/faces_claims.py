"""What the slides claim of the faces, and how chains from several starts test it."""

import math

import numpy as np
import pandas as pd

from bayesnp.experiments.claims import Claim, Gain, gain, scores

FULL, N_TEST, MAX_R_HAT = "olivetti", 50, 1.1
#: Each method's first widths. None is the default, from the principal components.
STARTS = {"CIBP": None, "CIBP (from 70-70-70)": (70, 70, 70), "CIBP (from none)": ()}
_WIDTHS = 70 / 1.5, 70 * 1.5
#: The range of each metric that counts as three layers of 70, and its name in words.
SHAPE = {
    "depth": (2.0, 4.0, "hidden layers"),
    "width1": (*_WIDTHS, "units in layer 1"),
    "width2": (*_WIDTHS, "units in layer 2"),
    "width3": (*_WIDTHS, "units in layer 3"),
}


def by_chain(results: pd.DataFrame, dataset: str, metric: str) -> np.ndarray:
    """Return a metric of every chain, from all of the starts."""
    return scores(results, dataset, metric)[list(STARTS)].dropna().to_numpy().ravel()


def r_hat(results: pd.DataFrame, dataset: str, metric: str) -> float:
    """Return √(1 + between / within): how far the chains are from having met."""
    between = by_chain(results, dataset, metric).var(ddof=1)
    within = np.mean(by_chain(results, dataset, f"{metric}_sd") ** 2)
    return math.sqrt(1 + between / max(within, 1e-12))


def shape_gains(results: pd.DataFrame, dataset: str = FULL) -> list[Gain]:
    """Return how far each part of the shape is inside the nearer end of its range.

    The error is that of the chains' mean. Unless they have met in every part, it has no
    bound, except in a part which each chain puts beyond that same end.
    """
    have_met = all(r_hat(results, dataset, metric) < MAX_R_HAT for metric in SHAPE)
    gains = []
    for metric, (low, high, name) in SHAPE.items():
        means = by_chain(results, dataset, metric)
        if means.mean() > (low + high) / 2:
            limit, margins = f"at most {high:.0f}", high - means
        else:
            limit, margins = f"at least {low:.0f}", means - low
        found = gain(f"{limit} {name}, {dataset.capitalize()} faces", margins)
        is_known = have_met or (margins < 0).all()
        gains.append(found if is_known else found._replace(se=math.inf))
    return gains


def completion_gains(results: pd.DataFrame, dataset: str = FULL) -> list[Gain]:
    """Return each chain's gain on the mean face, paired over the test faces."""
    means, errors = (
        scores(results, dataset, name)[list(STARTS)].dropna()
        for name in ("gain", "gain_se")
    )
    return [
        Gain(
            f"{method} against the mean face, RMSE on {dataset.capitalize()} faces",
            mean,
            se,
            N_TEST - 1,
        )
        for method in STARTS
        for mean, se in zip(means[method], errors[method], strict=True)
    ]


CLAIMS = (
    Claim(
        "The faces' network has 3 hidden layers, of about 70 units each", shape_gains
    ),
    Claim(
        "The network completes a face better than the mean face does", completion_gains
    ),
)
