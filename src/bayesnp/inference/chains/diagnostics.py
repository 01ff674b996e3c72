"""Labelling draws, and judging whether chains agree.

xarray and ArviZ are imported when first needed, as many fits need neither.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri
from scipy.stats import rankdata

from bayesnp.numerics.arrays import Array

if TYPE_CHECKING:
    import xarray as xr

MAX_R_HAT = 1.05
# What Vehtari et al. (2021) ask for. A rule that stopped at the warning's own limit
# would stop at a lucky draw.
_GOOD_R_HAT, _GOOD_SIZE = 1.01, 400
_LEAST_DRAWS = 4  # ArviZ's own limit


def as_dataset(
    quantities: Mapping[str, NDArray], dims: Mapping[str, Sequence[str]]
) -> "xr.Dataset":
    """Label arrays of shape (chain, draw, ...) as ArviZ does."""
    import xarray as xr

    variables = {}
    for name, values in quantities.items():
        unnamed = [f"{name}_dim_{axis}" for axis in range(values.ndim - 2)]
        variables[name] = (("chain", "draw", *dims.get(name, unnamed)), values)
    dataset = xr.Dataset(variables)
    sizes = {dim: dataset.sizes.get(dim, 0) for dim in ("chain", "draw")}
    return dataset.assign_coords({dim: np.arange(n) for dim, n in sizes.items()})


def summarise(trace: Mapping[str, NDArray]) -> pd.DataFrame:
    """Return a row of diagnostics for each entry of each quantity."""
    from arviz_stats.base import array_stats

    rows = {}
    for name, values in trace.items():
        labels = entry_labels(name, values.shape[2:])
        for label, draws in zip(labels, _entries(values), strict=True):
            with np.errstate(divide="ignore", invalid="ignore"):
                rows[label] = [draws.mean(), draws.std(), np.nan, np.nan, np.nan]
                if draws.shape[1] >= _LEAST_DRAWS and np.ptp(draws) > 0:
                    rows[label][2:] = (
                        float(array_stats.ess(draws, method="bulk")),
                        float(array_stats.ess(draws, method="tail", prob=0.05)),
                        _r_hat(draws[None]).item(),
                    )
    columns = ["mean", "sd", "ess_bulk", "ess_tail", "r_hat"]
    return pd.DataFrame(list(rows.values()), index=list(rows), columns=columns)


def find_fault(trace: Mapping[str, NDArray]) -> str | None:
    """Say why these draws cannot be trusted, naming each quantity's worst entry."""
    faults = []
    for name, values in trace.items():
        entries = _entries(values)
        if entries.shape[-1] < _LEAST_DRAWS:
            return "There are too few draws to tell whether the chains agree."
        if not np.isfinite(entries).all():
            return f"Some draws of {name} are not finite."
        if len(entries) and ((r_hats := _r_hat(entries)) > MAX_R_HAT).any():
            r_hat = r_hats[worst := np.nanargmax(r_hats)]
            figure = f"{r_hat:.3f}" if r_hat < 100 else "over 100"
            label = entry_labels(name, values.shape[2:])[worst]
            faults.append(f"{figure} for {label}")
    if not faults:
        return None
    who = "The chains" if len(values) > 1 else "The two halves of the chain"
    found = ", ".join(faults)
    return f"{who} disagree: R-hat should be under {MAX_R_HAT}, but is {found}."


def has_converged(trace: Mapping[str, NDArray]) -> bool:
    """Say whether more draws are needless: each entry is precise, or never varies."""
    from arviz_stats.base import array_stats

    varying = [x for values in trace.values() for x in _entries(values) if np.ptp(x)]
    return all(
        _r_hat(x[None]) <= _GOOD_R_HAT and array_stats.ess(x) >= _GOOD_SIZE
        for x in varying
    )


def describe_agreement(diagnostics: pd.DataFrame, n_draws: int, n_chains: int) -> str:
    """Say how long the chains ran, and how their worst quantity did."""
    text = f"{n_chains} chain{'s' * (n_chains > 1)} of {n_draws:,} draws."
    if (judged := diagnostics.dropna()).empty:
        return text
    return (
        f"{text} R-hat is at most {judged['r_hat'].max():.3f}, and the least effective "
        f"size is {judged['ess_bulk'].min():,.0f}, for {judged['ess_bulk'].idxmin()}."
    )


def entry_labels(name: str, shape: tuple[int, ...]) -> list[str]:
    """Name each entry of a quantity of this shape, as in ``name[0, 1]``."""
    return [f"{name}{list(index)}" if index else name for index in np.ndindex(shape)]


def _entries(values: NDArray) -> Array:
    """Turn (chain, draw, ...) into (entry, chain, draw)."""
    flat = values.reshape(*values.shape[:2], -1)
    return np.ascontiguousarray(np.moveaxis(flat, 2, 0), dtype=np.float64)


def _halves(draws: Array) -> Array:
    half = draws.shape[-1] // 2
    first, last = draws[..., :half], draws[..., draws.shape[-1] - half :]
    return np.concatenate([first, last], axis=-2)


def _r_hat(entries: Array) -> Array:
    """Return the rank-normalised split R-hat (Vehtari et al. 2021) of every entry.

    It equals ArviZ's, which takes milliseconds for each entry and refuses a lone chain.
    A constant entry gets NaN.
    """
    split = _halves(entries)
    flat, n = split.reshape(len(split), -1), split.shape[-1]
    folded = np.abs(flat - np.median(flat, axis=1, keepdims=True))
    worst = np.full(len(split), np.nan)
    for values in (flat, folded):
        ranks = rankdata(values, axis=1).reshape(split.shape)
        z = ndtri((ranks - 3 / 8) / (flat.shape[1] + 1 / 4))
        between = z.mean(axis=2).var(axis=1, ddof=1)
        within = z.var(axis=2, ddof=1).mean(axis=1)
        with np.errstate(divide="ignore", invalid="ignore"):
            worst = np.fmax(worst, np.sqrt(between / within + (n - 1) / n))
    return worst
