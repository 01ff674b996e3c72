"""However a run is cut up, shared out or interrupted, its draws are the same."""

import pickle
import signal
from dataclasses import replace
from functools import partial

import joblib
import numpy as np
import pytest
from arviz_stats.base import array_stats
from numpy.testing import assert_allclose, assert_equal
from sklearn.exceptions import NotFittedError
from threadpoolctl import threadpool_info, threadpool_limits

from bayesnp.inference.chains import runner
from tests.inference.toy import SAMPLER, Toy, Y, outcome, watched

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def interrupted_at(step):
    def press_ctrl_c(count):
        if count == step:
            raise KeyboardInterrupt

    return watched(press_ctrl_c)


def test_the_draws_are_those_of_a_plain_loop():
    run = Toy().fit()._run
    fixed = run.data, run.prior
    seed = np.random.default_rng(0).integers(2**63)
    for chain, rng in enumerate(np.random.default_rng(seed).spawn(2)):
        state, tuning = SAMPLER.initialise(rng, *fixed)
        for sweep in range(30):
            state = SAMPLER.step(rng, state, *fixed, tuning)
            tuning = SAMPLER.adapt(state, tuning, sweep, 30)
        for draw in range(100):
            state = SAMPLER.step(rng, state, *fixed, tuning)
            assert run.trace()["mean"][chain, draw] == state.mean
            assert_equal(run.trace()["visits"][chain, draw], state.visits)
            if draw in run.kept:
                assert_equal(run.kept[draw][chain]["labels"], state.labels)


def test_the_trace_has_the_exact_posterior(sample_factor):
    trace = Toy(n_warmup=200, n_draws=2000 * sample_factor).fit().trace_
    assert trace["visits"].dims == ("chain", "draw", "outcome")
    error = array_stats.mcse(trace["mean"].to_numpy())
    assert abs(trace["mean"].mean() - Y.sum() / 201) < 4 * error
    assert_allclose(trace["mean"].std(), 201**-0.5, rtol=0.1 / sample_factor**0.5)


@pytest.mark.parametrize("length", [1, 7, 1000])
def test_the_length_of_segments_changes_nothing(length, monkeypatch):
    expected = outcome(Toy().fit())
    monkeypatch.setattr(runner, "_next_length", lambda *_: length)
    assert_equal(outcome(Toy().fit()), expected)


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_the_number_of_jobs_changes_nothing(backend):
    with joblib.parallel_config(backend):
        shared = Toy(n_chains=3, n_jobs=2).fit()
    assert_equal(outcome(shared), outcome(Toy(n_chains=3).fit()))


def test_fifty_and_fifty_draws_are_a_hundred_even_through_a_pickle():
    half = pickle.loads(pickle.dumps(Toy(n_draws=50).fit()))
    assert_equal(outcome(half.sample_more(50)), outcome(Toy().fit()))
    assert half.n_draws_ == 100


def test_a_task_is_pure_and_carries_no_past_draws():
    short, long = (Toy(n_draws=n).fit()._run.tasks(5)[0] for n in (10, 2000))
    assert_equal(long()[1:], long()[1:])
    assert len(pickle.dumps(long)) < len(pickle.dumps(short)) + 50


def test_steps_get_one_blas_thread():
    seen = set()
    sampler = watched(lambda _: seen.update(p["num_threads"] for p in blas()))

    def blas():
        return [pool for pool in threadpool_info() if pool["user_api"] == "blas"]

    with threadpool_limits(2):
        before = blas()
        Toy(sampler, n_warmup=1, n_draws=1).fit()
        assert blas() == before
    assert seen <= {1}


@pytest.mark.parametrize(
    ("limits", "stride"),
    [
        ({"max_kept_bytes": 10**6}, 1),
        ({"max_kept_bytes": 500}, 8),  # A draw takes 25 to 32 bytes.
        ({"max_kept_bytes": 10**6, "max_kept": 25}, 4),
        ({"max_kept_bytes": 1}, 128),
    ],
)
def test_per_row_draws_are_thinned_evenly_to_their_budget(limits, stride):
    run = Toy(replace(SAMPLER, **limits)).fit()._run
    assert list(run.kept) == list(range(0, 100, stride))
    means = run.trace()["mean"][:, ::stride, None]
    assert_equal(run.per_row("residual"), Y[:3] - means)


