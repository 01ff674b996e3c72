"""The exact multi-output model beside GPy, and the sparse ones as the outputs grow."""

import tracemalloc
import warnings
from functools import partial

import GPy
import numpy as np
from harness import race, report
from threadpoolctl import threadpool_limits

from bayesnp.kernels import RBF
from bayesnp.multioutput import SparseConvolvedGP
from bayesnp.multioutput.exact import ExactPosterior
from bayesnp.multioutput.lmc.prior import CoregionalPrior

LENGTHSCALES, NOISE = np.array([0.3, 0.5]), np.array([0.5, 0.4, 0.3])
MIXING = np.array([[0.7, 0.4], [0.5, -0.6], [0.9, 0.1]])
HOURS = np.arange(12.0)[:, None]


def icm_beside_gpy() -> dict[str, str]:
    """Time the evidence and its gradient on 259 + 359 + 359 values, as on JURA."""
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 5, (359, 2))
    Y = np.sin(3 * X) @ MIXING.T + NOISE * rng.standard_normal((359, 3))
    Y[259:, 0] = np.nan
    gpy = GPy.models.GPCoregionalizedRegression(
        [X[~np.isnan(y)] for y in Y.T],
        [y[~np.isnan(y), None] for y in Y.T],
        GPy.kern.RBF(2, 1.0, LENGTHSCALES, ARD=True)
        * GPy.kern.Coregionalize(1, 3, 2, MIXING, np.full(3, 1e-12), active_dims=[2]),
        [GPy.likelihoods.Gaussian(variance=noise**2) for noise in NOISE],
    )

    def our_step() -> float:
        prior = CoregionalPrior([RBF(LENGTHSCALES)], MIXING[None])
        posterior = ExactPosterior(prior, NOISE, X, Y, unknown_means=False)
        posterior.gradient()
        return posterior.log_evidence

    def gpy_step() -> float:
        # Setting the parameters clears GPy's caches, as an optimiser's step does.
        gpy.optimizer_array = gpy.optimizer_array.copy()
        return float(gpy.log_likelihood())

    (ours, our_evidence), (theirs, their_evidence) = race(our_step, gpy_step)
    return {
        "Work": "ICM step, 977 values",
        "Ours (s)": f"{ours:.3f}",
        "GPy (s)": f"{theirs:.3f}",
        "Ratio": f"{theirs / ours:.1f}×",
        "Our log evidence": f"{our_evidence:.3f}",
        "GPy's": f"{their_evidence:.3f}",
    }


def sparse_growth(approximation: str) -> list[dict[str, str]]:
    """Time 30 steps of a fit to 12 rows of more and more outputs."""
    warnings.filterwarnings("ignore", "The evidence had not settled")
    rng, sizes = np.random.default_rng(0), (100, 300, 1000)
    Y = np.sin(HOURS * [0.3, 0.7, 1.1]) @ rng.standard_normal((3, max(sizes)))
    Y += 0.3 * rng.standard_normal(Y.shape)

    def fit(n_outputs: int) -> int:
        model = SparseConvolvedGP(
            8, approximation, hyperparameters="maximize", max_iter=30
        )
        return model.fit(HOURS, Y[:, :n_outputs]).n_iter_

    rows, timings = [], race(*(partial(fit, size) for size in sizes))
    for size, (seconds, n_iter) in zip(sizes, timings, strict=True):
        tracemalloc.start()
        fit(size)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        rows.append(
            {
                "Approximation": approximation.upper(),
                "Outputs": f"{size:,}",
                "Time per step (ms)": f"{1e3 * seconds / n_iter:.1f}",
                "Per output (µs)": f"{1e6 * seconds / n_iter / size:.1f}",
                "Peak allocated (MB)": f"{peak / 1e6:.1f}",
            }
        )
    return rows


def main() -> None:
    report("multioutput_peers", [icm_beside_gpy()])
    rows = [row for name in ("dtc", "fitc", "pitc") for row in sparse_growth(name)]
    report("multioutput_sparse", rows)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
