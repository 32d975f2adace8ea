"""Quantised distributions over an alphabet, a table of rows at a time, and symbols under them.

A row first states about how many symbols it serves. It then halves the alphabet again and again,
saying which halves occur and, if both do, the lower one's share. Shares lie on an arcsine grid, on
which the Fisher information is constant, with as many points as the symbols that reach that split
are worth. A free parameter thus costs about log2(n) / 2 bits, and an absent half is one flag.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import (
    Tape,
    code_bit,
    code_uniform,
    code_weighted,
    decoding,
    narrow,
    peek,
    tally,
)
from kcomplex.coding.coder import Coder, require
from kcomplex.coding.elementary import exact_sin_cos
from kcomplex.runtime.jit import inlined, kernel, lean_kernel, signed
from kcomplex.runtime.progress import chunks

_SCALE = 2.0**32  # A row's weights sum to about this.
_POINTS_PER_ROOT = 0.907  # (π / 2) / √3: the grid's best step is √(3 / n) of a quarter turn.
_BANDS = np.array([1.5, 3, 6, 16, 64, np.inf])  # Splits are pooled by their expected counts.
_LOWER, _UPPER, _BOTH = range(3)
_BACKOFF = 3.0  # How many flags a pool's estimate is worth, beside a split's own.
_LEVEL_WEIGHT = 256
_MOST_DENSE_CELLS = 1 << 28


class SparseCounts(NamedTuple):
    """A sparse table: row r has the cells `starts[r]:starts[r + 1]`, with rising symbols."""

    starts: NDArray[np.int64]
    symbols: NDArray[np.int32]
    counts: NDArray[np.float64]  # Positive, and not always whole.
    alphabet_size: int

    @property
    def rows(self) -> NDArray[np.int64]:
        """The row of each cell."""
        return np.repeat(np.arange(self.starts.size - 1), np.diff(self.starts))

    @property
    def totals(self) -> NDArray[np.float64]:
        """The sum of each row."""
        return np.bincount(self.rows, self.counts, self.starts.size - 1).astype(np.float64)

    def take(self, rows: NDArray[np.int64]) -> "SparseCounts":
        """The table of only these rows."""
        widths = self.starts[rows + 1] - self.starts[rows]
        starts = np.append(0, np.cumsum(widths))
        cells = np.repeat(self.starts[rows] - starts[:-1], widths) + np.arange(starts[-1])
        return SparseCounts(starts, self.symbols[cells], self.counts[cells], self.alphabet_size)

    def shares(self) -> NDArray[np.float64]:
        """The dense table with each row scaled to sum to 1. An empty row is uniform."""
        rows, totals = self.rows, self.totals
        if totals.size * self.alphabet_size > _MOST_DENSE_CELLS:
            raise ValueError(
                f"{totals.size:,} rows of {self.alphabet_size:,} symbols are too many to spell out:"
                " ask for one context at a time, as with predict_proba"
            )
        dense = np.zeros((totals.size, self.alphabet_size))
        dense[totals == 0] = 1 / self.alphabet_size
        dense[rows, self.symbols] = self.counts / totals[rows]
        return dense


class CodingRows(NamedTuple):
    """What kernels need of a table. Cell c has the weight `cumulative[c + 1] - cumulative[c]`."""

    starts: NDArray[np.int64]
    symbols: NDArray[np.int32]
    cumulative: NDArray[np.int64]
    alphabet_size: int


class ProbabilityTable(NamedTuple):
    """Quantised distributions. A symbol that a row never saw is impossible in it."""

    rows: CodingRows
    source: SparseCounts  # What was quantised.
    levels: NDArray[np.int64]  # How finely, for each row; 0 for an empty one, which is uniform.
    parameter_bits: float  # The length of `code_table`.

    @property
    def probabilities(self) -> NDArray[np.float64]:
        """The dense table as coded: the same bits on every machine."""
        return self.weights.shares()

    @property
    def data_bits(self) -> float:
        """The length of the code of the symbols that were counted."""
        weights = self.weights
        return float(self.source.counts @ np.log2(weights.totals[weights.rows] / weights.counts))

    @property
    def weights(self) -> SparseCounts:
        """The whole numbers that the coder uses."""
        return self.source._replace(counts=np.diff(self.rows.cumulative).astype(np.float64))


def sparse_counts(dense: NDArray[Any]) -> SparseCounts:
    """Counts by row and symbol, or one row of counts by symbol, without the zeros."""
    dense = np.atleast_2d(dense)
    rows, symbols = np.nonzero(dense)
    starts = np.searchsorted(rows, np.arange(len(dense) + 1))
    counts = dense[rows, symbols].astype(np.float64)
    return SparseCounts(starts, symbols.astype(np.int32), counts, dense.shape[1])


def quantise(
    counts: SparseCounts | NDArray[Any], total: int, fineness: float = 1.0
) -> ProbabilityTable:
    """The table that makes the two-part code of these counts about as short as it can be.

    `total` is a number that the decoder knows and that the counts sum to at most, such as the
    data's length. A `fineness` below 1 gives a cheaper table, fit for that share of the counts.

    Examples
    --------
    >>> table = quantise(np.array([[900, 100, 0], [0, 0, 0]]), 1000)
    >>> table.probabilities.round(1).tolist()
    [[0.9, 0.1, 0.0], [0.3, 0.3, 0.3]]
    """
    counts = counts if isinstance(counts, SparseCounts) else sparse_counts(counts)
    levels = _levels(counts.totals * fineness, counts.alphabet_size, total)
    return _code(Coder(), counts, levels, total)


def uniform_table(alphabet_size: int) -> ProbabilityTable:
    """One uniform row, for a model that need not state it."""
    source = SparseCounts(np.zeros(2, np.int64), np.zeros(0, np.int32), np.zeros(0), alphabet_size)
    rows = CodingRows(source.starts, source.symbols, np.zeros(1, np.int64), alphabet_size)
    return ProbabilityTable(rows, source, np.zeros(1, np.int64), 0.0)


def code_table(
    coder: Coder, rows: int, alphabet_size: int, total: int, table: ProbabilityTable | None = None
) -> ProbabilityTable:
    """Code a table that `quantise` made with this `total`. The caller bounds both its sides."""
    if table is not None:
        return _code(coder, table.source, table.levels, total)
    cells = min(rows * alphabet_size, _most_cells(total))
    starts, levels = np.zeros(rows + 1, np.int64), np.zeros(rows, np.int64)
    room = SparseCounts(starts, np.zeros(cells, np.int32), np.zeros(cells), alphabet_size)
    return _code(coder, room, levels, total)


def code_symbols(
    coder: Coder, table: ProbabilityTable, rows: NDArray[Any], indices: NDArray[Any] | None = None
) -> NDArray[np.int32]:
    """Code a symbol under each of the table's `rows` in turn. A decoder passes no `indices`."""
    coded = np.zeros(rows.size, np.int32) if indices is None else indices.astype(np.int32)
    for span in chunks(coded.size):
        chunk, chosen = coded[span], rows[span].astype(np.int32)
        check_possible(_code_chunk(coder.tape(chunk.size), table.rows, chosen, chunk))
    return coded


