"""What the slides claim of the covariance models, as differences over blocks of days.

The days, and not the seeds, are the sample: a lead that every seed repeats may still
rest on one turbulent month. Seeds and simulations are averaged within each block.
"""

from collections.abc import Sequence
from itertools import product

import pandas as pd

from bayesnp.experiments.claims import Claim, Gain, gain, scores

FORECAST = ["forecast_loglik"]
_NAMES = {
    "forecast_loglik": "forecast log likelihood",
    "mse": "MSE",
    "mse_early": "MSE on rows 1–200",
}


def lead(
    results: pd.DataFrame, dataset: str, metric: str, method: str, rival: str
) -> Gain:
    """Return a method's lead in the whole score, with the error that blocks give it."""
    in_blocks = results["metric"].str.startswith(f"{metric}@")
    blocks = results.loc[in_blocks, "metric"].unique()
    # A baseline has no seed, so its one repeat stands beside each of the others.
    tables = [scores(results, dataset, block) for block in blocks]
    if dataset != "PERIODIC":
        tables = [table.mean().to_frame().T for table in tables]
    factor = len(blocks) if metric in FORECAST else -1
    differences = [factor * (own[method] - own[rival]).mean() for own in tables]
    return gain(f"{dataset}, {_NAMES[metric]}: {method} over {rival}", differences)


def _beats(text: str, *comparisons: Sequence[str]) -> Claim:
    each = list(product(*comparisons))
    return Claim(text, lambda results: [lead(results, *own) for own in each])


_BOTH, _RIVALS = [*FORECAST, "mse"], ["WP", "MGARCH"]
_NETWORKS = ["GPRN (VB)", "GPRN (MCMC)"]

CLAIMS = [
    _beats(
        "The generalised Wishart process (GWP) beats its rivals on simulated data",
        *(["PERIODIC"], _BOTH, ["GWP"], _RIVALS),
    ),
    _beats(
        "On EQUITY, the GWP beats multivariate GARCH",
        *(["EQUITY"], _BOTH, ["GWP"], ["MGARCH"]),
    ),
    _beats(
        "On EQUITY, the GWP beats the original Wishart process",
        *(["EQUITY"], _BOTH, ["GWP"], ["WP"]),
    ),
    _beats(
        "The GWP forecasts real returns better than its rivals",
        *(["EXCHANGE", "INDICES"], FORECAST, ["GWP"], _RIVALS),
    ),
    _beats(
        "On EQUITY, the GWP forecasts better than the regression network",
        *(["EQUITY"], FORECAST, ["GWP"], _NETWORKS),
    ),
    _beats(
        "On EQUITY, the regression network estimates past covariances best",
        *(["EQUITY"], ["mse", "mse_early"], _NETWORKS, ["GWP", *_RIVALS]),
    ),
    _beats(
        "On EXCHANGE, the variational regression network forecasts best",
        *(["EXCHANGE"], FORECAST, ["GPRN (VB)"], ["GWP", *_RIVALS, "Empirical"]),
    ),
]
