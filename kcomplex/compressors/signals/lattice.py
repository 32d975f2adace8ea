"""Evenly spaced values that were stored as floats: decimals, scaled counts, random fractions."""

import math
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, integer_bits, require
from kcomplex.compressors.signals.differences import excerpts, rough_rate
from kcomplex.compressors.signals.keys import ordered_bits

_MAX_STEPS = 2.0**62
_MOST_DIGITS = 16
_ON_LATTICE = 0.4  # The share of values that must lie on a lattice,
_TOLERANCE = 2e-3  # to within this share of a step.
_LEAST_GAIN_BITS = 0.2
_SHARE_PER_DIGIT = 0.08
_FEW = 256
_ORIGIN_DIGITS = (1, 2, 3, 12)
_LEAST_INEXACT = 16  # Residuals on fewer values are cheaper than the first value of a running sum.


class Lattice(NamedTuple):
    """The points `(k * times + plus) / over`, worked out in float64 and rounded to the type.

    If `first` is set, they are instead `plus / over` more than a running sum, which starts there
    and adds `times / over` for each step.
    """

    times: float = 1.0
    over: float = 1.0
    plus: float = 0.0
    first: float | None = None

    def steps(self, floats: NDArray[Any]) -> NDArray[np.int64]:
        """The k of each value's nearest point; 0 if it is out of reach."""
        with np.errstate(all="ignore"):
            steps = np.rint((floats.astype(np.float64) * self.over - self.plus) / self.times)
            return np.where(np.abs(steps) < _MAX_STEPS, steps, 0).astype(np.int64)

    def words(self, steps: NDArray[np.int64], dtype: np.dtype[Any]) -> NDArray[np.int64]:
        """The points, as `ordered_bits`."""
        with np.errstate(all="ignore"):
            if self.first is None:
                return ordered_bits(((steps * self.times + self.plus) / self.over).astype(dtype))
            terms = np.diff(steps, prepend=0) * self.times / self.over
            terms[:1] = self.first
            # Unlike a sum, an accumulation adds in one fixed order.
            return ordered_bits(np.add.accumulate(terms.astype(dtype)) + self.plus / self.over)

    def ulp_residuals(self, floats: NDArray[Any]) -> NDArray[np.int64]:
        """How far each value lies from its point, in units of the last place."""
        return ordered_bits(floats) - self.words(self.steps(floats), floats.dtype)


def code_lattice(coder: Coder, lattice: Lattice) -> Lattice:
    """Code a lattice: about 20 bits for a power of ten."""
    times, over, plus = (
        _code_number(coder, number) if coder.flag(number != usual) else usual
        for number, usual in zip(lattice[:3], Lattice()[:3], strict=True)
    )
    require(times > 0 and over > 0, "a step is not positive")
    summed = coder.flag(lattice.first is not None, odds_against=15)
    return Lattice(times, over, plus, _code_number(coder, lattice.first or 0.0) if summed else None)


def _code_number(coder: Coder, number: float) -> float:
    decimal, digits, exponent = _spelling(number)
    decimal, digits, exponent = coder.flag(decimal), coder.integer(digits), coder.integer(exponent)
    require(abs(digits) < 1 << 64 and abs(exponent) < 1200, "a step is out of range")
    coded = float(f"{digits}e{exponent}") if decimal else _times_power_of_two(digits, exponent)
    require(math.isfinite(coded), "a step is out of range")
    return coded


def _times_power_of_two(digits: int, exponent: int) -> float:
    return math.ldexp(digits, exponent) if digits.bit_length() + exponent < 1024 else math.inf


def _spelling(number: float) -> tuple[bool, int, int]:
    """Whether base ten is shorter than base two; and in that base, the digits and exponent."""
    top, bottom = number.as_integer_ratio()
    zeros = max((top & -top).bit_length() - 1, 0)
    sign, digits, exponent = Decimal(repr(number)).as_tuple()
    text = "".join(map(str, digits))
    lead = text.rstrip("0") or "0"
    decimal = int("-" * sign + lead), int(exponent) + len(text) - len(lead)
    binary = top >> zeros, zeros + 1 - bottom.bit_length()
    shorter = sum(map(integer_bits, decimal)) < sum(map(integer_bits, binary))
    return (True, *decimal) if shorter or abs(number) > 1e300 else (False, *binary)


def find_lattice(floats: NDArray[Any], shift: int) -> Lattice | None:
    """The lattice that saves most bits on finite floats, over their own type's spacing.

    `shift` low bits are zero in all of them, as float64.
    """
    sample = excerpts(floats[floats != 0]).ravel()
    if sample.size < 2:
        return None
    wide = sample.astype(np.float64)
    best, best_gain = None, _LEAST_GAIN_BITS
    with np.errstate(all="ignore"):
        spacings = np.spacing(np.minimum(np.abs(wide), 1e308)) * 2.0**shift
        spacing_bits = float(np.log2(spacings).mean())
        for lattice in _likely_lattices(wide, spacings, floats.dtype):
            if not (0 < lattice.times < 1e300 and 0 < lattice.over < 1e301):
                continue
            gain = math.log2(lattice.times) - math.log2(lattice.over) - spacing_bits
            gain -= sum(integer_bits(_spelling(number)[1]) for number in lattice[:3]) / floats.size
            if gain > best_gain:
                if (ulp_residuals := lattice.ulp_residuals(sample)).any():
                    inexact = np.count_nonzero(ulp_residuals) >= _LEAST_INEXACT
                    if inexact and (summed := _running_sum(lattice, floats)):
                        lattice = summed
                    else:
                        gain -= rough_rate(ulp_residuals[None])
                if gain > best_gain:
                    best, best_gain = lattice, gain
    return best


