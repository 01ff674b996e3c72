"""The linear model y = Φw + ε, with w ~ N(0, I) and ε ~ N(0, σ²I).

Along the singular vectors of Φ everything is diagonal, for every σ at once. So after
one decomposition, the integral over σ is a cheap sum.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import qr
from scipy.special import log_softmax, logsumexp, softmax
from scipy.stats import norm

from bayesnp.numerics.arrays import Array, Rng

#: The prior standard deviation of log σ: with 95% belief, within a factor of 19.
LOG_NOISE_STD = 1.5

_N_NODES = 128
_NEGLIGIBLE_NATS = 40.0
# Without a floor, the evidence for a perfect fit would be a measure of rounding.
_LEAST_NOISE_SHARE = 1e-9


class Spectrum(NamedTuple):
    """The data, as seen through Φ = U S Vᵀ. There are k = min(n, p) directions."""

    singular: Array  # S, (k,)
    axes: Array  # Vᵀ, (k, p)
    projection: Array  # Uᵀy, (k,)
    residual: float  # ‖y − UUᵀy‖²
    n_rows: int


class Posterior(NamedTuple):
    """A mixture of Gaussians over w, with one for each value of the noise."""

    spectrum: Spectrum
    noises: Array  # (g,)
    log_shares: Array  # (g,)
    log_evidence: float
    #: The gap between neighbouring noises, in their logarithms.
    step: float = 0.0

    @property
    def shares(self) -> Array:
        """The posterior probability of each noise, of shape (g,)."""
        return np.exp(self.log_shares)

    def mean(self) -> Array:
        """Return E[w], of shape (p,)."""
        return self.shares @ self._along_axes()[0] @ self.spectrum.axes

    def components(self, features: Array) -> tuple[Array, Array]:
        """Return the mean and variance of φᵀw given each noise, in shapes (n, g)."""
        means, variances = self._along_axes()
        along = features @ self.spectrum.axes.T
        # With fewer rows than weights, some directions keep their prior.
        unseen = ((features - along @ self.spectrum.axes) ** 2).sum(axis=1)
        return along @ means.T, along**2 @ variances.T + unseen[:, None]

    def draw(self, rng: Rng, n: int) -> tuple[Array, Array]:
        """Return n draws of w, (n, p), and of σ, (n,)."""
        noises = np.repeat(self.noises, n)[:n]
        if self.step:  # The grid is fine enough for a sum, but not for a quantile.
            logs = np.log(self.noises)
            fine = (logs[:, None] + self.step * np.arange(-4, 5) / 9).ravel()
            prior = self.log_shares - log_evidence(self.spectrum, self.noises)
            joint = log_evidence(self.spectrum, np.exp(fine)) + np.interp(
                fine, logs, prior
            )
            drawn = rng.choice(fine, n, p=softmax(joint))
            noises = np.exp(drawn + self.step / 9 * rng.uniform(-0.5, 0.5, n))
        means, variances = self._replace(noises=noises)._along_axes()
        axes = self.spectrum.axes
        prior_draws = rng.standard_normal((n, axes.shape[1]))
        along = prior_draws @ axes.T
        return prior_draws + (means + (np.sqrt(variances) - 1) * along) @ axes, noises

    def _along_axes(self) -> tuple[Array, Array]:
        s, variance = self.spectrum.singular, self.noises[:, None] ** 2
        total = s**2 + variance
        return s * self.spectrum.projection / total, variance / total


def decompose(features: Array, y: Array) -> Spectrum:
    """Summarise Φ, of shape (n, p), and y. A QR first spares forming the tall U."""
    _, small = qr(np.column_stack([features, y]), mode="raw", check_finite=False)
    U, singular, axes = np.linalg.svd(small[:, :-1], full_matrices=False)
    projection = small[:, -1] @ U
    residual = float(((small[:, -1] - U @ projection) ** 2).sum())
    return Spectrum(singular, axes, projection, residual, len(y))


def log_evidence(spectrum: Spectrum, noises: Array) -> Array:
    """Return log N(y; 0, ΦΦᵀ + σ²I) for each σ, in shape (g,)."""
    s, _, projection, residual, n = spectrum
    total = s**2 + noises[:, None] ** 2
    inside = (np.log(total) + projection**2 / total).sum(axis=1)
    outside = (n - len(s)) * 2 * np.log(noises) + residual / noises**2
    return -(inside + outside + n * np.log(2 * np.pi)) / 2


def fix_noise(spectrum: Spectrum, noise: float) -> Posterior:
    """Return the posterior for a known σ."""
    noises = np.array([noise], dtype=np.float64)
    return Posterior(spectrum, noises, np.zeros(1), log_evidence(spectrum, noises)[0])


def integrate_noise(spectrum: Spectrum, typical: float) -> Posterior:
    """Return the posterior when log σ ~ N(log typical, 1.5²).

    The trapezium rule in log σ converges geometrically on smooth peaks. There can be
    several, since the noise may explain what the prior on w finds too large. So each
    finer grid keeps every node that may be near one.
    """
    spare_rows = spectrum.n_rows - len(spectrum.singular)
    floor = spare_rows * (_LEAST_NOISE_SHARE * typical) ** 2
    spectrum = spectrum._replace(residual=max(spectrum.residual, floor))
    size = np.sqrt(spectrum.projection @ spectrum.projection + spectrum.residual)
    low, high = np.log(typical) - 30, np.log(typical + size) + 20
    grid, step = np.linspace(low, high, _N_NODES, retstep=True)
    # Each row adds at most 2 to a peak's curvature. The rest is room for the prior.
    curvature = 2 * spectrum.n_rows + 30
    while True:
        log_joint = log_evidence(spectrum, np.exp(grid))
        log_joint += norm.logpdf(grid, np.log(typical), LOG_NOISE_STD)
        between_nodes = curvature * step**2
        kept = log_joint >= log_joint.max() - _NEGLIGIBLE_NATS - between_nodes
        grid, log_joint = grid[kept], log_joint[kept]
        if between_nodes < 1:
            total = logsumexp(log_joint) + np.log(step)
            return Posterior(
                spectrum, np.exp(grid), log_softmax(log_joint), total, step
            )
        step /= 3
        grid = (grid[:, None] + [-step, 0, step]).ravel()
