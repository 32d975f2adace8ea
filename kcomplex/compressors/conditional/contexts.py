"""Counting symbols in contexts that are made of given values and of earlier symbols.

As in `counting`, a symbol is a few halvings of the alphabet. A context's counts lean on those of
all contexts together. Where the first feature is an amount, its neighbouring classes share each
count, which makes the estimate a kernel density.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape, code_bit, tally
from kcomplex.coding.coder import Coder, require
from kcomplex.compressors.conditional.covariates import Alignment, Covariate, code_alignment
from kcomplex.runtime.jit import lean_kernel, signed
from kcomplex.runtime.progress import chunks

MAX_DEPTH = 10
MAX_FEATURES = 16
MAX_CELLS = 1 << 21  # Contexts times symbols.
STRENGTHS = (1 / 256, 1 / 32, 1 / 4, 1.0, 4.0, 16.0, 64.0)  # What all contexts together count for.
USUAL_STRENGTH = STRENGTHS.index(1.0)
_STRENGTH_WEIGHTS = (1, 1, 2, 8, 2, 1, 1)
_REACH = 3  # A count is shared with so many classes on each side, in a triangle.
_FADE_BITS = 2  # The strength grows by so many doublings with each halving that fades.
OWN = -1  # In place of a covariate: the symbols themselves.


class Feature(NamedTuple):
    """A value near each symbol, in up to 2^depth classes. An own one has a negative shift."""

    source: Alignment = Alignment()
    depth: int = 1


class ContextPlan(NamedTuple):
    """What makes a context, and how its counts are used."""

    features: tuple[Feature, ...] = ()
    strength: int = USUAL_STRENGTH
    smoothed: bool = False
    fading: int = 0  # Over so many last halvings, the context tells less and less.


class ContextCode(NamedTuple):
    """All that both sides know of some symbols before their plan."""

    covariates: Sequence[Covariate]
    priors: NDArray[np.float64]  # The count with which each symbol starts.

    def full_depth(self, source: Alignment) -> int:
        """The depth that tells all of a source's values apart."""
        return max(1, (self._values(source) - 1).bit_length())

    def cells(self, plan: ContextPlan) -> int:
        """How many pairs of counts a plan needs."""
        return math.prod(self._radices(plan)) * self.priors.size

    def code_plan(self, coder: Coder, plan: ContextPlan) -> ContextPlan:
        """Code a plan; a decoder passes any."""
        count = coder.natural(len(plan.features) - 1) + 1 if coder.flag(bool(plan.features)) else 0
        require(count <= MAX_FEATURES, "a context has too many features")
        features = []
        for source, depth in plan.features or [Feature()] * count:
            if coder.flag(source.covariate == OWN, odds_against=2):
                source = Alignment(OWN, -1 - coder.natural(-1 - source.shift))
                require(source.shift > -1 << 40, "a lag is out of range")
            else:
                source = code_alignment(coder, self.covariates, source)
            features.append(Feature(source, coder.uniform(depth - 1, self.full_depth(source)) + 1))
        strength = coder.choice(plan.strength, _STRENGTH_WEIGHTS)
        smoothed = self.may_smooth(features) and coder.flag(plan.smoothed)
        fading = coder.uniform(plan.fading, self.full_depth(Alignment(OWN)))
        plan = ContextPlan(tuple(features), strength, smoothed, fading)
        require(self.cells(plan) <= MAX_CELLS, "there are too many contexts")
        return plan

    @staticmethod
    def may_smooth(features: Sequence[Feature]) -> bool:
        """Whether the first feature is a given one, with classes enough to share counts."""
        return bool(features) and features[0].source.covariate != OWN and features[0].depth > 2

    def code_symbols(
        self, coder: Coder, plan: ContextPlan, indices: NDArray[np.int32], start: int = 0
    ) -> None:
        """Code the symbols that stand from step `start` on. A decoder's are filled in."""
        radices, size = self._radices(plan), self.priors.size
        weights = [math.prod(radices[:place]) for place in range(len(radices))]
        own, tables = [], []
        for (source, depth), weight in zip(plan.features, weights, strict=True):
            if source.covariate == OWN:
                own.append((-source.shift, max(self.full_depth(source) - depth, 0), weight))
            else:
                covariate = source.among(self.covariates)
                tables.append((covariate, source.shift, covariate.classes(1 << depth) * weight))
        reach = _REACH * plan.smoothed
        counts = np.zeros((math.prod(radices), size, 2), np.float32)
        lags, overall = np.array(own, np.int64).reshape(-1, 3), _halves(self.priors)
        faded = np.arange(1, MAX_DEPTH + 1) + plan.fading - self.full_depth(Alignment(OWN))
        # With no feature, the one context would only learn the overall counts a second time.
        strengths = (STRENGTHS[plan.strength] if plan.features else 2.0**60) * (
            1 << _FADE_BITS * faded.clip(0)
        )
        for part in chunks(indices.size):
            contexts = np.full(part.stop - part.start, reach)
            for covariate, shift, table in tables:
                contexts += table[covariate.grades_from(start + part.start + shift, contexts.size)]
            tape = coder.tape(contexts.size * size.bit_length())
            _code_chunk(
                tape, indices, part.start, contexts, lags, counts, overall, strengths, reach
            )

    def _values(self, source: Alignment) -> int:
        own = source.covariate == OWN
        return (self.priors if own else self.covariates[source.covariate].counts).size

    def _radices(self, plan: ContextPlan) -> list[int]:
        radices = [min(self._values(source), 1 << depth) for source, depth in plan.features]
        return [radices[0] + 2 * _REACH, *radices[1:]] if plan.smoothed else radices


def _halves(priors: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each split of the halvings, the prior counts below and above it."""
    halves = np.zeros((priors.size, 2))
    _sum_halves(priors, halves)
    return halves


@lean_kernel
def _sum_halves(priors: NDArray[np.float64], halves: NDArray[np.float64]) -> None:
    for symbol in range(priors.size):
        low, high = 0, priors.size
        while high - low > 1:
            split = (low + high) >> 1
            halves[split, 1 if symbol >= split else 0] += priors[symbol]
            low, high = (split, high) if symbol >= split else (low, split)


@lean_kernel
def _code_chunk(
    tape: Tape,
    indices: NDArray[np.int32],
    start: int,
    contexts: NDArray[np.int64],
    lags: NDArray[np.int64],
    counts: NDArray[np.float32],
    overall: NDArray[np.float64],
    strengths: NDArray[np.float64],
    reach: int,
) -> None:
    """A row of `lags` is how far back a symbol lies, the bits that it drops, and its weight."""
    for at in range(start, start + contexts.size):
        context, symbol = contexts[at - start], signed(indices[at])
        for row in range(len(lags)):
            if at >= lags[row, 0]:
                context += (indices[at - lags[row, 0]] >> lags[row, 1]) * lags[row, 2]
        low, high, depth = 0, len(overall), 0
        while high - low > 1:
            split, strength, depth = (low + high) >> 1, strengths[depth], depth + 1
            usual = overall[split, 1] / (overall[split, 0] + overall[split, 1])
            lower, upper = (
                np.float64(counts[context, split, 0]),
                np.float64(counts[context, split, 1]),
            )
            chance = (upper + strength * usual) / (lower + upper + strength)
            bit = code_bit(tape, 1 if symbol >= split else 0, chance)
            overall[split, bit] += 1
            for aside in range(-reach, reach + 1):
                counts[context + aside, split, bit] += 1 - abs(aside) / (reach + 1)
            low, high = (split, high) if bit else (low, split)
        indices[at] = low
        tally(tape, 1)
