"""`select_histogram`: how many bins, and where."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.bounds.explanation import Subject
from kcomplex.data.column import Column
from kcomplex.data.grid import Grid
from kcomplex.data.reading import read_column
from kcomplex.data.recorded import Recorded, record
from kcomplex.data.value import Data
from kcomplex.data.variables import Variable
from kcomplex.families.histogram.axis import MAX_CELLS
from kcomplex.families.histogram.family import histogram_fit
from kcomplex.families.histogram.jumps import sharpened
from kcomplex.families.histogram.lengths import Binning, jeffreys_bits, mixture_bits
from kcomplex.families.histogram.search import MAX_BINS, irregular_binnings, regular_binnings
from kcomplex.families.histogram.tally import Tally, tally_steps
from kcomplex.model.model import Fit
from kcomplex.runtime.lazy import lazy
from kcomplex.runtime.options import check_choice, check_count
from kcomplex.runtime.progress import Progress, Tracker
from kcomplex.selection.criteria import CRITERIA, Candidates, Likelihoods, multinomial_regret
from kcomplex.selection.result import Selection

if TYPE_CHECKING:
    from matplotlib.axes import Axes

KINDS = ("regular", "irregular")
_FOLDS = 5
_REGULAR_REACH = 3  # Regular bins get this many times the irregular ones' number to prove better.


class HistogramCandidates(Candidates):
    """Histograms of one kind, one for each number of bins."""

    slow = ("cv",)

    def __init__(
        self, data: Data, tally: Tally, kind: str, binnings: list[Binning], times: Variable | None
    ) -> None:
        self.times = times
        self.subject, self.tally, self.kind, self.binnings = Subject(data), tally, kind, binnings
        self.sizes = np.array([each.counts.size for each in binnings])
        self.names = [("histogram", size) for size in self.sizes.tolist()]

    def fit(self, index: int) -> Fit:
        return histogram_fit(
            self.subject.data.form, self.tally.axis, self.placed(index), self.times
        )

    def placed(self, index: int) -> Binning:
        """A candidate's bins as they are reported."""
        return sharpened(self.tally, self.binnings[index])

    def likelihoods(self) -> Likelihoods:
        axis = self.tally.axis
        cell_bits = self.tally.total * math.log2(axis.stride * axis.grid.precision)
        free = (self.sizes - 1.0) * (1 if self.kind == "regular" else 2)  # Masses, and edges.
        return Likelihoods(self._fitted_bits() + cell_bits, free)

    def mixture(self) -> NDArray[np.float64]:
        return mixture_bits(self.binnings)

    def nml(self) -> NDArray[np.float64]:
        regrets = [multinomial_regret(self.tally.total, size) for size in self.sizes.tolist()]
        return self._fitted_bits() + regrets + [each.edge_bits for each in self.binnings]

    def prequential(self) -> NDArray[np.float64]:
        # Krichevsky and Trofimov's predictions multiply to this, in any order.
        return jeffreys_bits(self.binnings)

    def cv(self) -> NDArray[np.float64]:
        """Leave-one-out for regular bins. Irregular ones are found anew in each of five folds."""
        tally = self.tally
        if tally.total < _FOLDS:
            return self._undefined()
        if self.kind == "regular":
            return np.array([_held_out_bits(each, each.counts, 1) for each in self.binnings])
        shares = np.full(_FOLDS, 1 / _FOLDS)
        counts, sizes = np.diff(tally.below), self.sizes.tolist()
        bits = np.zeros(len(sizes))
        for held in np.random.default_rng(0).multinomial(counts, shares).T:
            if held.sum() == tally.total:
                return self._undefined()
            test, found = tally.thinned(held), dict.fromkeys(sizes, math.nan)
            for each in irregular_binnings(tally.thinned(counts - held), sizes):
                found[each.counts.size] = _held_out_bits(
                    each, np.diff(test.count_below(each.edges))
                )
            bits += list(found.values())
        return bits

    def _fitted_bits(self) -> NDArray[np.float64]:
        total = float(self.tally.total)
        return np.array(
            [
                counts @ np.log2(total * np.diff(edges) / np.maximum(counts, 1))
                for edges, counts, _, _ in self.binnings
            ]
        )


def _held_out_bits(binning: Binning, tested: NDArray[np.int64], left_out: int = 0) -> float:
    weights = np.maximum(binning.counts - left_out, 0) + 0.5
    whole = binning.counts.sum() - left_out + weights.size / 2
    return float(tested @ np.log2(whole * np.diff(binning.edges) / weights))


