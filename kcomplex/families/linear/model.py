"""Linear regression on some columns of a given X: which columns, their coefficients, the noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.coding.coefficients import Quantised, code_coefficients
from kcomplex.coding.subsets import subset_at_rank, subset_rank
from kcomplex.coding.values import code_grid
from kcomplex.compressors.compressor import Setting
from kcomplex.data.grid import Grid
from kcomplex.data.matrices import Matrix, as_matrix
from kcomplex.data.value import Form
from kcomplex.model.model import ModelReader
from kcomplex.model.noise import Noise, NoisyModel, code_noise
from kcomplex.runtime.jit import lean_kernel
from kcomplex.runtime.lazy import lazy

Floats = NDArray[np.float64]

MAX_FEATURES = 1000
_MOST_NAMED = 8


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


@dataclass(frozen=True, eq=False)
class FeatureModel(NoisyModel):
    """y is an intercept, plus a multiple of each chosen column, plus noise.

    Coefficients are for the standardised columns, in steps of the grid, the intercept first.
    """

    form: Form
    matrix: Matrix = field(repr=False)
    columns: tuple[int, ...]
    grid: Grid
    noise: Noise
    quantised: Quantised
    least_squares: tuple[Floats, float] | None = None  # Unrounded coefficients, and their σ.

    family = "features"

    @property
    def order(self) -> int:
        return len(self.columns)

    @property
    def description(self) -> str:
        named = ", ".join(map(str, self.matrix.labels(self.columns[:_MOST_NAMED])))
        named += f" and {self.order - _MOST_NAMED:,} more" if self.order > _MOST_NAMED else ""
        if self.matrix.names is None:
            named = f"column{'s' * (self.order > 1)} {named}"
        shape = f"linear in {named}," if self.columns else "a constant"
        return f"{shape} with {self.noise.describe(self.grid)}"

    @property
    def parameters(self) -> dict[str, Any]:
        return self._in_units(self.quantised.values, self.noise.scale)

    @property
    def estimates(self) -> dict[str, Any] | None:
        return self._in_units(*self.least_squares) if self.least_squares else None

    @property
    def means(self) -> Floats:
        return linear_means(standardise(self._chosen)[0], self.quantised.values)

    @lazy
    def scaling(self) -> Scaling:
        """Of the chosen columns."""
        return standardise(self._chosen)[1]

    def write(self, coder: Coder) -> None:
        _code_model(coder, self)

    @property
    def _chosen(self) -> Floats:
        return self.matrix.values[:, list(self.columns)]

    def _in_units(self, weights: Floats, scale: float) -> dict[str, Any]:
        (twos, centres, spreads), unit = self.scaling, self.grid.precision
        slopes, (fraction, unit_twos) = weights[1:] / spreads, math.frexp(unit)
        with np.errstate(over="ignore"):
            coefficients = np.ldexp(slopes * fraction, unit_twos - twos)
        return {
            "features": self.matrix.labels(self.columns),
            "coefficients": coefficients,
            "intercept": float(weights[0] - slopes @ centres) * unit,
            "scale": scale * unit,
        }


def linear_means(standard: Floats, weights: Floats) -> Floats:
    """The intercept plus the weighted columns, summed in a fixed order."""
    means = np.zeros(len(standard))
    for column, weight in zip(standard.T, weights[1:], strict=True):
        means += weight * column
    return np.asarray(means + weights[0])


def _code_model(coder: Coder, model: FeatureModel) -> FeatureModel:
    count, width = model.matrix.values.shape
    size = coder.natural(model.order)
    require(size <= min(width, count - 1, MAX_FEATURES), "a regression has too many columns")
    columns = _code_subset(coder, width, size, model.columns)
    grid, noise = code_grid(coder, model.grid), code_noise(coder, count, model.noise)
    usual_step = max(noise.scale, 0.25) * math.sqrt(12 / count)
    quantised = code_coefficients(
        coder, size + 1, usual_step, None if coder.decoding else model.quantised
    )
    return FeatureModel(model.form, model.matrix, columns, grid, noise, quantised)


def _code_subset(coder: Coder, width: int, size: int, members: Sequence[int]) -> tuple[int, ...]:
    """Code rising `members` as one of the subsets of at most that size.

    Counting only those of that size would make the last columns cheaper to take than to leave.
    """
    ways = [1]
    for taken in range(size):
        ways.append(ways[-1] * (width - taken) // (taken + 1))
    rank = coder.uniform(subset_rank(members), sum(ways))
    require(rank < ways[-1], "a subset is out of range")
    if not coder.decoding:
        return tuple(members)
    return tuple(subset_at_rank(rank, width, size))


class FeatureFamily(ModelReader):
    """Reads what `select_features` wrote."""

    name = "features"

    def read_model(self, coder: Coder, setting: Setting) -> FeatureModel:
        require(setting.form.is_numeric, "a regression is for numbers")
        require(setting.given is not None, "it is a regression, and no given=X was passed")
        try:
            matrix = as_matrix(setting.given, "given")
        except TypeError as error:
            raise ValueError(f"the code is a regression, but {error}") from None
        require(len(matrix.values) == setting.form.size, "it is for another number of rows")
        blank = Quantised(np.zeros(1, np.int64))
        return _code_model(
            coder, FeatureModel(setting.form, matrix, (), Grid(1, 0), Noise(), blank)
        )


FEATURES = FeatureFamily()
