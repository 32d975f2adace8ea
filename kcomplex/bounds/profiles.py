"""`profile`: complexity by channel and along a recording."""

import functools
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from kcomplex.bounds.contest import ContestOptions, check_options
from kcomplex.bounds.lz76 import lz76_of_rows
from kcomplex.bounds.tasks import block_tasks, run_task, total_lengths
from kcomplex.compressors.counting import short_lengths
from kcomplex.data.frame import read_frame
from kcomplex.data.reading import is_frame
from kcomplex.data.symbols import as_symbols
from kcomplex.data.value import Data, Kind, as_sequence
from kcomplex.numerics.ranks import quantile_levels
from kcomplex.runtime.options import Effort, check_choice, check_count
from kcomplex.runtime.parallel import parallel_map
from kcomplex.runtime.progress import Progress, Tracker, chunks
from kcomplex.witness.header import begin_block
from kcomplex.witness.proof import whole_block

Measure: TypeAlias = Literal["bits", "lz76"]

MAX_LEVELS = 255  # One more stands for a gap.
_FEW_SYMBOLS = 16
_QUICK_VALUES, _SLOW_VALUES = 1 << 17, 1 << 13  # In one task: some tens of milliseconds.


class _WindowMeasure(NamedTuple):
    """What is done to each window."""

    levels: int | None
    options: ContestOptions | None  # None for lz76.
    normalize: bool


