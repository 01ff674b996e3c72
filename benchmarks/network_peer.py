"""The regression network beside gpyrn, on a case that both can fit.

gpyrn takes one input column, no gaps and no node noise. Both hold the same kernels and
noise. Ours also learns the node's variance, which gpyrn is then given.
"""

import time

import gpyrn
import numpy as np
from harness import race, report
from threadpoolctl import threadpool_limits

from bayesnp.kernels import RBF
from bayesnp.multioutput import GPRegressionNetwork
from bayesnp.multioutput.gprn.variational import Bound

# gpyrn 1.0.1 uses this name, which NumPy has dropped.
float = float

NODE_SCALE, WEIGHT_SCALE, NOISE, N_OUTPUTS = 0.5, 5.0, 0.2, 3


def compare(n_rows: int) -> dict[str, str]:
    x = np.linspace(0, 10, n_rows)
    X = x[:, None]
    signal = np.sin(3 * X) * (1 + 0.5 * np.cos(X / 3 + np.arange(N_OUTPUTS)))
    Y = np.random.default_rng(0).normal(signal, NOISE)
    model = GPRegressionNetwork(
        node_kernel=RBF(NODE_SCALE),
        weight_kernel=RBF(WEIGHT_SCALE),
        noise=NOISE,
        node_noise=0,
        optimize=False,
        standardize=False,
        n_restarts=0,
    ).fit(X, Y)
    peer = gpyrn.inference(1, x, *(each for y in Y.T for each in (y, 0 * y)))
    peer.set_components(
        gpyrn.SquaredExponential(model.node_variance_[0] ** 0.5, NODE_SCALE),
        [gpyrn.SquaredExponential(1.0, WEIGHT_SCALE)] * N_OUTPUTS,
        [gpyrn.Constant(0.0)] * N_OUTPUTS,
        [NOISE] * N_OUTPUTS,
    )
    bound = Bound(model._data, model._posterior.hyper, model._variance_prior)
    (ours, _), (sweep, _), (theirs, (_, means, _, n_sweeps)) = race(
        lambda: model.fit(X, Y),
        lambda: bound.sweep(model._fitted_moments),
        peer.ELBOcalc,
        rounds=3,
        clock=time.process_time,
    )
    node, *weights = np.asarray(means)[:, 0]
    found = np.transpose(weights) * node[:, None]
    errors = (np.std(each - signal) for each in (model.reconstruction_, found))
    return {
        "Rows": str(n_rows),
        "Fit (ms), ours / gpyrn": f"{1e3 * ours:.0f} / {1e3 * theirs:.0f}",
        "Sweeps": f"{model.n_iter_} / {n_sweeps + 1}",
        "A sweep (ms)": f"{1e3 * sweep:.1f} / {1e3 * theirs / (n_sweeps + 1):.1f}",
        "Error in W f": "{:.4f} / {:.4f}".format(*errors),
        "Largest gap": f"{abs(found - model.reconstruction_).max():.4f}",
    }


if __name__ == "__main__":
    with threadpool_limits(1):
        report("network_peer", [compare(100), compare(300)])
