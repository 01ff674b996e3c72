# ---
# jupyter:
#   bayesnp:
#     data:
#     - gene
#     - jura
# ---

# %% [markdown]
# # The network on soil, genes and markets
#
# The talk closes with a table in which the regression network beats every other
# multi-output model, on soil and on genes. On the soil data its error is a tenth below
# the exact models'. How much of that lead belongs to the network?
#
# :::{admonition} On this page
# :class: note
# **Slides.** Both slides named "Gaussian process regression networks: results"
# {cite:p}`ghahramani2012mit`.
#
# **Data.** JURA and GENE, to be downloaded. See [Data](../../book/data.ipynb).
#
# **Running time.** About half a minute. Under `make reproduce`, about twenty minutes on
# two cores.
# :::

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from bayesnp import datasets, experiments, plot
from bayesnp.kernels import RBF
from bayesnp.multioutput import CoregionalGP, GPRegressionNetwork

plot.use_style()

# %% tags=["remove-cell"]
from myst_nb import glue


def say(name, value, digits=3):
    glue(name, f"{value:.{digits}f}".replace("-", "−"), display=False)


# %% [markdown]
# ## The rivals
#
# Nearly all of them are one Gaussian process over every output, and differ only in its
# covariance {cite:p}`alvarez2011`. Here they maximise the evidence, with
# `hyperparameters="maximize"`, where the default would average over their parameters.
#
# | On the slide | The outputs are | In `bayesnp.multioutput` |
# |---|---|---|
# | GP | unrelated | `IndependentGPs` |
# | LMC | fixed mixtures of latent functions | `CoregionalGP` |
# | ICM | the same, with one kernel for all | `CoregionalGP(rank=q)` |
# | SLFM | the same, with a kernel for each | `CoregionalGP(n_kernels=q, rank=1)` |
# | SLFM (VB) | a network with constant weights | a `Constant` weight kernel |
# | Co-kriging | an LMC with unknown means | `CoKriging` |
# | CMOGP | latent functions, each seen through its own blur | `ConvolvedGP` |
# | MDTC, MFITC, MPITC | the same, through inducing inputs | `SparseConvolvedGP` |
#
# ## JURA
#
# Nickel and zinc were measured at 359 sites in the Swiss Jura
# {cite:p}`goovaerts1997`. Cadmium is given at 259 of them, and the score is its mean
# absolute error (MAE) at the other 100. Every model has two latent functions.
#
# The slide's text does not say what its stars mean. By the authors' code and
# {cite:t}`requeima2019`, the unstarred VB rows model the *logarithms* of the
# concentrations, and every other row does not. We assume that the starred rows are not
# standardised either. Our copy of that text has no row for GP, so that figure is from
# the same paper.

# %%
results = experiments.regenerate("jura", "../../results")
jura = experiments.compare("jura", results).set_index(["dataset", "metric", "method"])
jura = jura.sort_index()


# %% tags=["hide-input"]
def beside_the_talk(cells, digits, verdict=True):
    text = cells[["ours", "se", "talk"]].map(f"{{:.{digits}f}}".format)
    shown = {"ours": text["ours"] + (" ± " + text["se"]).replace(" ± nan", "")}
    shown["talk"] = text["talk"].replace("nan", "")
    return pd.DataFrame(shown | ({"verdict": cells["verdict"]} if verdict else {}))


rows = experiments.load_published("jura")["method"].unique()
mae, seconds = jura.loc["JURA", "mae"], jura.loc["JURA", "seconds"]
timing = beside_the_talk(seconds.loc[rows].assign(se=np.nan), 0, verdict=False)
pd.concat({"MAE": beside_the_talk(mae.loc[rows], 3), "seconds": timing}, axis=1)

