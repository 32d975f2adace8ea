"""Looks of a few microseconds, which keep the solvers away from ordinary files."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.value import Data, Kind

LEAST_TERMS = 4
MAX_PERIOD = 1 << 16
_NUMERIC = b"0123456789abcdefABCDEF \t\r\n,;-+.[]"
_WHOLE_FLOAT = re.compile(rb"\.0\b")
_FIGURES = b"0123456789"
_SAMPLE_BYTES = 256
_FEW_BYTES = 12
_WINDOW = 64
_FLAT = 1.4  # The most that the collision rate of uniform bytes exceeds its least, in a sample.
_LOW_BYTE_CYCLE = 2048  # 256 words of any size.


def may_follow_rule(data: Data) -> bool:
    """Whether the data is worth the solvers' look."""
    values, raw = data.values, data.raw
    if values.size < LEAST_TERMS or (raw.size <= _SAMPLE_BYTES and len(set(_sample(raw))) == 1):
        return False
    if data.kind is Kind.ARRAY and (values.ndim == 1 or values.itemsize > 1):
        return True
    return (
        _has_few_bytes(raw)
        or is_numeric_text(raw)
        or may_repeat_or_mirror(values.reshape(-1))
        or (raw.size >= _SAMPLE_BYTES and data.kind is not Kind.TEXT and _may_be_words(raw))
    )


def _has_few_bytes(raw: NDArray[np.uint8]) -> bool:
    most = min(_FEW_BYTES, max(2, raw.size // 3))
    return len(set(_sample(raw))) <= most and len(set(_sample(raw[raw.size // 2 :]))) <= most


def is_numeric_text(raw: NDArray[np.uint8]) -> bool:
    """Whether these bytes are mostly digits and separators, with no column of fractions."""
    sample = _sample(raw)
    return (
        8 * len(sample.translate(None, _NUMERIC)) <= len(sample) + 4
        and 4 * len(sample.translate(None, _FIGURES)) <= 3 * len(sample)
        and sample.count(b".") <= 2 + sample.count(b"e+") + len(_WHOLE_FLOAT.findall(sample))
    )


def may_repeat_or_mirror(values: NDArray[Any]) -> bool:
    """Whether the end of flat values repeats or mirrors what came before."""
    return may_repeat(values) or _may_mirror(values)


def may_repeat(values: NDArray[Any]) -> bool:
    """Whether stretches of the last quarter also stand in the first MAX_PERIOD values."""
    size, unit = values.size, values.itemsize
    width = min(max(size // 8, 2), _WINDOW)
    opening = values[: MAX_PERIOD + width].tobytes()
    misses, step = 0, max((size // 4 - width) // 3, 1)
    for start in range(size - width, 0, -step)[:4]:
        window = values[start : start + width].tobytes()
        if opening.find(window, 0, (start + width - 1) * unit) < 0:
            misses += 1
            if misses > (1 if size > _SAMPLE_BYTES else 3):
                return False
    return True


def _may_mirror(values: NDArray[Any]) -> bool:
    third, unit = min(values.size // 6 + 1, _WINDOW), values.itemsize
    # Searching, rather than comparing in place, lets a final line end pass.
    front, back = values[: 3 * third].tobytes(), values[: -3 * third - 3 : -1].tobytes()
    stretches = (front[k * third * unit :][: third * unit] for k in range(3))
    return any(each in back and each[unit:] != each[:-unit] for each in stretches)


def _sample(raw: NDArray[np.uint8]) -> bytes:
    """Bytes from near the start, but past a title."""
    start = min(raw.size // 8, _SAMPLE_BYTES) if raw.size > _SAMPLE_BYTES else 0
    return raw[start : start + _SAMPLE_BYTES].tobytes()


def _may_be_words(raw: NDArray[np.uint8]) -> bool:
    """Generators give evenly spread bytes. Polynomials give low bytes that go round in a cycle."""
    low_bytes = raw[_SAMPLE_BYTES : 2 * _SAMPLE_BYTES : 8].tobytes()
    later = raw[_LOW_BYTE_CYCLE:][_SAMPLE_BYTES : 2 * _SAMPLE_BYTES : 8].tobytes()
    if low_bytes == later and len(set(later)) > 2:
        return True
    sample = raw[: 4 * _SAMPLE_BYTES]
    counts = np.bincount(sample)
    return bool(np.count_nonzero(counts) * (counts @ counts) < _FLAT * sample.size**2)
