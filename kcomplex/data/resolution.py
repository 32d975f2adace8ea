"""The grid that values were recorded on, found from their distinct values, which come sorted."""

import math
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.aliases import Floats
from kcomplex.data.steps import Grid, times_power_of_ten

DIGITS = 12  # Significant digits that are kept of a value on no grid.
_MOST_DIGITS = 14  # Of a grid for such values, when an offset takes some.
_DUST_ULPS = 4  # Arithmetic on recorded values, such as a change of unit, leaves this much error.
_LEAST_EXPONENT = -323  # Smaller powers of ten are 0 as floats.
_PROBE_SIZE = 256
_MISFIT_BITS = 72  # Roughly what a value off the grid costs: its place, and a float.
_MOST_MISFITS = 0.25  # With a larger share of the distinct values off it, a grid is not theirs.
_FAR = 1e6  # A value is far if it lies this many times further out than all nearer ones,
_FAR_SHARE = 0.02  # and few distinct values do.
_DISTANT_STEPS = 1 << 47  # Further from zero, sums of steps are no longer exact as floats.
_LARGEST_DIVISOR = 1 << 16  # Steps such as 1/60, 5/9 and 1/32768 are recognised as fractions.


def usual_range(distinct: NDArray[Any]) -> slice:
    """The values that are not far from the rest, as a filler such as 9.97e36 is."""
    size = distinct.size
    few = min(max(2, int(_FAR_SHARE * size)), (size - 1) // 2)
    if few < 1:
        return slice(0, size)
    places = np.unique(np.r_[: few + 1, size - few - 1 : size])
    if distinct.dtype.kind == "f":
        halves = distinct[places].astype(np.float64) / 2
        distances = np.abs(halves - float(distinct[size // 2]) / 2)
    else:
        distances = np.abs(distinct[places].astype(object) - int(distinct[size // 2])).astype(float)
    ranked = np.sort(distances)[-few - 1 :]
    # Rounding errors about one value are no spread.
    dust = 64 * math.ulp(float(distinct[size // 2])) if distinct.dtype.kind == "f" else 0
    jumps = np.flatnonzero((ranked[1:] / _FAR > ranked[:-1]) & (ranked[:-1] > dust))
    near = places[distances <= ranked[jumps[0]]] if jumps.size else places
    return slice(int(near[0]), int(near[-1]) + 1)


def integer_grid(distinct: NDArray[Any], count: int, most_steps: int) -> Grid | None:
    """The grid of `count` integers; None if they span `most_steps` or more."""
    low, high = int(distinct[0]), int(distinct[-1])
    if high - low >= 2**62:
        return None
    grid = _coarsest(Grid(1, 0, low).steps(distinct), low, 0, count)
    return grid if (high - low) / grid.precision < most_steps else None


def recorded_grid(distinct: NDArray[Any], count: int) -> Grid | None:
    """The grid that all but a few of `count` floats lie on, in whatever units; None if none is."""
    largest = max(-float(distinct[0]), float(distinct[-1]))
    if not largest:
        return Grid(1, 0)
    probed = distinct[:: max(1, distinct.size // _PROBE_SIZE)]
    top = max(math.floor(math.log10(largest)), _LEAST_EXPONENT)
    exponent = _decimals(probed, largest, top, top)
    if exponent is not None and probed.size < distinct.size:
        exponent = _decimals(distinct, largest, top, exponent)
    decimal = None
    if exponent is not None:
        fitting = Grid(1, exponent).steps(distinct[_fits(distinct, largest, exponent)])
        decimal = _coarsest(fitting - fitting[0], int(fitting[0]), exponent, count)
        if decimal.precision > 64 * _dust(distinct.dtype, largest):
            return decimal
    return _lattice(distinct, largest, count, decimal) or decimal


def continuous_grid(distinct: NDArray[Any], digits: int = DIGITS) -> Grid:
    """The power of ten that keeps `digits` of the bulk, as far as an offset or a tail allows."""
    tail = int(_FAR_SHARE * distinct.size)
    low, lower, upper, high = map(float, distinct[[0, tail, -1 - tail, -1]])
    largest = max(-low, high)
    top, half_spread = math.floor(math.log10(largest)), upper / 2 - lower / 2 or largest
    leading = min(top, math.floor(math.log10(half_spread) + math.log10(4)))
    most_digits = _MOST_DIGITS + (high / 2 - low / 2 > largest / 4)
    return Grid(1, max(leading + 1 - digits, top + 1 - most_digits))


def significant_digits(distinct: NDArray[Any]) -> int | None:
    """How many significant digits nearly all these floats are written in, if up to DIGITS."""
    probed = distinct[:: max(1, distinct.size // _PROBE_SIZE)]
    needed = np.array(
        [len(np.format_float_scientific(abs(each)).split("e")[0]) - 1 for each in probed]
    )
    choices = np.arange(1, DIGITS + 1)
    misfits = (needed > choices[:, None]).mean(axis=1)
    best = int((choices * math.log2(10) + misfits * _MISFIT_BITS).argmin())
    return best + 1 if misfits[best] <= _MOST_MISFITS else None


def _dust(dtype: np.dtype[Any], largest: float) -> float:
    return _DUST_ULPS * max(largest * float(np.finfo(dtype).eps), math.ulp(0.0))


def _fits(values: NDArray[Any], largest: float, exponent: int) -> NDArray[np.bool_]:
    """Which values are multiples of 10**exponent: exactly, or but for dust where that tells."""
    grid, dust = Grid(1, exponent), _dust(values.dtype, largest)
    with np.errstate(over="ignore"):
        nearest = grid.values(grid.steps(values)).astype(values.dtype)
    if grid.precision < 64 * dust:
        return np.asarray(nearest == values)
    return np.asarray(np.abs(nearest.astype(np.float64) - values) <= dust)


def _decimals(values: NDArray[Any], largest: float, top: int, start: int) -> int | None:
    """The power of ten of short decimals. Longer ones join them if that is the cheaper code."""
    left = values = values[np.abs(values) > _dust(values.dtype, largest)]
    most_steps = 2.0 ** (np.finfo(values.dtype).nmant - 1)
    best, least_bits, misfits = start, math.inf, values.size
    for exponent in range(start, top - 16, -1):
        if (
            not left.size
            or exponent < _LEAST_EXPONENT
            or (exponent < 0 and largest > most_steps * Grid(1, exponent).precision)
        ):
            break
        before, left = left.size, left[~_fits(left, largest, exponent)]
        bits = -exponent * math.log2(10) + _MISFIT_BITS * left.size / values.size
        if left.size < before and (bits < least_bits or top - exponent < _short(values.dtype)):
            best, least_bits, misfits = exponent, bits, left.size
    return best if least_bits < math.inf and misfits <= _MOST_MISFITS * values.size else None


def _short(dtype: np.dtype[Any]) -> int:
    """A float is seldom a decimal of so few digits by chance."""
    return int(np.finfo(dtype).precision) - 4


def _coarsest(rises: NDArray[np.int64], low: int, exponent: int, count: int) -> Grid:
    """The grid of the values `(low + rises) * 10**exponent`, if its stride pays for itself."""
    stride = int(np.gcd.reduce(rises[:_PROBE_SIZE]))
    stride = int(np.gcd.reduce(rises)) if stride != 1 else stride
    if (count - 2) * math.log2(stride or 1) <= 4 * math.log2(stride or 1) + 8:
        common = math.gcd(stride, low) or 1
        stride = 10 ** (len(str(common)) - len(str(common).rstrip("0")))
    distant = max(-low, low + int(rises[-1])) >= _DISTANT_STEPS and abs(low) > int(rises[-1])
    origin = low if distant else low % stride
    while not origin and stride % 10 == 0 and abs(low) + int(rises[-1]) < 2**53:
        stride, exponent = stride // 10, exponent + 1
    return Grid(stride, exponent, origin)


def _lattice(distinct: NDArray[Any], largest: float, count: int, rival: Grid | None) -> Grid | None:
    """Evenly spaced values in units that leave no decimals: thirds, radians or z-scores."""
    floats, dust = distinct.astype(np.float64), _dust(distinct.dtype, largest)
    if not 1e-280 < largest < 1e300:
        return None
    # A large origin that was taken away leaves more dust than the values' own size explains.
    dust = max(dust, (floats[-1] - floats[0]) * 1e-13)
    gaps = np.diff(floats)
    step = _common_step(np.sort(gaps[gaps > 2 * dust][: 16 * _PROBE_SIZE]), 2 * dust)
    if step is None or (rival is not None and step < 1.5 * rival.precision):
        return None
    rises = np.append(0, np.cumsum(np.rint(gaps / step)))
    step = (floats[-1] - floats[0]) / rises[-1]
    if np.abs(floats - floats[0] - rises * step).max() > 2 * dust:
        return None
    if (count - 2) * math.log2(step / dust) < 2 * _MISFIT_BITS:
        return None
    return _stated_lattice(floats, rises, step, dust)


def _common_step(gaps: Floats, error: float) -> float | None:
    """Euclid's algorithm on rising gaps that are each known to within `error`."""
    if not gaps.size:
        return None
    step, step_error = float(gaps[0]), error
    while step > 32 * step_error:
        multiples = np.rint(gaps / step)
        errors = error + multiples * step_error
        rests = np.abs(gaps - multiples * step)
        sure = errors < step / 8
        if (off := sure & (rests > errors)).any():
            step, step_error = float(rests[off.argmax()]), float(errors[off.argmax()])
        elif sure.all():
            return step
        elif sure.any() and error / (most := max(multiples[sure][-1], 1)) < step_error * 0.99:
            step, step_error = float(gaps[sure][-1] / most), error / most
        else:
            break
    return None


def _stated_lattice(floats: Floats, rises: Floats, step: float, dust: float) -> Grid:
    """The simplest step and origin that fit: a fraction and zero, if they do."""
    fraction = float(Fraction(step).limit_denominator(_LARGEST_DIVISOR))
    step = fraction if abs(fraction - step) * rises[-1] <= 2 * dust else step
    steps = rises + np.rint(floats[0] / step)
    furthest = int(np.abs(steps).argmax())
    through_zero = step if step == fraction else floats[furthest] / steps[furthest]
    if np.abs(floats - steps * through_zero).max() <= 2 * dust:
        step, offset = through_zero, 0.0
    else:
        offset = float(np.median(floats - steps * step))
    exponent = math.floor(math.log10(step)) - 15
    digits, origin = (
        round(each) for each in times_power_of_ten(np.array([step, offset]), -exponent)
    )
    while digits % 10 == 0 and origin % 10 == 0:
        digits, origin, exponent = digits // 10, origin // 10, exponent + 1
    return Grid(digits, exponent, origin)
