"""Nested values in one ``.npz`` file, with a format version and no pickle.

The array ``header`` holds JSON text. In its ``content``, ``{"$array": key}`` and
``{"$scalar": key}`` stand for the file's other arrays, and tuples are lists.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.lib.npyio import NpzFile

from bayesnp.base.atomic import open_atomically, when_free

FORMAT, FORMAT_VERSION = "bayesnp checkpoint", 1

# What zipfile, NumPy and json raise, according to which bytes are wrong.
_DAMAGE = (BadZipFile, EOFError, KeyError, OSError, RuntimeError, TypeError, ValueError)


def write_archive(path: Path, content: Mapping[str, Any]) -> None:
    """Replace the file atomically."""
    arrays: dict[str, Any] = {}

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            arrays[key := str(len(arrays))] = value
            return {"$array" if isinstance(value, np.ndarray) else "$scalar": key}
        if isinstance(value, Mapping):
            return {name: set_aside(item) for name, item in value.items()}
        if isinstance(value, tuple | list):
            return [set_aside(item) for item in value]
        if isinstance(value, int | float | str | None):
            return value
        raise TypeError(f"A checkpoint cannot hold {value!r}.")

    header = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "content": set_aside(content),
    }
    with writing(path), open_atomically(path) as file:
        np.savez(file, header=json.dumps(header).encode(), **arrays)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name the checkpoint in an error, and not the hidden file beside it."""
    try:
        yield
    except OSError as error:
        message = f"Cannot write the checkpoint {path}: {error.strerror}."
        raise type(error)(message) from error


def read_archive(path: Path) -> dict[str, Any]:
    """Return what was written, or say what is wrong with the file."""

    def fetch(node: dict[str, Any]) -> Any:
        if "$array" in node:
            return arrays[node["$array"]]
        return arrays[node["$scalar"]][()] if "$scalar" in node else node

    with when_free(lambda: path.open("rb")) as file:
        try:
            with NpzFile(file, allow_pickle=False) as arrays:
                text = arrays["header"].item()
                header = json.loads(text)
                kind, version = header["format"], header["format_version"]
                if (kind, version) == (FORMAT, FORMAT_VERSION):
                    return json.loads(text, object_hook=fetch)["content"]
                if kind != FORMAT:
                    raise ValueError(f"its format is {kind!r}")
        except _DAMAGE as error:
            raise ValueError(
                f"{path} is truncated, damaged or not a bayesnp checkpoint ({error}). "
                "It was left as it is: delete it, or choose another path."
            ) from error
    raise ValueError(f"{path} has format {version}, which needs a newer bayesnp.")
