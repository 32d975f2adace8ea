"""`select_arma`: a seasonal ARIMA model of a series, or of each of many."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

from kcomplex.bounds.explanation import Subject
from kcomplex.data.reading import read_column
from kcomplex.data.recorded import record
from kcomplex.families.arma.additive_outliers import robust_mixture
from kcomplex.families.arma.burg import long_order
from kcomplex.families.arma.candidates import ArmaCandidates
from kcomplex.families.arma.mixture import ArmaMixture, Space, most_lags
from kcomplex.families.arma.process import MAX_PERIOD, check_order
from kcomplex.families.arma.result import ArmaSelection, ArmaSelections
from kcomplex.families.arma.search import Order
from kcomplex.families.arma.timeline import Timeline
from kcomplex.families.arma.two_part import GridSeries
from kcomplex.families.arma.working import ObservedSteps
from kcomplex.runtime.options import check_choice, check_count
from kcomplex.runtime.parallel import check_jobs, parallel_map
from kcomplex.runtime.progress import Progress, Tracker
from kcomplex.selection.criteria import CRITERIA

MAX_VALUES = 1 << 24
_USUAL_MIXED_LAGS = 5


def select_arma(
    series: object,
    max_p: int | None = None,
    max_q: int | None = None,
    *,
    period: int | None = None,
    differences: int | None = None,
    transform: bool = True,
    robust: bool = True,
    criterion: str = "mixture",
    precision: float | None = None,
    n_jobs: int | None = None,
    progress: Progress = False,
) -> Any:
    """Choose a seasonal ARIMA model of a series, and forecast it.

    Differences, drift, a season, a root or logarithm and outliers are chosen with the orders, by
    the length of a code for all the values. Missing values stay gaps, which the filter skips.

    Parameters
    ----------
    series : array, list or Series; or many, as a DataFrame, a dict or a list of them
        Up to 2**24 real values, evenly spaced in time. A date that an index leaves out is a gap.
    max_p, max_q : int, optional
        The most autoregressive and moving-average lags; `max_q=0` means autoregressions alone,
        in the seasonal part too. With both given, every pair is tried. By default mixed models go
        up to 5 lags in either part, and autoregressions up to 10 log10(n); beside seasonal lags,
        up to 2 or 3. Orders with p + q >= n / 2 are left out.
    period : int, optional
        The steps in a season, up to 512; 1 for none. By default those of a dated index are tried,
        and any that the values suggest. A season is kept only if it shortens the code.
    differences : {0, 1, 2}, optional
        The number of ordinary differences, if it is not to be chosen.
    transform : bool
        Whether to try the root and the logarithm of values that are not negative.
    robust : bool
        Whether additive outliers may be set aside; `outliers` lists them.
    criterion : str
        What chooses p and q, once the mixture has chosen the rest: "mixture", "two-part",
        "prequential", "cv", "aic", "aicc", "bic" or "rissanen".
    precision : float, optional
        The step that the values were recorded at; by default it is found from them.
    n_jobs : int, optional
        Workers for many series, and for the refits of "cv" and "prequential"; by default as
        `joblib.parallel_config` says, or else all cores. The result does not depend on it.
    progress : bool or callable
        True for a bar on standard error, or a function of (done, total).

    Returns
    -------
    ArmaSelection
        For a list of series, a list of them. For a frame of several columns or a dict, an
        `ArmaSelections`: a dict of them by name, whose `forecast` gives frames.

    Examples
    --------
    >>> import numpy as np
    >>> series = np.random.default_rng(0).normal(size=500)
    >>> for t in range(2, 500):
    ...     series[t] += 1.2 * series[t - 1] - 0.6 * series[t - 2]
    >>> result = select_arma(series)
    >>> result.best.order, result.differences, result.period
    ((2, 0), 0, 1)
    >>> result.forecast(3).shape
    (3,)
    """
    check_choice("criterion", criterion, [name for name in CRITERIA if name != "nml"])
    check_jobs(n_jobs)
    if isinstance(transform, str):
        raise TypeError(f"transform is {transform!r}: give True to have one chosen, or False")
    if period is not None and not check_count("period", period, most=MAX_PERIOD):
        raise ValueError("period is 0: give the steps in a season, or 1 for none")
    if differences is not None:
        check_count("differences", differences, most=2)
    options = max_p, max_q, period, differences, transform, robust, criterion, precision, n_jobs
    select, many = _Selector(*options), _many(series)
    if many is None:
        with Tracker(progress, 1, "Fitting orders") as tracker, tracker.portion(1):
            return select(("series", series))
    tasks = [(f"series {name!r}", each) for name, each in many.items()]
    with Tracker(progress, len(tasks), "Fitting series") as tracker:
        found = list(parallel_map(select, tasks, n_jobs=n_jobs, tracker=tracker))
    return (
        found if isinstance(series, list | tuple) else ArmaSelections(zip(many, found, strict=True))
    )


@dataclass(frozen=True)
class _Selector:
    """The call's options, ready for one named series after another."""

    max_p: int | None
    max_q: int | None
    period: int | None
    differences: int | None
    transform: bool
    robust: bool
    criterion: str
    precision: float | None
    n_jobs: int | None

    def __call__(self, task: tuple[str, object]) -> ArmaSelection:
        label, series = task
        column, calendar = read_column(series, label).require("amount"), None
        if len(column) > MAX_VALUES:
            raise ValueError(f"{label} has {len(column):,} values: take at most {MAX_VALUES:,}")
        if column.index is not None:
            from kcomplex.families.arma.dates import calendar_of

            calendar = calendar_of(column.index, label)
        recorded = record(column, self.precision, label)
        data, grid, steps, seen = recorded.data, recorded.grid, recorded.steps, recorded.observed
        present = calendar.present if calendar else None
        timeline = Timeline(steps.size, None if seen.all() else seen, present)
        observed = ObservedSteps(timeline.values_of(steps), timeline.times)
        count, differences = observed.steps.size, self.differences
        if differences is not None and differences >= count:
            raise ValueError(f"{label} has {count} values, too few for differences={differences}")
        space = Space(
            _orders(count, self.max_p, self.max_q),
            None not in (self.max_p, self.max_q),
            self.period and int(self.period),
            tuple(calendar.periods) if calendar else (),
            (0, 1, 2) if differences is None else (int(differences),),
            bool(self.transform) and not grid.origin,
        )
        search = (robust_mixture if self.robust else ArmaMixture)(observed, space)
        whole = GridSeries(data.form, grid, timeline, search.observed)
        candidates = ArmaCandidates(Subject(data), whole, search, self.criterion, self.n_jobs)
        return ArmaSelection(candidates, self.criterion, recorded.far, calendar, column.name)


