"""What one column does within a segment, with its parameters integrated out.

A segment of measurements opens with y₁ ~ N(0, σ²/s²), where s is the usual noise in
standard deviations of the series. It goes on as a conjugate regression,

    yₜ − y₁ = a + b uₜ + N(0, σ²),    a ~ N(0, σ²),    σ² ~ InvGamma(ν/2, ν s²/2).

For a level uₜ = 0, for a trend it is the time since y₁, and for an autoregression it is
the last value seen, less y₁. Counts are negative binomial, with a beta prior.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import gammaln

from bayesnp.numerics.arrays import Array, Indices, Rng
from bayesnp.numerics.jit import njit

KINDS = ("level", "trend", "autoregression", "counts")
LEVEL, TREND, AUTOREGRESSION, COUNTS = range(4)
# ν; a slope's standard deviation without drift, in σ a step; the mean and the standard
# deviation of an autoregression's b.
DOF, SLOPE, PERSISTENCE, PERSISTENCE_STD = 4.0, 0.5, 0.5, 0.5
_MOST_PERSISTENT = 1 - 1e-9

# The sufficient statistics: the first and last values and their times, ν s² plus the
# squared errors, the posterior mean of (a, b), and its covariance over σ².
_N, _LOG_NORMALISER, _FIRST, _ONSET, _LAST, _LATEST, _SQUARES = range(7)
_A, _B, _AA, _AB, _BB, _N_STATISTICS = range(7, 13)
_ALPHA, _BETA, _R = range(2, 5)


class Series(NamedTuple):
    """Values (T, D) with NaN for gaps, their times, and the segments' prior.

    ``empty`` (kinds, D, 12) holds the statistics of a segment with no values yet, and
    ``constants`` the log of a Student t's constant factor after so many values.
    """

    values: Array
    times: Array
    kinds: Indices
    empty: Array
    constants: Array


def measurements(
    values: Array, times: Array, kinds: Indices, noise: Array, drift: Array
) -> Series:
    """Return standardised values, under the prior that their noise and drift set."""
    empty = np.zeros((len(kinds), values.shape[1], _N_STATISTICS))
    empty[..., _AA], empty[..., _SQUARES] = 1, DOF * noise**2
    empty[..., _LOG_NORMALISER] = -DOF / 2 * np.log(DOF * noise**2)
    empty[kinds == TREND, :, _BB] = SLOPE**2 + (drift / noise) ** 2
    empty[kinds == AUTOREGRESSION, :, _B] = PERSISTENCE
    empty[kinds == AUTOREGRESSION, :, _BB] = (PERSISTENCE_STD / noise) ** 2
    halves = gammaln((DOF + np.arange(len(values) + 1)) / 2)
    return Series(values, times, kinds, empty, np.diff(halves) - math.log(math.pi) / 2)


def counts(values: Array, times: Array, a: Array, b: Array, r: Array) -> Series:
    """Return counts of failures before r successes, whose probability is Beta(a, b)."""
    empty = np.zeros((1, values.shape[1], _N_STATISTICS))
    empty[..., _ALPHA], empty[..., _BETA], empty[..., _R] = a, b, r
    empty[..., _LOG_NORMALISER] = gammaln(a) + gammaln(b) - gammaln(a + b)
    return Series(values, times, np.array([COUNTS], np.intp), empty, np.zeros(0))


@njit(inline="always")
def add_measurement(
    s: Array, kind: int, y: float, time: float, constants: Array
) -> float:
    """Update the statistics by recursive least squares. Return y's log predictive."""
    if s[_N] == 0:
        s[_FIRST], s[_ONSET] = y, time
        error, variance = y, DOF / s[_SQUARES]
    else:
        u = time - s[_ONSET] if kind == TREND else s[_LAST] - s[_FIRST]
        error = y - s[_FIRST] - s[_A] - s[_B] * u
        with_a, with_b = s[_AA] + s[_AB] * u, s[_AB] + s[_BB] * u
        variance = 1 + with_a + with_b * u
        gain_a, gain_b = with_a / variance, with_b / variance
        s[_A] += gain_a * error
        s[_B] += gain_b * error
        s[_AA] -= gain_a * with_a
        s[_AB] -= gain_a * with_b
        s[_BB] -= gain_b * with_b
    constant, before = constants[int(s[_N])], s[_LOG_NORMALISER]
    s[_N] += 1
    s[_LAST], s[_LATEST] = y, time
    s[_SQUARES] += error * error / variance
    s[_LOG_NORMALISER] = -(DOF + s[_N]) / 2 * math.log(s[_SQUARES])
    return constant + s[_LOG_NORMALISER] - before - math.log(variance) / 2


