"""The code for a stream's blocks, given its content.

    code = encoder exact block+
    block = kind extent [corrections] [header] last-flag

The idea of predicting an encoder and coding where it differs is that of Dirk Steinke's preflate.
"""

from collections.abc import Iterator

import numpy as np

from kcomplex.coding.coder import require
from kcomplex.compressors.packed.adaptive import AdaptiveCoder
from kcomplex.compressors.packed.deflate.blocks import DYNAMIC, NO_HEADER, STORED, DeflateBlock
from kcomplex.compressors.packed.deflate.encoders import (
    NO_CORRECTIONS,
    DeflateEncoder,
    code_encoder,
    find_encoder,
)
from kcomplex.compressors.packed.deflate.headers import code_header
from kcomplex.compressors.packed.deflate.huffman import Tokens, usual_lengths
from kcomplex.compressors.packed.deflate.tokens import (
    AT,
    TOKEN_CELLS,
    TOKEN_STEPS,
    TokenWalk,
    code_tokens,
)
from kcomplex.runtime.progress import chunks

_CHUNK_TOKENS = 1 << 13


def code_blocks(
    coder: AdaptiveCoder, content: bytes, blocks: list[DeflateBlock], row_bytes: int
) -> Iterator[DeflateBlock]:
    """Code the blocks, and give each in turn. `row_bytes` may be what the encoder was fed by."""
    values, decoding = np.frombuffer(content, np.uint8), coder.coder.decoding
    last = coder.counts("last encoder", len(DeflateEncoder._fields))
    encoder, exact = DeflateEncoder(*last.tolist()), False
    if not decoding:
        encoder, exact = find_encoder(values, blocks, row_bytes, encoder)
    last[:] = encoder = code_encoder(coder, encoder)
    exact = not coder.count("corrected", not exact)
    counts = NO_CORRECTIONS if exact else coder.counts("tokens", TOKEN_CELLS)
    walk = encoder.walk(values, row_bytes, counts) if decoding or not exact else None
    start, index, more = 0, 0, True
    while more:
        kind, size, tokens, header = DeflateBlock(0, 0) if decoding else blocks[index]
        left = values.size - start
        kind = DYNAMIC - coder.count(("block", min(left.bit_length() // 4, 2)), DYNAMIC - kind)
        require(kind >= 0, "a block has no kind")
        extent = left
        if coder.count(("partial", index > 0), size < left):
            extent = coder.number(("extent", kind == STORED), tokens.size or size)
        if kind == STORED:
            size = extent
            require(size <= min(left, 0xFFFF), "a stored block is too long")
        elif walk:
            walk.registers[AT] = start
            tokens = _code_tokens(coder, walk, tokens, min(extent, left))
            size = int(walk.registers[AT]) - start
        if kind == DYNAMIC:
            header = code_header(coder, header, usual_lengths(values, start, tokens))
        yield DeflateBlock(kind, size, tokens, header if kind == DYNAMIC else NO_HEADER)
        start, index = start + size, index + 1
        more = start < values.size or bool(coder.count("empty block", index < len(blocks)))


def _code_tokens(coder: AdaptiveCoder, walk: TokenWalk, tokens: Tokens, most: int) -> Tokens:
    """Code `most` tokens, or those up to the end of the content."""
    if coder.coder.decoding:
        tokens = np.empty(most, np.int32)
    for part in chunks(tokens.size, _CHUNK_TOKENS):
        tape = coder.coder.tape(TOKEN_STEPS * tokens[part].size)
        count = code_tokens(tape, walk, tokens[part], walk.content.size)
        require(count >= 0, "a match is impossible")
        if count < tokens[part].size:
            return tokens[: part.start + count]
    return tokens
