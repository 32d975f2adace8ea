"""What the mixer knows about the bytes so far. Layouts combine these features into contexts."""

from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.numerics.hash_table import hashed
from kcomplex.runtime.jit import inlined, signed


class F(IntEnum):
    """Places in the array of features. Those marked small are below 256, and can pick weights."""

    NONE = 0
    # The last bytes.
    BYTE1 = auto()  # small, like the next three
    BYTE2 = auto()
    BYTE3 = auto()
    BYTE4 = auto()
    ORDER2 = auto()
    ORDER3 = auto()
    ORDER4 = auto()
    ORDER5 = auto()
    ORDER6 = auto()
    BYTES5TO8 = auto()
    BYTES9TO12 = auto()
    BYTES13TO16 = auto()
    COARSE = auto()  # The upper halves of the last three bytes.
    NEXT1 = auto()  # small: the byte that last followed the last byte,
    AFTER1 = auto()  # the two that did,
    AFTER2 = auto()  # and the two that followed the last two bytes, or three.
    AFTER3 = auto()
    KINDS = auto()  # small: the kinds of the last bytes, a run counting once.
    SHAPE = auto()  # The same, further back.
    # Repeats, filled in by `matches`.
    LONG_BYTE = auto()  # small, like the next three
    LONG_TRUST = auto()
    SHORT_BYTE = auto()
    SHORT_TRUST = auto()
    # Words and lines.
    WORD = auto()  # Letters since the last other byte, in one case.
    WORD1 = auto()
    WORD2 = auto()
    WORD3 = auto()
    WORD_LENGTH = auto()  # small
    AFTER_WORD = auto()  # The two bytes that last followed WORD.
    GAP = auto()  # The bytes between WORD1 and WORD.
    FLOW = auto()  # The last four bytes, with any run of white space as one space.
    MARK = auto()  # small: the last punctuation.
    BRACKET = auto()  # small: the innermost open bracket or quote.
    BRACKETS = auto()
    COLUMN = auto()  # small
    OPENER = auto()  # small: the line's first byte that is not blank.
    FIRST_WORD = auto()
    INDENT = auto()  # small: of the last line that has one.
    ABOVE = auto()  # small: the byte in this column of the line above.
    LINE = auto()
    LINE_START = auto()
    # Fields of tables, logs and JSON.
    TOKEN = auto()  # The bytes since the last separator.
    TOKEN1 = auto()
    TOKEN2 = auto()
    FIELD = auto()  # small: separators since the line began.
    FIELD_BYTE = auto()  # small: what this field held here in the line above,
    FIELD_AHEAD = auto()  # the bytes after that,
    FIELD_DRIFT = auto()  # small: and how the last bytes differed from theirs.
    FIELD_AT = auto()
    SEASON_BYTE = auto()  # The same four for the line one period of lines above.
    SEASON_AHEAD = auto()
    SEASON_DRIFT = auto()
    SEASON_AT = auto()
    LABEL_BYTE = auto()  # The same four for the last field that had this LABEL.
    LABEL_AHEAD = auto()
    LABEL_DRIFT = auto()
    LABEL_AT = auto()
    LABEL = auto()  # The last word, and the separators since.
    GUESS = auto()  # small: the next byte, if the number changes as it did a period ago.
    GUESS_DRIFT = auto()
    GUESS_REST = auto()
    ROW = auto()
    # Records of a fixed length.
    PHASE = auto()
    POSITION4 = auto()  # small
    UP1 = auto()  # small, like the next five
    UP2 = auto()
    UP3 = auto()
    UP_LEFT = auto()
    UP_RIGHT = auto()
    TREND = auto()
    PLANE = auto()
    CHANGES = auto()  # small: which of the last bytes differ from the record above.
    # Only for the large mixer, filled in by `extras`. Of sentences:
    LETTERS = auto()  # small: of this word,
    STEM = auto()  # its first five,
    ENDING = auto()  # and its last two.
    STEM1 = auto()
    TAG1 = auto()  # In place of a part of speech: a short word, or the ending of a long one.
    TAG2 = auto()
    TAG3 = auto()
    SHORT_WORD = auto()  # The last short word,
    TOPIC1 = auto()  # and the stems of the last two long ones.
    TOPIC2 = auto()
    CASES = auto()  # small: which of the last words began with a capital,
    NAME = auto()  # and the last that did.
    SUBJECT = auto()  # The sentence's first word,
    WORD_COUNT = auto()  # small: and how many it has had.
    # Of program text:
    NUMBER = auto()
    NUMBER1 = auto()
    CHUNK = auto()  # The bytes since the last white space.
    CHUNK1 = auto()
    CHUNK2 = auto()
    MARKS = auto()  # The last three marks of punctuation.
    PREFIX = auto()  # The line so far.
    LAST_OPENER = auto()
    OPENERS = auto()  # Of the two lines above.
    # Of any bytes:
    CLASSES2 = auto()  # small: the classes of the last two, such as vowel or bracket.
    CLASSES4 = auto()
    CLASSES8 = auto()
    BYTE5 = auto()
    BYTE6 = auto()
    BYTE8 = auto()
    HIGH1 = auto()  # small: the last byte's upper bits, where most processors keep the opcode.
    HIGH2 = auto()
    OPCODES = auto()  # Those of the last four.
    NEXT2 = auto()  # small, like the next: the later byte of AFTER2, and of AFTER3.
    NEXT3 = auto()
    HITS = auto()  # small: which of the last bytes NEXT2 foresaw,
    PHRASE = auto()  # and the bytes since it failed, as it does where an instruction starts.
    AFTER6 = auto()  # The two bytes that last followed ORDER6,
    AFTER_PAIR = auto()  # the last two words,
    AFTER_GAP = auto()  # the two bytes before the last,
    AFTER_OPCODES = auto()  # and OPCODES.


