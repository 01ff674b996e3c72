"""The samplers as a user meets them."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hmmlearn.hmm import GaussianHMM
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, homogeneity_score

from bayesnp.conjugate import GammaPoisson
from bayesnp.experiments.ihmm_simulations import markov_path, staying
from bayesnp.sequences import BlockDiagonalHMM, FiniteHMM, InfiniteHMM
from bayesnp.sequences.hmm.forward_backward import forward
from tests.sequences.simulations import planted_blocks, regimes

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

SHORT = {"n_warmup": 30, "n_draws": 60, "n_chains": 1}
X, PATH = regimes(0, 200)
NOISE = np.random.default_rng(0).normal(size=(100, 1))
STEP = NOISE + 8 * (np.arange(100) >= 70)[:, None]


def short(*args, **options):
    return InfiniteHMM(*args, **SHORT | options)


def test_defaults_recover_four_regimes_and_score_as_hmmlearn_does():
    (train, path), (test, _) = regimes(1), regimes(2)
    model = InfiniteHMM().fit(train)
    assert adjusted_rand_score(path, model.states_) >= 0.9
    peers = [
        GaussianHMM(4, "full", n_iter=50, random_state=i).fit(train) for i in range(3)
    ]
    peer = max(peers, key=lambda each: each.score(train))
    assert (model.score(test) - peer.score(test)) / len(test) > -0.02


def test_dates_with_no_row_are_missing_steps_whose_change_shows_at_the_next_row():
    days, gap = pd.date_range("2024", periods=100), np.arange(67, 73)
    frame = pd.DataFrame({"day": days, "x": STEP[:, 0]}).drop(index=gap)
    model = short().fit(frame[::-1])
    plain = short().fit(frame[["x"]].reindex(range(100)))
    assert_array_equal(model.states_[::-1], np.delete(plain.states_, gap))
    assert model.changepoint_probability_[::-1][67] > 0.9
    assert plain.changepoint_probability_[73] < 0.9


def test_an_autoregression_tells_regimes_apart_by_their_dynamics_alone():
    rng = np.random.default_rng(0)
    path, x = markov_path(rng, staying(2, 0.99), 800), rng.normal(size=(800, 1))
    for t in range(1, 800):
        x[t] += (0.9 - 1.8 * path[t]) * x[t - 1]
    assert adjusted_rand_score(path, short("autoregressive").fit(x).states_) > 0.85


def test_planted_blocks_are_found():
    (train, blocks), halves = planted_blocks(0, n=3000), np.s_[:2000]
    model = BlockDiagonalHMM(**SHORT | {"n_warmup": 100}).fit(train[halves])
    assert adjusted_rand_score(blocks[halves], model.blocks_) > 0.95
    later = model.state_blocks_[model.predict(train[2000:])]
    assert adjusted_rand_score(blocks[2000:], later) > 0.95


def test_too_few_states_for_the_blocks_warn():
    with pytest.warns(ConvergenceWarning, match="Raise max_states"):
        BlockDiagonalHMM(max_states=3, **SHORT).fit(X)


def test_scores_are_normalised():
    grid = np.linspace(-40, 50, 901)
    model = short(n_draws=5).fit(STEP)
    density = np.exp([model.score([[x]]) for x in grid])
    assert np.trapezoid(density, grid) == pytest.approx(1, abs=1e-2)
    model = short("categorical", n_draws=5).fit("abbabbbaab")
    words = map("".join, itertools.product("ab", repeat=3))
    assert sum(np.exp(model.score(word)) for word in words) == pytest.approx(1)


def test_a_steps_score_is_conditional_on_those_before_it():
    model = short().fit(X)
    assert_allclose(model.score_samples(X[:30])[:10].sum(), model.score(X[:10]))


def test_a_score_is_the_mean_likelihood_over_draws():
    model = short(n_draws=10).fit(STEP)
    rows, first = model._read(STEP[60:80], None)
    logs = [
        forward(model._log_densities(theta, rows), transitions, first).sum()
        for transitions, theta, _ in model._chains
    ]
    assert_allclose(model.score(STEP[60:80]), logsumexp(logs, b=1 / 10))


@pytest.mark.parametrize("wild", [1e10, 1e300])
def test_scores_go_on_after_a_wild_step(wild):
    model, x = short().fit(STEP), STEP[:30].copy()
    x[2] = wild
    assert_allclose(model.score_samples(x)[9:], model.score_samples(STEP)[9:30], atol=1)


@pytest.mark.parametrize("model", [short(), BlockDiagonalHMM(**SHORT), FiniteHMM(2)])
def test_lengths_in_hmmlearns_position_are_not_ignored(model):
    model.fit(STEP, np.zeros(100))
    for method in model.fit, model.score:
        with pytest.raises(ValueError, match="lengths="):
            method(STEP, [70, 30])


def test_changepoints_are_found_but_not_where_a_sequence_begins():
    probabilities = short().fit(STEP).changepoint_probability_
    assert np.flatnonzero(probabilities > 0.5).tolist() == [70]
    assert short().fit(STEP, lengths=[70, 30]).changepoint_probability_[70] == 0


def test_a_gap_is_integrated_out():
    x = NOISE + 8 * (np.arange(100) >= 45)[:, None]
    x[40:50] = np.nan
    model = short(n_draws=600).fit(x)
    probabilities = model.changepoint_probability_[40:51]
    assert probabilities.sum() > 0.99
    assert 0.01 < probabilities.min() < probabilities.max() < 0.4
    assert not model.score_samples(x)[40:50].any()
    assert_allclose(np.sort(model.means_[:2, 0]), [0, 8], atol=0.7)


def test_forecasts_start_in_the_last_state_and_widen():
    train = pd.DataFrame(regimes(3, 1000)[0], columns=["a$", "b"])
    model = short().fit(train)
    ahead = model.forecast(200, level=0.8)
    assert_allclose(ahead["median"].loc[1], model.means_[model.states_[-1]], atol=0.3)
    widths = ahead["upper"] - ahead["lower"]
    assert list(widths) == ["a$", "b"] and (widths.loc[1] < 3.3).all()
    assert_allclose(ahead["upper"].loc[200], train.quantile(0.9), atol=0.4)
    pd.testing.assert_frame_equal(ahead, model.forecast(200, level=0.8))


def test_an_autoregression_forecasts_from_its_last_steps():
    x = np.sin(np.arange(330) / 5)[:, None]
    noisy = x[:300] + 1e-3 * np.random.default_rng(0).normal(size=(300, 1))
    ahead = short("autoregressive", order=2).fit(noisy).forecast(8)
    assert_allclose(ahead["median"], x[300:308], atol=0.15)
    with pytest.raises(ValueError, match="last sequence is shorter"):
        short("autoregressive", order=2).fit(noisy, lengths=[299, 1]).forecast(1)


def test_explosive_futures_do_not_make_a_forecasts_mean():
    ahead = short("autoregressive", stickiness=0.9).fit(NOISE).forecast(300)
    means = ahead["mean", 0]
    assert np.isfinite(means[1]) and np.isnan(means[300]) and means.abs().max() < 2
    assert ahead["median", 0].abs().max() < 1


@pytest.mark.parametrize("columns", [[1, 0], pd.MultiIndex.from_product([[0], [1, 2]])])
def test_a_forecast_keeps_column_names_that_are_not_text(columns):
    ahead = FiniteHMM(2).fit(pd.DataFrame(X, columns=columns)).forecast(1)
    assert list(ahead["mean"]) == list(columns)


def test_symbols_and_counts_are_forecast():
    probabilities = short("categorical").fit("abc" * 60).forecast(3)
    assert probabilities.idxmax(axis=1).tolist() == list("abc")
    assert_allclose(probabilities.sum(axis=1), 1)
    counts = np.random.default_rng(0).poisson(50, (200, 1))
    assert_allclose(
        short("poisson").fit(counts).forecast(1, level=0.9), [[50, 50, 39, 62]], atol=3
    )


@pytest.mark.parametrize("emission", ["gaussian", "student", "autoregressive"])
def test_units_only_shift_the_answers(emission):
    scales, model = np.array([1e-6, 1e4]), short(emission).fit(X)
    other = short(emission).fit(X * scales + [3, 1.7e9])
    assert_array_equal(other.states_, model.states_)
    n_scored = len(X) - (emission == "autoregressive")
    score = other.score(X * scales + [3, 1.7e9]) + n_scored * np.log(scales).sum()
    assert_allclose(score, model.score(X), rtol=1e-6)


def test_any_labels_give_the_same_draws():
    codes = np.array([0, 0, 1, 2, 1, 1, 0, 2, 2, 2])
    expected = short("categorical").fit(codes).trace_
    words = np.array(list("xyz"))[codes]
    for held in (
        "".join(words),
        words,
        pd.Categorical(words),
        pd.DataFrame({"w": words}),
        pd.Series([(word, "noun") for word in words]),
    ):
        assert short("categorical").fit(held).trace_.equals(expected)


def test_an_unseen_symbol_needs_a_declared_alphabet():
    train = [0, 1, 2, None, 1, 0]
    assert np.isfinite(short("categorical", alphabet=range(5)).fit(train).score([4, 0]))
    with pytest.raises(ValueError, match=r"symbol 4 at row 0.*alphabet="):
        short("categorical").fit(train).score([4, 0])


@pytest.mark.parametrize(
    "emission", ["gaussian", "student", "autoregressive", "poisson"]
)
@pytest.mark.parametrize("n", [1, 60])
def test_a_constant_series_or_one_step_has_one_state(emission, n):
    model = short(emission, n_warmup=100).fit(np.full((n, 1), 7))
    assert np.bincount(model.states_)[0] >= 0.9 * n
    assert np.isfinite(model.score([[7], [8]]))
    _, median, lower, upper = model.forecast(1).iloc[0]
    # An autoregression takes its one step as given, and has only its prior to go by.
    assert lower <= 7 <= upper
    assert abs(median - 7) <= 2 or (emission, n) == ("autoregressive", 1)


@pytest.mark.parametrize("inference", ["beam", "gibbs"])
def test_sequences_of_length_one_make_a_mixture(inference):
    model = short(inference=inference).fit(STEP, lengths=[1] * 100)
    assert homogeneity_score(STEP[:, 0] > 4, model.states_) > 0.99
    assert np.bincount(model.states_)[:2].sum() > 70
    assert not model.changepoint_probability_.any()


def test_a_wild_step_gets_its_own_state_or_is_absorbed_by_heavy_tails():
    x = STEP.copy()
    x[30] = 40
    gaussian, student = short().fit(x), short("student", dof=1).fit(x)
    assert np.sum(gaussian.states_ == gaussian.states_[30]) == 1
    for model in (gaussian, student):
        assert_allclose(model.means_[:2, 0], [0, 8], atol=0.6)
    clean = short().fit(STEP)
    for wild in (50, 1e300):
        x[30] = wild
        assert -np.inf < clean.score(x) < clean.score(STEP)
        assert_array_equal(clean.predict(x)[40:], clean.predict(STEP)[40:])


@pytest.mark.parametrize(
    ("options", "data", "lengths", "message"),
    [
        ({}, X, [100, 99], "lengths add up to 199, but X has 200"),
        ({}, X, [200, 0], "each at least 1"),
        ({}, X, [100.5, 99.5], "whole numbers"),
        ({}, [[np.nan]], None, "missing"),
        ({}, np.ones((2, 301)), None, "limit of 300"),
        ({"emission": "poisson"}, [[1.5]], None, "whole numbers"),
        ({"emission": "categorical"}, X, None, "one column"),
        ({"prior": GammaPoisson()}, X, None, "NormalInverseWishart"),
        ({"stickiness": 1}, X, None, "stickiness"),
        ({"concentration": (1, -1)}, X, None, "concentration"),
        ({"top_concentration": 1e6}, X, None, "2,000 states"),
        ({"inference": "gibbs", "n_threads": 2}, X, None, "one step at a time"),
    ],
)
def test_bad_input_is_named_and_loses_nothing(options, data, lengths, message):
    model = short(n_warmup=0, n_draws=4, n_initial_states=2).fit(X)
    before = model.score(X)
    with pytest.raises((ValueError, TypeError), match=message):
        model.set_params(**options).fit(data, lengths=lengths)
    assert model.score(X) == before


def test_chains_that_have_not_met_warn():
    with pytest.warns(ConvergenceWarning, match="disagree"):
        short(n_initial_states=20, n_warmup=0, n_draws=10, n_chains=2).fit(X)
