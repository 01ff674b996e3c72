"""Changepoints in long series, beside the compiled PELT of ruptures."""

import time
from functools import partial

import numpy as np
import ruptures
from defaults_changepoints import f1
from harness import race, report

from bayesnp.sequences import BayesianChangepoints


def simulate(n: int) -> tuple[np.ndarray, list[int]]:
    """Levels that last 200 to 600 steps, and jump by 1 to 4 times the noise."""
    rng = np.random.default_rng(0)
    changes = np.cumsum(rng.integers(200, 600, n // 200))
    changes = changes[changes < n - 200]
    levels = np.resize([1, -1], len(changes) + 1) * rng.uniform(
        0.5, 2, len(changes) + 1
    )
    means = np.repeat(levels, np.diff([0, *changes, n]))
    return rng.normal(means)[:, None], changes.tolist()


def ours(X: np.ndarray, segments: str) -> list[int]:
    return BayesianChangepoints(segments).fit(X).changepoints_.tolist()


def pelt(X: np.ndarray) -> list[int]:
    """Its penalty is BIC's, for noise of the true size."""
    return ruptures.KernelCPD("linear").fit(X).predict(pen=2 * np.log(len(X)))[:-1]


def main() -> None:
    rows = []
    for n in 100_000, 1_000_000:
        X, changes = simulate(n)
        contenders = {
            "Ours": partial(ours, X, "auto"),
            "Ours, levels only": partial(ours, X, "level"),
            "ruptures": partial(pelt, X),
        }
        results = race(*contenders.values(), rounds=2, clock=time.process_time)
        rows.append(
            {"Steps": f"{n:,}", "Changes": f"{len(changes):,}"}
            | {
                name: f"{seconds:.1f} s, {f1([changes], found):.3f}"
                for name, (seconds, found) in zip(contenders, results, strict=True)
            }
        )
    report("changepoints", rows)


if __name__ == "__main__":
    main()
