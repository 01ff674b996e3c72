# %% [markdown]
# # Worked examples
#
# Each example takes one family of models from a DataFrame to a plot. All of them run
# offline.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from bayesnp import datasets, plot

plot.use_style()
rng = np.random.default_rng(0)

# %% [markdown]
# ## Regression and classification
#
# X is always a table, even with one column.

# %% mystnb={"figure": {"name": "guide-gp", "caption": "Left: a helmet's acceleration in a crash. Right: the probability that a crab is male."}, "image": {"alt": "A curve with bands through noisy points, and two classes of points on either side of a boundary."}}
from bayesnp.gp import GPClassifier, GPRegressor

crashes, crabs = datasets.load_mcycle(), datasets.load_crabs()
regressor = GPRegressor().fit(crashes[["times"]], crashes["accel"])
classifier = GPClassifier().fit(crabs[["CL", "RW"]], crabs["sex"])

_, (left, right) = plt.subplots(1, 2, figsize=(7.5, 3.2))
plot.regression(regressor, crashes[["times"]], crashes["accel"], ax=left)
plot.decision_surface(classifier, crabs[["CL", "RW"]], crabs["sex"], ax=right)
plt.show()

assert classifier.score(crabs[["CL", "RW"]], crabs["sex"]) > 0.85

# %% [markdown]
# ## Which inputs matter
#
# We predict the crabs' body depth from their other lengths, and from a column of noise.

# %% mystnb={"figure": {"name": "guide-inputs", "caption": "Left: the probability that each input matters. Right: predictions for crabs that the model has not seen."}, "image": {"alt": "Five bars, of which the one for noise is short, and points that lie along a diagonal within their intervals."}}
from bayesnp.parametric import SubsetAveragedRegression

X = crabs[["FL", "RW", "CL", "CW"]].assign(noise=rng.normal(size=len(crabs)))
subsets = SubsetAveragedRegression().fit(X[::2], crabs["BD"][::2])

_, (left, right) = plt.subplots(1, 2, figsize=(7.5, 2.8))
plot.relevance(subsets, ax=left)
plot.prediction_errors(subsets, X[1::2], crabs["BD"][1::2], ax=right)
plt.show()

assert subsets.inclusion_[-1] < 0.5 < subsets.inclusion_.max()

# %% [markdown]
# ## Several outputs
#
# NaN marks an output that was not observed. Here the indoor thermometer fails for a
# day, and the outdoor one fills the gap. Dates are inputs like any others.

# %% mystnb={"figure": {"name": "guide-outputs", "caption": "The indoor temperature, with a day missing."}, "image": {"alt": "A daily cycle with bands, which continues through a stretch with no points."}}
from bayesnp.multioutput import CoregionalGP

when = pd.DataFrame({"time": pd.date_range("2012-04-09", periods=96, freq="h")})
weather = np.sin(np.arange(96) * np.pi / 12) + np.sin(np.arange(96) / 9)
readings = pd.DataFrame({"outdoor": 12 + 4 * weather, "indoor": 20 + weather})
readings += rng.normal(0, 0.2, readings.shape)
readings.loc[40:63, "indoor"] = np.nan

outputs = CoregionalGP().fit(when, readings)
plot.regression(outputs, when, readings, output="indoor")
plt.show()

assert abs(outputs.predict(when)[40:64, 1] - 20 - weather[40:64]).max() < 0.4

# %% [markdown]
# ## A changing correlation
#
# A model that samples [goes on until its chains
# agree](sampling.md#how-long-a-fit-runs), or its budget is spent. We come back to [the
# diagnostics](#reading-the-diagnostics).

# %% tags=["nbval-ignore-output"] mystnb={"figure": {"name": "guide-covariance", "caption": "Two series that move against each other at first, and together at last."}, "image": {"alt": "A correlation that rises from negative to positive, within a band."}}
from bayesnp.covariance import WishartProcess

days = pd.DataFrame({"day": range(200)})
rho, (first, second) = np.linspace(-0.9, 0.9, 200), rng.normal(size=(2, 200))
second = rho * first + np.sqrt(1 - rho**2) * second
returns = pd.DataFrame({"oil": first, "rail": second})

wishart = WishartProcess().fit(days, returns)
plot.covariance(wishart, days, ("oil", "rail"), correlation=True)
plt.show()

assert np.corrcoef(wishart.predict_correlation(days)[:, 0, 1], rho)[0, 1] > 0.9

# %% [markdown]
# ## Clusters and trees
#
# `labels_` holds one partition, and `score_samples` the log density of new rows.

# %% tags=["nbval-ignore-output"] mystnb={"figure": {"name": "guide-clusters", "caption": "Left: the density of 82 galaxies' velocities. Right: a tree of twenty crabs, by their shapes. B and O are the two species, and F and M the sexes."}, "image": {"alt": "A density with two tall peaks in the middle and a small bump on the left, and a tree whose leaves gather by species and then by sex."}}
from bayesnp.mixtures import DirichletProcessMixture
from bayesnp.trees import DiffusionTree

galaxies = datasets.load_galaxies()
mixture = DirichletProcessMixture().fit(galaxies)

