"""Expressions in one variable: a byte for each operation, in prefix order.

Constants are kept apart, in the order of the operations that use them. A formula is several
expressions in a row, its terms, each of which is multiplied by an amplitude.
"""

import functools
from enum import IntEnum

END = 0  # Pads an expression in a table.
X, ONE = 1, 2
TIMES, OVER, PLUS, POWER = 3, 4, 5, 6  # With a constant c: e*c, e/c, e + c and e**c.
NEGATIVE, ONE_PLUS, ONE_MINUS, INVERSE, SQUARE, ROOT, ABS, EXP, LOG, SIN, COS, TANH = range(7, 19)
SINH, COSH = 19, 20  # Twice these, so that they are spelt with two exponentials and no more.
MUL, ADD = 21, 22

OPERATIONS = {
    "X": X, "ONE": ONE, "TIMES": TIMES, "OVER": OVER, "PLUS": PLUS, "POWER": POWER,
    "NEGATIVE": NEGATIVE, "ONE_PLUS": ONE_PLUS, "ONE_MINUS": ONE_MINUS, "INVERSE": INVERSE,
    "SQUARE": SQUARE, "ROOT": ROOT, "ABS": ABS, "EXP": EXP, "LOG": LOG, "SIN": SIN, "COS": COS,
    "TANH": TANH, "SINH": SINH, "COSH": COSH, "MUL": MUL, "ADD": ADD,
}  # fmt: skip
OFFSET = bytes([ONE])  # The term that is a constant. It always comes last.


class Role(IntEnum):
    """What a constant means, which gives its unit, its prior and its starting values."""

    NONE = 0  # Padding, or a constant that is not fitted.
    AMPLITUDE = 1  # Of a term.
    LEVEL = 2  # The amplitude of OFFSET.
    CENTRE = 3  # Less the x of a peak, step or zero.
    EXPONENT = 4
    # From here on, the prior is one of the logarithm.
    POLE = 5  # Less an x outside the data, at which a power or logarithm starts.
    # These keep their sign in a fit, and move by factors.
    RATE = 6  # Multiplies x.
    SIZE = 7  # The same, where the sign is +.
    SLOPE = 8  # Multiplies x less a centre.
    SHARPNESS = 9  # The same, where the sign is +.
    FREQUENCY = 10
    FACTOR = 11  # Multiplies a pure number.


_POSITIVE = (
    SQUARE,
    ROOT,
    ABS,
    LOG,
    TANH,
    SINH,
    COSH,
    POWER,
)  # The sign of a factor in these is idle or +.
_SINGULAR = (INVERSE, ROOT, LOG, POWER)


def parsed(words: str) -> bytes:
    """The expression with these operations."""
    return bytes(OPERATIONS[word] for word in words.split())


def arity(operation: int) -> int:
    """The number of operands."""
    return 0 if operation <= ONE else 2 if operation >= MUL else 1


def end_of(expression: bytes, start: int) -> int:
    """Where the subexpression that begins at `start` ends."""
    wanted = 1
    while wanted:
        wanted, start = wanted + arity(expression[start]) - 1, start + 1
    return start


@functools.lru_cache(1 << 12)
def terms_of(formula: bytes) -> tuple[bytes, ...]:
    """The expressions that stand in a row."""
    end = end_of(formula, 0) if formula else 0
    return (formula[:end], *terms_of(formula[end:])) if formula else ()


def constant_places(expression: bytes) -> list[int]:
    """The operations that have a constant."""
    return [at for at, operation in enumerate(expression) if TIMES <= operation <= POWER]


@functools.lru_cache(1 << 12)
def roles_of(formula: bytes) -> tuple[Role, ...]:
    """Those of the constants inside a formula's terms."""
    return tuple(_role(formula, at) for at in constant_places(formula))


def _role(formula: bytes, at: int) -> Role:
    operation, operand = formula[at], formula[at + 1]
    # A leaf stands before a second operand or a new term, and is no function of it.
    outer = formula[:at].removesuffix(bytes([TIMES]) * (operation == PLUS))[-2:].rjust(2, b"\0")
    if operation == POWER:
        return Role.EXPONENT
    if operation == PLUS:
        singular = outer[1] in _SINGULAR or tuple(outer) == (INVERSE, SQUARE)
        return Role.POLE if singular else Role.CENTRE
    if operand not in (X, PLUS):
        return Role.FACTOR
    if outer[1] in (SIN, COS):
        return Role.FREQUENCY
    if operand == X or outer[1] == INVERSE:
        return Role.SIZE if outer[1] in _POSITIVE else Role.RATE
    return Role.SHARPNESS if outer[1] in _POSITIVE else Role.SLOPE