def profile(
    data: object,
    window: int | None = None,
    step: int | None = None,
    axis: int | None = None,
    levels: int | None = None,
    *,
    measure: Measure = "bits",
    normalize: bool = False,
    effort: Effort | None = None,
    compressor: object = None,
    progress: Progress = False,
    n_jobs: int | None = None,
) -> NDArray[np.float64]:
    """The complexity of each channel in each sliding window, in bits.

    Each figure is what `complexity` gives that window by itself, with the same `effort` and
    `compressor`. If you name neither, symbols (`levels`, or data of up to 16 distinct values) are
    measured with `compressor="counting"`, which is quick and moves smoothly with their memory.

    Parameters
    ----------
    data : bytes, str, Path, array, list, Series or DataFrame
    window : int, optional
        The values in a window. What is left over at the end is not measured. By default each
        channel is measured whole.
    step : int, optional
        From one window's start to the next. By default the windows just touch.
    axis : int, optional
        The axis of time: by default an array's last, and a frame's rows. All others are channels.
    levels : int, optional
        First turn each window into that many symbols (`uint8`), by its own quantiles, so that
        amplitude does not matter. 2 splits at the median. NaN is one more symbol.
    measure : {"bits", "lz76"}
        A bound, or the count of `lz76`.
    normalize : bool
        Give bits for each value, or the normalised `lz76`.
    effort, compressor, progress, n_jobs
        As in `complexity`. The workers share the windows.

    Returns
    -------
    ndarray
        The data's shape, with the windows in place of `axis`; without it, if there is no `window`.

    Examples
    --------
    >>> import numpy as np
    >>> import kcomplex as kc
    >>> wave, noise = np.sin(np.arange(1000) / 9), np.random.default_rng(0).normal(size=1000)
    >>> kc.profile(np.r_[wave, noise], window=500, levels=2, normalize=True).round(1)
    array([0.3, 0.3, 1.1, 1.1])
    """
    check_choice("measure", measure, get_args(Measure))
    if levels is not None:
        check_count("levels", levels, 2, MAX_LEVELS)
    if measure == "lz76" and (effort is not None or compressor is not None):
        raise ValueError("lz76 is a count, which takes no effort= or compressor=")
    if window is None and step is not None:
        raise ValueError("step is given without window: give both, or only window")
    channels, shape, axis = _channels(data, axis)
    if levels is not None and any(each.values.dtype.kind in "cSU" for each in channels):
        raise TypeError("levels needs real numbers, and data has strings or complex numbers")
    length = channels[0].values.shape[1] if channels else 0
    size = length if window is None else check_count("window", window, 1)
    if not 0 < size <= length:
        raise ValueError(
            f"data has {length:,} values along axis {axis}, too few for a window"
            f"{f' of {size:,}' if size else ''}: give a shorter one, or the axis of time"
        )
    step = size if step is None else check_count("step", step, 1)
    options = ContestOptions(effort or "default", compressor, keep_code=False)
    if effort is None and compressor is None and all(_is_symbolic(c, levels) for c in channels):
        options = options._replace(compressor="counting")
    how = _WindowMeasure(levels, check_options(options) if measure == "bits" else None, normalize)
    quick = measure == "lz76" or options.compressor == "counting"
    tasks = _tasks(channels, size, step, max((_QUICK_VALUES if quick else _SLOW_VALUES) // size, 1))
    count = (length - size) // step + 1
    with Tracker(progress, int(np.prod(shape)) * count, "Measuring") as tracker:
        work = functools.partial(_measure, how)
        found = parallel_map(
            work, tasks, n_jobs=n_jobs, tracker=tracker, units=lambda task: len(task.values)
        )
        figures = np.concatenate([np.zeros(0), *found]).reshape(*shape, count)
    return figures[..., 0] if window is None else np.moveaxis(figures, -1, axis)


def _channels(data: object, axis: int | None) -> tuple[list[Data], tuple[int, ...], int]:
    """Matrices with a row for each channel; the channels' shape; and the axis of time."""
    if is_frame(data) and axis in (None, 0, -2):  # Each column keeps its own type.
        columns = [as_sequence(column) for column in read_frame(data, "data").columns]
        return [Data(each.kind, each.values[None]) for each in columns], (len(columns),), 0
    value = as_sequence(read_frame(data, "data").numbers if is_frame(data) else data)
    values = np.atleast_1d(value.values)
    axis = -1 if axis is None else check_count("axis", axis, -values.ndim, values.ndim - 1)
    *shape, length = (values := np.moveaxis(values, axis, -1)).shape
    rows = values.reshape(int(np.prod(shape)), length)
    return [Data(value.kind, rows, value.big_endian)], tuple(shape), axis


def _is_symbolic(channels: Data, levels: int | None) -> bool:
    return levels is not None or as_symbols(channels, _FEW_SYMBOLS) is not None


def _tasks(channels: list[Data], size: int, step: int, batch: int) -> Iterator[Data]:
    """The windows, as the rows of matrices."""
    for each in channels:
        windows = sliding_window_view(each.values, size, axis=1)[:, ::step]
        total = windows.shape[0] * windows.shape[1]
        for start in range(0, total, batch):
            places = np.divmod(np.arange(start, min(start + batch, total)), windows.shape[1])
            yield Data(each.kind, windows[places], each.big_endian)


def _measure(how: _WindowMeasure, windows: Data) -> NDArray[Any]:
    if how.levels is not None:
        windows = Data(Kind.ARRAY, _levels(windows.values, how.levels))
    if how.options is None:
        return lz76_of_rows(windows, how.normalize)
    (count, size), bits = windows.values.shape, None

    def row(index: int) -> Data:
        return Data(windows.kind, windows.values[index], windows.big_endian)

    if how.options.compressor == "counting":
        bits = short_lengths(begin_block(whole_block(row(0)), "counting"), windows)
    if bits is None:
        bits = np.zeros(count, np.int64)
        for part in chunks(count, 1):
            tasks = block_tasks(row(part.start), None)
            bits[part] = total_lengths([run_task(how.options, each) for each in tasks]).bits
    return bits / size if how.normalize else bits


def _levels(windows: NDArray[Any], levels: int) -> NDArray[np.uint8]:
    found = quantile_levels(windows, levels).astype(np.uint8)
    gaps = windows != windows
    for row in np.flatnonzero(gaps.any(axis=1)):
        found[row, gaps[row]] = levels
        found[row, ~gaps[row]] = quantile_levels(windows[row, ~gaps[row]], levels)
    return found