# %% tags=["remove-cell"]
say("gprn", mae.loc["GPRN (VB)", "ours"])
say("best_bound", mae.loc["GPRN (VB, best bound)", "ours"])
assert mae.loc[rows, "ours"].idxmin() == "GPRN (VB)"
assert mae.loc["GPRN (VB)", "ours"] > mae.loc["GPRN (VB)", "talk"]
differing = mae.loc[rows].query("verdict != 'reproduced'")["verdict"]
assert differing.to_dict() == {"GPRN* (VB)": "worse", "Co-kriging": "better"}

# %% [markdown]
# A row counts as **reproduced** within 0.015. The ± is a standard error over ten seeds,
# for the methods that have random starts. The times are processor seconds for a whole
# fit, on hardware some years newer than the talk's.
#
# The network does come first, though at {glue:text}`gprn` it falls short of the talk's
# figure. Two rows differ. In GPRN\*, with no standardising, one noise must serve metals
# whose sizes differ fifty-fold, and its results swing from seed to seed. And our
# co-kriging fits its covariance by likelihood, where the classical method fits a
# variogram, so it is much the same model as its neighbours.
#
# ### The best bound is not the best map
#
# The table's four VB rows use the authors' search: 200 small steps, from length-scales
# of 1 km for the nodes and $e$ km for the weights. If the estimator optimises its bound
# to the top instead, as it does by default, the GPRN row scores
# {glue:text}`best_bound`. We chose the authors' search after seeing that score, so
# those four rows were not settled blind. Here is why the search matters.

# %%
train, test, grid = datasets.load_jura()
sites = pd.concat([train, test.assign(Cd=np.nan)])
X, Y = sites[["x", "y"]], np.log(sites[["Cd", "Ni", "Zn"]])

best = GPRegressionNetwork(2).fit(X, Y)
held = GPRegressionNetwork(
    2, node_kernel=RBF(1.0), weight_kernel=RBF(np.e), optimize=False
).fit(X, Y)

known = KDTree(train[["x", "y"]])
to_nearest = {
    "training": known.query(train[["x", "y"]], k=2)[0][:, 1],
    "test": known.query(test[["x", "y"]])[0],
}

# %% tags=["remove-cell"]
assert best.lower_bound_ > held.lower_bound_ + 30
assert best.node_kernel_.lengthscale.max() < 0.25
say("from_training", 1000 * np.median(to_nearest["training"]), 0)
say("from_test", 1000 * np.median(to_nearest["test"]), 0)

# %% [markdown]
# Left alone, the network raises its bound by over 30 nats, and cuts the nodes'
# length-scales to under 250 m. That suits the training sites, which were surveyed in
# tight clusters: the median one is {glue:text}`from_training` m from its nearest
# neighbour. But the median test site is {glue:text}`from_test` m from any of them, and
# at that distance such nodes remember little. The soil varies on both scales, and the
# nodes share one kernel. The evidence chooses the scale at which the data were taken,
# which need not be the one at which we want to predict.
#
# ### What the logarithm is worth
#
# Concentrations are positive and skewed, and the exponential of a mean logarithm is a
# median, which is what an absolute error rewards. So we give the rivals the same
# transform. We also add the obvious simple method: one Gaussian process for cadmium,
# with nickel and zinc as further inputs.

# %% tags=["hide-input"] mystnb={"figure": {"name": "jura-logs", "caption": "Each method with and without logarithms. The network's lead on the slide is about the size of the transform's effect on any method."}, "image": {"alt": "A dot plot of error for eight methods, each with a hollow dot for raw values and a filled dot for logarithms. Every filled dot is lower, and several are at or below the network's."}}
pairs = {f"{name} (VB)": (f"{name}* (VB)", f"{name} (VB)") for name in ("GPRN", "SLFM")}
for name in ("SLFM", "ICM", "CMOGP", "Co-kriging", "GP on Ni and Zn", "GP"):
    pairs[name] = name, f"{name} (log)"
