"""`Frequencies`: a column as the values that occur in it, and how often in each of some groups."""

from typing import NamedTuple

import numpy as np

from kcomplex.coding.coder import Coder, require
from kcomplex.coding.distribution import (
    ProbabilityTable,
    SparseCounts,
    code_symbols,
    code_table,
    quantise,
)
from kcomplex.coding.values import code_alphabet
from kcomplex.data.grid import MAX_STEPS
from kcomplex.data.typed import Form, Kind
from kcomplex.model.composed import Steps


class Frequencies(NamedTuple):
    """The table has a row for each group, and a symbol for each level."""

    levels: Steps
    table: ProbabilityTable

    @classmethod
    def of(
        cls, levels: Steps, places: Steps, total: int, groups: Steps | None = None, count: int = 1
    ) -> "Frequencies":
        """Those of at most `total` places among the levels, each in one of `count` groups."""
        levels = levels if levels.size else np.zeros(1, np.int64)
        keys = places if groups is None else groups * levels.size + places
        cells, counts = np.unique(keys, return_counts=True)
        starts = cells.searchsorted(np.arange(count + 1) * levels.size)
        symbols = (cells % levels.size).astype(np.int32)
        return cls(
            levels,
            quantise(SparseCounts(starts, symbols, counts.astype(float), levels.size), total),
        )

    def places(self, steps: Steps) -> Steps:
        """Of some steps among the levels."""
        places = self.levels.searchsorted(steps).clip(max=self.levels.size - 1)
        if (self.levels[places] != steps).any():
            raise ValueError("the data has a value that the model does not")
        return places

    def code(self, coder: Coder, steps: Steps, groups: Steps | None = None) -> Steps:
        """Code a step in each group. A decoder ignores `steps`, but for their number."""
        groups = np.zeros(steps.size, np.int64) if groups is None else groups
        places = None if coder.decoding else self.places(steps)
        return self.levels[code_symbols(coder, self.table, groups, places)]


def code_frequencies(
    coder: Coder, count: int, total: int, known: Frequencies | None, most: int | None = None
) -> Frequencies:
    """Code at most `most` levels, and the table for `count` groups."""
    form = Form(Kind.ARRAY, np.dtype(np.int64), (most or total,))
    levels = code_alphabet(coder, form, known.levels if known else None)
    require(levels[0] >= -MAX_STEPS and levels[-1] <= MAX_STEPS, "a level is out of range")
    return Frequencies(levels, code_table(coder, count, levels.size, total, known and known.table))
