"""A dynamic block's header, as corrections to the one that zlib would write."""

import numpy as np

from kcomplex.coding.coder import require
from kcomplex.compressors.packed.adaptive import AdaptiveCoder
from kcomplex.compressors.packed.deflate.huffman import (
    DISTANCES,
    FIRST_RUN,
    LEAST_RUNS,
    MAX_BITS,
    REPEAT,
    RUN_BITS,
    SENDING_ORDER,
    SYMBOLS,
    code_lengths,
    header_lengths,
    usual_header,
)
from kcomplex.data.aliases import Integers


def code_header(coder: AdaptiveCoder, header: Integers, usual: Integers) -> Integers:
    """Code a header, given the code lengths that zlib would choose for its block."""
    expected = usual_header(usual)
    if not coder.count("header", not np.array_equal(header, expected)):
        return expected
    header = expected if coder.coder.decoding else header
    lengths = _code_lengths(coder, "length", header_lengths(header)[0], usual, MAX_BITS)
    expected = usual_header(lengths)
    if not coder.count("runs", not np.array_equal(header, expected)):
        return expected
    first, second = (coder.difference("sent", header[half], expected[half]) for half in (0, 1))
    require(
        257 <= first <= DISTANCES and 1 <= second <= SYMBOLS - DISTANCES, "a header is too long"
    )
    sent = [*lengths[:first].tolist(), *lengths[DISTANCES:][:second].tolist()]
    runs = np.array(_code_runs(coder, sent, header[FIRST_RUN:].tolist()))
    usual = code_lengths(np.bincount(runs & 31, minlength=len(RUN_BITS)), 7)[SENDING_ORDER]
    run_lengths = _code_lengths(coder, "run length", header[3:FIRST_RUN], usual, 7)
    used = len(np.trim_zeros(run_lengths, "b"))
    third = coder.difference("run lengths sent", header[2], used)
    require(4 <= third <= len(RUN_BITS), "a header is too long")
    return np.concatenate([[first, second, third], run_lengths, runs])


def _code_lengths(
    coder: AdaptiveCoder, key: str, lengths: Integers, usual: Integers, most_bits: int
) -> Integers:
    if not coder.count(key, not np.array_equal(lengths, usual)):
        return usual
    coded, longest = [0], usual.max()
    for length, expected in zip(lengths.tolist(), usual.tolist(), strict=True):
        if expected:
            coded.append(coder.difference((key, min(longest - expected, 3)), length, expected))
        elif coder.count((key, "unused", coded[-1] > 0), length > 0):
            coded.append(coder.difference((key, "given"), length, coded[-1] or longest))
        else:
            coded.append(0)
    require(min(coded) >= 0 and max(coded) <= most_bits, "a code length is out of range")
    return np.array(coded[1:])


def _code_runs(coder: AdaptiveCoder, sent: list[int], runs: list[int]) -> list[int]:
    """Code how the lengths are spelt, wherever there is a choice."""
    coded: list[int] = []
    at = 0
    while at < len(sent):
        length, stop = sent[at], at
        while stop < len(sent) and sent[stop] == length:
            stop += 1
        repeats = at > 0 and sent[at - 1] == length
        run = 0 if coder.coder.decoding else runs[len(coded)]
        way = 0
        if stop - at >= 3 and (repeats or not length):
            key = "run", length > 0, stop - at > 10
            way = coder.count(key, max(0, (run & 31) - REPEAT + 1))
        require(way <= 3, "a run has no symbol")
        symbol, extra = REPEAT + way - 1 if way else length, 0
        if way:
            most = min(stop - at - LEAST_RUNS[symbol], (1 << RUN_BITS[symbol]) - 1)
            extra = most - coder.count(("run", way), most - (run >> 5))
            require(extra >= 0, "a run is too short")
        coded.append(extra << 5 | symbol)
        at += LEAST_RUNS[symbol] + extra
    return coded
