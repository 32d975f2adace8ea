"""The token that an encoder would choose next: LZ77 over hash chains, as zlib and zlib-ng do it.

The prediction follows the true tokens, so one wrong guess does not spoil those after it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.compressors.packed.deflate.huffman import LITERAL, Octets
from kcomplex.data.aliases import Integers
from kcomplex.runtime.jit import inlined, lean_kernel, signed, unsigned

# Ways to parse. LAZY gives a match up for a longer one a byte later. MEDIUM gives it up if the
# match after it can be stretched back over it. RUNS knows only the distance 1.
GREEDY, LAZY, MEDIUM, RUNS = range(4)
WINDOW, MAX_LENGTH = 1 << 15, 258
MARGIN = MAX_LENGTH + 4  # What zlib keeps in hand, and so takes off its window.
_RING = 2 * WINDOW - 1
_KNUTH = 2654435761
# Registers: how far the chains reach, a match found ahead and its place, how much of the content
# the encoder has been handed, and where its buffer begins.
_LINKED, _AHEAD, _AHEAD_AT, _FED, _BUFFER = range(5)


class Matcher(NamedTuple):
    """An encoder's settings. The four after `parsing` have zlib's meanings."""

    parsing: int
    good: int
    lazy: int
    nice: int
    chain: int
    hash_bits: int = 15  # Of zlib's hash of three bytes; 0 for zlib-ng's hash of four.
    least: int = 3  # The shortest match.
    near: int = 4096  # How far back a match of three bytes may lie.
    reach: int = WINDOW - MARGIN
    skips: int = 0  # Whether it changes to sparser chains, as zlib-ng does at level 9.
    feed: int = 0  # The bytes that it was handed at a time, if not all.


class Chains(NamedTuple):
    """Earlier places by their hash. As in zlib, 0 ends a chain."""

    heads: NDArray[np.int32]
    links: NDArray[np.int32]
    registers: Integers


def new_chains(size_bytes: int, matcher: Matcher) -> Chains:
    """Empty chains for content of this size."""
    heads = np.zeros(1 << (matcher.hash_bits or 16), np.int32)
    return Chains(heads, np.zeros(min(size_bytes, _RING + 1), np.int32), np.zeros(5, np.int64))


@inlined
def earlier(chains: Chains, at: int) -> int:
    """The place before `at` in its chain."""
    return signed(chains.links[unsigned(at & _RING)])


@inlined
def common_length(content: Octets, source: int, at: int, most: int) -> int:
    """How many bytes agree at two places."""
    length = 0
    while length < most and content[unsigned(source + length)] == content[unsigned(at + length)]:
        length += 1
    return length


@inlined
def _key(content: Octets, bits: int, at: int) -> int:
    first, second, third = signed(content[at]), signed(content[at + 1]), signed(content[at + 2])
    if bits:
        shift = (bits + 2) // 3
        return unsigned((first << 2 * shift ^ second << shift ^ third) & (1 << bits) - 1)
    word = first | second << 8 | third << 16 | signed(content[at + 3]) << 24
    return unsigned(signed(unsigned(word) * unsigned(_KNUTH)) >> 16 & 0xFFFF)


@inlined
def _insert(content: Octets, chains: Chains, bits: int, at: int) -> bool:
    """Put a place at the head of its chain, unless it is there already."""
    if at + (2 if bits else 3) >= content.size:
        return False
    key = _key(content, bits, at)
    if chains.heads[key] == at:
        return False
    chains.links[unsigned(at & _RING)], chains.heads[key] = chains.heads[key], at
    return True


@lean_kernel
def _link(content: Octets, chains: Chains, bits: int, stop: int) -> None:
    for at in range(chains.registers[_LINKED], stop):
        _insert(content, chains, bits, at)
    chains.registers[_LINKED] = max(chains.registers[_LINKED], stop)


@lean_kernel
def _search(content: Octets, chains: Chains, matcher: Matcher, at: int, beaten: int) -> int:
    """The match at `at` that the encoder would find, if it is longer than `beaten`."""
    most, best, token = min(MAX_LENGTH, content.size - at), beaten, LITERAL
    if most <= beaten:
        return token
    _link(content, chains, matcher.hash_bits, at + 1)
    if matcher.parsing == RUNS:
        best = common_length(content, at - 1, at, most) if at else 0
        return best << 16 | 1 if best >= 3 else token
    # The chain that is followed is that of the bytes `offset` into the match.
    link, offset, reach = earlier(chains, at), 0, matcher.reach
    for inside in range(1, beaten - 1 if matcher.skips else 0):
        head = signed(chains.heads[_key(content, matcher.hash_bits, at + inside)])
        if head < link:
            link, offset = head, inside
    for _ in range(matcher.chain >> 2 if beaten >= matcher.good else matcher.chain):
        source = link - offset
        if source <= 0 or link >= at or at - source > reach:
            break
        link, reach = earlier(chains, link), matcher.reach - 1
        if (
            content[unsigned(source + best)] != content[unsigned(at + best)]
            or content[unsigned(source + best - 1)] != content[unsigned(at + best - 1)]
        ):
            continue
        length = common_length(content, source, at, most)
        if length > best:
            best, token = length, length << 16 | at - source
            if length >= min(matcher.nice, most):
                break
            if matcher.skips and length > 3 and source + length < at:
                link, offset = _sparsest(chains, source, length)
    short = best < matcher.least or (best == 3 and token & 0xFFFF > matcher.near)
    return LITERAL if short else token


@inlined
def _sparsest(chains: Chains, source: int, length: int) -> tuple[int, int]:
    """A longer match lies in the chain of each part of this one: take the furthest link."""
    link, offset = source, 0
    for inside in range(length - 2):
        if earlier(chains, source + inside) < link:
            link, offset = earlier(chains, source + inside), inside
    return link, offset


@inlined
def predict_token(content: Octets, chains: Chains, matcher: Matcher, at: int) -> tuple[int, int]:
    """The token expected at `at`, and the match found there, even if it is given up."""
    registers = chains.registers
    found = registers[_AHEAD] if registers[_AHEAD_AT] == at else 0
    if matcher.parsing == MEDIUM and registers[_FED] - at < MARGIN:
        found = _feed(content, chains, matcher, at)
    if not found:
        found = _search(content, chains, matcher, at, signed(2))
    length = found >> 16
    if matcher.parsing == LAZY and 1 < length < matcher.lazy:
        registers[_AHEAD] = _search(content, chains, matcher, at + 1, length)
        registers[_AHEAD_AT] = at + 1 if registers[_AHEAD] != LITERAL else -1
        return (found if registers[_AHEAD] == LITERAL else LITERAL), found
    if matcher.parsing == MEDIUM and registers[_FED] - at > MARGIN:
        return _look_past(content, chains, matcher, at, found), found
    return found, found


@inlined
def pass_token(chains: Chains, matcher: Matcher, at: int, length: int) -> None:
    """Leave the inside of a long match out of the chains, if the encoder does."""
    if (matcher.parsing == GREEDY and length > matcher.lazy) or (
        matcher.parsing == MEDIUM and length > 16 * matcher.lazy
    ):
        resumed = at + length - (matcher.hash_bits == 0 and matcher.lazy > 1)
        chains.registers[_LINKED] = max(chains.registers[_LINKED], resumed)


@inlined
def _feed(content: Octets, chains: Chains, matcher: Matcher, at: int) -> int:
    """zlib-ng takes more input, forgets what it found ahead, and inserts two places once more.

    Returns LITERAL if the search would now meet only itself, and else 0.
    """
    registers, feed, bits = chains.registers, matcher.feed, matcher.hash_bits
    if at - registers[_BUFFER] >= 2 * WINDOW - MARGIN:
        registers[_BUFFER] = (at + MARGIN) // WINDOW * WINDOW - WINDOW
    wanted = (at + MARGIN + feed - 1) // feed * feed if feed else content.size
    _link(content, chains, bits, at)
    if at and registers[_FED] < content.size:
        _insert(content, chains, bits, at - 1)
    registers[_FED] = min(wanted, registers[_BUFFER] + 2 * WINDOW, content.size)
    return LITERAL if at < registers[_LINKED] and not _insert(content, chains, bits, at) else 0


@inlined
def _look_past(content: Octets, chains: Chains, matcher: Matcher, at: int, found: int) -> int:
    registers, length = chains.registers, found >> 16
    pass_token(chains, matcher, at, length)
    if at + length - registers[_BUFFER] >= 2 * WINDOW - MARGIN:
        return found
    after = _search(content, chains, matcher, at + length, signed(2))
    registers[_AHEAD], registers[_AHEAD_AT] = after, at + length
    if length == 1 or after == LITERAL:
        return found
    source, stretch = at + length - (after & 0xFFFF), 0
    while stretch < min(length, 256 - (after >> 16), source - registers[_BUFFER] - 1):
        if content[source - stretch - 1] != content[at + length - stretch - 1]:
            break
        stretch += 1
    if stretch < length - 1:
        return found
    registers[_AHEAD], registers[_AHEAD_AT] = after + (stretch << 16), at + length - stretch
    return LITERAL if stretch < length else int(registers[_AHEAD])