effect = pd.DataFrame(
    {name: mae.loc[list(pair), "ours"].to_numpy() for name, pair in pairs.items()},
    index=["raw", "log"],
).T
_, ax = plt.subplots(figsize=(6.5, 3))
ax.hlines(effect.index, effect["log"], effect["raw"], color="0.75")
ax.plot(effect["raw"], effect.index, "C0o", ms=6, mfc="white", label="raw values")
ax.plot(effect["log"], effect.index, "C0o", ms=6, label="logarithms")
ax.axvline(mae.loc["GPRN (VB)", "talk"], color="k", ls="--", lw=1, label="talk's GPRN")
ax.set(xlabel="MAE of cadmium (mg/kg)", ylabel="method")
ax.invert_yaxis()
ax.legend(loc="upper right")
plt.show()

assert (effect["log"] < effect["raw"]).all()

# %% tags=["remove-cell"]
rivals = effect.loc[["SLFM", "ICM", "CMOGP", "Co-kriging"]]
say("rivals_raw", rivals["raw"].mean())
say("rivals_log", rivals["log"].mean())
say("simple", effect.loc["GP on Ni and Zn", "log"])
assert abs(rivals["log"].mean() - mae.loc["GPRN (VB)", "ours"]) < 0.01
assert effect["log"].idxmin() == "GP on Ni and Zn"

# %% [markdown]
# The four linear rivals go from {glue:text}`rivals_raw` to {glue:text}`rivals_log` on
# average, which is level with our network's {glue:text}`gprn`. **The transform accounts
# for the whole of the lead that we find.** The simple method does best of all, at
# {glue:text}`simple`.
#
# ### Is any lead real?
#
# A hundred sites cannot separate errors this close. So we hide ten other hundreds at
# random, and take each method's error minus the network's on the same split.

# %% tags=["hide-input"]
splits = results.query("dataset == 'SPLITS' and metric == 'mae'")
splits = splits.pivot(index="repeat", columns="method", values="value")
excess = splits.sub(splits["GPRN (VB)"], axis=0)
paired = pd.DataFrame(
    {
        "MAE": splits.mean(),
        "minus GPRN (VB)": excess.mean(),
        "standard error": excess.sem(),
        "splits won": (excess < 0).sum(),
    }
).sort_values("MAE")
paired.round(3)

# %% tags=["remove-cell"]
z = (paired["minus GPRN (VB)"] / paired["standard error"]).drop("GPRN (VB)")
assert z["ICM"] > 2 and (z[["CMOGP (log)", "GP on Ni and Zn (log)"]] < -2).all()
assert (z[["ICM (log)", "SLFM (log)", "GPRN (VB, best bound)"]].abs() < 1.5).all()

# %% [markdown]
# The network's lead over the ICM on raw values is real. Once the ICM or the SLFM has
# logarithms, nothing separates them, and the convolved model and the simple method are
# both ahead. The two searches also tie here. Random splits hide clustered sites as
# well, which short length-scales suit. The splits share their sites, so these standard
# errors speak of this survey only.
#
# ### The map
#
# The talk's last picture is the predicted correlation between cadmium and zinc. A
# linear model would paint it in one colour. We reconstruct it from both of the networks
# above.

# %% tags=["hide-input"] mystnb={"figure": {"name": "jura-map", "caption": "The correlation between the signals of log cadmium and log zinc, under two networks. Dots are the sites where cadmium is known."}, "image": {"alt": "Two maps of the same irregular region, about five kilometres across, shaded by a correlation that is high nearly everywhere and lower towards some edges."}}
maps = {
    name: model.predict_correlation(grid[["x", "y"]], "signal")[:, 0, 2]
    for name, model in {
        "the authors' starting kernels": held,
        "best bound": best,
    }.items()
}
shades = {"vmin": min(map(min, maps.values())), "vmax": 1, "cmap": "viridis"}
figure, axes = plt.subplots(1, 2, figsize=(7.5, 3.9), sharey=True)
for ax, (name, correlation) in zip(axes, maps.items(), strict=True):
    table = grid.assign(value=correlation).pivot(index="y", columns="x", values="value")
    image = ax.pcolormesh(table.columns, table.index, table, **shades)
    ax.plot(train["x"], train["y"], "k.", ms=1.5)
    ax.set(title=name, xlabel="x (km)", ylabel="y (km)", aspect="equal")
    ax.label_outer()
