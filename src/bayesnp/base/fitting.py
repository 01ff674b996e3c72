"""Every estimator's constructor, and the guard that its fit runs inside."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import KW_ONLY, dataclass
from functools import wraps
from typing import Any, TypeVar, cast, dataclass_transform

from sklearn.base import BaseEstimator

from bayesnp.base.options import Natural, check_options
from bayesnp.base.progress import counting
from bayesnp.base.warning import noting_faults
from bayesnp.numerics.arrays import Seed
from bayesnp.numerics.interrupts import gated

_Method = TypeVar("_Method", bound=Callable[..., Any])

_Model = TypeVar("_Model")
_job: ContextVar[object] = ContextVar("job", default=None)


@dataclass_transform(eq_default=False)
def estimator(cls: type[_Model]) -> type[_Model]:
    """Write a constructor that only stores the fields, as scikit-learn requires."""
    return dataclass(cls, eq=False, repr=False)


@estimator
class SearchOptions:
    """Gives a constructor the options of a search from several starts."""

    _: KW_ONLY
    n_restarts: Natural = 0
    random_state: Seed = 0
    progress: bool = False


def all_or_nothing(fit: _Method) -> _Method:
    """Make a method that fails leave its model as it was, an earlier fit included.

    Every fit passes through here, so this is also where its options are checked,
    its steps counted, and its failures to converge kept for ``summary``.
    """

    @wraps(fit)
    def guarded(model: BaseEstimator, *args: Any, **kwargs: Any) -> Any:
        check_options(model, type(model))
        before = vars(model).copy()
        try:
            with gated(), job(model), counting(model), noting_faults() as faults:
                result = fit(model, *args, **kwargs)
            model._faults = tuple(dict.fromkeys(faults))
            return result
        except BaseException:
            model.__dict__ = before
            raise

    return cast(_Method, guarded)


@contextmanager
def job(owner: object) -> Iterator[None]:
    """Name what the user is waiting for, unless this is a step of something else."""
    token = _job.set(owner if _job.get() is None else _job.get())
    try:
        yield
    finally:
        _job.reset(token)


def is_whole_job(model: object) -> bool:
    """Say whether to stop this model's fit is to stop all that the user waits for."""
    return _job.get() is None or _job.get() is model
