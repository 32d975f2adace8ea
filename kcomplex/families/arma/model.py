"""An ARMA process as a model: its parameters on a lattice, and the code of a series under it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape
from kcomplex.coding.coder import Coder, require
from kcomplex.coding.coefficients import Quantised, code_coefficients
from kcomplex.coding.laws import VALUE_STEPS, code_value, code_values
from kcomplex.coding.values import code_grid
from kcomplex.data.grid import Grid
from kcomplex.data.value import Data, Form, Kind
from kcomplex.families.arma.process import (
    Filter,
    Predictions,
    Process,
    absorb,
    check_order,
    chunk_size,
    predict,
    predictions,
    start_filter,
)
from kcomplex.model.model import Model
from kcomplex.model.noise import Noise, code_noise
from kcomplex.model.residuals import nearest_steps
from kcomplex.runtime.jit import lean_kernel
from kcomplex.runtime.lazy import lazy
from kcomplex.runtime.progress import chunks

Estimator = Callable[[], dict[str, Any]]  # Finds the maximum of the likelihood, when asked.

MAX_FINENESS = 46  # On a finer lattice the last reflection would round to 1.
_DECODED_AT_ONCE = 1 << 16


class QuantisedProcess(NamedTuple):
    """A process as it is coded.

    A reflection is 2u / (1 + u²), where u is a tick over `ticks_in_one`. That crowds the lattice
    toward ±1, as the Fisher information asks.
    """

    p: int
    ticks: tuple[int, ...]  # The AR part's, then the MA part's.
    fineness: int
    mean: Quantised

    @property
    def process(self) -> Process:
        """The process, in grid steps: the same floats on every machine."""
        u = np.array(self.ticks, np.float64) / ticks_in_one(self.fineness)
        reflections = 2 * u / (1 + u * u)
        return Process(reflections[: self.p], reflections[self.p :], float(self.mean.values[0]))


def ticks_in_one(fineness: int) -> int:
    """2, 3, 4, 6, 8, 12, ..."""
    return (2 + fineness % 2) << fineness // 2


def usual_fineness(count: int) -> int:
    """Where the lattice's step at 0 is about √(12 / count)."""
    return max(0, count.bit_length() - 5)


@dataclass(frozen=True, eq=False)
class ArmaModel(Model):
    """Each value is its exact prediction from the earlier ones, plus noise."""

    form: Form
    grid: Grid
    lattice: QuantisedProcess
    noise: Noise
    estimator: Estimator | None = field(default=None, repr=False)

    family = "arma"

    @property
    def order(self) -> tuple[int, int]:
        return self.lattice.p, len(self.lattice.ticks) - self.lattice.p

    @property
    def description(self) -> str:
        p, q = self.order
        name = f"ARMA({p}, {q})" if p and q else f"AR({p})" if p else f"MA({q})"
        return f"{name if p or q else 'a constant'} with {self.noise.describe(self.grid)}"

    @property
    def parameters(self) -> dict[str, Any]:
        return in_units(self.lattice.process, self.noise.scale, self.grid)

    @lazy
    def estimates(self) -> dict[str, Any] | None:
        return self.estimator() if self.estimator else None

    def write(self, coder: Coder) -> None:
        _code_model(coder, self.form, self)

    def encode(self, coder: Coder, data: Data) -> None:
        steps, (means, variances, *_) = self._predicted(data)
        code_values(coder, self.noise.law, means, self.noise.scale * np.sqrt(variances), steps)

    def decode(self, coder: Coder) -> Data:
        process, steps = self.lattice.process, np.zeros(self.form.size, np.int64)
        state, chunk = (
            start_filter(*process, np.empty(max(self.order) + steps.size)),
            min(chunk_size(process), _DECODED_AT_ONCE),
        )
        for part in chunks(steps.size, chunk):
            law, scale = int(self.noise.law), self.noise.scale
            _decode(
                coder.tape(VALUE_STEPS * chunk), state, law, scale, steps[: part.stop], part.start
            )
        return self.grid.data(self.form, steps)

    def residuals(self, data: Data) -> Data:
        steps, predicted = self._predicted(data)
        return Data(Kind.ARRAY, steps - nearest_steps(predicted.means))

    def _predicted(self, data: Data) -> tuple[NDArray[np.int64], Predictions]:
        steps = self.grid.steps(data.values).reshape(-1)
        return steps, predictions(self.lattice.process, steps.astype(np.float64))


def in_units(process: Process, scale: float, grid: Grid) -> dict[str, Any]:
    """A process in grid steps, and the scale of its noise, as users see them."""
    mean, scale = process.mean * grid.precision, scale * grid.precision
    return {"ar": process.ar, "ma": process.ma, "mean": mean, "scale": scale}


def read_arma(coder: Coder, form: Form) -> ArmaModel:
    """Read what `ArmaModel.write` wrote."""
    require(form.is_numeric, "an ARMA model is for numbers")
    blank = QuantisedProcess(0, (), 0, Quantised(np.zeros(1, np.int64)))
    return _code_model(coder, form, ArmaModel(form, Grid(1, 0), blank, Noise()))


def _code_model(coder: Coder, form: Form, model: ArmaModel) -> ArmaModel:
    grid, noise = code_grid(coder, model.grid), code_noise(coder, form.size, model.noise)
    _, ticks, fineness, mean = model.lattice
    p, q = (coder.natural(lags) for lags in model.order)
    require(p + q < form.size, "an ARMA model has more lags than values")
    check_order(p, q)
    if p + q:
        usual = usual_fineness(form.size)
        fineness = usual + coder.integer(fineness - usual)
        require(0 <= fineness <= MAX_FINENESS, "an ARMA model's lattice is out of range")
    last = ticks_in_one(fineness) - 1
    ticks = tuple(
        coder.uniform(tick + last, 2 * last + 1) - last for tick in ticks or [0] * (p + q)
    )
    mean = code_coefficients(coder, 1, 4 * noise.scale / math.sqrt(form.size), mean)
    return ArmaModel(form, grid, QuantisedProcess(p, ticks, fineness, mean), noise)


@lean_kernel
def _decode(
    tape: Tape, state: Filter, law: int, scale: float, steps: NDArray[np.int64], start: int
) -> None:
    for at in range(start, steps.size):
        mean, variance = predict(state, at)
        steps[at] = code_value(tape, law, steps[at], mean, scale * math.sqrt(variance))
        absorb(state, at, float(steps[at]), mean, variance)
