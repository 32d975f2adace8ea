"""Numbers as whole steps: of their grid, or from one value that occurs to the next."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder
from kcomplex.coding.values import code_alphabet, code_grid
from kcomplex.data.grid import Grid, exact_grid
from kcomplex.data.symbols import as_symbols
from kcomplex.data.value import Data, Form

_MOST_RANKS, _VALUES_PER_RANK = 4096, 16
_LEAST_GAP = 1.01  # In steps, on average, in the middle half of the alphabet.


class Levels(NamedTuple):
    """A grid, or else the alphabet of a picture whose contrast was stretched."""

    grid: Grid | None
    alphabet: NDArray[Any] | None = None

    @property
    def precision(self) -> float | None:
        """A step in the user's units; None if steps are ranks."""
        return self.grid and self.grid.precision

    def steps(self, data: Data) -> NDArray[np.int64]:
        """The data's values as steps."""
        if self.grid:
            return self.grid.steps(data.values)
        rising = self._rising
        ranks = np.searchsorted(rising[:-1], data.values)
        if not np.array_equal(rising[ranks], data.values):
            raise ValueError("the data is impossible under this model")
        return ranks

    def data(self, form: Form, steps: NDArray[np.int64]) -> Data:
        """The reverse of `steps`. Ranks beyond the alphabet go to its ends."""
        if self.grid:
            return self.grid.data(form, steps)
        return form.filled(self._rising.take(steps, mode="clip"))

    @property
    def _rising(self) -> NDArray[Any]:
        assert self.alphabet is not None
        return np.sort(self.alphabet)


def possible_levels(data: Data) -> Iterator[Levels]:
    """The data's grid if it has one, and its alphabet if that has gaps and few members."""
    grid = exact_grid(data)
    symbols = as_symbols(data, min(_MOST_RANKS, data.values.size // _VALUES_PER_RANK))
    if grid:
        yield Levels(grid)
    if symbols and np.isfinite(alphabet := symbols.alphabet).all():
        middle = np.sort(alphabet)[alphabet.size // 4 : 3 * alphabet.size // 4 + 1]
        has_gaps = not grid or np.ptp(grid.steps(middle)) > _LEAST_GAP * (middle.size - 1)
        if has_gaps and np.unique(alphabet).size == alphabet.size:  # Zero may have two signs.
            yield Levels(None, alphabet)


def code_levels(coder: Coder, form: Form, levels: Levels | None = None) -> Levels:
    """Code a grid or an alphabet."""
    grid, alphabet = levels or (None, None)
    if coder.flag(alphabet is not None, odds_against=7):
        return Levels(None, code_alphabet(coder, form, alphabet))
    return Levels(code_grid(coder, grid))
