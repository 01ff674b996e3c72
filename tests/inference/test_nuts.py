import math
import pickle
from functools import partial

import numpy as np
import pytest
from arviz_stats.base import array_stats
from joblib import parallel_config
from numba import njit
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import digamma, polygamma
from sklearn.exceptions import ConvergenceWarning

from bayesnp.inference import Record, geweke, nuts
from bayesnp.inference.chains import runner
from bayesnp.inference.chains.estimator import SamplingOptions
from bayesnp.inference.mcmc.nuts import trajectory
from bayesnp.inference.mcmc.nuts.metric import Metric, estimate_metric
from bayesnp.inference.mcmc.nuts.sampler import STATISTICS, nuts_sampler, state_at
from bayesnp.inference.mcmc.steps import Target

SHORT = {"n_warmup": 60, "n_draws": 40, "n_chains": 2}
SCALES = np.logspace(-4, 4, 5)
CORRELATION = 0.999 ** abs(np.subtract.outer(range(5), range(5)))

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@njit
def log_density(x):
    """x[0] is log-gamma with shape 3, and x[1] is N(x[0], 1)."""
    return 3 * x[0] - math.exp(x[0]) - (x[1] - x[0]) ** 2 / 2


@njit
def gradient(x):
    return np.array([3 - math.exp(x[0]) + x[1] - x[0], x[0] - x[1]])


def bell(x):
    return -x @ x / 2


def gaussian(root):
    """The density of root @ z for a standard normal z, and its gradient."""
    inverse = np.linalg.inv(root)
    return lambda x: bell(inverse @ x), lambda x: -inverse.T @ (inverse @ x)


def assert_moments(draws, mean, sd, least_ess):
    """Each is within four Monte Carlo errors, and those are small."""
    axes = {"chain_axis": 0, "draw_axis": 1}
    assert array_stats.ess(draws, method="bulk", **axes).min() > least_ess
    for name, wanted, measure in ("mean", mean, np.mean), ("sd", sd, np.std):
        error = array_stats.mcse(draws, method=name, **axes)
        assert (abs(measure(draws, axis=(0, 1)) - wanted) < 4 * error).all()


def as_matrix(metric):
    extra = metric.directions.T * (metric.stretches - 1) @ metric.directions
    root = metric.scales[:, None] * (np.eye(len(extra)) + extra)
    return root @ root.T


def test_compiled_chains_find_a_skewed_density(sample_factor):
    chains = nuts(log_density, gradient, [0, 0], n_draws=10_000 * sample_factor)
    sd = np.sqrt(polygamma(1, 3) + np.array([0, 1]))
    assert chains._run.sampler.compiled
    assert_moments(chains.trace_["theta"].values, digamma(3), sd, 10_000)


def test_compiled_and_python_chains_are_the_same():
    options = SHORT | {"n_warmup": 15}  # Adaptation magnifies rounding errors.
    compiled = nuts(log_density, gradient, [1, 1], **options).trace_
    plain = nuts(log_density.py_func, gradient, [1, 1], **options).trace_
    for name in compiled:
        assert compiled[name].dtype == plain[name].dtype
        assert_allclose(compiled[name] * 1.0, plain[name] * 1.0, atol=1e-6)


@pytest.mark.parametrize("wanted", [0.6, 0.95])
def test_warm_up_reaches_the_target_acceptance(wanted):
    chains = nuts(log_density, gradient, [0, 0], target_acceptance=wanted)
    assert chains.acceptance_rate == pytest.approx(wanted, abs=(1 - wanted) / 2)
    assert not np.ptp(chains.trace_["step_size"].values, axis=1).any()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("root", "start", "options"),
    [
        (np.diag(SCALES), 0.0, {"metric": "diagonal"}),
        (SCALES[:, None] * np.linalg.cholesky(CORRELATION), 1.0, {}),
        (np.linalg.eigh(CORRELATION).eigenvectors * SCALES, 1.0, {}),
    ],
    ids=["scaled", "scaled and correlated", "scaled and rotated"],
)
def test_warm_up_whitens_a_gaussian(root, start, options):
    chains = nuts(*gaussian(root), [start] * 5, n_chains=2, n_draws=500, **options)
    assert_moments(chains.trace_["theta"].values @ np.linalg.inv(root).T, 0, 1, 500)
    assert chains.trace_["n_steps"].mean() < 8


