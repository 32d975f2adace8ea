"""What the criteria of least squares with Gaussian noise share."""

import math

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.elementary import LN2


def gaussian_bits(squares: NDArray[np.float64], count: int) -> NDArray[np.float64]:
    """-log2 of the greatest Gaussian likelihood of residuals with this sum of squares."""
    return np.asarray(count / 2 * np.log2(2 * math.pi * math.e * squares / count))


def nml_regret(count: int, size: int, fit_radius: float, least_residual: float) -> float:
    """log2 of the integral of the maximised likelihood over all y within two bounds.

    The fit is no longer than `fit_radius`, and the residual no shorter than `least_residual`.
    """
    spare = max(count - size, 1)
    ball = size / 2 * math.log(math.pi) - math.lgamma(size / 2 + 1)
    sphere = LN2 + spare / 2 * math.log(math.pi) - math.lgamma(spare / 2)
    nats = ball + sphere + size * math.log(fit_radius / least_residual) - math.log(size)
    return (nats - count / 2 * math.log(2 * math.pi * math.e / count)) / LN2
