"""Markov chains: a distribution for each string of the last `order` symbols.

The first `order` symbols have no such past, and are uniform.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape, code_uniform, tally
from kcomplex.coding.coder import Coder, require
from kcomplex.coding.distribution import (
    CodingRows,
    ProbabilityTable,
    SparseCounts,
    chances,
    check_possible,
    code_symbol,
    code_table,
)
from kcomplex.families.symbols.alphabet import Alphabet, Indices, SymbolFamily, SymbolModel, plural
from kcomplex.model.model import Fit
from kcomplex.numerics.counts import coarsenings, counted_cells
from kcomplex.numerics.ngrams import numbered_grams
from kcomplex.runtime.jit import lean_kernel, signed
from kcomplex.runtime.options import Effort
from kcomplex.runtime.progress import advance, chunks

MAX_ORDER = 22
MAX_CONTEXTS = 1 << 22
_USUAL_ORDER = 16
_USUAL_CONTEXTS = 1 << 18
_CONTEXTS_PER_SYMBOL = 4  # Most may never occur, and such rows cost little.
# Order k has the probability 1 / ((k + 1)(k + 2)), which is flatter at the start than Elias's.
_ORDER_WEIGHTS = [(1 << 20) // ((order + 1) * (order + 2)) for order in range(MAX_ORDER + 1)]


class Chain(SymbolModel):
    """A chain. A context's row is its symbols read as a number, the oldest first."""

    family = "markov"

    def __init__(self, alphabet: Alphabet, order: int, table: ProbabilityTable) -> None:
        super().__init__(alphabet)
        self._order, self.table = order, table

    @property
    def order(self) -> int:
        return self._order

    @property
    def description(self) -> str:
        symbols = plural(self.source_alphabet.size, "symbol")
        return f"a Markov chain of order {self.order} over {symbols}"

    @property
    def parameters(self) -> NDArray[np.float64]:
        """`parameters[a, b, c]` is the probability of symbol c after a and then b, at order 2."""
        return self.by_context(self.table.probabilities)

    @property
    def estimates(self) -> NDArray[np.float64]:
        return self.by_context(self.table.source.shares())

    def by_context(self, dense: NDArray[np.float64]) -> NDArray[np.float64]:
        """The table's rows, with an axis for each symbol of the context."""
        return dense.reshape((self.source_alphabet.size,) * (self.order + 1))

    def context(self, row: int) -> list[int]:
        """The symbols that lead to a row, the oldest first."""
        size = self.source_alphabet.size
        return [row // size**back % size for back in reversed(range(self.order))]

    def rows(self, indices: Indices) -> NDArray[np.int64]:
        """The row at each position, or -1 where the past is too short."""
        size = self.source_alphabet.size
        rows = np.full(indices.size, -1)
        rows[self.order :] = _grams(indices, size, self.order) // size
        return rows

    def write_parameters(self, coder: Coder) -> None:
        size = self.source_alphabet.size
        code_order(coder, self.order)
        code_table(coder, size**self.order, size, self.form.size, self.table)

    def code(self, coder: Coder, indices: Indices | None) -> Indices:
        coded = np.zeros(self.form.size, np.int32) if indices is None else indices.copy()
        row = 0
        for span in chunks(coded.size):
            chunk, opening = coded[span], 0 if span.start else self.order
            row = _code_chunk(coder.tape(chunk.size), self.table.rows, chunk, opening, row)
            check_possible(row >= 0)
        return coded

    def predict(self, indices: Indices) -> tuple[NDArray[Any], NDArray[np.float64]]:
        return predictions(self.table, self.rows(indices), indices)


def predictions(
    table: ProbabilityTable, rows: NDArray[Any], indices: Indices
) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """The rows, and each symbol's probability under its own. Row -1 is uniform."""
    found = chances(table, np.maximum(rows, 0), indices)
    return rows, np.where(rows < 0, 1 / table.rows.alphabet_size, found)


def code_order(coder: Coder, order: int = 0) -> int:
    """Code the order of a chain."""
    return coder.choice(order, _ORDER_WEIGHTS)


def order_bits(order: int) -> float:
    """The length of the code of an order."""
    return math.log2(sum(_ORDER_WEIGHTS) / _ORDER_WEIGHTS[order])


def highest_order(alphabet: Alphabet, most_contexts: int = MAX_CONTEXTS) -> int:
    """The highest order that data of this length and alphabet can be given."""
    most = min(most_contexts, _CONTEXTS_PER_SYMBOL * alphabet.length + 256)
    order = 0
    while 1 < alphabet.size ** (order + 1) <= most and order + 1 < alphabet.length:
        order += 1
    return order


def usual_order(alphabet: Alphabet) -> int:
    """The highest order that is tried by default."""
    contexts = min(_USUAL_CONTEXTS, _CONTEXTS_PER_SYMBOL * alphabet.length)
    return min(highest_order(alphabet, contexts), _USUAL_ORDER)


def transition_counts(indices: Indices, size: int, top: int) -> list[SparseCounts]:
    """For each order up to `top`, the counts by context and symbol, from one pass."""
    found = [counted_cells(_grams(indices, size, top), (size**top, size))]
    for order in reversed(range(top)):
        longer, first = found[-1], _grams(indices[: order + 1], size, order)
        cells = (longer.rows * size + longer.symbols) % size ** (order + 1)
        weights = np.append(longer.counts, 1.0)
        found.append(counted_cells(np.append(cells, first), (size**order, size), weights))
        advance(0)
    return found[::-1]


def fit_chain(alphabet: Alphabet, order: int, table: ProbabilityTable) -> Fit:
    """The chain with a table that was quantised from `transition_counts`."""
    data_bits = table.data_bits + order * math.log2(alphabet.size)
    return Chain(alphabet, order, table).fit(data_bits, order_bits(order) + table.parameter_bits)


def _grams(indices: Indices, size: int, order: int) -> NDArray[np.int64]:
    """Each whole run of `order` + 1 symbols, read as a number."""
    return numbered_grams(indices, size, order)[order:]


@lean_kernel
def _code_chunk(tape: Tape, table: CodingRows, indices: Indices, opening: int, row: int) -> int:
    """Code symbols, the first `opening` uniformly; return the next row, or -1 if impossible."""
    for at in range(indices.size):
        if at < opening:
            symbol = code_uniform(tape, signed(indices[at]), table.alphabet_size)
        else:
            symbol = code_symbol(tape, table, row, signed(indices[at]))
        if symbol < 0:
            return -1
        indices[at], row = symbol, (row * table.alphabet_size + symbol) % (table.starts.size - 1)
        tally(tape, 1)
    return row


class Markov(SymbolFamily):
    """Chains of each order, with their tables at several precisions."""

    name = "markov"
    most_symbols = 4096

    def search(
        self, alphabet: Alphabet, indices: Indices, effort: Effort, rng: np.random.Generator
    ) -> Iterator[Fit]:
        shortest = math.inf
        orders = transition_counts(indices, alphabet.size, usual_order(alphabet))
        for order, counts in enumerate(orders):
            tables = coarsenings(counts, alphabet.length, most=4)
            finest = fit_chain(alphabet, order, next(tables))
            yield finest
            if finest.bits < shortest:
                shortest = finest.bits
                yield from (fit_chain(alphabet, order, table) for table in tables)
            elif finest.parameter_bits > shortest:
                return
            advance(1 / len(orders))

    def read_parameters(self, coder: Coder, alphabet: Alphabet) -> Chain:
        order, size = code_order(coder), alphabet.size
        require(order <= highest_order(alphabet), "an order is too high")
        return Chain(alphabet, order, code_table(coder, size**order, size, alphabet.length))


MARKOV = Markov()
