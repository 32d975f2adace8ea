"""A column's last digits, coded apart where they are far from even.

People round to tens and fives, prices end in 99, and one value of six decimals makes the grid fine
for all. A smooth law would pay in full for those digits.
"""

import numpy as np

from kcomplex.coding.coder import Coder, require
from kcomplex.families.table.frequencies import Frequencies, code_frequencies
from kcomplex.model.composed import Steps

_MOST_DIGITS = 15
_LEAST_SPREAD = 3  # In steps, between the quartiles of what is left.
_LEAST_GAIN_BITS = 10.0

LastDigitTables = tuple[Frequencies, ...]  # From the last digit up, by whether all below are 0.


def uneven_digits(values: Steps, total: int) -> LastDigitTables:
    """The tables of as many last digits as it pays most to set apart; perhaps none."""
    tables: list[Frequencies] = []
    gains = [_LEAST_GAIN_BITS]
    ordered, zeros, gain = np.sort(values), np.ones(values.size, np.int64), 0.0
    spread = int(ordered[~(values.size // 4)]) - int(ordered[values.size // 4])
    while len(tables) < _MOST_DIGITS and (spread := spread // 10) >= _LEAST_SPREAD:
        values, digits = np.divmod(values, 10)
        tables.append(Frequencies.of(np.arange(10), digits, total, zeros, 2))
        table = tables[-1].table
        gain += values.size * np.log2(10) - table.parameter_bits - table.data_bits - 10
        gains.append(gain)
        zeros = zeros & (digits == 0)
    return tuple(tables[: int(np.argmax(gains))])


def code_digits(coder: Coder, tables: LastDigitTables, values: Steps) -> Steps:
    """Code the values' last digits, and return the number that those make."""
    zeros, rests = np.ones(values.size, np.int64), np.zeros(values.size, np.int64)
    for place, table in enumerate(tables):
        digits = table.code(coder, values // 10**place % 10, zeros)
        rests, zeros = rests + digits * 10**place, zeros & (digits == 0)
    return rests


def code_digit_tables(coder: Coder, total: int, known: LastDigitTables) -> LastDigitTables:
    """Code the tables themselves."""
    count = 1 + coder.natural(len(known) - 1) if coder.flag(bool(known), odds_against=7) else 0
    require(count <= _MOST_DIGITS, "too many digits are set apart")
    listed = iter(known)
    return tuple(code_frequencies(coder, 2, total, next(listed, None), 10) for _ in range(count))
