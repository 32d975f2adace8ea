"""The family of context trees over neighbours."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder
from kcomplex.coding.distribution import quantise
from kcomplex.coding.scan import Scan, long_sides
from kcomplex.compressors.compressor import Setting
from kcomplex.data.given import as_given
from kcomplex.data.symbols import as_symbols
from kcomplex.data.value import Data
from kcomplex.families.context.model import NeighbourTree, code_tree
from kcomplex.families.context.search import chosen_lattice
from kcomplex.families.symbols.alphabet import Alphabet, Indices, read_alphabet, spell
from kcomplex.families.symbols.suffixes import grow_over
from kcomplex.families.symbols.tree import pruned_trees
from kcomplex.model.model import Family, Fit
from kcomplex.runtime.options import Effort

_MOST_SYMBOLS = 64
_CELLS_PER_SYMBOL = 4


@dataclass(frozen=True, eq=False)
class Contexts(Family):
    """For arrays of few symbols with two or three long sides; for a string, only beside another."""

    given: NDArray[Any] | None = None

    name = "context"

    def conditioned(self, given: Data) -> "Contexts":
        return Contexts(given.values)

    def propose(self, data: Data, effort: Effort, rng: np.random.Generator) -> Iterable[Fit]:
        shape, given = data.form.shape, self.given
        axes = len(long_sides(shape))
        if axes > 3 or (axes == 1 and (given is None or Scan(shape, (0,)).beside(given) is None)):
            return ()
        symbols = as_symbols(data, min(_MOST_SYMBOLS, data.values.size // _CELLS_PER_SYMBOL))
        if symbols is None or symbols.alphabet.size < 2:
            return ()
        return self._trees(spell(data.form, symbols), symbols.indices)

    def read_model(self, coder: Coder, setting: Setting) -> NeighbourTree:
        given = None if setting.given is None else as_given(setting.given).joined.values
        return code_tree(coder, read_alphabet(coder, setting.form), None, given)

    def _trees(self, alphabet: Alphabet, indices: Indices) -> Iterator[Fit]:
        lattice, order = chosen_lattice(alphabet, indices, self.given)
        canvas, cells = lattice.canvas(indices), np.arange(lattice.seed_cells, indices.size)
        size, seed_bits = alphabet.size, lattice.seed_cells * float(np.log2(alphabet.size))
        near = [canvas[lattice.places([each], cells)[:, 0]].astype(np.int8) for each in order]
        # Where exchanging the symbols changes nothing, as with spins, a relative tree is smaller.
        for relative in False, True:
            base, own = near[0] * relative, replace(lattice, relative=relative)
            contexts = ((each - base) % size for each in near[relative:])
            suffixes = grow_over(contexts, (canvas[cells] - base) % size, size)
            for tree, fineness in pruned_trees(suffixes, indices):
                table, depth = quantise(tree.counts, alphabet.length, fineness), tree.shape.depth
                model = NeighbourTree(alphabet, own, order[: relative + depth], tree.shape, table)
                yield model.fit(table.data_bits + seed_bits)


CONTEXT = Contexts()
