"""The regression network: beside bare LAPACK, with many outputs, and how it mixes."""

import time
import tracemalloc
import warnings
from functools import partial

import harness
import numpy as np
from harness import report
from scipy.linalg import lapack
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from bayesnp.kernels import RBF
from bayesnp.multioutput import GPRegressionNetwork
from bayesnp.multioutput.gprn.variational import Bound

race = partial(harness.race, clock=time.process_time)


def simulate(X, n_outputs, n_nodes, node_scale, weight_scale):
    """Draw outputs from a network with RBF kernels."""
    rng = np.random.default_rng(0)

    def draw(kernel, count):
        root = np.linalg.cholesky(kernel(X) + 1e-8 * np.eye(len(X)))
        return root @ rng.normal(size=(n_nodes, len(X), count))

    nodes = draw(RBF(node_scale), 1) + 0.5 * rng.normal(size=(n_nodes, len(X), 1))
    signal = (nodes * draw(RBF(weight_scale), n_outputs)).sum(axis=0)
    return signal + 0.4 * rng.normal(size=signal.shape)


def like_jura():
    X = np.random.default_rng(1).uniform(0, 5, (359, 2))
    Y = simulate(X, 3, 2, 0.3, 4.0)
    Y[259:, 0] = np.nan
    return X, Y


def series(n_rows, n_outputs):
    X = np.arange(float(n_rows))[:, None]
    return X, simulate(X, n_outputs, 1, n_rows / 4, min(n_rows / 3, 30))


def beside_lapack() -> None:
    X, Y = like_jura()
    model = GPRegressionNetwork(2, n_restarts=0)
    [(whole, _)] = race(lambda: model.fit(X, Y), rounds=2)
    given = model._data, model._posterior.hyper, model._variance_prior
    bound, moments = Bound(*given), model._fitted_moments
    # For each node: itself, and the weights of each output.
    K = np.asfortranarray(RBF()(X) + np.eye(len(X)))
    matrices = [K, K, K, np.asfortranarray(K[:259, :259])] * 2

    def roots():
        factors = (lapack.dpotrf(matrix, lower=True)[0] for matrix in matrices)
        return [lapack.dtrtri(L, lower=True, overwrite_c=True)[0] for L in factors]

    def inverses():
        return [lapack.dlauum(root, lower=True, overwrite_c=True) for root in roots()]

    def with_gradient():
        moved = Bound(*given)
        return moved.gradient(moved.sweep(moments))

    rows = []
    for work, calls, ours, bare in [
        ("A sweep", "dpotrf, dtrtri", lambda: bound.sweep(moments), roots),
        (
            "With kernels and gradient",
            "dpotrf, dtrtri, dlauum",
            with_gradient,
            inverses,
        ),
    ]:
        (own, _), (least, _) = race(ours, bare, rounds=30)
        rows.append(row(work, calls, own, least))
    rows.append(row(f"A whole start, of {model.n_iter_} sweeps", "", whole, None))
    report("network_lapack", rows)


def row(work, calls, own, least):
    return {
        "Work": work,
        "Ours (ms)": f"{1e3 * own:,.1f}",
        "LAPACK's calls": calls,
        "LAPACK alone (ms)": f"{1e3 * least:.1f}" if least else "",
        "Ratio": f"{own / least:.2f}" if least else "",
    }


def with_many_outputs() -> None:
    rows = []
    for n_outputs in (100, 300, 1000):
        X, Y = series(12, n_outputs)
        vb = GPRegressionNetwork(n_restarts=0)
        chain = GPRegressionNetwork(1, "mcmc", n_restarts=0, n_draws=100, n_chains=1)
        chain.fit(X, Y)
        (fit, _), (draws, _) = race(
            lambda vb=vb, X=X, Y=Y: vb.fit(X, Y),
            lambda chain=chain: chain.sample_more(500),
        )
        tracemalloc.start()
        vb.fit(X, Y).predict(X, return_std=True)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        rows.append(
            {
                "Outputs": f"{n_outputs:,}",
                "VB start (s)": f"{fit:.2f}",
                "VB sweep (ms)": f"{1e3 * fit / vb.n_iter_:.2f}",
                "VB memory (MB)": f"{peak / 1e6:.1f}",
                "MCMC sweep (ms)": f"{1e3 * draws / 500:.2f}",
            }
        )
    report("network_outputs", rows)


def mixing() -> None:
    rows = []
    for shape in (12, 50), (12, 1000), (200, 5), (400, 5):
        model = GPRegressionNetwork(1, "mcmc", equal_noise=True, n_draws=1)
        model.fit(*series(*shape))
        start = time.process_time()
        model.sample_more(999)
        seconds, table = time.process_time() - start, model.diagnostics()
        rows.append(
            {
                "Rows × outputs": "{:,} × {:,}".format(*shape),
                "4,000 draws (s)": f"{seconds:.1f}",
                "Least ESS": f"{table['ess_bulk'].min():,.0f}",
                "Median ESS": f"{table['ess_bulk'].median():,.0f}",
                "Largest R-hat": f"{table['r_hat'].max():.3f}",
            }
        )
    report("network_mixing", rows)


if __name__ == "__main__":
    # Short runs are only timed, and the last table reports R-hat itself.
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        beside_lapack()
        with_many_outputs()
        mixing()
