"""Where a sparse model first puts its inducing inputs."""

import numpy as np
from sklearn.cluster import KMeans

from bayesnp.base.scaling import Units
from bayesnp.numerics.arrays import Array, Rng


def place_inducing(X: Array, n_inducing: int, rng: Rng) -> Array:
    """Return k-means centres of the standardised rows, or every distinct row."""
    distinct = np.unique(X, axis=0)
    if len(distinct) <= n_inducing:
        return distinct
    units = Units.of(X)
    clustering = KMeans(n_inducing, max_iter=10, random_state=rng.integers(2**31))
    # Rounded, rows are the same in any units, so ties are broken the same way.
    standardised = units.standardise(X).astype(np.float32)
    return units.restore(clustering.fit(standardised).cluster_centers_)
