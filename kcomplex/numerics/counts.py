"""Sparse counts of symbols by row, their entropy, and a code for which cells occur."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder
from kcomplex.coding.distribution import ProbabilityTable, SparseCounts, code_table, quantise

_DENSE_CELLS_PER_ITEM = 4  # Up to here, counting in place beats sorting.
_COARSENING = 16  # Each step halves a grid twice, which saves two bits a parameter.


def counted(
    rows: NDArray[Any],
    symbols: NDArray[Any],
    shape: tuple[int, int],
    weights: NDArray[np.float64] | None = None,
) -> SparseCounts:
    """How often each symbol occurs in each row of a table of this shape."""
    return counted_cells(rows.astype(np.int64) * shape[1] + symbols, shape, weights)


def counted_cells(
    cells: NDArray[np.int64], shape: tuple[int, int], weights: NDArray[np.float64] | None = None
) -> SparseCounts:
    """As `counted`, from each item's row times the width, plus its symbol."""
    height, width = shape
    if height * width <= _DENSE_CELLS_PER_ITEM * cells.size:
        dense = np.bincount(cells, weights)
        distinct = np.flatnonzero(dense > 0)
        counts = dense[distinct]
    elif weights is None:
        distinct, counts = np.unique(cells, return_counts=True)
    else:
        distinct, places = np.unique(cells, return_inverse=True)
        counts = np.bincount(places, weights)
    rows = distinct // width
    starts = np.append(0, np.cumsum(np.bincount(rows, minlength=height)))
    symbols = (distinct - rows * width).astype(np.int32)
    return SparseCounts(starts, symbols, counts.astype(np.float64), width)


def times_log(counts: NDArray[Any] | float) -> NDArray[np.float64]:
    """c log2 c, which is 0 at 0."""
    return np.asarray(counts * np.log2(np.maximum(counts, 1e-300)))


def entropy_bits(counts: SparseCounts) -> float:
    """The length of the counted symbols under each row's own frequencies."""
    return max(0.0, float(times_log(counts.totals).sum() - times_log(counts.counts).sum()))


def surprise_bits(chances: NDArray[np.float64]) -> float:
    """-log2 of the product: infinite if a chance is 0."""
    with np.errstate(divide="ignore"):
        return float(-np.log2(chances).sum())


def coarsenings(counts: SparseCounts, total: int, most: int) -> Iterator[ProbabilityTable]:
    """The best table for these counts, then ever cheaper ones: `most` in all, at most."""
    table = quantise(counts, total)
    yield table
    for step in range(1, most):
        finer, table = table, quantise(counts, total, float(_COARSENING) ** -step)
        if table.parameter_bits < finer.parameter_bits:
            yield table
        if table.levels.max() <= 1:
            return


def code_sets(
    coder: Coder, shape: tuple[int, int], cells: int, sets: SparseCounts | None
) -> SparseCounts:
    """Code which symbols occur in each row, for a decoder who knows about how many `cells` do.

    That is a table at its coarsest level, where shares cost nothing and only flags are left.
    """
    table = None
    if sets is not None:
        table = quantise(sets, cells, fineness=1e-12)
    return code_table(coder, *shape, cells, table).source
