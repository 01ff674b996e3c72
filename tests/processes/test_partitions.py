import math

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from bayesnp.processes import ChineseRestaurant, PitmanYor

each_process = pytest.mark.parametrize(
    "process",
    [
        ChineseRestaurant(1.7),
        PitmanYor(0.4, 2),
        PitmanYor(0.6, -0.3),
        PitmanYor(0.5, 0),
    ],
    ids=repr,
)


def partitions(n):
    if n == 1:
        return [(0,)]
    return [(*rest, k) for rest in partitions(n - 1) for k in range(max(rest) + 2)]


def distribution(process, n):
    return {each: np.exp(process.log_probability(each)) for each in partitions(n)}


@each_process
def test_all_partitions_sum_to_one_and_give_the_law_of_the_tables(process):
    probabilities = distribution(process, 6)
    by_tables = np.bincount(
        [max(each) + 1 for each in probabilities], [*probabilities.values()]
    )
    assert len(probabilities) == 203
    assert by_tables.sum() == pytest.approx(1)
    assert process.table_probabilities(6) == pytest.approx(by_tables)
    assert process.expected_tables(6) == pytest.approx(by_tables @ np.arange(7))


@each_process
def test_draws_have_the_scored_frequencies_in_any_order(process, rng, has_law):
    draws = [process.sample(5, rng) for _ in range(10_000)]
    assert has_law([tuple(each) for each in draws], distribution(process, 5))
    backwards = [tuple(pd.factorize(each[::-1])[0]) for each in draws]
    assert has_law(backwards, distribution(process, 5))
    other = PitmanYor(process.discount + 0.1, process.concentration)
    assert not has_law(backwards, distribution(other, 5))


@each_process
def test_a_last_customer_sums_out(process):
    longer = [process.log_probability([0, 1, 0, k]) for k in range(3)]
    shorter = process.log_probability([0, 1, 0])
    assert special.logsumexp(longer) == pytest.approx(shorter)


def test_the_restaurant_with_concentration_one_counts_cycles_of_permutations():
    stirling = np.array([0, 24, 50, 35, 10, 1])
    probabilities = ChineseRestaurant(1).table_probabilities(5)
    assert probabilities == pytest.approx(stirling / math.factorial(5))


def test_the_mean_number_of_tables_has_its_closed_form():
    n = 10**6
    logarithmic = 3 * (special.digamma(3 + n) - special.digamma(3))
    power = (special.poch(3 + n, 0.5) / special.poch(3, 0.5) - 1) * 3 / 0.5
    assert ChineseRestaurant(3).expected_tables(n) == pytest.approx(logarithmic)
    assert PitmanYor(0.5, 3).expected_tables(n) == pytest.approx(power)


@each_process
def test_long_draws_match_the_moments_of_the_tables(process, rng, has_mean):
    tables = np.array([process.sample(1000, rng).max() + 1 for _ in range(2000)])
    probabilities = process.table_probabilities(1000)
    assert has_mean(tables, process.expected_tables(1000))
    assert has_mean(tables**2, probabilities @ np.arange(1001) ** 2)


@each_process
def test_sticks_are_the_shares_of_the_first_tables(process, rng):
    sticks = [process.sample_sticks(2, rng) for _ in range(1000)]
    shares = [np.bincount(process.sample(5000, rng), minlength=2)[:2] for _ in sticks]
    coarse = np.round(sticks, 2), np.round(np.divide(shares, 5000), 2)
    assert (stats.ks_2samp(*coarse).pvalue > 1e-3).all()


@each_process
def test_sticks_match_the_known_moments(process, rng, has_mean):
    alpha, d = process.concentration, process.discount
    sticks = np.array([process.sample_sticks(2, rng) for _ in range(3000)])
    first = (1 - d) / (1 + alpha)
    assert has_mean(sticks, [first, (1 - first) * (1 - d) / (1 + alpha + d)])
    assert has_mean(sticks[:, 0] ** 2, first * (2 - d) / (2 + alpha))


@pytest.mark.parametrize(
    "labels",
    [
        ["b", "a", "b", "c"],
        [1, "1", 1, 2.5],
        [7, 7, -1, 10**12],
        pd.Series(["x", "y", "z", "z"], dtype=pd.CategoricalDtype([*"wxyz"])),
        pd.to_datetime(["2001", "2002", "2001", "2003"]),
    ],
)
def test_only_the_equality_of_labels_matters(labels):
    by_hand = (2 + 0.5) * (2 + 1) * (1 - 0.5) / (3 * 4 * 5)
    assert PitmanYor(0.5, 2).log_probability(labels) == pytest.approx(np.log(by_hand))


def test_extreme_concentrations_give_one_table_or_singletons():
    assert not ChineseRestaurant(1e-300).sample(100, 0).any()
    assert (ChineseRestaurant(1e300).sample(100, 0) == np.arange(100)).all()
    assert ChineseRestaurant(1e300).log_probability(range(9)) == pytest.approx(0)
    assert PitmanYor().log_probability([]) == PitmanYor().log_probability([4]) == 0
