"""The length of counted symbols under a symmetric Dirichlet prior on their frequencies.

It is that of the adaptive code that adds `prior` to every count, in whatever order the symbols
come. A prior of 1/2, Jeffreys', gives Krichevsky and Trofimov's code; 1 gives Laplace's.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.runtime.jit import lean_kernel

KT_PRIOR = 0.5
_TABULATED = 64  # Smaller counts recur so often that their terms are looked up.


def dirichlet_bits(
    counts: NDArray[Any],
    prior: float = KT_PRIOR,
    starts: NDArray[np.int64] | None = None,
    sizes: NDArray[Any] | int = 0,
) -> NDArray[np.float64]:
    """The bits of each row of a table of whole counts.

    With `starts`, row r is `counts[starts[r]:starts[r + 1]]`, over an alphabet of `sizes[r]`
    symbols. Its zeros may then be left out.

    Examples
    --------
    >>> dirichlet_bits(np.array([[1, 0], [1, 1]])).round(9).tolist()  # 1/2, and 1/2 · 1/4.
    [1.0, 3.0]
    """
    if starts is None:
        starts, sizes = np.arange(len(counts) + 1) * counts.shape[1], counts.shape[1]
    bits = np.full(starts.size - 1, sizes, np.float64)
    terms = np.empty(min(_TABULATED, counts.size))
    _sum_rows(np.asarray(counts, np.float64).ravel(), starts, float(prior), terms, bits)
    return bits


@lean_kernel
def _sum_rows(
    counts: NDArray[np.float64],
    starts: NDArray[np.int64],
    prior: float,
    terms: NDArray[np.float64],
    rows: NDArray[np.float64],
) -> None:
    """Replace the size of each row's alphabet by the row's bits."""
    unseen = math.lgamma(prior)
    for count in range(terms.size):
        terms[count] = math.lgamma(count + prior) - unseen
    for row in range(rows.size):
        nats, total, weight = 0.0, 0.0, prior * rows[row]
        for seen in counts[starts[row] : starts[row + 1]]:
            total += seen
            nats -= terms[int(seen)] if seen < terms.size else math.lgamma(seen + prior) - unseen
        if total:
            nats += math.lgamma(total + weight) - math.lgamma(weight)
        rows[row] = nats / math.log(2)
