"""What is noted of the chain's draws, and the posterior that they make."""

import numpy as np

from bayesnp.inference.chains.run import Run
from bayesnp.inference.chains.sampler import Record, Sampler
from bayesnp.multioutput.gprn import sampler
from bayesnp.multioutput.gprn.observations import Observations
from bayesnp.multioutput.gprn.posterior import Posterior
from bayesnp.multioutput.gprn.sampler import Moves, Prior, State
from bayesnp.multioutput.gprn.starts import at_new_rows
from bayesnp.numerics.arrays import Array, Rng

_N_PROBES = 10


def record(
    state: State, data: Observations, prior: Prior, tuning: Moves | None
) -> Record:
    """Trace sums over the nodes, which neither signs nor labels change."""
    signal = np.einsum("jn,jnd->nd", state.nodes, state.weights)
    error, noise = data.Y - data.observed * signal, prior.hyper.noise
    deviance = np.sum(
        data.observed @ np.log(2 * np.pi * noise) + error**2 @ (1 / noise)
    )
    count = min(_N_PROBES, max(signal.shape))
    rows, outputs = (np.arange(count) * size // count for size in signal.shape)
    trace = {
        "log_likelihood": -deviance / 2,
        "signal": signal[rows, outputs],
        "weight_norm": np.linalg.norm(state.weights[:, rows, outputs], axis=0),
    }
    kept = {"nodes": state.node_coefficients, "weights": state.weight_coefficients}
    return Record(trace, per_row=kept, averaged={"signal": signal})


SAMPLER = Sampler(
    name="GPRegressionNetwork",
    version=2,
    initialise=sampler.initialise,
    step=sampler.step,
    record=record,
    dims={"signal": ("probe",), "weight_norm": ("probe",)},
    advice="The signal often agrees well before the weights do.",
    max_kept=250,
)


def posterior(run: Run) -> Posterior:
    """Return the mixture over the kept draws."""
    u, v = (np.concatenate(run.per_row(name)) for name in ("nodes", "weights"))
    # A node and its weights may flip together, which would average them to nothing.
    features = run.prior.weights.features
    overlap = np.einsum("sjrd,jrd->sj", v, features.T @ (features @ v[0]))
    signs = np.where(overlap < 0, -1.0, 1.0)[..., None, None]
    return _given(run, signs * u, signs * v)


def with_more_rows(
    run: Run, X: Array, Y: Array, prior: Prior, rng: Rng, state: State
) -> State:
    """Extend a chain's functions to new rows, roughly: a warm-up must follow."""
    u, v = state.node_coefficients, state.weight_coefficients
    nodes, _, weights, _ = at_new_rows(_given(run, u[None], v[None]), X, Y)
    return State.at(
        np.hstack([state.nodes, nodes]), np.hstack([state.weights, weights]), prior
    )


def _given(run: Run, u: Array, v: Array) -> Posterior:
    X, (hyper, node_priors, weight_prior, _) = run.data.X, run.prior
    nodes = [
        each.functions(hyper.noisy_node_kernel(j), X, u[:, j, : len(each.pivots)])
        for j, each in enumerate(node_priors)
    ]
    weights = [
        [weight_prior.functions(hyper.weight_kernel, X, v[:, j])]
        for j in range(len(nodes))
    ]
    return Posterior(hyper, nodes, weights, [np.arange(v.shape[-1])])
