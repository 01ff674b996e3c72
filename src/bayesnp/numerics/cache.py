"""Naming compiled code for all that went into it.

numba's cache looks only at a function's own file. After an edit or an upgrade of a
callee in another, or a change of ``NUMBA_BOUNDSCHECK``, it would run the old code.
"""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from numba import config

_ROOT = Path(__file__).parents[1]
_COMPILES = re.compile(r"^from (numba|bayesnp\.numerics\.(jit|dispatch))\b", re.M)
_IMPORTS = re.compile(r"^from bayesnp\.(?!base\b)([\w.]+) import (\([^)]*|.*)", re.M)


@contextmanager
def stamped(function: Callable) -> Iterator[None]:
    """Add a stamp to the function's name, while numba names its files after it."""
    name = function.__qualname__
    function.__qualname__ = f"{name}.{_stamp(function.__module__.split('.')[1])}"
    try:
        yield
    finally:
        function.__qualname__ = name


@cache
def _stamp(package: str) -> str:
    """Hash a package, and the modules that its compiled code draws on.

    All of the package counts, since a loop calls the methods of its arguments. Nothing
    in ``base`` is compiled.
    """
    own = set((_ROOT / package).rglob("*.py"))
    reached: set[Path] = set()
    new = {path for path in own if _COMPILES.search(_source(path))}
    while new:
        reached |= new
        new = {each for path in new for each in _imports(path)} - reached
    digest = hashlib.sha256(bytes(bool(vars(config)["BOUNDSCHECK"])))
    for path in sorted(own | reached):
        digest.update(_source(path).encode())
    return digest.hexdigest()[:10]


@cache
def _imports(path: Path) -> list[Path]:
    """List the files that a module imports from. Imports here are always absolute."""
    files = []
    for module, names in _IMPORTS.findall(_source(path)):
        place = _ROOT.joinpath(*module.split("."))
        files += [place.with_suffix(".py"), place / "__init__.py"]
        if place.is_dir():
            files += [place / f"{name}.py" for name in re.findall(r"\w+", names)]
    if "by_method(" in _source(path):  # It may call a method from anywhere beside it.
        files += path.parent.glob("*.py") if path.parent.name != "numerics" else ()
    return [file for file in files if file.is_file()]


@cache
def _source(path: Path) -> str:
    return path.read_text(encoding="utf-8")
