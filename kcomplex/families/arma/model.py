"""A seasonal ARIMA process as a model: its parameters on a lattice, and the code of a series."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape
from kcomplex.coding.cells import INSIDE, CellLaw, code_cell, code_cells, transformed
from kcomplex.coding.coder import Coder, require
from kcomplex.coding.laws import VALUE_STEPS
from kcomplex.coding.ledger import Account
from kcomplex.coding.values import code_grid
from kcomplex.compressors.compressor import Setting
from kcomplex.data.aliases import Floats
from kcomplex.data.grid import Grid
from kcomplex.data.value import Data, Form, Kind
from kcomplex.families.arma.kalman import (
    MAX_GAP_WORK,
    Filter,
    FilterSetup,
    Predictions,
    chunk_size,
    differencing,
    predict,
    predictions,
    run_filter,
    start_filter,
    step_work,
)
from kcomplex.families.arma.lattice import QuantisedProcess, code_process
from kcomplex.families.arma.process import Process
from kcomplex.families.arma.specification import Specification
from kcomplex.families.arma.timeline import Timeline, code_timeline
from kcomplex.families.arma.working import ObservedSteps
from kcomplex.model.composed import NoiseModel, read_noise_model
from kcomplex.model.laws import Continuous
from kcomplex.model.model import Model
from kcomplex.model.residuals import nearest_steps
from kcomplex.model.scales import Rows
from kcomplex.runtime.jit import lean_kernel
from kcomplex.runtime.lazy import lazy
from kcomplex.runtime.progress import chunks

Estimator = Callable[[], dict[str, Any]]  # Finds the maximum of the likelihood, when asked.

_DECODED_AT_ONCE = 1 << 14


@dataclass(frozen=True, eq=False)
class ArmaModel(Model):
    """Each value is its exact prediction from the earlier ones, plus noise.

    The filter skips gaps and outliers. The outliers are coded last, about their predictions.
    """

    form: Form
    grid: Grid
    timeline: Timeline
    lattice: QuantisedProcess
    noise: NoiseModel
    estimator: Estimator | None = field(default=None, repr=False)

    family = "arma"

    @property
    def order(self) -> tuple[int, int]:
        return self.lattice.orders[:2]

    @property
    def specification(self) -> Specification:
        """Its transform, differences and orders."""
        return Specification(self.noise.transform, *self.lattice[:3])

    @property
    def description(self) -> str:
        joint = "and" if self.specification.has_drift else "with"
        return f"{self.specification.name} {joint} {self.noise.describe(self.grid)}"

    @property
    def parameters(self) -> dict[str, Any]:
        level = 0.0 if self.specification.integration else self.lattice.origin
        return in_units(self.specification, self.lattice.process, level, self._scale, self.grid)

    @lazy
    def estimates(self) -> dict[str, Any] | None:
        return self.estimator() if self.estimator else None

    def write(self, coder: Coder) -> None:
        code_grid(coder, self.grid)
        code_timeline(coder, self.timeline)
        self.noise.write(coder)
        code_process(coder, self.noise.rows.size, self._scale, self.lattice)

    def encode(self, coder: Coder, data: Data) -> None:
        observed, (means, variances) = self._predicted(data)
        steps, wild, places = observed.steps, observed.outliers, self.timeline.places
        laws = np.column_stack([means, self._scale * np.sqrt(variances), np.zeros(steps.size)])
        account = Account(coder, self.form.size)
        with account.charging(np.delete(places, wild)):
            code_cells(coder, self.noise.cells, np.delete(laws, wild, axis=0), observed.kept)
        with account.charging(places[wild]):
            code_outlying(coder, self.noise, means[wild], steps[wild])
        account.close()

    def decode(self, coder: Coder) -> Data:
        observed = self._observations(np.zeros(self.noise.rows.size, np.int64))
        values, setup = observed.in_time(np.zeros(observed.steps.size)), self._setup(observed)
        process, origin = self.lattice.process, self.lattice.origin
        steps, moments = np.zeros(values.size, np.int64), np.zeros((2, values.size))
        state, chunk = start_filter(*process, setup), chunk_size(process.orders, setup)
        for part in chunks(values.size, chunk := min(chunk, _DECODED_AT_ONCE)):
            law = _ValueLaw(self.noise.cells, origin, self._scale)
            tape = coder.tape(VALUE_STEPS * chunk)
            _decode(tape, state, law, values[: part.stop], part.start, steps, moments)
        wild = observed.times_of(observed.outliers)
        steps[wild] = code_outlying(coder, self.noise, origin + moments[0, wild])
        steps = steps if observed.times is None else steps[observed.times]
        return self.grid.data(self.form, self.timeline.rows_of(steps))

    def residuals(self, data: Data) -> Data:
        observed, (means, _) = self._predicted(data)
        return Data(Kind.ARRAY, observed.steps - nearest_steps(self.noise.centres(means)))

    @property
    def _scale(self) -> float:
        assert isinstance(self.noise.law, Continuous)
        return self.noise.law.scale

    def _observations(self, steps: NDArray[np.int64]) -> ObservedSteps:
        return ObservedSteps(steps, self.timeline.times, self.noise.outlier_places)

    def _setup(self, observed: ObservedSteps) -> FilterSetup:
        return setup_of(observed, self.lattice, self._scale)

    def _predicted(self, data: Data) -> tuple[ObservedSteps, Predictions]:
        steps = self.timeline.values_of(self.grid.steps(data.values).reshape(-1))
        observed = self._observations(steps)
        return observed, predicted(observed, self.specification, self.lattice, self._scale)


def setup_of(observed: ObservedSteps, lattice: QuantisedProcess, scale: float) -> FilterSetup:
    """What the filter needs to know, if the noise has this scale."""
    weights = differencing(lattice.differences, lattice.seasonal_differences, lattice.orders.period)
    ratio = lattice.start_scale / scale
    return FilterSetup(weights, ratio * ratio, observed.length - observed.kept.size)


def predicted(
    observed: ObservedSteps, specification: Specification, lattice: QuantisedProcess, scale: float
) -> Predictions:
    """Each step's location on the transform's scale, and its variance over the noise's."""
    values = observed.in_time(specification.transform.held(observed.steps) - lattice.origin)
    means, variances = predictions(lattice.process, setup_of(observed, lattice, scale), values)
    times = slice(None) if observed.times is None else observed.times
    return Predictions(lattice.origin + means[times], variances[times])


