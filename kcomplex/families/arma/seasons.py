"""The periods that a series may have, read from its autocorrelations by code length."""

import math
from collections.abc import Iterable

import numpy as np

from kcomplex.data.aliases import Floats, Integers
from kcomplex.families.arma.kalman import predictions
from kcomplex.families.arma.likelihood import FitSample
from kcomplex.families.arma.process import MAX_PERIOD, Orders
from kcomplex.families.arma.scoring import Solution, fit_mode
from kcomplex.families.arma.specification import prior_of
from kcomplex.numerics.periods import lagged_products

_WINDOW = 1 << 11  # The last values, from which the periods are read.
_SHORT = 512  # With fewer values, trying a period costs less than probing it.
_MARGIN_BITS = 4.0  # By which a period must pay on more values, where trying it is slow.
_USUAL_BITS = {4: 3.0, 7: 3.0, 12: 2.0, 24: 4.0, 52: 5.0}  # Common periods are cheap to state.
_SPREAD_BITS = 2.0  # To state the spread of the phases' means.
_LEAST_SEASONS = 3
_PROBED = 192  # Values, or 4 seasons, on which a seasonal model must rival an autoregression.
_RIVAL_RATIO = 1.5  # Of their errors' variances.
_PROBE_START = np.arctanh([0.5, 0.9, 0.6, 0.0])

_PERIODS = np.arange(2, MAX_PERIOD + 1)
_BITS = np.array([_USUAL_BITS.get(s) or 1.25 + math.log2(s * (s - 1)) for s in _PERIODS.tolist()])


def likely_periods(sample: FitSample, pilot: Solution, calendar: Iterable[int]) -> dict[int, float]:
    """The periods that are worth a search, and the bits of stating each: none for the calendar's.

    The sample has no gaps, and `pilot` is an autoregression of it. A long series' season shows in
    the pilot's errors, unless the pilot has lags enough to follow it.
    """
    values, dated = sample.values[-_WINDOW:], [each for each in calendar if each < sample.counted]
    means, variances = predictions(pilot.process, sample.setup, values)
    errors, costs = (values - means) / np.sqrt(variances), _BITS.copy()
    costs[np.array(dated, np.intp) - 2] = 0.0
    found = _fixed_period(errors, costs) + _fading_period(errors, costs)
    if sample.counted <= _SHORT:
        found += dated + _own_periods(values, costs)
    else:
        reach = 3 * pilot.orders.p // 2
        followed = {
            *dated,
            *_own_periods(values[-max(_SHORT, 8 * reach) :], costs[: max(reach - 1, 0)]),
        }
        found += [
            each
            for each in sorted(followed - set(found))
            if each <= reach and _rivals(sample, errors, each)
        ]
        # A calendar's long period may hide behind its short one.
        found += [each for each in dated if found or _LEAST_SEASONS * each > values.size]
    return {period: float(costs[period - 2]) for period in found}


def longer_periods(sample: FitSample, seasonal: Solution) -> dict[int, float]:
    """Any multiple of its period that a model's errors show, as they show the week of a day's."""
    values, setup = sample.values[-_WINDOW:], sample.setup
    if sample.counted <= _SHORT:
        return {}
    errors = values - predictions(seasonal.process, setup, values).means
    period = seasonal.orders.period
    costs = np.where((_PERIODS % period == 0) & (period < _PERIODS), _BITS, np.inf)
    return {each: float(costs[each - 2]) for each in _fading_period(errors[2 * period :], costs)}


def _rivals(sample: FitSample, errors: Floats, period: int) -> bool:
    """Whether a seasonal model predicts the last values about as well as one with these errors."""
    count, orders = min(max(_PROBED, 4 * period), errors.size), Orders(1, 0, 1, 1, 1, period)
    recent, misses = sample.values[-count:], errors[-count:]
    part = sample._replace(values=recent - recent.mean(), counted=count)
    mode = fit_mode(part, orders, prior_of(orders, False).shapes, _PROBE_START, 2.0)
    return bool(
        mode.variance < _RIVAL_RATIO * max(float(misses @ misses) / count, sample.least_variance)
    )


def _own_periods(values: Floats, costs: Floats) -> list[int]:
    """Those of a fixed season in the values less a line, and in their differences."""
    if not costs.size or values.size < 2 * _LEAST_SEASONS:
        return []
    ramp = np.arange(values.size) - (values.size - 1) / 2
    level = values - ramp * (ramp @ values / (ramp @ ramp))
    return _fixed_period(level, costs) + _fixed_period(np.diff(values), costs)


def _fixed_period(values: Floats, costs: Floats) -> list[int]:
    """The period for which a mean for each phase saves the most, if that pays its cost."""
    periods, centred = _periods(values, costs), values - values.mean()
    if not periods.size:
        return []
    rough = _phase_gains(_phase_squares(_products(values), periods), centred, periods)
    if values.size > _SHORT and (rough - costs[: periods.size]).max() < 0:
        return []
    # The autocorrelations ignore that phases differ in size, and so may suggest a multiple.
    parts = periods[periods[(rough - costs[: periods.size]).argmax()] % periods == 0]
    phases = [np.arange(values.size) % period for period in parts]
    squares = [(np.bincount(at, centred) ** 2 / np.bincount(at)).sum() for at in phases]
    return _best(parts, _phase_gains(np.array(squares), centred, parts) - costs[parts - 2], values)


def _fading_period(errors: Floats, costs: Floats) -> list[int]:
    """The same for a single correlation, at the period's lag."""
    periods, products = _periods(errors, costs), _products(errors)
    correlations = np.clip(products[periods] / (products[0] + 1e-300), 0, 0.999)
    gains = -(errors.size * np.log2(1 - correlations**2) + math.log2(errors.size)) / 2
    return _best(periods, gains - costs[: periods.size], errors)


def _best(periods: Integers, gains: Floats, values: Floats) -> list[int]:
    pays = gains.max(initial=-math.inf) > (0.0 if values.size <= _SHORT else _MARGIN_BITS)
    return [int(periods[gains.argmax()])] if pays else []


def _periods(values: Floats, costs: Floats) -> Integers:
    return _PERIODS[: min(max(values.size // _LEAST_SEASONS - 1, 0), costs.size)]


def _products(values: Floats) -> Floats:
    return lagged_products([values], 2 << (values.size - 1).bit_length())[: values.size]


def _phase_squares(products: Floats, periods: Integers) -> Floats:
    """For each period, about the sum of squares that the phases' means account for."""
    multiples = (products.size - 1) // periods
    starts = np.cumsum(multiples) - multiples
    nth = np.arange(multiples.sum()) - np.repeat(starts - 1, multiples)
    sums = products[0] + 2 * np.add.reduceat(products[np.repeat(periods, multiples) * nth], starts)
    return np.asarray(sums * periods / products.size)


def _phase_gains(squares: Floats, centred: Floats, periods: Integers) -> Floats:
    """The bits saved by a mean for each phase, when the means have a Gaussian law of their own."""
    count, between = centred.size, np.clip(squares / (centred @ centred + 1e-300), 1e-9, 1 - 1e-9)
    inner, outer = (1 - between) * count / (count - periods), between * count / periods
    saved = -(count - periods) * np.log2(inner) - periods * np.log2(outer)
    return np.where(outer > inner, saved / 2, 0.0) - _SPREAD_BITS
