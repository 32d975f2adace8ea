"""`denoise`: data without its noise, or its best likeness within a budget of bits."""

import dataclasses
import functools
import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.compressors.compressor import MAX_SYMBOLS
from kcomplex.data.grid import check_finite
from kcomplex.data.reading import is_frame
from kcomplex.data.recorded import with_gaps_apart, with_last_digits
from kcomplex.data.series import library_of
from kcomplex.data.symbols import MANY_LEVELS, Symbols, as_symbols, is_labels
from kcomplex.data.tables import table_columns, table_of
from kcomplex.data.value import Data, Kind, as_data, as_sequence
from kcomplex.denoising.budget import model_within
from kcomplex.denoising.numbers import denoise_numbers
from kcomplex.denoising.patterns import by_rule, by_template
from kcomplex.denoising.pictures import denoise_labels
from kcomplex.denoising.strings import denoise_string
from kcomplex.denoising.tiles import Workers, by_tiles
from kcomplex.families.balls.planes import plane_layout
from kcomplex.families.symbols.packed_bits import holds_chain_of_bits, packed, unpacked
from kcomplex.runtime.options import check_count
from kcomplex.runtime.parallel import check_jobs
from kcomplex.runtime.progress import Progress, Tracker

MAX_VALUES = 1 << 26
MAX_BUDGET_VALUES = 1 << 24
# In less than this, noise cannot be told from anything else.
_LEAST_SYMBOLS, _LEAST_SIDE, _LEAST_PIXELS = 16, 8, 256
_LABEL_TILE, _LABEL_MARGIN = 1024, 16
_PROBE_SIZE = 1 << 18
_LINE_ENDS, _SPACERS = tuple(b"\r\n"), tuple(b" \t,")
_NEAR_SHARE = 0.6  # Of how far apart two labels lie, when one replaces another at random.


def denoise(
    data: object,
    bits: float | None = None,
    *,
    seed: int = 0,
    progress: Progress = False,
    n_jobs: int | None = None,
) -> Any:
    """The data without its noise, whose kind and level are found from the data.

    Parameters
    ----------
    data : bytes, str, Path, array, list, Series or DataFrame
        A string of symbols, a signal, or a binary, labelled, grey or colour picture. A first or
        last side of up to 8 counts channels. At most 2^26 values, or 2^24 with `bits`.
    bits : float, optional
        Lossy compression instead: the centre nearest the data, among models whose `model_bits`
        are at most this.
    seed : int
        Of the search among centres. The same seed gives the same result.
    progress : bool or callable
        True for a bar on standard error, or a function of (done, total).
    n_jobs : int, optional
        Threads for the tiles of large data; by default all cores.

    Returns
    -------
    same type, dtype and shape as `data`
        A Path gives bytes. Data in which no noise is found comes back unchanged, and gaps stay
        gaps.

    Examples
    --------
    >>> text = "the quick brown fox. " * 8
    >>> denoise(text[:30] + "#" + text[31:100] + "w" + text[101:]) == text
    True
    """
    seed = check_count("seed", seed)
    check_jobs(n_jobs)
    given = as_data(data)
    given = given if given.kind is Kind.ARRAY or not given.layers else as_sequence(data)
    if bits is None and (columns := table_columns(given)) is not None:
        with Tracker(progress, given.values.size, "Denoising") as tracker:
            workers = Workers(n_jobs, tracker)
            columns = [_denoised_column(each, seed, workers) for each in columns]
        return table_of(given, columns).restore()
    _check(given, bits)
    if not given.values.size:
        return _like(data, given)
    with Tracker(progress, given.values.size, "Denoising") as tracker:
        given = with_gaps_apart(given)
        if bits is None:
            values = _denoised(given, seed, Workers(n_jobs, tracker))
        else:
            with tracker.portion(given.values.size):
                model = model_within(given.bare, bits, _as_labels(given), seed)
            assert model.model.centre is not None
            values = model.model.centre.values
    return _like(data, dataclasses.replace(given, values=values))


def _denoised_column(column: Data, seed: int, workers: Workers) -> Data:
    """A table's columns have types and units of their own, and their order means nothing."""
    _check(column, None)
    if column.kind is not Kind.ARRAY or not column.values.size:
        return column
    column = with_gaps_apart(with_last_digits(column))
    return dataclasses.replace(column, values=_denoised(column, seed, workers))


def _check(data: Data, bits: object) -> None:
    if bits is not None:
        if isinstance(bits, bool) or not isinstance(bits, numbers.Real):
            raise TypeError(f"bits is {bits!r}: give a number of bits, or None")
        if math.isnan(bits) or float(bits) < 0:
            raise ValueError(f"bits is {bits}: give a positive number, or None")
    most = MAX_VALUES if bits is None else MAX_BUDGET_VALUES
    if data.values.size > most:
        raise ValueError(
            f"data has {data.values.size:,} values, and the most is {most:,}: denoise it in pieces"
        )


