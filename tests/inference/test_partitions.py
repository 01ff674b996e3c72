import numpy as np
import pytest
from sklearn.metrics import mutual_info_score

from bayesnp.inference.summaries.partitions import (
    canonical_labels,
    coclustering,
    representative,
    vote,
)


def variation_of_information(a, b):
    own = mutual_info_score(a, a) + mutual_info_score(b, b)
    return own - 2 * mutual_info_score(a, b)


def test_clusters_are_numbered_as_they_appear():
    assert list(canonical_labels(np.array([7, 2, 7, 9, 2]))) == [0, 1, 0, 2, 1]


@pytest.mark.parametrize("seed", range(3))
def test_the_representative_has_the_least_mean_variation_of_information(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=30)
    draws = np.where(rng.random((8, 30)) < 0.3, rng.integers(6, size=(8, 30)), truth)
    losses = [sum(variation_of_information(a, b) for b in draws) for a in draws]
    assert representative(draws) == np.argmin(losses)


def test_coclustering_ignores_the_labels_names():
    shares = coclustering(np.array([[0, 0, 1], [5, 5, 5], [2, 1, 1], [1, 1, 0]]))
    np.testing.assert_array_equal(shares * 4, [[4, 3, 1], [3, 4, 2], [1, 2, 4]])


def test_too_many_pairs_are_refused():
    with pytest.raises(ValueError, match="limit is 10,000"):
        coclustering(np.zeros((2, 200_000), dtype=int))


def test_a_vote_empties_a_cluster_that_does_not_recur_and_keeps_an_outlier():
    draws = np.array([[0, 0, 2, 1, 1, -1], [1, 1, 1, 0, 0, -1], [0, 0, 0, 1, -1, 2]])
    assert vote(list(draws), draws[0]).tolist() == [0, 0, 0, 1, 1, -1]
