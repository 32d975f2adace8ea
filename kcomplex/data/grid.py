"""The grid that real values were recorded on. Only on a grid do they have a finite code."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.resolution import integer_grid, recorded_grid
from kcomplex.data.steps import MAX_STEPS, Grid
from kcomplex.data.symbols import is_labels
from kcomplex.data.typed import Data

__all__ = ["MAX_STEPS", "Grid", "check_finite", "exact_grid"]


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
