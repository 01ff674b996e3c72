"""Checks of options. An estimator declares them in its fields' annotations."""

import pkgutil
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import partial
from importlib import import_module
from math import inf
from numbers import Integral, Real
from types import ModuleType
from typing import Annotated, Any, get_args

import numpy as np
from sklearn.utils.validation import check_scalar


def read_real(
    value: Any, name: str, least: float = -inf, most: float = inf, ends: str = "[]"
) -> float:
    """Return a finite number. ``ends`` says which bounds it may equal, as in "[)"."""
    check_scalar(value, name, Real)
    is_above = value > least or (value == least and ends[0] == "[")
    is_below = value < most or (value == most and ends[1] == "]")
    if not (is_above and is_below and abs(value) < inf):
        lower = f"{'at least' if ends[0] == '[' else 'above'} {least:g} and "
        upper = f"{'at most' if ends[1] == ']' else 'below'} {most:g}"
        allowed = lower * (least > -inf) + (upper if most < inf else "finite")
        raise ValueError(f"{name} must be {allowed}, not {value}.")
    return float(value)


def read_count(value: Any, name: str, least: float = 1, most: float = inf) -> int:
    """Return a Python integer, whose products cannot overflow."""
    return int(check_scalar(value, name, Integral, min_val=least, max_val=most))


def between(least: float, most: float = inf, ends: str = "[]") -> Callable:
    """Return a check of a real number."""
    return partial(read_real, least=least, most=most, ends=ends)


def whole(least: float, most: float = inf) -> Callable:
    """Return a check of an integer."""
    return partial(read_count, least=least, most=most)


def one_of(*choices: str) -> Callable[[Any, str], None]:
    """Return a check of a word."""

    def check(value: Any, name: str) -> None:
        if not isinstance(value, str) or value not in choices:
            raise ValueError(f"{name} must be one of {[*choices]}, not {value!r}.")

    return check


Count = Annotated[int, whole(1)]
Natural = Annotated[int, whole(0)]
Positive = Annotated[float, between(0, ends="()")]
NonNegative = Annotated[float, between(0)]
Share = Annotated[float, between(0, 1, "[)")]


def check_options(model: Any, declared_by: type) -> None:
    """Check the fields of a dataclass that are flags, or are annotated with a check."""
    for field in fields(declared_by) if is_dataclass(declared_by) else ():
        value, hint = getattr(model, field.name), field.type
        if type(None) in get_args(hint):
            hint = None if value is None else get_args(hint)[0]
        if hint is bool:
            check_scalar(value, field.name, (bool, np.bool_))
        for check in getattr(hint, "__metadata__", ()):
            check(value, field.name)


def check_stopping(max_iter: int, tol: float) -> None:
    """Refuse limits under which an iteration could not start or end."""
    read_count(max_iter, "max_iter", 1)
    read_real(tol, "tol", 0)


def read_positive(
    value: float | None, name: str, least: float, most: float
) -> float | None:
    """Return an option that is either None, to be learnt, or a number in a range."""
    return None if value is None else read_real(value, name, least, most)


def modules_with(package: ModuleType, name: str) -> dict[str, ModuleType]:
    """Return the package's modules that define this name, as an option's choices."""
    found = (each.name for each in pkgutil.iter_modules(package.__path__))
    modules = {key: import_module(f"{package.__name__}.{key}") for key in found}
    return {key: module for key, module in modules.items() if hasattr(module, name)}
