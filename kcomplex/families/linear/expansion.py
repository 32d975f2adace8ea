"""`Expansion`: the regressors that each column of X stands for. A column is chosen as a whole.

An amount is one regressor, perhaps through a root or a logarithm, and one more if it has gaps or
a stretch with a level of its own. Labels are one for each level but the commonest.
"""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.data.aliases import Floats
from kcomplex.data.frame import Frame
from kcomplex.data.resolution import usual_range
from kcomplex.data.variables import Variable
from kcomplex.model.transforms import Transform, transforms_of_x

_MOST_LEVELS, _MOST_LEVEL_CELLS = 256, 1 << 26  # Rarer levels go with the commonest.
_GAP = -2.0  # The code of a missing label.
_PROBED_ROWS = 64
_FAR_WIDTHS = 4  # A cell is suspect this many widths beyond the bulk of its column.
# Of none, the root and the logarithm: beside y itself, and beside its logarithm.
_POWER_WEIGHTS = {False: (14, 1, 1), True: (4, 1, 4)}
_WINDOW_ODDS = 63


class Shaping(NamedTuple):
    """What is made of an amount: an index into its transforms, and a stretch (low, high]."""

    power: int = 0
    window: tuple[float, float] | None = None


Shapings: TypeAlias = Mapping[int, Shaping]  # By column. One that is left out is as it is.