def _many(series: Any) -> Mapping[Hashable, Any] | None:
    """Each series by its name or place, if there are several."""
    if isinstance(series, Mapping):
        return series
    if isinstance(series, list | tuple):
        nested = all(hasattr(each, "__len__") and getattr(each, "ndim", 1) for each in series)
        nested = nested and any(len(each) > 1 and not isinstance(each, str) for each in series)
        return dict(enumerate(series)) if nested else None
    names = list(getattr(series, "column_names", getattr(series, "columns", ())))
    if len(set(names)) < len(names):
        raise ValueError("series has two columns of one name: rename one")
    return {name: series[name] for name in names} if len(names) > 1 else None


def _orders(count: int, max_p: int | None, max_q: int | None) -> list[Order]:
    """The orders to try, those with the fewest lags first."""
    most, usual = most_lags(count), long_order(count)
    pure_p = min(usual if max_p is None else check_count("max_p", max_p), most)
    mixed_q = min(_USUAL_MIXED_LAGS, usual) if max_q is None else check_count("max_q", max_q)
    mixed_p = pure_p if max_p is not None and max_q is not None else min(pure_p, _USUAL_MIXED_LAGS)
    mixed_q = min(mixed_q, most)
    check_order(pure_p, 0)
    check_order(mixed_p, mixed_q)
    orders = [(p, 0) for p in range(pure_p + 1)]
    orders += [(p, q) for p in range(mixed_p + 1) for q in range(1, mixed_q + 1) if p + q <= most]
    return sorted(orders, key=lambda order: (sum(order), order[1]))
