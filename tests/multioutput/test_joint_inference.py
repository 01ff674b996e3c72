"""The covariances and their inference, against quadrature, GPy and dense algebra."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal, norm

from bayesnp.kernels import RBF, Linear, Matern, White
from bayesnp.multioutput.convolved.prior import ConvolvedPrior
from bayesnp.multioutput.convolved.sparse import APPROXIMATIONS
from bayesnp.multioutput.exact import ExactPosterior
from bayesnp.multioutput.lmc.prior import CoregionalPrior
from bayesnp.multioutput.prior import Entries

rng = np.random.default_rng(0)
X, NEW, INDUCING = (rng.uniform(0, 3, (n, 2)) for n in (9, 4, 5))
Y, NEW_Y = rng.normal(size=(9, 3)), rng.normal(size=(4, 3))
Y[[0, 4, 5], 0] = Y[4, 2] = NEW_Y[1, 1] = NEW_Y[2] = np.nan
NOISE = np.array([0.3, 0.5, 0.2])
SEEN = Entries.where(X, ~np.isnan(Y))
VALUES = Y[SEEN.rows, SEEN.outputs]

COREGIONAL = CoregionalPrior(
    [RBF([0.7, 1.2]) + White(0.1), Matern(0.8, nu=0.5) * Linear()],
    rng.normal(size=(2, 3, 2)),
)
CONVOLVED = ConvolvedPrior(
    rng.normal(0, 0.3, (2, 2)), rng.normal(0, 0.7, (2, 3, 2)), rng.normal(size=(2, 3))
)

exact = partial(ExactPosterior, X=X, Y=Y, unknown_means=False)
kriging = partial(exact, unknown_means=True)
with_offsets = partial(exact, offset_variance=0.7)
each_offset = pytest.mark.parametrize("offset", [0.0, 0.7])
each_approximation = pytest.mark.parametrize("name", APPROXIMATIONS)


def sparse(name, **options):
    return partial(APPROXIMATIONS[name], X=X, Y=Y, inducing=INDUCING, **options)


@pytest.mark.parametrize(
    ("condition", "prior"),
    [
        pytest.param(exact, COREGIONAL, id="coregional"),
        pytest.param(kriging, COREGIONAL, id="kriging"),
        pytest.param(exact, CONVOLVED, id="convolved"),
        *(pytest.param(sparse(name), CONVOLVED, id=name) for name in APPROXIMATIONS),
        pytest.param(with_offsets, COREGIONAL, id="offsets"),
        *(
            pytest.param(
                sparse(name, offset_variance=0.7), CONVOLVED, id=f"{name} offsets"
            )
            for name in APPROXIMATIONS
        ),
    ],
)
def test_gradients_match_finite_differences(condition, prior, finite_differences):
    def evidence(point):
        return condition(prior.at(point[:-3]), np.exp(point[-3:])).log_evidence

    expected = finite_differences(evidence, np.append(prior.point, np.log(NOISE)))
    gradient = np.concatenate(condition(prior, NOISE).gradient())
    assert_allclose(gradient, expected, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("n_kernels", [1, 2], ids=["ICM", "LMC"])
def test_evidence_and_predictions_agree_with_gpy(n_kernels):
    GPy = pytest.importorskip("GPy")
    scales, mixing = [[0.7, 1.2], [2.0, 0.4]][:n_kernels], COREGIONAL.mixing[:n_kernels]
    terms = [
        GPy.kern.RBF(2, 1.0, scale, ARD=True)
        * GPy.kern.Coregionalize(1, 3, 2, W, np.full(3, 1e-12), active_dims=[2])
        for scale, W in zip(scales, mixing, strict=True)
    ]
    peer = GPy.models.GPCoregionalizedRegression(
        [X[~np.isnan(y)] for y in Y.T],
        [y[~np.isnan(y), None] for y in Y.T],
        sum(terms[1:], terms[0]),
        [GPy.likelihoods.Gaussian(variance=noise**2) for noise in NOISE],
    )
    ours = exact(CoregionalPrior([RBF(scale) for scale in scales], mixing), NOISE)
    assert ours.log_evidence == pytest.approx(peer.log_likelihood(), abs=1e-4)

    _, outputs, rows = Entries.all(NEW, 3)
    theirs = peer.predict(
        np.column_stack([NEW[rows], outputs]),
        Y_metadata={"output_index": outputs[:, None]},
    )
    assert_allclose(ours.moments(NEW), np.reshape(theirs, (2, 3, -1)).mT, atol=1e-5)


def test_the_convolved_covariance_is_the_double_integral():
    """Both blurs and the latent kernel factor over the columns, and so does this."""
    grid, step = np.linspace(-12, 15, 541, retstep=True)
    expected = 0.0
    for q, latent in enumerate(np.exp(CONVOLVED.log_latent)):
        widths = latent * abs(np.sinh(CONVOLVED.blur[q])) / np.sqrt(2)
        term = 1.0
        for c in range(2):
            centres, width = X[SEEN.rows, c, None], widths[SEEN.outputs, c, None]
            blurs = norm.pdf(grid, centres, width) * step
            kernel = np.exp(-0.5 * ((grid[:, None] - grid) / latent[c]) ** 2)
            term = term * (blurs @ kernel @ blurs.T)
        weights = CONVOLVED.mixing[q, SEEN.outputs] / np.sqrt(term.diagonal())
        expected = expected + np.outer(weights, weights) * term
    assert_allclose(CONVOLVED.between(SEEN), expected, atol=1e-7)


def test_unknown_means_solve_the_ordinary_cokriging_system():
    H = np.eye(3)[SEEN.outputs]
    C = COREGIONAL.between(SEEN) + np.diag(NOISE[SEEN.outputs] ** 2)
    system = np.block([[C, H], [H.T, np.zeros((3, 3))]])
    posterior = kriging(COREGIONAL, NOISE)
    for row in NEW[:, None]:
        targets = Entries.all(row, 3)
        right = np.vstack([COREGIONAL.between(SEEN, targets), np.eye(3)])
        solution = np.linalg.solve(system, right)
        total = COREGIONAL.between(targets) + np.diag(NOISE**2)
        mean, error = VALUES @ solution[:-3], total - solution.T @ right
        assert_allclose(posterior.moments(row)[0][0], mean, atol=1e-6)
        assert_allclose(posterior.joint_moments(row)[1][0], error, atol=1e-6)

    vague = multivariate_normal(cov=C + 1e6 * H @ H.T).logpdf(VALUES)
    limit = vague + 1.5 * np.log(2 * np.pi * 1e6)
    assert posterior.log_evidence == pytest.approx(limit, abs=1e-4)


@each_approximation
@each_offset
def test_a_sparse_evidence_is_that_of_its_dense_covariance(name, offset):
    # The latent functions are further outputs that have no blur.
    wider = ConvolvedPrior(
        CONVOLVED.log_latent,
        np.concatenate([CONVOLVED.blur, np.zeros((2, 2, 2))], axis=1),
        np.hstack([CONVOLVED.mixing, np.eye(2)]),
    )
    latent = Entries.where(INDUCING, np.tile(np.arange(5) >= 3, (5, 1)))
    cross = wider.between(SEEN, latent)
    explained = cross @ np.linalg.solve(wider.between(latent), cross.T)
    kept = {
        "dtc": False,
        "fitc": np.eye(len(VALUES), dtype=bool),
        "pitc": SEEN.outputs[:, None] == SEEN.outputs,
    }[name]
    C = np.where(kept, wider.between(SEEN), explained)
    C += offset * (SEEN.outputs[:, None] == SEEN.outputs)
    expected = multivariate_normal(cov=C + np.diag(NOISE[SEEN.outputs] ** 2))
    found = sparse(name, offset_variance=offset)(CONVOLVED, NOISE).log_evidence
    assert found == pytest.approx(expected.logpdf(VALUES), abs=1e-4)


@each_approximation
@each_offset
def test_a_sparse_form_is_the_full_model_once_it_pins_the_latent_functions(
    name, offset
):
    prior = ConvolvedPrior(
        CONVOLVED.log_latent[:, :1], CONVOLVED.blur[..., :1], CONVOLVED.mixing
    )
    grid, new = np.linspace(-8, 11, 70)[:, None], NEW[:, :1]
    full = exact(prior, NOISE, X=X[:, :1], offset_variance=offset)
    ours = sparse(name)(prior, NOISE, X=X[:, :1], inducing=grid, offset_variance=offset)
    assert ours.log_evidence == pytest.approx(full.log_evidence, abs=1e-3)
    assert_allclose(ours.moments(new), full.moments(new), atol=1e-5)
    assert_allclose(ours.joint_moments(new)[1], full.joint_moments(new)[1], atol=1e-5)
    assert_allclose(
        ours.log_density(new, NEW_Y), full.log_density(new, NEW_Y), atol=1e-3
    )


@pytest.mark.parametrize(
    ("name", "kept"),
    [("pitc", np.s_[:, 1]), ("fitc", np.s_[1, 1])],
    ids=["one output", "one observation"],
)
def test_a_single_block_is_exact_at_any_inducing_inputs(name, kept):
    few = np.full_like(Y, np.nan)
    few[kept] = Y[kept]
    full = exact(CONVOLVED, NOISE, Y=few).log_evidence
    assert sparse(name)(CONVOLVED, NOISE, Y=few).log_evidence == pytest.approx(full)
    assert sparse("dtc")(CONVOLVED, NOISE, Y=few).log_evidence != pytest.approx(full)


@pytest.mark.parametrize("condition", [exact, kriging, with_offsets])
def test_a_predictive_density_is_a_ratio_of_evidences(condition):
    before = condition(COREGIONAL, NOISE)
    after = [
        condition(COREGIONAL, NOISE, X=np.vstack([X, x]), Y=np.vstack([Y, y]))
        for x, y in zip(NEW, NEW_Y, strict=True)
    ]
    gains = [each.log_evidence - before.log_evidence for each in after]
    assert_allclose(before.log_density(NEW, NEW_Y), gains, atol=1e-7)
