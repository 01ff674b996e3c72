"""The Indian buffet's models. The talk gives no figures to compare these with.

Each data set is one entry of ``STUDIES``, with its own methods and metrics.

On block images, a repeat simulates new images, the same for every method. All fit the
classic model, with one Gaussian noise for all pixels. "defaults" samples it as the
estimator comes. The other samplers run one chain of one scan a sweep, with splits and
merges if their name says so.

``just_four`` is 1 if the components round to the four blocks, and ``found`` if they do
once those of under 5% of the images are set aside. ``error`` is the root mean square of
the reconstruction less the clean images. ``n_features`` is the posterior mean, and
``ess`` its effective sample size.
"""

import time
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bayesnp.datasets import make_block_images
from bayesnp.experiments.definition import Experiment, Task
from bayesnp.experiments.diagnostics import counting_warnings
from bayesnp.features import LinearGaussianIBP


class Study(NamedTuple):
    """The methods to run on one data set, and how to score a task."""

    methods: Collection[str]
    n_repeats: int
    score: Callable[[Task], Mapping[str, float]]
    prepare: Callable[[], object] = lambda: None


BLOCK_METHODS: dict[str, dict[str, Any]] = {
    **{
        name + suffix: {
            "inference": name,
            "n_chains": 1,
            "n_scans": 1,
            "n_draws": 1000,
            "n_split_merges": n_moves,
        }
        for suffix, n_moves in [("", 0), (" + moves", 5)]
        for name in ("gibbs", "nonconjugate", "slice")
    },
    "variational": {"inference": "variational"},
    "defaults": {},
}


def score_blocks(task: Task, n_images: int, noise: float) -> dict[str, float]:
    """Fit one method to one set of block images, from a random start."""
    X, Z, blocks = make_block_images(n_images, noise, task.repeat)
    options: dict[str, Any] = BLOCK_METHODS[task.method] | {"random_state": task.seed}
    options |= {"standardize": False, "robust": False}
    compiling = LinearGaussianIBP(**options).set_params(n_warmup=1, n_draws=1)
    compiling.fit(X[:10])
    start = time.process_time()
    model = LinearGaussianIBP(**options).fit(X)
    seconds = time.process_time() - start
    rounded, wanted = model.components_.round(), sorted(blocks.tolist())
    common = model.assignments_.mean(axis=0) >= 0.05
    scores = {
        "found": float(sorted(rounded[common].tolist()) == wanted),
        "just_four": float(sorted(rounded.tolist()) == wanted),
        "error": np.sqrt(np.mean((model.reconstruction_ - Z @ blocks) ** 2)),
        "n_features": model.n_components_,
        "seconds": seconds,
    }
    if model.inference != "variational":
        summary = model.diagnostics().fillna(0).loc["n_features"]
        scores |= {"n_features": summary["mean"], "ess": summary["ess_bulk"]}
    return scores


STUDIES = {
    "blocks": Study(BLOCK_METHODS, 10, partial(score_blocks, n_images=100, noise=0.5)),
    "clean blocks": Study(
        BLOCK_METHODS, 10, partial(score_blocks, n_images=300, noise=0.1)
    ),
}


@counting_warnings
def run(task: Task) -> Mapping[str, float]:
    """Score a task by its data set's study."""
    return STUDIES[task.dataset].score(task)


EXPERIMENT = Experiment(
    name="ibp",
    tasks=[
        Task(dataset, method, repeat)
        for dataset, study in STUDIES.items()
        for method in study.methods
        for repeat in range(study.n_repeats)
    ],
    run=run,
    quick_tasks=[Task("blocks", "variational", repeat) for repeat in range(3)],
    quick_tolerance=1e-3,
    prepare=lambda dataset: STUDIES[dataset].prepare(),
    cost=lambda task: task.method == "defaults",
)
