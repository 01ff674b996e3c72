"""The types that the mathematics is written in: arrays, and randomness."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Rng = np.random.Generator
Seed = int | Rng | None