def _running_sum(lattice: Lattice, floats: NDArray[Any]) -> Lattice | None:
    """The lattice's steps, added up to give every value; perhaps on top of a round number."""
    start = float(floats[0]) + 0.0
    sums = [lattice._replace(plus=0.0, first=start)]
    for origin in sorted({float(f"{start:.{digits}g}") for digits in _ORIGIN_DIGITS}):
        raised = lattice._replace(plus=origin * lattice.over)
        first = int(raised.steps(floats[:1])[0]) * lattice.times / lattice.over
        if math.isfinite(raised.plus + first):
            sums.append(raised._replace(first=first))
    parts = floats[:_FEW], floats
    # A first zero may have the wrong sign.
    return next(
        (each for each in sums if not any(each.ulp_residuals(p)[1:].any() for p in parts)), None
    )


def _likely_lattices(
    sample: NDArray[np.float64], spacings: NDArray[np.float64], dtype: np.dtype[Any]
) -> Iterator[Lattice]:
    fractions, exponents = np.frexp(sample)
    mantissas = (fractions * 2.0**53).astype(np.int64)
    lowest_bits = np.ldexp((mantissas & -mantissas).astype(np.float64), exponents - 53)
    if np.abs(sample).max() < _MAX_STEPS * (least := float(lowest_bits.min())):
        yield Lattice(times=least)
    few = slice(None, None, 1 + sample.size // _FEW)
    if (exponent := _decimal_exponent(sample[few], spacings[few])) is not None:
        power = float(f"1e{exponent}")
        yield Lattice(over=float(f"1e{-exponent}")) if exponent < 0 else Lattice(times=power)
        yield Lattice(times=power)
        yield Lattice(times=float(dtype.type(power)))
        exact = Lattice(over=float(f"1e{-exponent}"))
        if 1 < (common := int(np.gcd.reduce(exact.steps(sample)))) < 1000:
            yield Lattice(times=float(f"{common}e{exponent}"))
            return
    yield from _fitted_lattices(np.unique(sample), float(spacings.max()), dtype)


def _decimal_exponent(sample: NDArray[np.float64], spacings: NDArray[np.float64]) -> int | None:
    """The coarsest power of ten that most values lie on, or very near."""
    changes = np.abs(np.diff(sample))
    changes = changes[changes > 0]
    top = math.floor(math.log10(np.sort(np.abs(sample))[sample.size // 2]))
    exponents = np.arange(min(top, 300), max(top - _MOST_DIGITS, -300), -1)
    steps = 10.0 ** exponents[:, None]
    change = np.sort(changes)[changes.size // 2] if changes.size else np.inf
    slack = np.maximum(_TOLERANCE * np.minimum(steps, change), 0.55 * spacings)
    near = np.abs(sample - np.rint(sample / steps) * steps) <= slack
    shares = near.mean(axis=1)
    if not (shares >= _ON_LATTICE).any():
        return None
    first = int((shares >= _ON_LATTICE).argmax())
    # A finer step costs every value a digit, and spares a few all of theirs.
    finer = shares[first:] - _SHARE_PER_DIGIT * np.arange(shares.size - first)
    return int(exponents[first + int(finer.argmax())])


def _fitted_lattices(
    distinct: NDArray[np.float64], error: float, dtype: np.dtype[Any]
) -> Iterator[Lattice]:
    """Lattices of any step and offset, through sorted values that are each off by up to `error`."""
    gaps = np.diff(distinct)
    smallest = np.sort(gaps[gaps > 8 * error])[:8].tolist()
    if len(smallest) < 4 or not math.isfinite(span := float(distinct[-1] - distinct[0])):
        return
    step, step_error = smallest[0], 2 * error
    for gap in smallest[1:]:
        step = _common_step(gap, step, 2 * error, step_error)
        if step <= 8 * error:
            return
        multiple = max(round(gap / step), 1)
        step, step_error = gap / multiple, 2 * error / multiple
    multiples = np.rint(gaps / step)
    if not (np.abs(gaps / step - multiples) < 0.1).mean() > 0.95 or not multiples.any():
        return
    step = span / float(multiples.sum())
    far, near = (float(distinct[pick(np.abs(distinct))]) for pick in (np.argmax, np.argmin))
    count = round(far / step)
    if count and abs(far - count * step) < 0.05 * step:
        exact = dtype.type(far / count)
        for times in (far / count, exact, np.nextafter(exact, 0), np.nextafter(exact, np.inf)):
            yield Lattice(times=float(times))
        if 1e-15 < step < 1:
            yield Lattice(over=float(round(1 / step)))
    yield Lattice(times=step, plus=near)


def _common_step(larger: float, smaller: float, larger_error: float, smaller_error: float) -> float:
    """Euclid's algorithm, until the remainder is lost in the errors."""
    while smaller > smaller_error:
        times = round(larger / smaller)
        larger, smaller = smaller, abs(larger - times * smaller)
        larger_error, smaller_error = smaller_error, larger_error + times * smaller_error
    return larger
