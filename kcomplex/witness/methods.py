"""The one table of methods. A code names its method by this table, whatever was tried."""

import functools
import importlib
from typing import Any, cast

from kcomplex.coding.coder import Coder, require
from kcomplex.compressors.compressor import Compressor
from kcomplex.compressors.libraries import Own
from kcomplex.model.model import ModelReader

OWN_COMPRESSOR, OWN_FAMILY = "own compressor", "own family"
OWN_BASIS, OWN_FUNCTION = "own basis", "own function"
_OWN = OWN_COMPRESSOR, OWN_FAMILY, OWN_BASIS, OWN_FUNCTION
_OWN_READERS = {
    OWN_BASIS: "families.curves.basis:OWN_BASIS",
    OWN_FUNCTION: "families.formulas.function:FUNCTION",
}

# Name: (weight, module:object). A method's name costs log2(total weight / its weight) bits, so the
# weight goes to the methods that win on short data. Modules are imported when first needed.
_COMPRESSORS = {
    "stored": (40, "compressors.verbatim:STORED"),
    "counting": (40, "compressors.counting:COUNTING"),
    "mixing": (32, "compressors.mixing.mixer:MIXING"),
    "copy": (8, "compressors.verbatim:COPIED"),
    "signal": (8, "compressors.signals.signal:SIGNAL"),
    "image": (4, "compressors.signals.image:IMAGE"),
    "container": (1, "compressors.signals.container:CONTAINER"),
    "bilevel": (2, "compressors.bilevel:BILEVEL"),
    "dna": (1, "compressors.dna:DNA"),
    "unpacking": (1, "bounds.packed:UNPACKING"),
    "brotli": (1, "compressors.libraries:BROTLI"),
    "given counting": (1, "compressors.conditional.counts:GIVEN_COUNTING"),
    "given histogram": (1, "compressors.conditional.counts:GIVEN_HISTOGRAM"),
    "given bilevel": (1, "compressors.conditional.pictures:GIVEN_BILEVEL"),
    "given signal": (1, "compressors.signals.signal:GIVEN_SIGNAL"),
    "given image": (1, "compressors.signals.image:GIVEN_IMAGE"),
    "given container": (1, "compressors.signals.container:GIVEN_CONTAINER"),
    "lz4": (1, "compressors.libraries:LZ4"),
    "zstd": (2, "compressors.libraries:ZSTD"),
    "zlib": (2, "compressors.libraries:ZLIB"),
    "bz2": (1, "compressors.libraries:BZ2"),
    "lzma": (1, "compressors.libraries:LZMA"),
}
_FAMILIES = {
    "iid": (8, "families.symbols.iid:IID"),
    "markov": (4, "families.symbols.markov:MARKOV"),
    "tree": (2, "families.symbols.tree:TREE"),
    "periodic": (4, "families.symbols.periodic:PERIODIC"),
    "hidden": (1, "families.symbols.hidden:HIDDEN"),
    "grammar": (1, "families.symbols.grammar:GRAMMAR"),
    "context": (2, "families.context.family:CONTEXT"),
    "piecewise": (2, "families.segments.family:PIECEWISE"),
    "ball": (2, "families.balls.family:BALL"),
    "rule": (32, "families.rules.family:RULE"),
    "packed": (1, "families.symbols.packed_bits:PACKED"),
    "polynomial": (4, "families.curves.polynomial:POLYNOMIAL"),
    "fourier": (2, "families.curves.fourier:FOURIER"),
    "spline": (2, "families.curves.spline:SPLINE"),
    "wavelet": (2, "families.curves.wavelet:WAVELET"),
    "formula": (4, "families.formulas.family:FORMULA"),
    "arma": (2, "families.arma.family:ARMA"),
    "predictor": (1, "families.predictor.family:PREDICTOR"),
    "histogram": (1, "families.histogram.family:HISTOGRAM"),
    "table": (2, "families.table.family:TABLE"),
    "clusters": (1, "families.clusters.family:CLUSTERS"),
}
METHODS = {
    **_COMPRESSORS,
    **_FAMILIES,
    # These are only read: a search of their own makes their models.
    "features": (1, "families.linear.model:FEATURES"),
    "sequences": (1, "families.symbols.restarting:SEQUENCES"),
    "symmetric": (1, "witness.symmetric:SYMMETRIC"),
    "composed pieces": (1, "families.segments.composed_model:COMPOSED_PIECES"),
    "additive": (1, "families.additive.model:ADDITIVE"),
    "split": (2, "witness.split:SPLIT"),
    "own": (1, _OWN_READERS[OWN_BASIS]),  # The escape to the user's own objects.
}
_NAMES = list(METHODS)
_WEIGHTS = [weight for weight, _ in METHODS.values()]
FAMILIES = tuple(_FAMILIES)


@functools.cache
def method_named(name: str) -> Any:
    """The `Compressor` or `Family` of that name."""
    module, _, attribute = (_OWN_READERS.get(name) or METHODS[name][1]).partition(":")
    return getattr(importlib.import_module(f"kcomplex.{module}"), attribute)


def code_method(coder: Coder, name: str = "stored") -> str:
    """Code a name from the table, or that of one of the user's own objects."""
    own = name in _OWN
    coded = _NAMES[coder.choice(_NAMES.index("own" if own else name), _WEIGHTS)]
    if coded != "own":
        return coded
    return _OWN[coder.uniform(_OWN.index(name) if own else 0, len(_OWN))]


def read_method(coder: Coder, using: object) -> Compressor | ModelReader:
    """Read a method's name; return what reads its code."""
    name = code_method(coder)
    if name in _OWN and using is None:
        raise ValueError(f"the code was made with your {name}: decode it with using=that object")
    if name == OWN_COMPRESSOR:
        if isinstance(using, Compressor):  # A language model.
            return using
        require(hasattr(using, "decompress"), "it asks for a compressor, and using= is not one")
        return Own(using)
    reader = using if name == OWN_FAMILY else method_named(name)
    require(
        isinstance(reader, Compressor | ModelReader), "it asks for a family, and using= is not one"
    )
    return cast(Compressor | ModelReader, reader)
