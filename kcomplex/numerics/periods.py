"""The two measures from which periods, strides and the widths of pictures are read.

Recurrences look at a few places, and suit exact repeats. The autocorrelation looks at all of them,
and suits faint or inexact ones.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray


def recurrences(
    values: NDArray[Any], places: NDArray[np.intp], reach: int, step: int = 1
) -> NDArray[np.int64]:
    """For each lag from 1 to `reach`, how many of the places have the value of so many steps ago.

    Choose places where the value changes, since one that continues a run recurs at any short lag.
    There must be fewer than 2^16, each at least `reach` steps from the start.
    """
    before = sliding_window_view(values, reach * step)[:, ::step][places - reach * step]
    hits = (before == values[places, None]).sum(axis=0, dtype=np.uint16)
    return np.asarray(hits[::-1], np.int64)


def lagged_products(signals: Iterable[NDArray[np.float64]], length: int) -> NDArray[np.float64]:
    """By lag, the sum of products of each centred signal with itself, added over the signals.

    They are padded with zeros to `length`, so lags up to the padding's size do not wrap around.
    """
    power = np.zeros(length // 2 + 1)
    for signal in signals:
        spectrum = np.fft.rfft(signal - signal.mean(), length)
        power = power + spectrum.real**2 + spectrum.imag**2
    return np.fft.irfft(power, length)
