"""Features that only the large mixer has the time for."""

import numpy as np
from numpy.typing import NDArray

from kcomplex.compressors.mixing.features import (
    BLANK,
    CAPITAL,
    DIGIT,
    KINDS,
    NEWLINE,
    STOP,
    F,
    Memory,
    follow,
)
from kcomplex.numerics.hash_table import hashed
from kcomplex.runtime.jit import inlined, signed

_STEM_LETTERS = 5
_SHORT_WORD = 4  # Words of no more letters mostly carry the grammar, and longer ones the topic.
_CLASSES = KINDS.copy()
_CLASSES[list(b"aeiouy")] = 8
_CLASSES[list(b",;:")] = 9
_CLASSES[list(b"([{<")] = 10
_CLASSES[list(b")]}>")] = 11
_CLASSES[list(b"\"'`")] = 12
_CLASSES[list(b"=+-*/&|")] = 13
_CLASSES[0], _CLASSES[128:] = 14, 15


@inlined
def note_extras(memory: Memory, byte: int) -> None:
    """Update the extra features, after those of words and lines."""
    f = memory.features
    _note_sentence(f, byte)
    _note_program(f, byte)
    f[F.CLASSES8] = f[F.CLASSES8] << 4 | _CLASSES[byte]
    f[F.CLASSES2], f[F.CLASSES4] = f[F.CLASSES8] & 255, f[F.CLASSES8] & 0xFFFF
    older = signed(f[F.BYTES5TO8])
    f[F.BYTE5], f[F.BYTE6], f[F.BYTE8] = older & 255, older >> 8 & 255, older >> 24
    f[F.HIGH1], f[F.HIGH2] = byte >> 3, f[F.ORDER2] & 0xF0F0
    f[F.OPCODES] = f[F.ORDER4] & 0xF8F8F8F8
    hit = byte == f[F.NEXT2]
    f[F.HITS] = (f[F.HITS] << 1 | hit) & 255
    f[F.PHRASE] = hashed(signed(f[F.PHRASE]) if hit else 0, byte)
    f[F.NEXT2], f[F.NEXT3] = f[F.AFTER2] & 255, f[F.AFTER3] & 255
    f[F.AFTER6] = follow(memory, signed(4), byte, signed(f[F.ORDER6]))
    pair = hashed(f[F.WORD1], signed(f[F.WORD]))
    f[F.AFTER_PAIR] = follow(memory, signed(5), byte, pair)
    f[F.AFTER_GAP] = follow(memory, signed(6), byte, signed(f[F.ORDER3] >> 8))
    f[F.AFTER_OPCODES] = follow(memory, signed(7), byte, signed(f[F.OPCODES]))


@inlined
def _note_sentence(f: NDArray[np.uint32], byte: int) -> None:
    kind = KINDS[byte]
    if kind <= CAPITAL:
        f[F.ENDING] = (f[F.ENDING] << 8 | byte | 32) & 0xFFFF
        f[F.LETTERS] += 1
        if f[F.LETTERS] <= _STEM_LETTERS:
            f[F.STEM] = f[F.WORD]
        if f[F.LETTERS] == 1:
            f[F.CASES] = (f[F.CASES] << 1 | kind) & 7
    elif f[F.LETTERS]:
        short = f[F.LETTERS] <= _SHORT_WORD
        f[F.TAG3], f[F.TAG2] = f[F.TAG2], f[F.TAG1]
        f[F.TAG1] = f[F.WORD1] if short else hashed(f[F.ENDING], signed(0))
        if short:
            f[F.SHORT_WORD] = f[F.WORD1]
        else:
            f[F.TOPIC2], f[F.TOPIC1] = f[F.TOPIC1], f[F.STEM]
        if f[F.CASES] & 1:
            f[F.NAME] = f[F.WORD1]
        if f[F.WORD_COUNT] == 0:
            f[F.SUBJECT] = f[F.WORD1]
        f[F.WORD_COUNT] = min(f[F.WORD_COUNT] + 1, 12)
        f[F.STEM1], f[F.LETTERS], f[F.ENDING] = f[F.STEM], 0, 0
    if kind == STOP:
        f[F.WORD_COUNT] = 0


@inlined
def _note_program(f: NDArray[np.uint32], byte: int) -> None:
    kind = KINDS[byte]
    if kind == DIGIT:
        f[F.NUMBER] = hashed(f[F.NUMBER], byte)
    elif f[F.NUMBER]:
        f[F.NUMBER1], f[F.NUMBER] = f[F.NUMBER], 0
    if not BLANK <= kind <= NEWLINE:
        f[F.CHUNK] = hashed(f[F.CHUNK], byte)
        if kind >= STOP:
            f[F.MARKS] = (f[F.MARKS] << 8 | byte) & 0xFFFFFF
    elif f[F.CHUNK]:
        f[F.CHUNK2], f[F.CHUNK1], f[F.CHUNK] = f[F.CHUNK1], f[F.CHUNK], 0
    if byte == 10:
        f[F.OPENERS] = (f[F.OPENERS] << 8 | f[F.LAST_OPENER]) & 0xFFFF
    f[F.PREFIX] = 0 if byte == 10 else hashed(f[F.PREFIX], byte)
    f[F.LAST_OPENER] = f[F.OPENER]
