"""Strings with a period: a noisy template, or a distribution for each place in the period."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder
from kcomplex.coding.distribution import (
    ProbabilityTable,
    SparseCounts,
    chances,
    code_symbols,
    code_table,
    sparse_counts,
)
from kcomplex.data.value import Data
from kcomplex.families.symbols.alphabet import Alphabet, Indices, SymbolFamily, SymbolModel
from kcomplex.families.symbols.periods import likely_periods, majority, phase_counts
from kcomplex.families.symbols.template import (
    MIXED_SYMBOLS,
    code_period,
    fit_template,
    part_lengths,
    read_template,
)
from kcomplex.model.model import Fit
from kcomplex.numerics.counts import coarsenings, entropy_bits
from kcomplex.runtime.options import Effort
from kcomplex.runtime.progress import advance

_CANDIDATES = {"fast": 2, "default": 4, "best": 16}
_LEAST_REPEATS = 4  # For each symbol of the alphabet, before a phase is given its own distribution.
_PART_SYMBOLS = 1 << 19  # Of a long template, so few parts are offered that they fit in this.
_LEAST_PARTS = 4
_WORTH_MIXING_BITS = 16


class Phases(SymbolModel):
    """Independent symbols, whose distribution depends on the position modulo the period."""

    family = "periodic"

    def __init__(self, alphabet: Alphabet, table: ProbabilityTable) -> None:
        super().__init__(alphabet)
        self.table = table

    @property
    def order(self) -> int:
        """The period."""
        return self.table.levels.size

    @property
    def description(self) -> str:
        return f"a period of {self.order:,}, with a distribution for each place in it"

    @property
    def parameters(self) -> NDArray[np.float64]:
        """By place in the period, the probability of each symbol of `alphabet`."""
        return self.table.probabilities

    @property
    def estimates(self) -> NDArray[np.float64]:
        return self.table.source.shares()

    @property
    def centre(self) -> Data | None:
        """Each place's usual symbol, if on the whole these come more often than not."""
        shares = self.parameters
        if shares.max(axis=1).mean() <= 0.5:
            return None
        return self.source_alphabet.data(shares.argmax(axis=1)[self._rows])

    def write_parameters(self, coder: Coder) -> None:
        code_period(coder, self.source_alphabet, self.order, by_phase=True)
        code_table(coder, self.order, self.source_alphabet.size, self.form.size, self.table)

    def code(self, coder: Coder, indices: Indices | None) -> Indices:
        return code_symbols(coder, self.table, self._rows, indices)

    def predict(self, indices: Indices) -> tuple[NDArray[Any], NDArray[np.float64]]:
        # All phases share one state, or the refinement would have to learn each apart.
        return np.zeros_like(indices), chances(self.table, self._rows, indices)

    @property
    def _rows(self) -> Indices:
        return np.resize(np.arange(self.order, dtype=np.int32), self.form.size)


class Periodic(SymbolFamily):
    """Models for each likely period, and parts of the best one's template."""

    name = "periodic"
    most_symbols = 4096

    def search(
        self, alphabet: Alphabet, indices: Indices, effort: Effort, rng: np.random.Generator
    ) -> Iterator[Fit]:
        periods = likely_periods(indices, alphabet.size, _CANDIDATES[effort])
        unordered_bits = entropy_bits(sparse_counts(np.bincount(indices)))
        shortest, best = unordered_bits, None
        for period in periods:
            counts = phase_counts(indices, alphabet.size, period)
            template = majority(counts)
            if template.min() < template.max():  # A constant one is the iid model.
                (whole,) = fit_template(alphabet, counts, template)
                yield whole
                if whole.bits - alphabet.bits < shortest:
                    shortest, best = whole.bits - alphabet.bits, (counts, whole)
            if _LEAST_REPEATS * period * alphabet.size <= alphabet.length:
                for table in coarsenings(counts, alphabet.length, most=2):
                    yield Phases(alphabet, table).fit(table.data_bits)
            advance(0.5 / len(periods))
        if best:
            yield from _variants(alphabet, *best, unordered_bits)

    def read_parameters(self, coder: Coder, alphabet: Alphabet) -> SymbolModel:
        period, by_phase = code_period(coder, alphabet)
        if by_phase:
            return Phases(alphabet, code_table(coder, period, alphabet.size, alphabet.length))
        return read_template(coder, alphabet, period)


def _variants(
    alphabet: Alphabet, counts: SparseCounts, whole: Fit, unordered_bits: float
) -> Iterator[Fit]:
    """The template as the mixer codes it, if that is shorter; and its parts."""
    template, mixed = majority(counts), False
    if alphabet.size <= MIXED_SYMBOLS and template.size > _WORTH_MIXING_BITS:
        (shrunk,) = fit_template(alphabet, counts, template, mixed=True)
        if mixed := shrunk.bits < whole.bits - _WORTH_MIXING_BITS:
            yield (whole := shrunk)
    # In a part, a bit spent on anything else must buy as much as a bit of the template would.
    price = (unordered_bits - whole.data_bits) / (whole.parameter_bits - alphabet.bits)
    parts = part_lengths(template.size)
    stride = -(-len(parts) // max(_LEAST_PARTS, _PART_SYMBOLS // template.size))
    for known in parts[stride - 1 :: stride]:
        yield from fit_template(alphabet, counts, template[:known], mixed=mixed, price=price)
        advance(0.5 * stride / len(parts))


PERIODIC = Periodic()
