"""`TableLayout`: a matrix as columns of whole steps, each on its own grid, with its gaps."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.coding.values import code_grid
from kcomplex.compressors.compressor import Setting
from kcomplex.data.exceptions import Apart
from kcomplex.data.frame import Frame, read_frame
from kcomplex.data.grid import MAX_STEPS, Grid, exact_grid
from kcomplex.data.tables import Stacked, is_frame_data
from kcomplex.data.typed import Data, Form
from kcomplex.model.composed import Steps

MAX_COLUMNS = 1 << 12


@dataclass(frozen=True, eq=False)
class TableLayout:
    """A value is step `offset + stride * steps` of the matrix's grid.

    Attributes
    ----------
    observed : ndarray of bool
        By row and column. A model codes no other value.
    frame : Frame or None
        The user's table, if it is a frame. It is for words and for searching: no code sees it.
    """

    form: Form
    grid: Grid
    strides: Steps
    offsets: Steps
    observed: NDArray[np.bool_]
    frame: Frame | None = None

    @classmethod
    def of(cls, data: Data, frame: Frame | None = None) -> "TableLayout | None":
        """The layout of a matrix of numbers on a grid; None for any other data."""
        shape = data.form.shape
        if len(shape) != 2 or shape[0] < 2 or not 0 < shape[1] <= MAX_COLUMNS:
            return None
        stacked = any(isinstance(layer, Stacked) for layer in data.layers)
        if (grid := Grid(1, 0) if stacked else exact_grid(data)) is None:
            return None
        gapped = [layer for layer in data.layers if isinstance(layer, Apart | Stacked)]
        observed = gapped[-1].observed(data.form.size) if gapped else np.ones(shape, np.bool_)
        steps = grid.steps(data.values)
        if steps.min() < -MAX_STEPS // 4 or steps.max() > MAX_STEPS // 4:
            return None
        strides = np.maximum(np.gcd.reduce(steps - steps[0], axis=0), 1)
        if frame is None and is_frame_data(data):
            frame = read_frame(data.restore())
        return cls(data.form, grid, strides, steps[0] % strides, observed.reshape(shape), frame)

    def steps(self, data: Data) -> Steps:
        """By row and column. Where a value is not observed it is 0."""
        steps, rests = np.divmod(self.grid.steps(data.values) - self.offsets, self.strides)
        if rests[self.observed].any():
            raise ValueError("the data is not on the model's grid")
        return np.where(self.observed, steps, 0)

    def data(self, steps: Steps) -> Data:
        """The reverse of `steps`."""
        most = MAX_STEPS // self.strides
        return self.grid.data(self.form, steps.clip(-most, most) * self.strides + self.offsets)

    def name(self, column: int) -> Hashable:
        """A column's name, or else its place."""
        return column if self.frame is None else self.frame.labels([column])[0]

    def holds_labels(self, column: int) -> bool:
        """Whether a column's steps are codes, whose order means nothing."""
        return self.frame is not None and self.frame.columns[column].kind == "category"


def blank_layout(setting: Setting) -> TableLayout:
    """What a decoder knows before it reads a layout."""
    form = setting.form
    require(form.is_numeric and len(form.shape) == 2, "a table is a matrix of numbers")
    require(form.shape[1] <= MAX_COLUMNS, "a table has too many columns")
    observed = np.ones(form.size, np.bool_) if setting.observed is None else setting.observed
    require(observed.size == form.size, "a table's gaps are of another size")
    ones = np.ones(form.shape[1], np.int64)
    return TableLayout(form, Grid(1, 0), ones, ones - 1, observed.reshape(form.shape))


def code_layout(coder: Coder, layout: TableLayout) -> TableLayout:
    """Code the grids, and whether the gaps that the decoder knows of are skipped."""
    grid, skips = code_grid(coder, layout.grid), coder.flag(not layout.observed.all())
    strides, offsets = layout.strides.copy(), layout.offsets.copy()
    for at in range(strides.size if coder.flag(bool(strides.max() > 1)) else 0):
        stride = 1 + coder.natural(strides[at] - 1)
        require(stride <= MAX_STEPS, "a column's grid is out of range")
        shifted = stride > 1 and coder.flag(bool(offsets[at]))
        strides[at], offsets[at] = stride, coder.uniform(offsets[at], stride) if shifted else 0
    observed = layout.observed if skips else np.ones_like(layout.observed)
    return replace(layout, grid=grid, strides=strides, offsets=offsets, observed=observed)
