from collections import Counter

import numpy as np
import pytest
from scipy import stats


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def has_mean():
    """Whether independent draws are within four standard errors of a mean."""

    def check(draws, mean):
        draws = np.asarray(draws, dtype=float)
        return (abs(draws.mean(axis=0) - mean) <= 4 * stats.sem(draws) + 1e-12).all()

    return check


@pytest.fixture(scope="session")
def has_law():
    """Whether draws pass a χ² test against a dict of some outcomes' probabilities."""

    def check(draws, distribution):
        n, counts = len(draws), Counter(draws)
        common = [
            outcome for outcome in distribution if n * distribution[outcome] >= 10
        ]
        assert len(common) >= 4
        observed = [counts[outcome] for outcome in common]
        expected = [n * distribution[outcome] for outcome in common]
        observed.append(n - sum(observed))
        expected.append(max(n - sum(expected), 1e-9))
        chi2 = (np.subtract(observed, expected) ** 2 / expected).sum()
        return stats.chi2.sf(chi2, len(common)) > 1e-4

    return check
