"""Starting values for the constants inside formulas, from the range of x and the look of y."""

import math

import numpy as np

from kcomplex.data.aliases import Floats
from kcomplex.families.formulas.expressions import Role
from kcomplex.families.formulas.priors import Extent
from kcomplex.families.formulas.projection import WeightedPoints

_VALUES = 48  # For each role.
_GRID, _PADDING = 512, 4
_PEAKS = 3


def starting_values(extent: Extent, points: WeightedPoints, cycles: Floats) -> Floats:
    """A row of values for each role. `cycles` are the likeliest frequencies, over the range."""
    (low, high, small, _), span, (x, y, *_) = extent, extent.span, points
    furthest, half, quarter = max(abs(low), abs(high)), _VALUES // 2, _VALUES // 4
    rates = 0.2 / furthest, max(2 / small, 12 / span)
    sides = y[0] / 2 + y[-1] / 2
    # A peak or a dip, and the middle of a step.
    marks = x[
        [
            np.abs(y - sides).argmax(),
            np.abs(y - sides)[x.size // 16 : x.size - x.size // 16].argmin() + x.size // 16,
        ]
    ]
    inside = x[np.linspace(0, x.size - 1, half - 4).astype(np.intp)]
    outside = [low - span / 2, low - span / 8, high + span / 8, high + span / 2]
    near = min(small, span / 20) / 2
    values = {
        Role.CENTRE: -np.concatenate([np.repeat(marks, quarter), inside, outside]),
        Role.POLE: np.append(
            _spread(near, 4 * span, 3 * quarter) - low,
            -high - _spread(span / 50, 2 * span, quarter),
        ),
        Role.EXPONENT: np.append(
            np.linspace(-3.1, -0.3, quarter + 6), np.linspace(0.3, 4.1, half + 6)
        ),
        Role.RATE: _signed(_spread(*rates, half)),
        Role.SIZE: _spread(*rates, _VALUES),
        Role.SLOPE: _signed(_spread(1.5 / span, 30 / span, half)),
        Role.SHARPNESS: _spread(1.5 / span, 30 / span, _VALUES),
        Role.FREQUENCY: np.append(np.repeat(cycles, (22, 7, 3)), _spread(0.2, 5, 16))
        * (2 * math.pi / span),
        Role.FACTOR: _signed(_spread(0.1, 3, half)),
    }
    return np.array([values.get(role, np.zeros(_VALUES)) for role in Role])


def busiest_cycles(points: WeightedPoints) -> Floats:
    """The highest peaks in the spectrum of y less its chord, in cycles over the range."""
    even = np.interp(np.linspace(points.x[0], points.x[-1], _GRID), points.x, points.y)
    ramp = np.linspace(-1, 1, _GRID)
    even -= even.mean() + ramp * (ramp @ even) / (ramp @ ramp)
    heights = np.abs(np.fft.rfft(even, _GRID * _PADDING))
    peaks = heights[1:-1] * (heights[1:-1] > heights[:-2]) * (heights[1:-1] >= heights[2:])
    return np.asarray((np.argsort(-peaks, kind="stable")[:_PEAKS] + 1) / _PADDING)


def _spread(least: float, most: float, count: int) -> Floats:
    return least * (most / least) ** (np.arange(count) / (count - 1))


def _signed(sizes: Floats) -> Floats:
    return np.append(-sizes, sizes)
