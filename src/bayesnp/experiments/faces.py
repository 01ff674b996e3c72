"""The bottom halves of faces from their top halves: the cascading IBP beside baselines.

The 400 Olivetti faces are split once, at random, into 350 and 50. ``rmse`` is the root
mean squared error over the test faces' bottom halves, in grey levels out of 255.

A network runs one chain of ``N_SWEEPS``, and predicts from the last third. Its shape
after s sweeps is reported as ``depth@s``, ``n_edges@s``, and ``width1@s`` to
``width3@s``. The methods differ in where the chain starts, or in how deep it may go.
"""

import time
from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.model_selection import KFold

from bayesnp import datasets
from bayesnp.datasets.files import download
from bayesnp.experiments.definition import Experiment, Task
from bayesnp.experiments.diagnostics import counting_warnings
from bayesnp.features import CascadingIBP
from bayesnp.numerics.arrays import Array

N_TRAIN, N_SWEEPS, N_REPORTS, BOUNDS = 350, 1500, 30, (-0.5, 255.5)
NETWORKS: dict[str, dict] = {
    "CIBP": {},
    "CIBP (from 70-70-70)": {"initial_widths": (70, 70, 70)},
    "CIBP (from 5)": {"initial_widths": (5,)},
    "CIBP (from none)": {"initial_widths": ()},
    "CIBP (one layer)": {"max_depth": 1},
}
BASELINES = ("Mean face", "Nearest neighbour", "PCA", "PCA (shrunk)")
RANKS = (2, 5, 10, 20, 40, 80, 160, 270)
RIDGES = {"PCA": (1e-9,), "PCA (shrunk)": (0.1, 0.3, 1, 3, 10, 30)}


@counting_warnings
def run(task: Task) -> dict[str, float]:
    """Score one method."""
    train, test = load()
    if task.method in BASELINES:
        return {"rmse": rmse(baseline(task.method, train, test), test)}
    start = time.process_time()
    model, shapes = fit_network(task, train)
    error = rmse(model.reconstruct(top_halves(test)), test)
    return {"rmse": error, "cpu_seconds": time.process_time() - start, **shapes}


def load() -> list[Array]:
    """Return the training and test faces, each as a row of pixels from the top."""
    faces = datasets.load_olivetti()
    rows = faces.reshape(len(faces), -1).astype(float)
    return np.split(np.random.default_rng(0).permutation(rows), [N_TRAIN])


def top_halves(faces: Array) -> Array:
    """Return faces whose bottom halves are NaN."""
    return np.where(np.arange(faces.shape[1]) < faces.shape[1] // 2, faces, np.nan)


def rmse(predicted: Array, faces: Array) -> float:
    """Return the error in the bottom halves, given either them or whole faces."""
    half = faces.shape[1] // 2
    return float(np.sqrt(np.mean((predicted[:, -half:] - faces[:, half:]) ** 2)))


def fit_network(task: Task, train: Array) -> tuple[CascadingIBP, dict[str, float]]:
    """Return a model that holds the chain's last third, and its shapes on the way."""
    model = CascadingIBP(bounds=BOUNDS, max_width=400, **NETWORKS[task.method])
    n_kept, every = N_SWEEPS // 3, N_SWEEPS // N_REPORTS
    # Warm-up leaves no trace, so its sweeps are made as draws and then dropped.
    model.set_params(n_warmup=0, n_draws=N_SWEEPS - n_kept, n_chains=1)
    early = model.set_params(random_state=task.seed).fit(train)._fitted_run()
    model._carry_over(
        lambda rng, state: state, early.data, early.prior, n_warmup=0, n_draws=n_kept
    )
    first, last = early.trace(), model._fitted_run().trace()
    trace = {name: np.concatenate([first[name][0], last[name][0]]) for name in first}
    shapes = {}
    for sweep in (1, *range(every, N_SWEEPS + 1, every)):
        shapes[f"depth@{sweep}"] = trace["depth"][sweep - 1]
        shapes[f"n_edges@{sweep}"] = trace["n_edges"][sweep - 1]
        for m, width in enumerate(trace["widths"][sweep - 1, :3], 1):
            shapes[f"width{m}@{sweep}"] = width
    return model, shapes


def baseline(method: str, train: Array, test: Array) -> Array:
    """Predict the test faces' bottom halves, with any settings cross-validated."""
    half = train.shape[1] // 2
    if method == "Mean face":
        return np.tile(train[:, half:].mean(axis=0), (len(test), 1))
    if method == "Nearest neighbour":
        return train[cdist(test[:, :half], train[:, :half]).argmin(axis=1), half:]
    grid = list(product(RANKS, RIDGES[method]))
    squares = [
        [rmse(each, train[out]) ** 2 for each in pca(train[kept], train[out], grid)]
        for kept, out in KFold(5).split(train)
    ]
    return pca(train, test, [grid[np.mean(squares, axis=0).argmin()]])[0]


def pca(train: Array, test: Array, grid: Sequence[tuple[int, float]]) -> list[Array]:
    """Predict the bottom halves for each rank and ridge.

    The leading components' standardised scores are fitted to the top half by ridge
    regression. The ridge is relative to the pixels' mean variance.
    """
    mean, half = train.mean(axis=0), train.shape[1] // 2
    centred = (train - mean) / np.sqrt(len(train))
    vectors = np.linalg.eigh(centred @ centred.T)[1][:, ::-1]
    top, bottom = np.hsplit(vectors.T @ centred, [half])
    gram, overlaps = top @ top.T, top @ (test - mean)[:, :half].T
    penalty = train.var(axis=0).mean() * np.eye(len(gram))
    return [
        mean[half:]
        + np.linalg.solve((gram + ridge * penalty)[:k, :k], overlaps[:k]).T @ bottom[:k]
        for k, ridge in grid
    ]


EXPERIMENT = Experiment(
    name="faces",
    tasks=[Task("olivetti", method, 0) for method in (*NETWORKS, *BASELINES)],
    run=run,
    quick_tasks=[Task("olivetti", method, 0) for method in BASELINES],
    quick_tolerance=1e-6,
    prepare=download,
    cost=lambda task: task.method in NETWORKS,
    notes={"olivetti": datasets.catalogue()["difference"]["olivetti"]},
)
