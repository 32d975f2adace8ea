"""One Markov chain over many sequences, in each of which it starts afresh.

A sequence's first symbols have fewer than `order` before them. Each such shorter context has a row
of its own, so how sequences begin is modelled too. Rows go by the length of their context.
"""

import math

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape, tally
from kcomplex.coding.coder import Coder, require
from kcomplex.coding.distribution import (
    CodingRows,
    ProbabilityTable,
    SparseCounts,
    check_possible,
    code_symbol,
    code_table,
)
from kcomplex.compressors.compressor import Setting
from kcomplex.families.symbols.alphabet import Alphabet, Indices, plural, read_alphabet
from kcomplex.families.symbols.markov import Chain, code_order, highest_order, predictions
from kcomplex.model.model import ModelReader
from kcomplex.numerics.counts import counted
from kcomplex.numerics.ngrams import numbered_grams
from kcomplex.runtime.jit import lean_kernel, signed
from kcomplex.runtime.progress import chunks


class RestartingChain(Chain):
    """A chain for sequences whose lengths the decoder has read already."""

    def __init__(
        self, alphabet: Alphabet, order: int, table: ProbabilityTable, lengths: NDArray[np.int64]
    ) -> None:
        super().__init__(alphabet, order, table)
        self.lengths, self._firsts = lengths, _first_rows(alphabet.size, order)

    @property
    def method(self) -> str:
        return RestartingChains.name

    @property
    def description(self) -> str:
        return f"{super().description}, in {plural(self.lengths.size, 'sequence')}"

    def by_context(self, dense: NDArray[np.float64]) -> NDArray[np.float64]:
        return super().by_context(dense[self._firsts[-2] :])

    def context(self, row: int) -> list[int]:
        """The symbols that lead to a row, the oldest first: fewer, at a sequence's start."""
        length = int(np.searchsorted(self._firsts, row, "right")) - 1
        return super().context(row - int(self._firsts[length]))[self.order - length :]

    def rows(self, indices: Indices) -> NDArray[np.int64]:
        """The row at each position of one sequence."""
        return _rows(indices, np.arange(indices.size), self.source_alphabet.size, self.order)

    def write_parameters(self, coder: Coder) -> None:
        code_order(coder, self.order)
        code_table(
            coder, int(self._firsts[-1]), self.source_alphabet.size, self.form.size, self.table
        )

    def code(self, coder: Coder, indices: Indices | None) -> Indices:
        coded = np.zeros(self.form.size, np.int32) if indices is None else indices.copy()
        pasts = np.minimum(_places(self.lengths), self.order)
        for span in chunks(coded.size):
            tape, known = coder.tape(span.stop - span.start), coded[: span.stop]
            check_possible(_code_chunk(tape, self.table.rows, known, pasts, span.start))
        return coded

    def predict(self, indices: Indices) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        rows = _rows(indices, _places(self.lengths), self.source_alphabet.size, self.order)
        return predictions(self.table, rows, indices)


def restarting_counts(
    indices: Indices, lengths: NDArray[np.int64], size: int, top: int
) -> list[SparseCounts]:
    """For each order up to `top`, the counts by context and symbol."""
    places, top = _places(lengths), min(top, int(lengths.max()) - 1)
    return [
        counted(
            _rows(indices, places, size, order), indices, (int(_first_rows(size, order)[-1]), size)
        )
        for order in range(top + 1)
    ]


def _places(lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    """Each symbol's place in its own sequence."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)


def _first_rows(size: int, order: int) -> NDArray[np.int64]:
    """The first row of the contexts of each length, and then the number of rows."""
    return np.cumsum([0, *(size**length for length in range(order + 1))])


def _rows(indices: Indices, places: NDArray[np.int64], size: int, order: int) -> NDArray[np.int64]:
    firsts, pasts = _first_rows(size, order), np.minimum(places, order)
    return firsts[pasts] + numbered_grams(indices, size, order) // size % np.diff(firsts)[pasts]


@lean_kernel
def _code_chunk(
    tape: Tape, table: CodingRows, indices: Indices, pasts: NDArray[np.int64], start: int
) -> bool:
    for at in range(start, indices.size):
        row = 0
        for earlier in range(at - pasts[at], at):
            row = row * table.alphabet_size + indices[earlier] + 1
        indices[at] = code_symbol(tape, table, row, signed(indices[at]))
        if indices[at] < 0:
            return False
        tally(tape, 1)
    return True


class RestartingChains(ModelReader):
    """Reads the chains that `select_markov` makes for many sequences."""

    name = "sequences"

    def read_model(self, coder: Coder, setting: Setting) -> RestartingChain:
        size = setting.form.size
        lengths = np.array([size]) if setting.lengths is None else setting.lengths
        require(lengths.min(initial=0) >= 0 and math.fsum(lengths) == size, "its lengths are wrong")
        alphabet, order = read_alphabet(coder, setting.form), code_order(coder)
        require(order <= highest_order(alphabet), "an order is too high")
        rows = int(_first_rows(alphabet.size, order)[-1])
        return RestartingChain(
            alphabet, order, code_table(coder, rows, alphabet.size, size), lengths
        )


SEQUENCES = RestartingChains()