@njit(inline="always")
def add_count(s: Array, y: float) -> float:
    """The same for a count, without the factor that every segmentation shares."""
    a, b, before = s[_ALPHA] + s[_R], s[_BETA] + y, s[_LOG_NORMALISER]
    s[_ALPHA], s[_BETA] = a, b
    s[_LOG_NORMALISER] = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return s[_LOG_NORMALISER] - before


@njit
def segment_statistics(series: Series, starts: Indices, kinds: Indices) -> Array:
    """Return those of each segment, (segments, D, 12). ``kinds`` index the series'."""
    (T, D), statistics = series.values.shape, series.empty[kinds]
    for j in range(len(starts)):
        kind = series.kinds[kinds[j]]
        for t in range(starts[j], starts[j + 1] if j + 1 < len(starts) else T):
            for d in range(D):
                s, y = statistics[j, d], series.values[t, d]
                if kind == COUNTS and not math.isnan(y):
                    add_count(s, y)
                elif not math.isnan(y):
                    add_measurement(s, kind, y, series.times[t], series.constants)
    return statistics


def draw_steps(
    rng: Rng, series: Series, starts: Indices, kinds: Indices
) -> tuple[Array, Array]:
    """Draw the parameters. Return each step's mean given those before it, (T, D).

    Also return its noise's standard deviation, or for counts the r of their dispersion.
    """
    s = np.moveaxis(segment_statistics(series, starts, kinds), 2, 0)
    values, times = series.values, series.times[:, None]
    of_step = np.searchsorted(starts, np.arange(len(values)), "right") - 1
    if series.kinds[0] == COUNTS:
        return (s[_R] * _draw_odds(rng, s))[of_step], s[_R][of_step]
    noise, first, a, b = (each[of_step] for each in _draw_regression(rng, s))
    kind, onset = series.kinds[kinds][of_step, None], s[_ONSET][of_step]
    last = pd.DataFrame(values).ffill().shift().to_numpy()
    u = np.where(kind == TREND, times - onset, np.where(times > onset, last - first, 0))
    return first + a + b * np.where(s[_N][of_step] > 0, u, 0), noise


def _draw_odds(rng: Rng, s: Array) -> Array:
    return rng.gamma(s[_BETA]) / rng.gamma(s[_ALPHA])


def _draw_regression(rng: Rng, s: Array) -> tuple[Array, Array, Array, Array]:
    """Draw σ, y₁, a and b. A column with no value in its segment could be anywhere."""
    noise = np.sqrt(s[_SQUARES] / rng.chisquare(DOF + s[_N]))
    for_a, for_b, for_first = noise * rng.standard_normal((3, *noise.shape))
    slope = s[_AB] / s[_AA]
    a = s[_A] + np.sqrt(s[_AA]) * for_a
    b = s[_B] + slope * (a - s[_A])
    b += np.sqrt(np.maximum(s[_BB] - slope * s[_AB], 0)) * for_b
    first = np.where(s[_N] > 0, s[_FIRST], for_first * np.sqrt(DOF / s[_SQUARES]))
    return noise, first, a, b


def draw_counts(rng: Rng, r: Array, odds: Array, shape: tuple[int, ...]) -> Array:
    """Draw negative binomial counts, whose mean is r times the odds."""
    return rng.poisson(np.minimum(rng.gamma(r, odds, shape), 1e18)).astype(float)


def simulate(rng: Rng, statistics: Array, kinds: Indices, times: Array) -> Array:
    """Continue segments (paths, D, 12) to these times, as (times, paths, D)."""
    s, kind = np.moveaxis(statistics, 2, 0), kinds[:, None]
    shape = len(times), *s[_N].shape
    if kinds[0] == COUNTS:
        return draw_counts(rng, s[_R], _draw_odds(rng, s), shape)
    noise, first, a, b = _draw_regression(rng, s)
    is_trend, last = kind == TREND, s[_LAST] - s[_FIRST]
    # An explosive autoregression goes on as a random walk, from the same next step.
    tame = np.where(is_trend, 0, b.clip(-_MOST_PERSISTENT, _MOST_PERSISTENT))
    a += np.where(is_trend, 0, b - tame) * last
    onset, latest = np.where(s[_N] > 0, s[[_ONSET, _LATEST]], times[0] - 1)
    futures = noise * rng.standard_normal(shape)
    for future, time in zip(futures, times, strict=True):
        # The first step may come after a gap, through which an autoregression runs.
        kept = tame ** (time - latest)
        future *= np.sqrt((1 - kept**2) / (1 - tame**2))
        last, latest = kept * last + a * (1 - kept) / (1 - tame) + future, time
        future[:] = first + last + is_trend * b * (time - onset)
    return futures
