"""A context tree whose levels ask about neighbours along any axis, in an order that it states."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape, code_uniform, tally
from kcomplex.coding.coder import Coder, require
from kcomplex.coding.distribution import (
    ProbabilityTable,
    Rows,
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
        cells, rows = self._run(Coder(), self.source_alphabet.indices(data))
        return refined_bits(cells, self.source_alphabet.size, *predictions(self.table, rows, cells))

    def _run(self, coder: Coder, indices: Indices) -> tuple[Indices, Indices]:
        """Code the cells; return each one's symbol and row, in the order of the scan."""
        lattice, rows = self.lattice, np.zeros(self.form.size, np.int32)
        canvas, rows[: lattice.seed_cells] = lattice.canvas(indices), -1
        for span in chunks(rows.size, _CHUNK):
            near = lattice.places(self.neighbours, np.arange(span.start, span.stop))
            tape = coder.tape(len(near))
            check_possible(
                _code_chunk(tape, self.shape, self.table.rows, canvas, near, rows, span.start)
            )
        return canvas[: rows.size], rows

    def _rule(self) -> int | None:
        """Wolfram's number, if two symbols follow from nothing but the three cells above."""
        offsets = self.lattice.candidates[self.neighbours].tolist()
        above = [[0, -1, step] for step in (1, 0, -1)]
        if (
            self.source_alphabet.size != 2
            or not offsets
            or any(each not in above for each in offsets)
        ):
            return None
        ones, number = self.table.probabilities[:, 1], 0
        for pattern in range(8):
            node = 0
            for offset in offsets:
                if self.shape.starts[node] == self.shape.starts[node + 1]:
                    break
                if not (following := child(self.shape, node, pattern >> above.index(offset) & 1)):
                    break
                node = following
            number |= int(ones[self.shape.rows[node]] > 0.5) << pattern
        return number if 0 < number < 255 else None


def code_tree(
    coder: Coder, alphabet: Alphabet, model: NeighbourTree | None, given: NDArray[Any] | None = None
) -> NeighbourTree:
    """Code all but the alphabet. A decoder passes no model, and the values of any given data."""
    lattice = code_lattice(coder, alphabet, model.lattice if model else None, given)
    shape = code_shape(coder, alphabet, model.shape if model else None)
    left, neighbours = list(range(len(lattice.candidates))), []
    for depth in range(shape.depth):  # Each by its rank among those that are left.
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
    table: Rows,
    canvas: Indices,
    near: NDArray[np.int64],
    rows: Indices,
    start: int,
) -> bool:
    """Code cells, those uniformly whose row is -1 already; fill in the others' rows."""
    for at in range(len(near)):
        cell, node = start + at, 0
        if rows[cell] < 0:
            canvas[cell] = code_uniform(tape, signed(canvas[cell]), table.alphabet_size)
        else:
            for place in near[at]:
                if shape.starts[node] == shape.starts[node + 1]:
                    break
                following = child(shape, node, signed(canvas[place]))
                if not following:
                    break
                node = following
            rows[cell] = shape.rows[node]
            canvas[cell] = code_symbol(tape, table, shape.rows[node], signed(canvas[cell]))
        if canvas[cell] < 0:
            return False
        tally(tape, 1)
    return True
