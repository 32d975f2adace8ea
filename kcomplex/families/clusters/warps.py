"""Roots and logarithms of a column's distance from either end, which take out its skew.

They are measured from the column's own ends, so its unit, origin and sign do not matter. From both
ends at once they turn a bounded column, such as a uniform one, nearly Gaussian; outward from
its middle, they draw in its own heavy tails.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from kcomplex.coding.cells import LOG, ROOT, transformed
from kcomplex.coding.coder import Coder, require
from kcomplex.data.aliases import Floats
from kcomplex.data.grid import MAX_STEPS
from kcomplex.model.composed import Steps
from kcomplex.runtime.jit import lean_kernel

FOURTH_ROOT = 3  # It follows the shared powers, and is their root taken twice.
MIDDLE, LOWER, UPPER, BOTH = range(4)
WARP_BITS = 8.0  # To name one of the warps that are tried, rather than none.
_END_SHARE = 0.05
_MARGINS = (1 / 64, 1 / 4, 1, 4)  # Of a pole from its end, in lengths of the last _END_SHARE.
# From the middle: each power, with its margin in ranges between the quartiles.
_INNER_MARGINS = (ROOT, 1 / 8), (ROOT, 1 / 2), (LOG, 1 / 4), (LOG, 1), (LOG, 2)
_HEAVY = 5  # A column that spans fewer ranges between its quartiles has no heavy tails.
_POLE_BITS = 6
_LEAST_LEVELS = 5


class Warp(NamedTuple):
    """f(x - lower + 1/2) - f(upper + 1/2 - x), or one of the terms, for x in steps.

    From the MIDDLE it is ±(f(|x - lower| + upper) - f(upper)).
    """

    power: int = 0
    ends: int = 0
    lower: int = 0
    upper: int = 0

    def apply(self, steps: Floats) -> tuple[Floats, Floats]:
        """Values on the working scale, and the widths of their cells there."""
        working, widths = np.array(steps, np.float64), np.ones(steps.size)
        if self.power:
            _warp_all(*self, working, widths)
        return working, widths


UNWARPED = Warp()


def possible_warps(steps: Steps) -> list[Warp]:
    """None, and then those that suit a column's values."""
    levels = np.unique(steps)
    if levels.size < _LEAST_LEVELS:
        return [UNWARPED]
    inside, low, high = math.ceil(_END_SHARE * levels.size), int(levels[0]), int(levels[-1])
    below, above = int(levels[inside]) - low, high - int(levels[-1 - inside])
    warps = [UNWARPED]
    for power, margin in itertools.product((ROOT, FOURTH_ROOT, LOG), _MARGINS):
        lower, upper = _pole(low, margin * below), -_pole(-high, margin * above)
        if max(-lower, upper) <= MAX_STEPS:
            warps += [Warp(power, LOWER, lower), Warp(power, UPPER, 0, upper)]
            warps += [Warp(power, BOTH, lower, upper)] * (power != LOG and margin < 1)
    first, middle, third = np.quantile(steps, [0.25, 0.5, 0.75], method="lower").tolist()
    if high - low > _HEAVY * (spread := third - first) > 0:
        zeros = max(spread.bit_length() - _POLE_BITS, 0)
        for power, margin in _INNER_MARGINS:
            warps.append(Warp(power, MIDDLE, middle >> zeros << zeros, -_pole(-1, margin * spread)))
    return list(dict.fromkeys(warps))


def code_warp(coder: Coder, warp: Warp) -> Warp:
    """Code the power, the ends and their poles."""
    if not (power := coder.choice(warp.power, (6, 1, 1, 1))):
        return UNWARPED
    ends = coder.uniform(warp.ends, 4)
    lower = code_round(coder, warp.lower) if ends != UPPER else 0
    return Warp(power, ends, lower, code_round(coder, warp.upper) if ends != LOWER else 0)


def code_round(coder: Coder, number: int) -> int:
    """Code an integer that may end in many binary zeros."""
    zeros = coder.natural(max((number & -number).bit_length() - 1, 0) // 2) * 2
    require(zeros < 64, "a bound is out of range")
    number = coder.integer(number >> zeros) << zeros
    require(abs(number) <= MAX_STEPS, "a bound is out of range")
    return number


def _pole(end: int, margin: float) -> int:
    """A round number about this far below an end."""
    zeros = max(int(margin).bit_length() - _POLE_BITS, 0)
    return end - int(margin) >> zeros << zeros


@lean_kernel
def _bent(power: int, distance: float) -> tuple[float, float]:
    """The shared transform and its slope. Past the pole it is hugely negative."""
    value = transformed(LOG if power == LOG else ROOT, 0.0, 1.0, distance)
    if power == FOURTH_ROOT:
        value = transformed(ROOT, 0.0, 1.0, value)
    return value, (1.0 if power == LOG else value / (2 if power == ROOT else 4)) / distance


@lean_kernel
def warped(power: int, ends: int, lower: int, upper: int, x: float) -> tuple[float, float]:
    """A value on the working scale, and the slope there: the same bits on every machine."""
    if not power:
        return x, 1.0
    if ends == MIDDLE:
        value, slope = _bent(power, abs(x - lower) + upper)
        return math.copysign(value - _bent(power, float(upper))[0], x - lower), slope
    rising = _bent(power, x - lower + 0.5) if ends & LOWER else (0.0, 0.0)
    falling = _bent(power, upper - x + 0.5) if ends & UPPER else (0.0, 0.0)
    return rising[0] - falling[0], rising[1] + falling[1]


@lean_kernel
def _warp_all(
    power: int, ends: int, lower: int, upper: int, values: Floats, slopes: Floats
) -> None:
    for at in range(values.size):
        values[at], slopes[at] = warped(power, ends, lower, upper, values[at])
