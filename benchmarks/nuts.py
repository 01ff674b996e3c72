"""NUTS on six reference posteriors: is it right, and how fast is it beside nutpie?

    python -m pip install -e ".[peers]"
    python benchmarks/nuts.py FOLDER

The posteriors are those of github.com/stan-dev/posteriordb at commit 28f8d3d (BSD-3).
FOLDER has a folder for each name in ``posteriors.MODELS``. In it, ``data.json`` is the
posterior's data, unzipped from ``posterior_database/data/data``. ``reference.csv`` has
a row for each parameter of its draws in ``posterior_database/reference_posteriors``,
in their order, with the columns ``mean``, ``sd`` and ``n_draws``.
"""

import argparse
import json
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from harness import race, report
from posteriors import MODELS, compiled
from sklearn.exceptions import ConvergenceWarning

from bayesnp import inference

N_CHAINS, N_WARMUP, N_DRAWS, N_SEEDS = 4, 500, 1000, 5
AXES = {"chain_axis": 0, "draw_axis": 1}


class Posterior:
    """A model with its data, and the summary of its reference draws."""

    def __init__(self, folder: Path) -> None:
        model = MODELS[folder.name]
        data = json.loads((folder / "data.json").read_text(encoding="utf-8"))
        fields = {k: np.array(x, float) if np.ndim(x) else x for k, x in data.items()}
        self.d, target, self.constrain = model(**fields)
        self.target = both = compiled(target)
        # These are what `nuts` takes. Each repeats the other's work.
        self.functions = compiled(lambda u: both(u)[0]), compiled(lambda u: both(u)[1])
        self.label = f"`{model.__name__}`"
        self.reference = pd.read_csv(folder / "reference.csv")


def starts(d: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).uniform(-1, 1, (N_CHAINS, d))


def ours(functions: tuple, d: int, seed: int, **options) -> tuple:
    """Return the draws, and the leapfrog steps and divergences that they took."""
    options = {"n_warmup": N_WARMUP, "n_draws": N_DRAWS, "n_chains": N_CHAINS} | options
    chains = inference.nuts(*functions, starts(d, seed), random_state=seed, **options)
    trace = chains.trace_
    return trace["theta"].values, int(trace["n_steps"].sum()), chains.n_divergences


def peer(target: Callable, d: int, seed: int, **options) -> tuple:
    """The same from nutpie, which calls the same compiled function through Python."""
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    model = from_pyfunc(
        d,
        lambda: target,
        lambda *_: lambda u: {"theta": u.copy()},
        [np.dtype(float)],
        [(d,)],
        ["theta"],
        make_initial_point_fn=lambda seed: starts(d, seed)[0],
    )
    sizes = {"tune": N_WARMUP, "draws": N_DRAWS, "chains": N_CHAINS, "cores": 1}
    quiet = {"progress_bar": False, "save_warmup": False}
    trace = nutpie.sample(model, seed=seed + 1, **sizes, **quiet, **options)
    counts = (int(trace.sample_stats[name].sum()) for name in ("n_steps", "diverging"))
    return trace.posterior["theta"].values, *counts


def constrained(constrain: Callable, draws: np.ndarray) -> np.ndarray:
    return np.array([constrain(chain) for chain in draws])


def accuracy(draws: np.ndarray, reference: pd.DataFrame) -> dict[str, str]:
    """Give the largest gaps from the reference, in both sides' Monte Carlo errors."""
    flat, row = np.concatenate(draws), {}
    mean, sd = flat.mean(axis=0), flat.std(axis=0)
    # The reference draws are all but independent. This is each one's share of error.
    spreads = {"mean": sd, "sd": ((flat - mean) ** 2).std(axis=0) / (2 * sd)}
    for name, value in {"mean": mean, "sd": sd}.items():
        own = array_stats.mcse(draws, method=name, **AXES)
        error = np.sqrt(own**2 + spreads[name] ** 2 / reference["n_draws"])
        row[f"Worst {name} (z)"] = f"{(abs(value - reference[name]) / error).max():.1f}"
    return row


def speed(contenders: dict[str, Callable], constrain: Callable) -> pd.DataFrame:
    """Return the median over seeds of the least effective sample size's two rates."""
    rates = []
    for seed in range(N_SEEDS):
        calls = (partial(contender, seed) for contender in contenders.values())
        results = race(*calls, rounds=1 if seed else 2, clock=time.process_time)
        for name, (seconds, result) in zip(contenders, results, strict=True):
            draws = constrained(constrain, result[0])
            ess = array_stats.ess(draws, method="bulk", **AXES).min()
            rates.append((name, ess / seconds, 1000 * ess / result[1]))
    table = pd.DataFrame(rates, columns=["name", "second", "steps"])
    return table.groupby("name", sort=False).median()


def accuracy_rows(posterior: Posterior) -> Iterator[dict[str, str]]:
    """Check the defaults and, if they diverge, what the warning says to try."""
    for wanted in 0.8, 0.99:
        draws, _, n_divergences = ours(
            posterior.functions, posterior.d, 0, n_draws=2500, target_acceptance=wanted
        )
        yield {
            "Posterior": posterior.label,
            "Quantities": str(len(posterior.reference)),
            "`target_acceptance`": str(wanted),
            "Divergences": str(n_divergences),
        } | accuracy(constrained(posterior.constrain, draws), posterior.reference)
        if not n_divergences:
            break


def speed_row(posterior: Posterior) -> dict[str, str]:
    sample = partial(ours, posterior.functions, posterior.d)
    nutpie = partial(peer, posterior.target, posterior.d)
    contenders = {
        "Dense": sample,
        "Diagonal": partial(sample, metric="diagonal"),
        "nutpie": nutpie,
        "nutpie, low rank": partial(nutpie, low_rank_modified_mass_matrix=True),
    }
    rates = speed(contenders, posterior.constrain).itertuples()
    cells = {who: f"{second:,.0f} ({steps:.0f})" for who, second, steps in rates}
    return {"Posterior": posterior.label} | cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="the posteriors' data and references")
    folder = parser.parse_args().folder
    warnings.simplefilter("ignore", ConvergenceWarning)
    posteriors = [Posterior(folder / name) for name in MODELS]
    report("nuts_accuracy", [row for each in posteriors for row in accuracy_rows(each)])
    report("nuts_speed", [speed_row(each) for each in posteriors])


if __name__ == "__main__":
    main()
