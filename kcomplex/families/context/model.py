"""A context tree whose levels ask about neighbours along any axis, in an order that it states."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape, code_uniform, tally
from kcomplex.coding.coder import Coder, require
from kcomplex.coding.distribution import (
    CodingRows,
    ProbabilityTable,
    check_possible,
    code_symbol,
    code_table,
)
from kcomplex.coding.scan import costs_by_value
from kcomplex.data.value import Data
from kcomplex.families.context.lattice import CellLattice, code_lattice
from kcomplex.families.symbols.alphabet import Alphabet, Indices, SymbolModel, plural
from kcomplex.families.symbols.markov import predictions
from kcomplex.families.symbols.refinement import refined_bits
from kcomplex.families.symbols.tree import TreeShape, child, code_shape
from kcomplex.runtime.jit import lean_kernel, signed
from kcomplex.runtime.progress import chunks

_CHUNK = 1 << 14
_RULE_ERRORS = 0.25  # With fewer errors in each context, a table is called a rule.


class NeighbourTree(SymbolModel):
    """A distribution for each pattern of a cell's neighbours, down to where it no longer pays."""

    family = "context"

    def __init__(
        self,
        alphabet: Alphabet,
        lattice: CellLattice,
        neighbours: list[int],
        shape: TreeShape,
        table: ProbabilityTable,
    ) -> None:
        super().__init__(alphabet)
        self.lattice, self.neighbours, self.shape, self.table = lattice, neighbours, shape, table

    @property
    def order(self) -> int:
        """The number of neighbours."""
        return len(self.neighbours)

    @property
    def description(self) -> str:
        counts, planes = self.table.source, self.lattice.candidates[self.neighbours, 0]
        used = counts.starts[:-1][counts.totals > 0]
        usual, totals = np.maximum.reduceat(counts.counts, used), counts.totals[counts.totals > 0]
        errors = 1 - usual.sum() / totals.sum()
        if (totals - usual < _RULE_ERRORS * totals + 1).all() and (
            rule := self._rule()
        ) is not None:
            noise = f"with {100 * errors:.2g}% of the cells flipped at each step"
            return f"rule {rule} of the elementary automata, {noise if errors else 'exactly'}"
        given = f", {np.count_nonzero(planes)} of them given" * bool(planes.any())
        return (
            f"a context tree of {plural(self.order, 'neighbour')}{given}, with"
            f" {plural(used.size, 'context')} over {plural(self.source_alphabet.size, 'symbol')}"
        )

    @property
    def parameters(self) -> dict[str, Any]:
        """The neighbours, and by their first symbols the probability of each of `alphabet`.

        A neighbour is its steps along each long axis of the array, after "given" if it lies there.
        In a relative tree the first neighbour is no key: all symbols count from it, round the
        alphabet, so that the alphabet's first stands for "the same".
        """
        scan, dense = self.lattice.scan, self.table.probabilities
        planes, *steps = self.lattice.candidates[self.neighbours].T
        steps[0] = -steps[0] if scan.backward else steps[0]
        offsets = np.array(steps)[np.argsort(scan.axes)].T.tolist()
        return {
            "neighbours": [
                ("given",) * bool(plane) + tuple(offset)
                for plane, offset in zip(planes, offsets, strict=True)
            ],
            "relative": self.lattice.relative,
            "probabilities": {
                self.source_alphabet.phrase(self.shape.context(node)[::-1]): dense[row]
                for node, row in enumerate(self.shape.rows.tolist())
                if row >= 0 and self.table.levels[row]
            },
        }

    def write_parameters(self, coder: Coder) -> None:
        code_tree(coder, self.source_alphabet, self)

    def code(self, coder: Coder, indices: Indices | None) -> Indices:
        known = np.zeros(self.form.size, np.int32) if indices is None else indices
        return self.lattice.scan.restored(self._run(coder, known)[0]).ravel()

    def costs(self, data: Data, model_bits: float, data_bits: float) -> NDArray[np.float64]:
        return costs_by_value(self.lattice.scan, lambda coder: self.encode(coder, data), model_bits)

    def refined_bits(self, data: Data) -> float:
        rows, coded = self._run(Coder(), self.source_alphabet.indices(data))[1].T
        return refined_bits(coded, self.source_alphabet.size, *predictions(self.table, rows, coded))

    def _run(self, coder: Coder, indices: Indices) -> tuple[Indices, Indices]:
        """Code the cells; return them, and the kernel's trace, in the order of the scan."""
        lattice, trace = self.lattice, np.zeros((self.form.size, 2), np.int32)
        canvas, trace[: lattice.seed_cells, 0] = lattice.canvas(indices), -1
        for span in chunks(len(trace), _CHUNK):
            near = lattice.places(self.neighbours, np.arange(span.start, span.stop))
            known = self.shape, self.table.rows, canvas, near, trace
            tape = coder.tape(len(near))
            check_possible(_code_chunk(tape, *known, span.start, int(lattice.relative)))
        return canvas[: len(trace)], trace

    def _rule(self) -> int | None:
        """Wolfram's number, if two symbols follow from nothing but the three cells above."""
        offsets = self.lattice.candidates[self.neighbours].tolist()
        above, relative = [[0, -1, step] for step in (1, 0, -1)], self.lattice.relative
        if self.source_alphabet.size != 2 or any(each not in above for each in offsets):
            return None
        ones, number = self.table.probabilities[:, 1], 0
        for pattern in range(8):
            node, cells = 0, [pattern >> above.index(offset) & 1 for offset in offsets]
            base = cells.pop(0) if relative else 0
            for cell in cells:
                is_leaf = self.shape.starts[node] == self.shape.starts[node + 1]
                if is_leaf or not (following := child(self.shape, node, cell ^ base)):
                    break
                node = following
            number |= (int(ones[self.shape.rows[node]] > 0.5) ^ base) << pattern
        return number if 0 < number < 255 else None


