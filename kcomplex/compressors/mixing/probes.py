"""Quick looks at bytes, to choose how the mixer should see them."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.compressors.mixing.fields import MAX_PERIOD
from kcomplex.numerics.periods import recurrences

MAX_STRIDE = 1 << 20
_MAX_FOUND_STRIDE = 4096
_WORD_BYTES = 4  # The stride of binary data that shows no other.
_SAMPLE_BYTES = 1 << 15
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
_FIELD_ENDS = re.compile(rb'[ \t,;|:="/]+')


def _members(members: bytes) -> NDArray[np.int64]:
    return np.bincount(np.frombuffer(members, np.uint8), minlength=256)


_CLASSES = np.array(
    [
        _members(bytes(range(32)).translate(None, b"\t\n\r\f\b\x1b")),
        _members(b"0123456789"),
        _members(bytes(range(128, 256))),
    ]
)


class View(NamedTuple):
    """A layout's name, with its record length or period of lines."""

    layout: str
    step: int = 0
    bitmap: bool = False  # Whether the records are rows of pixels. Only the large mixer asks.


def likely_views(raw: NDArray[np.uint8], counts: NDArray[np.int64], stride: int = 0) -> list[View]:
    """Views worth trying, the likeliest first. `stride` is a record length known from the shape."""
    controls, digits, high = (_CLASSES @ counts / raw.size).tolist()
    if stride:
        return [View("records", stride), View("binary", stride)]
    if raw.size >= 64 and _has_few_symbols(counts):
        stride = find_stride(raw)
        return [View("records", stride)] * (stride > 8) + [View("symbols")]
    if controls > 0.02 or (high > 0.3 and raw.size < 64):
        stride = find_stride(raw)
        return [View("records", stride)] * bool(stride) + [View("binary", stride or _WORD_BYTES)]
    if raw.size < 512:
        return [View("text")]
    middle = max(0, raw.size - _SAMPLE_BYTES) // 2
    lines = raw[middle : middle + _SAMPLE_BYTES].tobytes().split(b"\n")[1:-1]
    if digits > 0.1 or _are_rows(lines[:100]):
        return [View("table", _find_period(lines)), View("text")]
    return [View("text")] + [View("table", 1)] * (digits > 0.03)


def may_be_bitmap(counts: NDArray[np.int64]) -> bool:
    """Pixels often fill a byte with one colour, and favour no place in it, as numbers do."""
    if np.count_nonzero(counts) == 2:
        return True
    ones = counts[1:255] @ _BITS[1:255]
    return bool(counts[0] + counts[255] > 0.2 * counts.sum() and ones.max() < 1.5 * ones.min())


def _has_few_symbols(counts: NDArray[np.int64]) -> bool:
    """Bits or bases, perhaps with line ends and a title, but not mere padding among many bytes."""
    ranked = np.sort(counts)
    few = ranked[-5:].sum() > 0.99 * ranked.sum()
    return bool(few and (ranked[-9] == 0 or ranked[-2] > 0.1 * ranked.sum()))


def _are_rows(lines: list[bytes]) -> bool:
    for separator in b",\t;|":
        found = sorted(line.count(separator) for line in lines)
        if len(found) >= 8 and 2 <= found[len(found) // 10] == found[len(found) * 7 // 10]:
            return True
    return False


def find_stride(raw: NDArray[np.uint8]) -> int:
    """The distance at which bytes recur far more often than at others, or 0 if there is none."""
    reach = min(_MAX_FOUND_STRIDE, raw.size // 8)
    if reach < 16:
        return 0
    places = np.random.default_rng(0).integers(reach, raw.size, min(raw.size // 4, 1 << 15))
    places = places[raw[places] != raw[places - 1]][: min(raw.size // 32, 2048)]
    if places.size < 16:
        return 0
    shares = recurrences(raw, places, reach)[1:] / places.size
    usual, peak = np.partition(shares, reach // 3)[reach // 3], shares.max()
    if peak - usual < 0.08 + 2 / np.sqrt(places.size):
        return 0
    best = int(shares.argmax()) + 2
    strong = shares > usual + 0.8 * (peak - usual)
    return next(
        stride for stride in range(2, best + 1) if best % stride == 0 and strong[stride - 2]
    )


def _find_period(lines: list[bytes]) -> int:
    """The number of lines after which changing fields most often recur, or 1."""
    reach, fields = min(MAX_PERIOD, len(lines) // 3), 16
    if reach < 8:
        return 1
    names: dict[bytes, int] = {}
    table = np.zeros((len(lines), fields), np.int32)
    for row, line in zip(table, lines, strict=True):
        tokens = _FIELD_ENDS.split(line, fields)[:fields]
        row[: len(tokens)] = [names.setdefault(token, len(names)) for token in tokens]
    places = np.flatnonzero(table[reach:] != table[reach - 1 : -1])[:1500] + reach * fields
    hits = recurrences(table.ravel(), places, reach, fields)[1:]
    return int(hits.argmax()) + 2 if hits.max() > 1.5 * hits.mean() + 0.1 * places.size else 1
