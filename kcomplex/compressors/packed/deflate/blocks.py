"""A deflate stream as blocks of tokens, and back."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kcomplex.compressors.packed.deflate.huffman import (
    BASES,
    DISTANCES,
    END_OF_BLOCK,
    EXTRA_BITS,
    FIRST_RUN,
    FIXED_LENGTHS,
    LEAST_RUNS,
    LENGTH_SYMBOLS,
    LITERAL,
    RUN_BITS,
    SYMBOLS,
    Octets,
    Tokens,
    canonical_codes,
    distance_symbol,
    header_lengths,
)
from kcomplex.data.aliases import Integers
from kcomplex.runtime.jit import inlined, kernel, signed

STORED, FIXED, DYNAMIC = range(3)
NO_TOKENS, NO_HEADER = np.zeros(0, np.int32), np.zeros(0, np.int64)
_COUNT_BITS, _LEAST_COUNTS = np.array([5, 5, 4]), np.array([257, 1, 4])
_TOKEN_BYTES, _HEADER_BYTES = 6, 600  # Neither takes more.


class DeflateBlock(NamedTuple):
    """All of a block but the bytes that it stands for."""

    kind: int
    size_bytes: int  # Of its content.
    tokens: Tokens = NO_TOKENS
    header: Integers = NO_HEADER


def read_blocks(stream: bytes, size_bytes: int) -> Iterator[DeflateBlock]:
    """The blocks of a stream that zlib has found sound, and to hold `size_bytes`."""
    padded = np.frombuffer(stream + bytes(4), np.uint8)
    room = np.empty(min(size_bytes, 8 * len(stream)), np.int32)
    bit, final = 0, 0
    while not final:
        opening = int.from_bytes(stream[bit // 8 : bit // 8 + 2], "little") >> bit % 8
        kind, final = divmod(opening & 7, 2)
        bit += 3
        if kind == STORED:
            start = -(-bit // 8)
            size = int.from_bytes(stream[start : start + 2], "little")
            bit = 8 * (start + 4 + size)
            yield DeflateBlock(kind, size)
            continue
        header, lengths = NO_HEADER, FIXED_LENGTHS
        if kind == DYNAMIC:
            header, bit = _read_header(padded, bit)
            lengths = header_lengths(header)[0]
        count, size, bit = _read_tokens(padded, bit, lengths, room)
        yield DeflateBlock(kind, size, room[:count], header)
        room = room[count:]


def write_blocks(content: bytes, blocks: list[DeflateBlock]) -> bytes:
    """The stream of these blocks, with zeros wherever it is padded to a whole byte."""
    values, stream, bit, start = np.frombuffer(content, np.uint8), bytearray(), 0, 0
    for index, (kind, size, tokens, header) in enumerate(blocks):
        out = np.zeros(_HEADER_BYTES + _TOKEN_BYTES * tokens.size, np.uint8)
        opening = (2 * kind + (index == len(blocks) - 1)) << bit | (stream.pop() if bit else 0)
        out[:2], bit = (opening & 255, opening >> 8), bit + 3
        lengths = FIXED_LENGTHS
        if kind == DYNAMIC:
            lengths, run_lengths = header_lengths(header)
            bit = _write_header(out, bit, header, run_lengths)
        if kind != STORED:
            bit = _write_tokens(out, bit, lengths, values, start, tokens)
        stream += out[: -(-bit // 8)].data
        if kind == STORED:
            stream += ((size ^ 0xFFFF) << 16 | size).to_bytes(4, "little")
            stream += content[start : start + size]
        bit, start = 0 if kind == STORED else bit % 8, start + size
    return bytes(stream)


@inlined
def _peek(stream: Octets, bit: int, width: int) -> int:
    at = bit >> 3
    word = signed(stream[at]) | signed(stream[at + 1]) << 8 | signed(stream[at + 2]) << 16
    return word >> (bit & 7) & (1 << width) - 1


@inlined
def _put(out: Octets, bit: int, value: int, width: int) -> int:
    at, word = bit >> 3, value << (bit & 7)
    out[at], out[at + 1], out[at + 2] = out[at] | word, word >> 8, word >> 16
    return bit + width


@kernel
def _decoding_table(lengths: Integers) -> tuple[Integers, int]:
    """The symbol for each value of the next bits, and how many bits that is."""
    codes, width = canonical_codes(lengths), 0
    for length in lengths:
        width = max(width, length)
    table = np.zeros(1 << width, np.int64)
    for symbol in range(lengths.size):
        if lengths[symbol]:
            for place in range(codes[symbol], table.size, 1 << lengths[symbol]):
                table[place] = symbol
    return table, width


@kernel
def _read_header(stream: Octets, bit: int) -> tuple[Integers, int]:
    header = np.zeros(FIRST_RUN + SYMBOLS, np.int64)
    for place in range(3):
        header[place] = _LEAST_COUNTS[place] + _peek(stream, bit, _COUNT_BITS[place])
        bit += _COUNT_BITS[place]
    for place in range(header[2]):
        header[3 + place] = _peek(stream, bit, 3)
        bit += 3
    run_lengths = header_lengths(header[:FIRST_RUN])[1]
    table, width = _decoding_table(run_lengths)
    size, sent = FIRST_RUN, 0
    while sent < header[0] + header[1]:
        symbol = table[_peek(stream, bit, width)]
        extra = _peek(stream, bit + run_lengths[symbol], RUN_BITS[symbol])
        header[size] = extra << 5 | symbol
        bit += run_lengths[symbol] + RUN_BITS[symbol]
        size, sent = size + 1, sent + LEAST_RUNS[symbol] + extra
    return header[:size], bit


@kernel
def _write_header(out: Octets, bit: int, header: Integers, run_lengths: Integers) -> int:
    for place in range(3):
        bit = _put(out, bit, header[place] - _LEAST_COUNTS[place], _COUNT_BITS[place])
    for place in range(header[2]):
        bit = _put(out, bit, header[3 + place], 3)
    codes = canonical_codes(run_lengths)
    for run in header[FIRST_RUN:]:
        bit = _put(out, bit, codes[run & 31], run_lengths[run & 31])
        bit = _put(out, bit, run >> 5, RUN_BITS[run & 31])
    return bit


@kernel
def _read_tokens(
    stream: Octets, bit: int, lengths: Integers, tokens: Tokens
) -> tuple[int, int, int]:
    """Fill in a block's tokens; return their number, the bytes that they cover, and its end."""
    symbols, width = _decoding_table(lengths[:DISTANCES])
    distances, distance_width = _decoding_table(lengths[DISTANCES:])
    count = size = 0
    while True:
        symbol = symbols[_peek(stream, bit, width)]
        bit += lengths[symbol]
        if symbol == END_OF_BLOCK:
            return count, size, bit
        token = LITERAL
        if symbol > END_OF_BLOCK:
            token = BASES[symbol] + _peek(stream, bit, EXTRA_BITS[symbol]) << 16
            bit += EXTRA_BITS[symbol]
            symbol = DISTANCES + distances[_peek(stream, bit, distance_width)]
            token += BASES[symbol] + _peek(stream, bit + lengths[symbol], EXTRA_BITS[symbol])
            bit += lengths[symbol] + EXTRA_BITS[symbol]
        tokens[count] = token
        count, size = count + 1, size + (token >> 16)


@kernel
def _write_tokens(
    out: Octets, bit: int, lengths: Integers, content: Octets, at: int, tokens: Tokens
) -> int:
    codes = canonical_codes(lengths[:DISTANCES])
    distance_codes = canonical_codes(lengths[DISTANCES:])
    for token in tokens:
        length, distance = token >> 16, token & 0xFFFF
        symbol = LENGTH_SYMBOLS[length] if distance else signed(content[at])
        bit = _put(out, bit, codes[symbol], lengths[symbol])
        if distance:
            bit = _put(out, bit, length - BASES[symbol], EXTRA_BITS[symbol])
            symbol = distance_symbol(distance)
            bit = _put(out, bit, distance_codes[symbol - DISTANCES], lengths[symbol])
            bit = _put(out, bit, distance - BASES[symbol], EXTRA_BITS[symbol])
        at += length
    return _put(out, bit, codes[END_OF_BLOCK], lengths[END_OF_BLOCK])
