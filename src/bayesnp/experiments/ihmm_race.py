"""The infinite HMM's samplers, as they leave a random start (Van Gael et al. 2008).

On ``cyclic PRIOR`` and ``persistent MEANS STAY``, a task is one chain from 20 random
labels. After s sweeps it reports the Hamming ``error@s`` and ``cpu_seconds@s``. A
repeat has the same sequence for every sampler.
"""

import time
from functools import partial

import numpy as np
import pandas as pd

from bayesnp.conjugate import DirichletCategorical, NormalNormal
from bayesnp.experiments import ihmm_simulations as simulate
from bayesnp.experiments.claims import Claim, Gain, gain
from bayesnp.experiments.definition import Task
from bayesnp.sequences import InfiniteHMM

SWEEPS: tuple[int, ...] = (1, 3, 10, 20, 50, 100, 200, 500, 1000, 1500)
#: For α and γ.
PRIORS = {"vague": ((1, 1), (2, 1)), "strong": ((6, 15), (16, 4)), "fixed": (0.4, 3.8)}
SAMPLERS = ("Beam", "Gibbs", "Split-merge")
STAYS = (0.75, 0.95, 0.999)
CYCLIC = [f"cyclic {prior}" for prior in PRIORS]
PERSISTENT = [f"persistent {means} {p}" for means in simulate.MEANS for p in STAYS]


def race(task: Task) -> dict[str, float]:
    """Follow one sampler's error as it leaves a random start."""
    name, *variant = task.dataset.split()
    rng, options = (
        np.random.default_rng(task.repeat),
        {"n_initial_states": 20, "stickiness": 0},
    )
    if name == "cyclic":
        (X, truth), sweeps = simulate.cyclic(rng), SWEEPS
        model = InfiniteHMM("categorical", prior=DirichletCategorical(np.ones(3)))
    else:
        X, truth = simulate.persistent(rng, variant[0], float(variant[1]))
        model, sweeps = InfiniteHMM(prior=NormalNormal(0, 2, 0.5)), SWEEPS[:-2]
    alpha, gamma = PRIORS[variant[0] if name == "cyclic" else "vague"]
    model.set_params(concentration=alpha, top_concentration=gamma, **options)
    model.set_params(
        inference=task.method.lower().replace("-", "_"), random_state=task.seed
    )
    run = model.set_params(n_warmup=0, n_draws=1, n_chains=1).fit(X)._fitted_run()
    (rng, state, *_), seconds, scores = run.chains[0], 0.0, {}
    for before, after in zip((1, *sweeps), sweeps, strict=False):
        start = time.process_time()
        for _ in range(after - before):
            state = run.sampler.step(rng, state, run.data, run.prior, None)
        seconds += time.process_time() - start
        scores[f"error@{after}"] = simulate.hamming_error(truth, state.path)
        # The first sweep was the fit's, which may have had to compile.
        scores[f"cpu_seconds@{after}"] = seconds * after / max(after - 1, 1)
    return scores | {"predecessors": state.predecessors}


def lead(test: str, results: pd.DataFrame) -> list[Gain]:
    """Return the last error of Gibbs, less the beam's in half of that time.

    A repeat's cases share its random numbers, so they are averaged into one.
    """
    own = results[results["dataset"].str.startswith(test)]
    gaps = {}
    for chain, rows in own.groupby(["repeat", "dataset"]):
        table = rows.pivot_table("value", "metric", "method", sort=False)
        error, seconds = (table.filter(like=x, axis=0) for x in ("error@", "seconds@"))
        beam = np.interp(seconds["Gibbs"].iloc[-1] / 2, seconds["Beam"], error["Beam"])
        gaps[chain] = error["Gibbs"].iloc[-1] - beam
    label = f"{test} test, share of steps wrong: Gibbs less the beam in half the time"
    return [gain(label, pd.Series(gaps).groupby(level=0).mean())]


CLAIMS = [
    Claim(
        f"The beam sampler is much more efficient than Gibbs, on {test} sequences",
        partial(lead, test),
    )
    for test in ("cyclic", "persistent")
]
