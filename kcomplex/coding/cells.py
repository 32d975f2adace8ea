"""Integers under any law that a composed noise model can state.

A continuous law gives the integer v its mass between the transforms of v - 1/2 and v + 1/2. It
may be skewed, and any law may put extra mass on one value. The code is that of `coding.laws`: a
side, then a distance by doubling and halving, so that every integer has one.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape, code_bit, code_uniform, tally
from kcomplex.coding.coder import Coder
from kcomplex.coding.elementary import exact_exp, exact_log
from kcomplex.coding.laws import VALUE_STEPS, share_of, upper_tail
from kcomplex.data.aliases import Floats
from kcomplex.data.grid import MAX_STEPS
from kcomplex.runtime.jit import inlined, lean_kernel
from kcomplex.runtime.progress import chunks

IDENTITY, ROOT, LOG = range(3)
COUNTS, BERNOULLI = 4, 5  # They follow the members of `Law`.
INSIDE = 0.25  # In steps: what stands for a value whose cell reaches the end of a domain.
MOST_MEAN = 2048.0  # Of counts: their law is tabulated for each value.
LEAST_CHANCE = 2.0**-12  # Of an atom, and of its absence.
_TABLE_SIZE = 1 << 16
_FLAT_MASS = 2.0**-14  # A bracket with this share of its tail's mass is taken as flat.
_MOST_SHOCK = 100.0  # A squared error counts for no more than this many variances.
_CHUNK = 1 << 12


class CellLaw(NamedTuple):
    """What all the rows' laws share. Each row adds a location, a scale and the atom's chance.

    For COUNTS those two are the mean and the dispersion; for BERNOULLI the first is the mean.
    """

    law: int
    skew: float = 1.0  # The scale is multiplied by this above the mode, and divided below.
    offset: float = 0.0  # How many scales the location lies above the mode.
    power: int = IDENTITY
    shift: float = 0.0
    pivot: float = 1.0  # The transform's slope is 1 here.
    atom: int = 0
    shock: float = 0.0  # GARCH's α and β.
    persistence: float = 0.0


@lean_kernel
def transformed(power: int, shift: float, pivot: float, value: float) -> float:
    """A value on the working scale; hugely negative where the transform is undefined."""
    if power == IDENTITY:
        return value
    if not value + shift > 0:
        return -1e200
    if power == ROOT:
        return 2 * math.sqrt(pivot * (value + shift))
    return pivot * exact_log((value + shift) / pivot)


@lean_kernel
def untransformed(power: int, shift: float, pivot: float, working: float) -> float:
    """The reverse of `transformed`."""
    if power == IDENTITY:
        return working
    if power == ROOT:
        return max(working, 0.0) * max(working, 0.0) / (4 * pivot) - shift
    return pivot * exact_exp(min(working / pivot, 100.0)) - shift


@lean_kernel
def transform_all(power: int, shift: float, pivot: float, back: bool, values: Floats) -> None:
    """`transformed`, or its reverse, in place."""
    for at in range(values.size):
        if back:
            values[at] = untransformed(power, shift, pivot, values[at])
        else:
            values[at] = transformed(power, shift, pivot, values[at])


def exact_exps(values: Floats) -> Floats:
    """`exact_exp` of each value, capped at e^100."""
    result = np.array(values, np.float64, order="C")
    transform_all(LOG, 0.0, 1.0, True, result.reshape(-1))
    return result


@inlined
def next_variance(shock: float, persistence: float, variance: float, error: float) -> float:
    """GARCH(1, 1), for an error in units of the base scale. The variance starts at 1."""
    square = error * error if error * error < _MOST_SHOCK * variance else _MOST_SHOCK * variance
    return min(1 - shock - persistence + shock * square + persistence * variance, 1e12)


@lean_kernel
def fill_variances(shock: float, persistence: float, errors: Floats, variances: Floats) -> None:
    """The variance that `next_variance` expects of each error."""
    variance = 1.0
    for at in range(errors.size):
        variances[at] = variance
        variance = next_variance(shock, persistence, variance, errors[at])


@inlined
def _tabulate(law: int, mean: float, dispersion: float, table: Floats) -> None:
    """Put P(count >= k) at k, and in the last place the first k at which that is nil."""
    if law == BERNOULLI:
        table[0], table[1], table[2], table[-1] = 1.0, mean, 0.0, 2.0
        return
    rate, peak = mean / (1 + dispersion * mean), int(mean)
    table[peak], stop = 1.0, peak + 1
    for count in range(peak, 0, -1):
        table[count - 1] = table[count] * count / (rate * (1 + dispersion * (count - 1)))
    while stop < table.size - 2 and table[stop - 1] > 1e-13:
        table[stop] = table[stop - 1] * rate * (1 + dispersion * (stop - 1)) / stop
        stop += 1
    table[stop], table[-1] = 0.0, stop
    for count in range(stop - 1, -1, -1):
        table[count] += table[count + 1]
    for count in range(stop - 1, -1, -1):
        table[count] /= table[0]


@lean_kernel
def _tail(
    cells: CellLaw, table: Floats, value: int, row: tuple[float, float, float], above: bool
) -> float:
    """The mass of the integers above `value`, or else of all the others."""
    location, scale, chance = row
    if cells.law >= COUNTS:
        high, far = True, table[min(max(value + 1, 0), int(table[-1]))]
    else:
        if cells.power == IDENTITY:
            whole = math.floor(location)
            z = ((value - whole) + (whole - location + 0.5)) / scale
        else:
            z = (transformed(cells.power, cells.shift, cells.pivot, value + 0.5) - location) / scale
        z += cells.offset
        high = z > 0
        wide = cells.skew if high else 1 / cells.skew
        far = 2 * wide * wide / (1 + wide * wide) * upper_tail(cells.law, abs(z) / wide)
    mass = far if high == above else 1 - far
    return float((1 - chance) * mass + (chance if (cells.atom > value) == above else 0.0))


@lean_kernel
def code_cell(
    tape: Tape, cells: CellLaw, table: Floats, value: int, row: tuple[float, float, float]
) -> int:
    """Code one integer, in at most VALUE_STEPS steps, given its (location, scale, chance).

    `table` is room to work in, which only the laws of counts need. Any row is safe for the others.
    """
    location, scale, chance = row
    if cells.law >= COUNTS:
        _tabulate(cells.law, location, scale, table)
        middle, reach = location, 1.0
    else:
        location = location if abs(location) < MAX_STEPS else 0.0
        scale = scale if 1e-9 < scale < 1e30 else (1e30 if scale > 1 else 1e-9)
        middle = untransformed(cells.power, cells.shift, cells.pivot, location)
        reach = untransformed(cells.power, cells.shift, cells.pivot, location + scale) - middle
    row, below = (location, scale, chance), math.floor(min(middle, float(MAX_STEPS)))
    above = code_bit(tape, 1 if value > below else 0, _tail(cells, table, below, row, True)) == 1
    side, distance = (1, value - below - 1) if above else (-1, below - value)

    low, low_tail = 0, _tail(cells, table, below, row, above)
    high = max(1, int(min(reach, float(MAX_STEPS))))
    high_tail = _tail(cells, table, below + side * high, row, above)
    while high <= 2 * MAX_STEPS and code_bit(
        tape, 1 if distance >= high else 0, share_of(high_tail, low_tail)
    ):
        low, low_tail, high = high, high_tail, 2 * high
        high_tail = _tail(cells, table, below + side * high, row, above)
    while high - low > (1 if low_tail - high_tail > _FLAT_MASS * low_tail else 1 << 32):
        half = (low + high) >> 1
        tail = _tail(cells, table, below + side * half, row, above)
        if code_bit(
            tape, 1 if distance >= half else 0, share_of(tail - high_tail, low_tail - high_tail)
        ):
            low, low_tail = half, tail
        else:
            high, high_tail = half, tail
    distance = low + code_uniform(tape, distance - low, high - low)
    return below + 1 + distance if above else below - distance


def code_cells(
    coder: Coder, cells: CellLaw, rows: Floats, values: NDArray[np.int64] | None = None
) -> NDArray[np.int64]:
    """Code one integer for each (location, scale, chance). A decoder passes no `values`."""
    coded = np.zeros(len(rows), np.int64) if values is None else values.astype(np.int64)
    table, variance = np.empty(_TABLE_SIZE if cells.law >= COUNTS else 1), 1.0
    rows = np.ascontiguousarray(rows)
    for part in chunks(coded.size, _CHUNK):
        tape = coder.tape(VALUE_STEPS * min(coded.size, _CHUNK))
        variance = _code_chunk(tape, cells, table, coded[part], rows[part], variance)
    return coded


@lean_kernel
def _code_chunk(
    tape: Tape,
    cells: CellLaw,
    table: Floats,
    values: NDArray[np.int64],
    rows: Floats,
    variance: float,
) -> float:
    for at in range(values.size):
        location, scale = rows[at, 0], rows[at, 1]
        row = location, scale * math.sqrt(variance), rows[at, 2]
        values[at] = code_cell(tape, cells, table, values[at], row)
        tally(tape, 1)
        if cells.shock:
            value = max(values[at], INSIDE - cells.shift) if cells.power else float(values[at])
            working = transformed(cells.power, cells.shift, cells.pivot, value)
            error = (working - location) / scale
            variance = next_variance(cells.shock, cells.persistence, variance, error)
    return variance


@lean_kernel
def fill_masses(cells: CellLaw, values: NDArray[np.int64], rows: Floats, masses: Floats) -> None:
    """The mass that a continuous law gives each value, the atom apart."""
    for at in range(values.size):
        value, row = values[at], (rows[at, 0], rows[at, 1], 0.0)
        above = transformed(cells.power, cells.shift, cells.pivot, float(value)) > row[0]
        upper, lower = (
            _tail(cells, masses, value, row, above),
            _tail(cells, masses, value - 1, row, above),
        )
        masses[at] = abs(upper - lower)
