import math
from collections import defaultdict
from itertools import combinations_with_replacement, product

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from bayesnp.processes import FiniteBuffet, IndianBuffet, left_ordered

BUFFETS = [
    IndianBuffet(0.8),
    IndianBuffet(0.7, 3),
    IndianBuffet(0.6, 1.5, discount=0.3),
    IndianBuffet(0.9, -0.2, discount=0.4),
]
each_buffet = pytest.mark.parametrize("process", BUFFETS, ids=repr)
each_model = pytest.mark.parametrize(
    "process", [*BUFFETS, FiniteBuffet(4, 1.3)], ids=repr
)
Z = np.array([[0, 1, 0, 1, 0], [1, 0, 0, 0, 1], [1, 1, 0, 1, 0], [0, 1, 0, 1, 0]])


def key(Z):
    return tuple(sorted(column for column in map(tuple, Z.T.tolist()) if any(column)))


def distribution(process, n_rows, most):
    """The probability of each class with at most so many columns."""
    patterns = list(product([0, 1], repeat=n_rows))
    classes = map(np.transpose, combinations_with_replacement(patterns, most))
    return {key(each): np.exp(process.log_probability(each)) for each in classes}


def test_left_ordered_form():
    expected = [[1, 1, 0, 0], [0, 0, 1, 1], [1, 1, 1, 0], [1, 1, 0, 0]]
    for same in Z, Z[:, ::-1], Z.astype(bool), pd.DataFrame(Z), np.asfortranarray(Z):
        assert left_ordered(same).tolist() == expected
    assert left_ordered(np.zeros((3, 2))).shape == (3, 0)
    assert (left_ordered(np.eye(200)[:, ::-1]) == np.eye(200)).all()


def test_the_probability_is_the_talks_formula():
    f, harmonic = math.factorial, 1 + 1 / 2 + 1 / 3 + 1 / 4
    columns = math.prod(f(4 - m) * f(m - 1) / f(4) for m in [3, 3, 2, 1])
    expected = np.exp(-2.5 * harmonic) * 2.5**4 / f(2) * columns
    assert IndianBuffet(2.5).log_probability(Z) == pytest.approx(np.log(expected))


@each_buffet
def test_the_classes_with_k_columns_sum_to_a_poisson_probability(process):
    probabilities = distribution(process, 3, 4)
    by_columns = np.bincount([*map(len, probabilities)], [*probabilities.values()])
    poisson = stats.poisson(process.expected_features(3))
    assert by_columns == pytest.approx(poisson.pmf(range(5)))


@each_model
def test_draws_have_the_scored_frequencies_in_any_order(process, rng, has_law):
    draws = [process.sample(3, rng) for _ in range(8000)]
    probabilities = distribution(process, 3, 4)
    assert has_law([key(each) for each in draws], probabilities)
    assert has_law([key(each[::-1]) for each in draws], probabilities)
    # Without the Kₕ! of repeated columns, the formula fails.
    for columns in probabilities:
        probabilities[columns] *= math.prod(
            math.factorial(columns.count(h)) for h in set(columns)
        )
    assert not has_law([key(each) for each in draws], probabilities)


@each_model
def test_the_probability_is_exchangeable(process, rng):
    for _ in range(10):
        shuffled = rng.permutation(rng.permutation(Z), axis=1)
        score = process.log_probability(shuffled)
        assert score == pytest.approx(process.log_probability(Z))


@each_buffet
def test_draws_match_the_known_moments(process, rng, has_mean):
    draws = [process.sample(50, rng) for _ in range(3000)]
    last = np.array([each[-1].sum() for each in draws])
    alpha, c, d = process.mass, process.concentration, process.discount
    assert has_mean(last, alpha) and has_mean((last - alpha) ** 2, alpha)
    assert has_mean([each.sum() for each in draws], 50 * alpha)
    assert has_mean([each[7] @ each[30] for each in draws], alpha * (1 - d) / (1 + c))
    assert has_mean([each.shape[1] for each in draws], process.expected_features(50))


@each_buffet
def test_rows_from_the_beta_process_follow_the_buffet(process, rng, has_law):
    measure = process.beta_process
    weights = [measure.sample(tolerance=1e-3, random_state=rng)[1] for _ in range(2500)]
    draws = [key(rng.random((3, len(each))) < each) for each in weights]
    assert has_law(draws, distribution(process, 3, 3))


def test_rows_from_the_sticks_follow_the_buffet(rng, has_law):
    process = IndianBuffet(0.8)
    sticks = [process.sample_sticks(20, rng) for _ in range(5000)]
    draws = [key(rng.random((3, 20)) < each) for each in sticks]
    assert has_law(draws, distribution(process, 3, 3))


def test_the_finite_model_sums_the_matrices_of_each_class():
    expected, a = defaultdict(float), 2 / 3
    for each in np.reshape(list(product([0, 1], repeat=9)), (-1, 3, 3)):
        m = each.sum(axis=0)
        expected[key(each)] += (special.beta(m + a, 4 - m) / special.beta(a, 1)).prod()
    process = FiniteBuffet(3, 2)
    assert distribution(process, 3, 3) == pytest.approx(dict(expected))
    mean = sum(len(columns) * probability for columns, probability in expected.items())
    assert process.expected_features(3) == pytest.approx(mean)
    assert process.log_probability(np.eye(4)) == -np.inf


def test_the_finite_model_has_the_talks_mean_and_limit(rng, has_mean):
    ones = [FiniteBuffet(6, 3).sample(10, rng).sum() for _ in range(3000)]
    assert has_mean(ones, 10 * 3 / (1 + 3 / 6))
    large, limit = FiniteBuffet(10**8, 3), IndianBuffet(3)
    assert large.log_probability(Z) == pytest.approx(limit.log_probability(Z))
    assert large.expected_features(9) == pytest.approx(limit.expected_features(9))


def test_a_draw_with_no_dishes_can_be_scored():
    process = IndianBuffet(1e-9)
    assert (empty := process.sample(2, 0)).shape == (2, 0)
    assert process.log_probability(empty) == pytest.approx(-1.5e-9)
