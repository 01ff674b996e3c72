"""The sampler of binary matrix factorisation, for the chain runner."""

import numpy as np
from numpy.typing import ArrayLike

from bayesnp.features.bmf.entries import Matrix
from bayesnp.features.bmf.start import initialise
from bayesnp.features.bmf.updates import Model, Side, State, step
from bayesnp.inference.chains.sampler import Record, Sampler


def record(state: State, data: Matrix, model: Model, tuning: None) -> Record:
    """Note a draw. Its features are packed into bits, so that more can be kept."""
    errors, noise = state.errors(data.by_row), data.scale * state.noise_variance**0.5
    misfit = errors @ errors / state.noise_variance
    trace = {
        "n_row_features": state.W.shape[0],
        "n_column_features": state.W.shape[1],
        "noise": noise,
        "weight_scale": data.scale * state.weight_variance**0.5,
        "log_likelihood": -(misfit + len(errors) * np.log(2 * np.pi * noise**2)) / 2,
    }
    kept: dict[str, ArrayLike] = {
        "U": np.packbits(state.rows.Z, axis=1),
        "V": np.packbits(state.columns.Z, axis=1),
        "W": state.W,
        "a": state.rows.offsets.astype(np.float32),
        "b": state.columns.offsets.astype(np.float32),
        "numbers": [*state[3:], *state.rows[2:], *state.columns[2:]],
    }
    return Record(trace, kept)


def restore(kept: dict[str, np.ndarray]) -> State:
    """Return the state of which ``record`` kept this."""
    W, numbers = kept["W"], kept["numbers"].tolist()
    U, V = (
        np.unpackbits(kept[name], axis=1, count=count).view(bool)
        for name, count in zip("UV", W.shape, strict=True)
    )
    rows = Side(U, kept["a"].astype(float), *numbers[3:5])
    return State(rows, Side(V, kept["b"].astype(float), *numbers[5:]), W, *numbers[:3])


SAMPLER = Sampler(
    name="Binary matrix factorisation",
    version=2,
    initialise=initialise,
    step=step,
    record=record,
    advice="Chains on other features can still be averaged to predict.",
    max_kept=250,
    max_kept_bytes=2**26,
)
