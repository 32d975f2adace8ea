"""`Equation`: y as a function of x and of some constants, in the user's units."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple, Self

import numpy as np

from kcomplex.coding.coder import Coder
from kcomplex.data.aliases import Floats
from kcomplex.families.curves.axis import Axis, FormulaVariable
from kcomplex.families.formulas.constants import code_decimal
from kcomplex.families.formulas.projection import WeightedPoints


class Refitted(NamedTuple):
    """An equation at its least squares."""

    equation: "Equation"
    squares: float
    bits: float  # -log2 of the marginal likelihood, but for the range of σ and the weights.


class Equation(ABC):
    """A formula of ours, or the user's function."""

    family: ClassVar[str]
    method: ClassVar[str]
    values: Floats  # The fitted constants.

    @abstractmethod
    def inputs(self, axis: Axis) -> Floats:
        """The numbers that it takes for x."""

    @abstractmethod
    def at(self, x: Floats, values: Floats) -> Floats:
        """y for any constants; NaN or infinite where it has no value."""

    @abstractmethod
    def refitted(self, points: WeightedPoints, count: int, unit: float) -> Refitted:
        """The fit, from this start, to points that stand for `count`, with y in `unit`s."""

    @abstractmethod
    def with_values(self, values: Floats) -> Self:
        """The same with other constants."""

    @abstractmethod
    def write(self, coder: Coder) -> None:
        """Code all but the fitted constants."""

    @abstractmethod
    def spelled(self, frame: FormulaVariable, values: Floats | None = None) -> str:
        """The right-hand side, with these constants or else with their names."""

    @property
    @abstractmethod
    def title(self) -> str:
        """What it is called."""

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """Those of the constants."""

    @property
    @abstractmethod
    def form_bits(self) -> float:
        """The length of `write`."""

    @property
    @abstractmethod
    def linear(self) -> list[int]:
        """The constants in which y is linear."""

    @property
    @abstractmethod
    def sizes(self) -> Floats:
        """For each constant, a change that is large: not 0, and as a rule its own size."""

    @property
    def decades(self) -> list[int]:
        """For each constant, the power of ten that a decoder expects."""
        return [0] * self.values.size

    def code_values(self, coder: Coder) -> Self:
        """Code the fitted constants, and return the equation that has those in the code."""
        pairs = zip(self.decades, self.values, strict=True)
        return self.with_values(np.array([code_decimal(coder, *each) for each in pairs]))

    def slopes(self, x: Floats) -> Floats:
        """The derivative of y in each constant, by central differences."""
        steps = 1e-6 * self.sizes
        steps[self.linear] *= 1e6
        moves = np.diag(steps)
        rises = [self.at(x, self.values + each) - self.at(x, self.values - each) for each in moves]
        return np.asarray(np.array(rises) / (2 * steps[:, None]))
