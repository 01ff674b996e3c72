"""Compiled primitives and thin LAPACK calls. Internal: nothing here is public."""

from numba.core import event

from bayesnp.numerics.interrupts import StopCompiling
from bayesnp.numerics.notice import CompileNotice

__all__: list[str] = []

event.register("numba:compile", CompileNotice())
event.register("numba:run_pass", StopCompiling())
