"""Floats that an expression computes, from the index or from the value before."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.coding.laws import Law, code_values
from kcomplex.coding.subsets import code_in_sequence
from kcomplex.families.formulas.phrasing import recipes
from kcomplex.families.formulas.recipes import FloatRecipe
from kcomplex.families.formulas.recognition import LEAST_VALUES, recognised
from kcomplex.families.rules.terms import Generator, TermForm, Terms
from kcomplex.runtime.progress import chunks

_SAMPLE = 96
_MOST_OCTAVE = 32  # A value that is more ulps away is an exception.
_EXACT_MEAN_BITS, _MOST_MEAN_BITS = 0.3, 14.0  # A value's: from a library's rounding; at most.
_CHUNK = 1 << 13
_NAN = np.array(np.nan).view(np.uint64)


@dataclass(frozen=True, eq=False)
class ComputedFloats(Generator):
    """The terms are the floats' bits. `ulps` holds what another library's rounding changed."""

    recipe: FloatRecipe = FloatRecipe()  # noqa: RUF009
    size: int = 0
    ulps: NDArray[np.int64] | None = None

    @classmethod
    def solve(cls, terms: Terms) -> Iterator["ComputedFloats"]:
        values = terms.values.view(np.float64)
        if values.size < LEAST_VALUES or not (laws := list(recognised(values))):
            return
        opening, size = values[:2].tolist(), values.size
        places = np.unique(np.linspace(1, size - 2, _SAMPLE).astype(np.intp))
        costs: dict[FloatRecipe, float] = {}
        for law in laws:
            for recipe in dict.fromkeys(recipes(law, size, opening)):
                costs[recipe] = _sampled_bits(recipe, values, places)
            if (least := min(costs.values(), default=math.inf)) < _EXACT_MEAN_BITS:
                break
        if least < _MOST_MEAN_BITS:
            near = (each for each, cost in costs.items() if cost <= 2 * least + _EXACT_MEAN_BITS)
            recipe = min(near, key=lambda each: costs[each] * size + _recipe_bits(each))
            made = cls(recipe, size)._from(np.roll(values, 1) if recipe.first else None, size)
            ulps = (terms.values - made).view(np.int64)
            ulps[: bool(recipe.first)] = ulps[np.abs(ulps.astype(np.float64)) > 2**_MOST_OCTAVE] = 0
            yield cls(recipe, size, ulps if ulps.any() else None)

    def code(self, coder: Coder, frame: TermForm) -> "ComputedFloats":
        require(frame.form.dtype == np.uint64, "an expression is asked to give no floats")
        recipe, size = self.recipe.code(coder), frame.size
        own = np.zeros(0, np.int64) if self.ulps is None else self.ulps[self.ulps != 0]
        if not (count := coder.natural(own.size)):
            return ComputedFloats(recipe, size)
        require(count <= size, "more values are corrected than there are")
        places = code_in_sequence(coder, size, count, None if self.ulps is None else self.ulps != 0)
        # With 0 left out, one ulp either way is -1 or 0, and costs a bit.
        typical = int(np.quantile(np.abs(own), 0.8)) if own.size else 1
        octave = coder.natural((typical - 1).bit_length())
        require(octave <= _MOST_OCTAVE + 1, "a correction is too large")
        scale, middles = math.ldexp(0.25, octave), np.full(count, -0.5)
        moved = code_values(
            coder, Law.STUDENT2, middles, scale, own - (own > 0) if own.size else None
        )
        ulps = np.zeros(size, np.int64)
        ulps[places] = moved + (moved >= 0)
        return ComputedFloats(recipe, size, ulps)

    def run(self, frame: TermForm, count: int) -> NDArray[Any]:
        ulps = np.zeros(count, np.int64) if self.ulps is None else self.ulps[:count]
        if self.recipe.first is None:
            return self._from(None, count) + ulps.view(np.uint64)
        function, floats = self.recipe.function(self.size), np.empty(count)
        value, bits = np.float64(self.recipe.first.value(self.size)), floats.view(np.int64)
        with np.errstate(all="ignore"):
            for part in chunks(count, _CHUNK):
                for at, moved in enumerate(ulps[part].tolist(), part.start):
                    floats[at] = value
                    if moved and value == value:
                        bits[at] += moved
                    value = function(floats[at])
        return _bits(floats)

    def _from(self, inputs: NDArray[np.float64] | None, count: int) -> NDArray[np.uint64]:
        """The expression of these inputs, or else of the index."""
        function, floats = self.recipe.function(self.size), np.empty(count)
        inputs = np.arange(count, dtype=np.float64) if inputs is None else inputs
        with np.errstate(all="ignore"):
            for part in chunks(count, _CHUNK):
                floats[part] = function(inputs[part])
        return _bits(floats)

    @property
    def description(self) -> str:
        count = 0 if self.ulps is None else np.count_nonzero(self.ulps)
        return self.recipe.spelled(self.size) + f", {count:,} rounded otherwise" * bool(count)


def _bits(floats: NDArray[np.float64]) -> NDArray[np.uint64]:
    return np.where(np.isnan(floats), _NAN, floats.view(np.uint64))  # Machines' NaNs differ.


def _sampled_bits(
    recipe: FloatRecipe, values: NDArray[np.float64], places: NDArray[np.intp]
) -> float:
    """About what the corrections would cost for each value."""
    places = np.append(np.arange(1, LEAST_VALUES), places) if recipe.first else places
    with np.errstate(all="ignore"):
        inputs = values[places - 1] if recipe.first else places.astype(np.float64)
        made = recipe.function(values.size, np)(inputs)
    ulps = np.abs((made.view(np.int64) - values[places].view(np.int64)).astype(np.float64))
    return float(np.log2(1 + 7 * ulps).mean())


def _recipe_bits(recipe: FloatRecipe) -> float:
    coder = Coder()
    try:
        recipe.code(coder)
    except ValueError:  # A number is beyond the code's range.
        return math.inf
    return coder.ideal_bits
