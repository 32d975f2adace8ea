"""A series as the fits see it: transformed, differenced and scaled, with NaN for its gaps."""

import copy
import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.aliases import Floats
from kcomplex.families.arma.kalman import FilterSetup, differencing, step_work
from kcomplex.families.arma.likelihood import FitSample
from kcomplex.families.arma.process import Orders
from kcomplex.families.arma.scoring import Solution, evaluate, fit_mode
from kcomplex.families.arma.specification import Specification, prior_of
from kcomplex.model.transforms import Transform
from kcomplex.runtime.lazy import lazy

NO_PLACES = np.zeros(0, np.intp)
_LEAST_NOISE_STEPS = 1 / 32  # Fits closer than this to the recorded values all count as exact,
_LEAST_NOISE_SHARE = 1e-8  # as do those within this share of the series' own spread.
# Without a settled filter each parameter costs a pass, so a fit takes only the last values, as many
# as this much work a pass allows. The whole series then judges what it found.
_PASS_WORK = 1 << 19
_LEAST_SEASONS = 6


@dataclass(frozen=True, eq=False)
class ObservedSteps:
    """Values in steps of their grid, and when they were seen."""

    steps: NDArray[np.int64]
    times: NDArray[np.intp] | None = None  # Rising from 0; None if there is no gap.
    outliers: NDArray[np.intp] = field(default_factory=NO_PLACES.copy)  # Among `steps`.
    _working: dict[tuple[object, ...], "WorkingSeries"] = field(default_factory=dict, repr=False)

    @lazy
    def kept(self) -> NDArray[np.int64]:
        """The steps that are not outliers."""
        return np.delete(self.steps, self.outliers) if self.outliers.size else self.steps

    @property
    def length(self) -> int:
        """The number of times from the first value to the last."""
        return self.steps.size if self.times is None else int(self.times[-1]) + 1

    def times_of(self, places: NDArray[np.intp]) -> NDArray[np.intp]:
        """When these of the steps were seen."""
        return places if self.times is None else self.times[places]

    def in_time(self, values: Floats) -> Floats:
        """One value for each step, laid out in time. Gaps and outliers are NaN."""
        if self.times is None and not self.outliers.size:
            return values
        spaced = np.full(self.length, np.nan)
        spaced[slice(None) if self.times is None else self.times] = values
        spaced[self.times_of(self.outliers)] = np.nan
        return spaced

    def working(self, specification: Specification) -> "WorkingSeries":
        """The series with this transform and these differences, made once."""
        transform, differences, seasonal, orders = specification
        key = transform, differences, seasonal, orders.period if seasonal else 1
        if key not in self._working:
            self._working[key] = WorkingSeries(self, transform, differencing(*key[1:]))
        return self._working[key]


