"""The autocorrelation from which a string's period and a picture's width are both read."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray


def lagged_products(signals: Iterable[NDArray[np.float64]], length: int) -> NDArray[np.float64]:
    """By lag, the sum of products of each centred signal with itself, added over the signals.

    They are padded with zeros to `length`, so lags up to the padding's size do not wrap around.
    """
    power = np.zeros(length // 2 + 1)
    for signal in signals:
        spectrum = np.fft.rfft(signal - signal.mean(), length)
        power = power + spectrum.real**2 + spectrum.imag**2
    return np.fft.irfft(power, length)