def _denoised(data: Data, seed: int, workers: Workers) -> NDArray[Any]:
    values = data.values
    if values.dtype.kind == "c":
        parts = np.stack([values.real, values.imag], axis=-1)
        check_finite(parts, "data")
        with workers.tracker.portion(values.size), Tracker(False, parts.size, "") as inner:
            parts = denoise_numbers(parts, workers._replace(tracker=inner))
        return parts.view(values.dtype)[..., 0]
    if values.size <= MAX_VALUES // 8 and not is_labels(data) and holds_chain_of_bits(data):
        with workers.tracker.portion(values.size), Tracker(False, 8 * values.size, "") as inner:
            bits = _denoised_content(unpacked(data), seed, workers._replace(tracker=inner))
        return packed(Data(Kind.ARRAY, bits)).values
    if data.kind is not Kind.ARRAY and (separators := _separators(values)).any():
        workers.tracker.add(int(separators.sum()))
        values, content = values.copy(), Data(data.kind, values[~separators])
        values[~separators] = _denoised_content(content, seed, workers)
        return values
    return _denoised_content(data, seed, workers)


def _separators(codes: NDArray[Any]) -> NDArray[np.bool_]:
    """The line ends and commas that only lay a string out: at even steps, or at its end."""
    content = np.flatnonzero(~np.isin(codes, _LINE_ENDS))
    marks = np.isin(codes, _LINE_ENDS + _SPACERS)
    if marks.all():
        return ~marks
    body = marks[: content[-1] + 1]
    step = int((body[:-1] > body[1:]).argmax()) + 1 if body.size > 1 else 1
    if body.size <= 2 * step or not np.array_equal(body[step:], body[:-step]):
        body[:] = False
    return marks


def _denoised_content(data: Data, seed: int, workers: Workers) -> NDArray[Any]:
    values, symbols = data.values, _as_labels(data)
    if _LEAST_SYMBOLS <= values.size == max(values.shape, default=1):
        with workers.tracker.portion(0):
            clean = by_rule(data)
            if clean is None and symbols is None and data.form.is_numeric and not is_labels(data):
                clean = by_template(data, seed)
        if clean is not None:
            workers.tracker.add(values.size)
            return clean
    if symbols:
        layout = plane_layout(values.shape)
        planes = [_denoised_symbols(each, seed, workers) for each in layout.planes(symbols.indices)]
        return np.reshape(symbols.alphabet[layout.flat(np.array(planes))], values.shape)
    if data.form.is_numeric and not is_labels(data):
        return denoise_numbers(values, workers)
    workers.tracker.add(values.size)
    return values


def _denoised_symbols(plane: NDArray[np.int32], seed: int, workers: Workers) -> NDArray[np.int32]:
    """One channel: a string if it has one row, and else a picture."""
    symbols = as_symbols(Data(Kind.ARRAY, plane))
    assert symbols is not None
    size = symbols.alphabet.size
    if min(plane.shape) >= _LEAST_SIDE and plane.size >= _LEAST_PIXELS and size <= MANY_LEVELS:
        each = functools.partial(denoise_labels, seed=seed)
        return by_tiles(each, plane, _LABEL_TILE, _LABEL_MARGIN, workers)
    with workers.tracker.portion(plane.size):
        if len(plane) > 1 or size == 1 or plane.size < _LEAST_SYMBOLS:
            return plane
        return np.asarray(symbols.alphabet[denoise_string(symbols, seed, workers.n_jobs)][None])


def _as_labels(data: Data) -> Symbols | None:
    """The data as symbols, unless it is numbers whose errors are in their sizes."""
    if not data.form.is_numeric or is_labels(data):
        return as_symbols(data, MAX_SYMBOLS)
    symbols = as_symbols(data, MANY_LEVELS)
    if symbols is None or (symbols.alphabet.size > 2 and _are_amounts(data, symbols)):
        return None
    return symbols


def _are_amounts(data: Data, symbols: Symbols) -> bool:
    """Whether values that differ from the one before tend to be next to it in size."""
    size = symbols.alphabet.size
    if size > data.values.size / 4:
        return True
    ranks = np.argsort(np.argsort(symbols.alphabet))[symbols.indices]
    rows = plane_layout(data.form.shape).planes(ranks).ravel()[:_PROBE_SIZE]
    steps = np.abs(np.diff(rows))
    steps = steps[steps > 0]
    apart = np.abs(np.subtract.outer(np.arange(size), np.arange(size)))
    return bool(
        steps.size and steps.mean() - 1 < _NEAR_SHARE * (apart.sum() / (size * size - size) - 1)
    )


def _like(original: Any, data: Data) -> Any:
    """The data in the container that the user passed."""
    values = data.restore()
    if library_of(original) == "pandas" and hasattr(original, "iloc") and not is_frame(original):
        return type(original)(values, original.index, original.dtype, original.name)
    if isinstance(original, list | tuple):
        return tuple(values.tolist()) if isinstance(original, tuple) else values.tolist()
    return bytearray(values) if isinstance(original, bytearray) else values