def code_outlying(
    coder: Coder, noise: NoiseModel, means: Floats, steps: NDArray[np.int64] | None = None
) -> NDArray[np.int64]:
    """Code the outliers' steps, if there are any, given their locations."""
    if not noise.outliers:
        return np.zeros(0, np.int64)
    return noise.outliers.code_values(coder, noise.centres(means), noise.miss_unit, steps)


def in_units(
    specification: Specification, process: Process, level: float, scale: float, grid: Grid
) -> dict[str, Any]:
    """A process about a level on the transform's scale, and its noise, as users see them."""
    factor, offset = specification.transform.in_units(grid.precision)
    mean = factor * (level + process.constant)
    mean += 0.0 if specification.integration else offset + grid.offset
    drift = mean / specification.used_up if specification.has_drift else 0.0
    return process.coefficients | {"mean": mean, "drift": drift, "scale": factor * scale}


def read_arma(coder: Coder, setting: Setting) -> ArmaModel:
    """Read what `ArmaModel.write` wrote."""
    form = setting.form
    require(form.is_numeric and form.size, "an ARMA model is for numbers")
    grid, timeline = code_grid(coder), code_timeline(coder, Timeline(form.size, setting.observed))
    noise = read_noise_model(coder, Rows(timeline.places.size))
    law = noise.law
    require(isinstance(law, Continuous) and not (noise.scale or noise.atom), "no such ARMA noise")
    assert isinstance(law, Continuous)
    lattice = code_process(coder, noise.rows.size, law.scale)
    observed = ObservedSteps(
        np.zeros(noise.rows.size, np.int64), timeline.times, noise.outlier_places
    )
    setup = setup_of(observed, lattice, law.scale)
    require(step_work(lattice.orders, setup) <= MAX_GAP_WORK, "too many gaps for so many lags")
    return ArmaModel(form, grid, timeline, lattice, noise)


class _ValueLaw(NamedTuple):
    cells: CellLaw
    origin: float
    scale: float


@lean_kernel
def _decode(
    tape: Tape,
    state: Filter,
    law: _ValueLaw,
    values: Floats,
    start: int,
    steps: NDArray[np.int64],
    moments: Floats,
) -> None:
    """Fill in `steps` and `values` from `start` on, but where those are NaN."""
    cells = law.cells
    for at in range(start, values.size):
        if not math.isnan(values[at]):
            mean, variance, _ = predict(state, at)
            row = law.origin + mean, law.scale * math.sqrt(variance), 0.0
            steps[at] = code_cell(tape, cells, values, steps[at], row)
            step = max(float(steps[at]), INSIDE - cells.shift) if cells.power else float(steps[at])
            values[at] = transformed(cells.power, cells.shift, cells.pivot, step) - law.origin
        run_filter(state, values[: at + 1], at, math.inf, moments[0], moments[1])
