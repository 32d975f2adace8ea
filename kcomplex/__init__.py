"""Kolmogorov complexity in practice: every bound is the length of a code that decodes to the data.

Names are imported when first used, so that importing the package is quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

from kcomplex.runtime.version import VERSION

if TYPE_CHECKING:
    from kcomplex.bounds.estimate import Estimate, complexity, surprisal
    from kcomplex.bounds.frequencies import entropy, relative_entropy
    from kcomplex.witness.proof import Witness

__version__ = VERSION

_MODULES = {
    "bounds.estimate": ["Estimate", "complexity", "surprisal"],
    "bounds.frequencies": ["entropy", "relative_entropy"],
    "witness.proof": ["Witness"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = [
    "Estimate",
    "Witness",
    "complexity",
    "entropy",
    "relative_entropy",
    "surprisal",
]


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'kcomplex' has no attribute {name!r}")
        found = globals()[name] = getattr(importlib.import_module(f"kcomplex.{_HOMES[name]}"), name)
        return found