class WorkingSeries:
    """Values on the transform's scale are `origin + spread * values`.

    Attributes
    ----------
    values, setup
        What a filter takes, to predict the series itself.
    exact : FitSample
        The same for a fit. Where there is no gap it holds the differences, which is quicker.
    imputed : FitSample
        The differences with their gaps filled in crudely, for a first search.
    nats : float
        What turns a solution's `nats` into those of all the kept steps.
    """

    def __init__(self, observed: ObservedSteps, transform: Transform, weights: Floats) -> None:
        self.transform, self.differenced, used_up = transform, bool(weights.size), weights.size
        kept, first = observed.kept, 0 if transform.power else int(observed.kept[0])
        values = observed.in_time(transform.held(observed.steps - first))
        gappy = kept.size < values.size
        present = values[~np.isnan(values)] if gappy else values
        centre, deviation = float(present.mean()), float(present.std()) or 1.0
        level = float(present[0]) if used_up else centre
        values = values - level
        differences = values[used_up:].copy()
        for lag in np.flatnonzero(weights).tolist():
            differences -= weights[lag] * values[used_up - 1 - lag : values.size - 1 - lag]
        known = differences[~np.isnan(differences)] if gappy else differences
        early = np.diff(present[: 2 * used_up + 1])
        start_scale = max(_root_mean_square(early), 0.5) if used_up else 0.0
        spread = _root_mean_square(known) if known.size else start_scale
        self.origin, self.spread, self.start_scale = first + level, spread or 1.0, start_scale
        self.values, gaps = values / self.spread, values.size - kept.size
        self.setup = FilterSetup(weights, (start_scale / self.spread) ** 2 or 1.0, gaps)

        head = np.flatnonzero(~np.isnan(values[:used_up]))
        least = max(_LEAST_NOISE_STEPS / self.spread, _LEAST_NOISE_SHARE) ** 2
        self.counted = kept.size - head.size
        differences /= self.spread
        if gappy:
            differences = _filled(differences, interpolate=not used_up)
        self.imputed = FitSample(
            differences, FilterSetup(np.zeros(0)), differences.size, 0, 0, least
        )
        self.exact = self.imputed
        if gappy:
            self.exact = FitSample(self.values, self.setup, self.counted, 0, 0, least)

        self.nats = self.counted * math.log(self.spread)
        if transform.power:
            self.nats -= float(np.log(transform.slopes(kept)).sum())
        if used_up:  # The first is drawn from the series' own range, and the others walk from it.
            misses = np.append(level - centre, np.diff(values[head]))
            variances = np.append(deviation**2, start_scale**2 * np.diff(head))
            variances = np.maximum(variances, 0.25)
            self.nats += float((np.log(2 * math.pi * variances) + misses**2 / variances).sum()) / 2

    def fit(self, orders: Orders, start: Floats, tolerance: float, flat: bool = False) -> Solution:
        """The mode near `start`; if `flat`, the maximum of the likelihood."""
        prior, sample = prior_of(orders, self.differenced, flat).shapes, self._affordable(orders)
        found = fit_mode(sample, orders, prior, start, tolerance)
        return found if sample is self.exact else self.judged(found, sample.counted, flat)

    def evaluate(self, orders: Orders, point: Floats, flat: bool = False) -> Solution:
        """The fit at one point."""
        return evaluate(self.exact, orders, prior_of(orders, self.differenced, flat).shapes, point)

    def root_at(self, solution: Solution) -> Floats:
        """The root of the curvature, which Burg's fits lack."""
        root = solution.root
        return np.asarray(self.fit(*solution[:2], math.inf).root if root is None else root)

    def until(self, stop: int) -> "WorkingSeries":
        """For fits to the start of `exact` alone."""
        past, used_up = copy.copy(self), self.exact.setup.differences.size
        differences = self.imputed.values[: max(stop - used_up, 0)]
        past.exact = past.imputed = self.imputed._replace(
            values=differences, counted=differences.size
        )
        if self.exact is not self.imputed:
            values = self.exact.values[:stop]
            counted = int(np.isfinite(values[used_up:]).sum())
            past.exact = self.exact._replace(values=values, counted=counted)
        past.counted = past.exact.counted
        return past

    def judged(self, found: Solution, fitted: int, flat: bool = False) -> Solution:
        """A solution that was fitted to so many other values, with its fit to this series."""
        whole, ratio = self.evaluate(found.orders, found.point, flat), self.counted / fitted
        root = None if found.root is None else found.root * math.sqrt(ratio)
        return whole._replace(occam=found.occam + found.point.size * math.log(ratio) / 2, root=root)

    def fit_work(self, orders: Orders) -> int:
        """About how many entries a fit revises for each of its parameters and rounds."""
        sample = self._affordable(orders)
        whole = self.values.size * step_work(orders, self.exact.setup)
        return sample.values.size * step_work(orders, sample.setup) + whole // 16

    def _affordable(self, orders: Orders) -> FitSample:
        sample = self.exact
        if not (sample.setup.gaps or orders.seasonal_p or orders.seasonal_q):
            return sample
        if sample.values.size * step_work(orders, sample.setup) <= _PASS_WORK:
            return sample
        least = _LEAST_SEASONS * max(orders.reach, sample.setup.differences.size, 64)
        most = _PASS_WORK // step_work(orders, sample.setup)
        if sample.setup.gaps and most >= least:
            recent = sample.values[-most:]
            recent = recent[np.isnan(recent).argmin() :]
            recent = recent - recent[0] if self.differenced else recent
            counted = int(np.count_nonzero(~np.isnan(recent[sample.setup.differences.size :])))
            if counted >= least // 2:
                return sample._replace(values=recent, counted=counted)
        most = max(_PASS_WORK // step_work(orders, self.imputed.setup), least)
        recent = self.imputed.values[-most:]
        return self.imputed._replace(values=recent, counted=recent.size)


def _root_mean_square(values: Floats) -> float:
    return math.sqrt(float(values @ values) / max(values.size, 1))


def _filled(values: Floats, interpolate: bool) -> Floats:
    gaps = np.isnan(values)
    if gaps.all():
        return np.zeros(values.size)
    known, filled = np.flatnonzero(~gaps), values.copy()
    between = np.interp(np.flatnonzero(gaps), known, values[known])
    filled[gaps] = between if interpolate else values[known].mean()
    return filled
