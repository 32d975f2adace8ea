"""Values counted by cell, with the room that tied ones are owed.

Values are often recorded more coarsely than their digits show: in thirds, in seconds written as
minutes, to three significant figures. Ties give that away. A tied value is taken to stand for a
stretch as wide as the usual gap around it, so that no bin closes in on it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.grid import Grid
from kcomplex.families.histogram.axis import MAX_CELLS, BinAxis

_GAPS = 8  # Around a value, of which the median is its room.
_HEAVY = 8  # From this many ties on, an edge that cuts a value's room unevenly fakes a bin.
_PROBE_SIZE = 64


class Tally(NamedTuple):
    """The cells that hold values, rising."""

    axis: BinAxis
    cells: NDArray[np.int64]
    below: NDArray[np.int64]  # How many values lie below each of them; then how many there are.
    rooms: NDArray[np.int64]  # In cells; 0 for a value that occurs once.

    @property
    def total(self) -> int:
        """The number of values."""
        return int(self.below[-1])

    @property
    def heavy(self) -> NDArray[np.int64]:
        """The places in `cells` of much-tied values that stand for more than their own cell."""
        roomy = np.flatnonzero(self.rooms > 1)
        return roomy[self.below[roomy + 1] - self.below[roomy] >= _HEAVY]

    def count_below(self, edges: NDArray[np.int64]) -> NDArray[np.int64]:
        """The number of values below each edge."""
        return self.below[np.searchsorted(self.cells, edges)]

    def thinned(self, counts: NDArray[np.int64]) -> "Tally":
        """The same cells with other counts, for a part of the values."""
        kept = counts > 0
        return Tally(
            self.axis, self.cells[kept], np.append(0, counts[kept].cumsum()), self.rooms[kept]
        )


def tally_steps(steps: NDArray[np.int64], grid: Grid, *, strided: bool = True) -> Tally | None:
    """Count values, in steps of `grid`; None if they span more than MAX_CELLS.

    If `strided`, values that all differ by multiples of some number of steps get cells that wide.
    """
    cells = np.sort(steps, axis=None)
    is_first = np.ones(cells.size + 1, np.bool_)
    np.not_equal(cells[1:], cells[:-1], out=is_first[1:-1])
    below, low = np.flatnonzero(is_first), int(cells[0])
    tied = below.size <= cells.size
    cells = cells[below[:-1]] if tied else cells
    cells -= low
    stride = 1
    # Two values are no evidence of a lattice, unless they recur.
    if strided and (tied or cells.size > 2) and np.gcd.reduce(cells[:_PROBE_SIZE]) > 1:
        stride = int(np.gcd.reduce(cells))
        cells //= stride
    rooms = np.zeros(cells.size, np.int64)
    found = Tally(BinAxis(grid, low, stride, int(cells[-1]) + 1), cells, below, rooms)
    if tied and cells.size > 1:
        places = np.flatnonzero(np.diff(below) > 1)
        rooms[places] = _usual_gaps(cells, places)
        found = _widened(found)
    return found if found.axis.cells <= MAX_CELLS else None


def _usual_gaps(cells: NDArray[np.int64], places: NDArray[np.int64]) -> NDArray[np.int64]:
    window = min(_GAPS, cells.size - 1)
    gaps = np.lib.stride_tricks.sliding_window_view(np.diff(cells), window)
    around = gaps[np.clip(places - window // 2, 0, len(gaps) - 1)]
    around.sort(axis=1)
    return np.asarray(around[:, (window - 1) // 2])


def _widened(tally: Tally) -> Tally:
    """Give the first and last values their room too, if they are tied or most values are."""
    axis, cells, below, rooms = tally
    ends = np.array([0, cells.size - 1])
    mostly_heavy = 2 * np.diff(below)[tally.heavy].sum() > tally.total
    widths = _usual_gaps(cells, ends) if mostly_heavy else rooms[ends]
    before, after = (np.maximum(widths - 1, 0) // 2).tolist()
    axis = axis._replace(low=axis.low - before * axis.stride, cells=axis.cells + before + after)
    return Tally(axis, cells + before, below, rooms)
