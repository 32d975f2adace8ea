"""`ncd` and `distance_matrix`: each item is modelled once, and pairs are scored in tiles."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.value import as_data
from kcomplex.runtime.parallel import check_jobs, parallel_map
from kcomplex.runtime.progress import Progress, Tracker
from kcomplex.similarity.classical import (
    CompressedItems,
    Packer,
    pack_each,
    packed_distances,
    packer_for,
)
from kcomplex.similarity.dictionary import Dictionary, dictionary
from kcomplex.similarity.items import Item, as_item, as_items, item_size, loaded, runs
from kcomplex.similarity.overlap import DictionaryBlock, as_block, block_distances

Group = TypeVar("Group", DictionaryBlock, CompressedItems)

MAX_CELLS = 1 << 30  # 8 GiB of result.
MAX_HELD_BYTES = 1 << 34  # Of dictionaries or, with a named compressor, of the items themselves.
_HELD_PER_BYTE, _MOST_HELD_BYTES = 64, 3 << 19  # About what the dictionary of a text takes.

_BATCH_ITEMS, _BATCH_BYTES = 128, 1 << 17
_BLOCK_ITEMS, _BLOCK_ENTRIES = 256, 1 << 21  # A tile's sums then stay in the cache.
_PACKED_ITEMS, _PACKED_BYTES = 32, 1 << 17
_HELD_PER_PAIR_UNIT = 1 << 14  # For progress: a pair of these takes about as long as a byte.


class _TilePlan(NamedTuple):
    """The items of a matrix's rows and then of its columns, and how to spread the work."""

    items: list[Item]
    sizes: list[int]
    shape: tuple[int, int]
    square: bool  # If so, the rows are the columns too.
    progress: Progress
    n_jobs: int | None

    @property
    def pairs(self) -> int:
        rows, columns = self.shape
        return rows * (rows + 1) // 2 if self.square else rows * columns


def ncd(
    a: object,
    b: object,
    *,
    compressor: object = None,
    progress: Progress = False,
    n_jobs: int | None = None,
) -> float:
    """A distance from 0 to 1: by default an overlap of phrases, which uses no compressor.

    It is 0 for equal data, and near 1 for unrelated data. Name a `compressor` for the classical
    normalised compression distance.

    Parameters
    ----------
    a, b : bytes, str, Path, array, list or Series
        A str is the text itself. For a file, pass a `pathlib.Path`.
    compressor, progress, n_jobs
        As for `distance_matrix`, whose entry for the pair this is.

    Examples
    --------
    >>> import kcomplex as kc
    >>> kc.ncd("cat", "dog")
    1.0
    >>> kc.ncd("the cat sat on the mat", "the cat sat on the hat") < 0.5
    True
    """
    return float(_matrix([as_item(a, "a")], [as_item(b, "b")], compressor, progress, n_jobs)[0, 0])


def distance_matrix(
    items: object,
    others: object = None,
    *,
    compressor: object = None,
    progress: Progress = False,
    n_jobs: int | None = None,
) -> NDArray[np.float64]:
    """Distances from 0 to 1: by default an overlap of phrases, which uses no compressor.

    They are between all pairs of `items`, or from each to each of `others`.

    An entry depends on its two items alone. Without `others` the matrix is exactly symmetric, with
    a zero diagonal, as SciPy's `squareform` and scikit-learn's `metric="precomputed"` want it.

    Parameters
    ----------
    items, others : list, Series, one-column frame or 2-D array
        Of texts, bytes, Paths or arrays. A 2-D array of numbers is taken by rows.
    compressor : str or object, optional
        By default, the share of their phrases that two items do not have in common, counting those
        that are cheaper to name than to spell. It suits text in any script, bytes, DNA and arrays
        of any length. "lz4", "zstd", "zlib", "bz2", "lzma", "mixing", a `LanguageModel` or your own
        object with `compress` and `decompress` give (C(xy) - min(C(x), C(y))) / max(C(x), C(y)),
        and refuse items that are longer than their windows.
    progress : bool or callable
        True draws a bar on long work; a function is called with (done, total).
    n_jobs : int, optional
        Workers; by default as `joblib.parallel_config` says, or else all cores (one for your own
        compressor, which may not be safe in threads). The result does not depend on it.

    Examples
    --------
    >>> import kcomplex as kc
    >>> known = ["the weather is fine today", "das Wetter ist heute schön"]
    >>> kc.distance_matrix(["ist das Wetter schlecht?"], known).argmin(axis=1)
    array([1])
    """
    columns = None if others is None else as_items(others, "others")
    return _matrix(as_items(items, "items"), columns, compressor, progress, n_jobs)


def _matrix(
    rows: list[Item],
    columns: list[Item] | None,
    compressor: object,
    progress: Progress,
    n_jobs: int | None,
) -> NDArray[np.float64]:
    check_jobs(n_jobs)
    packer = None if compressor is None else packer_for(compressor, n_jobs)
    shape = len(rows), len(rows if columns is None else columns)
    if shape[0] * shape[1] > MAX_CELLS:
        raise ValueError(
            f"a matrix of {shape[0]:,} by {shape[1]:,} has more than {MAX_CELLS:,} cells: ask for"
            " some rows at a time, as distance_matrix(items[start:stop], items)"
        )
    if 0 in shape:
        return np.zeros(shape)
    items = rows + (columns or [])
    plan = _TilePlan(items, list(map(item_size, items)), shape, columns is None, progress, n_jobs)
    if packer is None:
        return _default_matrix(plan)
    return _classical_matrix(plan, packer, default_jobs=-1 if isinstance(compressor, str) else 1)


