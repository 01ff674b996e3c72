"""The prior from which an experiment is expected to teach the most."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr, softmax
from sklearn.exceptions import ConvergenceWarning

from bayesnp.base.options import read_count, read_real
from bayesnp.base.warning import warn
from bayesnp.foundations.likelihood import Experiment, LogLikelihood, read_parameters
from bayesnp.numerics.arrays import Array

MAX_ENTRIES = 10**7

# Products of numbers below this would underflow, which slows BLAS many times over.
_NEGLIGIBLE = 1e-100


class ReferencePrior(NamedTuple):
    """A prior on a grid, with bounds on the most information that any can give."""

    #: The probability of each value of θ, of shape (m,).
    weights: Array
    #: The mutual information of θ and x under this prior, in nats.
    information: float
    #: No prior on the grid gives more information than this.
    upper_bound: float


def reference_prior(
    log_likelihood: LogLikelihood,
    theta: ArrayLike,
    outcomes: ArrayLike,
    *,
    density: bool = False,
    tol: float = 1e-4,
    max_iter: int = 20_000,
) -> ReferencePrior:
    """Return the prior on a grid that maximises the mutual information of θ and x.

    For an experiment of n observations, let x be their sufficient statistic. The
    answer depends on n, and is in general a set of spikes. With several parameters it
    treats all alike, and none as a nuisance.

    Parameters
    ----------
    log_likelihood, outcomes, density
        As in :func:`fisher_information`.
    theta : array-like of shape (m,) or (m, d)
        The values that θ may take, with any ends of its range. The number of values
        times the number of outcomes may be at most 1e7.
    tol : float
        How many nats short of the maximum the information may be.
    max_iter : int
        The most steps to take. Stopping there raises a ``ConvergenceWarning``.

    Returns
    -------
    ReferencePrior

    Examples
    --------
    One toss of a coin can teach one bit, if the coin has two heads or two tails.

    >>> from scipy.stats import bernoulli
    >>> reference_prior(bernoulli.logpmf, [0, 0.5, 1], [0, 1]).weights.round(2)
    array([0.5, 0. , 0.5])
    """
    read_real(tol, "tol", 0, ends="()")
    read_count(max_iter, "max_iter")
    experiment = Experiment(log_likelihood, outcomes, density=density)
    values = read_parameters(theta)
    if len(values) * len(experiment.outcomes) > MAX_ENTRIES:
        raise ValueError(
            f"{len(values):,} values of θ times {len(experiment.outcomes):,} outcomes "
            f"is past the limit of {MAX_ENTRIES:,}. Use coarser grids."
        )
    channel = np.array([experiment.probabilities(np.array(each)) for each in values])
    prior = blahut_arimoto(channel / channel.sum(axis=1, keepdims=True), tol, max_iter)
    if (gap := prior.upper_bound - prior.information) > tol:
        warn(
            f"After {max_iter} steps the information may still be {gap:.2g} nats short "
            "of its maximum. Raise max_iter or tol.",
            ConvergenceWarning,
        )
    return prior


def blahut_arimoto(channel: Array, tol: float, max_iter: int) -> ReferencePrior:
    """Maximise I = Σ wᵢ Dᵢ over w, for rows p(x | θᵢ) in an array of shape (m, k).

    Dᵢ = KL(p(x | θᵢ) ‖ Σ wⱼ p(x | θⱼ)). The step is wᵢ ← wᵢ exp Dᵢ, and the maximum
    lies between I and max Dᵢ. Alone the step crawls, so we add momentum, and drop it
    whenever I falls.
    """
    channel = np.where(channel > _NEGLIGIBLE, channel, 0)
    entropies = entr(channel).sum(axis=1)
    log_weights = np.zeros(len(channel))
    velocity, previous, run = np.zeros(len(channel)), -np.inf, 0
    for _ in range(max_iter):
        weights = np.maximum(softmax(log_weights), _NEGLIGIBLE)
        marginal = np.maximum(weights @ channel, _NEGLIGIBLE**2)
        divergences = -entropies - channel @ np.log(marginal)
        information = float(weights @ divergences)
        if divergences.max() - information <= tol:
            break
        run = run + 1 if information >= previous else 0
        velocity = run / (run + 3) * velocity + divergences - information
        log_weights, previous = log_weights + velocity, information
    return ReferencePrior(weights, information, float(divergences.max()))
