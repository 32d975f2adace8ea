"""`Shape`: the functions that a curve is a linear combination of."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar, Self, TypeAlias

import numpy as np

from kcomplex.coding.coder import Coder
from kcomplex.data.aliases import Floats, Integers
from kcomplex.families.curves.axis import Axis, FormulaVariable
from kcomplex.families.curves.sample import Sample
from kcomplex.runtime.jit import lean_kernel

Terms: TypeAlias = list[tuple[str, float]]  # Python expressions, "1" first, and their factors.

MAX_ORDER = 200
_ORDER_WEIGHTS = [(1 << 30) // ((order + 1) * (order + 2)) for order in range(MAX_ORDER + 1)]
ORDER_BITS = np.log2(sum(_ORDER_WEIGHTS) / np.array(_ORDER_WEIGHTS))


def code_order(coder: Coder, order: int = 0) -> int:
    """Code an order in ORDER_BITS. Half the weight is the constant's."""
    return coder.choice(order, _ORDER_WEIGHTS)


class Shape(ABC):
    """Functions of x, of which the first is 1. All are about as large, where they are not 0."""

    family: ClassVar[str]
    stride: ClassVar[int] = 1  # The functions that each order adds; 0 if orders are not nested.
    banded: ClassVar[bool] = False  # Whether `products` is far quicker than `columns`.
    transforms: ClassVar[bool] = True  # Whether it is also fitted to transforms of x and y.
    direct: ClassVar[bool] = False  # Whether it gives y itself from x itself, under any transforms.
    order: int

    @property
    def method(self) -> str:
        """The entry in the table of methods whose family reads this shape."""
        return self.family

    @property
    def size(self) -> int:
        """The number of functions."""
        return self.order + 1

    @property
    def searched(self) -> int:
        """The number of parameters besides the coefficients: knots, a frequency."""
        return 0

    @abstractmethod
    def columns(self, axis: Axis) -> Floats:
        """A row of values for each function. Every machine must compute the same bits."""

    @abstractmethod
    def write(self, coder: Coder) -> None:
        """Code all that the family's `read_shape` needs."""

    @abstractmethod
    def profiles(self) -> Floats:
        """Priors, one a row: the relative variance of each coefficient but the first."""

    @abstractmethod
    def terms(self, frame: FormulaVariable, coefficients: Floats) -> Terms:
        """The same curve as a sum of terms in the frame's variable."""

    @abstractmethod
    def describe(self, frame: FormulaVariable) -> str:
        """The shape in a few plain words."""

    def prefix(self, order: int) -> Self:
        """The shape of a lower order, whose functions are the first of these."""
        return self

    def spelled(self, frame: FormulaVariable, coefficients: Floats, guide: Floats) -> Terms:
        """The terms of a formula for people, in the form that suits the coefficients `guide`."""
        return self.terms(frame, coefficients)

    def expression(self, frame: FormulaVariable, coefficients: Floats) -> str | None:
        """The curve as an expression, if the sum of `spelled` would not serve as one."""
        return None

    def lost_digits(self, frame: FormulaVariable) -> float:
        """About how many decimal digits cancel when the spelled terms are added up."""
        return 0.0

    def reach(self) -> float:
        """How far beyond [0, 1] a fit may be followed."""
        return math.inf

    @property
    def lawlike(self) -> bool:
        """Whether it is meant to hold beyond the data, as a season or a formula is."""
        return False

    def values(self, axis: Axis, coefficients: Floats) -> Floats:
        """The curve at each place, summed in a fixed order."""
        values, coefficients = np.zeros(axis.places.size), np.ascontiguousarray(coefficients)
        for part, stretch in axis.chunks(self.size):
            _add_up(self.columns(stretch), coefficients, values[part])
        return values

    def table(self, sample: Sample, part: slice | Integers, stretch: Axis) -> Floats:
        """The functions and then y on one stretch, weighted: [X y] transposed."""
        table = np.vstack([self.columns(stretch), sample.y[part]])
        if sample.weights is not None:
            table *= np.sqrt(sample.weights[part])
        return table

    def products(self, sample: Sample) -> Floats:
        """The weighted inner products of the functions and y."""
        products = np.zeros((self.size + 1, self.size + 1))
        for part, stretch in sample.axis.chunks(self.size):
            table = self.table(sample, part, stretch)
            products += table @ table.T
        return products


@lean_kernel
def _add_up(columns: Floats, coefficients: Floats, values: Floats) -> None:
    for row in range(len(columns)):
        for at in range(values.size):
            values[at] += columns[row, at] * coefficients[row]
