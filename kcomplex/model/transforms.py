"""Transforms of y and of x: none, the square root and the logarithm."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.cells import IDENTITY, INSIDE, LOG, ROOT, transform_all
from kcomplex.coding.coder import Coder, require
from kcomplex.data.aliases import Floats

_WEIGHTS = (2, 1, 1)
_NAMES = ("", "sqrt", "log")
_LEAST_RATIO = 2.0  # Over a narrower range than this a root or logarithm is nearly straight.
_MOST_OCTAVE = 52
_SHIFT_OCTAVES = 16


class Transform(NamedTuple):
    """A Box-Cox transform of value + shift, scaled to have a slope of 1 at `pivot`.

    For y the pivot is a typical value, so a step of the grid is about a unit of the working scale.
    """

    power: int = IDENTITY
    shift: float = 0.0
    pivot: float = 1.0

    def apply(self, values: Floats | NDArray[np.int64]) -> Floats:
        """Values on the working scale: the same bits on every machine."""
        return self._mapped(values, back=False)

    def held(self, steps: NDArray[np.int64]) -> Floats:
        """`apply` for y: a value at the end of the domain, or past it, counts as just inside."""
        return self.apply(np.maximum(steps, INSIDE - self.shift) if self.power else steps)

    def invert(self, working: Floats) -> Floats:
        """The reverse of `apply`."""
        return self._mapped(working, back=True)

    def slopes(self, values: Floats | NDArray[np.int64]) -> Floats:
        """The derivative at each value: the width of its cell on the working scale."""
        if self.power == IDENTITY:
            return np.ones(values.shape)
        ratios = self.pivot / np.maximum(values + self.shift, INSIDE)
        return np.asarray(np.sqrt(ratios) if self.power == ROOT else ratios)

    def spelled(self, name: str, unit: float = 1.0) -> str:
        """The transform as an expression in `name`, whose values count `unit`s."""
        inner = f"{name} + {self.shift * unit:.12g}" if self.shift else name
        return f"{_NAMES[self.power]}({inner})" if self.power else name

    def in_units(self, unit: float) -> tuple[float, float]:
        """The (factor, offset) that turn the working scale into that of `spelled`."""
        if self.power == ROOT:
            return math.sqrt(unit / self.pivot) / 2, 0.0
        if self.power == LOG:
            return 1 / self.pivot, math.log(self.pivot) + math.log(unit)
        return unit, 0.0

    @property
    def choice_bits(self) -> float:
        """The length of naming it. The pivot is only a unit, which a mixture need not state."""
        shift_bits = math.log2(_SHIFT_OCTAVES) if self.shift else 0.0
        return math.log2(sum(_WEIGHTS) / _WEIGHTS[self.power]) + shift_bits

    def _mapped(self, values: Floats | NDArray[np.int64], back: bool) -> Floats:
        result = np.array(values, np.float64, order="C")
        if self.power:
            transform_all(self.power, self.shift, self.pivot, back, result.reshape(-1))
        return result


UNTRANSFORMED = Transform()


def code_transform(coder: Coder, transform: Transform) -> Transform:
    """Code a transform of y. Its pivot is a power of 4, and its shift a power of 2."""
    if not (power := coder.choice(transform.power, _WEIGHTS)):
        return Transform()
    octave = 2 * coder.natural(_octave(transform.pivot) // 2)
    require(octave <= _MOST_OCTAVE, "a transform is out of range")
    shift = 0.0
    if coder.flag(transform.shift > 0, odds_against=7):
        below = coder.uniform(octave + 1 - _octave(transform.shift), _SHIFT_OCTAVES)
        shift = math.ldexp(1.0, octave + 1 - below)
    return Transform(power, shift, math.ldexp(1.0, octave))


def transforms_of_y(steps: NDArray[np.int64]) -> list[Transform]:
    """The root and the logarithm, if they suit these steps. Zeros get a shift."""
    positive = steps[steps > 0]
    if positive.size < 2 or steps.min() < 0 or not _LEAST_RATIO * steps.min() < steps.max():
        return []
    octave = 2 * round(float(np.log2(positive).mean()) / 2)
    if octave > _MOST_OCTAVE:
        return []
    shift = 0.0
    if positive.size < steps.size:
        least = _octave(float(np.quantile(positive, 0.1, method="lower")))
        shift = 2.0 ** min(max(least, octave + 2 - _SHIFT_OCTAVES), octave + 1)
    return [Transform(power, shift, 2.0**octave) for power in (ROOT, LOG)]


def transforms_of_x(x: Floats) -> list[Transform]:
    """None, then those that suit a given x. A decoder finds the same list, so an index names one.

    Zeros shift the logarithm by the least positive value.
    """
    low, high = float(x.min()), float(x.max())
    if low < 0 or not _LEAST_RATIO * low < high < 1e300:
        return [Transform()]
    shift = 0.0 if low else float(x[x > 0].min())
    return [Transform(), Transform(ROOT, 0.0, 0.25), Transform(LOG, shift)]


def _octave(number: float) -> int:
    return math.frexp(number)[1] - 1
