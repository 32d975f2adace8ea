"""What regressions share: standardised columns, their coded weights, and y about their sum."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.cells import LOG
from kcomplex.coding.coder import Coder, require
from kcomplex.coding.coefficients import Quantised, code_coefficients
from kcomplex.compressors.compressor import Setting
from kcomplex.data.aliases import Floats
from kcomplex.data.frame import Frame, read_frame
from kcomplex.data.grid import Grid
from kcomplex.data.typed import Data, Kind
from kcomplex.model.categorical import Categorical
from kcomplex.model.composed import NoiseModel, read_noise_model
from kcomplex.model.laws import LINK_STEPS, Bernoulli, Counts
from kcomplex.model.model import Model
from kcomplex.model.predictive import GAUSSIAN_SHOCKS, Predictive, Shocks, shocks_of
from kcomplex.model.residuals import nearest_steps
from kcomplex.model.scales import Rows
from kcomplex.runtime.jit import lean_kernel

Outcome: TypeAlias = NoiseModel | Categorical  # The law of y, given its location.

MAX_CLASSES = 256
LEAST_HEAP = 0.1  # Of the rows. The odds of a rarer point mass are not worth a sum of their own.
_OUTCOME_WEIGHTS = (14, 1, 1)
_MOST_SHOCK = 4.0  # In scales. One wild error would otherwise multiply every row's mean.
_TRIAL_SHIFT = 0.1
_GROSS_MEDIANS = 9.0  # Six deviations of Gaussian noise.


class Scaling(NamedTuple):
    """The map of each column to mean 0 and variance 1. Powers of two go first: no overflow."""

    twos: NDArray[np.intc]
    centres: Floats
    spreads: Floats  # Infinite for a constant column, which so becomes zeros.

    def applied(self, columns: Floats) -> Floats:
        """Any rows of these columns, mapped."""
        return np.asarray((np.ldexp(columns, -self.twos) - self.centres) / self.spreads)


def standardise(columns: Floats) -> tuple[Floats, Scaling]:
    """The columns with mean 0 and variance 1: the same floats on every machine."""
    highest, lowest = columns.max(axis=0), columns.min(axis=0)
    twos = np.frexp(np.maximum(highest, -lowest))[1]
    scaled = np.ldexp(columns, -twos, order="C")
    centres, spreads = np.zeros((2, twos.size))
    _standardise(scaled, centres, spreads)
    return scaled, Scaling(twos, centres, spreads)


@lean_kernel
def _standardise(columns: Floats, centres: Floats, spreads: Floats) -> None:
    rows, width = columns.shape
    for row in range(rows):
        for at in range(width):
            centres[at] += columns[row, at] - columns[0, at]  # Keeps the digits of offset values.
    for at in range(width):
        centres[at] = columns[0, at] + centres[at] / rows
    for row in range(rows):
        for at in range(width):
            columns[row, at] -= centres[at]
            spreads[at] += columns[row, at] * columns[row, at]
    for at in range(width):
        spread = math.sqrt(spreads[at] / rows)
        spreads[at] = spread if spread > 2.0**-52 else math.inf  # Less is rounding error.
    for row in range(rows):
        for at in range(width):
            columns[row, at] /= spreads[at]


def weighted_sum(standard: Floats, weights: Floats) -> Floats:
    """The intercept, which is the first weight, plus the weighted columns, in a fixed order."""
    sums = np.zeros(len(standard))
    for column, weight in zip(standard.T, weights[1:], strict=True):
        sums += weight * column
    return np.asarray(sums + weights[0])


def law_of_labels(count: int, classes: int) -> Outcome:
    """Two classes need one score, and any other number a score each."""
    return NoiseModel(Rows(count), Bernoulli()) if classes == 2 else Categorical(classes)


def location_of(sums: Sequence[Floats], noise: Outcome, count: int) -> Floats:
    """One sum; or the classes' scores, of which any first ones that have no sum are 0."""
    if isinstance(noise, NoiseModel):
        return sums[0]
    return np.column_stack([np.zeros((count, noise.classes - len(sums))), *sums])


def read_covariates(X: object, label: str = "X") -> Frame:
    """What a user passed as X. It may have gaps, but nothing infinite."""
    frame = read_frame(X, label)
    if not isinstance(frame.source, np.ndarray) or np.isinf(frame.source).any():
        for column in frame.columns:
            if column.values.dtype.kind == "f" and (bad := np.isinf(column.array)).any():
                row = int(bad.argmax())
                raise ValueError(
                    f"{column.label}[{row}] is {column.values[row]}: give a number, or a gap"
                )
    return frame


def given_frame(setting: Setting) -> Frame:
    """The X that a decoder was given, with the rows that have no y."""
    require(setting.form.is_numeric and len(setting.form.shape) == 1, "a regression is for numbers")
    require(setting.given is not None, "it is a regression, and no given=X was passed")
    try:
        frame = read_covariates(setting.given, "given")
    except TypeError as error:
        raise ValueError(f"the code is a regression, but {error}") from None
    rows = setting.form.size if setting.observed is None else setting.observed.size
    require(frame.shape[0] == rows, "it is for another number of rows")
    require(setting.observed is None or setting.observed.sum() == setting.form.size, "y has gaps")
    return frame


