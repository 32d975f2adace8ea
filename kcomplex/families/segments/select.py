"""`select_segments`: where a series changes, and how."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.grid import Grid, rounded
from kcomplex.data.symbols import Symbols, as_symbols
from kcomplex.data.value import Data
from kcomplex.data.variable import as_numbers, as_variable
from kcomplex.families.segments.candidates import SegmentCandidates
from kcomplex.families.segments.family import MAX_SYMBOLS, NUMBER_COSTS, problems
from kcomplex.families.segments.fitting import fitted_shape, number_fit, symbol_fit
from kcomplex.families.segments.models import KINDS, shape_means
from kcomplex.families.segments.refine import Problem
from kcomplex.families.segments.search import PartitionPath, segmented
from kcomplex.families.segments.series import number_series, symbol_series
from kcomplex.families.symbols.alphabet import spell
from kcomplex.model.model import Fit
from kcomplex.numerics.partitions.costs import Cost
from kcomplex.runtime.options import check_choice, check_count
from kcomplex.runtime.progress import Progress, Tracker
from kcomplex.selection.criteria import CRITERIA
from kcomplex.selection.result import Selection

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FEW_VALUES = 16  # Numbers with no more distinct values than this may be symbols,
_LEAST_REPEATS = 4  # if each occurs this often on average.
_LONG_RUN = 4


@dataclass(frozen=True, eq=False, repr=False)
class SegmentSelection(Selection[SegmentCandidates]):
    """Partitions of a series, ranked. `best.order` is the number of segments.

    Attributes
    ----------
    kind_bits : dict
        For each kind of change that was tried, the shortest mixture code that was found.
    precision : float or None
        The grid that numbers were rounded to; None if the series was not read as numbers.
    name : str
        What the values are called in the plot.
    index : pandas.Index or None
        That of a Series or DataFrame, for the plot's horizontal axis.
    """

    kind_bits: dict[str, float]
    precision: float | None
    name: str
    index: Any

    @property
    def values(self) -> NDArray[Any]:
        """The series; for text or bytes, its codes."""
        return self.candidates.subject.data.values.ravel()

    @property
    def kind(self) -> str:
        """What changes: "mean", "variance" (with the mean), "trend" or "symbols"."""
        return KINDS[self.candidates.path.problem.cost]

    @property
    def breaks(self) -> list[int]:
        """The first index of each segment after the first."""
        breaks: list[int] = self.candidates.path.bounds[self.best_index][1:-1].tolist()
        return breaks

    @property
    def outliers(self) -> list[int]:
        """The indices of the values that were set aside as outliers."""
        places: list[int] = self.candidates.path.problem.series.outliers.tolist()
        return places

    @property
    def fitted(self) -> NDArray[np.float64] | None:
        """The segments' means or lines at each index; None unless the series is numbers."""
        path, data = self.candidates.path, self.candidates.subject.data
        bounds = path.bounds[self.best_index]
        if self.precision is None:
            return None
        if self.kind == "symbols":
            sums = np.add.reduceat(data.values.ravel().astype(np.float64), bounds[:-1])
            return np.repeat(sums / np.diff(bounds), np.diff(bounds))
        return shape_means(fitted_shape(path, self.best_index), bounds) * self.precision

    def symbol_counts(self, bounds: NDArray[np.int64]) -> NDArray[np.float64]:
        """How often each of `best.estimates["symbols"]` occurs, in a row between two `bounds`."""
        if self.kind != "symbols":
            raise ValueError(f"kind is {self.kind!r}: only 'symbols' has symbols to count")
        series, bounds = self.candidates.path.problem.series, np.array(bounds, np.int64)
        if bounds.ndim != 1 or (np.diff(bounds, prepend=0, append=series.size) < 0).any():
            raise ValueError(f"bounds must be indices that rise within 0..{series.size}")
        return series.summaries(bounds)[:, 1:]

    def to_dict(self) -> dict[str, Any]:
        """The choice, its segments and each candidate's score, ready for JSON."""
        estimates = {name: _listed(each) for name, each in self.best.estimates.items()}
        facts = {"kind": self.kind, "kind_bits": dict(self.kind_bits), "precision": self.precision}
        return super().to_dict() | facts | estimates | {"outliers": self.outliers}

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the series with its segments; for symbols, the commonest ones' shares."""
        from kcomplex.plots.segments import plot_segments

        return plot_segments(self, ax)


def _listed(items: Any) -> list[Any]:
    if isinstance(items, np.ndarray):
        return list(items.tolist())
    return [each if isinstance(each, str | int | float) else str(each) for each in items]