grown = crabs[crabs["index"] > 45]
shapes = grown[["FL", "RW", "CW", "BD"]].div(grown["CL"], axis=0)
family = DiffusionTree().fit(shapes)

_, (left, right) = plt.subplots(1, 2, figsize=(7.5, 3.6))
plot.mixture(mixture, galaxies, ax=left)
plot.tree(family, labels=grown["sp"].astype(str) + grown["sex"].astype(str), ax=right)
plt.show()

assert mixture.n_clusters_ >= 3
assert (pd.crosstab(family.cut(4), grown["sp"].to_numpy()).min(axis=1) <= 2).all()

# %% [markdown]
# ## Latent features
#
# Each shopper's spending is the sum of a few habits. `reconstruction_` would also fill
# in any NaN.

# %% tags=["nbval-ignore-output"] mystnb={"figure": {"name": "guide-features", "caption": "Left: what each habit buys. Right: who has it."}, "image": {"alt": "A grid in which each row is dark in three of the nine goods, and a barcode for each habit."}}
from bayesnp.features import LinearGaussianIBP

goods = ["flour", "eggs", "sugar", "seeds", "soil", "pots", "paint", "glue", "card"]
habits = rng.random((100, 3)) < 0.3
spending = pd.DataFrame(rng.normal(10 + 5 * habits.repeat(3, axis=1)), columns=goods)

buffet = LinearGaussianIBP().fit(spending)
_, (left, right) = plt.subplots(1, 2, figsize=(7.5, 2.2))
plot.features(buffet, ax=left)
plot.assignments(buffet, ax=right)
plt.show()

agreement = np.mean(habits[:, :, None] == buffet.assignments_[:, None], axis=0)
assert (abs(agreement - 0.5).max(axis=1) > 0.45).all()

# %% [markdown]
# ## Regimes
#
# The rows are the steps, in order. For many sequences, stack them and pass `lengths`.

# %% tags=["nbval-ignore-output"] mystnb={"figure": {"name": "guide-regimes", "caption": "Calls to a help desk, shaded by regime."}, "image": {"alt": "A series of counts over bands of three colours, which change where its level does."}}
from bayesnp.sequences import InfiniteHMM

rates = np.repeat([5, 20, 5, 45, 20], 40)
calls = pd.DataFrame({"calls": rng.poisson(rates)})

regimes = InfiniteHMM("poisson").fit(calls)
plot.segmentation(regimes, calls, ax=plt.subplots(figsize=(7, 2.4))[1])
plt.show()

assert (pd.crosstab(rates, regimes.states_).max(axis=1) > 35).all()

# %% tags=["nbval-ignore-output"]
regimes.forecast(3, level=0.9).round(1)

# %% [markdown]
# ## Changepoints
#
# Where no regime comes back, each segment can be a level, a trend or an autoregression
# of its own. Dates are [the time axis](guide.md#dated-rows).

# %% tags=["nbval-ignore-output"] mystnb={"figure": {"name": "guide-segments", "caption": "Monthly sales, shaded by segment."}, "image": {"alt": "A series that is flat, then climbs, and then drops to a new level, over three bands of colour."}}
from bayesnp.sequences import BayesianChangepoints

course = np.r_[np.full(36, 100.0), np.linspace(115, 160, 36), np.full(24, 120.0)]
sales = pd.DataFrame({"month": pd.date_range("2015", periods=96, freq="MS")})
sales["sales"] = np.random.default_rng(0).normal(course, 3)

segments = BayesianChangepoints().fit(sales)
plot.segmentation(segments, sales, ax=plt.subplots(figsize=(7, 2.4))[1])
plt.show()

assert segments.changepoints_.tolist() == [36, 72]

# %% tags=["nbval-ignore-output"]
segments.forecast(3).round(1)

# %% [markdown]
# ## Reading the diagnostics
#
# A sampler's answer is only as good as its chains. `diagnostics()` has a row for each
# number that they trace.

# %% tags=["nbval-ignore-output"]
mixture.diagnostics().round(2)

# %% [markdown]
# **R-hat** compares the chains, and is near 1 when they agree. Above 1.05, the fit
# warns. **ESS** is the number of independent draws that they are worth: a mean is good
# to `sd` over its square root, so a few hundred is enough for most purposes. For
# more, `sample_more` takes the chains on from where they stopped.

# %% tags=["nbval-ignore-output"] mystnb={"figure": {"name": "guide-trace", "caption": "Four chains that agree. Each wanders over the whole range many times, and neither drifts."}, "image": {"alt": "Four overlapping jagged lines."}}
mixture.sample_more(200)
plot.trace(mixture, "n_clusters")
plt.show()

assert mixture.diagnostics().loc["n_clusters", "r_hat"] < 1.05

# %% [markdown]
# - If the chains overlap, but wander slowly, call `sample_more`.
# - If they drift at the start, raise `n_warmup`.
# - If they sit at different levels and never cross, each has found another explanation.
#   Report that, or fix the quantity that they dispute.
# - If only a count of states or features is in doubt, check whether the predictions
#   agree across seeds. They often do.
