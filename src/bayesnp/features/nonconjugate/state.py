"""What the sampler is given, and what it carries from sweep to sweep."""

from typing import Any, NamedTuple, Protocol

from bayesnp.conjugate.hyperpriors import GammaPrior
from bayesnp.features.nonconjugate.distributions import GAUSSIAN, ONE, Distribution
from bayesnp.numerics.arrays import Array, Rng


class State(NamedTuple):
    """Z, (N, K), the weights, (K, D), and the numbers that all features share."""

    Z: Array
    weights: Array
    intercept: Array
    mass: float
    scale: float  # of the weights' distribution
    parameters: tuple[float, ...]  # the likelihood's own

    def totals(self) -> Array:
        """Return intercept + Z · weights, as (N, D)."""
        return self.intercept + self.Z @ self.weights


class Likelihood(Protocol):
    """What a model adds to the buffet. A checkpoint must be able to hash it."""

    def warm(self, parameters: tuple[float, ...], progress: float) -> tuple[float, ...]:
        """Return the parameters to use as ``progress`` through warm-up goes to 1.

        At 0 there are none yet, and these are where the chain starts.
        """

    def terms(self, X: Array, parameters: tuple[float, ...]) -> Any:
        """Return the named tuple whose ``log_term`` the compiled loops call."""

    def scan(self, rng: Rng, X: Array, state: State, model: "Model") -> State:
        """Move the features, their weights and the intercept."""

    def redraw(self, rng: Rng, X: Array, state: State) -> State:
        """Move the parameters, and make any other move that keeps the posterior."""

    def describe(self, X: Array, state: State) -> tuple[dict[str, float], Array]:
        """Return numbers to trace, with ``log_likelihood``, and the mean of X."""


class Model(NamedTuple):
    """A likelihood, and the priors of all that it does not draw for itself."""

    likelihood: Likelihood
    weights: Distribution  # Its scale is only where chains start.
    values: Distribution = Distribution(ONE)  # of the entries of Z that are not zero
    intercept_scale: float = (
        0.0  # or 0 for none. Its kind of distribution is the weights'.
    )
    n_weights: int | None = None  # for each feature, if not one for each column of X
    precision: GammaPrior = GammaPrior()  # or rate, of weights that are real
    mass: GammaPrior = GammaPrior()
    max_features: int = 100
    prunes: bool = True  # in warm-up, for want of a move that merges features

    @property
    def has_complements(self) -> bool:
        """Whether having a feature fits as well as lacking its negative."""
        return self.values.kind == ONE and self.weights.kind == GAUSSIAN
