"""The layers that make the user's own values of regular ones, which lie on a grid."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.layers import cast_to, filled_forward, places_in
from kcomplex.data.steps import Grid, times_power_of_ten
from kcomplex.data.typed import Data, DataLayer, Kind, array_data

_POWERS = 10 ** np.arange(19, dtype=np.int64)
_TRIPLE_BITS = 10  # Three decimal digits.


class Apart(DataLayer):
    """Gaps and far values, at places where the regular values mean nothing. Parts: where, what."""

    is_type = False

    def restore(self, inner: Any) -> Any:
        values = self.parts[1].restore()
        restored = cast_to(inner, values.dtype)
        if np.ma.isMaskedArray(values):
            restored = np.ma.MaskedArray(restored, np.zeros(inner.shape, np.bool_))
        restored.reshape(-1)[places_in(self.parts[0])] = values
        return restored

    def observed(self, size: int) -> NDArray[np.bool_]:
        """Which of the user's values a model explains, if there are `size` regular ones."""
        mask = np.ones(size, np.bool_)
        mask[places_in(self.parts[0])] = False
        return mask

    def refilled(self, values: NDArray[Any]) -> NDArray[Any]:
        """The regular values, from any that are right where they are observed."""
        return filled_forward(values, ~self.observed(values.size).reshape(values.shape))


class Inserted(Apart):
    """Gaps and far values that the regular values leave out."""

    def restore(self, inner: Any) -> Any:
        observed = self.observed(inner.size)
        spread = np.zeros(observed.size, inner.dtype)
        spread[observed] = inner
        return super().restore(spread)

    def observed(self, size: int) -> NDArray[np.bool_]:
        return super().observed(size + self.parts[0].values.size)

    def refilled(self, values: NDArray[Any]) -> NDArray[Any]:
        return values


class NegativeZeros(DataLayer):
    """The zeros that rounding left with a sign. Part: for each zero, whether it has one."""

    is_type, is_noise = False, True

    def restore(self, inner: Any) -> Any:
        inner.flat[np.flatnonzero(inner == 0)[self.parts[0].values]] = -0.0
        return inner


class Corrected(DataLayer):
    """Values near their grid point, but not on it. Parts: where, and how far off as integers."""

    is_type, is_noise = False, True

    def restore(self, inner: Any) -> Any:
        bits_of(inner)[places_in(self.parts[0])] += self.parts[1].values
        return inner


class LastDigits(DataLayer):
    """The digits of small values that lie below the grid, so that all keep as many.

    Parts: the grid's exponent and that number of digits; and the digits, three in ten bits.
    """

    is_type, is_noise = False, True

    def restore(self, inner: Any) -> Any:
        exponent, digits = self.parts[0].values.tolist()
        if not (abs(exponent) < 400 and 0 < digits < 16):
            raise ValueError("digits are out of range")
        flat = inner.reshape(-1)
        steps = Grid(1, exponent).steps(flat)
        stream = _unpacked(self.parts[1].values)
        for count, places in _short_of(steps, digits):
            own, stream = np.split(stream, [places.size * count])
            fine = steps[places] * 10**count + own.reshape(places.size, count) @ _POWERS[:count]
            flat[places] = Grid(1, exponent - count).values(fine - 10**count // 2)
        return inner


def refinement(
    values: NDArray[Any], exponent: int, digits: int
) -> tuple[NDArray[np.int64], LastDigits]:
    """Flat floats' steps of 10**exponent, and the layer that gives each `digits` digits."""
    steps, stream = Grid(1, exponent).steps(values), [np.zeros(0, np.uint8)]
    for count, places in list(_short_of(steps, digits)):
        scaled = times_power_of_ten(values[places].astype(np.float64), count - exponent)
        fine = np.rint(scaled).astype(np.int64) + 10**count // 2
        own = fine // 10**count
        # Half a step may round either way, but the number of digits must stay as it is.
        least = 10 ** (digits - count - 1) if count < digits else 0
        own = np.sign(steps[places]) * np.clip(np.abs(own), least + 1, 10 ** (digits - count))
        steps[places], fine = own, np.clip(fine - own * 10**count, 0, 10**count - 1)
        spread = fine if count == 1 else fine[:, None] // _POWERS[:count] % 10
        stream.append(spread.astype(np.uint8).ravel())
    parts = (
        array_data(np.array([exponent, digits])),
        Data(Kind.BYTES, _packed(np.concatenate(stream))),
    )
    return steps, LastDigits(parts)


def bits_of(values: NDArray[Any]) -> NDArray[Any]:
    """A flat view of numbers as signed integers, whose differences wrap round."""
    return values.reshape(-1).view(values.dtype.str.replace("f", "i").replace("u", "i"))


def _short_of(steps: NDArray[np.int64], digits: int) -> Iterator[tuple[int, NDArray[np.intp]]]:
    """Each number of digits that steps other than 0 lack, and the places that lack so many."""
    sizes = np.abs(steps)
    places = np.flatnonzero((sizes <= 10 ** (digits - 1)) & (sizes > 0))
    for count in range(1, digits + 1):
        if not places.size:
            break
        smaller = sizes[places] <= 10 ** (digits - count) // 10
        yield count, places.compress(~smaller)
        places = places.compress(smaller)


def _packed(digits: NDArray[np.uint8]) -> NDArray[np.uint8]:
    triples = np.pad(digits, (0, -digits.size % 3)).reshape(-1, 3).astype(np.uint16)
    triples = triples[:, 0] + 10 * triples[:, 1] + 100 * triples[:, 2]
    bits = np.unpackbits(triples.astype("<u2").view(np.uint8), bitorder="little").reshape(-1, 16)
    return np.packbits(bits[:, :_TRIPLE_BITS])


def _unpacked(packed: NDArray[np.uint8]) -> NDArray[np.int64]:
    count = 8 * packed.size // _TRIPLE_BITS
    bits = np.unpackbits(packed)[: count * _TRIPLE_BITS].reshape(count, _TRIPLE_BITS)
    triples = np.packbits(bits, axis=1, bitorder="little").view("<u2")
    return np.asarray((triples // _POWERS[:3] % 10).ravel())
