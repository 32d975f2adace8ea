"""The table of layers, and the code that names one.

    layered code = escape, layer, count; then that many whole codes; then the code of the values

Each of these starts at a whole byte, and may have layers of its own.
"""

from kcomplex.coding.coder import Coder
from kcomplex.compressors.packed.listing import Listed
from kcomplex.data import arrow_tables, exceptions, layers, pandas_tables, series, spelling, tables
from kcomplex.data.typed import DataLayer
from kcomplex.witness.header import code_layered

LAYERS: tuple[type[DataLayer], ...] = (
    *(exceptions.Apart, exceptions.Inserted, exceptions.Corrected, exceptions.LastDigits),
    *(layers.Cast, layers.Reshaped, layers.Masked, layers.Labels, layers.Objects, layers.Decimals),
    *(layers.Replaced, layers.VariableWidth, series.Extension, series.Categories),
    *(spelling.Strings, spelling.BigIntegers, spelling.Literals),
    *(layers.SideBySide, tables.Stacked, pandas_tables.PandasTable, pandas_tables.Indexed),
    *(arrow_tables.ArrowTable, arrow_tables.PolarsTable, tables.Joined, Listed),
)


def layer_head(layer: DataLayer) -> bytes:
    """What precedes the codes of a layer's parts."""
    coder = Coder()
    code_layered(coder)
    coder.uniform(LAYERS.index(type(layer)), len(LAYERS))
    coder.natural(len(layer.parts))
    return coder.finish().content


def read_layer_head(coder: Coder) -> tuple[type[DataLayer], int] | None:
    """The layer that a code starts with and its number of parts; None if it has no layer."""
    if not code_layered(coder):
        return None
    return LAYERS[coder.uniform(0, len(LAYERS))], coder.natural()
