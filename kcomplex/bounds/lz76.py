"""`lz76`: the Lempel-Ziv complexity of the literature. It is a statistic, and no bound."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.symbols import as_symbols
from kcomplex.data.value import Data, as_sequence

MAX_LZ76_SYMBOLS = 1 << 25  # The parsing holds up to 72 bytes for each.


def lz76(data: object, normalize: bool = False) -> Any:
    """The number of phrases in Lempel and Ziv's parsing of 1976.

    Each phrase is the longest string that has started earlier, and one symbol more. No code has
    this length, so it bounds nothing; use it to compare with published figures.

    Parameters
    ----------
    data : bytes, str, Path, array, list or Series
        Each distinct byte, character or value is a symbol, and an array is read flat. Turn
        measurements into a few symbols first, as `profile` does with `levels=`.
    normalize : bool
        Divide by n / log_b(n), for n symbols of b kinds (2 at least), which a long random string
        approaches. The result is then a float.

    Examples
    --------
    >>> import kcomplex as kc
    >>> kc.lz76("1001111011000010"), kc.lz76("1001111011000010", normalize=True)
    (6, 1.5)
    """
    value = as_sequence(data)
    if not value.values.size:
        return 0.0 if normalize else 0
    return lz76_of_rows(Data(value.kind, value.values.reshape(1, -1)), normalize).item()


def lz76_of_rows(rows: Data, normalize: bool) -> NDArray[Any]:
    """`lz76` of each row of a matrix that is not empty."""
    from kcomplex.numerics.lempel_ziv import phrase_counts

    size = rows.values.shape[1]
    if size > MAX_LZ76_SYMBOLS:
        raise ValueError(f"data has {size:,} symbols: lz76 takes at most {MAX_LZ76_SYMBOLS:,}")
    symbols = as_symbols(rows)
    assert symbols is not None
    indices = symbols.indices.reshape(-1, size)
    counts = phrase_counts(indices)
    if not normalize:
        return counts
    kinds = 1 + np.count_nonzero(np.diff(np.sort(indices)), axis=1)
    return np.asarray(counts * np.log2(size) / np.log2(np.maximum(kinds, 2)) / size)
