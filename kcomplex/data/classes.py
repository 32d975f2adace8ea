"""`record_classes`: any column as labels that count from 0, with all else kept for the witness."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.column import Column
from kcomplex.data.exceptions import Inserted
from kcomplex.data.grid import Grid
from kcomplex.data.layers import Labels, places_data, plain_data
from kcomplex.data.objects import code_type
from kcomplex.data.recorded import Recorded
from kcomplex.data.typed import DataLayer, array_data


class Classes(NamedTuple):
    """The classes that occur, and the rows that have one. Their steps are places in `names`."""

    names: NDArray[Any]
    recorded: Recorded


def record_classes(column: Column, most: int) -> Classes:
    """Take each distinct value for a class, and refuse more than `most`.

    Examples
    --------
    >>> from kcomplex.data.reading import read_column
    >>> names, found = record_classes(read_column(["b", None, "a", "b"]), 10)
    >>> names.tolist(), found.steps.tolist(), found.data.restore().tolist()
    (['a', 'b'], [1, 0, 1], ['b', None, 'a', 'b'])
    """
    missing = column.missing
    distinct, labels = np.unique(column.values[~missing], return_inverse=True)
    if not 0 < distinct.size <= most:
        raise ValueError(
            f"{column.label} has {distinct.size:,} classes: give from 1 to {most:,}, or amounts"
        )
    layers: list[DataLayer] = list(column.layers)
    if missing.any() or np.ma.isMaskedArray(column.array):
        layers.append(Inserted((places_data(missing), plain_data(column.array[missing]))))
    if distinct.dtype.kind in "iu" and np.array_equal(distinct, np.arange(distinct.size)):
        codes = labels.astype(distinct.dtype)
    else:
        codes = labels.astype(code_type(distinct.size))
        layers.append(Labels((plain_data(distinct),)))
    data, steps = array_data(codes).under(*layers), labels.astype(np.int64)
    names = distinct if column.categories is None else column.categories[distinct]
    return Classes(names, Recorded(data, Grid(1, 0), steps, ~missing, np.zeros_like(missing)))
