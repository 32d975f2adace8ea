"""The grid that real values were recorded on. Only on a grid do they have a finite code."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.resolution import integer_grid, recorded_grid
from kcomplex.data.steps import MAX_STEPS, Grid, stated_grid
from kcomplex.data.symbols import is_labels
from kcomplex.data.typed import Data

__all__ = ["MAX_STEPS", "Grid", "check_finite", "exact_grid"]

_DEFAULT_DIGITS = 12  # Significant digits that are kept of values on no grid.
_MOST_DIGITS = 14
_SLACK_ULPS = 4  # Arithmetic on recorded values, such as a change of unit, leaves this much dust.
_GLANCE = 256
_FULL_SCALES = (255, 32767, 32768, 65535)
_LEAST_FILLER = 1e15


def rounded(data: Data, precision: float | None, name: str = "data") -> tuple[Data, Grid]:
    """Numeric data moved to the nearest points of `find_grid`'s grid, and that grid."""
    if not data.form.is_numeric:
        raise TypeError(f"precision applies to arrays of real numbers, and {name} is not one")
    check_finite(data.values, name)
    precision = _scaled_step(data.values) if precision is None else precision
    grid = find_grid(data.values, precision)
    values, largest = (
        data.values,
        max(-float(data.values.min(initial=0)), float(data.values.max(initial=0))),
    )
    if values.dtype.kind != "f" and grid.exponent < 0:
        grid = Grid(1, 0)
    elif precision is None and values.dtype.kind == "f":
        _check_no_filler(values, largest, name)
        if (
            values.itemsize < 8 and largest
        ):  # Finer steps would cost more than the floats' own bits.
            finest = math.floor(math.log10(largest * float(np.finfo(values.dtype).eps) / 2))
            grid = Grid(1, max(grid.exponent, finest))
    values = grid.data(data.form, grid.steps(values)).values
    return Data(data.kind, values, data.big_endian, None if precision is None else grid), grid


def _scaled_step(values: NDArray[Any]) -> float | None:
    """The step of floats that are pixels or sound samples, divided by their full scale."""
    flat = values.reshape(-1)
    if values.dtype.kind != "f" or values.itemsize < 4 or flat.size < _GLANCE:
        return None
    glance = flat[:: flat.size // _GLANCE]
    if np.abs(glance).max() > 1:
        return None
    for scale in _FULL_SCALES:
        on_scale = (
            np.abs(part).max() <= 1 and _are_multiples(part, scale) for part in (glance, flat)
        )
        if all(on_scale):
            return 1 / scale if find_grid(values).precision < 1 / scale else None
    return None


def _are_multiples(values: NDArray[Any], scale: int) -> bool:
    steps = values.astype(np.float64) * scale
    return bool(
        np.all(np.abs(steps - np.rint(steps)) <= np.finfo(values.dtype).eps * np.abs(steps))
    )


def _check_no_filler(values: NDArray[Any], largest: float, name: str) -> None:
    """Refuse a huge stand-in for missing values, beside which all the rest would round to zero."""
    if largest >= _LEAST_FILLER:
        sizes = np.abs(values).ravel()
        rest = sizes[sizes < largest / 1000]
        if 2 * np.count_nonzero(rest) > sizes.size and rest.max() < largest / 1e9:
            index = int(sizes.argmax())
            raise ValueError(
                f"{name}[{index}] is {values.flat[index]:g}, which dwarfs the other values:"
                " remove it if it marks a gap, or state a precision"
            )


def exact_grid(data: Data) -> Grid | None:
    """The coarsest grid that gives amounts back bit for bit, if there is one."""
    values = data.values.reshape(-1)
    if not (data.form.is_numeric and values.size and np.isfinite(values).all()) or is_labels(data):
        return None
    if data.grid:
        grid: Grid | None = Grid(*data.grid)
    elif values.dtype.kind == "f":
        grid = recorded_grid(np.unique(values), values.size)
    else:  # Only the ends must be in order.
        ends = values.min(keepdims=True), values, values.max(keepdims=True)
        grid = integer_grid(np.concatenate(ends), values.size, MAX_STEPS)
    exact = grid and np.array_equal(grid.data(data.form, grid.steps(data.values)).raw, data.raw)
    return grid if exact else None


def check_finite(values: NDArray[Any], name: str) -> None:
    """Refuse NaN and the infinities, naming the first."""
    if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
        place = np.unravel_index(finite.argmin(), values.shape)
        index = ", ".join(map(str, place))
        raise ValueError(f"{name}[{index}] is {values[place]}: remove it, or fill it in")


def find_grid(values: NDArray[Any], precision: float | None = None) -> Grid:
    """The grid of `precision`; by default the coarsest power of ten that finite `values` lie on.

    Examples
    --------
    >>> find_grid(np.array([12.34, 5.1])).precision
    0.01
    """
    floats = values.astype(np.float64).reshape(-1)
    largest = float(np.abs(floats).max(initial=0))
    if precision is not None:
        return stated_grid(precision, largest)
    if largest == 0:
        return Grid(1, 0)
    top = math.floor(math.log10(largest))
    if values.dtype.kind in "biu" and top >= _MOST_DIGITS and largest < MAX_STEPS:
        return Grid(1, 0)
    if values.dtype.kind == "f" and values.itemsize < floats.itemsize:
        slack = np.spacing(np.abs(values) / 2).astype(np.float64).reshape(-1)
    else:
        slack = np.broadcast_to(_SLACK_ULPS * math.ulp(largest), floats.shape)
    for exponent in range(top, top - _MOST_DIGITS, -1):
        grid = Grid(1, exponent)
        if all(
            np.all(np.abs(grid.values(grid.steps(floats[part])) - floats[part]) <= slack[part])
            for part in (slice(_GLANCE), slice(_GLANCE, None))
        ):
            return grid
    # An offset must not use up the digits that tell the values apart.
    spread = float(floats.max() / 2 - floats.min() / 2) or largest
    leading = min(top, math.floor(math.log10(spread) + math.log10(2)))
    return Grid(1, max(leading + 1 - _DEFAULT_DIGITS, top + 1 - _MOST_DIGITS))
