"""The digits of rationals, square roots and named constants."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.families.rules.constants import CONSTANTS, expansion, word_digits, word_figures
from kcomplex.families.rules.terms import WORD, Generator, TermForm, Terms
from kcomplex.runtime.progress import chunks

MAX_SHIFT = 64
_NAMES = list(CONSTANTS)
_USUAL_BASES = (2, 10, 16, 256)
_TABLED_ROOTS = 1000  # These are known by their first digits, whichever of them are exceptions.
_TABLED_BITS = 128
_LATE_SHIFTS = 2
_ROOT_BITS = 24  # Of the integer part of any other root.
_LEAST_BITS = 16  # Any shorter string starts some simple number.
_SPARE_BITS = 24
_WINDOW_BITS = 160  # Fixes a denominator of up to 64 bits.
_WINDOWS = 6
_CHUNK = 1 << 15


@dataclass(frozen=True)
class Digits(Generator):
    """The digits after the point of `number` times `base**shift`."""

    number: str | int | Fraction = "pi"  # A name, a number under the root, or a rational.
    base: int = 10
    shift: int = 0
    flipped: bool = False  # Whether bits are written the other way round.

    @classmethod
    def solve(cls, terms: Terms) -> Iterator["Digits"]:
        radix = terms.radix
        usual = next(base for base in _USUAL_BASES if base >= radix)
        bases = {usual: radix > usual // 2} | ({radix: True} if radix <= 16 else {})
        for base in (base for base, likely in bases.items() if likely and radix > 1):
            if terms.values.size < _places(_LEAST_BITS, base):
                continue
            digits = terms.digits(base)
            for flipped in (False, True)[: 1 + (base == 2)]:
                seen = digits ^ flipped
                for rule in _tabled(seen, base) or _squared(seen, base) or _roots(seen, base):
                    yield replace(rule, flipped=flipped)
            yield from _rationals(digits, base)

    def code(self, coder: Coder, frame: TermForm) -> "Digits":
        usual = _USUAL_BASES.index(self.base) if self.base in _USUAL_BASES else len(_USUAL_BASES)
        index = coder.choice(usual, (4, 8, 2, 1, 1))
        base = (*_USUAL_BASES, 0)[index] or coder.uniform(self.base - 2, 15) + 2
        shift = coder.integer(self.shift + 1) - 1
        require(abs(shift) <= MAX_SHIFT, "digits are shifted too far")
        flipped = base == 2 and coder.flag(self.flipped, odds_against=3)
        return Digits(_code_number(coder, self.number), base, shift, flipped)

    def run(self, frame: TermForm, count: int) -> NDArray[Any]:
        if isinstance(self.number, Fraction):
            digits = _long_division(
                self.number * Fraction(self.base) ** self.shift, self.base, count
            )
        else:
            digits = expansion(self.number, self.base, self.shift, count)
        return digits ^ self.flipped

    @property
    def description(self) -> str:
        name = f"the square root of {self.number}" if isinstance(self.number, int) else self.number
        return f"digits of {name}" + (f" in base {self.base}" if self.base != 10 else "")


def _code_number(coder: Coder, number: str | int | Fraction) -> str | int | Fraction:
    kind = coder.choice(isinstance(number, int) + 2 * isinstance(number, Fraction), (2, 1, 1))
    if kind == 0:
        return _NAMES[coder.choice(_NAMES.index(str(number)), (8, 4, 2, 2, 1, 1, 1, 1))]
    top, bottom = (0, 1) if isinstance(number, str) else number.as_integer_ratio()
    top = coder.natural(top)
    bottom = coder.natural(bottom - 1) + 1 if kind == 2 else 1
    require(max(top, bottom) <= WORD, "a number is too large")
    require(kind == 2 or math.isqrt(top) ** 2 != top, "a root is whole")
    return top if kind == 1 else Fraction(top, bottom)


def _long_division(number: Fraction, base: int, count: int) -> NDArray[np.uint8]:
    remainder, divisor = (number % 1).as_integer_ratio()
    width = word_digits(base)
    scale, digits = base**width, []
    for span in chunks(-(-count // width), _CHUNK):
        words = []
        for _ in range(span.stop - span.start):
            word, remainder = divmod(remainder * scale, divisor)
            words.append(word)
        digits.append(word_figures(np.array(words), base).reshape(-1))
    return np.concatenate(digits)[:count]


def _places(bits: int, base: int) -> int:
    return math.ceil(bits / math.log2(base))


@functools.cache
def _table(base: int) -> tuple[list[str | int], NDArray[np.uint8], int]:
    """Numbers, a column of digits for each, and how many of those lie before the point."""
    lead = _places(5, base) + 1
    places = max(_places(_TABLED_BITS, base), 20) + _LATE_SHIFTS
    radicands = [n for n in range(2, _TABLED_ROOTS + 1) if math.isqrt(n) ** 2 != n]
    scaled = [int(Fraction(each.opening) * base**places) for each in CONSTANTS.values()]
    scaled += [math.isqrt(n * base ** (2 * places)) for n in radicands]
    width, wholes = word_digits(base), np.array(scaled, object)
    powers = reversed(range(0, lead + places, width))
    words = np.stack([wholes // base**power % base**width for power in powers], axis=1)
    digits = word_figures(words.astype(np.int64), base).reshape(len(scaled), -1)
    return [*_NAMES, *radicands], digits[:, -lead - places :].T.copy(), lead


def _tabled(digits: NDArray[np.uint8], base: int) -> list[Digits]:
    numbers, table, lead = _table(base)
    shifts = range(lead + _LATE_SHIFTS + 1)
    opening = digits[: len(table) - shifts[-1], None]
    misses = np.array(
        [(table[k:][: opening.size] != opening).view("u1").sum(0, np.uint8) for k in shifts]
    ).T
    number, shift = divmod(int(misses.argmin()), len(shifts))
    sure = misses.min() <= opening.size // (4 if base > 4 and digits.size > 64 else 8)
    return [Digits(numbers[number], base, shift - lead)] if sure else []


def _integer(digits: NDArray[np.uint8], base: int) -> int:
    if base <= 10 and digits.size <= 640:  # Python may refuse to parse more.
        return int((digits + ord("0")).tobytes() or b"0", base)
    return functools.reduce(lambda number, digit: number * base + digit, digits.tolist(), 0)


def _squared(digits: NDArray[np.uint8], base: int) -> list[Digits]:
    """A root whose integer part comes first: its leading digits, squared, are nearly whole."""
    width, most = _places(_SPARE_BITS, base), _places(_ROOT_BITS, base)
    places = 2 * most + _WINDOWS * width
    if digits.size < places:
        return []
    opening, unit = _integer(digits[:places], base), base**width
    windows = [(unit**k, opening // unit**k % unit) for k in range(_WINDOWS)]
    for whole_places in range(1, most + 1):
        scale = base ** (2 * (places - whole_places))
        square = (opening * opening + scale // 2) // scale
        root = math.isqrt(square * scale)
        agreed = any(root // power % unit == window for power, window in windows)
        if agreed and square > _TABLED_ROOTS and math.isqrt(square) ** 2 != square:
            return [Digits(square, base, -whole_places)]
    return []


def _roots(digits: NDArray[np.uint8], base: int) -> list[Digits]:
    """If the digits from some place on are w, and (a + w)² is whole, then 2aw + w² is too.

    A fraction p / q near 2w turns that into the congruence ap = -qw² modulo q.
    """
    for start in _places(_ROOT_BITS, base), _places(4 * _ROOT_BITS, base):
        bound = base**start << _ROOT_BITS + 8
        places = _places(2 * bound.bit_length() + _SPARE_BITS, base)
        if start + places > digits.size:
            break
        scale, tail = base**places, _integer(digits[start:][:places], base)
        p, q = Fraction(2 * tail, scale).limit_denominator(bound).as_integer_ratio()
        whole = -((2 * q * tail * tail + scale * scale) // (2 * scale * scale)) * pow(p, -1, q) % q
        root = whole * scale + tail
        square = -(-root * root // scale**2)
        if whole and math.isqrt(square * scale**2) == root and math.isqrt(square) ** 2 != square:
            shift = -start
            while square % base**2 == 0:
                square, shift = square // base**2, shift + 1
            if square <= WORD and abs(shift) <= MAX_SHIFT:
                return [Digits(square, base, shift)]
    return []


def _rationals(digits: NDArray[np.uint8], base: int) -> Iterator[Digits]:
    places = min(_places(_WINDOW_BITS, base), digits.size)
    scale = base**places
    bound = min(math.isqrt(scale >> min(_SPARE_BITS, scale.bit_length() // 3)), WORD)
    for start in range(0, digits.size - places + 1, places)[:_WINDOWS]:
        tail = _integer(digits[start:][:places], base)
        p, q = Fraction(2 * tail + 1, 2 * scale).limit_denominator(bound).as_integer_ratio()
        if p * scale // q != tail or q == 1:
            continue
        if start == 0:
            yield _simplest(Fraction(p, q), base)
        if start and math.gcd(q, base) == 1:
            yield _simplest(Fraction(p * pow(base, -start, q) % q, q), base)


def _simplest(number: Fraction, base: int) -> Digits:
    """22/7 with its point moved, rather than 11/35."""
    moved = [number * base**places for places in range(4)]
    places = min(range(4), key=lambda k: (moved[k].denominator, k))
    return (
        Digits(moved[places], base, -places)
        if moved[places].numerator <= WORD
        else Digits(number, base)
    )
