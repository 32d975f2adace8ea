"""Recognising an array that has no header, by how its bytes resemble those a stride before."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from kcomplex.io.headers import SampleLayout
from kcomplex.numerics.periods import lagged_products

_MAX_STRIDE = 64
_WIDTHS = (1, 2, 3, 4, 8)
_WINDOWS, _WINDOW_BYTES = (
    4,
    384,
)  # Windows start at multiples of their size, which all widths divide.
_LONG_WINDOW_BYTES = 4 * _WINDOW_BYTES
_BYTE_GAPS = np.log2(1 + np.abs(np.arange(256).astype(np.int8).astype(np.float32)))
_NOISE_GAP = 5.3  # A little under the mean of those, which is what noise gives.
_SIGN_AND_SHAPE_BITS = 2.0  # What a change costs beyond its logarithm.
_FLOAT_RANGES = {4: 1e30, 8: 1e100}  # Measurements lie within these and their inverses,
_FLOAT_SPREAD = 1e9  # and most of them within this factor of each other.
_CLOSE_RATE = 0.2  # Bits a byte: the probe cannot tell readings that are closer.
_MIN_COLUMNS, _ROW_STRETCH = 16, 1 << 16
_ROW_LIKENESS = 0.06


def likely_layouts(raw: NDArray[np.uint8], rival_rate: float) -> list[SampleLayout]:
    """Floats, if the bytes look like them; and integers, if under `rival_rate` bits a byte."""
    stride = _find_stride(_windows(raw, _WINDOW_BYTES))
    if not stride:
        return []
    windows = _windows(raw, min(_LONG_WINDOW_BYTES, raw.size // _WINDOW_BYTES * _WINDOW_BYTES))
    readings = sorted(_readings(windows, stride))
    floats = [each for each in readings if each[1].type[0] == "f"]
    # Read backwards from its sign byte, a float can look like itself, or even smoother.
    usual = {each[1].type: each for each in reversed(floats) if not each[1].big_endian}
    close = [each for each in floats[:2] if each[0] < floats[0][0] + _CLOSE_RATE]
    floats = sorted({*close, *usual.values()})
    most = min([rival_rate] + [rate - _CLOSE_RATE for rate, _ in floats])
    integers = [each for each in readings if each[1].type[0] != "f" and each[0] < most][:1]
    layouts = []
    for _, layout in floats + integers:
        channels = max(stride // layout.width, 1)
        steps = (raw.size - layout.start) // (channels * layout.width)
        layouts.append(layout._replace(shape=(steps, channels)))
    return layouts


def _windows(raw: NDArray[np.uint8], size: int) -> NDArray[np.uint8]:
    rows = raw[: raw.size // size * size].reshape(-1, size)
    step = -(-len(rows) // _WINDOWS)
    return rows[step // 2 :: step]


def _find_stride(windows: NDArray[np.uint8]) -> int:
    """The shortest distance at which bytes are about as alike as at any; 0 for noise.

    The measures in `numerics.periods` do not serve here. Noisy samples are near but seldom equal,
    so recurrences miss a tenth of their strides; and the autocorrelation of bytes, which the
    noisy low ones rule, took a clean stereo chirp for four channels.
    """
    runs = sliding_window_view(windows, _MAX_STRIDE + 1, axis=1)
    gaps = _BYTE_GAPS.take(runs[..., 1:] - runs[..., :1]).mean(axis=(0, 1))
    least = gaps.min()
    if least > _NOISE_GAP:
        return 0
    return 1 + int((gaps <= least + 0.15 * (gaps.max() - least) + 0.02).argmax())


def _readings(windows: NDArray[np.uint8], stride: int) -> Iterator[tuple[float, SampleLayout]]:
    """For each type and byte order, its best offset, with about how many bits a byte it takes."""
    # Decimals have runs of equal bytes inside each float, which can hide the true stride.
    widths = {each for each in _WIDTHS if stride % each == 0}
    widths |= {each for each in _FLOAT_RANGES if each % stride == 0}
    for width in sorted(widths):
        lag, count = max(stride // width, 1), windows.shape[1] // width - 1
        # By offset, window, value and byte.
        octets = np.stack([windows[:, k : k + count * width] for k in range(width)])
        octets = octets.reshape(width, len(windows), count, width)
        for big_endian in (False, True)[:width]:
            ordered = octets[..., ::-1] if big_endian else octets
            padded = np.zeros((*octets.shape[:3], 8), np.uint8)
            padded[..., 8 - width :] = ordered
            words = padded.view(np.int64)[..., 0]  # At the top, so that changes wrap at any width.
            changes = words[..., lag:] - words[..., :-lag] >> 64 - 8 * width
            rates = _rates(changes.astype(np.float64), width)
            start = int(rates.argmin())
            letter = "u" if width != 3 and _is_unsigned(words[start], lag, width) else "i"
            yield float(rates[start]), SampleLayout("raw", start, f"{letter}{width}", big_endian)
            if width in _FLOAT_RANGES:
                floats = np.ascontiguousarray(ordered).view(f"f{width}")[..., 0]
                for start in range(width):
                    if rate := _float_rate(floats[start], lag):
                        yield rate, SampleLayout("raw", start, f"f{width}", big_endian)


def _is_unsigned(words: NDArray[np.int64], lag: int, width: int) -> bool:
    """Whether the values jump less far without a sign. If it is all one, bytes have none."""
    halves = words >> 1, (words.view(np.uint64) >> 1).view(np.int64)
    with_sign, without = (np.abs(each[:, lag:] - each[:, :-lag]).mean() for each in halves)
    return bool(without < with_sign or (without == with_sign and width == 1))


def _rates(changes: NDArray[np.float64], width: int) -> NDArray[np.float64]:
    bits = np.log2(1 + np.abs(changes)).mean(axis=(-2, -1)) + _SIGN_AND_SHAPE_BITS
    return np.asarray(bits / width)


def _float_rate(floats: NDArray[Any], lag: int) -> float:
    """About how many bits a byte these take as floats; 0 if no one would have stored such."""
    with np.errstate(all="ignore"):
        sizes = np.sort(np.abs(floats[np.isfinite(floats) & (floats != 0)]))
        if sizes.size < floats.size // 4:
            return 0.0
        small, large = float(sizes[sizes.size // 10]), float(sizes[-1 - sizes.size // 10])
        limit = _FLOAT_RANGES[floats.itemsize]
        if not 1 / limit < small <= large < min(limit, _FLOAT_SPREAD * small):
            return 0.0
        changes = (floats[:, lag:] - floats[:, :-lag]).astype(np.float64)
        changes /= np.spacing(np.maximum(np.abs(floats[:, lag:]), floats.dtype.type(small)))
        return float(_rates(np.where(np.isfinite(changes), changes, 0), floats.itemsize))


def find_columns(series: NDArray[Any]) -> int:
    """The length of the rows, if a series is a picture read row by row; else 0."""
    size = min(_ROW_STRETCH, series.size // 2)
    if size < 4 * _MIN_COLUMNS:
        return 0
    stretches = []
    for middle in (series.size // 4, series.size * 3 // 4):
        with np.errstate(all="ignore"):
            changes = np.diff(series[max(0, middle - size // 2) :][:size].astype(np.float64))
            slopes = np.sign(changes) * np.sqrt(np.abs(changes))  # Edges count, but not alone.
        stretches.append(np.where(np.abs(slopes) < 1e100, slopes, 0))
    likeness = lagged_products(stretches, 1 << (size + size // 4).bit_length())
    # A slow wave is alike at all short distances; only a row makes one distance stand out.
    lags = np.arange(_MIN_COLUMNS, size // 4 + 1)
    excess = likeness[lags] - (likeness[lags - 8] + likeness[lags + 8]).clip(0) / 2
    least = (_ROW_LIKENESS + 4 / np.sqrt(size)) * likeness[0]
    return int(lags[excess.argmax()]) if excess.max() > least else 0
