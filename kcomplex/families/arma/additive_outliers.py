"""Additive outliers: gross errors in single values or short runs, which later values do not follow.

An ARIMA process reads the same backwards. An additive outlier misses its prediction from both
sides, while a shock that the series follows, or a new level, misses it from one.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.laws import Law
from kcomplex.data.aliases import Floats
from kcomplex.families.arma.kalman import predictions
from kcomplex.families.arma.mixture import ArmaMixture, Space, mixture_bits
from kcomplex.families.arma.scoring import Solution
from kcomplex.families.arma.specification import Specification
from kcomplex.families.arma.two_part import thinned
from kcomplex.families.arma.working import NO_PLACES, ObservedSteps
from kcomplex.model.named_outliers import MOST_SHARE, NamedOutliers
from kcomplex.model.noise import fit_noise

_MOST_SEARCHES = 3
_MOST_ROUNDS = 4
_LEAST_VALUES = 10
_PROBED = 512  # Errors.
_MOST_GATED = 32  # Suspects whose uncertainty the filter carries at once.
_TOLERANCE = 0.03  # Nats.
_QUARTILE_SCALES = 1.15  # Three quarters of Gaussian noise lie within this many deviations.
_REACH = 5.0  # Deviations. Gaussian noise goes so far once in two million values.
_SLACK_BITS = 3.0  # By so much a model may lose that was chosen with the outliers in.
_MOST_CHANGE = 0.01  # The share of the outliers that may change without a new search.


class Fitted(NamedTuple):
    """One model of a series without some outliers."""

    observed: ObservedSteps
    specification: Specification
    solution: Solution

    @classmethod
    def best_of(cls, mixture: ArmaMixture) -> "Fitted":
        """The mixture's leader."""
        return cls(mixture.observed, mixture.best, mixture.found[mixture.best])

    @property
    def scale(self) -> float:
        """Of the noise, on the transform's scale."""
        return self.observed.working(self.specification).spread * math.sqrt(self.solution.variance)

    def predictions(self) -> tuple[Floats, Floats]:
        """By time, each value's location on the transform's scale, and its error if it is kept."""
        series = self.observed.working(self.specification)
        means, variances = predictions(self.solution.process, series.setup, series.values)
        errors = series.spread * (series.values - means) / np.sqrt(variances)
        return series.origin + series.spread * means, errors[self.specification.used_up :]

    def outlier_bits(self) -> float:
        """The length of the outliers' places and values."""
        observed, wild = self.observed, self.observed.outliers
        if not wild.size:
            return 0.0
        locations = self.predictions()[0][observed.times_of(wild)]
        centres, steps = self.specification.transform.invert(locations), observed.steps[wild]
        named = NamedOutliers.fitted(wild, steps, centres, unit := max(self.scale, 0.25))
        bits = named.choice_bits(observed.steps.size)
        return bits + float(named.miss_bits(steps - centres, unit).sum())

    def bits(self) -> float:
        """The length of the whole series, with tails as heavy as suit its errors."""
        errors = self.predictions()[1]
        errors = errors[~np.isnan(errors)]
        best, gaussian = fit_noise(errors), fit_noise(errors, [Law.GAUSSIAN])
        saved = gaussian[1] + gaussian[0].law_bits - best[1] - best[0].law_bits
        series = self.observed.working(self.specification)
        bits = mixture_bits(series, self.specification, self.solution) - saved
        # A density cannot tell that no value costs less than nothing.
        floor = math.log2(2 * math.pi * math.e * self.scale**2) / 2
        return bits - min(floor, 0.0) * series.counted + self.outlier_bits()


def robust_mixture(observed: ObservedSteps, space: Space) -> ArmaMixture:
    """The mixture of the series as it is, or without some outliers if that code is shorter."""
    mixture = ArmaMixture(observed, space)
    for _ in range(_MOST_SEARCHES if observed.steps.size >= _LEAST_VALUES else 0):
        known = trial = Fitted.best_of(mixture)
        for _ in range(_MOST_ROUNDS):
            wild, before = _outliers(trial), trial.observed.outliers
            if np.setxor1d(wild, before).size <= _MOST_CHANGE * before.size:
                break
            others = ObservedSteps(observed.steps, observed.times, wild)
            if not mixture.allows(known.specification, others):
                break
            series, (orders, point, *_) = others.working(known.specification), trial.solution
            trial = Fitted(others, known.specification, series.fit(orders, point, _TOLERANCE))
        if trial is known or trial.bits() > (known_bits := known.bits()) + _SLACK_BITS:
            break
        found = ArmaMixture(trial.observed, space)
        if Fitted.best_of(found).bits() >= known_bits:
            break
        mixture = found
    return mixture


def _outliers(fitted: Fitted) -> NDArray[np.intp]:
    """The places that a model predicts from neither side, whether or not it left them out."""
    observed, specification, solution = fitted
    errors = fitted.predictions()[1]
    errors = errors if observed.kept.size == observed.length else errors[~np.isnan(errors)]
    sample = thinned(errors, _PROBED)
    # Where outliers have drawn the mean away, the errors' middle is not zero.
    middle = 0.0 if specification.integration else float(np.median(sample))
    misses = np.abs(sample - middle)
    scale = float(np.partition(misses, upper := 3 * misses.size // 4)[upper]) / _QUARTILE_SCALES
    reach = _REACH * max(scale, 0.5)
    if not observed.outliers.size and max(errors.max() - middle, middle - errors.min()) < reach:
        return NO_PLACES

    series, process = observed.working(specification), solution.process
    whole = ObservedSteps(observed.steps, observed.times)
    values = (whole.in_time(series.transform.held(observed.steps)) - series.origin) / series.spread
    gate = (reach + abs(middle)) / series.spread
    setup = series.setup._replace(gaps=series.setup.gaps + _MOST_GATED)
    # Either way the first values have too little to go on, so only the other way judges them.
    blind, skipped = specification.used_up + specification.orders.p, np.isnan(series.values)

    def missed(way: int) -> NDArray[np.bool_]:
        taken, sign = np.where(skipped, np.nan, values)[::way], way if series.differenced else 1
        start = taken[np.isnan(taken).argmin()] if series.differenced else 0.0
        turned = process._replace(constant=sign * process.constant)
        means, variances = predictions(turned, setup, taken - start, gate)
        return np.square(values[::way] - start - means) > gate * gate * variances

    ahead, back = missed(1), missed(-1)
    # A run that lasts to the end may be a new level, which forecasts must not ignore.
    lasting = int(np.append(ahead[::-1] | np.isnan(values[::-1]), False).argmin())
    if np.count_nonzero(ahead[ahead.size - lasting :]) > 1:
        ahead[ahead.size - lasting :] = False
    first, last = (not each[blind : blind + 1].any() for each in (back[::-1], ahead[::-1]))
    wild = ahead & back[::-1]
    wild[:blind] |= first & back[::-1][:blind]
    wild[::-1][:blind] |= last & ahead[::-1][:blind]
    places = np.flatnonzero(wild if observed.times is None else wild[observed.times])
    if not 0 < places.size <= MOST_SHARE * observed.steps.size:
        return NO_PLACES
    # Where nearly all the others are equal, these are the rare events that the series records.
    lower, upper = np.quantile(np.delete(observed.steps, places), [0.1, 0.9], method="nearest")
    return places if lower < upper else NO_PLACES