def check_possible(possible: object) -> None:
    """Refuse to code data to which a model gives no probability."""
    if not possible:
        raise ValueError("the data is impossible under this model")


def chances(
    table: ProbabilityTable, rows: NDArray[Any], indices: NDArray[Any]
) -> NDArray[np.float64]:
    """The probability of each symbol under its row."""
    found = np.empty(indices.size)
    _look_up(table.rows, rows.astype(np.int32), indices.astype(np.int32), found)
    return found


@inlined
def code_symbol(tape: Tape, table: CodingRows, row: int, symbol: int) -> int:
    """Code a symbol under a row, in one step. An impossible one gives -1, and codes nothing."""
    first, beyond, cumulative = table.starts[row], table.starts[row + 1], table.cumulative
    if first == beyond:
        return code_uniform(tape, symbol, table.alphabet_size)
    base, total = cumulative[first], cumulative[beyond] - cumulative[first]
    if decoding(tape):
        cell = last_at_most(cumulative, first, beyond, base + peek(tape, total))
    else:
        cell = last_at_most(table.symbols, first, beyond, symbol)
        if table.symbols[cell] != symbol:
            return -1
    narrow(tape, cumulative[cell] - base, cumulative[cell + 1] - base, total)
    return signed(table.symbols[cell])


@inlined
def last_at_most(rising: NDArray[Any], first: int, beyond: int, target: int) -> int:
    """The last place in `first:beyond` that is at most `target`, or else `first`."""
    while beyond - first > 1:
        middle = (first + beyond) >> 1
        first, beyond = (middle, beyond) if rising[middle] <= target else (first, middle)
    return first


