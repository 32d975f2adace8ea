"""The QR factorisation of a tall matrix, taken a chunk of rows at a time."""

import numpy as np
from numpy.typing import NDArray


def qr_update(triangle: NDArray[np.float64], rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """The square R of some earlier rows and these, given the R of the earlier ones, if any."""
    found = np.linalg.qr(np.vstack([triangle, rows]) if len(triangle) else rows, "r")
    square = np.zeros((rows.shape[1], rows.shape[1]))
    square[: len(found)] = found
    return square
