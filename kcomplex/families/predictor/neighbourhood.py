"""The values that a predictor may look at: its candidates, and the slots that they lie in."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.scan import Scan
from kcomplex.families.predictor.kernel import DIRECTIONS
from kcomplex.runtime.lazy import lazy

_RINGS = (0, 2, 6, 18)  # How many neighbours lie within each ring but the last,
_SERIES_SLOTS, _PICTURE_SLOTS = 64, 36  # and within that one.
_OWN_INPUTS = {1: 32, 2: 24, 3: 31}  # By the number of axes.
_OTHER_INPUTS = {1: 32, 2: 12, 3: 9}  # From each other channel,
_ALL_OTHER_INPUTS = 96  # and from all of them together, if that leaves two from each.
_GIVEN_LATER = 6
_PAIRED = 6  # So many of the nearest neighbours are compared with their own neighbours.
_POSITIONS_PER_LAG = 4


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """A scan, with the channels of any given data by position."""

    scan: Scan
    given: NDArray[np.float64]

    @classmethod
    def of(cls, scan: Scan, given: NDArray[Any] | None = None) -> "Neighbourhood":
        """Given numbers are brought to about 1, alike on any machine. Other data is no help."""
        table = None if given is None or given.dtype.kind not in "biuf" else scan.beside(given)
        if table is None:
            return cls(scan, np.zeros((scan.positions, 0)))
        halves = np.nan_to_num(table.astype(np.float64), posinf=0, neginf=0) / 2
        low, middle, high = np.sort(halves, axis=0)[np.array([1, 4, 7]) * len(halves) // 8]
        spread = np.where(high > low, high - low, np.ptp(halves, axis=0))
        return cls(scan, np.ldexp(halves - middle, 2 - np.frexp(spread)[1]))

    @lazy
    def earlier(self) -> int:
        """The number of slots that hold earlier positions. They follow slot 0."""
        most = _SERIES_SLOTS if self.is_series else _PICTURE_SLOTS
        return len(self.scan.offsets(min(most, self.scan.positions // _POSITIONS_PER_LAG)))

    @property
    def is_series(self) -> bool:
        """Whether the positions lie along one axis."""
        return len(self.scan.sides) == 1

    @lazy
    def offsets(self) -> NDArray[np.int64]:
        """Of each slot: the position itself, earlier ones, and for given data later ones."""
        earlier = self.scan.offsets(self.earlier)
        later = -earlier[: _GIVEN_LATER if self.given.size else 0]
        return np.concatenate([0 * earlier[:1], earlier, later])

    @lazy
    def own_inputs(self) -> int:
        """How many of each channel's candidates are its own past. They come first."""
        return min(self.earlier, _OWN_INPUTS[len(self.scan.sides)])

    def candidates(self, channel: int) -> NDArray[np.int64]:
        """The slot and the column of each value that may predict a channel, the nearest first."""
        count = self.scan.channels
        given = range(count, count + self.given.shape[1])
        others = [*given, *((channel - back) % count for back in range(1, count))]
        most = min(_OTHER_INPUTS[len(self.scan.sides)], _ALL_OTHER_INPUTS // max(len(others), 1))
        found = [(slot, channel) for slot in range(1, self.own_inputs + 1)]
        found += [(0, column) for column in others if not channel < column < count]
        for slot in range(1, min(max(most, 2), self.earlier) + 1):
            found += [(slot, column) for column in others]
            if self.earlier + slot < len(self.offsets):
                found += [(self.earlier + slot, column) for column in given]
        return np.array(found)

    @lazy
    def rings(self) -> NDArray[np.int64]:
        """The slot at which each ring of errors begins, and at which the last ends."""
        return 1 + np.minimum([*_RINGS, self.earlier], self.earlier)

    @lazy
    def pairs(self) -> NDArray[np.int64]:
        """Two slots that are a step apart in one of the first directions, and that direction."""
        earlier = self.offsets[1 : 1 + self.earlier]
        slots = {tuple(offset): slot for slot, offset in enumerate(earlier.tolist(), 1)}
        found = [
            (slot, other, direction)
            for slot, offset in enumerate(earlier[:_PAIRED], 1)
            for direction, step in enumerate(earlier[:DIRECTIONS])
            if (other := slots.get(tuple(offset + step))) is not None
        ]
        return np.array(found, np.int64).reshape(-1, 3)

    def slots(self, positions: NDArray[np.int64]) -> NDArray[np.int64]:
        """By position and slot, where the value lies."""
        return self.scan.neighbours(self.offsets, positions)
