"""The one table of methods. A code names its method by this table, whatever was tried."""

import functools
import importlib
from typing import Any

from kcomplex.coding.coder import Coder, require
from kcomplex.compressors.compressor import Setting
from kcomplex.compressors.libraries import Own
from kcomplex.data.value import Data
from kcomplex.families.model import Family

OWN_COMPRESSOR, OWN_FAMILY = "own compressor", "own family"

# Name: (weight, module:object). A method's name costs log2(total weight / its weight) bits, so the
# weight goes to the methods that win on short data. Modules are imported when first needed.
METHODS = {
    "stored": (48, "compressors.verbatim:STORED"),
    "counting": (56, "compressors.counting:COUNTING"),
    "mixing": (40, "compressors.mixing.mixer:MIXING"),
    "copy": (8, "compressors.verbatim:COPIED"),
    "lz4": (1, "compressors.libraries:LZ4"),
    "zstd": (2, "compressors.libraries:ZSTD"),
    "zlib": (2, "compressors.libraries:ZLIB"),
    "bz2": (1, "compressors.libraries:BZ2"),
    "lzma": (1, "compressors.libraries:LZMA"),
    "own": (1, ""),  # The escape: the user's own compressor or family.
}
_NAMES = list(METHODS)
_WEIGHTS = [weight for weight, _ in METHODS.values()]


@functools.cache
def method_named(name: str) -> Any:
    """The `Compressor` or `Family` of that name."""
    module, _, attribute = METHODS[name][1].partition(":")
    return getattr(importlib.import_module(f"kcomplex.{module}"), attribute)


def code_method(coder: Coder, name: str = "stored") -> str:
    """Code a name from the table, OWN_COMPRESSOR or OWN_FAMILY."""
    own = name in (OWN_COMPRESSOR, OWN_FAMILY)
    coded = _NAMES[coder.choice(_NAMES.index("own" if own else name), _WEIGHTS)]
    if coded == "own":
        return OWN_FAMILY if coder.flag(name == OWN_FAMILY) else OWN_COMPRESSOR
    return coded


def read_block(coder: Coder, setting: Setting) -> Data:
    """Read a method's name, and then its code."""
    name, using = code_method(coder), setting.using
    if name in METHODS:
        reader = method_named(name)
    elif using is None:
        raise ValueError(f"the code was made with your {name}: decode it with using=that object")
    elif name == OWN_COMPRESSOR:
        reader = Own(using)
    else:
        require(isinstance(using, Family), "it asks for a family, and using= is not one")
        reader = using
    data: Data = reader.read(coder, setting)
    return data
