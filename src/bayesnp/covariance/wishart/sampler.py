"""The Markov chain for the generalised Wishart process (Wilson and Ghahramani 2011).

The model is yₜ ~ N(0, L Uₜ Uₜᵀ Lᵀ + floor), where each entry of the D × ν matrix U is a
Gaussian process of unit variance. L is a fixed base times a lower triangular B, with
BBᵀ ~ Wishart(D + 1, I / (D + 1)). The kernel's log parameters θ are Gaussian.

The chain holds U as whitened variables w, with U = R w and RRᵀ = (K⁻¹ + λI)⁻¹. The
constant λ is about what one row tells of one entry of U, so w's posterior has about
unit scale, whatever θ is. For each function, the prior is then

    log p(w | θ) = −‖w‖² / 2 + λ ‖U‖² / 2 − log |I + λK| / 2 + constant.

A sweep moves w and B together by Hamiltonian Monte Carlo, and then each entry of θ by
slice sampling with surrogate data (Murray and Adams 2010).
"""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.spatial import KDTree

from bayesnp.covariance.wishart.likelihood import log_likelihood
from bayesnp.covariance.wishart.roots import Root, square_root, with_unit_variance
from bayesnp.inference.mcmc.hmc import split_hamiltonian
from bayesnp.inference.mcmc.slice import slice_sample
from bayesnp.kernels import Kernel
from bayesnp.numerics.arrays import Array, Rng

PRECISION = 0.5  # λ
THETA_STD = 2.0
_TRAJECTORY_TIME, _MAX_STEPS = 2.0, 50
_TARGET_ACCEPTANCE = 0.7


class Rows(Protocol):
    """Inputs X, (n, d); series Y, (D, n); and ``observed``, like Y 0 at gaps."""

    @property
    def X(self) -> Array: ...
    @property
    def Y(self) -> Array: ...
    @property
    def observed(self) -> Array: ...


class Prior(NamedTuple):
    """The kernel, on which θ is centred; ν; the base of L; and the floor."""

    kernel: Kernel
    dof: int
    base: Array
    floor: Array


class State(NamedTuple):
    """The unknowns, then what follows from them and what the last sweep did."""

    whitened: Array  # (n, p, D ν)
    scale: Array  # B's lower triangle, row by row, with the log of its diagonal
    theta: Array
    values: Array  # U, as (n, D ν)
    acceptance: float
    theta_move: Array


class Tuning(NamedTuple):
    """The Hamiltonian step size, θ's slice widths, and the sweeps spent on them."""

    step_size: float
    widths: Array
    n_adapted: int


