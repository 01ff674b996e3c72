import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from bayesnp.base.table import Table
from bayesnp.conjugate.hyperpriors import GammaPrior
from bayesnp.features import CascadingBuffet
from bayesnp.features.cascading import (
    births,
    edges,
    hidden,
    rows,
    sampler,
)
from bayesnp.features.cascading.network import (
    Layer,
    Priors,
    Settings,
    depth,
    parents_of,
    squash,
)
from bayesnp.features.cascading.prediction import draw_parents
from bayesnp.features.cascading.settings import MEAN_EXCESS
from bayesnp.features.cascading.state import State
from bayesnp.inference import geweke
from bayesnp.processes import IndianBuffet

N_ROWS, N_VISIBLE = 3, 3
PRIORS = Priors(
    mass=GammaPrior(4, 3),
    concentration=GammaPrior(2, 2),
    weight=GammaPrior(3, 9),
    bias=GammaPrior(3, 2),
    visible_noise=GammaPrior(3, 0.15),
    hidden_noise=GammaPrior(2, 3),
    max_depth=3,
    max_width=5,
)


def draw_state(rng, priors):
    """Draw whole buffets, which shares no code with the sampler's births."""
    settings, matrices, K = [], [], N_VISIBLE
    for m in range(priors.max_depth + 1):
        factor = 1.0 if m else 1 + rng.exponential(MEAN_EXCESS)
        settings.append(own := Settings.draw(rng, priors)._replace(noise_factor=factor))
        has_parents = K and m < priors.max_depth
        Z = IndianBuffet(*own[:2]).sample(K, rng) if has_parents else np.zeros((K, 0))
        # The buffet lists its dishes by age, and the sampler's are in no order.
        matrices.append(rng.permutation(Z, axis=1))
        if (K := Z.shape[1]) > priors.max_width:
            return draw_state(rng, priors)
    network, parents = [], np.zeros((N_ROWS, 0))
    for m in reversed(range(len(matrices))):
        Z, own = matrices[m], settings[m]
        noise = priors.hidden_noise if m else priors.visible_noise
        weights = Z * rng.normal(0, own.weight_precision**-0.5, Z.shape)
        biases = rng.normal(0, own.bias_precision**-0.5, len(Z))
        precisions = rng.gamma(noise.shape, 1 / noise.rate / own.noise_factor, len(Z))
        inputs = rng.normal(parents @ weights.T + biases, precisions**-0.5)
        network.insert(0, Layer(weights, biases, precisions, inputs, own))
        parents = np.tanh(inputs / 2)
    return State.of(network, priors.max_width)


def draw_data(rng, state, priors):
    state = state.layers()
    Y, observed = state[0].draw(rng, parents_of(state, 0)), np.ones((N_ROWS, 3), bool)
    observed[0, 0] = False
    return Table(Y * observed, observed, np.zeros(N_VISIBLE), 1.0)


def statistics(state, data):
    state = state.layers()
    found = {"depth": depth(state)}
    for m, layer in enumerate(state):
        Y, n_children = layer.inputs if m else data.values, (layer.weights != 0).sum(0)
        errors = (Y - layer.means(parents_of(state, m))) * np.sqrt(layer.precisions)
        found[f"counts {m}"] = [layer.width, n_children.sum(), (n_children == 1).sum()]
        found[f"settings {m}"] = np.tanh(np.log(layer.settings) / 2)
        parts = layer.weights, layer.biases, layer.precisions / 3, Y / 2, errors
        found[f"sizes {m}"] = [np.tanh(part**2).sum() for part in parts]
    return found


def worst_score(n_chains, n_sweeps):
    scores = geweke(
        sampler.SAMPLER,
        PRIORS,
        draw_state=draw_state,
        draw_data=draw_data,
        statistics=statistics,
        n_chains=n_chains,
        n_sweeps=n_sweeps,
    )
    return scores.abs().max()


def test_the_sampler_passes_geweke(sample_factor):
    assert worst_score(300 * sample_factor, 4) < 4


def test_births_and_deaths_alone_pass_geweke(sample_factor, monkeypatch):
    only(monkeypatch, "births_and_deaths", 2)
    assert worst_score(300 * sample_factor, 1) < 4


def only(monkeypatch, move, n_passes):
    """Run the step as plain Python, in which a fault can be planted, with one move."""
    monkeypatch.setattr(sampler, "_make_passes", sampler._make_passes.py_func)
    monkeypatch.setattr(sampler, "count_passes", lambda *shape: n_passes)
    moves = {"redraw_hidden", "births_and_deaths", "redraw_edges", "redraw_settings"}
    for other in moves - {move}:
        monkeypatch.setattr(sampler, other, lambda *arguments: None)


def test_geweke_catches_the_papers_printed_birth_ratio(monkeypatch):
    only(monkeypatch, "births_and_deaths", 1)
    monkeypatch.setattr(births, "birth_odds", lambda rate, k: 1 / (rate * (k + 1) ** 2))
    assert worst_score(250, 4) > 4


def test_geweke_catches_edge_odds_that_are_off_by_one(monkeypatch):
    only(monkeypatch, "redraw_edges", 1)
    right = edges._has_edge
    monkeypatch.setattr(
        edges, "_has_edge", lambda *a: right(a[0], a[1] and a[1] + 1, *a[2:])
    )
    assert worst_score(400, 2) > 4


