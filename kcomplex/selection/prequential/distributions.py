"""Models that give a whole distribution: a function that returns one of SciPy's, or a density."""

import functools
import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.aliases import Floats
from kcomplex.selection.prequential.training import Outputs, in_words, quiet

_LEAST_MASS = 1e-7  # A difference of two tails keeps too few digits of less.


class GridCells(NamedTuple):
    """Values on their grids: a row for each observation, and a width for each column."""

    values: Floats
    widths: Floats

    def dithered(self, seed: int) -> Floats:
        """Each value anywhere in its cell. A density there bounds the cell's mass, on average."""
        noise = np.random.default_rng([seed, 1]).uniform(-0.5, 0.5, self.values.shape)
        return np.asarray(self.values + noise * self.widths)


@dataclass(frozen=True)
class DistributionTrainer:
    """As `Trainer`, but its outputs are each row's own bits."""

    model: Any
    X: Any
    y: NDArray[Any] | None  # None if X itself is coded.
    cells: GridCells
    dithered: Floats
    rows: NDArray[np.intp]

    def __call__(self, block: slice) -> Outputs:
        try:
            with quiet():
                return Outputs(self._bits(self.rows[: block.start], self.rows[block]))
        except MemoryError:
            raise
        except Exception as failure:  # Too few rows raise errors of every type.
            return Outputs(np.full(self.rows[block].size, np.nan), in_words(failure))

    def check(self) -> None:
        """Let the model raise its own error, if it cannot work even with all the rows."""
        with quiet():
            self._bits(self.rows, self.rows)

    def _bits(self, known: NDArray[np.intp], unseen: NDArray[np.intp]) -> Floats:
        from sklearn.base import clone
        from sklearn.utils import _safe_indexing  # Public, despite its name.

        taken, volume = functools.partial(_safe_indexing, self.X), np.log(self.cells.widths).sum()
        if hasattr(self.model, "fit"):
            fitted = clone(self.model).fit(self.dithered[known])
            logs = fitted.score_samples(self.dithered[unseen]) + volume
        else:
            law = (
                self.model(taken(known))
                if self.y is None
                else _conditional(self.model, taken(known), self.y[known], taken(unseen))
            )
            if not hasattr(law, "logpdf") and not hasattr(law, "logpmf"):
                raise TypeError(
                    f"the function gave a {type(law).__name__}: return a SciPy distribution"
                )
            if self.cells.widths.size > 1:
                logs = law.logpdf(self.dithered[unseen]) + volume
            else:
                logs = _log_masses(law, self.cells.values[unseen, 0], float(self.cells.widths[0]))
        return np.asarray(np.reshape(logs, unseen.size) / -math.log(2))


def _conditional(function: Callable[..., Any], X: Any, y: Any, new: Any) -> Any:
    parameters = inspect.signature(function).parameters.values()
    if (
        sum(each.default is each.empty and each.kind < each.VAR_POSITIONAL for each in parameters)
        != 2
    ):
        return function(X, y, new)
    fitted = function(X, y)
    return fitted(new) if callable(fitted) and not hasattr(fitted, "cdf") else fitted


def _log_masses(law: Any, values: Floats, width: float) -> Floats:
    """Of each value's cell, from whichever tail is nearer."""
    above = getattr(law, "sf", None) or law.ccdf
    low, high = values - width / 2, values + width / 2
    below = law.cdf(high)
    masses = np.where(below < 0.5, below - law.cdf(low), above(low) - above(high))
    density = law.logpdf(values) + math.log(width) if hasattr(law, "logpdf") else np.inf
    points = law.logpmf(values) if hasattr(law, "logpmf") else -np.inf
    slight = np.minimum(np.where(np.isfinite(density), density, points), math.log(2 * _LEAST_MASS))
    return np.where(masses <= _LEAST_MASS, slight, np.log(masses))
