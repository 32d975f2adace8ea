"""A scan's Huffman-coded data, sequential or progressive, and back (ITU T.81, annexes F and G).

Where the standard leaves a choice, the writer takes libjpeg's.
"""

import re
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from kcomplex.compressors.packed.jpeg.segments import MAX_CODE_BITS, ZIGZAG, JpegScan
from kcomplex.compressors.packed.limits import check
from kcomplex.runtime.jit import inlined, lean_kernel, signed
from kcomplex.runtime.progress import chunks

Coefficients: TypeAlias = NDArray[np.int16]  # By block and place.
_Bytes: TypeAlias = NDArray[np.uint8]
_Numbers: TypeAlias = NDArray[np.int64]
_Band: TypeAlias = tuple[int, int, int, int, int]

_RESTART = re.compile(rb"\xff[\xd0-\xd7]")
_BLOCK_BYTES = 272  # No block takes more in one scan.
_MOST_HELD = 937  # libjpeg ends a run of blocks once it holds back more correction bits.
# Registers: the place in bits, the blocks in the run, the bits held back for it and for the block
# at hand, and each component's last DC. The held bits follow.
_BIT, _RUN, _HELD, _FRESH, _LAST_DC, _HELD_BITS = 0, 1, 2, 3, 4, 8


def read_scan(scan: JpegScan, data: bytes, coefficients: Coefficients) -> None:
    """Add a scan's bits to the coefficients. Damaged data gives some, which will not write back."""
    lookup = np.zeros((len(scan.tables), 1 << MAX_CODE_BITS), np.int16)
    for row, table in zip(lookup, scan.tables, strict=True):
        for symbol, code, length in _codewords(table):
            spare = MAX_CODE_BITS - length
            row[code << spare : code + 1 << spare] = length << 8 | symbol
    for piece, (blocks, owners) in zip(_RESTART.split(data), _intervals(scan), strict=False):
        plain = np.frombuffer(piece.replace(b"\xff\0", b"\xff") + bytes(2 * _BLOCK_BYTES), np.uint8)
        _read(
            plain, np.zeros(_HELD_BITS, np.int64), lookup, scan.band, blocks, owners, coefficients
        )


