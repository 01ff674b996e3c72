"""The bookkeeping of a kernel that holds its own positive parameters."""

from copy import copy
from dataclasses import field, fields
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from bayesnp.base.fitting import estimator
from bayesnp.kernels.base import Kernel
from bayesnp.numerics.arrays import Array


@estimator
class Elementary(Kernel):
    """Maps named parameters to ``theta``, and named derivatives to a gradient."""

    fixed: str | tuple[str, ...] = field(default=(), kw_only=True)

    _positive: ClassVar[tuple[str, ...]] = ("variance",)
    _per_column: ClassVar[tuple[str, ...]] = ()

    @property
    def theta(self) -> Array:
        return _flatten([np.log(self._value(name)) for name in self._learnt()])

    def with_theta(self, theta: Array) -> Self:
        if len(theta) != len(self.theta):
            raise ValueError(f"theta needs {len(self.theta)} values, not {len(theta)}.")
        kernel, values = copy(self), np.exp(theta)
        for name in self._learnt():
            old = self._value(name)
            new, values = np.split(values, [old.size])
            setattr(kernel, name, new if old.ndim else float(new[0]))
        return kernel

    def parameters(self, *, learnt_only: bool = False) -> dict[str, Array]:
        names = self._learnt() if learnt_only else self._positive
        return {name: self._value(name)[()] for name in names}

    def _learnt(self) -> list[str]:
        fixed = {self.fixed} if isinstance(self.fixed, str) else set(self.fixed)
        if unknown := fixed.difference(self._positive):
            raise ValueError(
                f"{type(self).__name__} cannot fix {sorted(unknown)}: "
                f"its parameters are {list(self._positive)}."
            )
        return [name for name in self._positive if name not in fixed]

    def _value(self, name: str, X: Array | None = None) -> Array:
        """Return a parameter as an array, checked, if X is given, against its width."""
        value = np.asarray(getattr(self, name), dtype=np.float64)
        label = f"{type(self).__name__}'s {name}"
        if not np.all((value > 0) & (value < np.inf)):
            raise ValueError(f"{label} must be positive and finite, not {value}.")
        if value.ndim > (name in self._per_column):
            raise ValueError(f"{label} cannot have shape {value.shape}.")
        if value.ndim and X is not None and len(value) != X.shape[1]:
            raise ValueError(
                f"{label} has {len(value)} values, but X has {X.shape[1]} columns."
            )
        return value

    def _pack(self, **derivatives: ArrayLike) -> Array:
        """Order log-derivatives as ``theta``; columns that share a value add up."""
        parts = []
        for name in self._learnt():
            shape = np.shape(getattr(self, name))
            derivative = np.asarray(derivatives.get(name, np.zeros(shape)))
            parts.append(derivative if shape else derivative.sum())
        return _flatten(parts)

    def _diag(self, X: Array) -> Array:
        return np.full(len(X), self._value("variance"))

    def _diag_gradient(self, weights: Array, X: Array) -> Array:
        return self._pack(variance=weights.sum() * self._value("variance"))

    def __repr__(self) -> str:
        names = [each.name for each in fields(self) if each.name != "fixed"]
        arguments = [f"{name}={_rounded(getattr(self, name))}" for name in names]
        if self.fixed:
            arguments.append(f"fixed={self.fixed!r}")
        return f"{type(self).__name__}({', '.join(arguments)})"


def _flatten(parts: list[Array]) -> Array:
    return np.hstack([np.empty(0), *parts])


def _rounded(value: ArrayLike) -> str:
    return np.array2string(
        np.asarray(value),
        separator=", ",
        max_line_width=np.iinfo(int).max,
        formatter={"float": "{:.3g}".format},
    )
