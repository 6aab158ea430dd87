"""Kernels under numba. This is imported only to build the library, or where that is missing."""

import functools
from types import FunctionType
from typing import Any

import numba


@functools.cache
def jitted(function: Any, **options: bool) -> Any:
    """Return the function under numba, with all that it calls. `options` are numba's.

    There is no fastmath: overlaps are compared at exact thresholds. There is no parallel: we run
    inside other people's forked processes.
    """
    scope = dict(function.__globals__)
    for name in function.__code__.co_names:
        callee = getattr(scope.get(name), "__wrapped__", scope.get(name))
        if isinstance(callee, FunctionType) and callee.__module__.startswith(__package__):
            scope[name] = jitted(callee, **options)
    twin = FunctionType(function.__code__, scope)
    return numba.njit(twin, error_model="numpy", nogil=True, **options)


def compile_for(dispatcher: Any, values: list[Any]) -> None:
    """Compile now what a call would. Under NUMBA_DISABLE_JIT the function stays plain Python."""
    if hasattr(dispatcher, "compile"):
        dispatcher.compile(tuple(map(numba.typeof, values)))
