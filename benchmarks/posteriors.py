"""Six posteriors of posteriordb, as compiled log densities of free parameters.

Each model takes the fields of its data. It returns the number of parameters, a function
from them to the log density and its gradient, and one from rows of draws to the columns
of the reference. A log density includes the Jacobian of its constraints.
"""

import math

import numpy as np
from numba import njit
from scipy.special import expit

compiled = njit(error_model="numpy")


@compiled
def sigmoid(x):
    return 1 / (1 + math.exp(-x))


@compiled
def cholesky(K):
    """The lower factor, with NaN where LAPACK would raise."""
    L = np.zeros_like(K)
    for i in range(len(K)):
        for j in range(i + 1):
            rest = K[i, j]
            for k in range(j):
                rest -= L[i, k] * L[j, k]
            L[i, j] = math.sqrt(rest) if i == j else rest / L[j, j]
    return L


@compiled
def invert(L):
    W = np.eye(len(L))
    for i in range(len(L)):
        for j in range(i + 1):
            for k in range(j, i):
                W[i, j] -= L[i, k] * W[k, j]
            W[i, j] /= L[i, i]
    return W


@compiled
def squared_exponential(u, squares):
    """K, its derivative in log ρ, and the log prior of (log ρ, log α) with gradient."""
    rho, alpha = math.exp(u[0]), math.exp(u[1])
    K = alpha**2 * np.exp(-squares / (2 * rho**2))
    gradient = np.zeros(len(u))
    gradient[0], gradient[1] = 25 - 4 * rho, 1 - alpha**2 / 4
    return K, K * squares / rho**2, 25 * u[0] - 4 * rho + u[1] - alpha**2 / 8, gradient


def eight_schools(J, y, sigma):
    """The standardised effects, μ and log τ."""

    def target(u):
        mu, tau, gradient = u[J], math.exp(u[J + 1]), np.empty(J + 2)
        value = u[J + 1] - mu**2 / 50 - math.log1p(tau**2 / 25)
        gradient[J], gradient[J + 1] = -mu / 25, 1 - 2 * tau**2 / (25 + tau**2)
        for j in range(J):
            z = (y[j] - mu - tau * u[j]) / sigma[j]
            value -= (u[j] ** 2 + z**2) / 2
            gradient[j] = tau * z / sigma[j] - u[j]
            gradient[J] += z / sigma[j]
            gradient[J + 1] += tau * u[j] * z / sigma[j]
        return value, gradient

    def constrain(u):
        mu, tau = u[:, [J]], np.exp(u[:, [J + 1]])
        return np.c_[mu + tau * u[:, :J], mu, tau]

    return J + 2, target, constrain


def garch11(T, y, sigma1):
    """μ, log α₀, and the logits of α₁ and of β₁ / (1 − α₁)."""

    def target(u):
        mu, a0, a1, share = u[0], math.exp(u[1]), sigmoid(u[2]), sigmoid(u[3])
        b1 = share * (1 - a1)
        value = u[1] + math.log(a1 * (1 - a1) ** 2 * share * (1 - share))
        variance, slopes, g = float(sigma1**2), np.zeros(4), np.zeros(4)
        for t in range(T):
            error = y[t] - mu
            value -= (math.log(variance) + error**2 / variance) / 2
            g[0] += error / variance
            weight = (error**2 / variance - 1) / (2 * variance)
            direct = -2 * a1 * error, 1.0, error**2, variance
            for i in range(4):
                g[i] += weight * slopes[i]
                slopes[i] = direct[i] + b1 * slopes[i]
            variance = a0 + a1 * error**2 + b1 * variance
        g[1] = g[1] * a0 + 1
        g[2] = (g[2] - share * g[3]) * a1 * (1 - a1) + 1 - 3 * a1
        g[3] = g[3] * b1 * (1 - share) + 1 - 2 * share
        return value, g

    def constrain(u):
        a1 = expit(u[:, 2])
        return np.c_[u[:, 0], np.exp(u[:, 1]), a1, expit(u[:, 3]) * (1 - a1)]

    return 4, target, constrain


def gp_regr(N, x, y, k):
    """The logarithms of ρ, α and σ."""
    squares = np.subtract.outer(x, x) ** 2.0

    def target(u):
        K, slope, value, gradient = squared_exponential(u, squares)
        sigma = math.exp(u[2])
        W = invert(cholesky(K + sigma * np.eye(N)))
        precision = W.T @ W
        weights = precision @ y
        value += u[2] - sigma**2 / 2 + np.log(np.diag(W)).sum() - y @ weights / 2
        adjoint = (np.outer(weights, weights) - precision) / 2
        gradient[0] += (adjoint * slope).sum()
        gradient[1] += 2 * (adjoint * K).sum()
        gradient[2] = sigma * np.trace(adjoint) + 1 - sigma**2
        return value, gradient

    return 3, target, np.exp


