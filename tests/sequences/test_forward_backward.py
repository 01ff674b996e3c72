"""The passes over paths, against enumeration of every path."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax
from scipy.stats import chisquare

from bayesnp.families.base import Parameters
from bayesnp.families.categorical import Categorical
from bayesnp.sequences.hmm.forward_backward import (
    count_transitions,
    forward,
    smooth,
    viterbi,
)
from bayesnp.sequences.ihmm.beam import draw_path
from bayesnp.sequences.ihmm.paths import Data

T, K = 6, 3
FIRST = np.array([1, 0, 0, 0, 1, 0], bool)
PATHS = np.array(list(itertools.product(range(K), repeat=T)), np.int16)
ROWS = np.where(FIRST, 0, np.roll(PATHS, 1, axis=1) + 1)


@pytest.fixture(params=range(3))
def model(request):
    rng = np.random.default_rng(request.param)
    logs, transitions = 3 * rng.normal(size=(T, K)), rng.dirichlet(np.ones(K), K + 1)
    joint = np.log(transitions[ROWS, PATHS]) + logs[np.arange(T), PATHS]
    return logs, transitions, joint.sum(axis=1)


def test_the_forward_pass_is_the_sum_over_all_paths(model):
    logs, transitions, joint = model
    assert_allclose(forward(logs, transitions, FIRST).sum(), logsumexp(joint))


def test_smoothing_gives_the_marginals_and_the_expected_transitions(model):
    logs, transitions, joint = model
    forward(logs, transitions, FIRST)
    counts, probabilities = smooth(logs, transitions, FIRST), softmax(joint)
    assert_allclose(logs, np.tensordot(probabilities, np.eye(K)[PATHS], 1))
    each = [count_transitions(path, FIRST, K) for path in PATHS]
    assert_allclose(counts, np.tensordot(probabilities, each, 1))


def test_viterbi_finds_the_likeliest_path(model):
    logs, transitions, joint = model
    assert viterbi(logs, transitions, FIRST).tolist() == PATHS[joint.argmax()].tolist()


def beam_draws(theta, transitions, slices, n):
    """Step t emits symbol t, so ``theta.T`` is the table of log densities."""
    rng, T = np.random.default_rng(0), len(slices)
    transitions = np.column_stack([transitions, np.zeros(len(transitions))])
    theta = Parameters(np.zeros(len(theta)), theta[:, None].copy())
    data = Data.of(np.arange(T, dtype=float)[:, None], np.resize(FIRST, T))
    given = Categorical.of(np.ones(T)), theta, transitions, data, slices, slices.min()
    return [draw_path(rng, *given, 1.0, np.zeros(T, np.int16)) for _ in range(n)]


def test_the_beam_weighs_the_paths_above_the_slices_by_their_emissions(model):
    logs, transitions = model[0] / 6, model[1]
    slices = 0.7 * transitions[ROWS[0], PATHS[0]]
    possible = (transitions[ROWS, PATHS] >= slices).all(axis=1)
    paths = [path for path, _ in beam_draws(logs.T.copy(), transitions, slices, 5000)]
    observed = np.bincount(
        np.ravel_multi_index(np.transpose(paths), [K] * T), None, K**T
    )
    assert not observed[~possible].any()
    probabilities = softmax(logs[np.arange(T), PATHS[possible]].sum(axis=1))
    assert chisquare(observed[possible], 5000 * probabilities).pvalue > 1e-3


def test_a_wide_beam_grows_to_hold_every_state():
    transitions = np.full((41, 40), 1 / 40)
    [(path, work)] = beam_draws(np.zeros((40, 600)), transitions, np.full(600, 0.01), 1)
    assert work[1] == 600 * 40
    assert chisquare(np.bincount(path)).pvalue > 1e-3


def test_the_present_path_survives_a_better_one_that_leads_nowhere():
    theta = np.array([[-5000.0, 0], [0, 0]])
    transitions = np.array([[0.5, 0.5], [0.9, 0.1], [0.5, 0.5]])
    [(path, _)] = beam_draws(theta, transitions, np.array([0.1, 0.8]), 1)
    assert path.tolist() == [0, 0]