@dataclass(frozen=True, eq=False, repr=False)
class HistogramSelection(Selection[HistogramCandidates]):
    """Histograms, ranked. `best.order` is the number of bins.

    Attributes
    ----------
    kind_bits : dict
        For each kind that was tried, the length of its best histogram's mixture code.
    column, recorded
        The values as they were given, and on their grid.
    """

    kind_bits: dict[str, float]
    column: Column
    recorded: Recorded

    @property
    def name(self) -> str:
        """What the values are called in the plot."""
        return self.column.name if isinstance(self.column.name, str) else "value"

    @property
    def values(self) -> NDArray[Any]:
        """The values that are in the bins. Dates that had a zone are in UTC."""
        regular = self.recorded.data.values
        return (
            regular if self.candidates.times is None else regular.astype(self.column.values.dtype)
        )

    @property
    def outliers(self) -> list[int]:
        """The positions of values that are in no bin: infinite, or far out as a filler is."""
        return list(np.flatnonzero(self.recorded.far).tolist())

    @property
    def missing(self) -> int:
        """How many values are missing, and so in no bin."""
        return int(np.count_nonzero(self.column.missing))

    @property
    def kind(self) -> str:
        """Whether the bins are "regular" or "irregular"."""
        return self.candidates.kind

    @property
    def precision(self) -> float:
        """The distance between values that could have been recorded; for times, in their unit."""
        axis = self.candidates.tally.axis
        return Grid(axis.grid.digits * axis.stride, axis.grid.exponent).precision

    @property
    def edges(self) -> Any:
        """The bins' edges, rising: floats, dates or durations. No value lies on one."""
        return self.candidates.tally.axis.positions(self._bins.edges, self.candidates.times)

    @property
    def counts(self) -> NDArray[np.int64]:
        """The number of values in each bin."""
        return self._bins.counts.copy()

    @property
    def density(self) -> NDArray[np.float64]:
        """Each bin's share of the values over its width, as `numpy.histogram` has it.

        For dates and durations it is the share a day.
        """
        tally = self.candidates.tally
        return (
            self.counts / tally.total / tally.axis.widths(self._bins.edges, self.candidates.times)
        )

    def to_dict(self) -> dict[str, Any]:
        """The choice, its bins and each candidate's score, ready for JSON."""
        arrays = {name: getattr(self, name).tolist() for name in ("counts", "density")}
        edges = self.edges if self.candidates.times is None else self.edges.astype(str)
        arrays = {
            "edges": edges.tolist(),
            **arrays,
            "outliers": self.outliers,
            "missing": self.missing,
        }
        facts = {"kind": self.kind, "kind_bits": dict(self.kind_bits), "precision": self.precision}
        return super().to_dict() | facts | arrays

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the histogram, above a mark for each of up to 500 values."""
        from kcomplex.plots.histograms import plot_histogram

        return plot_histogram(self, ax)

    @lazy
    def _bins(self) -> Binning:
        return self.candidates.placed(self.best_index)


def select_histogram(
    values: object,
    *,
    kind: str | None = None,
    max_bins: int | None = None,
    criterion: str = "mixture",
    precision: float | None = None,
    progress: Progress = False,
) -> HistogramSelection:
    """Choose the bins of a histogram by the length of the code that it gives the values.

    Parameters
    ----------
    values : array, list or Series
        Up to 2**26 numbers, dates or durations, in one row or column. Missing values, and any that
        lie a million times further out than the rest, are paid for apart from the bins.
    kind : {"regular", "irregular"}, optional
        Bins of one width, or of any. By default the kind with the shorter mixture code.
    max_bins : int, optional
        The most bins to allow.
    criterion : str
        What ranks the histograms of that kind: a column of the result's `table`.
    precision : float, optional
        What the values are rounded to first. By default it is found from their digits.
    progress : bool or callable
        A bar on standard error, or a function of (done, total).

    Examples
    --------
    >>> values = [*range(100), *range(40, 50), *range(40, 50), *range(40, 50)] * 5
    >>> found = select_histogram(values)
    >>> found.edges.tolist(), found.counts.tolist()
    ([-0.5, 39.5, 49.5, 99.5], [200, 200, 250])
    """
    check_choice("criterion", criterion, CRITERIA)
    if kind is not None:
        check_choice("kind", kind, KINDS)
    most = MAX_BINS if max_bins is None else check_count("max_bins", max_bins, 1)
    column = read_column(values, "values")
    found: dict[str, list[Binning]] = {}
    with Tracker(progress, 2, "Binning") as tracker:
        with tracker.portion(1):
            # Half of the cells are left as room beyond the first and last values.
            recorded = record(column, precision, drop=True, most_steps=MAX_CELLS // 2)
            tally = tally_steps(recorded.steps, recorded.grid, strided=precision is None)
        if tally is None:
            raise ValueError(f"precision {precision} is too fine for the values' range: give more")
        with tracker.portion(1):
            if kind != "regular":
                found["irregular"] = irregular_binnings(tally, most=most)
                most = min(most, _REGULAR_REACH * found["irregular"][-1].counts.size)
            if kind != "irregular":
                found = {"regular": regular_binnings(tally, min(most, tally.total))} | found
    kind_bits = {each: float(mixture_bits(binnings).min()) for each, binnings in found.items()}
    kind = min(kind_bits, key=kind_bits.__getitem__)
    times = Variable.of(column) if column.kind == "time" else None
    candidates = HistogramCandidates(recorded.data, tally, kind, found[kind], times)
    return HistogramSelection(candidates, criterion, kind_bits, column, recorded)
