"""Runs of symbols read as numbers, the oldest first. Zeros stand before the string.

The number of a run of `order` + 1 symbols is its context's row times the alphabet's size, plus its
last symbol. It must fit in 63 bits.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.runtime.jit import lean_kernel


def numbered_grams(indices: NDArray[Any], size: int, order: int) -> NDArray[np.int64]:
    """The number of the run that ends at each position.

    Examples
    --------
    >>> numbered_grams(np.array([1, 2, 3, 4]), 10, 2).tolist()
    [1, 12, 123, 234]
    """
    grams = np.empty(indices.size, np.int64)
    _number(np.asarray(indices, np.int32), size, order, size**order, grams, False)
    return grams


def gram_counts(indices: NDArray[Any], size: int, order: int) -> NDArray[np.int64]:
    """How often each symbol follows each context, as a dense table."""
    counts = np.zeros(size ** (order + 1), np.int64)
    _number(np.asarray(indices, np.int32), size, order, size**order, counts, True)
    return counts.reshape(-1, size)


@lean_kernel
def _number(
    indices: NDArray[np.int32],
    size: int,
    order: int,
    oldest_weight: int,
    found: NDArray[np.int64],
    counting: bool,
) -> None:
    gram = 0
    for at in range(indices.size):
        gram = gram * size + indices[at]
        if counting:
            found[gram] += 1
        else:
            found[at] = gram
        gram -= indices[at - order] * oldest_weight if at >= order else 0