figure.colorbar(image, ax=axes, label="correlation", shrink=0.85)
plt.show()

for correlation in maps.values():
    assert np.percentile(correlation, 5) > 0.8 and correlation.min() < 0.7
assert np.corrcoef(*maps.values())[0, 1] < 0.8

# %% [markdown]
# Both networks find the two metals strongly correlated almost everywhere, above 0.8 on
# nineteen twentieths of the map. The dips lie at the edges, where sites are few, and
# the two maps agree on them only in part. So this survey gives little sign of a
# correlation that changes, which is why constant weights do as well.
#
# ## GENE
#
# The expression of many genes was measured in fruit fly embryos, hourly for twelve
# hours, in three replicates. A model learns the first and predicts the third, or in
# 50D-2 the reverse. **SMSE** is its squared error over the test values' variance.
# **MSLL** is its log loss, less that of a Gaussian with the training mean and variance.
# Both are averaged over genes, and lower is better. We chose the third replicate after
# we had seen scores on the second, and [say why below](#which-replicate).
#
# We have the same experiment but not the paper's genes, so every verdict is **not
# comparable**, and only the rankings can be set side by side. Each of ten repeats draws
# 50 or 1,000 genes from the 1,200 that vary most in the training replicate. All models
# have one latent function. The exact SLFM would then be the LMC, so we take that row to
# be its VB form. We add three baselines: a Gaussian process for each gene, the training
# **mean**, and a plain **copy** of the training replicate.

# %%
gene_results = experiments.regenerate("gene", "../../results")
gene = experiments.compare("gene", gene_results)
gene = gene.set_index(["metric", "dataset", "method"]).sort_index()

# %% tags=["hide-input"]
order = (
    gene.loc["smse"].sort_values(["dataset", "ours"]).loc[["50D-1", "50D-2", "1000D"]]
)
columns = {
    metric.upper(): beside_the_talk(gene.loc[metric], 2, verdict=False)
    for metric in ("smse", "msll")
}
columns["MSLL"].loc[gene.loc["msll", "ours"] > 100, "ours"] = "over 100"
pd.concat(columns, axis=1).loc[order.index].fillna("")

# %% [markdown]
# The genes drawn account for most of those standard errors, and all methods see the
# same ones. So here is each method minus GPRN (VB), paired by repeat.

# %% tags=["hide-input"]
wide = gene_results.pivot(
    index=["metric", "dataset", "repeat"], columns="method", values="value"
)
gaps = wide.sub(wide.pop("GPRN (VB)"), axis=0).groupby(["metric", "dataset"])
gap, error = gaps.mean().stack().dropna(), gaps.sem().stack().dropna()
text = gap.map("{:+.3f}".format) + " ± " + error.map("{:.3f}".format)
text = text.mask(gap > 100, "over 100").unstack("metric").rename(columns=str.upper)
text.loc[order.index.drop("GPRN (VB)", level="method"), ["SMSE", "MSLL"]].fillna("")

# %% tags=["remove-cell"]
z, smse, msll = gap / error, gene.loc["smse", "ours"], gene.loc["msll", "ours"]
assert (z["smse"].drop("GPRN (MCMC)", level="method") > 3).all()
assert (smse.groupby("dataset").idxmax().str[1] == "Mean").all()
for dataset in ("50D-1", "50D-2"):
    assert smse[dataset, "CMOGP"] < smse[dataset][["LMC", "SLFM"]].min()
    assert smse[dataset, "GP"] < smse[dataset, "CMOGP"]
