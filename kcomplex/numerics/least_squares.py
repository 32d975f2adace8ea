"""Least squares on the R of a QR factorisation: adding rows, and forward selection."""

import numpy as np
from numpy.typing import NDArray

TIE = 1e-9  # Fits within this share of each other are equal, so that rounding does not choose.


def qr_update(triangle: NDArray[np.float64], rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """The square R of some earlier rows and these, given the R of the earlier ones, if any."""
    found = np.linalg.qr(np.vstack([triangle, rows]) if len(triangle) else rows, "r")
    square = np.zeros((rows.shape[1], rows.shape[1]))
    square[: len(found)] = found
    return square


def first_best(gains: NDArray[np.float64]) -> int:
    """The place of the greatest of some gains; of the first, among those that tie."""
    return int(np.argmax(gains >= gains.max() - TIE * abs(gains.max())))


def forward_order(
    triangle: NDArray[np.float64], least_distance: NDArray[np.float64] | float, most: int
) -> tuple[list[int], int]:
    """The columns of the R of [X y] as forward selection takes them, and how many it took.

    It takes up to `most`, and none within `least_distance` of the span of those before it. The
    others follow in their own order.
    """
    rest, left, order = triangle.copy(), list(range(len(triangle) - 1)), list[int]()
    least = np.broadcast_to(least_distance, len(left))
    while left and len(order) < most:
        lengths = np.linalg.norm(rest[:, left], axis=0)
        if not (new := lengths > least[left]).any():
            break
        gains = np.abs(rest[:, -1] @ rest[:, left]) / np.maximum(lengths, least[left])
        place = first_best(np.where(new, gains, -1.0))
        order.append(left.pop(place))
        direction = rest[:, order[-1]] / lengths[place]
        rest -= np.outer(direction, direction @ rest)
    return order + left, len(order)
