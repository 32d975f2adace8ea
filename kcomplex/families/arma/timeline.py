"""When a series' values were seen: its gaps, and the times that have no row at all."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.coding.subsets import code_in_sequence
from kcomplex.runtime.lazy import lazy

_RARE = 31  # The odds against gaps, and against absent rows.


@dataclass(frozen=True, eq=False)
class Timeline:
    """Rows in even steps of time."""

    rows: int
    observed: NDArray[np.bool_] | None = None  # By row. A decoder has it from the data's layers.
    present: NDArray[np.bool_] | None = None  # By time, whether it has a row. The model states it.

    @lazy
    def places(self) -> NDArray[np.intp]:
        """The rows that have a value."""
        return np.arange(self.rows) if self.observed is None else np.flatnonzero(self.observed)

    @lazy
    def row_times(self) -> NDArray[np.intp]:
        """Each row's time, counted from the first value's."""
        times = np.arange(self.rows) if self.present is None else np.flatnonzero(self.present)
        return np.asarray(times - times[self.places[0]])

    @lazy
    def times(self) -> NDArray[np.intp] | None:
        """Those of the values; None if they follow each other without a gap."""
        if self.observed is None and self.present is None:
            return None
        times = self.row_times[self.places]
        return times if times[-1] >= times.size else None

    def values_of(self, steps: NDArray[np.int64]) -> NDArray[np.int64]:
        """The rows' steps, less what stands in their gaps."""
        return steps if self.observed is None else steps[self.observed]

    def rows_of(self, steps: NDArray[np.int64]) -> NDArray[np.int64]:
        """The reverse of `values_of`: a gap repeats the value before it, or else the first."""
        if self.observed is None:
            return steps
        return np.asarray(steps[np.maximum(np.cumsum(self.observed) - 1, 0)])


def code_timeline(coder: Coder, timeline: Timeline) -> Timeline:
    """Code whether the gaps are skipped, and the times that have no row."""
    rows, observed, present = timeline.rows, timeline.observed, timeline.present
    if coder.flag(observed is not None, _RARE):
        require(observed is not None and observed.size == rows and observed.any(), "no gaps fit")
    else:
        observed = None
    if coder.flag(present is not None, _RARE):
        absent = 1 + coder.natural(0 if present is None else present.size - rows - 1)
        require(absent <= rows, "too many times have no row")
        present = code_in_sequence(coder, rows + absent, rows, present)
    return Timeline(rows, observed, present)
