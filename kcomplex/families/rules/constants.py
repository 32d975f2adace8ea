"""Real numbers to many places, in any base.

The work is done in `decimal`, whose products take near-linear time where those of Python's integers
do not, and whose contexts are private to a thread. mpmath supplies the rarer constants.
"""

import decimal
import math
import threading
from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import require
from kcomplex.runtime.progress import advance

MAX_PLACES = 1 << 21  # Decimal places of π, e and square roots.
_GUARD_PLACES = 40
_MPMATH_LOCK = threading.Lock()  # Its cache of each constant is updated in two steps.


class Constant(NamedTuple):
    """A named number."""

    opening: str  # Enough of it to tell whether some digits are worth computing the rest for.
    compute: Callable[[int], Decimal]  # To so many significant digits.
    max_places: int = MAX_PLACES


def _context(places: int = decimal.MAX_PREC) -> decimal.Context:
    """A context that owes nothing to the user's defaults. Without `places` it is exact."""
    traps = [decimal.InvalidOperation, decimal.DivisionByZero, decimal.Overflow]
    limits = decimal.MIN_EMIN, decimal.MAX_EMAX
    return decimal.Context(places, decimal.ROUND_FLOOR, *limits, 1, 0, [], traps)


def square_root(number: int, places: int) -> Decimal:
    """The root to so many digits, by Newton's steps on its reciprocal: `Decimal.sqrt` is slower."""
    return _context(places).multiply(number, _reciprocal_root(number, places))


def _reciprocal_root(number: int, places: int) -> Decimal:
    if places <= 2 * _GUARD_PLACES:
        return _context(places).divide(1, _context(places).sqrt(number))
    rough = _reciprocal_root(number, places // 2 + 4)
    with decimal.localcontext(_context(places)):
        return rough + rough * (1 - number * rough * rough) / 2


def _series(term: Callable[[int], tuple[int, int, int]], count: int, places: int) -> Decimal:
    """The reciprocal of Σ a(k) Π p(j) / q(j), for j <= k < count, by binary splitting."""

    def split(start: int, stop: int) -> tuple[Decimal, Decimal, Decimal]:
        if stop - start == 1:
            p, q, a = map(Decimal, term(start))
            return p, q, p * a
        if stop - start > 1000:
            advance(0)
        p, q, total = split(start, (start + stop) // 2)
        later_p, later_q, later_total = split((start + stop) // 2, stop)
        return p * later_p, q * later_q, total * later_q + p * later_total

    with decimal.localcontext(_context()):
        _, denominator, numerator = split(0, count)
    rounding = _context(places)
    return rounding.divide(rounding.plus(denominator), rounding.plus(numerator))


def _pi(places: int) -> Decimal:
    """The Chudnovskys' series, which gains 14 places a term."""

    def term(k: int) -> tuple[int, int, int]:
        p, q = -(6 * k - 5) * (2 * k - 1) * (6 * k - 1), k**3 * (640320**3 // 24)
        return (p, q, 13591409 + 545140134 * k) if k else (1, 1, 13591409)

    factor = square_root(426880**2 * 10005, places)
    return _context(places).multiply(factor, _series(term, places // 14 + 2, places))


def _e(places: int) -> Decimal:
    """The reciprocal of Σ (-1)^k / k!."""
    count = 8
    while count * (count.bit_length() - 3) < 4 * places:  # k! > (k / 4)^k.
        count += count // 8
    return _series(lambda k: (-1, k, 1) if k else (1, 1, 1), count, places)


def _golden_ratio(places: int) -> Decimal:
    return _context(places).divide(_context(places).add(square_root(5, places), 1), 2)


def _from_mpmath(name: str) -> Callable[[int], Decimal]:
    def compute(places: int) -> Decimal:
        from mpmath import libmp

        bits = places * 10 // 3 + 8
        with _MPMATH_LOCK:  # This level of mpmath takes its precision as an argument.
            scaled = int(libmp.to_fixed(getattr(libmp, f"mpf_{name}")(bits), bits))
        return _context(places).divide(scaled, _context().power(2, bits))

    return compute


CONSTANTS = {
    "pi": Constant("3.141592653589793238462643383279502884197169399375105820974944", _pi),
    "e": Constant("2.718281828459045235360287471352662497757247093699959574966967", _e),
    "the golden ratio": Constant(
        "1.618033988749894848204586834365638117720309179805762862135448", _golden_ratio
    ),
    "ln 2": Constant(
        "0.693147180559945309417232121458176568075500134360255254120680",
        _from_mpmath("ln2"),
        1 << 17,
    ),
    "ln 10": Constant(
        "2.302585092994045684017991454684364207601101488628772976033327",
        _from_mpmath("ln10"),
        1 << 17,
    ),
    "Euler's constant": Constant(
        "0.577215664901532860606512090082402431042159335939923598805767",
        _from_mpmath("euler"),
        1 << 15,
    ),
    "Catalan's constant": Constant(
        "0.915965594177219015054603514932384110774149374281672134266498",
        _from_mpmath("catalan"),
        1 << 15,
    ),
    "zeta(3)": Constant(
        "1.202056903159594285399738161511449990764986292340498881792271",
        _from_mpmath("apery"),
        1 << 17,
    ),
}


def expansion(number: str | int, base: int, shift: int, count: int) -> NDArray[np.uint8]:
    """The first digits after the point of a constant, or a square root, times `base**shift`."""
    places = math.ceil((count + max(shift, 0)) * _places_per_digit(base))
    named = CONSTANTS[number] if isinstance(number, str) else None
    require(places <= (named.max_places if named else MAX_PLACES), "a number has too many digits")
    places += _GUARD_PLACES
    value = named.compute(places) if named else square_root(int(number), places)
    width, levels = word_digits(base), 0
    while width << levels < count:
        levels += 1
    with decimal.localcontext(_context()):
        power = Decimal(base) ** abs(shift + count)
        whole = (value * power).to_integral_value() if shift + count >= 0 else value // power
        words = [whole % Decimal(base) ** count]
        for level in reversed(range(levels)):
            power = Decimal(base) ** (width << level)
            words = [half for word in words for half in divmod(word, power)]
            advance(0)
    return word_figures(np.array(list(map(int, words))), base).reshape(-1)[-count:]


def _places_per_digit(base: int) -> float:
    """A little over log10(base), from integers alone."""
    return 1.0 if base == 10 else len(str(base**64)) / 64


def word_digits(base: int) -> int:
    """How many digits are handled in one int64."""
    return 62 // (base - 1).bit_length()


def word_figures(words: NDArray[np.int64], base: int) -> NDArray[np.uint8]:
    """The `word_digits` digits of each word, along a new last axis."""
    powers = base ** np.arange(word_digits(base) - 1, -1, -1)
    return np.asarray(words[..., None] // powers % base, np.uint8)
