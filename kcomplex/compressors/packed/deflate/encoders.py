"""The settings of well-known deflate encoders, and the search for those behind a stream."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kcomplex.coding.coder import Coder, require
from kcomplex.compressors.packed.adaptive import AdaptiveCoder
from kcomplex.compressors.packed.deflate.blocks import STORED, DeflateBlock
from kcomplex.compressors.packed.deflate.huffman import LITERAL, Octets
from kcomplex.compressors.packed.deflate.matching import (
    GREEDY,
    LAZY,
    MARGIN,
    MEDIUM,
    RUNS,
    WINDOW,
    Matcher,
    new_chains,
)
from kcomplex.compressors.packed.deflate.tokens import AT, MISSES, TokenWalk, code_tokens
from kcomplex.data.aliases import Integers
from kcomplex.runtime.progress import chunks

_TRIAL_TOKENS, _TRIAL_MISSES = 1 << 14, 48  # A trial with any miss ends at either.
NO_CORRECTIONS = np.zeros(0, np.int64)

# By level, the commonest first.
_ZLIB = [
    Matcher(LAZY, 8, 16, 128, 128),  # 6
    Matcher(LAZY, 32, 258, 258, 4096),  # 9
    Matcher(GREEDY, 4, 4, 8, 4, near=WINDOW),  # 1
    Matcher(LAZY, 8, 32, 128, 256),  # 7
    Matcher(LAZY, 32, 128, 258, 1024),  # 8
    Matcher(LAZY, 8, 16, 32, 32),  # 5
    Matcher(LAZY, 4, 4, 16, 16),  # 4
    Matcher(GREEDY, 4, 6, 32, 32, near=WINDOW),  # 3
    Matcher(GREEDY, 4, 5, 16, 8, near=WINDOW),  # 2
]
_ZLIB_NG = [
    each._replace(hash_bits=0, least=4)
    for each in (
        Matcher(MEDIUM, 8, 16, 128, 128),  # 6
        Matcher(MEDIUM, 8, 16, 32, 32),  # 5
        *_ZLIB[3:5],  # 7 and 8
        Matcher(GREEDY, 4, 192, 32, 24),  # 4
        Matcher(GREEDY, 4, 96, 16, 6),  # 3
        _ZLIB[2],  # 2
        Matcher(GREEDY, 4, 1, 258, 1),  # 1
    )
]
_OTHERS = [
    Matcher(LAZY, 32, 258, 258, 4096, near=WINDOW, skips=1),  # zlib-ng's 9, and optimal parsers.
    *(each._replace(hash_bits=0, least=4) for each in _ZLIB[:2]),  # Forks that hash four bytes.
    Matcher(GREEDY, 258, 258, 258, 1024, near=WINDOW),
    Matcher(RUNS, 258, 258, 258, 1),
    Matcher(GREEDY, 258, 258, 258, 0),  # Literals only.
]
_MATCHERS = [*_ZLIB, *_ZLIB_NG, *_OTHERS]
_HASH_BITS = (15, 16, 14, 13, 12, 11, 10, 9, 8)  # zlib's memory levels.
_REACHES = (*((WINDOW >> halvings) - MARGIN for halvings in range(7)), WINDOW)
_FILTERED_LEAST = 6


class DeflateEncoder(NamedTuple):
    """A row of the table of levels, with the settings that go beside it."""

    level: int = 0
    memory: int = 0
    window: int = 0
    filtered: int = 0
    fed_by_rows: int = 0

    def walk(self, content: Octets, row_bytes: int, counts: Integers) -> TokenWalk:
        """The start of a walk that predicts as this encoder would."""
        matcher = _MATCHERS[self.level]
        matcher = matcher._replace(
            hash_bits=matcher.hash_bits and _HASH_BITS[self.memory],
            reach=_REACHES[self.window],
            least=_FILTERED_LEAST if self.filtered else matcher.least,
            feed=row_bytes * self.fed_by_rows,
        )
        chains = new_chains(content.size, matcher)
        return TokenWalk(content, matcher, chains, counts, np.zeros(3, np.int64))


def code_encoder(coder: AdaptiveCoder, encoder: DeflateEncoder) -> DeflateEncoder:
    """Code the settings."""
    coded = [coder.count(*pair) for pair in zip(encoder._fields, encoder, strict=True)]
    limits = len(_MATCHERS), len(_HASH_BITS), len(_REACHES), 2, 2
    require(all(map(int.__lt__, coded, limits)), "a deflate encoder is unknown")
    return DeflateEncoder(*coded)


def find_encoder(
    content: Octets, blocks: list[DeflateBlock], row_bytes: int, last: DeflateEncoder
) -> tuple[DeflateEncoder, bool]:
    """The settings that predict furthest, and whether they are known to miss no token."""
    tape = Coder().tape(0)
    scores: dict[DeflateEncoder, tuple[float, bool]] = {}

    def flawless(encoder: DeflateEncoder) -> bool:
        if encoder not in scores:
            walk = encoder.walk(content, row_bytes, NO_CORRECTIONS)
            done = 0
            for block in blocks:
                walk.registers[AT] += block.size_bytes * (block.kind == STORED)
                for part in chunks(block.tokens.size, 4096):
                    if done < _TRIAL_TOKENS or not walk.registers[MISSES]:
                        done += code_tokens(tape, walk, block.tokens[part], _TRIAL_MISSES)
            at, misses = walk.registers[[AT, MISSES]].tolist()
            scores[encoder] = misses / (at + 1), misses == 0
        return scores[encoder][1]

    def best() -> DeflateEncoder:
        return min(scores, key=scores.__getitem__)

    if flawless(last):
        return last, True
    for vary in _variations(content.size, blocks, row_bytes):
        if any(map(flawless, vary(best()))):
            break
    return best(), flawless(best())


def _variations(
    size_bytes: int, blocks: list[DeflateBlock], row_bytes: int
) -> list[Callable[[DeflateEncoder], list[DeflateEncoder]]]:
    """The steps of a search by coordinates. The tokens' extremes tell some settings outright."""
    tokens = [block.tokens[block.tokens != LITERAL] for block in blocks]
    shortest = min((int(each.min()) >> 16 for each in tokens if each.size), default=0)
    furthest = max((int((each & 0xFFFF).max()) for each in tokens if each.size), default=0)
    window = min((reach, index) for index, reach in enumerate(_REACHES) if reach >= furthest)[1]
    window = window if size_bytes > _REACHES[window] else 0
    levels = [
        DeflateEncoder(
            level,
            window=window,
            filtered=int(shortest >= _FILTERED_LEAST and matcher.parsing == LAZY),
            fed_by_rows=int(row_bytes > 0 and matcher.parsing == MEDIUM),
        )
        for level, matcher in enumerate(_MATCHERS)
        if (matcher.least <= shortest or not shortest)
        and (furthest <= 1 or matcher.chain > (matcher.parsing == RUNS))
    ]
    levels.sort(key=lambda each: furthest <= 1 and _MATCHERS[each.level].chain > 1)
    return [
        lambda best: levels[:2],
        lambda best: [best._replace(memory=1)],
        lambda best: levels,
        lambda best: [
            best._replace(memory=1),
            best._replace(window=0),
            best._replace(filtered=0),
            best._replace(fed_by_rows=0),
        ],
        lambda best: [best._replace(memory=each) for each in range(len(_HASH_BITS))],
    ]
