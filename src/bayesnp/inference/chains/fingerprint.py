"""A hash of exact values that is the same in every process and release."""

import hashlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from bayesnp.kernels import Kernel


def fingerprint(value: Any) -> str:
    """Hash arrays, numbers, strings, None and kernels, in any tuples or mappings.

    Equal numbers hash alike whatever their type, byte order or layout.
    """
    digest = hashlib.sha256()
    for part in _parts(value):
        digest.update(hashlib.sha256(part).digest())
    return digest.hexdigest()[:16]


def _parts(value: Any) -> Iterator[Any]:
    if value is None or isinstance(value, str):
        yield b"none" if value is None else b"text " + value.encode()
    elif isinstance(value, Kernel):
        yield from _parts((type(value).__name__, _settings(value)))
    elif isinstance(value, Mapping):
        yield from _parts(sorted(value.items()))
    elif isinstance(value, tuple | list):
        yield f"items {len(value)}".encode()
        for item in value:
            yield from _parts(item)
    else:
        array = np.asarray(value)
        yield f"shape {array.shape}".encode()
        if array.dtype.kind == "U":
            yield from _parts(array.ravel().tolist())
        elif array.dtype.kind in "biuf":
            yield from _numbers(array.ravel())
        else:
            raise TypeError(f"A checkpoint cannot identify {value!r}.")


def _settings(kernel: Kernel) -> dict[str, Any]:
    """Return a kernel's arguments, with a number for what is left out or a duration."""
    given, values = kernel.get_params(deep=False), kernel.parameters()
    return {name: values.get(name, each) for name, each in given.items()}


def _numbers(values: np.ndarray) -> Iterator[Any]:
    floats = values.astype("<f8")
    floats[np.isnan(floats)] = np.nan  # Processors disagree on the bits of a NaN.
    yield floats.data
    if values.dtype.kind in "iu" and np.any(np.abs(floats) >= 2**53):
        yield values.astype("<u8").data