def write_scan(scan: JpegScan, coefficients: Coefficients, fill_bit: int) -> bytes:
    """A scan's data. Each interval's last byte is filled up with `fill_bit`."""
    codes, pieces = np.zeros((len(scan.tables), 256), np.int64), list[bytes]()
    for row, table in zip(codes, scan.tables, strict=True):
        for symbol, code, length in _codewords(table):
            row[symbol] = code << 5 | length
    for index, (blocks, owners) in enumerate(_intervals(scan)):
        out = np.zeros(_BLOCK_BYTES * (blocks.size + 1), np.uint8)
        state = np.zeros(_HELD_BITS + _MOST_HELD + 128, np.int64)
        _write(out, state, codes, scan.band, blocks, owners, coefficients)
        size, spare = -(-state[_BIT] // 8), -state[_BIT] % 8
        out[size - 1] |= fill_bit * ((1 << spare) - 1)
        pieces += [bytes([0xFF, 0xD0 + (index - 1) % 8])] * (index > 0)
        pieces.append(out[:size].tobytes().replace(b"\xff", b"\xff\0"))
    return b"".join(pieces)


def _codewords(table: bytes) -> Iterator[tuple[int, int, int]]:
    code, symbols = 0, iter(table[MAX_CODE_BITS:])
    for length, count in enumerate(table[:MAX_CODE_BITS], 1):
        check(code + count <= 1 << length)
        for word in range(code, code + count):
            yield next(symbols), word, length
        code = code + count << 1


def _intervals(scan: JpegScan) -> Iterator[tuple[_Numbers, _Numbers]]:
    units, owners = scan.units()
    for part in chunks(len(units), scan.restart_units or len(units)):
        yield units[part].ravel(), owners


@inlined
def _peek(data: _Bytes, state: _Numbers) -> int:
    at = state[_BIT] >> 3
    word = signed(data[at]) << 16 | signed(data[at + 1]) << 8 | signed(data[at + 2])
    return int(word >> 8 - (state[_BIT] & 7) & 0xFFFF)


@inlined
def _take(data: _Bytes, state: _Numbers, width: int) -> int:
    value = _peek(data, state) >> 16 - width
    state[_BIT] += width
    return value


@inlined
def _take_symbol(data: _Bytes, state: _Numbers, lookup: NDArray[np.int16], table: int) -> int:
    entry = signed(lookup[table, _peek(data, state)])
    state[_BIT] += entry >> 8
    return entry & 255


@inlined
def _take_amount(data: _Bytes, state: _Numbers, width: int) -> int:
    value = _take(data, state, width)
    return value if 2 * value >> width else value - (1 << width) + 1


@lean_kernel
def _read(
    data: _Bytes,
    state: _Numbers,
    lookup: NDArray[np.int16],
    band: _Band,
    blocks: _Numbers,
    owners: _Numbers,
    coefficients: Coefficients,
) -> None:
    first, last, refining, shift, _ = band
    for index in range(blocks.size):
        if state[_BIT] >> 3 > data.size - 2 * _BLOCK_BYTES:
            return
        block, owner = coefficients[blocks[index]], owners[index % owners.size]
        if first == 0 and refining:
            block[0] |= _take(data, state, 1) << shift
        elif first == 0:
            width = _take_symbol(data, state, lookup, 2 * owner) & 15
            state[_LAST_DC + owner] += _take_amount(data, state, width)
            block[0] = state[_LAST_DC + owner] << shift
        at = max(first, 1)
        while at <= last and (refining or not state[_RUN]):
            zeros, value = 64, 0
            if not state[_RUN]:
                symbol = _take_symbol(data, state, lookup, 2 * owner + 1)
                zeros, value = symbol >> 4, _take_amount(data, state, symbol & 15) << shift
                if not value and zeros < 15:
                    zeros, state[_RUN] = 64, (1 << zeros) + _take(data, state, zeros)
            while refining and at <= last and (zeros or block[ZIGZAG[at]]):
                known = signed(block[ZIGZAG[at]])
                if known:
                    block[ZIGZAG[at]] += (1 if known > 0 else -1) * _take(data, state, 1) << shift
                at, zeros = at + 1, zeros - (known == 0)
            at += zeros + 1
            if at - 1 <= last:
                block[ZIGZAG[at - 1]] = value
        state[_RUN] -= state[_RUN] > 0


@inlined
def _put(out: _Bytes, state: _Numbers, value: int, width: int) -> None:
    at, word = state[_BIT] >> 3, (value & (1 << width) - 1) << 24 - width - (state[_BIT] & 7)
    out[at], out[at + 1], out[at + 2] = out[at] | word >> 16, word >> 8, word
    state[_BIT] += width


@lean_kernel
def _put_amount(out: _Bytes, state: _Numbers, codes: _Numbers, zeros: int, value: int) -> None:
    width = 0
    while abs(value) >> width and width < 15:
        width += 1
    word = codes[zeros << 4 | width]
    _put(out, state, word >> 5, word & 31)
    _put(out, state, value - (value < 0), width)


@lean_kernel
def _end_run(out: _Bytes, state: _Numbers, codes: _Numbers) -> None:
    """Write the run of blocks with nothing new in them, and the bits held back for those."""
    if state[_RUN]:
        width = 0
        while state[_RUN] >> width > 1:
            width += 1
        _put(out, state, codes[width << 4] >> 5, codes[width << 4] & 31)
        _put(out, state, state[_RUN], width)
        for held in range(state[_HELD]):
            _put(out, state, state[_HELD_BITS + held], 1)
        for fresh in range(state[_FRESH]):
            state[_HELD_BITS + fresh] = state[_HELD_BITS + state[_HELD] + fresh]
        state[_RUN] = state[_HELD] = 0


@lean_kernel
def _write(
    out: _Bytes,
    state: _Numbers,
    codes: _Numbers,
    band: _Band,
    blocks: _Numbers,
    owners: _Numbers,
    coefficients: Coefficients,
) -> None:
    first, last, refining, shift, longest_run = band
    for index in range(blocks.size):
        block, owner = coefficients[blocks[index]], owners[index % owners.size]
        table, level = codes[2 * owner + 1], signed(block[0]) >> shift
        if first == 0 and refining:
            _put(out, state, level, 1)
        elif first == 0:
            _put_amount(out, state, codes[2 * owner], signed(0), level - state[_LAST_DC + owner])
            state[_LAST_DC + owner] = level
        zeros, newest = 0, last if not refining else 0
        for at in range(first, last + 1 if refining else 0):
            newest = at if abs(signed(block[ZIGZAG[at]])) >> shift == 1 else newest
        for at in range(max(first, 1), last + 1):
            value = signed(block[ZIGZAG[at]])
            size = abs(value) >> shift
            zeros += size == 0
            while size and at <= newest and (zeros > 15 or size == 1 or not refining):
                _end_run(out, state, table)
                amount = 0 if zeros > 15 else size if value > 0 else -size
                _put_amount(out, state, table, min(zeros, 15), amount)
                for fresh in range(state[_FRESH]):
                    _put(out, state, state[_HELD_BITS + fresh], 1)
                state[_FRESH], zeros, size = 0, max(0, zeros - 16), 0 if amount else size
            if size:
                state[_HELD_BITS + state[_HELD] + state[_FRESH]] = size & 1
                state[_FRESH] += 1
        if zeros or state[_FRESH]:
            state[_RUN], state[_HELD], state[_FRESH] = (
                state[_RUN] + 1,
                state[_HELD] + state[_FRESH],
                0,
            )
        if state[_RUN] == longest_run or state[_HELD] > _MOST_HELD or index == blocks.size - 1:
            _end_run(out, state, table)
