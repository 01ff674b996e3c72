"""The Markov chain for the generalised Wishart process (Wilson and Ghahramani 2011).

The chain holds U as whitened variables w, with U = R w and RRᵀ = (K⁻¹ + λI)⁻¹. For
each function, the prior is then

    log p(w | θ) = −‖w‖² / 2 + λ ‖U‖² / 2 − log |I + λK| / 2 + constant.

One row tells of one entry of U with a precision of about ½. The constant λ is less, so
w is partly non-centred, which frees θ, but many rows cannot make it very stiff.

A sweep is one Hamiltonian trajectory of w, B, μ and one entry of θ. An exact R at each
leapfrog step would cost many times the step. So the trajectory follows an R that is
interpolated between a few values of θ, and a second Metropolis test removes the error
(delayed acceptance; Christen and Fox 2005).
"""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg
from scipy.spatial import KDTree

from bayesnp.covariance.wishart.density import Prior, Rows, log_density, scale_factor
from bayesnp.covariance.wishart.roots import (
    Root,
    cheapest_size,
    square_root,
    state_size,
    with_unit_variance,
)
from bayesnp.inference.mcmc.hmc import split_hamiltonian
from bayesnp.numerics.arrays import Array, Rng

# λ for each form. A Markov root's w changes its meaning with θ, so it gains less from
# being non-centred.
_LOW_RANK_PRECISION, _MARKOV_PRECISION = 0.02, 0.3
THETA_STD = 2.0
_TRAJECTORY_TIME, _MAX_STEPS = 3.0, 24
_TARGET_ACCEPTANCE = 0.7
# The gap between exact roots, in θ's widths; and the widest that still interpolates.
_SPACING, _MAX_WIDTH = 4.0, 0.15


class State(NamedTuple):
    """The unknowns, then what follows from them and what the last sweep did."""

    whitened: Array  # (n, p, D ν)
    scale: Array  # B's lower triangle, row by row, with the log of its diagonal
    shift: Array  # m, which gives μ
    theta: Array
    values: Array  # U, as (n, D ν)
    log_det: float  # log |I + λK|
    acceptance: float
    slopes: Array  # The log density's, per width of θ. NaN where θ was held.


class Tuning(NamedTuple):
    """The step size, θ's conditional standard deviations, and the sweeps for them."""

    step_size: float
    widths: Array
    n_adapted: int
    is_warming: bool = False  # The root may still change its form.


