"""The code for bytes with an array inside.

code = type byte-order start count other-bytes array
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.coding.ledger import Account
from kcomplex.compressors.bilevel import code_picture
from kcomplex.compressors.compressor import Job
from kcomplex.compressors.mixing.mixer import read_bytes, write_bytes
from kcomplex.compressors.signals.arrays import (
    Draft,
    best_draft,
    given_draft,
    read_array,
    write_array,
)
from kcomplex.compressors.signals.shapes import (
    Arrangement,
    likely_picture,
    may_be_series,
    series_arrangements,
)
from kcomplex.compressors.signals.strides import find_columns
from kcomplex.data.shapes import MAX_CHANNELS, MAX_COLOURS
from kcomplex.data.value import Data, Kind
from kcomplex.io.headers import BITS, TYPES, SampleLayout, headed_layout

_PLAIN_BYTES = 8  # So few other bytes are coded as they are.
_QUICK_STEPS = 2048
_FLOAT_FAVOUR = 0.75  # Bytes seldom look like floats by chance, and floats predict better as such.
# What headers are made of, for the mixer to learn from first.
_PRIMER = np.frombuffer(
    b"\x93NUMPY\1\0v\0{'descr': '<f8', 'fortran_order': False, 'shape': (100,), }"
    + b" " * 40
    + b"\nP6\n640 480\n65535\nP5\n512 512\n255\nBM6\0\0\0\0\0\0\x006\0\0\0(\0\0\0"
    b"RIFF$\0\1\0WAVEfmt \x10\0\0\0\1\0\2\0D\xac\0\0\x10\xb1\2\0\4\0\x10\0data\0\0\1\0",
    np.uint8,
)


def write_file(
    coder: Coder, job: Job, layouts: list[SampleLayout], given: Sequence[Data] | None
) -> str | None:
    """Code the job's bytes by the best layout, and any `given`; None if that looks hopeless."""
    raw, layout, draft = job.data.raw, layouts[0], None
    if layout.type != BITS:
        if len(layouts) > 1:
            layout = min(layouts, key=lambda each: _quick_rate(each, raw))
        if not (drafts := list(_drafts(job, layout, given))):
            return None
        layout, draft = min(drafts, key=_rate)
        if draft.loses_to(job.bits_to_beat):
            return None
    elif given is not None:
        return None
    account = Account(coder, raw.size)
    _code_layout(coder, layout, raw.size)
    others = np.r_[: layout.start, layout.stop : raw.size]
    with account.charging(others):
        _code_others(coder, raw[others])
    with account.charging(slice(layout.start, layout.stop)):
        if draft:
            words = write_array(coder, draft)
        else:
            words = "bilevel"
            _code_bits(coder, layout.values(raw))
    account.close()
    name = (
        f"raw {layout.dtype.name.replace('32', '24') if layout.width == 3 else layout.dtype.name}"
    )
    return f"{words}, {name if layout.name == 'raw' else layout.name}"


def read_file(coder: Coder, size_bytes: int, given: Sequence[Data] | None) -> NDArray[np.uint8]:
    """Decode what `write_file` wrote."""
    layout = _code_layout(coder, SampleLayout(), size_bytes)
    others = _code_others(coder, np.zeros(size_bytes - layout.stop + layout.start, np.uint8))
    if layout.type == BITS:
        values = _code_bits(coder, np.zeros((1, *layout.shape), np.uint8))
    else:
        values = read_array(coder, layout.dtype, layout.shape[0], given and _samples(given, layout))
    return np.concatenate([others[: layout.start], layout.octets(values), others[layout.start :]])


