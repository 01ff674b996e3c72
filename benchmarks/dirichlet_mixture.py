"""The Dirichlet process mixture: a sweep beside scikit-learn's step, and scaling."""

import time
import warnings
from dataclasses import replace
from functools import partial

import numpy as np
from harness import in_fresh_process, race, report
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import BayesianGaussianMixture
from threadpoolctl import threadpool_limits

from bayesnp.mixtures import BayesianHierarchicalClustering, DirichletProcessMixture

N_CLUSTERS, N_TIMED = 20, 50


def simulate(n_rows: int, n_columns: int = 2) -> np.ndarray:
    """Return rows from round clusters, six apart in each pair of columns."""
    rng = np.random.default_rng(0)
    centres = 6.0 * np.column_stack(np.divmod(np.arange(N_CLUSTERS), 5))
    centres = np.tile(centres, n_columns // 2)
    return rng.choice(centres, n_rows) + rng.normal(size=(n_rows, n_columns))


def peer(X: np.ndarray, n_steps: int) -> None:
    BayesianGaussianMixture(
        n_components=N_CLUSTERS,
        weight_concentration_prior_type="dirichlet_process",
        init_params="k-means++",
        max_iter=n_steps,
        tol=0,
        random_state=0,
    ).fit(X)


def sweeps(n_columns: int) -> list[dict[str, str]]:
    """Time the peer's step as the gap between a long and a short fit.

    Our chains go on from one state, after warm-up has found the clusters.
    """
    X = simulate(10_000, n_columns)
    run = DirichletProcessMixture(n_draws=1, n_chains=1).fit(X)._run

    def ours(n_split_merges: int) -> float:
        model = run.prior._replace(n_split_merges=n_split_merges)
        [task] = replace(run, prior=model).tasks(N_TIMED)
        return task().trace["n_clusters"].mean()

    (short, _), (long, _), *own = race(
        partial(peer, X, 1),
        partial(peer, X, 1 + N_TIMED),
        partial(ours, 0),
        partial(ours, run.prior.n_split_merges),
        clock=time.process_time,
    )
    names = (
        "scikit-learn's iteration",
        "Gibbs sweep",
        "with the default split–merge proposals",
    )
    return [
        {
            "Columns": f"{n_columns}",
            "Step": name,
            "Clusters": f"{n_clusters:.0f}",
            "Time (ms)": f"{1e3 * seconds / N_TIMED:.1f}",
            "Ratio": f"{(long - short) / seconds:.1f}×",
        }
        for name, (seconds, n_clusters) in zip(
            names, [(long - short, N_CLUSTERS), *own], strict=True
        )
    ]


def timed_fit(model, n_rows: int) -> tuple[float, int]:
    warnings.simplefilter("ignore", ConvergenceWarning)
    model.fit(simulate(100))
    X, start = simulate(n_rows), time.process_time()
    with threadpool_limits(1):
        model.fit(X)
    return time.process_time() - start, int((model.weights_ > 0.01).sum())


def scaling(name: str, model, n_rows: int) -> dict[str, str]:
    (seconds, n_clusters), peak = in_fresh_process(timed_fit, model, n_rows)
    return {
        "Fit": name,
        "Rows": f"{n_rows:,}",
        "Time (s)": f"{seconds:.2f}",
        "A row (µs)": f"{1e6 * seconds / n_rows:.0f}",
        "Clusters over 1%": f"{n_clusters}",
        "Peak (MB)": f"{peak:.0f}",
    }


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        report("dirichlet_sweeps", sweeps(2) + sweeps(10))
    chain = DirichletProcessMixture(n_warmup=100, n_draws=50, n_chains=1)
    rows = [scaling("One chain, 150 sweeps", chain, 10**k) for k in (4, 5, 6)]
    sticks = DirichletProcessMixture(inference="variational", max_clusters=40)
    rows += [scaling("Variational", sticks, n) for n in (10_000, 100_000)]
    tree = BayesianHierarchicalClustering()
    rows += [scaling("Hierarchical", tree, n) for n in (1000, 10_000)]
    report("dirichlet_scaling", rows)


if __name__ == "__main__":
    main()
