"""Threads share out a sweep without changing a draw. test_dask.py has clusters."""

import pickle

import numpy as np
import pytest

from bayesnp.sequences import BlockDiagonalHMM, InfiniteHMM
from bayesnp.sequences.ihmm.paths import Data
from tests.sequences.simulations import assert_same_draws, fit_many

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize("kind", [InfiniteHMM, BlockDiagonalHMM])
@pytest.mark.parametrize("options", [{"n_threads": 2}, {"n_threads": 9, "n_jobs": 2}])
def test_threads_give_the_same_draws(kind, options):
    shared = pickle.loads(pickle.dumps(fit_many(kind, **options)))
    assert_same_draws(shared.sample_more(3), fit_many(kind).sample_more(3))


def test_threads_give_the_same_draws_of_heavy_tails():
    heavy = {"emission": "student"}
    shared = fit_many(InfiniteHMM, n_threads=3, **heavy)
    assert_same_draws(shared, fit_many(InfiniteHMM, **heavy))


def test_shards_hold_whole_sequences():
    first = np.isin(np.arange(40), [0, 3, 4, 25, 31])
    data = Data.of(np.zeros((40, 1)), first, least_steps=10)
    assert data.edges.tolist() == [0, 25, 31, 40]
