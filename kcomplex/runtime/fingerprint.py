"""A digest of all that a kernel's machine code depends on, taken from the objects in memory."""

import enum
import hashlib
import inspect
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

_PACKAGE = __name__.partition(".")[0]


def fingerprint(function: Callable[..., Any]) -> str:
    """Digest a function's bytecode with every function, constant and table that it reaches.

    An edit to anything else, such as the Python around a kernel, leaves it as it was.
    """
    digest, pending = hashlib.sha256(), list[object]([function])
    seen: dict[int, tuple[int, object]] = {}
    while pending:
        item = pending.pop()
        if callable(item):
            if id(item) in seen:
                digest.update(b"again %d;" % seen[id(item)][0])
                continue
            seen[id(item)] = len(seen), item  # Held, so that no other object takes its id.
        own, parts = _split(item)
        digest.update(b"%d %d;%s" % (len(own), len(parts), own))
        pending += parts
    return digest.hexdigest()


def _split(item: Any) -> tuple[bytes, list[Any]]:
    """What an object says by itself, and the objects that it is made of."""
    if isinstance(item, np.ndarray):
        return f"{item.dtype}{item.shape}".encode() + item.tobytes(), []
    if isinstance(item, types.CodeType):
        own = item.co_code + repr((item.co_names, item.co_varnames, item.co_argcount)).encode()
        return own, list(item.co_consts)
    if isinstance(item, tuple | list):
        return repr(getattr(item, "_fields", type(item))).encode(), list(item)
    if isinstance(item, dict):
        return b"dict", list(item.items())
    if isinstance(item, set | frozenset):
        return b"set", sorted(item, key=repr)
    if isinstance(item, types.ModuleType):
        return item.__name__.encode(), []
    if not callable(item) or not hasattr(item, "__name__"):
        return repr(item).encode(), []
    home = str(getattr(item, "__module__", ""))
    name = f"{home}.{item.__name__}{getattr(item, 'targetoptions', '')}".encode()
    return name, _contents(item) if home.partition(".")[0] == _PACKAGE else []


def _contents(item: Any) -> list[Any]:
    """The parts of one of our own classes or functions."""
    if isinstance(item, enum.EnumType):
        return list(item)
    if isinstance(item, type) and issubclass(item, tuple):
        return [getattr(item, name, None) for name in ("_fields", "_field_defaults")]
    if isinstance(item, type):
        return [each for each in vars(item).values() if inspect.isfunction(each)]
    function = inspect.unwrap(item)
    names = sorted(set(_names(function.__code__)))
    found = [function.__globals__[name] for name in names if name in function.__globals__]
    modules = [each for each in found if inspect.ismodule(each) and _PACKAGE in each.__name__]
    found += [getattr(each, name) for each in modules for name in names if hasattr(each, name)]
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    return [function.__code__, function.__defaults__, *cells, *found]


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _names(inner)