def initialise(rng: Rng, rows: Rows, prior: Prior) -> tuple[State, Tuning]:
    """Start each chain at its own random departure from the constant covariance."""
    n, D, theta = len(rows.X), len(prior.base), prior.kernel.theta
    root = _root(theta, rows, prior)
    frame = np.linalg.qr(rng.standard_normal((prior.dof, D)))[0].T * np.sqrt(prior.dof)
    whitened = root.apply_transpose(PRECISION * np.tile(frame.ravel(), (n, 1)))
    whitened += rng.standard_normal(whitened.shape)
    scale = np.zeros(D * (D + 1) // 2)
    state = State(
        whitened, scale, theta, root.apply(whitened), 1.0, np.zeros_like(theta)
    )
    return state, Tuning(0.1, np.full_like(theta, 0.3), 0)


def step(rng: Rng, state: State, rows: Rows, prior: Prior, tuning: Tuning) -> State:
    """Make one sweep."""
    root, start = _root(state.theta, rows, prior), state.theta
    state = _move_functions(rng, state, root, rows, prior, tuning.step_size)
    for index, width in enumerate(tuning.widths):
        state, root = _move_theta(rng, state, root, rows, prior, index, width)
    return state._replace(theta_move=state.theta - start)


def adapt(state: State, tuning: Tuning, sweep: int, n_warmup: int) -> Tuning:
    """Nudge the step size towards its acceptance rate, and the widths to the moves."""
    gain = max((tuning.n_adapted + 4) ** -0.5, 0.05)
    step_size = tuning.step_size * np.exp(
        gain * (state.acceptance - _TARGET_ACCEPTANCE)
    )
    widths = tuning.widths + gain / 2 * (5 * abs(state.theta_move) - tuning.widths)
    return Tuning(min(float(step_size), 1.0), widths, tuning.n_adapted + 1)


def with_more_rows(
    rows: Rows, prior: Prior, old_base: Array, rng: Rng, state: State
) -> State:
    """Extend a state to ``rows``, keeping Σ at the old ones about as it was.

    New rows get fresh whitened variables, and are then drawn towards the nearest old
    row's U.
    """
    n_old, root = len(state.whitened), _root(state.theta, rows, prior)
    fresh = rng.standard_normal((len(rows.X) - n_old, *state.whitened.shape[1:]))
    whitened = np.concatenate([state.whitened, fresh])
    nearest = KDTree(rows.X[:n_old]).query(rows.X[n_old:])[1]
    aim = np.concatenate([state.values, state.values[nearest]])
    whitened += root.apply_transpose(PRECISION * (aim - root.apply(whitened)))
    B = np.linalg.solve(prior.base, old_base @ scale_factor(state.scale))
    np.fill_diagonal(B, np.log(B.diagonal()))
    scale = B[np.tri(len(B), dtype=bool)]
    return state._replace(whitened=whitened, scale=scale, values=root.apply(whitened))


def scale_factor(scale: Array) -> Array:
    """Return B from its coordinates."""
    D = int(np.sqrt(2 * len(scale)))
    B = np.zeros((D, D))
    B[np.tri(D, dtype=bool)] = scale
    np.fill_diagonal(B, np.exp(B.diagonal()))
    return B


def log_factor(
    whitened: Array, scale: Array, root: Root, rows: Rows, prior: Prior
) -> tuple[float, Array, Array]:
    """Return the log posterior less −‖w‖² / 2, and its gradients by w and by scale."""
    B, U = scale_factor(scale), root.apply(whitened)
    L, wide = prior.base @ B, _by_series(U, prior)
    value, by_A = _likelihood(L @ wide, rows, prior)
    by_U = PRECISION * U
    by_U += (L.T @ by_A).reshape(-1, len(U)).T
    # Bartlett: with m = D + 1, m Bᵢᵢ² is χ² on m − i degrees, and m Bᵢⱼ² on one.
    m = len(B) + 1
    degrees = m - np.arange(len(B))
    value += PRECISION * np.vdot(U, U) / 2
    value += degrees @ np.log(B.diagonal()) - m * np.vdot(B, B) / 2
    by_B = prior.base.T @ (by_A @ wide.T) - m * B
    np.fill_diagonal(by_B, by_B.diagonal() * B.diagonal() + degrees)
    return value, root.apply_transpose(by_U), by_B[np.tri(len(B), dtype=bool)]


def _move_functions(
    rng: Rng, state: State, root: Root, rows: Rows, prior: Prior, step_size: float
) -> State:
    # Given U, each coordinate of B has a posterior of about this width.
    unit, split = (2 * len(rows.X) + 2 * len(prior.base)) ** -0.5, state.whitened.size

    def unpack(point: Array) -> tuple[Array, Array]:
        return point[:split].reshape(state.whitened.shape), unit * point[split:]

    def target(point: Array) -> tuple[float, Array]:
        value, by_whitened, by_scale = log_factor(*unpack(point), root, rows, prior)
        return value, np.append(by_whitened, unit * by_scale)

    with np.errstate(all="ignore"):  # A trajectory that overflows is rejected.
        point, acceptance = split_hamiltonian(
            rng,
            np.append(state.whitened, state.scale / unit),
            target,
            split,
            # Now and then a short step, to leave places where Σ is nearly singular.
            step_size * 1.5 * np.sqrt(rng.random()),
            min(int(_TRAJECTORY_TIME / step_size) + 1, _MAX_STEPS),
        )
    whitened, scale = unpack(point)
    return state._replace(
        whitened=whitened,
        scale=scale,
        values=root.apply(whitened),
        acceptance=acceptance,
    )


def _move_theta(
    rng: Rng,
    state: State,
    root: Root,
    rows: Rows,
    prior: Prior,
    index: int,
    width: float,
) -> tuple[State, Root]:
    """Draw surrogate data g ~ N(U, I / λ), and move θ holding g and w − E[w | g, θ].

    What the data pin down then stays put, and the rest follows the new prior. With
    E[w | g, θ] = λRᵀg, log p(g | θ) is ‖λRᵀg‖² / 2 − log |I + λK| / 2 + constant.
    """
    noise = rng.standard_normal(state.values.shape)
    pull = PRECISION * state.values + np.sqrt(PRECISION) * noise
    residual = state.whitened - root.apply_transpose(pull)
    L = prior.base @ scale_factor(state.scale)
    start, centre = state.theta[index], prior.kernel.theta[index]
    latest: dict[float, tuple[State, Root]] = {}

    def log_density(value: float) -> float:
        theta = state.theta.copy()
        theta[index] = value
        moved = root if value == start else _root(theta, rows, prior)
        expected = moved.apply_transpose(pull)
        whitened = expected + residual
        U = moved.apply(whitened)
        latest.clear()  # A root can be large, and the last one tried is the one taken.
        latest[value] = state._replace(whitened=whitened, theta=theta, values=U), moved
        return (
            _likelihood(L @ _by_series(U, prior), rows, prior)[0]
            + (np.vdot(expected, expected) - U.shape[1] * moved.log_det) / 2
            - ((value - centre) / THETA_STD) ** 2 / 2
        )

    value, _ = slice_sample(rng, log_density, start, width=width, max_steps=1)
    return (state, root) if value == start else latest[value]


def _root(theta: Array, rows: Rows, prior: Prior) -> Root:
    kernel = with_unit_variance(prior.kernel.with_theta(theta), rows.X)
    return square_root(kernel, rows.X, np.full(len(rows.X), PRECISION))


def _by_series(values: Array, prior: Prior) -> Array:
    """Lay U out as (D, ν n), so that one product multiplies every row's U by L."""
    return np.ascontiguousarray(values.T).reshape(len(prior.base), -1)


def _likelihood(A: Array, rows: Rows, prior: Prior) -> tuple[float, Array]:
    """Return the log likelihood of A = LU, and its gradient in A's place."""
    by_row = A.reshape(len(A), prior.dof, -1)
    return log_likelihood(by_row, rows.Y, rows.observed, prior.floor), A
