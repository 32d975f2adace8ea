"""Quick looks at an array, to tell which way time runs in it and whether it is a picture."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.shapes import MAX_CHANNELS, picture_of

_LONG_SERIES = 1 << 12  # Channels this long gain nothing by being set end to end.
_PAIRS = 2048
_ALIKE_BITS = 0.12  # How much closer than distant values neighbours must be.
_MAX_INTERLEAVED = 8


class Arrangement(NamedTuple):
    """A flat array as rows, columns and channels, once its equal `planes` are interleaved."""

    planes: int = 1
    columns: int = 1
    channels: int = 1

    def arrange(self, flat: NDArray[Any]) -> NDArray[Any]:
        """The array by row, column and channel."""
        return flat.reshape(self.planes, -1).T.reshape(-1, self.columns, self.channels)

    def restore(self, arranged: NDArray[Any]) -> NDArray[Any]:
        """The reverse of `arrange`."""
        return arranged.reshape(-1, self.planes).T.reshape(-1)


def as_numbers(values: NDArray[Any]) -> NDArray[Any] | None:
    """Integers and floats as they are, times as integers, complex numbers as pairs; else None."""
    if values.dtype.kind == "c":
        return values.reshape(-1).view(f"f{values.itemsize // 2}").reshape(*values.shape, 2)
    if values.dtype.kind in "Mm":
        return values.view(np.int64)
    return values if values.dtype.kind in "iuf" else None


def gap_bits(flat: NDArray[Any], lags: list[int]) -> NDArray[np.float64]:
    """For each lag, the mean logarithm of the gap between values so far apart, on a sample."""
    places = np.random.default_rng(0).integers(max(lags), flat.size, min(_PAIRS, 4 * flat.size))
    with np.errstate(all="ignore"):
        later, earlier = flat[places], flat[places - np.array(lags)[:, None]]
        gaps = np.abs(later.astype(np.float64) - earlier)
        real = np.isfinite(gaps).all(axis=0)
        apart = np.sort(gaps[:, real][gaps[:, real] > 0])
        if not apart.size:
            return np.zeros(len(lags))
        least = apart[apart.size // 100] if flat.dtype.kind == "f" else 1
        return np.asarray(np.log2(gaps[:, real] / 2 + least / 2 + 1e-320).mean(axis=1))


def picture_arrangement(shape: tuple[int, ...]) -> Arrangement | None:
    """How an array of this shape is a picture, or a stack of them, if it can be one."""
    picture = picture_of(shape)
    return picture and Arrangement(
        picture.colours if picture.planar else 1, picture.columns, picture.colours
    )


def likely_picture(values: NDArray[Any]) -> Arrangement | None:
    """The array's `picture_arrangement`, if values are like those beside them and above them."""
    arrangement = picture_arrangement(values.shape)
    if arrangement is None:
        return None
    beside = arrangement.channels // arrangement.planes
    above = beside * arrangement.columns
    rows = values.size // arrangement.planes // above
    far = rows // 3 * above + arrangement.columns // 3 * beside
    *near, distant = gap_bits(values.reshape(-1), [beside, above, far])
    return arrangement if max(near) < distant - _ALIKE_BITS else None


def may_be_series(picture: Arrangement | None, size: int) -> bool:
    """Whether an array is no `likely_picture`, or one so slender that it may be a few channels."""
    if picture is None:
        return True
    return picture.channels == 1 and min(size // picture.columns, picture.columns) <= MAX_CHANNELS


def series_arrangements(values: NDArray[Any]) -> list[Arrangement]:
    """The ways worth trying to see an array as a series."""
    sides, flat = [side for side in values.shape if side > 1], values.reshape(-1)
    if len(sides) < 2:
        return [Arrangement(channels=count) for count in sorted({1, _interleaved(flat)})]
    first, last = sides[0], sides[-1]
    found = []
    if flat.size // first <= min(MAX_CHANNELS, first // 2):
        found.append(Arrangement(channels=flat.size // first))
    elif flat.size // last <= min(MAX_CHANNELS, last // 2):
        found.append(Arrangement(planes=flat.size // last, channels=flat.size // last))
    elif last <= 2:
        found.append(Arrangement(channels=last))
    if found and flat.size >= _LONG_SERIES * found[0].channels:
        return [*found, found[0]._replace(channels=1)]  # Channels that are alike can share a code.
    along, down = gap_bits(flat, [1, flat.size // first])
    return [*found, Arrangement(planes=first if down < along - _ALIKE_BITS else 1)]


def _interleaved(flat: NDArray[Any]) -> int:
    """The number of channels that seem to take turns in a flat array."""
    counts = [count for count in range(1, _MAX_INTERLEAVED + 1) if flat.size % count == 0]
    if flat.size < 32 * _MAX_INTERLEAVED:
        return 1
    return counts[int(np.argmin(gap_bits(flat, counts) + 0.5 * np.log2(counts)))]