class Target:
    """The log posterior less −‖w‖² / 2, on a line through θ, with R interpolated.

    A point is w, B's scale, m, and the distance along ``direction``, end to end and
    over ``units``. The exact roots lie on a lattice, which a uniform ``offset`` makes
    independent of the state.
    """

    def __init__(
        self, state: State, rows: Rows, prior: Prior, direction: Array, offset: float
    ) -> None:
        self._state, self._rows, self._prior = state, rows, prior
        self._direction, self._offset, self._distance = direction, offset, 0.0
        (D, n), size = rows.Y.shape, state.whitened.shape[1]
        self._root: Callable[[tuple], Root] = lru_cache(3)(
            lambda theta: _root(np.array(theta), rows, prior, size)
        )
        self._centre = prior.kernel.theta
        self._precision = _precision(rows, prior, size)
        # In conditional standard deviations, the rest keep pace with the stiffest of w.
        self._units = self._precision**-0.3 * np.repeat(
            [(2 * (n + D)) ** -0.5, (n + 1) ** -0.5, 2],
            [len(state.scale), len(state.shift), 1],
        )
        rest = np.concatenate([state.scale, state.shift, [0.0]]) / self._units
        self.start = np.append(state.whitened, rest)
        #: For each point so far, the value of ``log_factor`` and its slope.
        self.history: list[tuple[float, float]] = []

    def __call__(self, point: Array) -> tuple[float, Array]:
        whitened, scale, shift, distance = self._unpack(point)
        # Such a leap has diverged, and a root at a wild θ can be huge.
        if not abs(distance - self._distance) < 3 * _SPACING:
            return -np.inf, point
        self._distance = distance
        cell, share = divmod(distance / _SPACING + self._offset, 1)
        low, high = (
            self._root(tuple(self._theta((node - self._offset) * _SPACING)))
            for node in (cell, cell + 1)
        )
        U = low.apply(whitened)
        if high is not low:
            change = high.apply(whitened) - U
            U += share * change
        value, by_U, by_scale, by_shift = log_density(
            U, scale, shift, self._rows, self._prior, self._precision
        )
        fall = U.shape[1] * (high.log_det - low.log_det) / 2
        value -= U.shape[1] * low.log_det / 2 + share * fall
        z = (self._theta(distance) - self._centre) / THETA_STD
        slope = -float(z @ self._direction) / THETA_STD
        if high is low:
            by_whitened = low.apply_transpose(by_U)
        else:
            slope += (np.vdot(by_U, change) - fall) / _SPACING
            by_whitened = low.apply_transpose((1 - share) * by_U)
            by_whitened += high.apply_transpose(share * by_U)
        self.history.append((value, slope))
        by_rest = self._units * np.concatenate([by_scale, by_shift, [slope]])
        return value - z @ z / 2, np.concatenate([by_whitened.ravel(), by_rest])

    def state_at(self, point: Array) -> State:
        """Return the state at a point, under the exact root."""
        whitened, scale, shift, distance = self._unpack(point)
        theta = self._theta(distance)
        state = self._state._replace(scale=scale, shift=shift, theta=theta)
        return _with_whitened(state, whitened, self._root(tuple(theta)))

    def _theta(self, distance: float) -> Array:
        return self._state.theta + distance * self._direction

    def _unpack(self, point: Array) -> tuple[Array, Array, Array, float]:
        old = self._state
        whitened = point[: old.whitened.size].reshape(old.whitened.shape)
        rest = self._units * point[old.whitened.size :]
        return whitened, rest[: len(old.scale)], rest[len(old.scale) : -1], rest[-1]