COUNT = len(F)
LETTER, CAPITAL, DIGIT, BLANK, NEWLINE, STOP, OTHER, CONTROL = range(8)


def _kind(byte: int) -> int:
    if byte >= 128:
        return LETTER
    letter = chr(byte)
    tests = [letter.islower(), letter.isupper(), letter.isdigit()]
    tests += [letter in " \t", letter in "\r\n", letter in ".!?", letter.isprintable(), True]
    return tests.index(True)


KINDS = np.array([_kind(byte) for byte in range(256)], np.uint8)
_CLOSERS = np.zeros(256, np.uint8)
_CLOSERS[list(b'([{<"')] = list(b')]}>"')


class Memory(NamedTuple):
    """The features, and the tables behind them."""

    features: NDArray[np.uint32]
    followers: NDArray[np.uint16]  # By hashed context, the last two bytes that followed it.
    cursors: NDArray[np.int64]  # The entries of `followers` that await the next byte.


def new_memory(size_bytes: int, *, large: bool) -> Memory:
    """Empty tables for data of this size."""
    most_bits, per_byte = (22, 32) if large else (18, 8)
    followers = np.zeros(1 << min(most_bits, (per_byte * size_bytes).bit_length()), np.uint16)
    return Memory(np.zeros(COUNT, np.uint32), followers, np.zeros(8, np.int64))


@inlined
def note_byte(memory: Memory, byte: int) -> None:
    """Update the features that every layout uses."""
    f = memory.features
    older = signed(f[F.ORDER4])
    recent = (older << 8 | byte) & 0xFFFFFFFF
    f[F.BYTES13TO16] = f[F.BYTES13TO16] << 8 | f[F.BYTES9TO12] >> 24
    f[F.BYTES9TO12] = f[F.BYTES9TO12] << 8 | f[F.BYTES5TO8] >> 24
    f[F.BYTES5TO8] = f[F.BYTES5TO8] << 8 | older >> 24
    f[F.BYTE1], f[F.BYTE2] = byte, older & 255
    f[F.BYTE3], f[F.BYTE4] = older >> 8 & 255, recent >> 24
    f[F.ORDER2], f[F.ORDER3], f[F.ORDER4] = recent & 0xFFFF, recent & 0xFFFFFF, recent
    f[F.ORDER6] = hashed(f[F.ORDER5], byte)
    f[F.ORDER5] = hashed(hashed(older, signed(0)), byte)
    f[F.COARSE] = recent & 0xF0F0F0
    f[F.AFTER1] = follow(memory, signed(0), byte, byte)
    f[F.NEXT1] = f[F.AFTER1] & 255
    f[F.AFTER2] = follow(memory, signed(1), byte, recent & 0xFFFF)
    f[F.AFTER3] = follow(memory, signed(2), byte, recent & 0xFFFFFF)
    kind, shape = signed(KINDS[byte]), signed(f[F.SHAPE])
    shape = shape if kind == shape & 7 else (shape << 3 | kind) & 0x3FFFF
    f[F.SHAPE], f[F.KINDS] = shape, shape & 255


