"""Geweke's test of a whole sweep: hyperpriors, tails, gaps, labels and outliers."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit

from bayesnp.families import gaussian_hyperprior
from bayesnp.families.columns import LABELS
from bayesnp.inference import geweke
from bayesnp.mixtures.blocks import Blocks
from bayesnp.mixtures.dp import augmentation, sampler, tails
from bayesnp.mixtures.dp.layout import as_model, as_rows
from bayesnp.mixtures.seeding import Points
from bayesnp.processes import PitmanYor

N, D = 8, 2
# These rows only set the hyperprior: standardised columns, and even labels.
BLOCKS = Blocks(
    np.array([[-1, -1, 0], [1, 1, 1.0]] * 2), ["gaussian"] * D + [LABELS], None, None
)
PSEUDO_COUNTS = BLOCKS.hyperpriors[1].base.concentration[0, :-1]
IS_GAP = np.zeros((N, D + 1), bool)
IS_GAP[[1, 2, 3, 3, 4], [0, 1, 0, 1, 2]] = True
POINTS = Points.of(np.arange(N)[:, None] + 0.0)


def draw_state(rng, model):
    d, tail = rng.random(), rng.uniform(-1 / 6, 1 / 3)
    labels, alpha = np.full(N, -1), rng.exponential() - d
    inliers = rng.random(N) > rng.beta(1, 99)
    labels[inliers] = PitmanYor(d, alpha).sample(inliers.sum(), rng)
    scalars = logit(rng.random()), *rng.normal([-2, 0, 1 + np.log(D)], [1, 4, 2])
    log_c, eta = rng.normal(0, 4, D), D + np.exp(scalars[3])
    B = stats.wishart.rvs(eta, np.diag(np.exp(log_c)) / eta, random_state=rng)
    h = np.r_[
        scalars,
        log_c,
        rng.normal(0, 10, D),
        np.linalg.cholesky(B).flat,
        rng.normal(0, 2),
    ]
    scales = rng.gamma(0.5 / tail, 2 * tail, N) if tail > 0 else np.ones(N)
    return sampler.State(
        labels, labels.max() + 1, alpha, d, tail, h, np.zeros(4), scales
    )


def prior_of(h):
    """Return m, κ, ν and a root of aB."""
    return (
        h[6:8],
        expit(h[0]) / 4,
        D + 1 + 20 * D * expit(h[1]),
        np.exp(h[2] / 2) * h[8:12].reshape(D, D),
    )


class Table:
    """Draws rows from the documented model, and remembers what their gaps hide."""

    def draw(self, rng, state, model):
        (m, kappa, nu, root), X = prior_of(state.h), np.empty((N, D + 1))
        for k in range(-1, state.n_clusters):
            n = (own := state.labels == k).sum()
            if k < 0:
                divisors = rng.normal(size=(n, D))
                divisors[rng.random(n) < 0.5, 1:] = np.nan
                divisors = np.where(np.isnan(divisors), divisors[:, :1], divisors)
                X[own, :D] = 10 * rng.normal(size=(n, D)) / divisors
                shares = PSEUDO_COUNTS / PSEUDO_COUNTS.sum()
            else:
                L = root @ np.linalg.cholesky(
                    stats.invwishart.rvs(nu, nu * np.eye(D), 1, rng)
                )
                noise = rng.normal(size=(n, D)) / np.sqrt(state.scales[own, None])
                X[own, :D] = m + (noise + rng.normal(size=D) / np.sqrt(kappa)) @ L.T
                shares = rng.dirichlet(np.exp(state.h[-1]) * PSEUDO_COUNTS)
            X[own, D] = rng.choice(3, n, p=shares)
        self.X = X
        return as_rows(BLOCKS, BLOCKS.encode(np.where(IS_GAP, np.nan, X))[0], POINTS)

    def reveal(self, state, rows, model):
        hidden = self.X * (state.labels >= 0)[:, None]
        return state._replace(fills=hidden[:, :D][IS_GAP[:, :D]])


def statistics(state, rows):
    (m, kappa, _, root), labels = prior_of(state.h), state.labels
    X = rows.values[:, 1:].copy()
    X[np.isnan(X)] = state.fills
    Z = np.linalg.solve(root, (X[:, :D] - m).T).T
    together = (labels == labels[:, None]) & (labels >= 0) & ~np.eye(N, dtype=bool)
    squares = np.sum((Z - Z[:, None]) ** 2, axis=2) / (
        1 / state.scales + 1 / state.scales[:, None]
    )
    alike = X[:, D] == X[:, D, None]
    fit = together * np.exp(-squares / 2)
    return {
        "partition": [state.n_clusters / N, together.mean(), np.mean(labels < 0)],
        "process": [np.tanh(state.concentration), state.discount],
        "tail": [state.tail, np.tanh(state.scales).mean()],
        "h": np.tanh(state.h / [2, 3, 4, 3, 4, 4, 10, 10, 3, 1, 3, 3, 2]),
        "shape": np.tanh(
            root[[0, 1, 1], [0, 0, 1]] / np.exp((state.h[2] + state.h[[4, 5, 5]]) / 2)
        ),
        "means": np.tanh(np.sqrt(kappa) * np.abs(Z[labels >= 0])).mean(axis=0),
        "fit": [fit.mean(), fit[1:4].mean(), np.mean(fit * np.tanh(state.scales))],
        "labels": (np.mean(alike[together]) - 0.75 if together.any() else 0)
        * np.tanh(state.h[-1]),
    }


def scores(n_chains):
    table, data = Table(), BLOCKS.encode(np.zeros((1, D + 1)))[0]
    return geweke(
        sampler.sampler([]),
        as_model(BLOCKS, data, None, None, 3),
        draw_state=draw_state,
        draw_data=table.draw,
        refresh=table.reveal,
        statistics=statistics,
        n_chains=n_chains,
        n_sweeps=6,
    ).abs()


def test_geweke_passes(sample_factor):
    assert scores(250 * sample_factor).max() < 4


@pytest.mark.parametrize("fault", [False, True])
def test_the_tail_and_the_sizes_move_together(fault, sample_factor, monkeypatch):
    """Any resizing is valid, so the move is left alone, with a far bolder one."""
    monkeypatch.setattr(tails, "_log_size", lambda tail, D: -6 * tail)
    for name in "resample", "split_merge":
        monkeypatch.setattr(sampler, name, lambda *_: None)
    if fault:
        monkeypatch.setattr(tails, "log_resized", lambda *x: 8 * x[3])
    worst = scores(100 * sample_factor).max()
    assert worst > 5 if fault else worst < 4


# Each takes a function's arguments, and gets one wrong.
FAULTS = {
    "α miscounts": (sampler, "draw_concentration", lambda *x: (*x[:3], x[3] + 2, x[4])),
    "no discount": (sampler, "gibbs", lambda *x: (*x[:6], x[6] + x[7], 0.0, *x[8:])),
    "B miscounts": (
        gaussian_hyperprior,
        "_draw_shape",
        lambda *x: (*x[:4], x[4] + 1, x[5]),
    ),
    "m forgets κ": (
        gaussian_hyperprior,
        "_draw_mean",
        lambda *x: (*x[:3], x[3] / 20, x[4]),
    ),
    "w forgets D": (tails, "draw_scale", lambda *x: (*x[:2], 0, x[3])),
    "gaps stray": (augmentation, "condition", lambda *x: (*x[:3], 3 * x[3], x[4])),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_geweke_catches_a_planted_fault(fault, sample_factor, monkeypatch):
    module, name, spoil = FAULTS[fault]
    right = getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: right(*spoil(*given)))
    assert scores(100 * sample_factor).max() > 5
