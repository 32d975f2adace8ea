"""The decorators that compile kernels, and their cache on disk."""

import contextlib
import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numba.extending
import numpy as np
from numba.core.caching import FunctionCache, NullCache
from numba.core.runtime import rtsys

from kcomplex.runtime.notices import notify_once

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (kcomplex[\w.]*) import (\w*)", re.MULTILINE)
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


class _SourceCache(FunctionCache):
    """Numba's cache, made stale by an edit to any module that the kernel's module imports."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = _sources_digest(Path(function.__code__.co_filename))

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first import all that it can compile, SciPy included: a third of a short run.
        # Machine code needs only the runtime.
        rtsys.initialize(target_context)
        compiled = None
        with contextlib.suppress(OSError):
            compiled = self._load_overload(sig, target_context)
        if compiled is None:
            notify_once("Compiling kernels for this machine; later runs will reuse them.")
        return compiled

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # A full disk must not fail the measurement.
            super().save_overload(sig, data)


class _NoCache(NullCache):
    def load_overload(self, sig: Any, target_context: Any) -> None:
        notify_once("Compiling kernels; to keep them, set NUMBA_CACHE_DIR to a writable folder.")


def _cached(dispatcher: Any) -> Any:
    try:
        dispatcher._cache = _SourceCache(dispatcher.py_func)
    except RuntimeError:  # No folder is writable.
        dispatcher._cache = _NoCache()
    return dispatcher


@functools.cache
def _sources_digest(path: Path) -> bytes:
    found, pending = {path}, [path]
    while pending:
        imported = _read_source(pending.pop())[1] - found
        found |= imported
        pending += imported
    return hashlib.sha256(b"".join(_read_source(each)[0] for each in sorted(found))).digest()


@functools.cache
def _read_source(path: Path) -> tuple[bytes, set[Path]]:
    """The text of a module, and the modules of this package that it imports."""
    text = path.read_bytes()
    imported = set()
    for module, name in _IMPORT.findall(text):
        stem = _ROOT.joinpath(*module.decode().split("."))
        files = stem.with_suffix(".py"), stem / f"{name.decode()}.py"
        imported |= {file for file in files if file.is_file()}
    return text, imported