@pytest.mark.parametrize("svd_fails", [False, True])
def test_a_gaussians_metric_is_exact_from_points_that_are_not_its_draws(
    svd_fails, monkeypatch
):
    def fail(matrices):
        raise np.linalg.LinAlgError

    if svd_fails:
        monkeypatch.setattr(np.linalg, "svd", fail)
    covariance = np.array([[1e-4, 0.99], [0.99, 1e4]])
    points = np.random.default_rng(0).exponential([0.001, 10], size=(9, 2))
    metric = estimate_metric(points, -points @ np.linalg.inv(covariance), True, np.inf)
    assert_allclose(as_matrix(metric), covariance, rtol=1e-3)


def test_few_draws_in_many_dimensions_invent_no_correlations():
    draws = np.log(np.random.default_rng(0).gamma(2, size=(60, 100)))
    assert not len(estimate_metric(draws, 2 - np.exp(draws), True, 1.5).stretches)


def geweke_scores(n_chains):
    """θ ~ N(0, I), and two counts are Poisson with log rates θ₀ and θ₀ + θ₁."""
    design = np.array([[1.0, 0], [1, 1]])

    def draw_data(rng, state, prior):
        y = rng.poisson(np.exp(design @ state.draw.theta))
        return Target(
            lambda x: bell(x) + y @ design @ x - np.exp(design @ x).sum(),
            lambda x: (y - np.exp(design @ x)) @ design - x,
            thin=1,
        )

    def both(theta, data, prior):
        return data.function(theta), data.gradient(theta)

    def statistics(state, data):
        theta = state.draw.theta
        return {"theta": np.tanh(theta), "slope": np.tanh(data.gradient(theta) / 2)}

    run = nuts(bell, np.negative, [0, 0], n_warmup=0, n_draws=1)._run
    metric = Metric(np.array([0.7, 1.2]), np.array([[0.6, 0.8]]), np.array([0.5]))
    # Short steps conserve energy so well that wrong weights would hardly matter.
    tuning = run.chains[0].tuning._replace(metric=metric, step_size=1.2)
    return geweke(
        run.sampler,
        None,
        tuning,
        draw_state=lambda rng, _: trajectory.State(
            trajectory.Draw(rng.standard_normal(2), 0.0), np.zeros(2)
        ),
        draw_data=draw_data,
        refresh=lambda state, *given: state_at(both, state.draw.theta, *given),
        statistics=statistics,
        n_chains=n_chains,
    ).abs()


def test_the_step_leaves_the_posterior_invariant(sample_factor):
    assert geweke_scores(1000 * sample_factor).max() < 4


def test_that_test_sees_a_kinetic_energy_without_its_half(monkeypatch):
    right = trajectory._begin
    monkeypatch.setattr(trajectory, "_begin", lambda *args: 2 * right(*args))
    assert geweke_scores(1000).max() > 4


def test_a_trajectory_stops_after_about_half_a_period():
    """Every orbit of a standard normal takes 2π, and turns back after π."""
    rng, metric = np.random.default_rng(0), Metric.diagonal(np.ones(200))
    state = state_at(target := partial(shifted, []), rng.normal(size=200), 0, None)
    for step_size, n_steps in (0.15, 31), (0.3, 15), (0.6, 7):
        new = trajectory.transition(rng, state, target, 0, None, metric, step_size, 10)
        assert new.draw.n_steps == n_steps


def test_the_centred_funnel_reports_divergences():
    def funnel(x):
        return -(x[0] ** 2) / 18 - 2 * x[0] + bell(x[1:]) * np.exp(-x[0])

    def slope(x):
        precision = np.exp(-x[0])
        return np.append(-x[0] / 9 - 2 - bell(x[1:]) * precision, -x[1:] * precision)

    with pytest.warns(ConvergenceWarning, match="diverged.*non-centred") as caught:
        chains = nuts(funnel, slope, np.ones(5), n_warmup=200, n_draws=500)
    assert chains.n_divergences == chains.trace_["diverging"].sum() > 0
    assert str(caught[0].message).startswith(f"{chains.n_divergences} of 2000")
    with pytest.warns(ConvergenceWarning, match="of 2004 trajectories diverged"):
        chains.sample_more(1)


def test_the_maximum_depth_is_reported():
    functions = gaussian(np.linalg.cholesky(CORRELATION))
    with pytest.warns(ConvergenceWarning, match="maximum depth.*max_depth"):
        trace = nuts(
            *functions, [0] * 5, metric="diagonal", max_depth=2, **SHORT
        ).trace_
    assert (trace["n_steps"].values[trace["reached_max_depth"]] == 3).all()


