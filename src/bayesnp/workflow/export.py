"""Draws as xarray objects, laid out as ArviZ expects."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayesnp.families.gaussian_hyperprior import GaussianHyperprior
from bayesnp.numerics.arrays import Array, Rng
from bayesnp.workflow.draws import Draws, Observed, Parameter

if TYPE_CHECKING:
    import xarray as xr

# ArviZ cannot fit a tail to a row whose log likelihood is the same in every draw.
_TIE_BREAK = 1e-10


def as_dataset(
    variables: Mapping[str, Parameter], n_chains: int, n_draws: int = 1
) -> "xr.Dataset":
    """Give each variable a chain and a draw axis. An estimate is repeated."""
    import xarray as xr

    n_draws = max([n_draws, n_chains, *(len(x.draws) for x in variables.values())])
    shape = n_chains, n_draws // n_chains
    coordinates: dict[str, Sequence] = {
        "chain": range(n_chains),
        "draw": range(shape[1]),
    }
    arrays = {}
    for name, (draws, axes) in variables.items():
        values = draws if len(draws) == n_draws else draws.repeat(n_draws, axis=0)
        arrays[name] = ("chain", "draw", *axes), values.reshape(shape + draws.shape[1:])
        coordinates |= {axis: _labels(labels) for axis, labels in axes.items()}
    return xr.Dataset(arrays, coordinates)


def as_tree(rng: Rng, observed: Observed, draws: Draws) -> "xr.DataTree":
    """Return the four groups. A row that is missing whole is left out."""
    import xarray as xr

    name, values, columns, levels, _ = observed
    seen = np.flatnonzero(~np.isnan(values).reshape(len(values), -1).all(axis=1))
    pairs = [(log[seen], new[seen]) for log, new in draws.rows]
    logs, replicates = (np.array(each, float) for each in zip(*pairs, strict=True))
    logs += _log_wild(observed)[seen]
    logs += _TIE_BREAK * (1 + abs(logs)) * rng.standard_normal(logs.shape)
    axes = {"row": seen.tolist()} | ({"column": columns} if values.ndim == 2 else {})
    groups = {
        "posterior": draws.parameters,
        "log_likelihood": {name: Parameter(logs, {"row": axes["row"]})},
        "posterior_predictive": {name: Parameter(replicates, axes)},
    }
    sets = {k: as_dataset(x, draws.n_chains, len(logs)) for k, x in groups.items()}
    coordinates = {axis: _labels(labels) for axis, labels in axes.items()}
    sets["observed_data"] = xr.Dataset({name: ([*axes], values[seen])}, coordinates)
    if levels:
        names = columns or [name]
        labels = {str(names[d]): [*map(str, each)] for d, each in levels.items()}
        for group in "observed_data", "posterior_predictive":
            sets[group][name].attrs["labels"] = json.dumps(labels, ensure_ascii=False)
    return xr.DataTree.from_dict(sets)


def _log_wild(observed: Observed) -> Array:
    """Charge for the values set aside as a mixture does for an outlier."""
    wild = np.where(observed.set_aside, observed.values, np.nan).reshape(
        len(observed.values), -1
    )
    if not (rows := ~np.isnan(wild).all(axis=1)).any():
        return np.zeros(len(wild))
    logs = GaussianHyperprior.of(observed.values).log_background(wild)
    return np.where(rows, logs + np.log(rows.mean()), 0.0)


def _labels(labels: Sequence) -> list:
    """Keep whole numbers as they are. Anything else is text, as a file needs."""
    is_whole = pd.api.types.infer_dtype(list(labels)) == "integer"
    return list(labels) if is_whole else [*map(str, labels)]
