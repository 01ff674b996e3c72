"""What the search and the estimators need from a prior that has met the data."""

from abc import ABC, abstractmethod

import numpy as np

from bayesnp.multioutput.prior import Prior
from bayesnp.numerics.arrays import Array, Mask, Rng
from bayesnp.numerics.gaussian import log_density


class Posterior(ABC):
    """A prior conditioned on y_d(x) = f_d(x) + N(0, noise_d²), wherever Y is not NaN.

    Attributes
    ----------
    log_evidence : float
        log p(Y | X).
    row_size : int
        About how many numbers it takes to predict at one row.
    """

    prior: Prior
    noise: Array
    log_evidence: float
    row_size: int

    @abstractmethod
    def gradient(self) -> tuple[Array, Array]:
        """Differentiate the evidence by the prior's ``point``, and by log noise."""

    @abstractmethod
    def moments(self, X: Array) -> tuple[Array, Array]:
        """Return the mean and variance of new observations, each of shape (n, D)."""

    @abstractmethod
    def joint_moments(self, X: Array) -> tuple[Array, Array]:
        """Return their mean, and their covariance at each row, of shape (n, D, D)."""

    @abstractmethod
    def log_density(self, X: Array, Y: Array) -> Array:
        """Return the log predictive density of each row's observed outputs."""

    @abstractmethod
    def draw(self, rng: Rng, X: Array, size: int) -> Array:
        """Draw new observations jointly at the rows, in shape (size, n, D)."""

    @abstractmethod
    def precisions(self) -> tuple[Array, Array]:
        """Return C⁻¹y at each training row, (n, D), and its block of C⁻¹, (n, D, D).

        C is the covariance of all that was observed. A gap has zeros.
        """

    def leave_one_out(self, observed: Mask) -> Array:
        """Return each training row's log density, given all the other rows."""
        pulls, blocks = self.precisions()
        covariances = np.linalg.inv(
            blocks + ~observed[..., None] * np.eye(len(self.noise))
        )
        errors = (covariances @ pulls[..., None])[..., 0]
        return log_density(
            np.where(observed, errors, np.nan), covariances.astype(float)
        )
