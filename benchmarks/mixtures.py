"""The variational mixture beside scikit-learn's: a step, a whole fit, and memory."""

import tracemalloc
import warnings
from functools import partial

import numpy as np
from harness import race, report
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import BayesianGaussianMixture
from threadpoolctl import threadpool_limits

from bayesnp.mixtures import VariationalGaussianMixture

N_COLUMNS, N_COMPONENTS = 10, 20


def simulate(n_rows: int, n_clusters: int = N_COMPONENTS) -> np.ndarray:
    rng = np.random.default_rng(0)
    centres = 2 * rng.normal(size=(n_clusters, N_COLUMNS))
    return rng.choice(centres, n_rows) + rng.normal(size=(n_rows, N_COLUMNS))


def ours(X: np.ndarray, n_steps: int, dof: float = np.inf) -> None:
    VariationalGaussianMixture(N_COMPONENTS, n_steps, tol=0, dof=dof, merge=False).fit(
        X
    )


def peer(X: np.ndarray, n_steps: int) -> None:
    BayesianGaussianMixture(
        n_components=N_COMPONENTS,
        weight_concentration_prior_type="dirichlet_distribution",
        init_params="k-means++",
        max_iter=n_steps,
        tol=0,
        random_state=0,
    ).fit(X)


def peak_megabytes(fit, X: np.ndarray) -> float:
    tracemalloc.start()
    fit(X, 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def steps(n_rows: int) -> dict[str, str]:
    """Time a step as the gap between a long and a short fit, to cancel the start."""
    X = simulate(n_rows)
    fits = [partial(ours, X, 1), partial(ours, X, 21)]
    fits += [partial(peer, X, 1), partial(peer, X, 5)]
    fits += [partial(ours, X, 1, dof=8), partial(ours, X, 21, dof=8)]
    seconds = np.reshape([seconds for seconds, _ in race(*fits)], (3, 2))
    our_step, peer_step, student_step = np.diff(seconds)[:, 0] / [20, 4, 20]
    return {
        "Rows": f"{n_rows:,}",
        "Ours (ms)": f"{1e3 * our_step:.1f}",
        "scikit-learn (ms)": f"{1e3 * peer_step:.0f}",
        "Ratio": f"{peer_step / our_step:.0f}×",
        "With heavy tails (ms)": f"{1e3 * student_step:.1f}",
    }


def memory(n_rows: int) -> dict[str, str]:
    X = simulate(n_rows)
    return {
        "Rows": f"{n_rows:,}",
        "The data (MB)": f"{X.nbytes / 1e6:.0f}",
        "Ours (MB)": f"{peak_megabytes(ours, X):.0f}",
        "scikit-learn (MB)": f"{peak_megabytes(peer, X):.0f}",
    }


def whole_fits() -> list[dict[str, str]]:
    X = simulate(10_000, n_clusters=5)
    models = {
        "Ours": VariationalGaussianMixture(N_COMPONENTS),
        "Ours, without those moves": VariationalGaussianMixture(
            N_COMPONENTS, merge=False
        ),
    }
    runs = race(*(partial(model.fit, X) for model in models.values()), rounds=2)
    return [
        {
            "Fit": name,
            "Time (s)": f"{seconds:.2f}",
            "Components in use": f"{model.n_components_}",
            "Bound": f"{model.lower_bound_:,.0f}",
        }
        for name, (seconds, model) in zip(models, runs, strict=True)
    ]


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        report("mixtures_steps", [steps(n) for n in (10_000, 100_000)])
        report("mixtures_memory", [memory(n) for n in (100_000, 200_000, 400_000)])
        report("mixtures_merges", whole_fits())


if __name__ == "__main__":
    main()
