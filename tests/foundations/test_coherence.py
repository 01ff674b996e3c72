"""The finder against de Finetti's definition, which is checked with no programme."""

from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import nnls

from bayesnp.foundations import check_coherence

WORLDS = [dict(zip("ABC", v, strict=True)) for v in product([True, False], repeat=3)]


def truths(statement, worlds=WORLDS):
    """Where the claim and the condition hold, by Python's own logic."""
    sides = [*statement.split("|"), "True"][:2]
    return np.array([[eval(side, {}, w) for w in worlds] for side in sides], float)


def oracle(beliefs):
    """Coherent if, for every subset of bets, zero is an average of its live gains."""
    tables = np.array([truths(statement) for statement in beliefs])
    gains = tables[:, 1] * (tables[:, 0] - np.array([*beliefs.values()])[:, None])
    for size in range(1, len(beliefs) + 1):
        for subset in map(list, combinations(range(len(beliefs)), size)):
            live = gains[subset][:, tables[subset, 1].any(axis=0)]
            system, target = np.vstack([live, np.ones(live.shape[1])]), [0] * size + [1]
            if np.linalg.norm(system @ nnls(system, target)[0] - target) > 1e-7:
                return False
    return True


def check_certificate(beliefs, result, atol=1e-8):
    table = result.distributions if result.coherent else result.gains
    worlds = table.index.to_frame().to_dict("records")
    if result.coherent:
        assert (table >= 0).all(axis=None)
        assert_allclose(table.sum(), 1)
        for statement, belief in beliefs.items():
            claim, condition = truths(statement, worlds)
            p = table[result.layers[statement]].to_numpy() * condition
            assert p @ claim / p.sum() == pytest.approx(belief, abs=atol)
        return
    gains, live = 0, False
    for statement, stake in result.stakes.items():
        claim, condition = truths(statement, worlds)
        gains += stake * condition * (claim - beliefs[statement])
        live |= condition > 0
    assert_allclose(table, gains, atol=1e-12)
    assert (gains[live] < 0).all()


literals = st.sampled_from(["A", "B", "C", "not A", "not B", "not C"])
formulas = st.recursive(
    literals,
    lambda parts: st.builds(
        "({} {} {})".format, parts, st.sampled_from(["and", "or"]), parts
    ),
    max_leaves=3,
)
conditions = formulas.filter(lambda formula: truths(formula)[0].any())
statements = formulas | st.builds("{} | {}".format, formulas, conditions)
seeded = settings(max_examples=150, derandomize=True, deadline=None)


@seeded
@given(
    st.dictionaries(
        statements, st.sampled_from([0, 0.25, 0.3, 0.5, 1]), min_size=1, max_size=5
    )
)
def test_there_is_a_book_exactly_when_beliefs_are_incoherent(beliefs):
    result = check_coherence(beliefs)
    assert result.coherent == oracle(beliefs)
    check_certificate(beliefs, result)


@seeded
@given(st.lists(statements, min_size=2, max_size=6), st.integers(0, 10**6))
def test_beliefs_from_ranked_worlds_are_coherent_until_one_is_moved(chosen, seed):
    # Each rank of worlds is infinitely less likely than the one before it.
    rng, beliefs = np.random.default_rng(seed), {}
    ranks, weights = rng.integers(0, 3, 8), rng.integers(1, 5, 8)
    for statement in chosen:
        claim, condition = truths(statement)
        p = weights * condition * (ranks == ranks[condition > 0].min())
        beliefs[statement] = p @ claim / p.sum()
    result = check_coherence(beliefs)
    assert result.coherent
    check_certificate(beliefs, result)
    beliefs[chosen[0]] = (beliefs[chosen[0]] + 0.4) % 1
    result = check_coherence(beliefs)
    assert result.coherent == oracle(beliefs)
    check_certificate(beliefs, result)


@pytest.mark.parametrize("rarity", [0.5, 1e-4, 1e-7, 1e-9, 1e-10, 1e-12, 1e-300, 0])
@pytest.mark.parametrize(("other", "coherent"), [(0.3, False), (0.7, True)])
def test_a_rare_or_impossible_condition_hides_nothing(rarity, other, coherent):
    beliefs = {"B": rarity, "A | B": 0.3, "not A | B": other}
    result = check_coherence(beliefs)
    assert result.coherent == coherent
    check_certificate(beliefs, result)


@pytest.mark.parametrize("seed", range(20))
def test_probabilities_of_very_different_sizes_are_coherent(seed):
    rng, beliefs = np.random.default_rng(seed), {}
    weights = 10 ** rng.uniform(-14, 0, 8)
    for statement in ["A", "B | A", "C | A and B", "A | C", "B or C", "C | not B", "B"]:
        claim, condition = truths(statement)
        beliefs[statement] = min(
            weights @ (claim * condition) / (weights @ condition), 1
        )
    result = check_coherence(beliefs)
    assert result.coherent
    check_certificate(beliefs, result, atol=1e-5)


def test_layers_appear_only_when_they_must():
    beliefs = {"A | B": 0.9, "A | not B": 0.2}
    assert check_coherence(beliefs).distributions.shape == (4, 1)
    nested = check_coherence({"A": 0, "B | A": 0, "C | A and B": 0.5})
    assert nested.layers.tolist() == [0, 1, 2]


def test_series_fractions_and_any_names():
    assert check_coherence({"café": Fraction(1, 3), " not  café ": 2 / 3}).coherent
    assert not check_coherence(pd.Series([0.2, 0.3], ["A", "A"])).coherent


@pytest.mark.parametrize(
    ("beliefs", "message"),
    [
        ({}, "from 1 to 100 beliefs"),
        ({f"x{i}": 0.5 for i in range(101)}, "from 1 to 100 beliefs"),
        ({f"x{i}": 0.5 for i in range(40)}, "from 1 to 14 names"),
        ({"A": 70}, "from 0 to 1"),
        ({"A": np.nan}, "from 0 to 1"),
        ({"A": "0.5"}, "from 0 to 1"),
        ({"A | B and not B": 0.5}, "contradiction"),
        *[({s: 0.5}, "Cannot read") for s in ["A & B", "A|B|C", "P(A)", "A B", "A |"]],
    ],
)
def test_bad_beliefs_are_named(beliefs, message):
    with pytest.raises(ValueError, match=message):
        check_coherence(beliefs)