def _default_matrix(plan: _TilePlan) -> NDArray[np.float64]:
    held_bytes = sum(min(size * _HELD_PER_BYTE, _MOST_HELD_BYTES) for size in plan.sizes)
    _check_held(held_bytes)
    pair_units = 1 + held_bytes // (len(plan.items) * _HELD_PER_PAIR_UNIT)
    with Tracker(plan.progress, sum(plan.sizes) + plan.pairs * pair_units, "Comparing") as tracker:
        spread = functools.partial(parallel_map, n_jobs=plan.n_jobs, tracker=tracker)
        batches = (
            (loaded(plan.items[run]), sum(plan.sizes[run]))
            for run in runs(plan.sizes, _BATCH_ITEMS, _BATCH_BYTES)
        )
        found = itertools.chain.from_iterable(spread(_model, batches, units=lambda task: task[1]))
        rows = list(_blocks(itertools.islice(found, plan.shape[0])))
        columns = list(_blocks(found))
        return _tiled(plan, block_distances, rows, columns, spread, pair_units)


def _classical_matrix(plan: _TilePlan, packer: Packer, default_jobs: int) -> NDArray[np.float64]:
    _check_held(sum(plan.sizes))
    raws = [item if isinstance(item, bytes) else as_data(item).raw.tobytes() for item in plan.items]
    packer.check_reach(max(raws, key=len))
    rows, columns = (
        [side[run] for run in runs(list(map(len, side)), _PACKED_ITEMS, _PACKED_BYTES)]
        for side in (raws[: plan.shape[0]], raws[plan.shape[0] :])
    )
    brief = len(raws) == 2 and sum(plan.sizes) < _PACKED_BYTES  # Threads would take longer.
    with Tracker(plan.progress, len(raws) + plan.pairs, "Comparing") as tracker:
        spread = functools.partial(
            parallel_map,
            n_jobs=1 if brief else plan.n_jobs,
            tracker=tracker,
            default_jobs=default_jobs,
        )
        packed = list(spread(functools.partial(pack_each, packer), rows + columns, units=len))
        score = functools.partial(packed_distances, packer)
        return _tiled(plan, score, packed[: len(rows)], packed[len(rows) :], spread, 1)


def _check_held(size_bytes: int) -> None:
    if size_bytes > MAX_HELD_BYTES:
        raise ValueError(
            f"these items would take about {size_bytes / 2**30:,.0f} GiB of memory, and the limit"
            f" is {MAX_HELD_BYTES >> 30}: compare some of them with some others at a time"
        )


def _model(batch: tuple[list[Item], int]) -> list[Dictionary]:
    return [dictionary(item) for item in batch[0]]


def _blocks(dictionaries: Iterable[Dictionary]) -> Iterator[DictionaryBlock]:
    """Put dictionaries in blocks as they come, so that they are never all held twice."""
    waiting, entries = [], 0
    for each in dictionaries:
        waiting.append(each)
        entries += each.entries.size
        if len(waiting) == _BLOCK_ITEMS or entries >= _BLOCK_ENTRIES:
            yield as_block(waiting)
            waiting, entries = [], 0
    if waiting:
        yield as_block(waiting)


def _tiled(
    plan: _TilePlan,
    score: Callable[[Group, Group], NDArray[np.float64]],
    rows: Sequence[Group],
    columns: Sequence[Group],
    spread: Callable[..., Iterator[tuple[slice, slice, NDArray[np.float64]]]],
    pair_units: int,
) -> NDArray[np.float64]:
    """Fill the matrix from a tile for each two groups; a square one from those on one side."""
    pairs: Iterable[tuple[tuple[slice, Group], tuple[slice, Group]]]
    if plan.square:
        pairs = itertools.combinations_with_replacement(_placed(rows), 2)
    else:
        pairs = itertools.product(_placed(rows), _placed(columns))

    def units(pair: tuple[tuple[slice, Group], tuple[slice, Group]]) -> int:
        height, width = (int(place.stop - place.start) for place, _ in pair)
        return pair_units * (height * (height + 1) // 2 if pair[0] is pair[1] else height * width)

    matrix = np.empty(plan.shape)
    for down, across, tile in spread(functools.partial(_score_tile, score), pairs, units=units):
        matrix[down, across] = tile
        if plan.square:
            matrix[across, down] = tile.T
    return matrix


def _placed(groups: Sequence[Group]) -> Iterator[tuple[slice, Group]]:
    start = 0
    for group in groups:
        yield slice(start, start := start + len(group.sizes)), group


def _score_tile(
    score: Callable[[Group, Group], NDArray[np.float64]],
    pair: tuple[tuple[slice, Group], tuple[slice, Group]],
) -> tuple[slice, slice, NDArray[np.float64]]:
    (down, rows), (across, columns) = pair
    return down, across, score(rows, columns)