@pytest.mark.parametrize(
    ("inside", "slope", "outside", "mean", "sd"),
    [
        (bell, np.negative, -np.inf, (2 / np.pi) ** 0.5, (1 - 2 / np.pi) ** 0.5),
        (np.negative, lambda x: [-1], np.nan, 1, 1),
    ],
    ids=["half normal", "exponential"],
)
def test_the_edge_of_the_support_is_a_divergence(inside, slope, outside, mean, sd):
    def only_inside(x):
        assert x > 0
        return slope(x)

    with pytest.warns(ConvergenceWarning, match="diverged"):
        chains = nuts(lambda x: inside(x) if x > 0 else outside, only_inside, 1)
    assert_moments(chains.trace_["theta"].values, mean, sd, 200)


def test_an_overflow_in_warm_up_is_survived():
    chains = nuts(
        lambda x: 1e4 * x[0] - math.exp(1e4 * x[0]),
        lambda x: 1e4 - 1e4 * math.exp(1e4 * x[0]),
        0,
        n_chains=2,
    )
    moments = digamma(1), polygamma(1, 1) ** 0.5
    assert_moments(1e4 * chains.trace_["theta"].values, *moments, 200)


@pytest.mark.parametrize("functions", [(log_density, gradient), (bell, np.negative)])
def test_draws_do_not_depend_on_how_the_work_is_split(functions, monkeypatch):
    whole = nuts(*functions, [1, 1], **SHORT | {"n_draws": 80})
    monkeypatch.setattr(runner, "_next_length", lambda *_: 7)
    with parallel_config("threading"):
        halves = nuts(*functions, [1, 1], n_jobs=2, **SHORT).sample_more(40)
    assert whole.trace_.equals(halves.trace_)


def test_pickled_chains_continue_exactly():
    chains = nuts(bell, np.negative, [0, 0], **SHORT)
    restored = pickle.loads(pickle.dumps(chains))
    assert_array_equal(restored.sample_more(5).draws, chains.sample_more(5).draws)


def shifted(calls, theta, data, prior):
    calls.append(theta)
    return bell(theta - data), data - theta


def fit(target, **options):
    sampler = nuts_sampler(
        "Shifted",
        1,
        target,
        lambda rng, data, prior: rng.normal(data),
        record=lambda theta, data, prior: Record({"sum": theta.sum()}, {"x": theta}),
    )
    model = SamplingOptions(**SHORT | options)
    model._sample(sampler, np.array([1.0, 2.0]), None)
    return model


def test_a_model_has_its_own_record_and_one_call_for_each_step():
    model = fit(partial(shifted, calls := []), n_warmup=0)
    assert set(model.trace_) == {"sum", *STATISTICS}
    assert list(model.diagnostics().index) == ["sum"]
    assert_allclose(model._run.per_row("x").sum(axis=2), model.trace_["sum"])
    assert len(calls) == model.n_chains + model.trace_["n_steps"].sum()


def test_a_checkpoint_resumes_within_a_window_of_warm_up(tmp_path, monkeypatch):
    def interrupted(*args):
        if len(calls) == 300:
            raise KeyboardInterrupt
        return shifted(calls, *args)

    monkeypatch.setattr(runner, "_next_length", lambda *_: 7)
    calls, again, whole = [], [], []
    with pytest.raises(KeyboardInterrupt):
        fit(interrupted, checkpoint=tmp_path / "run.npz")
    resumed = fit(partial(shifted, again), checkpoint=tmp_path / "run.npz")
    assert resumed.trace_.equals(fit(partial(shifted, whole)).trace_)
    assert len(again) < len(whole)


@pytest.mark.parametrize("n_warmup", [1, 2, 10, 11])
def test_any_warm_up_leaves_chains_that_move(n_warmup):
    chains = nuts(bell, np.negative, [0, 0], **SHORT | {"n_warmup": n_warmup})
    assert np.ptp(chains.trace_["theta"].values, axis=1).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "full"}, "metric must be one of"),
        ({"target_acceptance": 1}, "target_acceptance"),
        ({"max_depth": 0}, "max_depth"),
        ({"start": [[1], [2]]}, "each of 4 chains"),
        ({"log_density": lambda x: -np.inf}, "Start inside"),
        ({"log_density": lambda x: np.nan}, "returned NaN"),
        ({"gradient": lambda x: [1, 2]}, "gradient must return shape"),
        (
            {"gradient": lambda x: np.where(x, np.nan, 0), "start": [[0]] * 3 + [[1]]},
            "must be finite",
        ),
    ],
)
def test_bad_input_is_named(options, message):
    given = {"log_density": bell, "gradient": np.negative, "start": [1]}
    with pytest.raises(ValueError, match=message):
        nuts(**given | options)