def test_running_means_cover_every_draw():
    model = Toy().fit()
    means = model.trace_["mean"].to_numpy()
    assert_allclose(model.powers_, [1, means.mean(), np.mean(means**2)])


def test_ctrl_c_keeps_the_draws_and_the_rest_follow_exactly():
    with pytest.warns(UserWarning, match=r"Interrupted after \d+ of 100 draws"):
        model = Toy(interrupted_at(150)).fit()
    assert 0 < model.trace_.sizes["draw"] == model.n_draws_ < 100
    assert_equal(outcome(model), outcome(Toy(n_draws=model.n_draws_).fit()))
    model.sample_more(100 - model.n_draws_)
    assert_equal(outcome(model), outcome(Toy().fit()))


@pytest.fixture
def press():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield partial(signal.raise_signal, signal.SIGINT)
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


def test_ctrl_c_during_the_summary_loses_nothing(press, monkeypatch):
    expected, summarise = outcome(Toy().fit()), Toy._summarise
    monkeypatch.setattr(Toy, "_summarise", lambda *given: press() or summarise(*given))
    with pytest.warns(UserWarning, match="Interrupted after 100 of 100 draws"):
        assert_equal(outcome(Toy().fit()), expected)
    with pytest.warns(UserWarning, match="makes the rest"):
        twice = Toy(watched(lambda count: count == 150 and press())).fit()
    assert 0 < twice.n_draws_ < 100


def test_a_fit_within_a_fit_passes_ctrl_c_on(press):
    inner = Toy(watched(lambda count: count == 150 and press()))
    with pytest.raises(KeyboardInterrupt):
        Toy(watched(lambda count: count == 1 and inner.fit())).fit()


def test_ctrl_c_in_warm_up_propagates_and_spares_an_earlier_fit():
    model = Toy().fit().set_params(sampler=interrupted_at(40))
    with pytest.raises(KeyboardInterrupt):
        model.fit(Y + 1)
    assert_equal(outcome(model), outcome(Toy().fit()))


def test_an_update_keeps_the_tuning_and_follows_the_new_data():
    model = Toy(n_draws=500).fit()
    widths = model.trace_["width"]
    assert model.update(Y, n_warmup=0).trace_["width"].equals(widths)
    trace = model.update(Y + 3, n_warmup=200).trace_
    assert trace.sizes["draw"] == 500
    assert_allclose(trace["mean"].mean(), 2, atol=0.02)
    assert_allclose(model.powers_[1], trace["mean"].mean())


def test_an_interrupted_update_leaves_the_model_as_it_was():
    model = Toy(interrupted_at(265)).fit()
    with pytest.raises(KeyboardInterrupt):
        model.update(Y)
    assert_equal(outcome(model.update(Y)), outcome(Toy().fit().update(Y)))


def test_progress_is_shown_only_on_request(capsys):
    Toy().fit()
    assert capsys.readouterr() == ("", "")
    Toy(progress=True).fit()
    assert "130/130" in capsys.readouterr().err


@pytest.mark.parametrize(
    "option",
    [
        {"n_warmup": -1},
        {"n_draws": 0},
        {"n_chains": 1.5},
        {"n_jobs": 0},
        {"n_jobs": "all"},
        {"progress": "yes"},
        {"checkpoint": True},
    ],
    ids=str,
)
def test_bad_options_are_named(option):
    with pytest.raises((TypeError, ValueError), match=next(iter(option))):
        Toy(**option).fit()


def test_an_unfitted_model_has_no_draws():
    assert not hasattr(Toy(), "trace_")
    with pytest.raises(NotFittedError, match="no draws"):
        Toy().sample_more(1)
