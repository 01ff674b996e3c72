"""Bayesian matrix factorisation: a sweep beside NumPy's, and scaling in the ratings."""

import time
import warnings
from functools import partial

import numpy as np
from harness import in_fresh_process, race, report
from scipy.sparse import csr_array
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from bayesnp.parametric import ProbabilisticMatrixFactorization
from bayesnp.parametric.pmf.regressions import Side, solve_side

K, N_SWEEPS = 10, 40


def simulate(n: int) -> tuple[np.ndarray, np.ndarray]:
    """Return ratings with noise 1, of which a user has 100 and an item 500."""
    rng = np.random.default_rng(0)
    users, items = (rng.normal(0, K**-0.25, (K, n // each)) for each in (100, 500))
    X = rng.integers([n // 100, n // 500], size=(n, 2), dtype=np.int32)
    y = rng.normal(size=n)
    for u, v in zip(users, items, strict=True):
        y += u[X[:, 0]] * v[X[:, 1]]
    return X, y


def with_numpy(side: Side, other: np.ndarray, jolts: np.ndarray) -> np.ndarray:
    """Draw one side's vectors by sparse products and stacked factorisations."""
    M, shape = other.shape[1], (len(jolts), len(other))
    rows = np.column_stack([np.ones(len(other)), other[:, 1:]])
    pattern = side.partners, side.starts
    outer = (rows[:, :, None] * rows[:, None]).reshape(len(rows), -1)
    grams = csr_array((np.ones(len(side.ratings)), *pattern), shape) @ outer
    pulls = csr_array((side.ratings - other[side.partners, 0], *pattern), shape) @ rows
    roots = np.linalg.cholesky(grams.reshape(-1, M, M) + np.eye(M))
    halves = np.linalg.solve(roots, pulls[..., None]) + jolts[..., None]
    return np.linalg.solve(roots.mT, halves)[..., 0]


def against_numpy(n: int, each: int) -> dict[str, str]:
    rng, n_users = np.random.default_rng(0), n // each
    users, items = rng.integers([[n_users], [2000]], size=(2, n))
    side = Side.of(users, items, rng.normal(size=n), n_users)
    other, jolts = (rng.normal(size=(size + 1, K + 1)) for size in (2000, n_users))
    own = np.empty_like(jolts)
    (theirs, expected), (ours, _) = race(
        partial(with_numpy, side, other, jolts),
        partial(solve_side, side, other, np.eye(K + 1), np.zeros(K + 1), jolts, own),
        clock=time.process_time,
    )
    assert np.allclose(own, expected)
    return {
        "Ratings a user": f"{each}",
        "NumPy (ms)": f"{1e3 * theirs:.0f}",
        "bayesnp (ms)": f"{1e3 * ours:.0f}",
        "Ratio": f"{theirs / ours:.1f}×",
    }


def timed_fit(n: int) -> tuple[float, float]:
    warnings.simplefilter("ignore", ConvergenceWarning)
    chain = {"n_warmup": N_SWEEPS // 2, "n_draws": N_SWEEPS // 2, "n_chains": 1}
    model = ProbabilisticMatrixFactorization(K, **chain).fit(*simulate(1000))
    X, y = simulate(n)
    start = time.process_time()
    model.fit(X, y)
    return time.process_time() - start, model.noise_


def scaling(n: int) -> dict[str, str]:
    (seconds, noise), peak = in_fresh_process(timed_fit, n)
    return {
        "Ratings": f"{n:,}",
        f"Fit of {N_SWEEPS} sweeps (s)": f"{seconds:.1f}",
        "A rating and sweep (ns)": f"{1e9 * seconds / n / N_SWEEPS:.0f}",
        "Noise found": f"{noise:.3f}",
        "Peak (MB)": f"{peak:.0f}",
    }


def main() -> None:
    with threadpool_limits(1):
        report("ratings_sweeps", [against_numpy(10**6, each) for each in (6, 100)])
    report("ratings_scaling", [scaling(10**k) for k in (5, 6, 7)])


if __name__ == "__main__":
    main()