@inlined
def follow(memory: Memory, cursor: int, byte: int, context: int) -> int:
    """Record `byte` under the cursor's last context, and look up what followed the new one."""
    followers = memory.followers
    last = memory.cursors[cursor]
    followers[last] = followers[last] << 8 | byte
    memory.cursors[cursor] = hashed(context, cursor << 28) & (followers.size - 1)
    return signed(followers[memory.cursors[cursor]])


@inlined
def note_words(memory: Memory, byte: int) -> None:
    """Update the features of words, punctuation and brackets."""
    f = memory.features
    kind = KINDS[byte]
    if kind <= CAPITAL:
        f[F.WORD] = hashed(f[F.WORD], byte | 32 if byte < 128 else byte)
        f[F.WORD_LENGTH] = min(f[F.WORD_LENGTH] + 1, 15)
    else:
        if f[F.WORD]:
            f[F.WORD3], f[F.WORD2], f[F.WORD1] = f[F.WORD2], f[F.WORD1], f[F.WORD]
            if f[F.FIRST_WORD] == 0:
                f[F.FIRST_WORD] = f[F.WORD]
            f[F.WORD], f[F.WORD_LENGTH], f[F.GAP] = 0, 0, 0
        f[F.GAP] = (f[F.GAP] << 8 | byte) & 0xFFFFFF
        if kind >= STOP:
            f[F.MARK] = byte
            if byte == _CLOSERS[f[F.BRACKET]]:
                f[F.BRACKETS] >>= 8
            elif _CLOSERS[byte]:
                f[F.BRACKETS] = f[F.BRACKETS] << 8 | byte
            f[F.BRACKET] = f[F.BRACKETS] & 255
    plain = 32 if BLANK <= kind <= NEWLINE else byte
    if plain != 32 or f[F.FLOW] & 255 != 32:
        f[F.FLOW] = f[F.FLOW] << 8 | plain
    context = signed(f[F.WORD] if f[F.WORD] else f[F.WORD1] ^ f[F.GAP])
    f[F.AFTER_WORD] = follow(memory, signed(3), byte, context)


@inlined
def note_line(memory: Memory, history: NDArray[np.uint8], position: int) -> None:
    """Update the features of the line that `position` is in."""
    f = memory.features
    byte = history[position - 1]
    if byte == 10:
        f[F.LINE], f[F.LINE_START] = f[F.LINE_START], position
        f[F.OPENER], f[F.FIRST_WORD] = 0, 0
    elif f[F.OPENER] == 0 and byte > 32:
        f[F.OPENER], f[F.INDENT] = byte, f[F.COLUMN]
    column = position - signed(f[F.LINE_START])
    above = signed(f[F.LINE]) + column
    f[F.COLUMN] = min(column, 255)
    f[F.ABOVE] = history[above] if above < f[F.LINE_START] else 0


@inlined
def note_record(memory: Memory, history: NDArray[np.uint8], position: int, stride: int) -> None:
    """Update the features of records that are `stride` >= 2 bytes long."""
    f = memory.features
    phase = f[F.PHASE] + 1
    f[F.PHASE], f[F.POSITION4] = phase if phase < stride else 0, position & 3
    f[F.CHANGES] = (f[F.CHANGES] << 1 | (f[F.BYTE1] != f[F.UP1])) & 255
    f[F.UP_LEFT] = f[F.UP1]
    f[F.UP1] = history[max(position - stride, 0)]
    f[F.UP2] = history[max(position - 2 * stride, 0)]
    f[F.UP3] = history[max(position - 3 * stride, 0)]
    f[F.UP_RIGHT] = history[max(position - stride + 1, 0)]
    f[F.TREND] = (2 * signed(f[F.UP1]) - signed(f[F.UP2])) & 255
    f[F.PLANE] = (signed(f[F.UP1] + f[F.BYTE1]) - signed(f[F.UP_LEFT])) & 255
