"""A ledger for codes that do not go through the data position by position."""

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import TALLIED
from kcomplex.coding.coder import Coder


def close_ledger(coder: Coder) -> bool:
    """Stop kernels from recording where the bits go; return whether they were to."""
    wanted = coder.tape(0).ledger.size > 0
    coder.open_ledger(0)
    return wanted


def fill_ledger(coder: Coder, costs: NDArray[np.float64]) -> None:
    """Make these the bits charged to each position."""
    coder.open_ledger(costs.size)
    tape = coder.tape(0)
    tape.ledger[:], tape.registers[TALLIED] = costs.cumsum(), costs.size
