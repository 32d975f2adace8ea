"""What `select_segments` returns."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.families.segments.candidates import PartitionCandidates
from kcomplex.families.segments.models import KINDS
from kcomplex.families.segments.series import symbol_series
from kcomplex.runtime.lazy import lazy
from kcomplex.selection.result import Selection

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

_TAIL = 0.025  # On each side of a break's range.


@dataclass(frozen=True, eq=False, repr=False)
class SegmentSelection(Selection[PartitionCandidates]):
    """Partitions of a series, ranked. `best.order` is the number of segments.

    Attributes
    ----------
    kind_bits : dict
        For each kind of change that was tried, the shortest mixture code that was found.
    """

    kind_bits: dict[str, float]

    @property
    def precision(self) -> float | None:
        """The finest grid that a column was recorded on; None if the series is not numbers."""
        return min((grid.precision for grid in self.candidates.source.grids), default=None)

    @property
    def names(self) -> tuple[str, ...]:
        """What each column is called."""
        return self.candidates.source.names

    @property
    def index(self) -> Any:
        """That of a Series or DataFrame; otherwise None."""
        return self.candidates.source.index

    @property
    def values(self) -> NDArray[Any]:
        """The series as floats, with NaN at gaps and far values; for symbols, their codes."""
        source = self.candidates.source
        if not source.grids:
            return source.data.values.ravel()
        columns = [
            grid.in_units(steps) for grid, steps in zip(source.grids, source.steps.T, strict=True)
        ]
        values = np.where(source.observed, np.column_stack(columns), np.nan)
        return values[:, 0] if len(columns) == 1 else values

    @property
    def kind(self) -> str:
        """What changes: "mean", "variance" (with the mean), "trend" or "symbols"."""
        return KINDS[self.candidates.cost(self.best_index)]

    @property
    def breaks(self) -> list[int]:
        """The first position of each segment after the first. Gaps count as positions."""
        breaks: list[int] = self.candidates.bounds(self.best_index)[1:-1].tolist()
        return breaks

    @property
    def break_times(self) -> list[Any]:
        """The index at each break, such as its date; without an index, the `breaks`."""
        return self.breaks if self.index is None else list(self.index[self.breaks])

    @property
    def break_table(self) -> "pandas.DataFrame":
        """A row for each break: its `position`, the `bits` that it saves, and a range for it.

        `bits` is what the values would cost more without it, before the break itself is paid for.
        It lies from `earliest` to `latest` with 95% probability, if its neighbours are right. With
        an index, `time`, `earliest_time` and `latest_time` are those positions' labels.
        """
        import pandas

        table = pandas.DataFrame({"position": np.array(self.breaks, int)} | self._evidence)
        if self.index is not None:
            for name in ("position", "earliest", "latest"):
                table[f"{name}_time".removeprefix("position_")] = self.index[table[name]]
        return table

    @property
    def outliers(self) -> list[int]:
        """The positions of the values that were set aside as outliers."""
        found = self.candidates.outliers(self.best_index)
        places: list[int] = np.union1d(found, self.candidates.source.far).tolist()
        return places

    @property
    def fitted(self) -> NDArray[np.float64] | None:
        """The segments' means or lines at each position; None unless the series is numbers."""
        return None if self.precision is None else self.candidates.fitted_values(self.best_index)

    def symbol_counts(self, bounds: NDArray[np.int64]) -> NDArray[np.float64]:
        """How often each of `best.estimates["symbols"]` occurs, in a row between two `bounds`."""
        if self.kind != "symbols" or not (symbols := self.candidates.source.symbols):
            raise ValueError(f"kind is {self.kind!r}: only 'symbols' has symbols to count")
        bounds, size = np.array(bounds, np.int64), symbols.indices.size
        if bounds.ndim != 1 or (np.diff(bounds, prepend=0, append=size) < 0).any():
            raise ValueError(f"bounds must be indices that rise within 0..{size}")
        return symbol_series(symbols.indices, symbols.alphabet.size).summaries(bounds)[:, 1:]

    def to_dict(self) -> dict[str, Any]:
        """The choice, its segments and each candidate's score, ready for JSON."""
        estimates = {name: _listed(each) for name, each in self.best.estimates.items()}
        facts = {"kind": self.kind, "kind_bits": dict(self.kind_bits), "precision": self.precision}
        evidence = {f"break_{name}": each.tolist() for name, each in self._evidence.items()}
        evidence["break_times"] = _listed(self.break_times)
        return super().to_dict() | facts | estimates | evidence | {"outliers": self.outliers}

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the series with its segments; for symbols, the commonest ones' shares."""
        from kcomplex.plots.segments import plot_segments

        return plot_segments(self, ax)

    @lazy
    def _evidence(self) -> dict[str, NDArray[Any]]:
        bounds = self.candidates.bounds(self.best_index)
        bits, ranges = np.zeros(bounds.size - 2), np.zeros((bounds.size - 2, 2), np.int64)
        for first in range(min(2, bits.size)):  # Every other break, so that no stretches overlap.
            stretches = np.column_stack([bounds[first:-2:2], bounds[first + 2 :: 2]])
            gains = self.candidates.cut_gains(self.best_index, stretches)
            for at in range(first, bits.size, 2):
                start, place, stop = bounds[at : at + 3].tolist()
                start, stop = min(start + 2, place), max(stop - 1, place + 1)
                shares = np.exp(gains[start:stop] - gains[start:stop].max()).cumsum()
                low, high = start + shares.searchsorted(np.array([_TAIL, 1 - _TAIL]) * shares[-1])
                bits[at], ranges[at] = (
                    gains[place] / math.log(2),
                    (min(low, place), max(high, place)),
                )
        return {"bits": bits, "earliest": ranges[:, 0], "latest": ranges[:, 1]}


def _listed(items: Any) -> list[Any]:
    if isinstance(items, np.ndarray):
        return list(items.tolist())
    return [each if isinstance(each, str | int | float) else str(each) for each in items]