def _quick_rate(layout: SampleLayout, raw: NDArray[np.uint8]) -> float:
    """The bits a byte that histograms take on a stretch. A wrong reading does far worse."""
    values = layout.values(raw)
    stretch = values[max(0, len(values) - _QUICK_STEPS) // 2 :][:_QUICK_STEPS]
    draft = best_draft(stretch.reshape(-1), [Arrangement(channels=stretch.shape[1])], "fast")
    favour = _FLOAT_FAVOUR if layout.dtype.kind == "f" else 1
    return favour * draft.bits / (stretch.size * layout.width)


def _rate(choice: tuple[SampleLayout, Draft]) -> float:
    """Bits a value, since whole rows may leave a few values out."""
    return choice[1].bits / choice[1].values.size


def _drafts(
    job: Job, layout: SampleLayout, given: Sequence[Data] | None
) -> Iterator[tuple[SampleLayout, Draft]]:
    values = layout.values(job.data.raw)
    views = [(layout, _arrangements(layout, values))]
    may_have_rows = layout.name == "raw" and values.shape[1] <= MAX_COLOURS
    if may_have_rows and (columns := find_columns(values[:, 0])):
        picture = layout._replace(shape=(len(values) // columns, columns, values.shape[1]))
        views.append((picture, [Arrangement(1, *picture.shape[1:])]))
    for view, arrangements in views:
        flat = (values if view is layout else view.values(job.data.raw)).reshape(-1)
        if given is None:
            yield view, best_draft(flat, arrangements, job.effort)
        elif draft := given_draft(flat, arrangements, job.effort, _samples(given, view)):
            yield view, draft


def _samples(given: Sequence[Data], layout: SampleLayout) -> list[Data]:
    """Given bytes that have no header of their own are read as these are."""
    found = []
    for part in given:
        count = max(part.raw.size - layout.start, 0) // layout.width
        if part.kind is Kind.BYTES and count and not headed_layout(part.raw):
            found.append(Data(Kind.ARRAY, layout._replace(shape=(count,)).values(part.raw)))
        else:
            found.append(part)
    return found


def _arrangements(layout: SampleLayout, values: NDArray[Any]) -> list[Arrangement]:
    if layout.pictorial:
        return [Arrangement(1, *values.shape[1:])]
    if layout.name == "WAV" and values.shape[1] <= MAX_CHANNELS:
        return [Arrangement(channels=values.shape[1])]
    picture = likely_picture(values) if layout.name != "raw" else None
    series = series_arrangements(values) if may_be_series(picture, values.size) else []
    return [picture, *series] if picture else series


def _code_layout(coder: Coder, layout: SampleLayout, size_bytes: int) -> SampleLayout:
    """A decoder learns the number of values; the array's own code has its shape."""
    coded = SampleLayout(type=TYPES[coder.uniform(TYPES.index(layout.type), len(TYPES))])
    big_endian = coded.width > 1 and coder.flag(layout.big_endian, odds_against=3)
    start = coder.natural(layout.start)
    spare = coder.natural((size_bytes - layout.stop) // coded.width)
    count = (size_bytes - start) // coded.width - spare
    require(count > 0, "an array does not fit in its file")
    return coded._replace(start=start, big_endian=big_endian, shape=(count,))


def _code_others(coder: Coder, others: NDArray[np.uint8]) -> NDArray[np.uint8]:
    if others.size <= _PLAIN_BYTES:
        return np.array([coder.uniform(byte, 256) for byte in others.tolist()], np.uint8)
    if coder.decoding:
        return read_bytes(coder, others.size, _PRIMER)
    write_bytes(coder, others, given=_PRIMER)
    return others


def _code_bits(coder: Coder, packed: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Code rows of packed pixels, padding and all."""
    row_bytes = coder.natural(packed.shape[1] - 1) + 1
    require(packed.size % row_bytes == 0, "a shape does not fit")
    pixels = np.unpackbits(packed.reshape(-1, row_bytes), axis=1)
    account = Account(coder, pixels.size)
    with account.charging():
        pixels = code_picture(coder, (len(pixels), 8 * row_bytes), pixels)
    account.close(lambda costs: costs.reshape(-1, 8).sum(axis=1))
    return np.packbits(pixels)
