"""Many sequences as one, with their lengths in a layer."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.series import library_of
from kcomplex.data.typed import Data, DataLayer, array_data
from kcomplex.data.value import as_sequence

_LONG_STRING, _DISTINCT_SHARE = 8, 0.9


class Sequences(DataLayer):
    """A list of strings, of bytes or of arrays, that were joined. Part: their lengths."""

    @property
    def lengths(self) -> NDArray[np.int64]:
        """Of the sequences."""
        return self.parts[0].values.astype(np.int64).ravel()

    def restore(self, inner: Any) -> list[Any]:
        bounds = [0, *np.cumsum(self.lengths).tolist()]
        return [inner[start:stop] for start, stop in itertools.pairwise(bounds)]


class ListSequences(Sequences):
    """A list of lists."""

    def restore(self, inner: Any) -> list[Any]:
        return super().restore(inner.tolist())


def joined_sequences(data: Any, name: str, *, surely: bool = False) -> Data | None:
    """The sequences in a list or Series as one; None if it holds single symbols.

    Strings are symbols, as words are, unless they are long and next to none recurs, or `surely`.
    """
    if isinstance(data, Data):
        return None if sequence_lengths(data.layers) is None else data
    is_column = isinstance(data, np.ndarray) or library_of(data)
    if is_column and len(getattr(data, "shape", ())) == 1 and len(data):
        first = next(iter(data))
        data = list(data) if isinstance(first, str | bytes) or _is_sequence(first) else None
    if not isinstance(data, list | tuple) or not data:
        return None
    joined: Any
    if isinstance(first := data[0], str | bytes):
        kind = str if isinstance(first, str) else bytes
        if not all(isinstance(each, kind) for each in data) or not (surely or _are_texts(data)):
            return None
        joined, layer = kind().join(data), Sequences
    elif all(map(_is_sequence, data)) and max(map(len, data)) != 1:
        if all(type(each) is np.ndarray and each.dtype == first.dtype for each in data):
            joined, layer = np.concatenate(data), Sequences
        else:
            items = (each.tolist() if hasattr(each, "tolist") else each for each in data)
            joined, layer = list(itertools.chain.from_iterable(items)), ListSequences
    else:
        return None
    lengths = array_data(np.fromiter(map(len, data), np.int64))
    return as_sequence(joined, name).under(layer((lengths,)))


def sequence_lengths(layers: Sequence[DataLayer]) -> NDArray[np.int64] | None:
    """The lengths of the sequences that data with these layers was joined from, if it was."""
    return next((layer.lengths for layer in layers if isinstance(layer, Sequences)), None)


def _is_sequence(item: object) -> bool:
    return isinstance(item, list | tuple) or len(getattr(item, "shape", ())) == 1


def _are_texts(strings: Sequence[str | bytes]) -> bool:
    is_long = sum(map(len, strings)) >= _LONG_STRING * len(strings)
    return is_long and len(set(strings)) >= _DISTINCT_SHARE * len(strings)
