"""The table of layers, and the code that names one.

    layered code = head, a whole code for each part that is not in it, the code of the values
    head         = escape, layer, count, (flag [a small part])*

Each of these starts at a whole byte, and may have layers of its own.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.compressors.packed.listing import Listed
from kcomplex.data import arrow_tables, exceptions, layers, pandas_tables, series, spelling, tables
from kcomplex.data.sequences import ListSequences, Sequences
from kcomplex.data.typed import Data, DataLayer, array_data
from kcomplex.witness.header import code_layered

LAYERS: tuple[type[DataLayer], ...] = (
    *(exceptions.Apart, exceptions.Inserted, exceptions.Corrected, exceptions.LastDigits),
    exceptions.NegativeZeros,
    *(layers.Cast, layers.Reshaped, layers.Masked, layers.Labels, layers.Objects, layers.Decimals),
    *(layers.Replaced, layers.VariableWidth, series.Extension, series.Categories),
    *(spelling.Strings, spelling.BigIntegers, spelling.Literals),
    *(layers.SideBySide, tables.Stacked, pandas_tables.PandasTable, pandas_tables.Indexed),
    *(arrow_tables.ArrowTable, arrow_tables.PolarsTable, tables.Joined, Listed),
    *(Sequences, ListSequences),
)
_COMMON = exceptions.Apart, exceptions.Inserted, exceptions.LastDigits, exceptions.NegativeZeros
_WEIGHTS = [8 if layer in _COMMON else 1 for layer in LAYERS]
_SMALL_TYPES = {np.dtype(name): weight for name, weight in (("i8", 4), ("f8", 2), ("?", 2))}
_SMALL_VALUES = 256
_NAN = np.float64("nan").tobytes()


def layer_head(layer: DataLayer, inside: Sequence[bool] = ()) -> bytes:
    """What precedes the whole codes of a layer's parts, and holds the parts that are `inside`."""
    coder = Coder()
    code_layered(coder)
    coder.choice(LAYERS.index(type(layer)), _WEIGHTS)
    _code_count(coder, len(layer.parts))
    for part, is_inside in zip(layer.parts, inside, strict=True):
        if coder.flag(is_inside):
            _code_small(coder, part.values)
    return coder.finish().content


def read_layer_head(coder: Coder) -> tuple[type[DataLayer], list[Data | None]] | None:
    """The layer that a code starts with, if any, and its parts; None for each that follows."""
    if not code_layered(coder):
        return None
    layer, count = LAYERS[coder.choice(0, _WEIGHTS)], _code_count(coder)
    return layer, [array_data(_code_small(coder)) if coder.flag() else None for _ in range(count)]


def inside_bits(part: Data) -> float:
    """What a part costs inside the head; infinity unless it is a few plain numbers."""
    values = part.values
    small = values.ndim == 1 and values.size <= _SMALL_VALUES and values.dtype in _SMALL_TYPES
    if part.layers or part.big_endian or not small:
        return math.inf
    _code_small(coder := Coder(), values)
    return coder.ideal_bits


def _code_count(coder: Coder, count: int = 0) -> int:
    usual = coder.choice(count if count in (1, 2) else 0, (1, 2, 3))
    return usual or coder.natural(count)


def _code_small(coder: Coder, values: NDArray[Any] | None = None) -> NDArray[Any]:
    types, known = list(_SMALL_TYPES), np.zeros(0, np.int64) if values is None else values
    dtype = types[coder.choice(types.index(known.dtype), list(_SMALL_TYPES.values()))]
    size = coder.natural(known.size) if coder.flag(known.size != 1) else 1
    require(size <= _SMALL_VALUES, "a small part is large")
    coded = np.zeros(size, dtype) if values is None else values.copy()
    words = coded.view(f"i{dtype.itemsize}")
    for at in range(size):
        if dtype.kind == "b":
            words[at] = coder.flag(bool(words[at]))
        elif at and coder.flag(words[at] == words[at - 1], odds_against=2):
            words[at] = words[at - 1]
        elif dtype.kind == "i":
            number = coder.integer(int(words[at]))
            require(-(2**63) <= number < 2**63, "a number is out of range")
            words[at] = number
        elif coder.flag(coded[at].tobytes() == _NAN):
            coded[at] = math.nan
        else:
            words[at] = coder.uniform(int(words[at]) + 2**63, 2**64) - 2**63
    return coded
