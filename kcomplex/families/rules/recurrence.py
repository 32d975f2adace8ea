"""Linear recurrences over the integers and modulo m, congruential generators among them."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, integer_bits, require
from kcomplex.families.rules.congruences import (
    common_factors,
    divided,
    hankel_walls,
    solve_recurrence,
)
from kcomplex.families.rules.terms import (
    MAX_TERM_BITS,
    WORD,
    Generator,
    TermForm,
    Terms,
    centred,
    padded,
)
from kcomplex.runtime.progress import advance

MAX_ORDER = 8
# Where to look for an unknown modulus: (start, stop, highest order).
_STRETCHES = ((0, 36, MAX_ORDER), (40, 80, 3), (130, 158, MAX_ORDER))
_BRIEF_STRETCHES = ((0, 16, 2), (40, 56, 2))
_SMALL_WINDOWS = 6
_SMALL_RADIX = 32  # Up to here the modulus is taken from the terms' range.
_PRIME = (1 << 127) - 1  # Modulo this, small weights over the integers show as they are.
_MAX_SOLVED_BITS = 1 << 10
_MAX_JUMP = 1 << 15


@dataclass(frozen=True)
class Recurrence(Generator):
    """Each term is `constant` plus the terms before it times `weights`, the oldest first."""

    weights: tuple[int, ...] = ()
    constant: int = 0
    seeds: tuple[int, ...] = ()
    modulus: int = 0  # 0 over the integers.
    signed: bool = False  # Whether residues are those nearest to zero.

    @classmethod
    def solve(cls, terms: Terms) -> Iterator["Recurrence"]:
        numbers = terms.values[:512].tolist()
        if 2 < terms.radix <= _SMALL_RADIX:
            yield from _with_modulus(numbers, terms.radix)
        if not 0 < terms.radix <= _SMALL_RADIX or len(numbers) < _SMALL_RADIX:
            yield from _with_unknown_modulus(numbers, terms.brief)

    def code(self, coder: Coder, frame: TermForm) -> "Recurrence":
        order = coder.natural(len(self.weights) - 1) + 1
        require(order <= MAX_ORDER, "an order is too high")
        modulus, signed = 0, False
        if coder.flag(self.modulus > 0):
            # Moduli tend to lie at or beside a power of two.
            power = coder.uniform((self.modulus * 2 // 3).bit_length(), 65)
            modulus = (1 << power) + coder.integer(self.modulus - (1 << power))
            require(1 < modulus <= WORD, "a modulus is out of range")
            signed = coder.flag(self.signed, odds_against=15)
        numbers = padded((self.constant, *self.weights, *self.seeds), 2 * order + 1)
        constant, *rest = (_code_residue(coder, number, modulus) for number in numbers)
        return Recurrence(tuple(rest[:order]), constant, tuple(rest[order:]), modulus, signed)

    def run(self, frame: TermForm, count: int) -> NDArray[Any]:
        unbounded = frame.form.dtype.kind == "O"
        if unbounded and not self.modulus:
            return self._grown(frame, count)
        frame.require_room(count * self.modulus.bit_length() // 2)
        residues = self._residues(self.modulus or WORD, count)
        if not self.signed:
            return residues
        high = residues >= (self.modulus + 1) // 2
        return (residues - high * np.uint64(self.modulus % WORD)).view(np.int64)

    def _grown(self, frame: TermForm, count: int) -> NDArray[Any]:
        numbers, bits = list(self.seeds), 0
        while len(numbers) < count:
            numbers.append(self.following(numbers))
            bits += numbers[-1].bit_length() + 1
            require(numbers[-1].bit_length() <= MAX_TERM_BITS, "a term is too large")
            frame.require_room(bits)
        return np.array(numbers[:count], object)

    def _residues(self, modulus: int, count: int) -> NDArray[np.uint64]:
        """Jump ahead by a power of the companion matrix, so that whole arrays advance at once."""
        order = len(self.weights)
        matrix = np.eye(order + 1, k=1, dtype=int).astype(object)
        matrix[order - 1], matrix[order, order] = (*self.weights, self.constant), 1
        matrix %= modulus
        residues = np.zeros(max(count, order), np.uint64)
        residues[:order] = [seed % modulus for seed in self.seeds]
        known, jump = order, 1
        while known < count:
            size, start = min(jump, count - known), known - jump - order + 1
            windows = [residues[start + k :][:size] for k in range(order)]
            residues[known : known + size] = _combined(matrix[order - 1], windows, modulus)
            known += size
            if jump < _MAX_JUMP:
                matrix, jump = matrix @ matrix % modulus, 2 * jump
            advance(0)
        return residues[:count]

    def following(self, numbers: list[int]) -> int:
        """The term after these."""
        recent = numbers[-len(self.weights) :]
        return self.reduced(self.constant + sum(map(operator.mul, self.weights, recent)))

    def reduced(self, number: int) -> int:
        """The term that stands for a number."""
        if not self.modulus:
            return number
        return centred(number, self.modulus) if self.signed else number % self.modulus

    @property
    def description(self) -> str:
        where = f"modulo {_spelt(self.modulus)}" if self.modulus else "over the integers"
        return f"linear recurrence of order {len(self.weights)} {where}"


def _spelt(modulus: int) -> str:
    power = (modulus * 2 // 3).bit_length()
    gap = modulus - (1 << power)
    if power < 16 or abs(gap) >= 1000:
        return str(modulus)
    return f"2^{power}" + (f" {'+' if gap > 0 else '-'} {abs(gap)}" if gap else "")


def _code_residue(coder: Coder, number: int, modulus: int) -> int:
    if not modulus:
        number = coder.integer(number)
        require(number.bit_length() <= _MAX_SOLVED_BITS, "a weight is too large")
        return number
    nearest = centred(number, modulus)
    if coder.flag(integer_bits(nearest) < modulus.bit_length()):
        return coder.integer(nearest) % modulus
    return coder.uniform(number % modulus, modulus)


def _combined(row: NDArray[Any], windows: list[NDArray[np.uint64]], modulus: int) -> Any:
    """The last of `row`, plus the others times the windows, modulo `modulus`."""
    pairs = list(zip(row.tolist(), windows, strict=False))
    if modulus & modulus - 1 == 0:
        return sum((weight * window for weight, window in pairs), row[-1]) & modulus - 1
    if modulus < 1 << 32:
        return sum((weight * window % modulus for weight, window in pairs), row[-1]) % modulus
    return sum((weight * window.astype(object) for weight, window in pairs), row[-1]) % modulus


def _with_modulus(numbers: list[int], modulus: int) -> Iterator[Recurrence]:
    width = min(len(numbers), 2 * MAX_ORDER + 32)
    top = min(MAX_ORDER, (width - 4) // 3)
    for start in range(0, len(numbers) - width + 1, width)[:_SMALL_WINDOWS]:
        window = numbers[start : start + width]
        if top and solve_recurrence(window, top, modulus, modulus):
            solutions = (solve_recurrence(window, k, modulus, modulus) for k in range(1, top + 1))
            (constant, *weights), _ = next(filter(None, solutions), ([0, 0], 0))
            yield _seeded(Recurrence(tuple(weights), constant, (), modulus), numbers, start)


def _with_unknown_modulus(numbers: list[int], brief: bool) -> Iterator[Recurrence]:
    for first, last, top in _BRIEF_STRETCHES if brief else _STRETCHES:
        stretch = numbers[first:last]
        if max(map(abs, stretch), default=0).bit_length() > _MAX_SOLVED_BITS:
            return
        for order, determinants in hankel_walls(stretch, top):
            found = False
            for start, stop, factor in common_factors(determinants, stretch, order):
                if rule := _solved(stretch[start:stop], order, factor):
                    found = True
                    yield _seeded(rule, numbers, first + start)
            if found and stop - start == len(stretch):
                break


def _solved(window: list[int], order: int, factor: int) -> Recurrence | None:
    span = max(window) - min(window)
    solved = solve_recurrence(window, order, factor or _PRIME, span + 1 if factor else _PRIME)
    if not solved or not span:
        return None
    numbers, modulus = solved
    if factor:
        rule = Recurrence(tuple(numbers[1:]), numbers[0], (), modulus, min(window) < 0)
        return rule if modulus <= WORD else None
    constant, *weights = (centred(number, _PRIME) for number in numbers)
    small = max(map(abs, weights)) < WORD
    return Recurrence(tuple(weights), constant) if small else None


def _seeded(rule: Recurrence, numbers: list[int], start: int) -> Recurrence:
    """Find the first terms, which may be exceptions, from the sound ones at `start`."""
    order = len(rule.weights)
    goal = numbers[start : start + order]
    # Running backwards can be ambiguous, so go forwards from as early as the data allows.
    for early in range(min(start, 4 * MAX_ORDER)):
        run = [rule.reduced(number) for number in numbers[early : early + order]]
        while len(run) < start + order - early:
            run.append(rule.following(run))
        if run[-order:] == goal:
            start, goal = early, run[:order]
            break
    for place in reversed(range(start)):
        known = rule.reduced(numbers[place])
        rest = goal[-1] - rule.following([known, *goal[:-1]])
        change = divided(rest, rule.weights[0], rule.modulus)
        goal = [rule.reduced(known + (change or 0)), *goal[:-1]]
    return replace(rule, seeds=tuple(goal))
