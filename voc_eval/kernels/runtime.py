"""The `@kernel` decorator: a plain function goes in, and a call to its machine code comes out."""

import ctypes
import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, NamedTuple, ParamSpec, TypeVar

import numpy as np

from .. import progress
from . import library

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

_C_TYPES: dict[Any, Any] = {
    int: ctypes.c_int64,
    float: ctypes.c_double,
    bool: ctypes.c_bool,
    None: None,
}
_compiling = threading.RLock()
_WHY = (
    "Compiling with numba, as the kernels' machine code is missing or out of date. "
    "Installing voc-eval again builds it."
)
_NO_WAY = (
    f"the kernels' machine code in {library.FOLDER} is missing, damaged or out of date, and numba "
    "cannot be imported to compile them. Install voc-eval again, or install numba, and then "
    "restart Python."
)


class Kernel(Generic[Arguments, Returned]):
    """A function that runs as machine code from the library, or else under numba.

    Its parameters are annotated with `int`, `float`, `bool`, a type from `arrays`, or a NamedTuple
    of those. It may call other kernels and the plain functions of this package, by bare name.
    """

    def __init__(self, function: Callable[Arguments, Returned]) -> None:
        functools.update_wrapper(self, function)
        self.function = function
        self.symbol = f"{function.__module__}.{function.__name__}".replace(".", "_")
        annotations = dict(function.__annotations__)
        self._returns = annotations.pop("return")
        self._parameters = list(_parameters(annotations))

    def __call__(self, *values: Arguments.args, **named: Arguments.kwargs) -> Returned:
        ordered = [*values, *(named.pop(rest.name) for rest in self._parameters[len(values) :])]
        if named:
            raise TypeError(f"{self.function.__name__} got unexpected arguments {list(named)}")
        flat: list[Any] = []
        _flatten(self._parameters, ordered, flat)
        return self.machine_code(*flat) if self.machine_code else self._under_numba(ordered)

    @property
    def machine_code(self) -> Callable[..., Returned] | None:
        if "_entry" not in vars(self):  # not cached_property, whose lock a fork could inherit
            # ctypes releases the GIL around a CFUNCTYPE call.
            prototype = ctypes.CFUNCTYPE(_C_TYPES[self._returns], *_c_types(self._parameters))
            address = library.address_of(self.symbol)
            self._entry = prototype(address) if address else None
        return self._entry

    def _under_numba(self, values: Sequence[Any]) -> Returned:
        values = list(_typed(self._parameters, values))
        _make_forks_wait()
        with _compiling:
            try:
                from . import compiler
            except ImportError as error:
                raise ImportError(_NO_WAY) from error
            progress.announce(_WHY)
            function = compiler.jitted(self.function)
            compiler.compile_for(function, values)
        with np.errstate(all="ignore"):  # as plain Python, it must wrap around as silently
            returned: Returned = function(*values)
        return returned


kernel = Kernel


@functools.cache
def _make_forks_wait() -> None:
    """A child would inherit numba's locks from a thread that is compiling, and wait forever."""
    # The hook that is registered last runs first. numba logs, so this must run before logging's.
    import logging  # noqa: F401

    if hasattr(os, "register_at_fork"):
        release = _compiling.release
        os.register_at_fork(
            before=_compiling.acquire, after_in_parent=release, after_in_child=release
        )


class _Parameter(NamedTuple):
    """An annotation, taken apart once."""

    name: str
    kind: Any  # a scalar's type, or an array's dtype
    axes: int = 0
    fields: Sequence[Any] = ()  # of a NamedTuple, as parameters


def _parameters(annotations: dict[str, Any]) -> Iterator[_Parameter]:
    for name, kind in annotations.items():
        if hasattr(kind, "__metadata__"):
            yield _Parameter(name, np.dtype(kind.__metadata__[0]), kind.__metadata__[1])
        elif hasattr(kind, "_fields"):
            yield _Parameter(name, kind, fields=list(_parameters(kind.__annotations__)))
        else:
            yield _Parameter(name, kind)


def _typed(parameters: Sequence[_Parameter], values: Sequence[Any]) -> Iterator[Any]:
    """Give each scalar its annotated type, as a call to machine code does."""
    for (_, kind, axes, fields), value in zip(parameters, values, strict=True):
        yield value if axes else kind(*_typed(fields, value)) if fields else kind(value)


def _c_types(parameters: Sequence[_Parameter]) -> Iterator[Any]:
    for _, kind, axes, fields in parameters:
        if axes:
            yield from [ctypes.c_void_p, *[ctypes.c_int64] * axes]
        elif fields:
            yield from _c_types(fields)
        else:
            yield _C_TYPES[kind]


def _flatten(parameters: Sequence[_Parameter], values: Sequence[Any], flat: list[Any]) -> None:
    """Append the values as C sees them: an array is its address followed by its shape."""
    for (name, kind, axes, fields), value in zip(parameters, values, strict=True):
        if axes:
            if value.dtype != kind or value.ndim != axes or not value.flags.c_contiguous:
                raise TypeError(f"{name} must be a contiguous {kind} array with {axes} axes")
            flat.append(value.ctypes.data)
            flat += value.shape
        elif fields:
            _flatten(fields, value, flat)
        else:
            flat.append(kind(value))
