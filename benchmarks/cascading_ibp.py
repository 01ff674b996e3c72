"""A sweep of the cascading IBP, and its pass over the edges beside vectorised NumPy."""

import time
from copy import deepcopy

import numba
import numpy as np
from harness import race, report
from scipy.special import expit
from threadpoolctl import threadpool_limits

from bayesnp.base.table import Table
from bayesnp.features.cascading.edges import redraw_edges
from bayesnp.features.cascading.network import Priors, parents_of
from bayesnp.features.cascading.sampler import initialise, step
from bayesnp.features.cascading.state import State

PRIORS = Priors(initial_widths=(70, 70, 70))
TABLE = np.array([(*prior[:2], 0) for prior in PRIORS[:6]])


@numba.njit
def visible_edges(rng, state, priors):
    redraw_edges(rng, state, 0, priors)


def numpy_edges(rng, layer, parents):
    """Draw a parent's edges to all children at once, from the same two products.

    That ignores how the edges depend on each other through their count, so it is not an
    exact sampler. It leaves the biases and precisions as they are.
    """
    W, nu, (beta, rho) = layer.weights.T.copy(), layer.precisions, layer.settings[1:3]
    gram = parents.T @ parents
    products = parents.T @ layer.inputs - np.outer(parents.sum(axis=0), layer.biases)
    for j, row in enumerate(W):
        others = np.count_nonzero(row) - (row != 0) + 1e-9
        row[:] = 0
        p, h = nu * gram[j, j] + rho, nu * (products[j] - gram[j] @ W)
        log_odds = np.log(others / (beta + len(row) - 1 - others) * np.sqrt(rho / p))
        has = rng.random(len(row)) < expit(log_odds + h * h / p / 2)
        row[has] = rng.normal(h[has] / p[has], p[has] ** -0.5)
    return W


def measure(n_rows: int, n_columns: int) -> dict[str, str]:
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(70, n_columns)) * (rng.random((70, n_columns)) < 0.2)
    Y = rng.normal(rng.uniform(-1, 1, (n_rows, 70)) @ weights, 0.5)
    data = Table(Y.copy("F"), np.ones(Y.shape, bool, "F"), np.zeros(n_columns), 1.0)
    state = initialise(rng, data, PRIORS)[0]
    for _ in range(20):
        state = step(rng, state, data, PRIORS, None)
    state = State.of(state.layers(), PRIORS.max_width)  # so that steps stay in place
    network = deepcopy(state.layers())
    parents, spare = parents_of(network, 0), deepcopy(state)
    (sweep, _), (ours, _), (plain, _) = race(
        lambda: step(rng, state, data, PRIORS, None),
        lambda: visible_edges(rng, spare, TABLE),
        lambda: numpy_edges(rng, network[0], parents),
        rounds=9,
        clock=time.process_time,
    )
    return {
        "Rows": f"{n_rows:,}",
        "Columns": f"{n_columns:,}",
        "Hidden units": str(sum(layer.width for layer in network[1:])),
        "Whole sweep (ms)": f"{1e3 * sweep:.0f}",
        "Visible edges (ms)": f"{1e3 * ours:.1f}",
        "NumPy, inexact (ms)": f"{1e3 * plain:.1f}",
        "Ratio": f"{plain / ours:.1f}×",
    }


def main() -> None:
    with threadpool_limits(1):
        sizes = (350, 256), (350, 4096), (3500, 4096)
        report("cascading_ibp", [measure(*size) for size in sizes])


if __name__ == "__main__":
    main()
