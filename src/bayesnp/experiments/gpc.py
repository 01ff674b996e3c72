"""Table 1: three GP classifiers and the SVM, with one kernel family, on fifteen sets.

The table is Naish-Guzman and Holden's (2008). A repeat is a split of the data. The
metrics are ``err``, the fraction of test rows misclassified; ``nlp``, their mean
negative log predictive probability; and ``n_sv``, the number of support vectors.
"""

import numpy as np
import pandas as pd

from bayesnp.datasets import BENCHMARKS, Split, catalogue, load_benchmark
from bayesnp.datasets.files import download
from bayesnp.experiments.claims import Claim, Gain, gain, scores
from bayesnp.experiments.comparison import load_published
from bayesnp.experiments.definition import Experiment, Task, Tolerance
from bayesnp.experiments.svm import fit_svm, typical_lengthscale
from bayesnp.gp import GPClassifier, InformativeVectorMachine, SparseGPClassifier
from bayesnp.kernels import RBF, Constant

METHODS = ("GPC", "SVM", "IVM", "SPGPC")

# The sparse methods' numbers of basis points are the talk's.
_sizes = load_published("gpc").query("metric == 'M'")
TALK_M = _sizes.set_index(["dataset", "method"])["value"].astype(int).to_dict()


def run(task: Task) -> dict[str, float]:
    """Fit one method to the training rows of one split, and score the test rows."""
    data = load_benchmark(task.dataset, task.repeat)
    if task.method == "SVM":
        return score_svm(data, task.seed)
    M = TALK_M.get((task.dataset, task.method), len(data.y_train))
    return score_gp(task.method, M, data, task.seed)


def score_svm(data: Split, seed: int) -> dict[str, float]:
    """Score the SVM, which gives no probabilities."""
    svm = fit_svm(data.X_train, data.y_train, random_state=seed)
    return {
        "err": np.mean(svm.predict(data.X_test) != data.y_test),
        "n_sv": len(svm.support_),
    }


def score_gp(method: str, M: int, data: Split, seed: int) -> dict[str, float]:
    """Score a GP classifier, which has M basis points if it is a sparse one."""
    kernel = RBF(typical_lengthscale(data.X_train), 1.0) + Constant(1.0)
    # These settings were fixed by validation within the training rows. Only the
    # pseudo-inputs showed local optima, so only SPGPC has further starts.
    model = {
        "GPC": GPClassifier(kernel, hyperparameters="maximize", random_state=seed),
        "IVM": InformativeVectorMachine(n_active=M, kernel=kernel, random_state=seed),
        "SPGPC": SparseGPClassifier(
            M,
            kernel,
            hyperparameters="maximize",
            max_iter=50,
            n_restarts=2,
            random_state=seed,
        ),
    }[method]
    model.fit(data.X_train, data.y_train)
    return {
        "err": np.mean(model.predict(data.X_test) != data.y_test),
        "nlp": -np.mean(model.log_predictive(data.X_test, data.y_test)),
    }


def cost(task: Task) -> float:
    """Return n M², where a dense method has M = n."""
    n = BENCHMARKS[task.dataset].n_train
    return n * TALK_M.get((task.dataset, task.method), n) ** 2


def lead(
    results: pd.DataFrame, metric: str, method: str, rival: str, margin: float = 0.0
) -> list[Gain]:
    """Return by how much a method's loss is the lower, with the sets as the sample."""
    means = pd.DataFrame([scores(results, name, metric).mean() for name in BENCHMARKS])
    label = f"{metric} on 15 sets: {method} over {rival}"
    label += f", plus a margin of {margin}" if margin else ""
    return [gain(label, means[rival] - means[method] + margin)]


# "As accurate" allows half of the gap within which a cell counts as reproduced.
CLAIMS = [
    Claim(
        "The Gaussian process classifier is as accurate as the support vector machine",
        lambda results: lead(results, "err", "GPC", "SVM", margin=0.01),
    ),
    Claim(
        "A few pseudo-inputs keep the full classifier's accuracy",
        lambda results: lead(results, "err", "SPGPC", "GPC", margin=0.01),
    ),
    Claim(
        "Pseudo-inputs give better probabilities than the informative vector machine",
        lambda results: lead(results, "nlp", "SPGPC", "IVM"),
    ),
]

EXPERIMENT = Experiment(
    name="gpc",
    tasks=[
        Task(dataset, method, split)
        for dataset, benchmark in BENCHMARKS.items()
        for method in METHODS
        for split in range(benchmark.n_splits)
    ],
    run=run,
    quick_tasks=[Task("synth", method, 0) for method in METHODS],
    quick_tolerance=0.015,  # On another processor, one test row may change sides.
    claims=CLAIMS,
    prepare=download,
    cost=cost,
    tolerances={
        "err": Tolerance(absolute=0.02),
        "nlp": Tolerance(absolute=0.03),
        "n_sv": Tolerance(relative=0.25),
    },
    notes=dict(catalogue()["difference"]),
)
