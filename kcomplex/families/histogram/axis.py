"""The line that a histogram divides, and the code for its edges.

The line is a row of cells, one for each value that could have been recorded. An irregular edge is
named by its address: a binary fraction of the whole line. Round addresses are cheap, so an edge is
stated only as finely as the data repays, and bins may differ in width by any factor.
"""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.coding.values import code_grid
from kcomplex.data.grid import MAX_STEPS, Grid
from kcomplex.data.value import Form, Kind
from kcomplex.data.variables import Variable
from kcomplex.numerics.partitions.costs import FINENESS_WEIGHTS

MAX_CELLS = 1 << 52  # Floats count them exactly.
_DIGITS = np.arange(53)
# The odds of a bin's width having so many binary digits, by those of the bin before.
_WIDTH_WEIGHTS = (1 << 18) // (2 + np.abs(_DIGITS - _DIGITS[:, None]) ** 3)


class BinAxis(NamedTuple):
    """`cells` cells, for the grid's steps `low`, `low + stride` and so on."""

    grid: Grid
    low: int
    stride: int
    cells: int

    @property
    def depth(self) -> int:
        """The binary digits of an address. Every cell's edge has one or two addresses."""
        return (self.cells - 1).bit_length()

    def edges_at(self, addresses: NDArray[np.int64]) -> NDArray[np.int64]:
        """The number of cells below each address."""
        return (addresses * math.ldexp(self.cells, -self.depth)).astype(np.int64)

    def equal_edges(self, bins: int) -> NDArray[np.int64]:
        """The edges of bins that are equally many cells wide. The last may overhang."""
        return np.arange(bins + 1) * -(-self.cells // bins)

    def positions(self, edges: NDArray[np.int64], times: Variable | None = None) -> Any:
        """Edges in the user's units: halfway between two values that could have been recorded."""
        if times is None:
            steps = self.low + self.stride * (edges - 0.5)
            return np.asarray(self.grid.values(steps), np.float64)
        first = self.grid.data(Form(Kind.ARRAY, np.dtype(np.int64), ()), np.array(self.low))
        return times.after(int(first.values), self.stride * self.grid.precision * (edges - 0.5))

    def widths(
        self, edges: NDArray[np.int64], times: Variable | None = None
    ) -> NDArray[np.float64]:
        """The distances between edges in the user's units; for times, in days."""
        if times is None:
            return np.diff(edges) * (self.stride * self.grid.precision)
        return np.diff(times.numbers(self.positions(edges, times)))


def code_axis(coder: Coder, axis: BinAxis | None = None) -> BinAxis:
    """Code an axis."""
    grid, low, stride, cells = axis or (None, 0, 1, 1)
    grid = code_grid(coder, grid)
    low, stride = coder.integer(low), coder.natural(stride - 1) + 1
    cells = coder.natural(cells - 1) + 1
    fits = cells <= MAX_CELLS and abs(low) <= 2 * MAX_STEPS and stride * cells <= 4 * MAX_STEPS
    require(fits, "a histogram is out of range")
    return BinAxis(grid, low, stride, cells)


def code_addresses(
    coder: Coder, depth: int, bins: int, addresses: NDArray[np.int64] | None = None
) -> NDArray[np.int64]:
    """Code the inner ones of the `bins + 1` addresses that rise from 0 to 2^depth.

    Each is given by the binary digits of its bin's width, which leave a stretch of addresses, and
    then by the further digits that single it out in that stretch.
    """
    coded, digits = [0], _usual_digits(depth)
    known = [(0, 1)] * bins if addresses is None else list(pairwise(addresses.tolist()))
    for lower, upper in known[:-1]:
        weights = _WIDTH_WEIGHTS[digits, : max(depth, 1)]
        digits = coder.choice((upper - lower).bit_length() - 1, weights.tolist())
        fineness = max(0, digits - ((upper & -upper).bit_length() - 1))
        fineness = coder.choice(fineness, FINENESS_WEIGHTS[: digits + 1].tolist())
        start, unit = coded[-1] + (1 << digits), 1 << digits - fineness
        spacing = 2 * unit if fineness else unit  # Even multiples have fewer digits.
        first = start + (unit - start) % spacing
        choices = 1 << max(fineness - 1, 0)
        coded.append(first + spacing * coder.uniform((upper - first) // spacing, choices))
        require(coded[-1] < 1 << depth, "a bin lies beyond its histogram")
    return np.array([*coded, 1 << depth])


def address_bits(depth: int, partitions: list[NDArray[np.int64]]) -> NDArray[np.float64]:
    """The length of `code_addresses` for each of several sets of addresses."""
    owners = np.repeat(np.arange(len(partitions)), [each.size - 2 for each in partitions])
    lower = np.concatenate([each[:-2] for each in partitions])
    upper = np.concatenate([each[1:-1] for each in partitions])
    digits = _leading_digit(upper - lower)
    before = np.where(lower == 0, _usual_digits(depth), np.roll(digits, 1))
    fineness = np.maximum(digits - roundness(upper), 0)
    weights = _WIDTH_WEIGHTS[:, : max(depth, 1)]
    odds = weights.sum(axis=1)[before] / weights[before, digits]
    odds *= FINENESS_WEIGHTS.cumsum()[digits] / FINENESS_WEIGHTS[fineness]
    bits = np.log2(odds) + np.maximum(fineness - 1, 0)
    return np.bincount(owners, bits, len(partitions)).astype(np.float64)


def roundness(addresses: NDArray[np.int64]) -> NDArray[np.int64]:
    """The zeros that end each positive address."""
    return _leading_digit(addresses & -addresses)


def roundest(lowest: NDArray[np.int64], highest: NDArray[np.int64]) -> NDArray[np.int64]:
    """The address that ends in most zeros, in each range of positive ones."""
    shift = _leading_digit((lowest - 1) ^ highest)
    return highest >> shift << shift


def _usual_digits(depth: int) -> int:
    """Of the first bin's width: it is about an eighth of the line."""
    return max(depth - 3, 0)


def _leading_digit(numbers: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.asarray(np.frexp(numbers)[1] - 1, np.int64)