def code_tree(
    coder: Coder, alphabet: Alphabet, model: NeighbourTree | None, given: NDArray[Any] | None = None
) -> NeighbourTree:
    """Code all but the alphabet. A decoder passes no model, and the values of any given data."""
    lattice = code_lattice(coder, alphabet, model.lattice if model else None, given)
    shape = code_shape(coder, alphabet, model.shape if model else None)
    left, neighbours = list(range(len(lattice.candidates))), []
    for depth in range(
        lattice.relative + shape.depth
    ):  # Each by its rank among those that are left.
        rank = coder.natural(left.index(model.neighbours[depth]) if model else 0)
        require(rank < len(left), "a neighbour is out of reach")
        neighbours.append(left.pop(rank))
    table = model.table if model else None
    table = code_table(coder, shape.row_count, alphabet.size, alphabet.length, table)
    return NeighbourTree(alphabet, lattice, neighbours, shape, table)


@lean_kernel
def _code_chunk(
    tape: Tape,
    shape: TreeShape,
    table: CodingRows,
    canvas: Indices,
    near: NDArray[np.int64],
    trace: Indices,
    start: int,
    relative: int,
) -> bool:
    """Code cells, those uniformly whose row is -1. `trace` gets each one's row and coded symbol."""
    size = table.alphabet_size
    for at in range(len(near)):
        cell, node = start + at, 0
        base = signed(canvas[near[at, 0]]) if relative else 0
        if trace[cell, 0] < 0:
            symbol = code_uniform(tape, (canvas[cell] - base) % size, size)
        else:
            for place in near[at, relative:]:
                if shape.starts[node] == shape.starts[node + 1]:
                    break
                following = child(shape, node, (canvas[place] - base) % size)
                if not following:
                    break
                node = following
            trace[cell, 0] = shape.rows[node]
            symbol = code_symbol(tape, table, shape.rows[node], (canvas[cell] - base) % size)
        if symbol < 0:
            return False
        canvas[cell], trace[cell, 1] = (symbol + base) % size, symbol
        tally(tape, 1)
    return True
