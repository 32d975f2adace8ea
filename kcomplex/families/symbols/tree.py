"""Context trees: chains that look back only as far as it pays.

A symbol takes the row of the longest context in the tree that its past ends with. While the past is
too short to tell which that is, the symbol is uniform.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape, code_uniform, tally
from kcomplex.coding.coder import Coder, require
from kcomplex.coding.distribution import (
    CodingRows,
    ProbabilityTable,
    SparseCounts,
    check_possible,
    code_symbol,
    code_table,
    last_at_most,
    quantise,
)
from kcomplex.families.symbols.alphabet import Alphabet, Indices, SymbolFamily, SymbolModel, plural
from kcomplex.families.symbols.markov import predictions
from kcomplex.families.symbols.pruning import Pruner
from kcomplex.families.symbols.suffixes import MAX_DEPTH, Suffixes, grow
from kcomplex.model.model import Fit
from kcomplex.numerics.counts import code_sets, counted
from kcomplex.runtime.jit import inlined, lean_kernel, signed
from kcomplex.runtime.lazy import lazy
from kcomplex.runtime.options import Effort
from kcomplex.runtime.progress import advance, chunks

_COARSE_PENALTY = 8  # Where a bit of model must buy this many, rows are also offered coarser.


class TreeShape(NamedTuple):
    """Nodes, breadth first. Those of node v's children are `starts[v] + 1 .. starts[v + 1]`."""

    starts: NDArray[np.int64]
    edges: NDArray[np.int32]  # The symbol that leads to each node but the root.
    rows: NDArray[np.int64]  # Of each node. One with every child needs none, and has -1.

    @property
    def depth(self) -> int:
        """The length of the longest context, or anything over MAX_DEPTH."""
        depth, beyond = 0, 1
        while beyond < self.rows.size and depth <= MAX_DEPTH:
            depth, beyond = depth + 1, self.starts[beyond] + 1
        return depth

    @property
    def row_count(self) -> int:
        """The number of contexts that have a row."""
        return int(self.rows.max()) + 1

    def context(self, node: int) -> list[int]:
        """The symbols that lead to a node, the last of them first."""
        symbols = []
        while node:
            symbols.append(int(self.edges[node - 1]))
            node = int(np.searchsorted(self.starts, node)) - 1
        return symbols

    def walk(self, indices: Indices) -> NDArray[np.int64]:
        """The row at each position, or -1 where the past is too short."""
        rows = np.empty(indices.size, np.int64)
        for span in chunks(rows.size):
            _walk(self, indices, span.start, rows[span])
        return rows


def _shape(starts: NDArray[np.int64], edges: NDArray[np.int32], size: int) -> TreeShape:
    has_row = np.diff(starts) < size
    return TreeShape(starts, edges, np.where(has_row, np.cumsum(has_row) - 1, -1))


def code_shape(coder: Coder, alphabet: Alphabet, shape: TreeShape | None = None) -> TreeShape:
    """Code the number of nodes, and then the set of each one's children."""
    nodes = coder.natural(shape.edges.size if shape else 0) + 1
    require(nodes <= 5 * alphabet.length, "a tree is larger than its data")
    sets = shape and SparseCounts(shape.starts, shape.edges, np.ones(nodes - 1), alphabet.size)
    sets = code_sets(coder, (nodes, alphabet.size), nodes, sets)
    require(sets.symbols.size == nodes - 1, "a tree has the wrong number of nodes")
    shape = _shape(sets.starts, sets.symbols, alphabet.size)
    require(shape.depth <= MAX_DEPTH, "a tree is too deep, or in pieces")
    return shape


class ContextTree(SymbolModel):
    """A tree of contexts, with a distribution for each."""

    family = "tree"

    def __init__(self, alphabet: Alphabet, shape: TreeShape, table: ProbabilityTable) -> None:
        super().__init__(alphabet)
        self.shape, self.table = shape, table

    @property
    def order(self) -> int:
        """The depth: the order of the least chain that contains this model."""
        return self.shape.depth

    @property
    def description(self) -> str:
        contexts = plural(int(np.count_nonzero(self.table.levels)), "context")
        symbols = plural(self.source_alphabet.size, "symbol")
        return f"a context tree of depth {self.order} with {contexts} over {symbols}"

    @property
    def parameters(self) -> dict[Any, NDArray[np.float64]]:
        """By context, oldest symbol first, the probability of each symbol of `alphabet`."""
        return self._by_context(self.table.probabilities)

    @property
    def estimates(self) -> dict[Any, NDArray[np.float64]]:
        return self._by_context(self.table.source.shares())

    def context(self, row: int) -> list[int]:
        """The symbols that lead to a row, the oldest first."""
        return self.shape.context(self._nodes[row])

    def rows(self, indices: Indices) -> NDArray[np.int64]:
        """The row at each position, or -1 where the past is too short."""
        return self.shape.walk(indices)

    def write_parameters(self, coder: Coder) -> None:
        code_shape(coder, self.source_alphabet, self.shape)
        code_table(
            coder, self.shape.row_count, self.source_alphabet.size, self.form.size, self.table
        )

    def code(self, coder: Coder, indices: Indices | None) -> Indices:
        coded = np.zeros(self.form.size, np.int32) if indices is None else indices.copy()
        for span in chunks(coded.size):
            past = coded[: span.stop]
            tape = coder.tape(past.size - span.start)
            check_possible(_code_chunk(tape, self.shape, self.table.rows, past, span.start))
        return coded

    def predict(self, indices: Indices) -> tuple[NDArray[Any], NDArray[np.float64]]:
        return predictions(self.table, self.rows(indices), indices)

    @lazy
    def _nodes(self) -> NDArray[np.int64]:
        return np.flatnonzero(self.shape.rows >= 0)

    def _by_context(self, dense: NDArray[np.float64]) -> dict[Any, NDArray[np.float64]]:
        used = np.flatnonzero(self.table.levels).tolist()
        return {self.source_alphabet.phrase(self.context(row)): dense[row] for row in used}


