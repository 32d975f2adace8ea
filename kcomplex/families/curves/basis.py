"""Curves made of the user's own functions. Their code is conditional on those functions."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.data.aliases import Floats
from kcomplex.families.curves.axis import Axis, FormulaVariable
from kcomplex.families.curves.family import CurveFamily
from kcomplex.families.curves.nested_fits import NestedFits
from kcomplex.families.curves.sample import Sample
from kcomplex.families.curves.shape import MAX_ORDER, Shape, Terms, code_order
from kcomplex.numerics.least_squares import forward_order
from kcomplex.runtime.text import printable

Function: TypeAlias = Callable[[NDArray[Any]], ArrayLike]


class Member(NamedTuple):
    """One of the user's functions, and what maps its values on the data to [-1, 1]."""

    name: str
    function: Function
    middle: float = 0.0
    radius: float = 1.0

    def raw(self, x: NDArray[Any]) -> Floats:
        """The function's own values, checked."""
        with np.errstate(all="ignore"):
            values = np.asarray(self.function(x.astype(x.dtype if x.dtype.kind in "Mm" else float)))
        if values.dtype.kind not in "biuf" or values.shape not in ((), x.shape):
            raise ValueError(
                f"the basis function {self.name} gave {values.dtype} of shape {values.shape} for"
                f" {x.size} values of x: it must give one real number for each"
            )
        values = np.broadcast_to(values, x.shape).astype(np.float64)
        if not (finite := np.isfinite(values)).all():
            at = finite.argmin()
            raise ValueError(
                f"the basis function {self.name} is {values[at]} at x = {x[at]}: it must be finite"
            )
        return values


@dataclass(frozen=True, eq=False)
class Combination(Shape):
    """The order is the number of functions besides the constant."""

    family = "basis"
    transforms = False
    order: int
    members: tuple[Member, ...]
    picks: tuple[int, ...]

    @property
    def method(self) -> str:
        return "own basis"

    @property
    def leading(self) -> bool:
        """Whether these are the first functions in the user's order, which need no naming."""
        return self.picks == tuple(_varying(self.members)[: self.order])

    def prefix(self, order: int) -> Self:
        return replace(self, order=order, picks=self.picks[:order])

    def columns(self, axis: Axis) -> Floats:
        members = (self.members[pick] for pick in self.picks)
        rows = [(each.raw(axis.x) - each.middle) / each.radius for each in members]
        return np.array([np.ones(axis.places.size), *rows])

    def write(self, coder: Coder) -> None:
        _code_combination(coder, self)

    def profiles(self) -> Floats:
        return np.array([np.arange(1.0, self.size) ** -power for power in (0, 3)])

    def terms(self, frame: FormulaVariable, coefficients: Floats) -> Terms:
        members = [self.members[pick] for pick in self.picks]
        factors = coefficients[1:] / [each.radius for each in members]
        level = coefficients[0] - factors @ [each.middle for each in members]
        return [("1", level), *zip((each.name for each in members), factors, strict=True)]

    @property
    def lawlike(self) -> bool:
        return True

    def describe(self, frame: FormulaVariable) -> str:
        return f"{self.order} of your {len(self.members)} basis functions"

    def lost_digits(self, frame: FormulaVariable) -> float:
        members = (self.members[pick] for pick in self.picks)
        return float(np.log10(max((abs(m.middle) / m.radius for m in members), default=0) + 1))


@dataclass(frozen=True)
class OwnBasis(CurveFamily):
    """The first k functions, or the k that forward selection finds, whichever is shorter."""

    name = "basis"
    members: tuple[Member, ...] = ()

    def constant(self, axis: Axis) -> Combination:
        return Combination(0, tuple(_scaled(each, axis) for each in self.members), ())

    def nested_fits(self, sample: Sample) -> list[NestedFits]:
        members = self.constant(sample.axis).members
        varying = _varying(members)
        if not (most := min(len(varying), sample.most_columns - 1)):
            return []
        whole, orders = Combination(len(varying), members, tuple(varying)), range(1, most + 1)
        picks = tuple(
            varying[at] for at in _forward(NestedFits(whole, sample, orders).triangle, most)
        )
        all_fits = [NestedFits(whole.prefix(most), sample, orders, 1.0)]
        found = Combination(most, members, picks)
        if others := [order for order in orders if not found.prefix(order).leading]:
            bits = 1 + np.cumsum(np.log2(len(varying) - np.arange(most)))
            all_fits.append(NestedFits(found, sample, others, bits[np.array(others) - 1]))
        return all_fits

    def read_shape(self, coder: Coder, axis: Axis, using: object) -> Shape:
        try:
            family = own_basis(using)
        except TypeError:
            require(False, "it asks for basis functions, and using= holds none")
        return _code_combination(coder, family.constant(axis))


def own_basis(basis: object) -> OwnBasis:
    """The family of what a user passed: a function, a list of them, or a dict that names them."""
    basis = [basis] if callable(basis) else basis
    if not isinstance(basis, Iterable) or isinstance(basis, str):
        raise TypeError(f"basis is a {type(basis).__name__}: give a list or dict of functions")
    members: dict[str, Member] = {}
    for key, function in basis.items() if isinstance(basis, Mapping) else enumerate(basis):
        if not callable(function):
            raise TypeError(f"basis[{key!r}] is a {type(function).__name__}: give a function of x")
        own = getattr(function, "__name__", "")
        name = printable(key) if isinstance(basis, Mapping) else f"{own}(x)" * own.isidentifier()
        name = name if name and name != "1" and name not in members else f"f{len(members)}(x)"
        members[name] = Member(name, function)
    if not 0 < len(members) <= MAX_ORDER:
        raise ValueError(f"basis has {len(members)} functions: give 1 to {MAX_ORDER}")
    return OwnBasis(tuple(members.values()))


def _scaled(member: Member, axis: Axis) -> Member:
    values = member.raw(axis.x)
    low, high = float(values.min()) / 2, float(values.max()) / 2
    return member._replace(middle=low + high, radius=high - low)


def _varying(members: Iterable[Member]) -> list[int]:
    """The constant is in every model already."""
    return [at for at, member in enumerate(members) if member.radius > 0]


def _forward(triangle: Floats, count: int) -> list[int]:
    """The columns after the constant, each time the one that explains most of what is left."""
    least_distance = 1e-12 * np.linalg.norm(triangle[:, 1:-1], axis=0) + 1e-150
    return forward_order(triangle[1:, 1:], least_distance, count)[0][:count]


def _code_combination(coder: Coder, shape: Combination) -> Combination:
    order, free = code_order(coder, shape.order), _varying(shape.members)
    require(order <= len(free), "it asks for more basis functions than there are")
    if not order or coder.flag(shape.leading):
        return Combination(order, shape.members, tuple(free[:order]))
    picks = [
        free.pop(coder.uniform(0 if coder.decoding else free.index(pick), len(free)))
        for pick in shape.picks or [0] * order
    ]
    return Combination(order, shape.members, tuple(picks))


OWN_BASIS = OwnBasis()
