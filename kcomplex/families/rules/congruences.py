"""Linear algebra modulo a number that is unknown, and need not be prime."""

import math
from collections.abc import Iterator

_OFFSET = 1_000_003  # Added to small terms, so that few determinants vanish by chance.
_EVIDENCE_BITS = 24
_SURE_ZEROS = 8
_LEAST_MODULUS = 15  # Smaller common factors are everywhere.


def hankel_walls(numbers: list[int], top_order: int) -> Iterator[tuple[int, list[int]]]:
    """For each order d, the Hankel determinants of size d + 2 at each place.

    Where the numbers follow a recurrence of order d with a constant, modulo m, these are multiples
    of m. They come from Dodgson's condensation; one that it cannot reach is given as 0.
    """
    older, old = [1] * len(numbers), [number + _OFFSET for number in numbers]
    for order in range(top_order + 1):
        triples = zip(old, old[1:], old[2:], older[2:], strict=False)
        older, old = old, [(a * c - b * b) // under if under else 0 for a, b, c, under in triples]
        if order and len(old) > 1:
            yield order, old


def common_factors(
    determinants: list[int], numbers: list[int], order: int
) -> Iterator[tuple[int, int, int]]:
    """Stretches (start, stop) of the numbers whose determinants share a factor beyond their span.

    The factor comes third. It is 0 where they all vanish, as for a recurrence over the integers.
    """
    reach, start = 2 * order + 3, 0
    while start < len(determinants) - 1:
        factor = math.gcd(determinants[start], determinants[start + 1])
        window = numbers[start : start + reach + 1]
        span = _LEAST_MODULUS if 0 < factor <= _LEAST_MODULUS else max(window) - min(window)
        if 0 < factor <= span:
            start += 1
            continue
        stop = start + 2
        while stop < len(determinants):
            shared = math.gcd(factor, determinants[stop])
            if 0 < shared <= span:
                break
            factor, stop = shared, stop + 1
        sure = stop - start >= min(_SURE_ZEROS, len(determinants))
        if (stop - start - 1) * math.log2(factor) >= _EVIDENCE_BITS if factor else sure:
            yield start, stop + reach - 1, factor
            start = stop
        start += 1


def solve_recurrence(
    numbers: list[int], order: int, modulus: int, least: int
) -> tuple[list[int], int] | None:
    """A constant and `order` weights, oldest first, that give each number from those before it.

    They hold modulo the second result: the greatest divisor of `modulus` for which there are any,
    which must be at least `least`.
    """
    while True:
        basis = [[0] * k + [modulus] + [0] * (order + 1 - k) for k in range(order + 2)]
        for start in range(len(numbers) - order):
            _insert(basis, [1, *numbers[start : start + order + 1]], modulus)
            if basis[-1][-1] < least:
                return None
        if basis[-1][-1] == modulus:
            break
        modulus = basis[-1][-1]
    solution: list[int] = []
    for k in range(order, -1, -1):
        known = sum(a * x for a, x in zip(basis[k][k + 1 : -1], solution, strict=True))
        # The basis is in Howell's form, so the pivot divides the rest whatever was chosen before.
        solution.insert(0, (basis[k][-1] - known) % modulus // basis[k][k])
    return solution, modulus


def _insert(basis: list[list[int]], row: list[int], modulus: int) -> None:
    """Add a row to the triangular basis of a lattice that holds all multiples of the modulus."""
    for k, pivot in enumerate(basis):
        lead, entry = pivot[k], row[k] % modulus
        if not entry:
            continue
        common = math.gcd(lead, entry)
        lead, entry = lead // common, entry // common
        if lead > 1:
            v = pow(entry, -1, lead)
            u = (1 - v * entry) // lead
            basis[k] = [(u * a + v * b) % modulus for a, b in zip(pivot, row, strict=True)]
        row = [(lead * b - entry * a) % modulus for a, b in zip(pivot, row, strict=True)]


def divided(number: int, divisor: int, modulus: int) -> int | None:
    """Some x with divisor * x = number, modulo `modulus` unless that is 0; None if none exists."""
    common = math.gcd(divisor, modulus)
    if not common or number % common:
        return None
    if not modulus:
        return number // divisor
    rest = modulus // common
    return number // common * pow(divisor // common, -1, rest) % rest
