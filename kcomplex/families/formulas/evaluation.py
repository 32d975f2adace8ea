"""The terms of a formula at many x: the same bits on every machine."""

import math

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.elementary import exact_sin_cos, inlined_exp, inlined_log
from kcomplex.data.aliases import Floats
from kcomplex.families.formulas.expressions import (
    ABS,
    ADD,
    COS,
    COSH,
    END,
    EXP,
    INVERSE,
    LOG,
    MUL,
    NEGATIVE,
    ONE,
    ONE_MINUS,
    ONE_PLUS,
    PLUS,
    POWER,
    ROOT,
    SIN,
    SINH,
    SQUARE,
    TANH,
    TIMES,
    X,
)
from kcomplex.runtime.jit import inlined, lean_kernel, unsigned
from kcomplex.runtime.progress import chunks

MOST_TERMS = 4
STACK_ROWS = MOST_TERMS + 5  # The grammar nests no deeper.
_CHUNK = 1 << 12
_MOST_EXPONENT = 700.0


def term_values(formula: bytes, constants: Floats, x: Floats, terms: int) -> Floats:
    """A row for each term. Outside its domain a term is NaN."""
    program, constants = np.frombuffer(formula, np.uint8).copy(), np.array(constants, np.float64)
    rows, stack = np.empty((terms, x.size)), np.empty((STACK_ROWS, min(x.size, _CHUNK)))
    for part in chunks(x.size, _CHUNK):
        some = np.array(x[part], np.float64)
        evaluate(program, constants, some, stack)
        rows[::-1, part] = stack[:terms, : some.size]
    return rows


@lean_kernel
def evaluate(program: NDArray[np.uint8], constants: Floats, x: Floats, stack: Floats) -> int:
    """Leave the terms in the rows of `stack`, the last one first, and return their number.

    The number is negative if a divisor other than x itself changes sign, and so has a pole.
    """
    used, length, top, poles, count = 0, 0, -1, 0, unsigned(x.size)
    while length < program.size and program[length] != END:
        used += TIMES <= program[length] <= POWER
        length += 1
    for at in range(length - 1, -1, -1):
        operation, constant = program[at], 0.0
        if TIMES <= operation <= POWER:
            used -= 1
            constant = constants[used]
        top += (operation <= ONE) - (operation >= MUL)
        row, other = stack[top], stack[top + 1]
        if (operation == INVERSE or (operation == POWER and constant < 0)) and program[at + 1] != X:
            below = 0
            for i in range(count):
                below += row[i] < 0
            poles += 0 < below < x.size
        if operation in (X, ONE):
            for i in range(count):
                row[i] = x[i] if operation == X else 1.0
        elif operation in (MUL, ADD):
            for i in range(count):
                row[i] = row[i] * other[i] if operation == MUL else row[i] + other[i]
        else:
            _apply(operation, constant, row, count)
    return -top - 1 if poles else top + 1


@inlined
def _apply(operation: int, constant: float, row: Floats, count: int) -> None:
    if operation in (LOG, POWER):
        # An odd power keeps the sign of its base, an even one drops it, and others have no value.
        whole = operation == POWER and constant == np.floor(constant)
        negative = (-1.0 if np.floor(constant / 2) != constant / 2 else 1.0) if whole else math.nan
        for i in range(count):
            size = abs(row[i])
            value = inlined_log(size) if 0 < size < math.inf else -math.inf if size == 0 else size
            if operation == POWER:
                value = _exp(constant * value)
            row[i] = value * negative if row[i] < 0 else value
    elif operation in (EXP, TANH, SINH, COSH):
        for i in range(count):
            row[i] = _exp(2 * row[i] if operation == TANH else row[i])
        sign = -1.0 if operation == SINH else 1.0
        for i in range(count if operation != EXP else unsigned(0)):
            row[i] = 1 - 2 / (row[i] + 1) if operation == TANH else row[i] + sign / row[i]
    elif operation in (SIN, COS):
        for i in range(count):
            sine, cosine = exact_sin_cos(row[i] * (0.5 / math.pi))
            row[i] = sine if operation == SIN else cosine
    elif operation == INVERSE:
        for i in range(count):
            row[i] = 1 / row[i]
    elif operation == ROOT:
        for i in range(count):
            row[i] = np.sqrt(row[i])
    elif operation in (SQUARE, ABS):
        for i in range(count):
            row[i] = row[i] * row[i] if operation == SQUARE else abs(row[i])
    else:
        factor = constant if operation == TIMES else 1.0
        factor = -1.0 if operation in (NEGATIVE, ONE_MINUS) else factor
        added = 1.0 if operation in (ONE_PLUS, ONE_MINUS) else 0.0
        added = constant if operation == PLUS else added
        for i in range(count):
            row[i] = row[i] * factor + added


@inlined
def _exp(x: float) -> float:
    return inlined_exp(x) if x <= _MOST_EXPONENT else x * math.inf  # NaN stays NaN.
