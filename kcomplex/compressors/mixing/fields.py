"""Features of text in fields: CSV, logs and JSON.

Three pointers read along in earlier fields that should resemble the current one. For numbers there
is also a guess: the value above, changed as it was one period of lines ago.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.compressors.mixing.features import F
from kcomplex.numerics.hash_table import hashed
from kcomplex.runtime.jit import inlined, signed

MAX_PERIOD = 510  # In lines.
_FIELDS = 64  # Later fields of a line share the last one's memory.
_LABELS = 4096
_NUMBER_BYTES = 12

_SEPARATORS = np.zeros(256, np.bool_)
_SEPARATORS[list(b' \t\n,;|:="/')] = True


class Fields(NamedTuple):
    """Where fields began: by line (in a ring) and place in the line, and by label."""

    by_line: NDArray[np.uint32]
    by_label: NDArray[np.uint32]
    guess: NDArray[np.uint8]  # The guessed number's text, last byte first, after its length.


def new_fields(period: int) -> Fields:
    """Empty tables for lines that recur with `period`; 0 for data without fields."""
    lines = 1 << (period + 1).bit_length() if period else 0
    by_label = np.zeros(_LABELS if period else 0, np.uint32)
    return Fields(np.zeros((lines, _FIELDS), np.uint32), by_label, np.zeros(32, np.uint8))


@inlined
def note_fields(
    fields: Fields, f: NDArray[np.uint32], history: NDArray[np.uint8], position: int, period: int
) -> None:
    """Update the features of fields, after those of words."""
    byte = signed(history[position - 1])
    if _SEPARATORS[byte]:
        _begin_field(fields, f, history, position, period)
    else:
        f[F.TOKEN] = hashed(f[F.TOKEN], byte)
        if f[F.WORD]:
            f[F.LABEL] = f[F.WORD]
    for pointer in range(F.FIELD_BYTE.value, F.LABEL.value, 4):
        expected, ahead, drift, at = pointer, pointer + 1, pointer + 2, pointer + 3
        if _SEPARATORS[byte]:
            f[drift] = 0 if f[drift] == 0 or f[drift] == 128 else 128
        else:
            f[drift] = _drifted(signed(f[drift]), byte - signed(f[expected]))
            f[at] += 0 if _SEPARATORS[f[expected]] else 1
        f[at] = min(f[at], position - 1)
        f[expected] = history[f[at]]
        f[ahead] = history[min(f[at] + 1, position - 1)] << 8 | f[expected]
        if f[expected] != 10 and not _SEPARATORS[history[min(f[at] + 1, position - 1)]]:
            f[ahead] |= history[min(f[at] + 2, position - 1)] << 16
    left = signed(fields.guess[0])
    fields.guess[0] = max(left - 1, 0)
    drift = _drifted(signed(f[F.GUESS_DRIFT]), byte - signed(f[F.GUESS]))
    f[F.GUESS_DRIFT] = 0 if _SEPARATORS[byte] else drift
    f[F.GUESS] = fields.guess[left] if left else 0
    f[F.GUESS_REST] = (fields.guess[left - 1] if left > 1 else 0) | min(left, 4) << 8


@inlined
def _drifted(drift: int, difference: int) -> int:
    """Keep how a field first departed from its model: down or up, by one or by more."""
    if drift & 7 or difference == 0:
        return drift
    return drift | 3 + max(-2, min(2, difference))


@inlined
def _begin_field(
    fields: Fields, f: NDArray[np.uint32], history: NDArray[np.uint8], position: int, period: int
) -> None:
    byte = signed(history[position - 1])
    if f[F.TOKEN]:
        f[F.TOKEN2], f[F.TOKEN1], f[F.TOKEN] = f[F.TOKEN1], f[F.TOKEN], 0
    f[F.LABEL] = hashed(f[F.LABEL], byte)
    if byte == 10:
        f[F.ROW] += 1
        f[F.FIELD], f[F.LABEL] = 0, 0
    elif byte != 32 or f[F.BYTE2] != 32:
        f[F.FIELD] = min(f[F.FIELD] + 1, _FIELDS - 1)
    starts, row, ring = fields.by_line[:, f[F.FIELD]], signed(f[F.ROW]), len(fields.by_line) - 1
    starts[row & ring] = position
    f[F.FIELD_AT], f[F.SEASON_AT] = starts[(row - 1) & ring], starts[(row - period) & ring]
    label = f[F.LABEL] & (_LABELS - 1)
    f[F.LABEL_AT], fields.by_label[label] = fields.by_label[label], position

    above, decimals, digits = _number(history, signed(f[F.FIELD_AT]), position)
    fields.guess[0] = 0
    if digits:
        season = _number(history, signed(f[F.SEASON_AT]), position)[0]
        before = _number(history, signed(starts[(row - period - 1) & ring]), position)[0]
        padded = digits if history[f[F.FIELD_AT]] == 48 else 0
        _spell(fields.guess, above + season - before, decimals, padded)


@inlined
def _number(history: NDArray[np.uint8], start: int, end: int) -> tuple[int, int, int]:
    """The number at `start` without its point, its decimals and its digits."""
    value, digits, point, sign = 0, 0, -1, 1
    for at in range(start, min(end, start + _NUMBER_BYTES)):
        byte = signed(history[at])
        if 48 <= byte <= 57:
            value, digits = 10 * value + byte - 48, digits + 1
        elif byte == 46 and point < 0:
            point = digits
        elif byte == 45 and at == start:
            sign = -1
        else:
            break
    return sign * value, digits - point if point >= 0 else 0, digits


@inlined
def _spell(text: NDArray[np.uint8], value: int, decimals: int, padded: int) -> None:
    length, digits, rest = 0, 0, abs(value)
    while rest or digits < max(decimals + 1, padded):
        if digits == decimals > 0:
            length += 1
            text[length] = 46
        length, digits = length + 1, digits + 1
        text[length], rest = 48 + rest % 10, rest // 10
    if value < 0:
        length += 1
        text[length] = 45
    text[0] = length
