"""The order in which an array's values are coded, and the neighbours that each then has."""

import functools
import itertools
import math
from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.data.shapes import sides_of

MAX_CHANNELS = 32
_MAX_AXES = 3  # Further leading axes are joined.
_REACH = {1: 64, 2: 6, 3: 3}  # By the number of axes: more than any model looks.


class Boundary(IntEnum):
    """What stands for a neighbour outside the array."""

    NEAREST = 0  # The nearest value that is known.
    PERIODIC = 1  # The value on the opposite side, if that is known, and else the nearest.
    CONSTANT = 2


class Scan(NamedTuple):
    """An array as positions, in C order of its permuted axes, with some channels at each."""

    shape: tuple[int, ...]  # The array's own.
    axes: tuple[int, ...]  # A permutation of `long_sides(shape)`.
    has_channels: bool = False  # Whether the last of `axes` counts channels.
    backward: bool = False  # Whether the first of `axes` runs from its end.

    @property
    def sides(self) -> tuple[int, ...]:
        """Of the positions."""
        sides = long_sides(self.shape)
        return tuple(sides[axis] for axis in self.axes[: len(self.axes) - self.has_channels])

    @property
    def positions(self) -> int:
        """How many there are."""
        return math.prod(self.sides)

    @property
    def channels(self) -> int:
        """How many values each position has."""
        return math.prod(self.shape) // self.positions

    def arranged(self, values: NDArray[Any]) -> NDArray[Any]:
        """The array's values by position and channel."""
        turned = values.reshape(long_sides(self.shape)).transpose(self.axes)
        return turned[:: -1 if self.backward else 1].reshape(self.positions, -1)

    def restored(self, table: NDArray[Any]) -> NDArray[Any]:
        """The reverse of `arranged`."""
        turned = table.reshape(*self.sides, *[self.channels] * self.has_channels)
        ordered = turned[:: -1 if self.backward else 1].transpose(np.argsort(self.axes))
        return ordered.reshape(self.shape)

    def beside(self, other: NDArray[Any]) -> NDArray[Any] | None:
        """Another array by position and channel, if it has the same positions, channels last."""
        if long_sides(other.shape) == long_sides(self.shape):
            return self.arranged(other)
        own, sides = self.axes[: len(self.sides)], long_sides(self.shape)
        wanted = tuple(sides[axis] for axis in sorted(own))
        if wanted not in (long_sides(other.shape), long_sides(other.shape)[:-1]):
            return None
        turned = other.reshape(*wanted, -1).transpose(*np.argsort(np.argsort(own)), len(own))
        table = turned[:: -1 if self.backward else 1].reshape(self.positions, -1)
        return table if table.shape[1] <= MAX_CHANNELS else None

    def offsets(self, most: int) -> NDArray[np.int64]:
        """Steps along each axis to at most so many earlier positions, the nearest first."""
        offsets = _earlier_offsets(len(self.sides))
        return offsets[(np.abs(offsets) < self.sides).all(axis=1)][:most]

    def neighbours(
        self,
        offsets: NDArray[np.int64],
        positions: NDArray[np.int64],
        boundary: Boundary = Boundary.NEAREST,
    ) -> NDArray[np.int64]:
        """By position and offset, the neighbour's position, or -1 where there is none.

        An offset to an earlier position gives an earlier one, whatever the boundary.
        """
        sides = np.array(self.sides)
        strides = np.append(np.cumprod(sides[:0:-1])[::-1], 1)
        found: NDArray[np.int64] = positions[:, None] + offsets @ strides
        places = np.stack(np.unravel_index(positions, self.sides), axis=-1)
        low, high = -offsets.min(axis=0, initial=0), sides - offsets.max(axis=0, initial=0)
        edge = np.flatnonzero(((places < low) | (places >= high)).any(axis=1))
        places, wanted = places[edge], places[edge, None] + offsets
        nearest = np.clip(wanted, 0, sides - 1)
        if boundary is Boundary.CONSTANT:
            found[edge] = np.where((wanted == nearest).all(axis=2), found[edge], -1)
            return found
        own, is_earlier = positions[edge, None], offsets @ strides < 0
        instead = own - strides[(places > 0).argmax(axis=1), None]
        for each in [nearest, wanted % sides][: 1 + boundary]:
            instead = np.where(is_earlier & (each @ strides >= own), instead, each @ strides)
        found[edge] = np.maximum(instead, -1)
        return found


def long_sides(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The sides longer than 1: at least one side, and at most four."""
    sides = sides_of(shape) or [1]
    joined = max(1, len(sides) - _MAX_AXES)
    return math.prod(sides[:joined]), *sides[joined:]


def code_scan(coder: Coder, shape: tuple[int, ...], scan: Scan | None = None) -> Scan:
    """Code the scan of an array of a known shape. A series has only one, which is free."""
    count = len(long_sides(shape))
    orders = list(itertools.permutations(range(count)))
    scan = scan or Scan(shape, orders[0])
    if count == 1:
        return scan
    axes = orders[coder.uniform(orders.index(scan.axes), len(orders))]
    has_channels = count > _MAX_AXES or coder.flag(scan.has_channels)
    scan = Scan(shape, axes, has_channels, coder.flag(scan.backward, odds_against=7))
    require(scan.channels <= MAX_CHANNELS, "an array has too many channels")
    return scan


def costs_by_value(
    scan: Scan, encode: Callable[[Coder], None], model_bits: float
) -> NDArray[np.float64]:
    """The bits that `encode` spends on each value, in the array's order, with the model's share."""
    coder, size = Coder(), math.prod(scan.shape)
    coder.open_ledger(size)
    encode(coder)
    return np.asarray(scan.restored(coder.ledger()).ravel() + model_bits / size)


@functools.cache
def _earlier_offsets(axes: int) -> NDArray[np.int64]:
    steps = itertools.product(range(-_REACH[axes], _REACH[axes] + 1), repeat=axes)
    earlier = [each for each in steps if each < (0,) * axes]
    return np.array(sorted(earlier, key=lambda each: (np.dot(each, each), -each[0], each)))
