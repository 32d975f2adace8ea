"""Given data as covariates: strings of numbers that run beside the data, step for step.

Encoder and decoder both derive them from the given data and the data's arrangement, so a code need
only say which it uses, and at what shift.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.compressors.signals.shapes import Arrangement, as_numbers
from kcomplex.data.aliases import Floats
from kcomplex.data.layers import filled_forward
from kcomplex.data.symbols import as_symbols
from kcomplex.data.value import Data, Kind
from kcomplex.io.headers import BITS, headed_layout
from kcomplex.numerics.ranks import level_of
from kcomplex.runtime.lazy import lazy

MAX_COVARIATES = 256
MAX_GRADES = 1 << 10
_GRADED = 1 << 16  # About so many values set the grades' limits.
_LARGEST = 1e100  # So that sums of squares stay finite.


@dataclass(frozen=True, eq=False)
class Covariate:
    """Each of the values stands for `repeat` steps. After the last, they start again."""

    values: NDArray[Any]
    repeat: int = 1

    @property
    def steps(self) -> int:
        """The length of one round."""
        return self.values.size * self.repeat

    def at(self, steps: NDArray[np.int64]) -> Floats:
        """The finite numbers at any steps. Wide integers, such as times, count from the first."""
        values = self.values[steps % self.steps // self.repeat]
        if values.dtype.kind != "f" and values.itemsize == 8:
            values = (values - self.values[0]).view(np.int64)
        return np.asarray(values.astype(np.float64).clip(-_LARGEST, _LARGEST))

    @lazy
    def backwards(self) -> "Covariate":
        """The same values, from the last to the first."""
        return Covariate(self.values[::-1], self.repeat)

    @lazy
    def grades(self) -> NDArray[np.int16]:
        """By step, the value's rank among the distinct ones; its quantile, if they are many."""
        sample = np.sort(self.values[:: 1 + self.values.size // _GRADED | 1])
        limits = np.unique(sample)
        if limits.size > MAX_GRADES:
            limits = np.unique(sample[np.arange(MAX_GRADES) * sample.size // MAX_GRADES])
        grades = np.searchsorted(limits[1:], self.values, "right").astype(np.int16)
        return np.repeat(grades, self.repeat)

    @lazy
    def counts(self) -> NDArray[np.int64]:
        """How often each grade occurs."""
        return np.bincount(self.grades)

    def grades_from(self, start: int, count: int) -> NDArray[np.int16]:
        """The grades of so many steps in a row."""
        first = self.grades[start % self.steps :][:count]
        rest = count - first.size
        return np.concatenate([first, np.resize(self.grades[:rest], rest)])

    def classes(self, most: int) -> NDArray[np.int64]:
        """For each grade: itself if there are at most `most`, or else its quantile among `most`."""
        counts = self.counts
        if counts.size <= most:
            return np.arange(counts.size)
        return level_of(counts.cumsum() - counts, counts, self.steps, most)


class Alignment(NamedTuple):
    """The data's step t goes with a covariate's step t + shift, counted from its end if so told."""

    covariate: int = 0
    shift: int = 0
    backwards: bool = False

    def among(self, covariates: Sequence[Covariate]) -> Covariate:
        """The covariate, in this alignment's direction."""
        covariate = covariates[self.covariate]
        return covariate.backwards if self.backwards else covariate


def code_alignment(
    coder: Coder, covariates: Sequence[Covariate], alignment: Alignment
) -> Alignment:
    """Code an alignment: in about one bit, if there is one covariate and no shift."""
    require(covariates, "it refers to given values, and there are none")
    covariate = coder.uniform(alignment.covariate, len(covariates))
    shift = coder.integer(alignment.shift)
    require(abs(shift) < 1 << 40, "a shift is out of range")
    return Alignment(covariate, shift, coder.flag(alignment.backwards, odds_against=32))


def given_words(alignments: Sequence[Alignment], count: int) -> str:
    """Which of `count` covariates a code uses, and how far the data lags behind the first."""
    used = len({each.covariate for each in alignments})
    words = "from given values" if count == 1 else f"from {used} of {count} given columns"
    words += ", backwards" * any(each.backwards for each in alignments[:1])
    lag = -alignments[0].shift if alignments else 0
    return f"{words} at lag {lag:,}" if lag else words


def covariates_of(parts: Sequence[Data], arrangement: Arrangement, size: int) -> list[Covariate]:
    """The covariates for `size` values so arranged. A step is a pixel or a time, all channels."""
    found: list[Covariate] = []
    for part in parts:
        if part.values.size:
            found += _split(_numbers(part), arrangement, size)
    return found[:MAX_COVARIATES]


def _numbers(part: Data) -> NDArray[Any]:
    """Numbers as they are, with gaps filled; a file's samples; anything else by its rank."""
    if part.kind is Kind.BYTES and (layout := headed_layout(part.raw)):
        values = layout.values(part.raw)
        values = np.unpackbits(values, axis=-1) if layout.type == BITS else values
    elif (numbers := as_numbers(part.values)) is not None:
        values = numbers
    else:
        symbols = as_symbols(part)
        assert symbols is not None
        values = symbols.indices.reshape(part.values.shape)
    return np.atleast_1d(values.squeeze())


def _split(values: NDArray[Any], arrangement: Arrangement, size: int) -> Iterator[Covariate]:
    steps = size // arrangement.channels
    if values.size == size and (len(values.shape) == 1 or steps == size):
        yield from _channels(values, arrangement)
    elif (rows := _stacked(values, steps)) is not None:
        for row in rows:
            yield from _channels(row, arrangement if steps == size else Arrangement())
    elif (rows := _stacked(values, size)) is not None:
        for row in rows:
            yield from _channels(row, arrangement)
    elif values.ndim == 2 and min(values.shape) ** 2 < max(values.shape):  # Of another length.
        yield from map(_filled, values if len(values) < values.shape[1] else values.T)
    else:
        yield _filled(values.reshape(-1))
        if steps % values.size == 0 and steps > values.size:  # One value for each row, perhaps.
            yield _filled(values.reshape(-1), steps // values.size)


def _stacked(values: NDArray[Any], size: int) -> NDArray[Any] | None:
    """The array as rows of `size` values, if its first or its last axes hold so many."""
    if values.size > MAX_COVARIATES * size:
        return None
    for axes in range(values.ndim, 0, -1):
        if math.prod(values.shape[:axes]) == size:
            return values.reshape(size, -1).T
        if math.prod(values.shape[-axes:]) == size:
            return values.reshape(-1, size)
    return None


def _channels(values: NDArray[Any], arrangement: Arrangement) -> Iterator[Covariate]:
    return map(_filled, arrangement.arrange(values.reshape(-1)).reshape(-1, arrangement.channels).T)


def _filled(values: NDArray[Any], repeat: int = 1) -> Covariate:
    if values.dtype.kind == "f":
        values = filled_forward(values, ~np.isfinite(values))
    return Covariate(values, repeat)