def test_geweke_catches_a_reshaping_with_a_wrong_jacobian(monkeypatch):
    only(monkeypatch, "redraw_hidden", 10)
    right = hidden._propose  # A precision's Jacobian adds to its prior's shape.
    monkeypatch.setattr(hidden, "_propose", lambda *a: right(*a[:4], a[4] + [3, 0, 0]))
    assert worst_score(150, 3) > 4


def test_the_room_for_newborns_does_not_change_the_draws():
    priors = PRIORS._replace(max_width=60)
    start = draw_state(np.random.default_rng(0), PRIORS)
    data, ends = draw_data(np.random.default_rng(0), start, priors), []
    for room in (5, 13 + start.widths[1:].max(), 60):
        rng, state = np.random.default_rng(0), State.of(start.layers(), room)
        ends.append(sampler.step(rng, state, data, priors, None).layers()[0].biases)
    assert_allclose(ends[1:], [ends[0]] * 2, rtol=1e-3)


def one_unit(weights):
    """A network of one hidden unit, and a row whose last entry is to be hidden."""
    settings, D = Settings(1.0, 1.0, 1.0, 1.0), len(weights)
    parts = np.c_[weights], np.full(D, 0.2), np.full(D, 4.0), np.ones((1, D))
    hidden = np.zeros((1, 0)), np.array([-0.5]), np.array([0.5]), np.zeros((1, 1))
    return [Layer(*parts, settings), Layer(*hidden, settings)]


def exact_moments(network, has):
    visible, y = network[0], np.linspace(-12, 12, 20_001)
    means = np.outer(np.tanh(y / 2), visible.weights[has]) + 0.2
    logs = stats.norm.logpdf(1, means, 0.5).sum(axis=1)
    weights = np.exp(logs - logs.max()) * stats.norm.pdf(y, -0.5, 2**0.5)
    mean = np.average(np.tanh(y / 2), weights=weights)
    return mean, np.average((np.tanh(y / 2) - mean) ** 2, weights=weights) ** 0.5


@pytest.mark.parametrize("weights", [[0.3], [1.0, 2.0], [2.0] * 500, [0.7] * 50])
def test_a_units_draws_match_quadrature(weights):
    rng, network = np.random.default_rng(0), one_unit(weights)
    mean, sd = exact_moments(network, slice(None))
    network = [each._replace(inputs=each.inputs.repeat(4000, 0)) for each in network]
    children = rows.Quadratic.of(network[0])
    for _ in range(100):
        rows.redraw_units(rng, network, 1, children)
    found = squash(network[1].inputs)
    assert found.mean() == pytest.approx(mean, abs=4 * sd / 4000**0.5)
    assert found.std() == pytest.approx(sd, rel=0.06)


@pytest.mark.parametrize("kind", range(3), ids=["parents", "children", "nearby"])
def test_each_proposal_for_a_unit_alone_keeps_the_joint_distribution(
    kind, sample_factor
):
    rng, n = np.random.default_rng(0), 5000 * sample_factor
    visible, hidden = one_unit([0.5, 1.0])
    y = hidden.draw(rng, np.zeros((n, 0)))
    visible, start = visible._replace(inputs=visible.draw(rng, squash(y))), y.copy()
    given = np.full((n, 1), -0.5), hidden.precisions, *rows.Quadratic.of(visible)
    for _ in range(20):
        exponentials = np.full((n, 1, 3), -np.inf)  # which refuses the other two
        exponentials[..., kind] = rng.standard_exponential((n, 1))
        rows._scan(y, *given, rng.standard_normal((n, 1, 3)), exponentials)
    assert (y != start).mean() > 0.9
    assert stats.kstest(y.ravel(), stats.norm(-0.5, 2**0.5).cdf).pvalue > 1e-4
    squares = 4 * np.square(visible.inputs - visible.means(squash(y))).sum(axis=1)
    assert stats.kstest(squares, stats.chi2(2).cdf).pvalue > 1e-4


def test_prediction_integrates_out_what_each_row_lacks():
    rng, network = np.random.default_rng(0), one_unit([1.0, -2.0, 3.0])
    observed = np.array([[1, 1, 0], [1, 0, 1], [0, 0, 0], [1, 1, 0]], bool)
    draws = [
        list(draw_parents(rng, network, 1.0 * observed, observed)) for _ in range(100)
    ]
    expected = [exact_moments(network, has)[0] for has in observed]
    assert_allclose(np.mean(draws, axis=(0, 1)).ravel(), expected, atol=0.05)


def test_the_priors_widths_are_a_chain_of_poissons():
    rng, prior = np.random.default_rng(0), CascadingBuffet(0.8, 2.0)
    drawn = [prior.sample(4, rng, max_depth=3) for _ in range(2000)]
    widths = np.arange(40)
    rates = np.append(0, np.cumsum(0.8 * 2 / (2 + widths[:-1])))
    moves = stats.poisson.pmf(widths, rates[:, None])
    probabilities = 1.0 * (widths == 4)
    for m in range(3):
        probabilities = probabilities @ moves
        found = [each[m].shape[1] if len(each) > m else 0 for each in drawn]
        assert_allclose(
            np.bincount(found, minlength=40) / 2000, probabilities, atol=0.035
        )
    for each in drawn:
        assert [len(Z) for Z in each] == [4, *(Z.shape[1] for Z in each)][:-1]


def test_the_prior_refuses_what_it_cannot_draw():
    with pytest.raises(ValueError, match="mass must be above 0"):
        CascadingBuffet(0)
    with pytest.raises(ValueError, match="n_visible"):
        CascadingBuffet().sample(0)
    with pytest.raises(ValueError, match="limit"):
        CascadingBuffet(1e5).sample(10_000)
