import pickle
from dataclasses import FrozenInstanceError, fields

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bayesnp import processes as p

DRAWS = [
    (p.ChineseRestaurant(3), lambda q, seed: q.sample(30, seed)),
    (p.PitmanYor(0.5, 1), lambda q, seed: q.sample_sticks(3, seed)),
    (p.IndianBuffet(5), lambda q, seed: q.sample(9, seed)),
    (p.FiniteBuffet(9, 5), lambda q, seed: q.sample(9, seed)),
    (p.KingmanCoalescent(), lambda q, seed: q.sample(9, seed)),
    (p.DirichletProcess(), lambda q, seed: q.sample(random_state=seed)),
    (p.DirichletProcess(), lambda q, seed: q.sample_urn(9, seed)),
    (p.GammaProcess(), lambda q, seed: q.sample(random_state=seed)),
    (p.BetaProcess(), lambda q, seed: q.sample(random_state=seed)),
    (p.PolyaTree(), lambda q, seed: q.sample_density([0, 1], 2, seed)),
    (p.BetaProcessHazard(), lambda q, seed: q.sample_survival([1, 2], 2, seed)),
]


@pytest.mark.parametrize(("process", "draw"), DRAWS)
def test_a_process_is_frozen_and_a_seed_fixes_its_draw(process, draw):
    copy = pickle.loads(pickle.dumps(process))
    assert np.array_equal(draw(process, 1), draw(copy, 1))
    assert not np.array_equal(draw(process, 1), draw(process, 2))
    with pytest.raises(FrozenInstanceError):
        setattr(process, fields(process)[0].name, 2)


def test_data_of_any_dtype_are_copied():
    x = np.array([1.0, 2, 2])
    tree = p.PolyaTree().posterior(x)
    expected = tree.log_predictive([2])
    for same in x.astype(np.float32), pd.DataFrame({"x": [2, 1, 2]}), x[::-1]:
        assert p.PolyaTree().posterior(same).log_predictive([2]) == expected
    x[:] = 0
    assert tree.log_predictive([2]) == expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: p.ChineseRestaurant(0), "concentration must be above 0 "),
        (lambda: p.ChineseRestaurant(np.nan), "finite, not nan"),
        (lambda: p.ChineseRestaurant([1, 2]), "not list"),
        (lambda: p.PitmanYor(0.5, -0.5), "concentration must be above -0.5"),
        (lambda: p.PitmanYor(1, 1), "discount must be"),
        (lambda: p.PitmanYor().sample(0), "n_rows"),
        (lambda: p.PitmanYor().sample(10**12), "n_rows"),
        (lambda: p.PitmanYor().table_probabilities(10**6), "30000"),
        (lambda: p.PitmanYor().log_probability([1, None]), "missing value at 1"),
        (lambda: p.PitmanYor().log_probability(np.eye(2)), "shape"),
        (lambda: p.PitmanYor().log_probability("aab"), "shape"),
        (lambda: p.IndianBuffet(-1), "mass"),
        (lambda: p.IndianBuffet(1e6).sample(1000), "lower the mass"),
        (lambda: p.IndianBuffet(1, 2).sample_sticks(3), "beta_process"),
        (lambda: p.IndianBuffet().log_probability([[0, 2]]), "zeros and ones"),
        (lambda: p.IndianBuffet().log_probability([0, 1]), "matrix"),
        (lambda: p.FiniteBuffet(np.int32(10**6)).sample(np.int32(10**6)), "limit"),
        (lambda: p.DirichletProcess(1, stats.norm), "frozen"),
        (lambda: p.DirichletProcess(1, stats.norm(0, -1)), "valid number"),
        (lambda: p.DirichletProcess(1, stats.norm([0, 1])), "valid number"),
        (lambda: p.DirichletProcess(1e12).sample(), "tolerance"),
        (lambda: p.DirichletProcess().sample(tolerance=0), "tolerance"),
        (lambda: p.DirichletProcess().posterior([1, np.inf]), "x has NaN or inf"),
        (lambda: p.DirichletProcess().marginal([1, 0]), "increase"),
        (lambda: p.BetaProcess(1, 1, discount=0.9).sample(), "Raise the tolerance"),
        (lambda: p.PolyaTree(depth=40), "depth"),
        (lambda: p.PolyaTree(1, stats.poisson(1)), "continuous"),
        (lambda: p.PolyaTree(1, stats.expon()).posterior([-1]), "impossible"),
        (lambda: p.PolyaTree().posterior(np.eye(2)), "shape"),
        (lambda: p.PolyaTree().sample_density([0], 10**7), "fewer draws"),
        (lambda: p.KingmanCoalescent().sample(1), "n_leaves"),
        (lambda: p.KingmanCoalescent().log_density([[0, 0, 1, 2]]), "once"),
        (lambda: p.KingmanCoalescent().log_density([[0, 1, -1, 2]]), "heights"),
        (lambda: p.BetaProcessHazard(1, stats.norm()), "negative time"),
        (lambda: p.BetaProcessHazard().posterior([1, 2], [1]), "2 times, but 1"),
        (lambda: p.BetaProcessHazard().posterior([1, 2], [1, 2]), "events must be"),
        (lambda: p.BetaProcessHazard().posterior([-1]), "negative"),
        (lambda: p.BetaProcessHazard(1, stats.uniform()).posterior([2]), "beyond"),
        (lambda: p.BetaProcessHazard(1, stats.expon(5)).posterior([1]), "before"),
        (lambda: p.BetaProcessHazard().log_evidence([1], [2]), "events must be"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