def code_outcome(coder: Coder, count: int, noise: Outcome) -> tuple[Outcome, bool]:
    """Code a number of classes, or else a noise model and whether it is `with_chances`."""
    chances = isinstance(noise, NoiseModel) and noise.rows.width > 0
    kind = coder.choice(2 if isinstance(noise, Categorical) else int(chances), _OUTCOME_WEIGHTS)
    if kind == 2:
        classes = 1 + coder.natural(noise.classes - 1 if isinstance(noise, Categorical) else 0)
        require(classes <= min(MAX_CLASSES, count), "there are too many classes")
        return Categorical(classes), False
    if isinstance(noise, NoiseModel) and not coder.decoding:
        noise.write(coder)
        return noise, chances
    return read_noise_model(coder, Rows(count, np.zeros((count, 1)) if kind else None)), bool(kind)


def with_chances(noise: NoiseModel, scores: Floats) -> NoiseModel:
    """The same noise, whose point mass may follow a second sum: the log odds of lying on it."""
    rows = noise.rows._replace(covariates=scores[:, None], names=("a second sum",))
    return replace(noise, rows=rows)


def unit_of(noise: Outcome) -> float:
    """The noise's usual size on the working scale."""
    return noise.unit if isinstance(noise, NoiseModel) else LINK_STEPS


def is_logged(noise: Outcome) -> bool:
    """Whether the location is the logarithm of an amount."""
    return isinstance(noise, NoiseModel) and (
        noise.transform.power == LOG or isinstance(noise.law, Counts)
    )


def median_start(steps: NDArray[np.int64], location: Floats) -> list[Floats]:
    """For `choose_noise`: a fit moved to its errors' median, if gross ones may have pulled it."""
    errors = steps - location
    sizes = np.abs(errors - (middle := np.median(errors)))
    return [location + middle] * bool(sizes.max() > _GROSS_MEDIANS * np.median(sizes))


def straightened(noise: NoiseModel, location: Floats, ceiling: float) -> Floats:
    """Above the ceiling an exponential goes on along its tangent, so that no mean explodes."""
    if not is_logged(noise) or ceiling == math.inf:
        return location
    unit = LINK_STEPS if isinstance(noise.law, Counts) else noise.transform.pivot
    excess = np.maximum(location - ceiling, 0) / unit
    return np.asarray(np.minimum(location, ceiling) + unit * np.log1p(excess))


def balanced_shocks(noise: NoiseModel, location: Floats, steps: NDArray[np.int64]) -> Shocks:
    """The errors to take a mean over, shifted so that the fitted means add up to y's total."""
    shocks = shocks_of(noise, location, steps)
    if shocks is GAUSSIAN_SHOCKS:
        return shocks
    rows = np.delete(np.arange(steps.size), noise.outlier_places)
    values = shocks.values.clip(-_MOST_SHOCK, _MOST_SHOCK)
    known = Predictive.of(noise, location[rows], noise.rows.taken(rows))
    before, after = (
        known._replace(shocks=shocks._replace(values=values + shift)).mean().mean()
        for shift in (0.0, _TRIAL_SHIFT)
    )
    if not 0 < before < after:
        return shocks._replace(values=values)
    shift = _TRIAL_SHIFT * math.log(steps[rows].mean() / before) / math.log(after / before)
    return shocks._replace(values=values + shift)


def code_weights(
    coder: Coder, noise: Outcome, count: int, columns: int, weights: Quantised | None
) -> Quantised:
    """Code an intercept and the weights of standardised columns, which `count` rows determine."""
    usual_step = unit_of(noise) * math.sqrt(12 / count)
    return code_coefficients(coder, columns + 1, usual_step, None if coder.decoding else weights)


class RegressionModel(Model):
    """y, on a grid, under a fixed law about a location that the given data determines."""

    grid: Grid
    noise: Outcome

    @property
    @abstractmethod
    def location(self) -> Floats:
        """On the law's working scale. Every machine must compute the same bits."""

    @property
    def ranks(self) -> NDArray[np.intp] | None:
        """Where each row of `location` stands in the data, if they are in another order."""
        return None

    def encode(self, coder: Coder, data: Data) -> None:
        steps = self.grid.steps(data.values)
        self.noise.encode(coder, self.location, steps if self.ranks is None else steps[self.ranks])

    def decode(self, coder: Coder) -> Data:
        return self.grid.data(self.form, self._in_order(self.noise.decode(coder, self.location)))

    @property
    def centre(self) -> Data:
        return self.grid.data(self.form, self._nearest())

    def residuals(self, data: Data) -> Data:
        return Data(Kind.ARRAY, self.grid.steps(data.values) - self._nearest())

    def _nearest(self) -> NDArray[np.int64]:
        if isinstance(self.noise, Categorical):
            return self._in_order(np.asarray(self.location.argmax(axis=1), np.int64))
        return self._in_order(nearest_steps(self.noise.centres(self.location)))

    def _in_order(self, steps: NDArray[np.int64]) -> NDArray[np.int64]:
        if self.ranks is None:
            return steps
        restored = np.empty_like(steps)
        restored[self.ranks] = steps
        return restored
