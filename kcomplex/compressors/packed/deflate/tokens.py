"""A block's tokens, as corrections to their prediction."""

from typing import NamedTuple

import numpy as np

from kcomplex.coding.arithmetic import Tape, code_uniform, decoding
from kcomplex.compressors.packed.adaptive import COUNT_CELLS, COUNT_STEPS, code_count, code_flag
from kcomplex.compressors.packed.deflate.huffman import LITERAL, Octets, Tokens
from kcomplex.compressors.packed.deflate.matching import (
    MAX_LENGTH,
    WINDOW,
    Chains,
    Matcher,
    common_length,
    earlier,
    pass_token,
    predict_token,
)
from kcomplex.data.aliases import Integers
from kcomplex.runtime.jit import inlined, lean_kernel, signed

_MOST_HOPS = 1024  # A source that lies further down its chain is stated by its distance.
_CLASSES = np.minimum(np.log2(np.maximum(np.arange(MAX_LENGTH + 1) - 1, 1)), 7).astype(np.int64)
_CLASSES[3:] += np.minimum(np.arange(MAX_LENGTH - 2), 2)  # 0 for a literal; 3, 4 and 5 apart.
_SITUATIONS = 2 * (int(_CLASSES.max()) + 1)
# Where the counts for each question begin.
_MISSED, _IS_LITERAL, _LONGER, _LONGEST = (16 * _SITUATIONS * each for each in range(4))
_CHANGE, _HOPS = (64 * _SITUATIONS + 2 * COUNT_CELLS * _SITUATIONS * each for each in range(2))
TOKEN_CELLS = _HOPS + 3 * COUNT_CELLS * _SITUATIONS
TOKEN_STEPS = 5 + 2 * COUNT_STEPS
AT, MISSES, _RECENT = range(3)


class TokenWalk(NamedTuple):
    """A way through some content, token by token."""

    content: Octets
    matcher: Matcher
    chains: Chains
    counts: Integers  # Empty if no corrections are coded: misses are then only counted.
    registers: Integers  # The place, the misses so far, and which of the last tokens were missed.


@lean_kernel
def code_tokens(tape: Tape, walk: TokenWalk, tokens: Tokens, most_misses: int) -> int:
    """Code tokens until they or the content end, or too many are missed; return their number.

    A decoder fills them in, and returns -1 for one that is impossible.
    """
    content, matcher, chains, counts, registers = walk
    for index in range(tokens.size):
        at = registers[AT]
        if at >= content.size or registers[MISSES] > most_misses:
            return index
        expected, found = predict_token(content, chains, matcher, at)
        token = expected if decoding(tape) else signed(tokens[index])
        if counts.size:
            situation = 2 * _CLASSES[found >> 16] + (expected != found)
            cell = _MISSED + 16 * situation + 2 * (registers[_RECENT] & 3)
            cell += 8 * (found & 0xFFFF > 1024)
            if code_flag(tape, counts, cell, signed(token != expected)):
                token = _code_miss(tape, walk, token, expected, found, situation)
                if token < 0:
                    return -1
        tokens[index] = token
        registers[MISSES] += token != expected
        registers[_RECENT] = (registers[_RECENT] << 1 | (token != expected)) & 3
        pass_token(chains, matcher, at, token >> 16)
        registers[AT] = at + (token >> 16)
    return tokens.size


@inlined
def _code_miss(
    tape: Tape, walk: TokenWalk, token: int, expected: int, found: int, situation: int
) -> int:
    counts, at = walk.counts, walk.registers[AT]
    if expected != LITERAL and code_flag(
        tape, counts, _IS_LITERAL + 2 * situation, signed(token == LITERAL)
    ):
        return LITERAL
    length, usual = token >> 16, max(found >> 16, 3)
    longer = code_flag(tape, counts, _LONGER + 2 * situation, signed(length > usual))
    cell = _CHANGE + COUNT_CELLS * (2 * situation + longer)
    if longer and code_flag(tape, counts, _LONGEST + 2 * situation, signed(length == MAX_LENGTH)):
        length = MAX_LENGTH
    else:
        change = code_count(tape, counts, cell, abs(length - usual) - longer)
        length = usual + change + 1 if longer else usual - change
    if not 3 <= length <= min(MAX_LENGTH, walk.content.size - at):
        return -1
    cell = _HOPS + COUNT_CELLS * (3 * situation + longer + (length >= usual))
    return length << 16 | _code_distance(tape, walk, cell, length, token & 0xFFFF)


@inlined
def _code_distance(tape: Tape, walk: TokenWalk, cell: int, length: int, distance: int) -> int:
    """Code a source by its rank among those in its chain that match; 0 if it is none of them."""
    content, at = walk.content, walk.registers[AT]
    wanted = code_count(tape, walk.counts, cell, signed(0)) if decoding(tape) else -1
    source, rank, reached = earlier(walk.chains, at), 0, False
    for _ in range(_MOST_HOPS if wanted else 0):
        if not 0 < source < at or at - source > WINDOW:
            break
        last_agrees = content[source + length - 1] == content[at + length - 1]
        if last_agrees and common_length(content, source, at, length) == length:
            rank += 1
            reached = rank == wanted if decoding(tape) else at - source == distance
            if reached:
                break
        source = earlier(walk.chains, source)
    if not decoding(tape):
        code_count(tape, walk.counts, cell, rank if reached else 0)
    if reached:
        return int(at - source)
    return 1 + code_uniform(tape, distance - 1, max(1, min(at, WINDOW)))
