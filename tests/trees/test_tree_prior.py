import re
from itertools import permutations
from math import factorial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.cluster.hierarchy import cophenet, fcluster, is_valid_linkage
from scipy.spatial.distance import squareform
from scipy.special import gamma

from bayesnp.inference.summaries.partitions import canonical_labels
from bayesnp.trees import DiffusionTreePrior, Tree
from bayesnp.trees.consensus import average_tree, support

BUSHY = DiffusionTreePrior(0.3, 1.0, 1.5)


def parting_times(tree):
    return 1 - squareform(cophenet(tree.to_linkage()))


def one_by_one(times, alpha, theta, kappa):
    """The log density of each path's choices, given the paths before it."""

    def r(m):
        return gamma(m - alpha) / gamma(m + 1 + theta)

    c, total = kappa / r(1), 0.0
    for new in range(1, len(times)):
        with_it, now, leaves = np.arange(new), 0.0, times[new, :new].max()
        while True:
            m, fork = len(with_it), times[np.ix_(with_it, with_it)].min()
            total += c * r(m) * np.log((1 - min(fork, leaves)) / (1 - now))
            if leaves < fork:
                total += np.log(c * r(m) / (1 - leaves))
                break
            if leaves == fork:
                n_children = len(
                    np.unique(times[np.ix_(with_it, with_it)] > fork, axis=0)
                )
                total += np.log((theta + alpha * n_children) / (m + theta))
                break
            with_it, now = with_it[times[new, with_it] > fork], fork
            total += np.log((len(with_it) - alpha) / (m + theta))
    return total


@pytest.mark.parametrize("values", [(0.3, 1.0, 1.5), (0.0, 2.0, 2.0), (0.4, -0.8, 2.0)])
def test_every_order_of_the_leaves_gives_the_same_density(values):
    process = DiffusionTreePrior(*values)
    for seed in range(3):
        times = parting_times(drawn := process.sample(5, seed))
        found = [
            one_by_one(times[np.ix_(p, p)], *values) for p in permutations(range(5))
        ]
        assert_allclose(found, process.log_density(drawn))


def test_no_discount_or_concentration_gives_neals_tree():
    c = 1.7
    drawn = (process := DiffusionTreePrior(0, 0, c)).sample(30, 0)
    t, sizes, expected = drawn.times, drawn.sizes, 0.0
    for node in range(30, len(t) - 1):
        left, right = sizes[drawn.parent == node]
        harmonic = sum(1 / i for i in range(1, left + right))
        ways = factorial(left - 1) * factorial(right - 1) / factorial(left + right - 1)
        stays = ((1 - t[node]) / (1 - t[drawn.parent[node]])) ** (c * harmonic)
        expected += np.log(c / (1 - t[node]) * stays * ways)
    assert process.log_density(drawn) == pytest.approx(expected)


def test_draws_have_their_known_laws():
    rng = np.random.default_rng(0)
    times = np.array([parting_times(BUSHY.sample(6, rng)) for _ in range(1500)])
    for i, j in (0, 1), (4, 5):
        assert stats.kstest(times[:, i, j], stats.beta(1, 1.5).cdf).pvalue > 0.001
    # A third path reaches the first fork with odds r(1) : r(2), and then starts afresh.
    three_ways = 1 / (1 + 0.7 / 3) * (1 + 2 * 0.3) / (2 + 1)
    is_star = (times[:, 3, 4] == times[:, 3, 5]) & (times[:, 3, 4] == times[:, 4, 5])
    assert stats.binomtest(is_star.sum(), len(times), three_ways).pvalue > 0.001


def test_diffused_leaves_covary_until_they_part():
    drawn = BUSHY.sample(6, 0)
    locations = drawn.diffuse(20_000, 0)
    assert_allclose(np.cov(locations[:6]), parting_times(drawn), atol=0.04)
    assert not locations[-1].any()


@pytest.mark.parametrize("process", [BUSHY, DiffusionTreePrior()])
def test_cuts_are_scipys(process):
    drawn = process.sample(25, 1)
    linkage = drawn.to_linkage()
    assert is_valid_linkage(linkage)
    for k in range(1, 28):
        assert_array_equal(
            drawn.cut(k), canonical_labels(fcluster(linkage, k, "maxclust"))
        )


def test_names_stay_text_in_newick():
    names = ["a_b", "it's", "(x,y):1;", "$<b>[c]", "two words", "plain-1.0"]
    text = BUSHY.sample(6, 0).to_newick(names)
    quoted = re.findall(pattern := r"'((?:[^']|'')*)'", text)
    assert sorted(name.replace("''", "'") for name in quoted) == sorted(names[:-1])
    rest = re.sub(pattern, "", text)
    assert (rest.count(","), rest.count(";"), rest.count("plain-1.0:")) == (5, 1, 1)
    with pytest.raises(ValueError, match="2 names, for 6 leaves"):
        BUSHY.sample(6, 0).to_newick("ab")


def test_a_chain_of_2000_leaves_needs_no_recursion():
    n = 2000
    parent = [n, *range(n, 2 * n - 1), *range(n + 1, 2 * n), -1]
    deep = Tree(parent, [np.inf] * n + list(np.linspace(5, 0, n)))
    assert deep.to_newick().count("(") == len(deep.to_linkage()) == n - 1
    assert np.bincount(deep.cut(3)).tolist() == [n - 2, 1, 1]
    assert np.isfinite(BUSHY.log_density(deep) + deep.diffuse().sum())


def test_the_summary_has_the_mean_times_and_counts_its_groups():
    clock = [np.inf] * 3 + [-np.log(0.1), -np.log(0.9), 0]
    trees = [Tree([4, 3, 3, 4, 5, -1], clock), *[Tree([3, 3, 4, 4, 5, -1], clock)] * 3]
    summary = average_tree(trees)
    assert summary.parent.tolist() == [3, 3, 4, 4, 5, -1]
    assert_allclose(summary.times[3:], [0.7, 0.2, 0])
    assert support(summary, trees).tolist() == [1, 1, 1, 0.75, 1, 1]


@pytest.mark.parametrize(
    ("parent", "clock", "message"),
    [
        ([2, 2, 3], [np.inf, np.inf, 1, 0], "one length"),
        ([2, 2, 3, -1], [np.inf, np.inf, np.nan, 0], "must fall"),
        ([2, 9, 3, -1], [np.inf, np.inf, 1, 0], "later node"),
        ([1, 2, 3, -1], [np.inf, np.inf, 1, 0], "not a leaf"),
        ([2, 3, 3, -1], [np.inf, np.inf, 1, 0], "one child"),
    ],
)
def test_arrays_that_are_no_tree_are_refused(parent, clock, message):
    with pytest.raises(ValueError, match=message):
        Tree(parent, clock)


@pytest.mark.parametrize(
    ("values", "message"),
    [((1, 0), "discount"), ((0.1, -0.3), "-2 times"), ((0, 0, 0), "divergence_rate")],
)
def test_impossible_priors_are_refused(values, message):
    with pytest.raises(ValueError, match=message):
        DiffusionTreePrior(*values)