assert abs(gap["smse"].xs("GPRN (MCMC)", level="method")).max() < 0.01
assert smse["1000D", "MDTC"] > smse["1000D"][["MFITC", "MPITC"]].max()
assert (z["msll"].drop(["GPRN (MCMC)", "GP"], level="method") > 3).all()
assert (msll.xs("GP", level="method") > 100).all()
for dataset in ("50D-1", "50D-2"):
    assert smse[dataset, "Copy"] < smse[dataset, "CMOGP"]
    assert msll[dataset, "CMOGP"] < msll[dataset][["LMC", "SLFM"]].min()

# %% [markdown]
# **The talk's lead holds, in squared error and in log loss.** The network beats each of
# the slide's rivals by more than three standard errors in both. CMOGP comes next, and
# the LMC and SLFM are last. Two details differ: MCMC does not fall behind VB on 1,000
# genes, and MDTC has the largest squared error of the sparse forms, not the smallest.
#
# But look at the baselines. In squared error, separate Gaussian processes beat every
# linear multi-output model, and come near the network. So does copying. With one latent
# function, a linear model must give all genes one shape, up to a scale or a blur. The
# network gives each its own weight function, and so its own shape. Its lead is then
# mostly the freedom *not* to tie the genes together. What it does share is the noise.
# On twelve points, some separate processes find none at all, which ruins their log
# loss.
#
# ### Which replicate?
#
# We assume that the paper tests on its replicate 2, and we first took that to be the
# second of the three. Tested there, the network's log loss was no better than the
# training mean's, so we looked for a cause, and found two reasons to use the third. The
# authors of the LMC and CMOGP baselines load the first and the third in their own code.
# And one array of the second is faulty. This is each array's root mean square distance
# from the median of the three replicates.

# %%
levels = datasets.load_gene()
distance = np.sqrt(np.mean((levels - np.median(levels, 1, keepdims=True)) ** 2, 0))
hours = pd.RangeIndex(1, 13, name="hour")
pd.DataFrame(distance, ["first", "second", "third"], hours).round(2)

# %% [markdown]
# A choice made after the scores were seen needs a check. So here are the same methods
# with the second replicate in place of the third.

# %% tags=["hide-input"]
second = gene.loc[["smse_second", "msll_second"], "ours"].unstack("metric")
second = second.loc[order.index, ["smse_second", "msll_second"]]
shown = second.map("{:.2f}".format, na_action="ignore").mask(second > 100, "over 100")
shown.set_axis(["SMSE", "MSLL"], axis=1).fillna("")

# %% tags=["remove-cell"]
assert distance[1, 9] == distance.max() > 2 * np.median(distance[1])
assert (z["smse_second"].drop("GPRN (MCMC)", level="method") > 3).all()
assert z["msll_second", "50D-1", "SLFM"] < -3 and z["msll_second", "1000D", "MDTC"] < -3
on_second = second["msll_second"].xs("GPRN (VB)", level="method")
assert on_second["50D-2"] < 0 < on_second[["50D-1", "1000D"]].min()

# %% [markdown]
# The network's lead in squared error survives. Its lead in log loss does not, where the
# faulty array is among the test values: it fits its training replicate closely, and its
# narrow error bars pay most for a wild hour. So that half of the verdict rests on the
# choice of replicate.
#
# ## EXCHANGE and EQUITY
#
# The last rows use the network as a model of volatility, under
# [the protocol of the last chapter](covariance_table.ipynb), whose run computes them.
# It has one node, whose kernel is all but constant. Its kernels and noises are learnt
# on the first 200 rows and then held. The ± is a standard error over seeds.