class CountedTree(NamedTuple):
    """A shape, with the counts of a string's symbols in its rows."""

    shape: TreeShape
    counts: SparseCounts
    opening: int  # How many symbols have no row.

    def fit(self, alphabet: Alphabet, fineness: float = 1.0) -> Fit:
        """The model, with its rows quantised."""
        table = quantise(self.counts, alphabet.length, fineness)
        data_bits = table.data_bits + self.opening * math.log2(alphabet.size)
        parameter_bits = self.shape_bits(alphabet) + table.parameter_bits
        return ContextTree(alphabet, self.shape, table).fit(data_bits, parameter_bits)

    def shape_bits(self, alphabet: Alphabet) -> float:
        """The length of `code_shape`."""
        coder = Coder()
        code_shape(coder, alphabet, self.shape)
        return coder.ideal_bits


def cut(suffixes: Suffixes, kept: NDArray[np.bool_], indices: Indices) -> CountedTree:
    """The subtree of the `kept` nodes. A row has its node's counts, less its children's."""
    counts, size, nodes = suffixes.counts, suffixes.counts.alphabet_size, np.flatnonzero(kept)
    parents = np.searchsorted(nodes, suffixes.parents[nodes[1:]])
    starts = np.searchsorted(parents, np.arange(nodes.size + 1))
    shape = _shape(starts, suffixes.edges[nodes[1:]].astype(np.int32), size)

    own = counts.take(nodes)
    owners, symbols, weights, below = own.rows, own.symbols, own.counts, slice(own.starts[1], None)
    above = np.searchsorted(
        owners * size + symbols, parents[owners[below] - 1] * size + symbols[below]
    )
    weights -= np.bincount(above, weights[below], weights.size)

    early = shape.walk(indices[: suffixes.skipped])
    placed, left = early >= 0, weights > 0
    rows = np.append(shape.rows[owners[left]], early[placed])
    symbols = np.append(symbols[left], indices[: early.size][placed])
    weights = np.append(weights[left], np.ones(np.count_nonzero(placed)))
    found = counted(rows, symbols, (shape.row_count, size), weights)
    return CountedTree(shape, found, int(np.count_nonzero(~placed)))


def pruned_trees(suffixes: Suffixes, indices: Indices) -> Iterator[tuple[CountedTree, float]]:
    """The trees along the pruning path, each with every fineness at which to quantise it."""
    path = Pruner(suffixes).path()
    for pruning in path:
        tree = cut(suffixes, pruning.kept, indices)
        yield tree, 1.0
        if pruning.penalty > _COARSE_PENALTY:
            yield tree, 1 / pruning.penalty
        advance(1 / len(path))


@inlined
def child(shape: TreeShape, node: int, symbol: int) -> int:
    """Where a symbol leads from a node that has children; 0 if nowhere."""
    if shape.rows[node] < 0:
        return signed(shape.starts[node] + symbol + 1)
    edge = last_at_most(shape.edges, shape.starts[node], shape.starts[node + 1], symbol)
    return edge + 1 if shape.edges[edge] == symbol else 0


@inlined
def _row_at(shape: TreeShape, indices: Indices, at: int) -> int:
    node = 0
    while shape.starts[node] < shape.starts[node + 1]:
        at -= 1
        if at < 0:
            return -1
        following = child(shape, node, signed(indices[at]))
        if not following:
            break
        node = following
    return signed(shape.rows[node])


@lean_kernel
def _walk(shape: TreeShape, indices: Indices, start: int, rows: NDArray[np.int64]) -> None:
    for at in range(rows.size):
        rows[at] = _row_at(shape, indices, start + at)


@lean_kernel
def _code_chunk(
    tape: Tape, shape: TreeShape, table: CodingRows, indices: Indices, start: int
) -> bool:
    for at in range(start, indices.size):
        row = _row_at(shape, indices, at)
        if row < 0:
            indices[at] = code_uniform(tape, signed(indices[at]), table.alphabet_size)
        else:
            indices[at] = code_symbol(tape, table, row, signed(indices[at]))
        if indices[at] < 0:
            return False
        tally(tape, 1)
    return True


class Trees(SymbolFamily):
    """The trees along the pruning path, from the root alone to somewhat past the shortest code."""

    name = "tree"
    most_symbols = 4096

    def search(
        self, alphabet: Alphabet, indices: Indices, effort: Effort, rng: np.random.Generator
    ) -> Iterator[Fit]:
        for tree, fineness in pruned_trees(grow(indices, alphabet.size), indices):
            yield tree.fit(alphabet, fineness)

    def read_parameters(self, coder: Coder, alphabet: Alphabet) -> ContextTree:
        shape = code_shape(coder, alphabet)
        table = code_table(coder, shape.row_count, alphabet.size, alphabet.length)
        return ContextTree(alphabet, shape, table)


TREE = Trees()
