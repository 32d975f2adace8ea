"""Large data as overlapping tiles, which bound the memory and can be denoised side by side."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.runtime.parallel import parallel_map
from kcomplex.runtime.progress import Tracker


class Workers(NamedTuple):
    """Who does the tiles, and who is told. The tracker's total is the number of values."""

    n_jobs: int | None
    tracker: Tracker


def by_tiles(
    function: Callable[[NDArray[Any]], NDArray[Any]],
    values: NDArray[Any],
    side: int,
    margin: int,
    workers: Workers,
) -> NDArray[Any]:
    """Apply `function` to tiles of the last two axes, each with a `margin` that is then dropped."""
    cuts = [np.linspace(0, n, -(-n // side) + 1).astype(int).tolist() for n in values.shape[-2:]]
    tiles = list(itertools.product(*map(itertools.pairwise, cuts)))
    framed = (
        (values[..., max(top - margin, 0) : end + margin, max(left - margin, 0) : right + margin])
        for (top, end), (left, right) in tiles
    )
    results = parallel_map(
        function,
        framed,
        n_jobs=workers.n_jobs,
        tracker=workers.tracker,
        units=lambda _tile: values.size / len(tiles),
    )
    joined = np.empty_like(values)
    for ((top, end), (left, right)), result in zip(tiles, results, strict=True):
        inner = result[..., min(top, margin) :, min(left, margin) :]
        joined[..., top:end, left:right] = inner[..., : end - top, : right - left]
    return joined
