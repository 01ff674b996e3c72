"""The accelerated Gibbs sweep beside the same sampler in NumPy, and how it scales."""

import math
import time
import warnings
from functools import partial

import numpy as np
from harness import in_fresh_process, race, report
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from bayesnp.features import LinearGaussianIBP
from bayesnp.features.linear import collapsed
from bayesnp.features.linear.weights import design, posterior, ridges

D, K, NOISE, MASS = 36, 8, 0.5, 1.0
VARIANCES = NOISE**2, 0.25


def simulate(n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    Z = rng.random((n_rows, K)) < 0.5
    return rng.normal(Z @ rng.normal(0, VARIANCES[1] ** 0.5, (K, D)), NOISE), Z


def numpy_sweep(rng: np.random.Generator, X: np.ndarray, Z: np.ndarray) -> np.ndarray:
    """The same sweep, with each vector operation one call and scalars left to Python.

    Like ours, it writes the posterior back only for a row that has changed.
    """
    N, Z, ridge = len(X), design(Z), ridges(Z.shape[1], *VARIANCES)
    M, root = posterior(Z, X, ridge)
    S, counts = root @ root.T, Z.sum(axis=0)

    def log_likelihood(squares: float, spread: float) -> float:
        return -(squares / spread / VARIANCES[0] + D * math.log(spread)) / 2

    for n in range(N):
        z, changed = Z[n], False
        others = counts - z
        u, e = S @ z, X[n] - z @ M
        gain = spread = 1 / (1 - float(z @ u))
        s, r = gain * u, gain * e
        S_out, M_out = S + s[:, None] * u, M - s[:, None] * e
        squares = float(r @ r)
        current, uniforms = log_likelihood(squares, spread), rng.random(len(z)).tolist()
        for k in (1 + rng.permutation(len(z) - 1)).tolist():
            if not (m := others.item(k)):
                continue
            sign = 1 - 2 * z.item(k)
            error = r - M_out[k] if sign > 0 else r + M_out[k]
            new = float(error @ error), spread + 2 * sign * s.item(k) + S_out.item(k, k)
            gap = log_likelihood(*new) - current
            against = math.exp(min(-gap, 700)) * ((N - m) / m) ** sign
            if uniforms[k] * against < 1:
                z[k], s, r = 1 - z[k], s + sign * S_out[k], error
                (squares, spread), current, changed = new, current + gap, True
        n_new, n_singletons = rng.poisson(MASS / N), len(z) - np.count_nonzero(others)
        if n_new != n_singletons:
            wider = spread + (n_new - n_singletons) / ridge[-1]
            if rng.standard_exponential() > current - log_likelihood(squares, wider):
                kept, new, spread = others > 0, (0, n_new), wider
                Z = np.pad(Z[:, kept], [(0, 0), new])
                Z[n, kept.sum() :] = 1
                z, others, changed = Z[n], np.pad(others[kept], new), True
                M_out = np.pad(M_out[kept], [new, (0, 0)])
                S_out = np.pad(S_out[kept][:, kept], new)
                S_out += np.diag((others == 0) / ridge[-1])
                s = S_out @ z
        if changed:
            pull = s[:, None] / spread
            S, M, counts = S_out - pull * s, M_out + pull * r, others + z
    return Z[:, 1:] > 0


def our_sweep(rng: np.random.Generator, X: np.ndarray, Z: np.ndarray) -> np.ndarray:
    given = VARIANCES, MASS, 100, np.ones(len(X))
    return collapsed.sweep(rng, X, np.ones(X.shape, bool), Z, *given)[0]


def repeated(sweep, X: np.ndarray, Z: np.ndarray, n_sweeps: int) -> float:
    """Return the mean number of features after a sweep that starts at the truth."""
    rng = np.random.default_rng(0)
    return np.mean([sweep(rng, X, Z).shape[1] for _ in range(n_sweeps)])


def sweeps(n_sweeps: int = 20) -> list[dict[str, str]]:
    contenders = {"NumPy": numpy_sweep, "bayesnp": our_sweep}
    runs = [
        partial(repeated, f, *simulate(1000), n_sweeps) for f in contenders.values()
    ]
    results = race(*runs, clock=time.process_time)
    return [
        {
            "Sweep": name,
            "Features": f"{n_features:.1f}",
            "Time (ms)": f"{1e3 * seconds / n_sweeps:.2f}",
            "Ratio": f"{results[0][0] / seconds:.0f}×",
        }
        for name, (seconds, n_features) in zip(contenders, results, strict=True)
    ]


def timed_fit(n_rows: int) -> dict[str, str]:
    warnings.simplefilter("ignore", ConvergenceWarning)
    (X, Z), rng = simulate(n_rows), np.random.default_rng(0)
    model = LinearGaussianIBP(n_warmup=100, n_draws=50, n_chains=1).fit(X[:50])
    with threadpool_limits(1):
        [(sweep, _)] = race(partial(our_sweep, rng, X, Z), clock=time.process_time)
        # From a random Z nearly every row changes, and takes two rank-one updates.
        start, observed = rng.permutation(Z), np.ones(X.shape, bool)
        given = VARIANCES, MASS, 100, np.ones(n_rows)
        Z, W, used = collapsed.sweep(rng, X, observed, start, *given)
        exact = posterior(design(Z), X, ridges(Z.shape[1], *VARIANCES))[0]
        began = time.process_time()
        model.fit(X)
    return {
        "Rows": f"{n_rows:,}",
        "Sweep, a row (µs)": f"{1e6 * sweep / n_rows:.2f}",
        "Drift": f"{abs(W[used, :D] - exact).max():.0e}",
        "Fit (s)": f"{time.process_time() - began:.1f}",
        "Features": f"{model.n_components_}",
    }


def main() -> None:
    with threadpool_limits(1):
        report("features_sweeps", sweeps())
    fits = [in_fresh_process(timed_fit, n_rows) for n_rows in (1000, 10_000, 100_000)]
    report("features_scaling", [row | {"Peak (MB)": f"{mb:.0f}"} for row, mb in fits])


if __name__ == "__main__":
    main()