@lean_kernel
def _code_chunk(
    tape: Tape, table: CodingRows, rows: NDArray[np.int32], indices: NDArray[np.int32]
) -> bool:
    for at in range(indices.size):
        indices[at] = code_symbol(tape, table, rows[at], signed(indices[at]))
        if indices[at] < 0:
            return False
        tally(tape, 1)
    return True


@lean_kernel
def _look_up(
    table: CodingRows,
    rows: NDArray[np.int32],
    indices: NDArray[np.int32],
    found: NDArray[np.float64],
) -> None:
    cumulative = table.cumulative
    for at in range(indices.size):
        first, beyond = table.starts[rows[at]], table.starts[rows[at] + 1]
        found[at] = 1 / table.alphabet_size
        if first < beyond:
            cell = last_at_most(table.symbols, first, beyond, signed(indices[at]))
            weight = cumulative[cell + 1] - cumulative[cell]
            share = weight / (cumulative[beyond] - cumulative[first])
            found[at] = share if table.symbols[cell] == indices[at] else 0.0


def _most_cells(total: int) -> int:
    return 2 * total + 256


def _level_counts(alphabet_size: int, total: int) -> NDArray[np.float64]:
    """The count that each level stands for. Few parameters do not repay a finely stated one."""
    doublings = 2 if alphabet_size <= 4 else 1
    counts = [total >> shift for shift in range(0, total.bit_length(), doublings)]
    return np.array([0, *reversed(counts)], np.float64)


def _levels(totals: NDArray[np.float64], alphabet_size: int, total: int) -> NDArray[np.int64]:
    counts = _level_counts(alphabet_size, total)
    return np.searchsorted(np.sqrt(counts[1:] * counts[:-1]), totals)


def _code(
    coder: Coder, counts: SparseCounts, levels: NDArray[np.int64], total: int
) -> ProbabilityTable:
    """Code the rows. When decoding, `counts` and `levels` are room for what is read."""
    size, cells, before = int(counts.alphabet_size), counts.symbols.size, coder.ideal_bits
    scales = _level_counts(size, total)
    if cells > _most_cells(total) or levels.max(initial=0) >= scales.size:
        raise ValueError(f"a table with {cells:,} counts was made for more than {total:,} symbols")
    usual = _levels(np.array([total / max(levels.size, 1)]), size, total)
    weights = 1 + _LEVEL_WEIGHT // (1 + np.abs(np.arange(scales.size) - usual)) ** 2
    cumulative = np.zeros(cells + 1, np.int64)
    tape = coder.tape(levels.size + cells * (2 * size.bit_length() + 1))
    counts = counts._replace(alphabet_size=size)
    cells = _code_rows(tape, counts, levels, scales, np.cumsum(np.append(0, weights)), cumulative)
    require(cells >= 0, "a table is larger than its data")
    counts = counts._replace(symbols=counts.symbols[:cells], counts=counts.counts[:cells])
    rows = CodingRows(counts.starts, counts.symbols, cumulative[: cells + 1], size)
    return ProbabilityTable(rows, counts, levels, coder.ideal_bits - before)


