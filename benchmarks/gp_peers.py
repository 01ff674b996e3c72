"""Exact Gaussian processes beside GPy, GPyTorch and scikit-learn, on one thread."""

from collections.abc import Callable
from functools import partial

import GPy
import gpytorch
import numpy as np
import torch
from GPy.inference.latent_function_inference.expectation_propagation import EP
from harness import race, report
from sklearn import gaussian_process as sk
from threadpoolctl import threadpool_limits

from bayesnp.gp import GPClassifier
from bayesnp.gp.inference.variational import regress
from bayesnp.gp.priors.dense import DensePrior
from bayesnp.kernels import RBF
from bayesnp.likelihoods.noise import Noise

LENGTHSCALE, VARIANCE, NOISE = 4.0, 2.0, 0.3


def simulate(n_rows: int, n_columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Return inputs and a noisy nonlinear function of them."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_columns))
    f = X[:, 0] + np.sin(2 * X[:, 1]) + (X[:, 2:6] ** 2 - 1).sum(axis=1) / 3
    return X, f + NOISE * rng.standard_normal(n_rows)


def our_classifier(
    X: np.ndarray, y: np.ndarray, learn: bool, inference: str = "ep"
) -> float:
    kernel = RBF(LENGTHSCALE, VARIANCE)
    model = GPClassifier(kernel, inference, learn, hyperparameters="maximize")
    return model.fit(X, y > 0).log_evidence_


def gpy_classifier(X: np.ndarray, y: np.ndarray, learn: bool) -> float:
    # Nested mode reruns EP at each step, so it maximises the same evidence as ours.
    model = GPy.core.GP(
        X,
        (y > 0).astype(float)[:, None],
        GPy.kern.RBF(X.shape[1], VARIANCE, LENGTHSCALE),
        GPy.likelihoods.Bernoulli(),
        inference_method=EP(parallel_updates=True, ep_mode="nested"),
    )
    if learn:
        model.optimize()
    return float(model.log_likelihood())


def sklearn_classifier(X: np.ndarray, y: np.ndarray) -> float:
    model = sk.GaussianProcessClassifier(VARIANCE * sk.kernels.RBF(LENGTHSCALE))
    return model.fit(X, y > 0).log_marginal_likelihood_value_


def regression_contenders(X: np.ndarray, y: np.ndarray) -> list[Callable[[], float]]:
    """Return our evidence with its gradient, set up, and then each peer's."""
    scales = np.full(X.shape[1], LENGTHSCALE)
    kernel = GPy.kern.RBF(X.shape[1], VARIANCE, scales, ARD=True)
    gpy = GPy.models.GPRegression(X, y[:, None], kernel, noise_var=NOISE**2)
    kernel = VARIANCE * sk.kernels.RBF(scales) + sk.kernels.WhiteKernel(NOISE**2)
    sklearn = sk.GaussianProcessRegressor(kernel, optimizer=None).fit(X, y)

    def our_step() -> float:
        prior = DensePrior(RBF(scales, VARIANCE), X)
        fit = regress(Noise(0.0, 1.0, NOISE), y, prior)
        fit.gradient()
        return fit.log_evidence

    def gpy_step() -> float:
        # Setting the parameters clears GPy's caches, as an optimiser's step does.
        gpy.optimizer_array = gpy.optimizer_array.copy()
        return float(gpy.log_likelihood())

    def sklearn_step() -> float:
        return sklearn.log_marginal_likelihood(kernel.theta, eval_gradient=True)[0]

    return [our_step, gpy_step, gpytorch_step(X, y), sklearn_step]


def gpytorch_step(X: np.ndarray, y: np.ndarray) -> Callable[[], float]:
    torch.set_num_threads(1)
    inputs, targets = torch.from_numpy(X), torch.from_numpy(y)
    rbf = gpytorch.kernels.RBFKernel(ard_num_dims=X.shape[1])
    kernel = gpytorch.kernels.ScaleKernel(rbf).double()
    likelihood = gpytorch.likelihoods.GaussianLikelihood().double()
    rbf.lengthscale, kernel.outputscale = LENGTHSCALE, VARIANCE
    likelihood.noise = NOISE**2

    def step() -> float:
        prior = gpytorch.distributions.MultivariateNormal(0 * targets, kernel(inputs))
        with gpytorch.settings.max_cholesky_size(len(y)):
            log_evidence = likelihood(prior).log_prob(targets)
            log_evidence.backward()
        return log_evidence.item()

    return step


def compare(
    work: str, ours: Callable[[], float], peer: str, theirs: Callable[[], float]
) -> dict[str, str]:
    (our_time, our_evidence), (their_time, their_evidence) = race(ours, theirs)
    return {
        "Work": work,
        "Peer": peer,
        "Ours (s)": f"{our_time:.3f}",
        "Peer (s)": f"{their_time:.3f}",
        "Ratio": f"{their_time / our_time:.1f}×",
        "Our log evidence": f"{our_evidence:.3f}",
        "Peer's": f"{their_evidence:.3f}",
    }


def main() -> None:
    rows = []
    for n in (400, 1300):
        data = simulate(n, 20)
        ours, gpy = (partial(f, *data, False) for f in (our_classifier, gpy_classifier))
        rows.append(compare(f"EP at a fixed kernel, n = {n}", ours, "GPy", gpy))

    data = simulate(400, 20)
    ep, gpy = (partial(f, *data, True) for f in (our_classifier, gpy_classifier))
    laplace, sklearn = partial(ep, "laplace"), partial(sklearn_classifier, *data)
    rows += [
        compare("Whole EP fit, n = 400", ep, "GPy", gpy),
        compare("Whole EP fit, n = 400", ep, "scikit-learn", sklearn),
        compare("Whole Laplace fit, n = 400", laplace, "scikit-learn", sklearn),
    ]

    step, *peers = regression_contenders(*simulate(2000, 8))
    for name, peer in zip(["GPy", "GPyTorch", "scikit-learn"], peers, strict=True):
        rows.append(compare("Regression step, n = 2000", step, name, peer))
    report("gp_peers", rows)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
