"""The decorators that compile kernels."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numba.extending
import numpy as np

from kcomplex.runtime.kernel_cache import KernelCache

if numba.config.DISABLE_JIT:
    raise ValueError("kcomplex's kernels run only when compiled: unset NUMBA_DISABLE_JIT")

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

# In a kernel `int(x)` leaves an unsigned x unsigned, and that, mixed with a signed value, becomes
# a float. These two convert, and the type checker takes what they give for plain integers.
signed = cast(Callable[[Any], int], np.int64)
unsigned = cast(Callable[[Any], int], np.uint64)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk."""
    return cast(Function, _cached(numba.njit(**_OPTIONS)(function)))


def lean_kernel(function: Function) -> Function:
    """Compile a `kernel` that makes no arrays, and so need not count references to them."""
    return cast(Function, _cached(numba.njit(**_OPTIONS, _nrt=False)(function)))


def inlined(function: Function) -> Function:
    """Compile a small step, which makes no arrays, into each kernel that calls it."""
    compiler = numba.extending.register_jitable(_nrt=False, forceinline=True, **_OPTIONS)
    return cast(Function, compiler(function))


def _cached(dispatcher: Any) -> Any:
    dispatcher._cache = KernelCache(dispatcher.py_func)
    return dispatcher
