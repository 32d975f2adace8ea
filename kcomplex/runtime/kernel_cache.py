"""Compiled kernels on disk: one file each, named by all that its machine code depends on.

Numba's own cache watches only a kernel's own file, and keeps an index apart from its data, so an
edit elsewhere or a failed write can leave old code running. It has no public way to change that.
This module is the only one that uses Numba's private parts: `pyproject.toml` caps the version, and
`tests/runtime/test_jit.py` fails if they move.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache, NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from kcomplex.runtime.fingerprint import fingerprint
from kcomplex.runtime.notices import notify_once

_CHECK_BYTES = hashlib.sha256().digest_size
_KEEP_SECONDS = 30 * 24 * 3600  # How long a kernel's other builds are kept.
# These shape every kernel, though none names them: the compiler's options, and lane arithmetic.
_SOURCES = b"".join(Path(__file__).with_name(name).read_bytes() for name in ("jit.py", "lanes.py"))


class KernelCache(NullCache):
    """What Numba's dispatcher asks before it compiles, and tells afterwards."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._name = f"{function.__module__}.{function.__name__}"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """The compiled kernel; None if its file is missing or damaged."""
        if (path := self._path(sig, target_context.codegen())) is None:
            notify_once(
                "Compiling kernels; to keep them, set NUMBA_CACHE_DIR to a writable folder."
            )
            return None
        with contextlib.suppress(OSError):
            content = path.read_bytes()
            check, stored = content[:_CHECK_BYTES], content[_CHECK_BYTES:]
            if check == _check(path, stored):
                # Numba would first import all that it can compile, SciPy included: a third of a
                # short run. Machine code needs only the runtime.
                rtsys.initialize(target_context)
                return CompileResult._rebuild(target_context, *pickle.loads(stored))
        notify_once("Compiling kernels for this machine; later runs will reuse them.")
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        """Keep a compiled kernel, whole or not at all. A full disk is no error."""
        if cres.library.has_dynamic_globals:
            raise RuntimeError(f"{self._name} refers to a large global array: pass it in")
        if (path := self._path(sig, cres.codegen)) is None:
            return
        stored, partial = dumps(cres._reduce()), path.with_suffix(f".{os.getpid()}")
        with contextlib.suppress(OSError):
            try:
                partial.write_bytes(_check(path, stored) + stored)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
            for other in path.parent.glob(f"{self._name}-*"):
                if other.stat().st_mtime < time.time() - _KEEP_SECONDS:
                    other.unlink()

    def _path(self, sig: Any, codegen: Any) -> Path | None:
        if (folder := _folder()) is None:
            return None
        tools = sys.version, numba.__version__, np.__version__, codegen.magic_tuple()
        options = numba.config.BOUNDSCHECK, int(numba.config.OPT)
        key = repr((str(sig), fingerprint(self._function), tools, options)).encode()
        return folder / f"{self._name}-{hashlib.sha256(_SOURCES + key).hexdigest()[:32]}.kernel"


def _check(path: Path, stored: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + stored).digest()


@functools.cache
def _folder() -> Path | None:
    """The folder that NUMBA_CACHE_DIR names, or else the one that Numba would choose."""
    if numba.config.CACHE_DIR:
        with contextlib.suppress(OSError):
            folder = Path(numba.config.CACHE_DIR, "kcomplex")
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    try:
        return Path(FunctionCache(_check).cache_path)
    except RuntimeError:  # No folder is writable.
        return None