class Expansion:
    """Rests on X alone, so a decoder makes the same. `numbers` holds the rows that have a y."""

    def __init__(self, frame: Frame, observed: NDArray[np.bool_] | None) -> None:
        self.frame, whole = frame, observed is None or observed.all()
        self.numbers = frame.numbers if whole else frame.numbers[observed]
        self.count, self.width = self.numbers.shape
        typed = frame.columns if isinstance(frame.source, tuple) else ()
        self.levels = {
            at: self._levels(at) for at, each in enumerate(typed) if each.kind == "category"
        }
        self._times = {at for at, each in enumerate(typed) if each.kind == "time"}
        self._least = self.numbers.min(axis=0)
        suspects, remote = self._remote_cells()
        self.remote_rows = np.flatnonzero(remote.any(axis=1))
        self._fences: dict[int, tuple[float, float]] = {}
        for at in suspects[remote.any(axis=0)].tolist():
            distinct = np.unique(self.numbers[~np.isnan(self.numbers[:, at]), at])
            if (usual := distinct[usual_range(distinct)]).size < distinct.size:
                middle, reach = float(usual[usual.size // 2]), 1e3 * float(usual[-1] - usual[0])
                self._fences[at] = middle - reach, middle + reach
        self.gaps = {*np.flatnonzero(np.isnan(self._least)).tolist(), *self._fences} - {
            *self.levels
        }
        self._transforms: dict[int, list[Transform]] = {}

    def is_simple(self, shapings: Shapings) -> bool:
        """Whether every column is one regressor."""
        windows = any(each.window for each in shapings.values())
        return not (self.gaps or windows or any(each.size != 1 for each in self.levels.values()))

    def size(self, column: int, shapings: Shapings) -> int:
        """The number of a column's regressors."""
        if column in self.levels:
            return self.levels[column].size
        return 1 + (column in self.gaps) + bool(shapings.get(column, Shaping()).window)

    def transforms(self, column: int) -> list[Transform]:
        """None, and then those that suit a column."""
        if self._least[column] < 0 and column not in self.gaps:
            return [Transform()]
        if column not in self._transforms:
            known = self.known(column) if column not in {*self.levels, *self._times} else None
            curved = known is not None and known.size and not self.variable(column).origin
            curved = curved and ((known > known.min()) & (known < known.max())).any()  # type: ignore[union-attr]
            self._transforms[column] = transforms_of_x(known) if curved else [Transform()]  # type: ignore[arg-type]
        return self._transforms[column]

    def variable(self, column: int) -> Variable:
        """What reads a column's new values."""
        return Variable.of(self.frame.columns[column])

    def known(self, column: int) -> Floats:
        """An amount's values, without its gaps."""
        values = self.amounts(column)
        return values[~np.isnan(values)] if column in self.gaps else values

    def amounts(self, column: int, values: Floats | None = None) -> Floats:
        """A column's values or new ones, in which a filler such as 9.97e36 is a gap."""
        values = self.numbers[:, column] if values is None else values
        if column not in self._fences:
            return values
        low, high = self._fences[column]
        return np.where((low <= values) & (values <= high), values, np.nan)

    def design(
        self, columns: Iterable[int], shapings: Shapings, new: Floats | None = None
    ) -> Floats:
        """The regressors of these columns, at the fitted rows or at `new` values of just them."""
        columns = list(columns)
        if new is None:
            new = self.numbers if len(columns) == self.width else self.numbers[:, columns]
            special = {
                *self.levels,
                *self.gaps,
                *(at for at in shapings if shapings[at] != Shaping()),
            }
            if special.isdisjoint(columns):
                return new
        parts = zip(columns, new.T, strict=True)
        found = [self._regressors(at, shapings.get(at, Shaping()), values) for at, values in parts]
        return np.column_stack([np.zeros((len(new), 0)), *(each for own in found for each in own)])

    def names(self, column: int, shapings: Shapings) -> list[str]:
        """What a column's regressors are called. Columns without names are x0, x1, ..."""
        name = f"x{column}" if self.frame.names is None else str(self.frame.names[column])
        variable, (power, window) = self.variable(column), shapings.get(column, Shaping())
        if column in self.levels:
            return [
                f"{name} is {'missing' if code == _GAP else variable.values(code)}"
                for code in self.levels[column]
            ]
        names = [self.transforms(column)[power].spelled(name)]
        if window:
            low, high = (
                f"{each:.6g}" if variable.kind == "amount" else variable.values(each)
                for each in window
            )
            names.append(
                f"{low} < " * (window[0] > -math.inf)
                + name
                + f" <= {high}" * (window[1] < math.inf)
            )
        return names + [f"{name} is missing"] * (column in self.gaps)

    def shaping_bits(self, column: int, shaping: Shaping, logged: bool) -> float:
        """The length of `code_shaping`."""
        if len(self.transforms(column)) == 1 and not shaping.window:
            return 0.0
        self.code_shaping(coder := Coder(), column, shaping, logged)
        return coder.ideal_bits

    def code_shaping(self, coder: Coder, column: int, shaping: Shaping, logged: bool) -> Shaping:
        """Code what is made of a column, given whether the location is a logarithm."""
        if column in self.levels:
            return Shaping()
        weights = _POWER_WEIGHTS[logged][: len(self.transforms(column))]
        power = coder.choice(shaping.power, weights)
        if not coder.flag(shaping.window is not None, _WINDOW_ODDS):
            return Shaping(power)
        edges = np.r_[-np.inf, np.unique(self.known(column))[:-1], np.inf]
        low, high = (
            float(edges[coder.uniform(int(np.searchsorted(edges, each)), edges.size)])
            for each in shaping.window or (0.0, 0.0)
        )
        require(low < high, "a stretch of a column is empty")
        return Shaping(power, (low, high))

    def _regressors(self, column: int, shaping: Shaping, values: Floats) -> list[Floats]:
        if column in self.levels:
            codes = np.nan_to_num(values, nan=_GAP)
            return [(codes == code).astype(np.float64) for code in self.levels[column]]
        values, transform = self.amounts(column, values), self.transforms(column)[shaping.power]
        missing, filled = np.isnan(values), values
        if missing.any():
            known = np.sort(self.known(column))
            filled = np.where(missing, known[known.size // 2] if known.size else 0.0, values)
        if transform.power:  # Where it has no value, it is that of the least fitted x.
            defined = filled + transform.shift > 0
            filled = (
                filled if defined.all() else np.where(defined, filled, self.known(column).min())
            )
            filled = np.maximum(transform.apply(filled), 0 if transform.power == 1 else -np.inf)
        found = [filled]
        if shaping.window:
            found.append(
                ((shaping.window[0] < values) & (values <= shaping.window[1])).astype(float)
            )
        return found + [missing * 1.0] * (column in self.gaps)

    def _levels(self, column: int) -> Floats:
        codes, counts = np.unique(
            np.nan_to_num(self.numbers[:, column], nan=_GAP), return_counts=True
        )
        ranked = np.argsort(-counts, kind="stable")[
            1 : min(_MOST_LEVELS, _MOST_LEVEL_CELLS // self.count + 2)
        ]
        return np.asarray(np.sort(codes[ranked[counts[ranked] > (codes.size > 2)]]))

    def _remote_cells(self) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """The columns that may have cells far from their bulk, and which of their cells are."""
        probed = np.sort(self.numbers[:: max(1, self.count // _PROBED_ROWS)], axis=0)
        known, columns = np.count_nonzero(~np.isnan(probed), axis=0), np.arange(self.width)
        low, high = probed[known // 8, columns], probed[known - 1 - known // 8, columns]
        with np.errstate(over="ignore"):
            reach = np.where(high > low, _FAR_WIDTHS * (high - low), np.inf)
            reach[list(self.levels)] = np.inf
            low, high = low - reach, high + reach
        suspects = np.flatnonzero(~((low <= self._least) & (self.numbers.max(axis=0) <= high)))
        cells = self.numbers[:, suspects]
        return suspects, (cells < low[suspects]) | (cells > high[suspects])
