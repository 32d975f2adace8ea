"""The layers that make the user's own values of regular ones, which lie on a grid."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.grid import Grid, times_power_of_ten
from kcomplex.data.layers import places_in
from kcomplex.data.typed import Data, DataLayer, Kind, array_data

_POWERS = 10 ** np.arange(19, dtype=np.int64)
_TRIPLE_BITS = 10  # Three decimal digits.


class Apart(DataLayer):
    """Gaps and far values, at places where the regular values mean nothing. Parts: where, what."""

    is_type = False

    def restore(self, inner: Any) -> Any:
        values = self.parts[1].restore()
        restored = inner.astype(values.dtype)
        if np.ma.isMaskedArray(values):
            restored = np.ma.MaskedArray(restored, np.zeros(inner.shape, np.bool_))
        restored.reshape(-1)[places_in(self.parts[0])] = values
        return restored

    def observed(self, size: int) -> NDArray[np.bool_]:
        """Which of the user's values a model explains, if there are `size` regular ones."""
        mask = np.ones(size, np.bool_)
        mask[places_in(self.parts[0])] = False
        return mask


class Inserted(Apart):
    """Gaps and far values that the regular values leave out."""

    def restore(self, inner: Any) -> Any:
        observed = self.observed(inner.size)
        spread = np.zeros(observed.size, inner.dtype)
        spread[observed] = inner
        return super().restore(spread)

    def observed(self, size: int) -> NDArray[np.bool_]:
        return super().observed(size + self.parts[0].values.size)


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
        extra, stream = _extra_digits(steps, digits), _unpacked(self.parts[1].values)
        for count in np.unique(extra[extra > 0]).tolist():
            places = np.flatnonzero(extra == count)
            own, stream = np.split(stream, [places.size * count])
            fine = steps[places] * 10**count + own.reshape(places.size, count) @ _POWERS[:count]
            flat[places] = Grid(1, exponent - count).values(fine - 10**count // 2)
        return inner


def refinement(
    values: NDArray[Any], exponent: int, digits: int
) -> tuple[NDArray[np.int64], LastDigits]:
    """Flat floats' steps of 10**exponent, and the layer that gives each `digits` digits."""
    steps = Grid(1, exponent).steps(values)
    extra = _extra_digits(steps, digits)
    fine = np.zeros(steps.size, np.int64)
    for count in np.unique(extra[extra > 0]).tolist():
        places = np.flatnonzero(extra == count)
        scaled = np.rint(times_power_of_ten(values[places].astype(np.float64), count - exponent))
        steps[places], fine[places] = np.divmod(scaled.astype(np.int64) + 10**count // 2, 10**count)
    extra = _extra_digits(steps, digits)  # A tie may have moved a step across a power of ten.
    stream = [
        (fine[extra == count, None] // _POWERS[:count] % 10).astype(np.uint8).ravel()
        for count in np.unique(extra[extra > 0]).tolist()
    ]
    packed = _packed(np.concatenate([*stream, np.zeros(0, np.uint8)]))
    return steps, LastDigits((array_data(np.array([exponent, digits])), Data(Kind.BYTES, packed)))


def bits_of(values: NDArray[Any]) -> NDArray[Any]:
    """A flat view of numbers as signed integers, whose differences wrap round."""
    return values.reshape(-1).view(values.dtype.str.replace("f", "i").replace("u", "i"))


def _extra_digits(steps: NDArray[np.int64], digits: int) -> NDArray[np.int64]:
    held = np.searchsorted(_POWERS, np.abs(steps) - 1, side="right")
    return np.where(steps == 0, 0, np.maximum(digits - held, 0))


def _packed(digits: NDArray[np.uint8]) -> NDArray[np.uint8]:
    triples = np.pad(digits, (0, -digits.size % 3)).reshape(-1, 3) @ np.uint16([1, 10, 100])  # type: ignore[arg-type]
    bits = np.unpackbits(triples.astype("<u2").view(np.uint8), bitorder="little").reshape(-1, 16)
    return np.packbits(bits[:, :_TRIPLE_BITS])


def _unpacked(packed: NDArray[np.uint8]) -> NDArray[np.int64]:
    bits = np.unpackbits(packed)
    bits = bits[: bits.size - bits.size % _TRIPLE_BITS].reshape(-1, _TRIPLE_BITS)
    triples = np.packbits(bits, axis=1, bitorder="little").view("<u2")
    return np.asarray((triples // _POWERS[:3] % 10).ravel())
