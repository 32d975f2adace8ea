"""Tables of formulas for the kernels, and the distinct formulas that a search begins with."""

import functools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.aliases import Floats
from kcomplex.families.formulas import expressions as ex
from kcomplex.families.formulas.constants import SIMPLE_BITS
from kcomplex.families.formulas.evaluation import MOST_TERMS
from kcomplex.families.formulas.expressions import OFFSET, Role, roles_of, terms_of
from kcomplex.families.formulas.grammar import enumerated, formula_bits
from kcomplex.families.formulas.projection import MOST_CONSTANTS, WeightedPoints, project

_MOST_OPERATIONS = 64
_BARE_BITS = 4.0  # A formula without an offset is listed if it is so much shorter than the longest.
_ALGEBRAIC = set(ex.parsed("X ONE TIMES PLUS POWER NEGATIVE ONE_PLUS ONE_MINUS SQUARE MUL ADD"))


class Skeleton(NamedTuple):
    """A formula and the constants inside it, before any amplitudes."""

    expression: bytes
    constants: tuple[float, ...]  # NaN where a start is yet to be drawn.
    pinned: tuple[bool, ...]  # Exponents that are simple fractions, and so not fitted.

    @property
    def bits(self) -> float:
        """The length of all but the fitted constants. Each exponent has a flag."""
        pins = (each for each, fixed in zip(self.constants, self.pinned, strict=True) if fixed)
        flags = self.expression.count(ex.POWER)
        return formula_bits(self.expression) + flags + sum(map(SIMPLE_BITS.__getitem__, pins))

    @property
    def size(self) -> int:
        """The number of fitted constants, amplitudes included."""
        return len(terms_of(self.expression)) + self.pinned.count(False)

    @property
    def key(self) -> tuple[bytes, tuple[float | None, ...]]:
        """What two fits of one formula share."""
        if not any(self.pinned):
            return self.expression, ()
        pairs = zip(self.constants, self.pinned, strict=True)
        return self.expression, tuple(each if fixed else None for each, fixed in pairs)

    @property
    def is_polynomial(self) -> bool:
        """Whether it is no more than the polynomial family's curve of its degree."""
        return self.size > _highest_degree(*self.key)


@functools.lru_cache(1 << 12)
def _highest_degree(formula: bytes, pins: tuple[float | None, ...]) -> float:
    if not _ALGEBRAIC.issuperset(formula):
        return math.inf
    constants = iter(pins)
    return max(_degree(iter(term), constants) for term in terms_of(formula))


def _degree(operations: Iterator[int], pins: Iterator[float | None]) -> float:
    operation = next(operations)
    exponent = next(pins, None) if ex.TIMES <= operation <= ex.POWER else 2.0
    inner = [_degree(operations, pins) for _ in range(ex.arity(operation))]
    if operation in (ex.POWER, ex.SQUARE):
        whole = exponent is not None and exponent > 0 and exponent.is_integer()
        return exponent * inner[0] if exponent and whole else math.inf
    return sum(inner) if operation == ex.MUL else max(inner, default=float(operation == ex.X))


