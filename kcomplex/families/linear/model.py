"""Linear regression on some columns of a given X: which columns, their weights, and the noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kcomplex.coding.coder import Coder, require
from kcomplex.coding.coefficients import Quantised
from kcomplex.coding.subsets import subset_at_rank, subset_rank
from kcomplex.coding.values import code_grid
from kcomplex.compressors.compressor import Setting
from kcomplex.data.aliases import Floats
from kcomplex.data.grid import Grid
from kcomplex.data.typed import Form
from kcomplex.families.linear.expansion import Expansion, Shaping, Shapings
from kcomplex.model.categorical import Categorical
from kcomplex.model.composed import NoiseModel
from kcomplex.model.laws import LINK_STEPS, Continuous
from kcomplex.model.model import ModelReader
from kcomplex.model.regression import (
    Outcome,
    RegressionModel,
    Scaling,
    code_outcome,
    code_weights,
    given_frame,
    is_logged,
    location_of,
    standardise,
    weighted_sum,
    with_chances,
)
from kcomplex.runtime.lazy import lazy

MAX_FEATURES = 1000
_MOST_NAMED = 8


@dataclass(frozen=True, eq=False)
class FeatureModel(RegressionModel):
    """y's location is an intercept plus a multiple of each regressor of the chosen columns.

    Weights are for the standardised regressors, on the working scale, the intercept first. Among
    three or more classes, each but the first has its own. A point mass may follow a second sum.
    """

    form: Form
    expansion: Expansion = field(repr=False)
    columns: tuple[int, ...]
    shapings: Shapings
    grid: Grid
    noise: Outcome
    weights: tuple[Quantised, ...]
    unrounded: tuple[Floats, float | None] | None = None  # A row of weights for each sum, and σ.

    family = "features"

    @property
    def order(self) -> int:
        return len(self.columns)

    @property
    def description(self) -> str:
        frame, noise, shown = self.expansion.frame, self.noise, self.columns[:_MOST_NAMED]
        shaped = any(self.shapings.get(at, Shaping()).power for at in shown)
        names = [
            self.expansion.names(at, self.shapings)[0]
            if shaped and at not in self.expansion.levels
            else name
            for at, name in zip(shown, frame.labels(shown), strict=True)
        ]
        named = ", ".join(map(str, names))
        named += f" and {self.order - _MOST_NAMED:,} more" if self.order > _MOST_NAMED else ""
        if frame.names is None and not shaped:
            named = f"column{'s' * (self.order > 1)} {named}"
        law = (
            noise.describe(self.grid)
            if isinstance(noise, NoiseModel)
            else f"{noise.classes} classes"
        )
        return f"{f'linear in {named},' if self.columns else 'a constant'} with {law}"

    @property
    def parameters(self) -> dict[str, Any]:
        law = getattr(self.noise, "law", None)
        scale = law.scale if isinstance(law, Continuous) else None
        return self._in_units(np.array([each.values for each in self.weights]), scale)

    @property
    def estimates(self) -> dict[str, Any] | None:
        return self._in_units(*self.unrounded) if self.unrounded else None

    @lazy
    def location(self) -> Floats:
        return location_of(self._sums, self.noise, self.form.size)

    def completed(self) -> "FeatureModel":
        """The same, with the second sum handed to the noise if there is one."""
        if isinstance(self.noise, Categorical) or len(self.weights) == 1:
            return self
        return replace(self, noise=with_chances(self.noise, self._sums[1]))

    @property
    def _standard(self) -> tuple[Floats, Scaling]:
        return standardise(self.expansion.design(self.columns, self.shapings))

    @property
    def _sums(self) -> list[Floats]:
        standard = self._standard[0]
        return [weighted_sum(standard, each.values) for each in self.weights]

    @lazy
    def to_units(self) -> tuple[Floats, float]:
        """The matrix and the offset of the intercept that turn weights into your units."""
        twos, centres, spreads = self._standard[1]
        noise = self.noise
        unit, offset = (
            noise.in_units(self.grid) if isinstance(noise, NoiseModel) else (1 / LINK_STEPS, 0.0)
        )
        fraction, unit_twos = math.frexp(unit)
        with np.errstate(over="ignore"):
            matrix = np.diag(np.append(unit, np.ldexp(fraction / spreads, unit_twos - twos)))
        matrix[0, 1:] = -centres / spreads * unit
        return matrix, offset

    def write(self, coder: Coder) -> None:
        _code_model(coder, self)

    def _in_units(self, weights: Floats, scale: float | None) -> dict[str, Any]:
        matrix, offset = self.to_units
        values = weights.reshape(-1, len(matrix)) @ matrix.T
        values = values[0] if isinstance(self.noise, NoiseModel) else values
        return {
            "features": self.expansion.frame.labels(self.columns),
            "coefficients": values[..., 1:],
            "intercept": (values[..., 0] + offset)[()],
            "scale": None if scale is None else scale * float(matrix[0, 0]),
        }


def _code_model(coder: Coder, model: FeatureModel) -> FeatureModel:
    expansion, count = model.expansion, model.form.size
    size = coder.natural(model.order)
    require(size <= min(expansion.width, count - 1, MAX_FEATURES), "there are too many columns")
    columns = _code_subset(coder, expansion.width, size, model.columns)
    grid, (noise, chances) = code_grid(coder, model.grid), code_outcome(coder, count, model.noise)
    shapings = {
        at: expansion.code_shaping(coder, at, model.shapings.get(at, Shaping()), is_logged(noise))
        for at in columns
    }
    regressors, known = sum(expansion.size(at, shapings) for at in columns), iter(model.weights)
    weights = tuple(
        code_weights(coder, noise, count, regressors, next(known, None))
        for _ in range(noise.classes - 1 if isinstance(noise, Categorical) else 1 + chances)
    )
    return FeatureModel(model.form, expansion, columns, shapings, grid, noise, weights)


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
        expansion = Expansion(given_frame(setting), setting.observed)
        blank = FeatureModel(setting.form, expansion, (), {}, Grid(1, 0), Categorical(1), ())
        return _code_model(coder, blank).completed()


FEATURES = FeatureFamily()
