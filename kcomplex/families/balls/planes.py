"""Any numeric array as channels of pictures, where a signal is a picture of one row."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_MIXED = 8  # A side this short counts channels, which may be mixed.


class PlaneLayout(NamedTuple):
    """How an array's shape is read: (channels, rows, columns), and where it keeps its channels."""

    shape: tuple[int, int, int]
    interleaved: bool = False

    @property
    def mixable(self) -> bool:
        """Whether there are a few channels, as of colour or stereo."""
        return 1 < self.shape[0] <= MAX_MIXED

    def planes(self, values: NDArray[Any]) -> NDArray[Any]:
        """The array's values by channel, row and column."""
        if self.interleaved:
            values = values.reshape(-1, self.shape[0]).T
        return np.ascontiguousarray(values.reshape(self.shape))

    def flat(self, planes: NDArray[Any]) -> NDArray[Any]:
        """The reverse of `planes`: the values in the array's own order."""
        return (planes.reshape(self.shape[0], -1).T if self.interleaved else planes).ravel()


def plane_layout(shape: tuple[int, ...]) -> PlaneLayout:
    """Sides of 1 are ignored. A short first or last side counts channels, as do leading sides.

    Examples
    --------
    >>> plane_layout((480, 640, 3)).shape, plane_layout((44100, 2)).shape
    ((3, 480, 640), (2, 1, 44100))
    """
    sides = [side for side in shape if side != 1] or [1]
    if len(sides) == 1:
        return PlaneLayout((1, 1, sides[0]))
    if len(sides) <= 3 and sides[-1] <= MAX_MIXED and sides[-1] < min(sides[:-1]):
        return PlaneLayout((sides[-1], math.prod(sides[:-2]), sides[-2]), interleaved=True)
    if len(sides) == 2 and sides[0] <= MAX_MIXED and sides[0] < sides[1]:
        return PlaneLayout((sides[0], 1, sides[1]))
    return PlaneLayout((math.prod(sides[:-2]), sides[-2], sides[-1]))


def mix(planes: NDArray[np.float64], *, back: bool = False) -> NDArray[np.float64]:
    """Turn channels into their mean and Helmert's contrasts, or back, alike on any machine."""
    count = len(planes)
    matrix = np.tri(count, k=-1) - np.diag(np.arange(count))
    matrix[0] = 1
    matrix /= np.sqrt([[count], *([row * (row + 1)] for row in range(1, count))])
    mixed = np.zeros_like(planes)
    for weights, plane in zip(matrix if back else matrix.T, planes, strict=True):
        mixed += weights[:, None, None] * plane
    return mixed