def gp_pois_regr(N, x, y, k):
    """log ρ, log α and the whitened function values."""
    squares, jitter = np.subtract.outer(x, x) ** 2.0, 1e-10 * np.eye(N)

    def target(u):
        K, slope, value, gradient = squared_exponential(u, squares)
        L, z = cholesky(K + jitter), u[2:]
        f, W = L @ z, invert(L)
        value += (k * f - np.exp(f) - z**2 / 2).sum()
        pull = L.T @ (k - np.exp(f))
        # dL = L Φ(W dK Wᵀ), where Φ takes the lower triangle and halves the diagonal.
        adjoint = np.outer(pull, z)
        for i in range(N):
            adjoint[i, i] /= 2
            adjoint[i, i + 1 :] = 0
            gradient[2 + i] = pull[i] - z[i]
        adjoint = W.T @ adjoint @ W
        gradient[0] += (adjoint * slope).sum()
        gradient[1] += 2 * (adjoint * K).sum()
        return value, gradient

    def constrain(u):
        f = [cholesky(squared_exponential(v, squares)[0] + jitter) @ v[2:] for v in u]
        return np.c_[np.exp(u[:, :2]), f]

    return N + 2, target, constrain


def hmm_example(N, K, y):
    """The logits of moving to the first state, log μ₁ and log(μ₂ − μ₁)."""

    def target(u):
        p, q, low, gap = sigmoid(u[0]), sigmoid(u[1]), math.exp(u[2]), math.exp(u[3])
        high = low + gap
        value = math.log(p * (1 - p) * q * (1 - q)) + u[2] + u[3]
        value -= ((low - 3) ** 2 + (high - 10) ** 2) / 2
        # The forward pass, with the first state's derivatives in (p, q, μ₁, μ₂).
        first, slopes, g = 0.5, np.zeros(4), np.array([0, 0, 3 - low, 10 - high])
        for t in range(N):
            one, two = y[t] - low, y[t] - high
            a, b = math.exp(-(one**2) / 2), math.exp(-(two**2) / 2)
            total = first * a + (1 - first) * b
            value += math.log(total)
            now = first * a / total
            odds = 0.0, 0.0, one, -two
            for i in range(4):
                g[i] += slopes[i] * (a - b) / total
                slopes[i] = slopes[i] * a * b / total**2 + now * (1 - now) * odds[i]
                slopes[i] *= p - q
            g[2] += now * one
            g[3] += (1 - now) * two
            slopes[0] += now
            slopes[1] += 1 - now
            first = now * p + (1 - now) * q
        g[0], g[1] = g[0] * p * (1 - p) + 1 - 2 * p, g[1] * q * (1 - q) + 1 - 2 * q
        g[2], g[3] = (g[2] + g[3]) * low + 1, g[3] * gap + 1
        return value, g

    def constrain(u):
        p, q = expit(u[:, :2].T)
        return np.c_[p, 1 - p, q, 1 - q, np.exp(u[:, 2:]).cumsum(axis=1)]

    return 4, target, constrain


def low_dim_gauss_mix(N, y):
    """μ₁, log(μ₂ − μ₁), the logarithms of σ, and the logit of θ."""

    def target(u):
        gap, s1, s2, p = math.exp(u[1]), math.exp(u[2]), math.exp(u[3]), sigmoid(u[4])
        low, high = u[0], u[0] + gap
        value = u[1] + u[2] + u[3] + 5 * math.log(p * (1 - p))
        value -= (low**2 + high**2 + s1**2 + s2**2) / 8
        g = np.array([-low / 4, -high / 4, 1 - s1**2 / 4, 1 - s2**2 / 4, 5 - 10 * p])
        log_first, log_second = math.log(p / s1), math.log((1 - p) / s2)
        for n in range(N):
            one, two = (y[n] - low) / s1, (y[n] - high) / s2
            a, b = log_first - one**2 / 2, log_second - two**2 / 2
            ratio = math.exp(-abs(a - b))
            value += max(a, b) + math.log(1 + ratio)
            share = (1 if a > b else ratio) / (1 + ratio)
            g[0] += share * one / s1
            g[1] += (1 - share) * two / s2
            g[2] += share * (one**2 - 1)
            g[3] += (1 - share) * (two**2 - 1)
            g[4] += share - p
        g[0], g[1] = g[0] + g[1], g[1] * gap + 1
        return value, g

    def constrain(u):
        high = u[:, 0] + np.exp(u[:, 1])
        return np.c_[u[:, 0], high, np.exp(u[:, 2:4]), expit(u[:, 4])]

    return 5, target, constrain


MODELS = {
    "eight_schools-eight_schools_noncentered": eight_schools,
    "garch-garch11": garch11,
    "gp_pois_regr-gp_regr": gp_regr,
    "gp_pois_regr-gp_pois_regr": gp_pois_regr,
    "hmm_example-hmm_example": hmm_example,
    "low_dim_gauss_mix-low_dim_gauss_mix": low_dim_gauss_mix,
}
