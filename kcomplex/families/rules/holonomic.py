"""Recurrences with polynomial coefficients: factorials, Catalan numbers and their like."""

import math
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.families.rules.terms import (
    MAX_TERM_BITS,
    WORD,
    Generator,
    TermForm,
    Terms,
    padded,
    wrapped,
)
from kcomplex.runtime.progress import advance

MAX_ORDER, MAX_DEGREE = 3, 4
_MOST_UNKNOWNS = 16
_SHAPES = sorted(
    ((order + 1) * (degree + 1), order, degree)
    for order in range(1, MAX_ORDER + 1)
    for degree in range(1, MAX_DEGREE + 1)
)
_SKIPPED = 2  # So many first terms need not obey, and so many more equations must hold.
_OPENING = 24
_MOST_FACTOR_BITS = 128
_MOST_SOLVED_BITS = 1 << 9


@dataclass(frozen=True)
class HolonomicSequence(Generator):
    """The sum over j of p_j(n) times term n + j is 0. `factors` holds each p_j, from 1 upwards."""

    order: int = 1
    factors: tuple[int, ...] = ()
    seeds: tuple[int, ...] = ()

    @classmethod
    def solve(cls, terms: Terms) -> Iterator["HolonomicSequence"]:
        numbers = terms.values[:_OPENING].tolist()
        # Such sequences grow from small terms by a factor at each step, and measurements do not.
        first, *_, last = sizes = [max(map(abs, numbers[:stop])) for stop in (3, 5, 7, _OPENING)]
        if terms.brief or not first << len(numbers) // 3 < last < 1 << _MOST_SOLVED_BITS:
            return
        if not 3 * sizes[0] < 2 * sizes[1] < 4 * sizes[2] // 3:
            return
        for unknowns, order, degree in _SHAPES:
            stop = unknowns + _SKIPPED
            if unknowns > _MOST_UNKNOWNS or stop + order > len(numbers):
                continue
            rows = [_products(numbers[n : n + order + 1], n, degree) for n in range(stop)]
            if factors := _null_vector(rows[_SKIPPED:]):
                # Where the last polynomial is 0 or the equation fails, a term must be given.
                odd = [
                    n
                    for n, row in enumerate(rows)
                    if _dot(factors, row)
                    or not _dot(factors[-degree - 1 :], _products([1], n, degree))
                ]
                yield cls(order, factors, tuple(numbers[: max(odd, default=-1) + 1 + order]))

    def code(self, coder: Coder, frame: TermForm) -> "HolonomicSequence":
        order = coder.natural(self.order - 1) + 1
        degree = coder.natural(len(self.factors) // (self.order + 1) - 2) + 1
        count = coder.natural(len(self.seeds) - self.order) + order
        require(
            order <= MAX_ORDER and degree <= MAX_DEGREE and count <= _OPENING,
            "an order is too high",
        )
        factors = tuple(map(coder.integer, padded(self.factors, (order + 1) * (degree + 1))))
        require(max(map(abs, factors)).bit_length() <= _MOST_FACTOR_BITS, "a factor is too large")
        return HolonomicSequence(
            order, factors, tuple(map(coder.integer, padded(self.seeds, count)))
        )

    def run(self, frame: TermForm, count: int) -> NDArray[Any]:
        numbers, bits, degree = list(self.seeds), 0, self._degree
        wraps = frame.form.dtype.kind != "O" and self.factors[-degree - 1 :] == (1, *[0] * degree)
        for n in range(len(numbers) - self.order, count - self.order):
            *earlier, last = (
                _dot(self.factors[at:], _products([1], n, degree))
                for at in range(0, len(self.factors), degree + 1)
            )
            require(last, "a recurrence divides by 0")
            number = -_dot(earlier, numbers[n:]) // last
            numbers.append(number % WORD if wraps else number)
            bits += numbers[-1].bit_length()
            require(numbers[-1].bit_length() <= MAX_TERM_BITS, "a term is too large")
            frame.require_room(bits)
            advance(0)
        return wrapped(numbers[:count], frame.form.dtype)

    @property
    def _degree(self) -> int:
        return len(self.factors) // (self.order + 1) - 1

    @property
    def description(self) -> str:
        coefficients = f"polynomial coefficients of degree {self._degree}"
        return f"recurrence of order {self.order} with {coefficients}"


def _products(numbers: list[int], n: int, degree: int) -> list[int]:
    return [number * n**power for number in numbers for power in range(degree + 1)]


def _dot(left: Any, right: Any) -> int:
    return sum(map(operator.mul, left, right))


def _null_vector(rows: list[list[int]]) -> tuple[int, ...]:
    """Coprime integers that every row sends to 0, if there are any. The last that is not 0 is +."""
    basis = [[int(at == other) for other in range(len(rows[0]))] for at in range(len(rows[0]))]
    for row in rows:
        images = [_dot(vector, row) for vector in basis]
        if any(images):
            at = next(at for at, image in enumerate(images) if image)
            pivot, size = basis.pop(at), images.pop(at)
            basis = [
                _coprime(
                    [size * own - image * other for own, other in zip(vector, pivot, strict=True)]
                )
                for vector, image in zip(basis, images, strict=True)
            ]
    small = basis and max(map(abs, basis[0])).bit_length() <= _MOST_FACTOR_BITS
    return tuple(basis[0]) if small else ()


def _coprime(vector: list[int]) -> list[int]:
    divisor = math.gcd(*vector) * (1 if next(filter(None, reversed(vector))) > 0 else -1)
    return [each // divisor for each in vector]
