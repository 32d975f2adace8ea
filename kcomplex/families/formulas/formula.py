"""`Formula`: an expression of the grammar with its constants, as people would write them."""

import collections
import math
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import NamedTuple, Self

import numpy as np

from kcomplex.coding.coder import Coder, require
from kcomplex.data.aliases import Floats
from kcomplex.families.curves.axis import Axis, FormulaVariable
from kcomplex.families.formulas import expressions as ex
from kcomplex.families.formulas.catalogue import FormulaTable, Skeleton, fits_table
from kcomplex.families.formulas.constants import code_simple, decade_of
from kcomplex.families.formulas.equation import Equation, Refitted
from kcomplex.families.formulas.evaluation import term_values
from kcomplex.families.formulas.expressions import Role, constant_places, roles_of, terms_of
from kcomplex.families.formulas.grammar import LAW_NAMES, code_formula
from kcomplex.families.formulas.lengths import fit_table
from kcomplex.families.formulas.priors import Extent
from kcomplex.families.formulas.projection import WeightedPoints
from kcomplex.families.formulas.spelling import spelled_number, spelled_sum
from kcomplex.runtime.lazy import lazy

# Further from 0, in spans, powers of x cannot be told from exponentials, and those overflow.
_FAR_SPANS = 16
_STEPS = 40
_LETTERS = {Role.EXPONENT: "p", Role.FREQUENCY: "w", Role.CENTRE: "m", Role.POLE: "h"}


class Abscissa(NamedTuple):
    """x as formulas take it: counted from a round number if it lies far from 0."""

    origin: float
    extent: Extent

    @classmethod
    def of(cls, axis: Axis) -> "Abscissa":
        """That of an axis with no transform: the same on every machine."""
        frame, origin = axis.frame, 0.0
        if frame.furthest > _FAR_SPANS and math.isfinite(frame.span):
            step = Decimal(1).scaleb(decade_of(frame.span) - 1)
            origin = float(math.floor(Decimal(frame.low) / step) * step)
        return cls(origin, Extent.of(_numbers(frame, origin, axis.distinct)))

    def numbers(self, axis: Axis) -> Floats:
        """Those of an axis in the same frame."""
        return _numbers(axis.frame, self.origin, axis.places)