class FormulaTable(NamedTuple):
    """A row for each formula."""

    programs: NDArray[np.uint8]
    roles: NDArray[np.uint8]  # Of the terms, the last one first, and then of the constants.
    constants: Floats
    bits: Floats

    @classmethod
    def of(
        cls, skeletons: Sequence[Skeleton], bits: Iterable[float] | None = None
    ) -> "FormulaTable":
        """The table of some formulas, whose `bits` may be known already."""
        programs = b"".join(each.expression.ljust(_MOST_OPERATIONS, b"\0") for each in skeletons)
        roles = b"".join(_slots(each.expression) for each in skeletons)
        table = cls(
            np.frombuffer(programs, np.uint8).reshape(-1, _MOST_OPERATIONS).copy(),
            np.frombuffer(roles, np.uint8).reshape(-1, MOST_TERMS + MOST_CONSTANTS).copy(),
            np.zeros((len(skeletons), MOST_CONSTANTS)),
            np.fromiter((each.bits for each in skeletons) if bits is None else bits, np.float64),
        )
        inner = table.roles[:, MOST_TERMS:]
        used = inner > 0
        table.constants[used] = [constant for each in skeletons for constant in each.constants]
        inner[used] *= ~np.array([fixed for each in skeletons for fixed in each.pinned], np.bool_)
        return table

    @property
    def inner_roles(self) -> NDArray[np.uint8]:
        """Those of the constants inside the terms."""
        return np.ascontiguousarray(self.roles[:, MOST_TERMS:])

    def take(self, rows: NDArray[np.intp]) -> "FormulaTable":
        """A copy of some rows."""
        return FormulaTable(
            self.programs[rows], self.roles[rows], self.constants[rows], self.bits[rows]
        )

    def skeleton(self, row: int) -> Skeleton:
        """One formula."""
        expression = self.programs[row].tobytes().rstrip(b"\0")
        count = len(roles_of(expression))
        pinned = self.roles[row, MOST_TERMS:][:count] == 0
        return Skeleton(
            expression, tuple(self.constants[row, :count].tolist()), tuple(pinned.tolist())
        )


@functools.lru_cache(1 << 12)
def _slots(expression: bytes) -> bytes:
    terms = terms_of(expression)
    outer = bytes(Role.LEVEL if each == OFFSET else Role.AMPLITUDE for each in terms[::-1])
    inner = b"".join(bytes(roles_of(each)) for each in terms)
    return outer.ljust(MOST_TERMS, b"\0") + inner.ljust(MOST_CONSTANTS, b"\0")


def fits_table(expression: bytes) -> bool:
    """Whether a table has room for a formula."""
    return len(expression) <= _MOST_OPERATIONS and len(roles_of(expression)) <= MOST_CONSTANTS


def unstarted(expression: bytes) -> Skeleton:
    """A formula none of whose constants has a value yet."""
    count = sum(map(expression.count, (ex.TIMES, ex.PLUS, ex.POWER)))
    return Skeleton(expression, (np.nan,) * count, (False,) * count)


@functools.cache
def catalogue(most_bits: float) -> FormulaTable:
    """The distinct formulas of up to so many bits. The longer ones all have an offset.

    A formula is dropped if one of its constants is idle, or if it spans the same curves as a
    shorter one when their constants of like roles are equal.
    """
    listed = {
        expression: bits + expression.count(ex.POWER)
        for expression, bits in enumerated("formula", most_bits).items()
        if expression.endswith(OFFSET) or bits < most_bits - _BARE_BITS
    }
    skeletons = [unstarted(each) for each in listed]
    table = FormulaTable.of(skeletons, listed.values())
    roles, x = table.inner_roles, np.geomspace(0.11, 5.3, 24)
    earlier = np.tril(roles[:, :, None] == roles[:, None, :]).sum(axis=2)
    constants = (0.31 + 0.043 * roles) * (0.4 + 0.61 * earlier)
    probe = WeightedPoints(x, np.sin(7 * x * x), np.ones(x.size))
    found = project(table.programs, roles, constants, probe, 0, 0.0)
    least = np.where(roles > 0, found.pivots[:, MOST_TERMS:], np.inf).min(axis=1)
    valid = np.isfinite(found.squares)
    idle = valid & (least < 2e-6 * np.abs(found.amplitudes * found.lengths**0.5).max(axis=1))
    idle |= valid & (least < 1e-6)
    signatures = np.where(valid & ~idle, found.squares.round(9), -1.0 - np.arange(valid.size))
    rows = np.sort(np.unique(signatures, return_index=True)[1])
    return table.take(
        np.array([row for row in rows if not (idle[row] or skeletons[row].is_polynomial)])
    )
