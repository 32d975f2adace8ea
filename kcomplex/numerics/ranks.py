"""Values as their places among the others, so that neither unit nor amplitude matters."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def quantile_levels(values: NDArray[Any], levels: int) -> NDArray[np.int64]:
    """Which of `levels` equally full classes each value falls in, along the last axis.

    Equal values share the class of their middle rank. Two levels split at the median.

    Examples
    --------
    >>> quantile_levels(np.array([[9, 2, 5, 70], [1, 1, 0, 1]]), 2).tolist()
    [[1, 0, 0, 1], [1, 1, 0, 1]]
    """
    size, order = values.shape[-1], np.argsort(values)
    ordered = np.take_along_axis(values, order, -1)
    opens = np.ones(values.shape, np.bool_)
    opens[..., 1:] = ordered[..., 1:] != ordered[..., :-1]
    starts = np.flatnonzero(opens)
    counts = np.diff(starts, append=values.size)
    classes = np.repeat(level_of(starts % size, counts, size, levels), counts)
    found = np.empty(values.shape, np.int64)
    np.put_along_axis(found, order, classes.reshape(values.shape), -1)
    return found


def level_of(
    below: NDArray[np.int64], counts: NDArray[np.int64], total: int, levels: int
) -> NDArray[np.int64]:
    """The class of values that occur `counts` times, with so many of the `total` below each."""
    return np.asarray(((2 * below + counts) * levels - 1) // (2 * total))