def _numbers(frame: FormulaVariable, origin: float, places: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return (frame.low - origin) + places * frame.span


@dataclass(frozen=True, eq=False)
class Formula(Equation):
    """`values` holds the amplitudes, and then the constants inside that are not pinned.

    A centre is the x itself, and a width is a divisor, since those are what tend to be round.
    """

    family = method = "formula"
    skeleton: Skeleton  # Only its pinned constants count.
    abscissa: Abscissa
    values: Floats

    @classmethod
    def of(cls, skeleton: Skeleton, abscissa: Abscissa, amplitudes: Floats) -> "Formula":
        """The formula with the skeleton's own constants."""
        blank = cls(skeleton, abscissa, amplitudes)
        inner = blank._flipped(np.array(skeleton.constants))[blank._free]
        return cls(skeleton, abscissa, np.append(amplitudes, inner))

    @lazy
    def _terms(self) -> int:
        return len(terms_of(self.skeleton.expression))

    @lazy
    def _free(self) -> list[int]:
        return [at for at, pinned in enumerate(self.skeleton.pinned) if not pinned]

    @lazy
    def _roles(self) -> tuple[Role, ...]:
        return roles_of(self.skeleton.expression)

    @lazy
    def _divisors(self) -> list[bool]:
        expression = self.skeleton.expression
        return [
            role in (Role.SIZE, Role.SHARPNESS)
            or (role in (Role.RATE, Role.SLOPE) and expression[at - 1] == ex.INVERSE)
            for at, role in zip(constant_places(expression), self._roles, strict=True)
        ]

    def _flipped(self, constants: Floats) -> Floats:
        """The constants of `values` as the kernels take them, or the reverse."""
        signs = [-1.0 if role is Role.CENTRE else 1.0 for role in self._roles]
        with np.errstate(all="ignore"):
            return np.where(self._divisors, 1 / constants, constants * signs)

    def _inner(self, values: Floats) -> Floats:
        constants = np.array(self.skeleton.constants, np.float64)
        constants[self._free] = values[self._terms :]
        return constants

    def inputs(self, axis: Axis) -> Floats:
        return self.abscissa.numbers(axis)

    def term_values(self, x: Floats, values: Floats | None = None) -> Floats:
        """A row for each term, without its amplitude."""
        constants = self._flipped(self._inner(self.values if values is None else values))
        return term_values(self.skeleton.expression, constants, x, self._terms)

    def at(self, x: Floats, values: Floats) -> Floats:
        total = np.zeros(x.size)
        with np.errstate(all="ignore"):
            for amplitude, row in zip(values, self.term_values(x, values), strict=False):
                total += amplitude * row
        return total

    def refitted(self, points: WeightedPoints, count: int, unit: float) -> Refitted:
        start = self.skeleton._replace(constants=tuple(self._flipped(self._inner(self.values))))
        table = FormulaTable.of([start], [0.0])
        found = fit_table(points, count, self.abscissa.extent, _STEPS, 1e-3 / count, None, table)
        skeleton = table._replace(constants=found.constants).skeleton(0)
        formula = Formula.of(
            skeleton, self.abscissa, found.amplitudes[0, : self._terms][::-1] * unit
        )
        return Refitted(formula, found.squares[0], found.bits[0])

    def with_values(self, values: Floats) -> Self:
        return replace(self, values=values)

    def write(self, coder: Coder) -> None:
        code_skeleton(coder, self.skeleton)

    def spelled(self, frame: FormulaVariable, values: Floats | None = None) -> str:
        words = self.names if values is None else list(map(spelled_number, values))
        inner = [spelled_number(each) for each in self.skeleton.constants]
        for at, word in zip(self._free, words[self._terms :], strict=True):
            inner[at] = word
        expression = bytearray(self.skeleton.expression)
        for at, place in enumerate(constant_places(self.skeleton.expression)):
            if self._divisors[at]:
                expression[place] = ex.OVER
            elif self._roles[at] is Role.CENTRE:
                inner[at] = f"-{inner[at]}".removeprefix("--")
        letter = frame._replace(centre=self.abscissa.origin).letter
        return spelled_sum(bytes(expression), words[: self._terms], inner, letter)

    @property
    def title(self) -> str:
        bare = self.skeleton.expression.removesuffix(ex.OFFSET)
        tied = LAW_NAMES.get(bare[1:]) if bare[0] == ex.ONE_MINUS else None
        if tied == "exponential":
            return "exponential saturation" if self.values[1] < 0 else tied
        return LAW_NAMES.get(bare, "formula")

    @lazy
    def names(self) -> list[str]:
        letters = [
            "s" if self._divisors[at] else _LETTERS.get(self._roles[at], "k") for at in self._free
        ]
        counts = collections.Counter(letters)
        return list("abcd"[: self._terms]) + [
            f"{letter}{letters[: at + 1].count(letter)}" if counts[letter] > 1 else letter
            for at, letter in enumerate(letters)
        ]

    @lazy
    def form_bits(self) -> float:
        return self.skeleton.bits

    @property
    def linear(self) -> list[int]:
        return list(range(self._terms))

    @property
    def sizes(self) -> Floats:
        sizes, span = np.where(self.values, np.abs(self.values), 1.0), self.abscissa.extent.span
        for place, at in enumerate(self._free, self._terms):
            if self._roles[at] in (Role.CENTRE, Role.EXPONENT):
                sizes[place] = span if self._roles[at] is Role.CENTRE else max(sizes[place], 1.0)
        return sizes

    @property
    def decades(self) -> list[int]:
        length = decade_of(self.abscissa.extent.typical)
        powers = {Role.EXPONENT: 0, Role.FACTOR: 0, Role.CENTRE: 1, Role.POLE: 1}
        return [0] * self._terms + [
            length * powers.get(self._roles[at], 1 if self._divisors[at] else -1)
            for at in self._free
        ]


def code_skeleton(coder: Coder, skeleton: Skeleton | None = None) -> Skeleton:
    """Code an expression and its simple exponents. A decoder's other constants are 1."""
    expression = code_formula(coder, skeleton.expression if skeleton else b"")
    require(fits_table(expression), "a formula is too long")
    roles = roles_of(expression)
    constants, pinned = [1.0] * len(roles), [False] * len(roles)
    for at, role in enumerate(roles):
        if role is Role.EXPONENT and coder.flag(bool(skeleton and skeleton.pinned[at])):
            constants[at], pinned[at] = (
                code_simple(coder, skeleton.constants[at] if skeleton else 1.0),
                True,
            )
    return Skeleton(expression, tuple(constants), tuple(pinned))