# %% tags=["hide-input"]
volatility = experiments.load_results("volatility", "../../results")
volatility = experiments.compare("volatility", volatility)
volatility = volatility.set_index(["metric", "dataset", "method"]).sort_index()
is_mse = volatility.index.get_level_values("metric") != "forecast_loglik"
volatility.loc[is_mse, ["ours", "se", "talk"]] *= 1e9
chosen = pd.MultiIndex.from_product(
    [["EQUITY", "EXCHANGE"], ["GPRN (VB)", "GPRN (MCMC)", "GWP", "Empirical"]]
)
beside_the_talk(volatility.loc["forecast_loglik"].loc[chosen], 0)

# %% [markdown]
# Those are the forecasts' log likelihoods, and these the historical MSEs, times $10^9$.

# %% tags=["hide-input"]
late = beside_the_talk(volatility.loc["mse"].loc[chosen], 2)
early = beside_the_talk(volatility.loc["mse_early"].loc[chosen], 2)[["ours"]]
pd.concat({"rows 201–400": late, "rows 1–200": early}, axis=1)

# %% tags=["remove-cell"]
ours = volatility["ours"]
for dataset, method in chosen[[0, 1, 4, 5]]:
    own = ours["forecast_loglik", dataset]
    assert own["Empirical"] < own[method] < own["GWP"]
for method in ("GPRN (VB)", "GPRN (MCMC)"):
    ratio = (
        ours["mse_early", "EQUITY", method]
        / volatility["talk"]["mse", "EQUITY", method]
    )
    assert 1 < ratio < 1.3
for window in ("mse", "mse_early"):
    assert ours[window, "EQUITY", "GWP"] < ours[window, "EQUITY", "GPRN (VB)"]

# %% [markdown]
# As on the slide, the network forecasts EQUITY better than a constant covariance, and
# worse than the Wishart process. VB and MCMC agree with each other, and fall between
# the slide's two figures.
#
# The slide's MSE makes the network look three times as good as the GWP. We find no such
# gap within either window. But the network's error on the calm first 200 rows is close
# to the slide's figure, and those are the rows that the authors' released code reports.
# So that column probably mixes the two windows. On EXCHANGE, the VB figure is several
# times its neighbours. We give it as it stands in our copy of the slide's text, and
# draw nothing from it.
#
# ## What we found
#
# Most of JURA's numbers come back, in seconds where the slide took up to an hour. The
# conclusion needs more care. On JURA the network's lead is the logarithm's. On GENE it
# is real, but owes little to correlations between genes. As a volatility model it
# trails the Wishart process. None of these data sets needs what the network alone can
# do, which is to [follow a correlation that changes](gprn.ipynb).
#
# ## Exercises
#
# **1.** How exactly do 100 sites measure an MAE? Fit the ICM to the logarithms, and
# find the standard error of its score.

# %% tags=["hide-cell"] mystnb={"code_prompt_show": "Show solution", "code_prompt_hide": "Hide solution"}
# It is about as large as the gap between the best and the worst of the multi-output
# models. The slide's ± is over restarts on the same sites, which is far smaller.
icm = CoregionalGP(rank=2, hyperparameters="maximize").fit(X, Y)
errors = abs(np.exp(icm.predict(test[["x", "y"]])[:, 0]) - test["Cd"])
assert np.isclose(errors.mean(), mae.loc["ICM (log)", "ours"], atol=1e-3)
print(f"{errors.mean():.2f} ± {errors.sem():.2f}")

# %% [markdown]
# **2.** If $\log y \sim \mathcal N(\mu, \sigma^2)$, then $y$ has the mean
# $e^{\mu + \sigma^2/2}$. Why not predict that?

# %% tags=["hide-cell"] mystnb={"code_prompt_show": "Show solution", "code_prompt_hide": "Hide solution"}
# The mean is best for squared error, and the median, exp(μ), for absolute error.
mean, std = (each[:, 0] for each in icm.predict(test[["x", "y"]], return_std=True))
corrected = abs(np.exp(mean + std**2 / 2) - test["Cd"]).mean()
assert corrected > errors.mean()
print(f"MAE of the median {errors.mean():.2f}, and of the mean {corrected:.2f}")