def initialise(rng: Rng, rows: Rows, prior: Prior) -> tuple[State, Tuning]:
    """Start each chain at its own random departure from the constant covariance."""
    (D, n), theta = rows.Y.shape, prior.kernel.theta
    frame = np.linalg.qr(rng.standard_normal((prior.dof, D)))[0].T * np.sqrt(prior.dof)
    scale, shift = np.zeros(D * (D + 1) // 2), np.zeros(prior.mean_root.shape[1])
    values = np.tile(frame.ravel(), (n, 1))
    state = State(np.empty((0, 0, 0)), scale, shift, theta, values, 0.0, 1.0, 0 * theta)
    tuning = Tuning(0.05, np.full_like(theta, 0.03), 0)
    return _in_cheapest_form(rng, state, rows, prior), tuning


def step(rng: Rng, state: State, rows: Rows, prior: Prior, tuning: Tuning) -> State:
    """Make one sweep."""
    if tuning.is_warming:
        state = _in_cheapest_form(rng, state, rows, prior)
    is_moved = rng.permutation(len(state.theta)) == 0
    target = Target(state, rows, prior, is_moved * tuning.widths, rng.random())
    with np.errstate(all="ignore"):  # A trajectory that overflows is rejected.
        point, acceptance = split_hamiltonian(
            rng,
            target.start,
            target,
            state.whitened.size,
            # Now and then a short step, to leave places where Σ is nearly singular.
            tuning.step_size * 1.5 * np.sqrt(rng.random()),
            min(int(_TRAJECTORY_TIME / tuning.step_size) + 1, _MAX_STEPS),
        )
        (first, slope), (last, _) = target.history[0], target.history[-1]
        if point is not target.start:
            new = target.state_at(point)
            gain = log_factor(new, rows, prior) - log_factor(state, rows, prior)
            if gain - (last - first) > -rng.standard_exponential():
                state = new
    slopes = np.where(is_moved, slope, np.nan)
    return state._replace(acceptance=acceptance, slopes=slopes)


def log_factor(state: State, rows: Rows, prior: Prior) -> float:
    """Return the exact log posterior, less −‖w‖² / 2 and θ's prior."""
    U, precision = state.values, _precision(rows, prior, state.whitened.shape[1])
    value = log_density(U, state.scale, state.shift, rows, prior, precision)[0]
    return value - U.shape[1] * state.log_det / 2


def adapt(state: State, tuning: Tuning, sweep: int, n_warmup: int) -> Tuning:
    """Nudge the step size towards its acceptance rate, and the widths to the slopes.

    A Gaussian's log density has a mean slope of 0.8 for each standard deviation.
    """
    gain = max((tuning.n_adapted + 4) ** -0.5, 0.05)
    change = gain * (state.acceptance - _TARGET_ACCEPTANCE)
    surplus = np.nan_to_num(np.maximum(0.8 - abs(state.slopes), -3))
    return Tuning(
        min(tuning.step_size * float(np.exp(change)), 1.0),
        np.minimum(tuning.widths * np.exp(gain * surplus), _MAX_WIDTH),
        tuning.n_adapted + 1,
        is_warming=sweep < 0.8 * n_warmup - 1,
    )


def with_more_rows(
    rows: Rows, prior: Prior, old: Prior, rng: Rng, state: State
) -> State:
    """Extend a state to ``rows``, keeping μ, and Σ at the old ones about as it was.

    New rows get fresh whitened variables, and are then drawn towards the nearest old
    row's U.
    """
    n_old = len(state.values)
    nearest = KDTree(rows.X[:n_old]).query(rows.X[n_old:])[1]
    B = np.linalg.solve(prior.base, old.base @ scale_factor(state.scale))
    np.fill_diagonal(B, np.log(B.diagonal()))
    gap = old.mean(state.shift) - prior.centre
    state = state._replace(
        scale=B[np.tri(len(B), dtype=bool)],
        shift=np.linalg.lstsq(prior.mean_root, gap)[0].astype(float),
        values=np.concatenate([state.values, state.values[nearest]]),
    )
    return _in_cheapest_form(rng, state, rows, prior)


def _in_cheapest_form(rng: Rng, state: State, rows: Rows, prior: Prior) -> State:
    """Give ``values`` whitened variables of the right shape, if they have none.

    The lacking ones are drawn afresh, and all then move by the δ that minimises
    ‖δ‖² + ‖R (w + δ) − U‖². This does not keep the posterior, so it is for warm-up.
    """
    (n, width), old = state.values.shape, state.whitened
    size = cheapest_size(prior.kernel.with_theta(state.theta), rows.X, old.shape[1])
    if old.shape[:2] == (n, size):
        return state
    root = _root(state.theta, rows, prior, size)
    whitened = rng.standard_normal((n, size, width))
    if old.shape[1] == size:
        whitened[: len(old)] = old

    def times(x: Array) -> Array:
        return x + root.apply_transpose(root.apply(x.reshape(n, size, width))).ravel()

    pull = root.apply_transpose(state.values - root.apply(whitened)).ravel()
    system = LinearOperator((len(pull), len(pull)), times, dtype=float)
    whitened += cg(system, pull, rtol=1e-3)[0].reshape(whitened.shape)
    return _with_whitened(state, whitened, root)


def _with_whitened(state: State, whitened: Array, root: Root) -> State:
    values = root.apply(whitened)
    return state._replace(whitened=whitened, values=values, log_det=root.log_det)


def _root(theta: Array, rows: Rows, prior: Prior, size: int) -> Root:
    kernel = with_unit_variance(prior.kernel.with_theta(theta), rows.X)
    precision = np.full(len(rows.X), _precision(rows, prior, size))
    return square_root(kernel, rows.X, precision, size)


def _precision(rows: Rows, prior: Prior, size: int) -> float:
    is_markov = state_size(prior.kernel, rows.X.shape[1]) == size
    return _MARKOV_PRECISION if is_markov else _LOW_RANK_PRECISION
