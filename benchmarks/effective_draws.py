"""Effective draws a second of a default fit's slowest quantity, against a release.

Both versions run here, in turns, so this needs a clone with its history.
"""

import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from harness import report
from joblib import Parallel, delayed
from public_data import public_table, timed_fit
from sklearn.base import clone

from bayesnp.covariance import WishartProcess
from bayesnp.features import CascadingIBP, LinearGaussianIBP, SparseFactorAnalysis
from bayesnp.parametric import BayesianNeuralNetwork
from bayesnp.sequences import InfiniteHMM
from bayesnp.trees import DiffusionTree

RELEASE, N_SEEDS = "0c5b279", 3
ROOT = Path(__file__).parents[1]


def returns() -> tuple:
    prices = public_table("datasets/EuStockMarkets")[["DAX", "SMI", "CAC", "FTSE"]]
    return np.arange(280)[:, None], np.log(prices).diff().tail(280)


def cars() -> tuple:
    table = public_table("ISLR/Auto")
    inputs = ["displacement", "horsepower", "weight", "acceleration", "year"]
    return table[inputs], table["mpg"]


def answers() -> tuple:
    return (public_table("psych/bfi").iloc[:300, :25],)


FITS: dict[str, tuple[Any, Callable[[], Sequence]]] = {
    "Infinite HMM, the Nile": (
        InfiniteHMM(),
        lambda: [public_table("datasets/Nile")[["value"]]],
    ),
    "Infinite HMM, geyser": (
        InfiniteHMM(),
        lambda: [public_table("MASS/geyser")[["waiting"]]],
    ),
    "Wishart process, 280 returns of EuStockMarkets": (WishartProcess(), returns),
    "Neural network, Auto": (BayesianNeuralNetwork(), cars),
    "Sparse factors, 300 rows of bfi": (SparseFactorAnalysis(), answers),
    "Linear buffet, 300 rows of bfi": (LinearGaussianIBP(), answers),
    "Cascading buffet, attitude": (
        CascadingIBP(),
        lambda: [public_table("datasets/attitude")],
    ),
    "Diffusion tree, USArrests": (
        DiffusionTree(),
        lambda: [public_table("datasets/USArrests")],
    ),
}


def measure(name: str) -> list[list[float]]:
    """Return each seed's seconds, least effective size, and whether it warned."""
    model, data = FITS[name][0], FITS[name][1]()
    compiling = clone(model).set_params(n_warmup=2, n_draws=8, n_chains=1)
    timed_fit(compiling, *data)[0].diagnostics()
    rows = []
    for seed in range(N_SEEDS):
        fit, cost = timed_fit(model.set_params(random_state=seed), *data)
        size = fit.diagnostics()["ess_bulk"].min()
        rows.append([cost["seconds"], size, cost["warned"]])
    return rows


def measure_in(source: Path, name: str) -> np.ndarray:
    """Return the means of those, with the library that is in this folder."""
    code = f"import effective_draws as e, json; print(json.dumps(e.measure({name!r})))"
    paths = os.pathsep.join([str(source), str(ROOT / "benchmarks")])
    settings = os.environ | {"PYTHONPATH": paths, "OPENBLAS_NUM_THREADS": "1"}
    output = subprocess.check_output([sys.executable, "-c", code], env=settings)
    return np.mean(json.loads(output), axis=0)


def compare(old_source: Path, name: str) -> dict[str, str]:
    old, new = (measure_in(source, name) for source in (old_source, ROOT / "src"))
    return {
        "Default fit": name,
        "Seconds": f"{new[0]:.1f}",
        "Least effective size": f"{new[1]:.0f}",
        "Warned": f"{new[2] * N_SEEDS:.0f} of {N_SEEDS}",
        "A second": f"{new[1] / new[0]:.0f}",
        f"At {RELEASE}": f"{old[1] / old[0]:.1f}",
        "Ratio": f"{new[1] / new[0] / (old[1] / old[0]):.0f}×",
    }


def main() -> None:
    archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=ROOT)
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        # Each fit is a process of its own, and is timed by the processor's clock.
        tasks = (delayed(compare)(Path(folder, "src"), name) for name in FITS)
        report("effective_draws", Parallel(2, prefer="threads")(tasks))


if __name__ == "__main__":
    main()
