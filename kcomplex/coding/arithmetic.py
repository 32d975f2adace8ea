"""The one arithmetic coder, as steps for kernels.

Each `code_*` step serves both directions. When encoding it writes the value that it is handed;
when decoding it ignores that value. Either way it returns the value in the code, so a model is
written once, and its encoder and decoder cannot drift apart.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.runtime.jit import inlined, lean_kernel, signed

WINDOW_BITS = 62  # Of the interval's lower end: with a carry it still fits an int64.
_TOP_SHIFT = WINDOW_BITS - 8
_WINDOW = 1 << WINDOW_BITS
_LEAST_WIDTH = 1 << _TOP_SHIFT

CERTAIN = 1 << 32  # The scale of a bit's probability.
MAX_TOTAL = 1 << 40  # The largest sum of weights: rounding then moves under 2^-13 bits a step.
STEP_BYTES = 6  # No step writes more.

# Registers. OFFSET is how far the code lies above LOW; only the decoder knows it.
DECODING, LOW, WIDTH, OFFSET, WRITTEN, TALLIED = range(6)


class Tape(NamedTuple):
    """A coder's state. `Coder.tape` makes one."""

    registers: NDArray[np.int64]
    code: NDArray[np.uint8]
    ledger: NDArray[np.float64]  # The code's length after each position; empty if not wanted.


@inlined
def decoding(tape: Tape) -> bool:
    """Whether the steps read the code."""
    return bool(tape.registers[DECODING] != 0)


@inlined
def code_bit(tape: Tape, bit: int, chance_of_one: float) -> int:
    """Code a bit. Its probability is kept 2^-32 away from 0 and 1, so either value can occur."""
    scaled = chance_of_one * CERTAIN
    weight = int(scaled) if 1.0 <= scaled < CERTAIN else (CERTAIN - 1 if scaled > 1.0 else 1)
    width = tape.registers[WIDTH]
    split = (width >> 32) * weight + ((width >> 1 & 0x7FFFFFFF) * weight >> 31)  # Cannot overflow.
    if decoding(tape):
        bit = 1 if tape.registers[OFFSET] < split else 0
    zero = bit - 1  # A mask, since a branch on the bit would be mispredicted.
    _shrink(tape, split & zero, split + ((width - 2 * split) & zero))
    return bit


@inlined
def peek(tape: Tape, total: int) -> int:
    """When decoding, a number below `total` that lies in the next symbol's interval."""
    width, offset = tape.registers[WIDTH], tape.registers[OFFSET]
    unit = width // total
    spare = width - unit * total
    wide = offset < spare * (unit + 1)
    return int((offset if wide else offset - spare) // (unit + 1 if wide else unit))


@inlined
def narrow(tape: Tape, start: int, stop: int, total: int) -> None:
    """Pass the symbol that owns `start..stop` of `total`, with start < stop <= MAX_TOTAL."""
    width = tape.registers[WIDTH]
    unit = width // total
    spare = width - unit * total  # The first so many units are one wider.
    skipped = unit * start + min(start, spare)
    _shrink(tape, skipped, unit * stop + min(stop, spare) - skipped)


@lean_kernel
def code_uniform(tape: Tape, value: int, count: int) -> int:
    """Code one of `count` <= MAX_TOTAL equally likely values."""
    if decoding(tape):
        value = peek(tape, count)
    narrow(tape, value, value + 1, count)
    return value


@lean_kernel
def code_gamma(tape: Tape, number: int) -> int:
    """Code a number in 1..MAX_TOTAL - 1 in Elias's gamma code: up to 41 steps."""
    digits = 0
    while digits < 39 and code_bit(tape, 1 if number >> digits > 1 else 0, 0.5):
        digits += 1
    lead = 1 << digits
    return lead + code_uniform(tape, number - lead, lead)


@lean_kernel
def code_weighted(tape: Tape, symbol: int, cumulative: NDArray[np.int64]) -> int:
    """Code a symbol whose weight is `cumulative[symbol + 1] - cumulative[symbol]` > 0."""
    if decoding(tape):
        target = peek(tape, cumulative[-1])
        symbol, beyond = 0, cumulative.size - 1
        while beyond - symbol > 1:
            middle = (symbol + beyond) >> 1
            if cumulative[middle] <= target:
                symbol = middle
            else:
                beyond = middle
    narrow(tape, cumulative[symbol], cumulative[symbol + 1], cumulative[-1])
    return symbol


@inlined
def tally(tape: Tape, positions: int) -> None:
    """Charge the bits since the last tally to the next `positions` of the data, evenly."""
    first = tape.registers[TALLIED]
    if first < tape.ledger.size:
        length = 8 * tape.registers[WRITTEN] + WINDOW_BITS - math.log2(tape.registers[WIDTH])
        before = tape.ledger[first - 1] if first else 0.0
        for step in range(min(positions, tape.ledger.size - first)):
            tape.ledger[first + step] = before + (length - before) * (step + 1) / positions
        tape.registers[TALLIED] = first + positions


@lean_kernel
def finish(tape: Tape) -> int:
    """End the code with the fewest bits that pin it down whatever follows; return its length."""
    low, width = tape.registers[LOW], tape.registers[WIDTH]
    extra_bits, cell = 0, _WINDOW
    while (-low & (cell - 1)) + cell > width:
        extra_bits += 1
        cell >>= 1
    bits = 8 * tape.registers[WRITTEN] + extra_bits
    _shrink(tape, -low & (cell - 1), 1)
    return int(bits)


@inlined
def _shrink(tape: Tape, skipped: int, width: int) -> None:
    """Keep `width` of the interval, from `skipped` on, and shift out the bytes that settles."""
    registers, code = tape.registers, tape.code
    low = registers[LOW] + skipped
    registers[OFFSET] -= skipped if decoding(tape) else 0
    if low >= _WINDOW:
        low -= _WINDOW
        carried = -1 if decoding(tape) else min(registers[WRITTEN], code.size) - 1
        while carried >= 0:
            code[carried] += 1
            carried = -1 if code[carried] else carried - 1
    while width < _LEAST_WIDTH:
        written = registers[WRITTEN]
        if decoding(tape):
            # The window is 62 bits wide, so the next eight bits straddle two bytes.
            upper = signed(code[written + 7]) if written + 7 < code.size else 0
            lower = signed(code[written + 8]) if written + 8 < code.size else 0
            registers[OFFSET] = registers[OFFSET] << 8 | (upper & 3) << 6 | lower >> 2
        elif written < code.size:
            code[written] = low >> _TOP_SHIFT
        registers[WRITTEN] = written + 1
        low = (low & (_LEAST_WIDTH - 1)) << 8
        width <<= 8
    registers[LOW], registers[WIDTH] = low, width