def select_segments(
    series: object,
    *,
    kind: str | None = None,
    min_length: int | None = None,
    max_segments: int | None = None,
    robust: bool = True,
    criterion: str = "mixture",
    precision: float | None = None,
    progress: Progress = False,
) -> SegmentSelection:
    """Find where a series changes, with no penalty to tune and no noise level to know.

    Parameters
    ----------
    series : array, list, Series, str, bytes or Path
        Up to 2**26 finite numbers, or symbols of up to 1,024 kinds.
    kind : {"mean", "variance", "trend", "symbols"}, optional
        What each segment has of its own: a mean; a mean and a variance; a line; or frequencies of
        symbols. By default the kind with the shortest mixture code.
    min_length : int, optional
        The fewest values in a segment. By default 2, but 3 for trends and 5 for variances.
    max_segments : int, optional
        The most segments to allow.
    robust : bool
        Whether outliers may be set aside, if that is shorter than giving them segments.
    criterion : str
        What ranks the partitions of that kind: a column of the result's `table`.
    precision : float, optional
        What numbers are rounded to first. By default it is found from their digits.
    progress : bool or callable
        A bar on standard error, or a function of (done, total).

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=300)
    >>> found = select_segments(noise + np.repeat([0, 5, 1], 100))
    >>> found.kind, found.breaks
    ('mean', [100, 200])
    """
    check_choice("criterion", criterion, CRITERIA)
    if kind is not None:
        check_choice("kind", kind, KINDS.values())
    data, name = as_variable(series, "series")
    size, dtype = data.form.size, data.form.dtype
    # Quantities that seldom repeat would, as unrelated symbols, break anywhere.
    if kind is None and dtype.kind in "Mmc" and as_symbols(data, _FEW_VALUES) is None:
        raise TypeError(
            f"series has the dtype {dtype}: give real numbers, such as durations in seconds,"
            " or pass kind='symbols' if the values are only labels"
        )
    least = None if min_length is None else check_count("min_length", min_length, 1)
    if least is not None and least > size:
        raise ValueError(f"min_length is {least:,}, and series has only {size:,} values: give less")
    most = None if max_segments is None else check_count("max_segments", max_segments, 1)
    grid, steps, found = Grid(1, 0), np.zeros(0, np.int64), list[Problem]()
    numbers = kind != "symbols" and (kind is not None or data.form.is_numeric)
    if numbers or precision is not None:
        data, grid = rounded(as_numbers(data, "series"), precision, "series")
    symbols = _symbols(data, only=not numbers) if kind in (None, "symbols") else None
    if numbers and not (symbols and symbols.alphabet.size == 2):  # No noise fits a coin as well.
        steps = grid.steps(data.values).ravel()
        costs = tuple(cost for cost in NUMBER_COSTS if kind in (None, KINDS[cost]))
        found += problems(number_series(steps), costs, least, robust)
    if symbols:
        spelled = symbol_series(symbols.indices, symbols.alphabet.size)
        found += problems(spelled, (Cost.SYMBOLS,), least, False)
    with Tracker(progress, 1, "Segmenting") as tracker, tracker.portion(1):
        path, shortest = segmented(found, most=most)
    fit = functools.partial(_fit, path, data, grid, steps, symbols)
    numeric = path.problem.cost is not Cost.SYMBOLS
    resolution = path.problem.series.unit * grid.precision if numeric else 1.0
    index = getattr(series, "index", None)
    return SegmentSelection(
        SegmentCandidates(data, path, fit, resolution),
        criterion,
        {KINDS[cost]: bits for cost, bits in shortest.items()},
        grid.precision if numbers else precision,
        name,
        None if callable(index) else index,
    )


def _symbols(data: Data, only: bool) -> Symbols | None:
    """The data as symbols; for numbers that might be, None unless they look it."""
    if not only:
        symbols = as_symbols(data, min(_FEW_VALUES, data.form.size // _LEAST_REPEATS))
        if symbols is None:
            return None
        # Values that come in a few runs, or only in long ones, are better told as levels.
        runs = np.diff(np.flatnonzero(np.diff(symbols.indices, prepend=-1, append=-1)))
        return symbols if runs.size > 2 * symbols.alphabet.size and runs.min() < _LONG_RUN else None
    if (symbols := as_symbols(data, MAX_SYMBOLS)) is None:
        raise ValueError(
            f"series has more than {MAX_SYMBOLS:,} kinds of symbol: merge the rare ones into one"
        )
    return symbols


def _fit(
    path: PartitionPath,
    data: Data,
    grid: Grid,
    steps: NDArray[np.int64],
    symbols: Symbols | None,
    index: int,
) -> Fit:
    if symbols and path.problem.cost is Cost.SYMBOLS:
        return symbol_fit(path, index, spell(data.form, symbols))
    return number_fit(path, index, data.form, grid, steps)
