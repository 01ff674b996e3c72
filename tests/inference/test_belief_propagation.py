from itertools import combinations, product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax
from sklearn.exceptions import ConvergenceWarning

from bayesnp.inference import belief_propagation

pytestmark = pytest.mark.filterwarnings("error")
AGREE = np.array([[1, -1], [-1, 1]])


def enumerate_model(unary, edges, pairwise):
    n, k = unary.shape
    states = np.array(list(product(range(k), repeat=n)))
    scores = unary[np.arange(n), states].sum(axis=1)
    for (i, j), table in zip(edges, pairwise, strict=True):
        scores += table[states[:, i], states[:, j]]
    return np.tensordot(softmax(scores), np.eye(k)[states], 1), logsumexp(scores)


@pytest.mark.parametrize("damping", [0, 0.5])
@pytest.mark.parametrize("forbidden", [0, 0.3])
@pytest.mark.parametrize("seed", range(10))
def test_it_is_exact_on_a_forest(seed, forbidden, damping):
    rng = np.random.default_rng(seed)
    edges = rng.permutation(
        [rng.permutation([i, rng.integers(i)]) for i in range(1, 6)]
    )
    unary, pairwise = 3 * rng.normal(size=(7, 3)), 3 * rng.normal(size=(5, 3, 3))
    for logs in (unary, pairwise):
        tail = logs.reshape(len(logs), -1)[:, 1:]
        tail[rng.random(tail.shape) < forbidden] = -np.inf
    marginals, log_evidence = enumerate_model(unary, edges, pairwise)
    fit = belief_propagation(unary, edges, pairwise, damping=damping)
    assert_allclose(fit.marginals, marginals, atol=1e-8)
    assert fit.log_evidence == pytest.approx(log_evidence, abs=1e-8)


def test_on_a_ring_it_keeps_only_the_transfer_matrixs_largest_eigenvalue():
    field, n = np.array([0.2, -0.2]), 5
    ring = [(i, (i + 1) % n) for i in range(n)]
    fit = belief_propagation(np.tile(field, (n, 1)), ring, 0.8 * AGREE)
    values, vectors = np.linalg.eigh(np.exp(0.8 * AGREE + (field + field[:, None]) / 2))
    assert fit.log_evidence == pytest.approx(n * np.log(values[1]))
    assert_allclose(fit.marginals[0], vectors[:, 1] ** 2, atol=1e-8)


def test_without_edges_the_variables_are_independent():
    fit = belief_propagation(np.log([[1, 3], [2, 2]]), [], AGREE)
    assert_allclose(fit.marginals, [[0.25, 0.75], [0.5, 0.5]])
    assert fit.log_evidence == pytest.approx(np.log(16))


def test_a_frustrated_model_warns():
    rng = np.random.default_rng(0)
    edges = list(combinations(range(10), 2))
    pairwise = rng.normal(size=(len(edges), 1, 1)) * AGREE
    with pytest.warns(ConvergenceWarning, match="did not converge.*raise damping"):
        belief_propagation(rng.normal(0, 0.1, (10, 2)), edges, pairwise)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"edges": [(0, 2)]}, "from 0 to 1"),
        ({"edges": [(-1, 0)]}, "from 0 to 1"),
        ({"edges": [(1, 1)]}, "two different"),
        ({"edges": [(0.5, 1)]}, "pairs of integers"),
        ({"pairwise": np.eye(3)}, "pairwise must have shape"),
        ({"pairwise": AGREE * np.nan}, "pairwise has NaN"),
        ({"pairwise": AGREE - np.inf}, "no state"),
        ({"unary": [0, 0]}, "unary must have shape"),
    ],
)
def test_bad_input_is_named(change, message):
    arguments = {"unary": np.zeros((2, 2)), "edges": [(0, 1)], "pairwise": AGREE}
    with pytest.raises(ValueError, match=message):
        belief_propagation(**arguments | change)
