"""Naming the parameters of kernels, and the entries of covariance matrices."""

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from itertools import combinations

import numpy as np

from bayesnp.kernels import Kernel
from bayesnp.numerics.arrays import Array
from bayesnp.workflow.draws import Parameter, named

# Beyond this, the pairs are too many to draw or to read.
_MOST_PAIRED = 50


def kernel_parameters(
    kernels: Sequence[Kernel], inputs: Sequence, prefix: str = ""
) -> dict[str, Parameter]:
    """Name what is learnt in draws of one kernel, as in ``Periodic.period``.

    A lone part needs no name. A second of the same class is ``RBF_2``.
    """
    values = [each.parameters(learnt_only=True) for each in kernels]
    paths = {key: tuple(key.split("__")) for key in values[0]}
    seen: Counter[str] = Counter()
    parts = {}
    for path in dict.fromkeys(path[:-1] for path in paths.values()):
        seen[kind := type(reduce(getattr, path, kernels[0])).__name__] += 1
        parts[path] = f"{kind}." if seen[kind] == 1 else f"{kind}_{seen[kind]}."
    found = {}
    for key, path in paths.items():
        name = prefix + parts[path[:-1]] * (len(parts) > 1) + path[-1]
        draws = np.array([each[key] for each in values]).reshape(len(values), -1)
        is_shared = draws.shape[1] == 1
        found[name] = named(draws[:, 0]) if is_shared else named(draws, input=inputs)
    return found


def spreads(
    covariances: Array, names: Sequence, prefix: str = ""
) -> dict[str, Parameter]:
    """Name the standard deviations and the correlations in draws of (S, D, D)."""
    stds = np.sqrt(covariances.diagonal(axis1=1, axis2=2))
    found = {f"{prefix}sd": named(stds, output=names)}
    if 1 < len(names) <= _MOST_PAIRED:
        i, j = np.triu_indices(len(names), 1)
        shares = covariances[:, i, j] / np.maximum(stds[:, i] * stds[:, j], 1e-300)
        pairs = [f"{a} & {b}" for a, b in combinations(names, 2)]
        found[f"{prefix}correlation"] = named(shares, pair=pairs)
    return found
