"""A user's collection of things to compare, checked before any work and read only when needed."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from kcomplex.data.reading import is_frame
from kcomplex.data.series import library_of, narwhals_series
from kcomplex.data.value import Data, Kind, self_contained

MAX_ITEM_BYTES = 1 << 30
_ACCEPTED = "give a list or Series of texts, bytes, Paths or arrays, or the rows of a 2-D array"

Item: TypeAlias = Data | Path | bytes | str
"""A file stays on disk, and text keeps its compact form, until `as_data` is called on it."""


def as_items(collection: Any, name: str) -> list[Item]:
    """The items of a list, Series, one-column frame or other iterable, or the rows of a table."""
    if isinstance(collection, str | bytes | bytearray | memoryview | os.PathLike):
        raise TypeError(f"{name} is one {type(collection).__name__}: put it in a list")
    if hasattr(collection, "tocsr"):
        raise TypeError(f"{name} is a sparse matrix: give the texts themselves, or a dense array")
    if library_of(collection) in ("polars", "pyarrow") and not is_frame(collection):
        collection = narwhals_series(collection).to_list()
    if hasattr(collection, "__array__") and not isinstance(collection, np.ma.MaskedArray):
        collection = _rows(np.asarray(collection), name)
    if isinstance(collection, Mapping | Set) or not isinstance(collection, Iterable):
        raise TypeError(f"{name} is a {type(collection).__name__}: {_ACCEPTED}")
    things = list(collection)
    if all(isinstance(row, list | tuple) and _is_lone_text(row) for row in things):
        things = [row[0] for row in things]  # One column, as a frame's `tolist` gives it.
    return [as_item(thing, f"{name}[{index}]") for index, thing in enumerate(things)]


def as_item(thing: object, name: str) -> Item:
    """One checked item. A str is text, never a file's name."""
    item: Item
    if isinstance(thing, os.PathLike):
        item = Path(thing)
        if not item.is_file():  # A pipe can be read only once; anything else raises here.
            with item.open("rb") as stream:
                item = stream.read(MAX_ITEM_BYTES + 1)
    elif isinstance(thing, str | bytes):
        item = thing
    elif thing is None or isinstance(thing, int | float | np.number):
        raise ValueError(
            f"{name} is {thing}, and no text, bytes or array. Reshape your data so that each item"
            " is one of those, and drop or fill in what is missing"
        )
    else:
        item = self_contained(thing, name)
    if item_size(item) > MAX_ITEM_BYTES:
        shown = thing if isinstance(thing, os.PathLike) else name
        raise ValueError(f"{shown} is larger than 1 GiB: compare parts of it")
    return item


def item_size(item: Item) -> int:
    """Its bytes; for text, its characters."""
    if isinstance(item, Data):
        return item.values.size if item.kind is Kind.TEXT else item.values.nbytes
    return item.stat().st_size if isinstance(item, Path) else len(item)


def loaded(items: Iterable[Item]) -> list[Item]:
    """The items with their files read, since a worker on another machine may not see those."""
    return [item.read_bytes() if isinstance(item, Path) else item for item in items]


def runs(sizes: Sequence[int], most_items: int, most_size: int) -> Iterator[slice]:
    """Consecutive runs of items within both limits. An item that is too large stands alone."""
    start = total = 0
    for index, size in enumerate(sizes):
        if index > start and (index - start == most_items or total + size > most_size):
            yield slice(start, index)
            start, total = index, 0
        total += size
    if sizes:
        yield slice(start, len(sizes))


def _is_lone_text(row: Sequence[object]) -> bool:
    return len(row) == 1 and isinstance(row[0], str | bytes)


def _rows(array: Any, name: str) -> Any:
    if array.ndim == 0:
        raise TypeError(f"{name} is a single value: {_ACCEPTED}")
    if array.ndim == 1 or array.dtype.kind not in "OSUT" or not array.size:
        return array
    if all(isinstance(cell, int | float | np.number | np.bool_) for cell in array.flat):
        return array.astype(np.float64)  # A frame whose columns are numbers of several types.
    if array.shape[1:] == (1,):
        return array[:, 0]
    raise ValueError(f"{name} has several columns, not all of numbers: pick one, or join them")
