"""A ledger for codes that do not go through the data position by position."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import TALLIED
from kcomplex.coding.coder import Coder

Costs: TypeAlias = NDArray[np.float64]


def close_ledger(coder: Coder) -> bool:
    """Stop kernels from recording where the bits go; return whether they were to."""
    wanted = coder.tape(0).ledger.size > 0
    coder.open_ledger(0)
    return wanted


def fill_ledger(coder: Coder, costs: Costs, opening_bits: float = 0.0) -> None:
    """Make these the bits charged to each position, the first bearing `opening_bits` too."""
    coder.open_ledger(costs.size)
    tape = coder.tape(0)
    tape.ledger[:], tape.registers[TALLIED] = opening_bits + costs.cumsum(), costs.size


class Account:
    """Bits by position. It does nothing unless the coder keeps a ledger. Accounts may nest."""

    def __init__(self, coder: Coder, shape: int | tuple[int, ...]) -> None:
        self._coder = coder
        self._open = coder.tape(0).ledger.size > 0
        self._costs = np.zeros(shape if self._open else 0)
        self._opening_bits = self._charged_bits = coder.ideal_bits

    @contextlib.contextmanager
    def charging(self, places: Any = ...) -> Iterator[None]:
        """Charge what is coded inside to the positions that `places` indexes, in order.

        A stream that tallies fewer positions shares each among several.
        """
        if not self._open:
            yield
            return
        before = self._costs[places]
        self._coder.open_ledger(max(before.size, 1))
        self._coder.tape(0).registers[TALLIED] = 0
        yield
        costs, total_bits = self._coder.ledger(), self._coder.ideal_bits
        costs = costs if costs.size else np.array([total_bits])
        costs[0] -= self._charged_bits
        if before.size:
            share = before.size // costs.size
            self._costs[places] = before + np.repeat(costs / share, share).reshape(before.shape)
            self._charged_bits = total_bits

    def close(self, reorder: Callable[[Costs], Costs] = np.ravel) -> None:
        """Leave the coder's ledger as if each position had been tallied in turn."""
        if self._open:
            fill_ledger(self._coder, reorder(self._costs), self._opening_bits)