@kernel
def _code_rows(
    tape: Tape,
    table: SparseCounts,
    levels: NDArray[np.int64],
    scales: NDArray[np.float64],
    level_weights: NDArray[np.int64],
    cumulative: NDArray[np.int64],
) -> int:
    """Walk each row's splits, lower halves first; return the number of cells, or -1 if too many."""
    # Flags seen at each split. None falls at symbol 0, so that place pools them all.
    flags = np.zeros((table.alphabet_size, _BANDS.size, 3), np.int32)
    pending, masses, cell = np.zeros((64, 3), np.int64), np.zeros(64), 0
    for row in range(levels.size):
        level = levels[row] = code_weighted(tape, levels[row], level_weights)
        for higher in range(level + 1, level_weights.size):
            level_weights[higher] += _LEVEL_WEIGHT // 2
        pending[0, 0], pending[0, 1], pending[0, 2] = 0, table.alphabet_size, table.starts[row + 1]
        masses[0], depth = 1.0, 1 if level else 0
        while depth:
            depth -= 1
            low, high, beyond = pending[depth, 0], pending[depth, 1], pending[depth, 2]
            mass = masses[depth]
            while high - low > 1:
                split = (low + high) >> 1
                middle, lower, upper = _divide(table, cell, beyond, split)
                share = _code_share(tape, flags, split, mass * scales[level], lower, upper)
                if share == 0:
                    low = split
                    continue
                if share < 1:
                    pending[depth, 0], pending[depth, 1], pending[depth, 2] = split, high, beyond
                    masses[depth], depth = mass * (1 - share), depth + 1
                high, beyond, mass = split, middle, mass * share
            if cell == table.symbols.size:
                return -1
            if decoding(tape):
                table.symbols[cell], table.counts[cell] = low, mass
            cumulative[cell + 1] = cumulative[cell] + 1 + int(mass * _SCALE)
            cell += 1
        table.starts[row + 1] = cell
    return cell


@inlined
def _divide(table: SparseCounts, first: int, beyond: int, split: int) -> tuple[int, float, float]:
    """The first cell from `split` on, and the counts below and above it."""
    middle, lower, upper = first, 0.0, 0.0
    for cell in range(first, beyond):
        if table.symbols[cell] < split:
            middle, lower = cell + 1, lower + table.counts[cell]
        else:
            upper += table.counts[cell]
    return middle, lower, upper


@inlined
def _code_share(
    tape: Tape, flags: NDArray[np.int32], split: int, expected: float, lower: float, upper: float
) -> float:
    """Code the lower half's share of a split that about `expected` symbols reach."""
    band, points = 0, max(1, int(_POINTS_PER_ROOT * math.sqrt(expected) + 0.5))
    while expected > _BANDS[band]:
        band += 1
    only_lower = _flag_weight(flags, split, band, _LOWER, 1 / (points + 2))
    only_upper = _flag_weight(flags, split, band, _UPPER, 1 / (points + 2))
    one_sided = only_lower + only_upper
    if code_bit(tape, 1 if lower == 0 or upper == 0 else 0, one_sided):
        flag = code_bit(tape, 1 if lower == 0 else 0, only_upper / one_sided)
        share = 1.0 - flag
    else:
        turn = 0.0 if decoding(tape) else math.atan2(math.sqrt(lower), math.sqrt(upper))
        point = code_uniform(tape, min(int(turn * 2 / math.pi * points), points - 1), points)
        sine = exact_sin_cos((point + 0.5) / (4 * points))[0]
        flag, share = _BOTH, sine * sine
    flags[split, band, flag] += 1
    flags[0, band, flag] += 1
    return share


@inlined
def _flag_weight(flags: NDArray[np.int32], split: int, band: int, flag: int, prior: float) -> float:
    """A flag's probability: the grid's own, corrected by all splits' flags and then this one's."""
    for place in (0, split):
        seen = flags[place, band, _LOWER] + flags[place, band, _UPPER] + flags[place, band, _BOTH]
        prior = (flags[place, band, flag] + _BACKOFF * prior) / (seen + _BACKOFF)
    return prior
