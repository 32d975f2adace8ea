"""Outliers: a set of rows that the model names, and codes under a wide law of their own."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, integer_bits, require
from kcomplex.coding.laws import Law, code_values
from kcomplex.coding.subsets import code_by_rank, code_in_sequence, subset_bits
from kcomplex.data.aliases import Floats
from kcomplex.data.grid import MAX_STEPS

MOST_SHARE = 1 / 4  # More are the data's own nature.
LEAST_ROWS = 6
_MANY = 4096
_MEDIAN_SQUARE = 0.455  # Of a standard Gaussian.
_FEW = 32  # Up to so many are named by rank.
_POWER_WEIGHTS = tuple((1 << 20) // ((power + 4) * (power + 5)) for power in range(32))
_POWER_BITS = np.log2(sum(_POWER_WEIGHTS) / np.array(_POWER_WEIGHTS))


class NamedOutliers(NamedTuple):
    """Rows whose misses follow Student's t(2), at 4^(power + 1) times the noise's unit.

    Those that all hold one `mark`, such as -999, cost nothing once that is stated.
    """

    places: NDArray[np.intp]  # Rising.
    power: int = 0
    mark: int | None = None

    @classmethod
    def fitted(
        cls, places: NDArray[np.intp], steps: NDArray[np.int64], centres: Floats, unit: float
    ) -> "NamedOutliers":
        """These rows, with their values and their predictions."""
        if places.size > 1 and steps.min() == steps.max():
            return cls(places, 0, int(steps[0]))
        usual = float(np.log2(np.abs(steps - centres) / unit + 1).mean())
        return cls(places, min(max(round(usual / 2 - 1.2), 0), len(_POWER_WEIGHTS) - 1))

    def choice_bits(self, count: int) -> float:
        """The length of `code_outliers`."""
        wild = self.places.size
        law_bits = _POWER_BITS[self.power] if self.mark is None else integer_bits(self.mark)
        return _number_bits(wild) + subset_bits(count, wild) + (wild > 1) + float(law_bits)

    def miss_bits(self, misses: Floats, unit: float) -> Floats:
        """About the length of each one's value."""
        scale = unit * 4.0 ** (self.power + 1)
        bits = np.log2(scale) + 1.5 * np.log2(2 + np.square(misses / scale))
        return np.asarray(bits * (self.mark is None))

    def code_values(
        self, coder: Coder, centres: Floats, unit: float, steps: NDArray[np.int64] | None = None
    ) -> NDArray[np.int64]:
        """Code their values, given their predictions."""
        if self.mark is None:
            return code_values(coder, Law.STUDENT2, centres, unit * 4.0 ** (self.power + 1), steps)
        if steps is not None and (steps != self.mark).any():
            raise ValueError("a row that the model marks holds another value")
        return np.full(centres.size, self.mark)


def code_outliers(coder: Coder, count: int, outliers: NamedOutliers | None) -> NamedOutliers:
    """Code how many of `count` rows are outliers, which, and how wide their law is."""
    places, power, mark = outliers or NamedOutliers(np.zeros(1, np.intp))
    digits = 0  # Elias's gamma code, since one outlier is the commonest case.
    while coder.flag(places.size >> digits > 1):
        digits += 1
        require(1 << digits < count, "there are too many outliers")
    wild = (1 << digits) + coder.uniform(places.size - (1 << digits), 1 << digits)
    require(wild < count, "there are too many outliers")
    if wild <= _FEW:
        places = np.array(code_by_rank(coder, count, wild, places.tolist()), np.intp)
    else:
        mask = None if coder.decoding else np.isin(np.arange(count), places)
        places = np.flatnonzero(code_in_sequence(coder, count, wild, mask))
    if wild > 1 and coder.flag(mark is not None):
        require(abs(mark := coder.integer(mark or 0)) <= MAX_STEPS, "a mark is out of range")
        return NamedOutliers(places, 0, mark)
    return NamedOutliers(places, coder.choice(power, _POWER_WEIGHTS))


def suspects(squares: Floats, slack_bits: float) -> NDArray[np.intp]:
    """The rows with the largest of these squared errors, if naming them may nearly pay.

    The estimate takes both groups for Gaussian, and tries every size of the wider one.
    """
    count = squares.size
    if count < LEAST_ROWS:
        return np.zeros(0, np.intp)
    # Among many rows, none can pay for its name if Gaussian noise would give one as far.
    usual = float(np.median(squares[:: count // _MANY])) / _MEDIAN_SQUARE if count > _MANY else 0.0
    if squares.max() < usual * (2 * math.log(count) + 4):
        return np.zeros(0, np.intp)
    rising, wild = np.sort(squares), np.arange(1, int(count * MOST_SHARE) + 1)
    inner = np.cumsum(rising)[-1 - wild] / (count - wild)
    outer = np.cumsum(rising[::-1])[wild - 1] / wild
    saved = count * math.log2(rising.mean()) - (count - wild) * np.log2(inner)
    saved = (saved - wild * np.log2(outer)) / 2 - 2 * np.log2(wild) - 4
    saved -= np.cumsum(np.log2((count + 1 - wild) / wild))
    if saved[best := int(saved.argmax())] < -slack_bits:
        return np.zeros(0, np.intp)
    return np.sort(np.argpartition(squares, -1 - best)[-1 - best :])


def _number_bits(wild: int) -> int:
    return 2 * wild.bit_length() - 1
