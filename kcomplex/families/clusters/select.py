"""`select_clusters`: how many clusters a table's rows fall into, and of what shape."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.bounds.explanation import Subject
from kcomplex.data.aliases import Floats
from kcomplex.data.frame import Frame, read_frame
from kcomplex.data.tables import RecordedColumns, record_columns
from kcomplex.families.clusters.em import EQUAL, OWN
from kcomplex.families.clusters.fitting import MixtureFit
from kcomplex.families.clusters.model import ClusterModel
from kcomplex.families.clusters.reading import unmarked
from kcomplex.families.clusters.search import MOST_CLUSTERS, find_mixtures
from kcomplex.families.table.layout import MAX_COLUMNS, TableLayout
from kcomplex.model.model import Fit, measured
from kcomplex.runtime.lazy import lazy
from kcomplex.runtime.options import check_choice, check_count
from kcomplex.runtime.progress import Progress, Tracker
from kcomplex.selection.criteria import CRITERIA, PENALISED, Candidates, Likelihoods, penalised
from kcomplex.selection.result import Selection

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes


class ClusterCandidates(Candidates):
    """Mixtures, named by the shape of their covariances and their number of components."""

    slow = ("two-part", "prequential", "cv")

    def __init__(
        self, recorded: RecordedColumns, layout: TableLayout, most: int, seed: int
    ) -> None:
        self.recorded, self.layout, self.subject = recorded, layout, Subject(recorded.data)
        self.steps = layout.steps(recorded.data)
        self.mixtures, self.order = find_mixtures(layout, self.steps, most, seed)
        self.names = [(fit.shape.name, fit.count) for fit in self.mixtures]

    @lazy
    def used(self) -> NDArray[np.bool_]:
        """By row and column, the values that are neither gaps, nor far out, nor marks of gaps."""
        return unmarked(self.layout, self.steps).observed

    def fit(self, index: int) -> Fit:
        model = ClusterModel.of(self.mixtures[index], self.layout, self.steps)
        return measured(model, self.subject.data)

    def mixture(self) -> Floats:
        return np.array([fit.bits for fit in self.mixtures])

    def likelihoods(self) -> Likelihoods:
        layout, grids = self.layout, self.recorded.grids
        cell_bits = sum(
            self.used[:, at].sum() * math.log2(layout.strides[at] * grids[at].precision)
            for at in self.mixtures[0].table.kinds.amounts
        )
        bits = np.array([fit.fitted_bits for fit in self.mixtures]) + cell_bits
        return Likelihoods(bits, np.array([_parameters(fit) for fit in self.mixtures], float))

    def scores(self, criterion: str) -> Floats:
        if criterion in PENALISED:  # An observation is a row, and not a cell.
            return penalised(criterion, self.likelihoods(), len(self.steps))
        return super().scores(criterion)


def _parameters(fit: MixtureFit) -> int:
    (count, size, width), seen = fit.parts.factors.shape, fit.table.seen
    free, freedom = size * (width + 1) // 2, fit.shape.freedom
    free = count * free if freedom == OWN else free + (count - 1) * (freedom != EQUAL)
    free += sum(bool(warp.power) for warp in fit.table.warps) + bool(fit.tails)
    return int(free + count * (1 + size + seen.shares.size - seen.labels.shape[1]) - 1)


@dataclass(frozen=True, eq=False, repr=False)
class ClusterSelection(Selection[ClusterCandidates]):
    """Mixtures, ranked. `best.order` is the number of clusters, which are numbered by size."""

    @property
    def data(self) -> Frame:
        """The table that was clustered."""
        return self.candidates.recorded.frame

    @property
    def covariance(self) -> str:
        """The shape of the clusters' covariances, which is their family in `table`."""
        return self._mixture.shape.name

    @lazy
    def probabilities(self) -> Floats:
        """For each row, the chance that it belongs to each cluster."""
        return self._shares[:, self._ranks]

    @lazy
    def labels(self) -> NDArray[np.intp]:
        """Each row's likeliest cluster, from 0."""
        return np.asarray(self.probabilities.argmax(axis=1))

    @property
    def sizes(self) -> NDArray[np.intp]:
        """The number of rows with each label."""
        return np.bincount(self.labels, minlength=self._mixture.count)

    @property
    def centres(self) -> "pandas.DataFrame":
        """A row for each cluster: the median of each amount or date, and the commonest label."""
        import pandas

        frame, columns = self.data, []
        for variable, numbers in zip(frame.variables, frame.numbers.T, strict=True):
            known, usual = np.isfinite(numbers), np.full(self._mixture.count, np.nan)
            for k in np.unique(self.labels[known]):
                own = numbers[known & (self.labels == k)]
                labelled = variable.kind == "category"
                usual[k] = np.bincount(own.astype(int)).argmax() if labelled else np.median(own)
            found = np.flatnonzero(~np.isnan(usual))
            columns.append(pandas.Series(variable.values(usual[found]), found))
        centres = pandas.concat(columns, axis=1, keys=frame.labels(range(len(columns))))
        return centres.reindex(pandas.RangeIndex(self._mixture.count, name="cluster"))

    def predict_proba(self, X: object) -> Floats:
        """`probabilities` for new rows. A gap, or a label that is new, tells nothing."""
        numbers, fit = read_frame(X).numbers_for(self.data.variables), self._mixture
        steps = np.column_stack([self._steps(at, own) for at, own in enumerate(numbers.T)])
        return fit.applied(fit.table.at(steps).seen)[0][:, self._ranks]

    def predict(self, X: object) -> NDArray[np.intp]:
        """The likeliest cluster of each new row."""
        return np.asarray(self.predict_proba(X).argmax(axis=1))

    def to_dict(self) -> dict[str, Any]:
        """The choice, each row's label and each candidate's score, ready for JSON."""
        facts = {"sizes": self.sizes.tolist(), "labels": self.labels.tolist()}
        return super().to_dict() | {"covariance": self.covariance} | facts

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the rows by cluster, on the two columns that tell the clusters apart best."""
        from kcomplex.plots.clusters import plot_clusters

        return plot_clusters(self, ax)

    @property
    def _mixture(self) -> MixtureFit:
        return self.candidates.mixtures[self.best_index]

    @lazy
    def _shares(self) -> Floats:
        fit = self._mixture
        return np.asarray(fit.applied(fit.table.seen)[0][self.candidates.order.argsort(), :-1])

    @lazy
    def _ranks(self) -> NDArray[np.intp]:
        fit = self._mixture
        sizes = np.bincount(self._shares.argmax(axis=1), minlength=fit.count)
        return np.lexsort((-fit.parts.weights, -sizes))

    def _steps(self, at: int, numbers: Floats) -> Floats:
        """New numbers as steps, by how the fitted ones became theirs."""
        observed, table = self.candidates.used[:, at], self._mixture.table
        markers = self.data.numbers[self.candidates.layout.observed[:, at] & ~observed, at]
        numbers = np.where(np.isin(numbers, markers), np.nan, numbers)
        known, firsts = np.unique(self.data.numbers[observed, at], return_index=True)
        steps = self.candidates.steps[observed, at][firsts].astype(np.float64)
        if known.size < 2:
            return np.full(numbers.size, np.nan)
        if self.candidates.layout.holds_labels(at):
            places = known.searchsorted(numbers).clip(max=known.size - 1)
            same = (known[places] == numbers) | (np.isnan(known[places]) & np.isnan(numbers))
            return np.where(same, steps[places], np.nan)
        found = steps[0] + (numbers - known[0]) / (known[-1] - known[0]) * (steps[-1] - steps[0])
        found[np.isinf(numbers)] = np.nan
        if at not in table.kinds.amounts:
            return np.asarray(np.rint(found))
        if table.warps[table.kinds.amounts.index(at)].power:  # A warp may end just past the data.
            return np.asarray(found.clip(steps[0], steps[-1]))
        return np.asarray(found.clip(-1e30, 1e30))


def select_clusters(
    X: object,
    *,
    max_clusters: int | None = None,
    criterion: str = "mixture",
    precision: float | None = None,
    seed: int = 0,
    progress: Progress = False,
) -> ClusterSelection:
    """Choose the number and shape of a table's clusters by the length of the code that they give.

    The code length also chooses heavy tails, and a root or logarithm of each column, so that skew
    and outliers are not taken for clusters. The columns' units and order do not matter, nor does
    the order of the rows.

    Parameters
    ----------
    X : array or DataFrame of shape (n, p)
        Numbers, dates and labels, with any gaps, in up to 4,096 columns. Correlations are looked
        for among up to 128.
    max_clusters : int, optional
        The most clusters to allow; never over 64.
    criterion : str
        "mixture", "two-part", "aic", "aicc", "bic" or "rissanen". It ranks the mixtures that a
        search by the first has found.
    precision : float, optional
        What floats are rounded to first. By default each column's is found from its digits.
    seed : int
        For the search's random starts.
    progress : bool or callable
        A bar on standard error, or a function of (done, total).

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = np.vstack([rng.normal(size=(100, 2)), rng.normal(6, size=(50, 2))])
    >>> found = select_clusters(X)
    >>> found.best.order, found.sizes.tolist(), found.predict([[5.5, 7.0]]).tolist()
    (2, [100, 50], [1])
    """
    check_choice("criterion", criterion, CRITERIA)
    most = MOST_CLUSTERS if max_clusters is None else check_count("max_clusters", max_clusters, 1)
    rows, width = read_frame(X).shape
    if rows < 2 or not 0 < width <= MAX_COLUMNS:
        raise ValueError(
            f"X has {rows:,} rows of {width:,} columns: give at least 2 rows, of 1 to"
            f" {MAX_COLUMNS:,} columns"
        )
    with Tracker(progress, 1, "Clustering") as tracker, tracker.portion(1):
        recorded = record_columns(X, precision)
        if (layout := TableLayout.of(recorded.data, recorded.frame)) is None:
            raise ValueError("X has integers that span over 2**58 steps: give them as floats")
        candidates = ClusterCandidates(
            recorded, layout, min(most, MOST_CLUSTERS), check_count("seed", seed)
        )
    return ClusterSelection(candidates, criterion)
