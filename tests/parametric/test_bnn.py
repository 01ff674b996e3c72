import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime

from bayesnp.inference import geweke
from bayesnp.parametric import BayesianNeuralNetwork
from bayesnp.parametric.bnn import sampler
from bayesnp.parametric.bnn.network import Data, as_columns, forward, rough_gradient
from bayesnp.parametric.bnn.sampler import SAMPLER, Prior, State, Tuning
from bayesnp.parametric.bnn.trajectory import Target, add_prior, log_density

pytestmark = pytest.mark.filterwarnings("ignore:.*sample_more")

rng = np.random.default_rng(0)
X = rng.uniform(-2, 2, (260, 3))
F = np.sin(2 * X[:, 0])
Y = F + 0.2 * rng.normal(size=260)
INPUTS = as_columns(X[:4, :2])


def brief(**options):
    defaults = {"n_hidden": 3, "n_warmup": 5, "n_draws": 5, "n_chains": 1}
    return BayesianNeuralNetwork(**defaults | options)


@pytest.mark.parametrize("size", [1e-3, 1, 100])
def test_the_network_is_the_formula(size):
    weights = size * np.random.default_rng(1).normal(size=13)
    *w, b, v = weights[:-1].reshape(4, 3)
    expected = weights[-1] + np.tanh(X[:4, :2] @ w + b) @ v
    assert_allclose(forward(weights, INPUTS)[0], expected, rtol=1e-10)


@pytest.mark.parametrize("size", [1, 5])
def test_the_gradient_agrees_with_finite_differences(size):
    rng, data = np.random.default_rng(2), Data.of(INPUTS, Y[:4])
    at, force = size * rng.normal(size=13), np.empty(13)
    target = Target(*rng.uniform(0.5, 2, (2, 4)), 0.7, 3.0, rng.random(3), 0.1)
    rough_gradient(at, data.table, np.empty((4, 16), np.float32), force)
    add_prior(force, at, target)
    numerical = approx_fprime(at, lambda x: log_density(x, INPUTS, Y[:4], target))
    assert_allclose(force, numerical, rtol=1e-3, atol=1e-2)


def scores(sample_factor):
    def draw_state(rng, prior):
        while True:  # The ridge's factors are at most one, so rejection is exact.
            precisions = rng.gamma(prior.shapes, 1 / prior.rates)
            stds = np.append(np.repeat(precisions[:-1] ** -0.5, 2), 1)
            weights = rng.normal(0, stds)
            squares = (weights[:4].reshape(2, 2) ** 2).sum(axis=1)
            if rng.random() < np.prod((1 + prior.ridge * squares / 12) ** -6):
                return State(weights, precisions)

    def draw_data(rng, state, prior):
        f = forward(state.weights, INPUTS)[0]
        return Data.of(INPUTS, rng.normal(f, state.precisions[-1] ** -0.5))

    def statistics(state, data):
        errors = data.y - forward(state.weights, INPUTS)[0]
        return {
            "weights": np.tanh(state.weights),
            "precisions": np.tanh(np.log(state.precisions)),
            "errors": np.tanh(errors * state.precisions[-1] ** 0.5),
        }

    return geweke(
        SAMPLER,
        Prior(2, np.full(5, 2.0), np.array([0.5, 6, 2, 1, 0.5]), 0.5),
        Tuning(0.3, 10, 2),
        draw_state=draw_state,
        draw_data=draw_data,
        statistics=statistics,
        n_chains=200 * sample_factor,
    )


def test_geweke_passes(sample_factor):
    assert scores(sample_factor).abs().max() < 4


@pytest.mark.parametrize("forgotten", ["ridge", "unit_rates"])
def test_geweke_catches_a_wrong_target(forgotten, sample_factor, monkeypatch):
    right = sampler.draw_target

    def wrong(*arguments):
        target = right(*arguments)
        return target._replace(**{forgotten: getattr(target, forgotten) / 3})

    monkeypatch.setattr(sampler, "draw_target", wrong)
    assert scores(sample_factor).abs().max() > 6


def test_the_prior_lets_a_step_be_sharp():
    y = np.sign(X[:, 0]) + (Y - F) / 2
    model = BayesianNeuralNetwork(n_warmup=100, n_draws=50, n_chains=1).fit(X, y)
    assert_allclose(model.predict([[-0.1, 0, 0], [0.1, 0, 0]]), [-1, 1], atol=0.15)


def test_ard_finds_the_relevant_input_and_the_error_bars_are_honest():
    model = BayesianNeuralNetwork(n_warmup=150, n_draws=150, n_chains=1)
    model.fit(X[:60], Y[:60])
    assert model.relevance_[0] > 5 * model.relevance_[1:].max()
    assert model.noise_ == pytest.approx(0.2, rel=0.3)
    mean, std = model.predict(X[60:], return_std=True)
    assert np.std(mean - F[60:]) < 0.15
    assert np.std((Y[60:] - mean) / std) == pytest.approx(1, abs=0.3)
    grid = np.linspace(-3, 3, 1201)
    density = np.exp(model.log_predictive(np.zeros((1201, 3)), grid))
    assert np.trapezoid(density, grid) == pytest.approx(1, abs=1e-3)


def test_warm_up_does_not_switch_off_an_input_whose_effect_is_hard_to_find():
    # With the inputs free from the first sweep, about one chain in eight saw noise.
    model = BayesianNeuralNetwork(n_warmup=60, n_draws=2, n_chains=24)
    trace = model.fit(X[:60], Y[:60]).trace_
    assert (trace["noise"].mean("draw") > 0.6).sum() <= 1


@pytest.mark.parametrize("n_warmup", [0, 1, 4])
def test_the_inputs_are_free_once_warm_up_ends(n_warmup):
    assert (brief(n_warmup=n_warmup).fit(X, Y).trace_["relevance"] != 1).all()


def test_defaults_are_free_of_units():
    # Powers of two leave the rounding, and so the chaotic chains, as they were.
    inputs = X * [2.0**-20, 1, 2.0**30]
    plain, moved = brief().fit(X, Y), brief().fit(inputs, 1024 * Y)
    assert_allclose(
        moved.predict(inputs, True), 1024 * np.array(plain.predict(X, True))
    )
    assert_array_equal(moved.relevance_, plain.relevance_)
    shifted = brief(n_warmup=30).fit(X + 1.7e9, Y + 5000)
    assert shifted.score(X + 1.7e9, Y + 5000) > 0.7


def test_a_fixed_noise_stays():
    assert brief(noise=0.3).fit(X, Y).noise_ == pytest.approx(0.3)


@pytest.mark.parametrize(("inputs", "targets"), [(X[:1], [7]), (X[:9], np.full(9, 7))])
def test_degenerate_data_give_finite_answers(inputs, targets):
    mean, std = brief(n_draws=40).fit(inputs, targets).predict(inputs, True)
    assert_allclose(mean, 7, atol=0.2)
    assert np.isfinite(np.log(std)).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise": 0}, "noise must be above 0"),
        ({"sharpness": 0}, "sharpness must be above 0"),
        ({"n_hidden": 10**6}, "past the limit"),
    ],
)
def test_a_bad_option_is_named(options, message, assert_refused):
    assert_refused(brief(), message, X, Y, **options)
