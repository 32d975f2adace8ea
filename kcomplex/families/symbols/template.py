"""A template that repeats, with noise. A partial one states only the start of each period."""

import bisect
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.coding.distribution import (
    ProbabilityTable,
    SparseCounts,
    chances,
    code_symbols,
    code_table,
    quantise,
    uniform_table,
)
from kcomplex.compressors.mixing.mixer import read_bytes, write_bytes
from kcomplex.data.value import Data, Kind
from kcomplex.families.symbols.alphabet import Alphabet, Indices, SymbolModel
from kcomplex.families.symbols.refinement import refined_bits
from kcomplex.model.model import Fit

MIXED_SYMBOLS = 256  # The mixer takes bytes.
_MOST_CONFUSED = 256  # Up to so many symbols, each may have its own kinds of error.
_PARTS = 64
_NEAR_TIE = 2


class NoiseChannel(NamedTuple):
    """How a string departs from its template."""

    misses: ProbabilityTable  # Whether a symbol differs: one row, or one a template symbol.
    shifts: ProbabilityTable  # If so, by how many places in the alphabet, less one; rows alike.
    gaps: ProbabilityTable  # The symbols where the template says nothing.


class Template(SymbolModel):
    """The first symbols of every period are those of `template`, but for independent errors."""

    family = "periodic"

    def __init__(
        self, alphabet: Alphabet, period: int, template: Indices, channel: NoiseChannel, mixed: bool
    ) -> None:
        super().__init__(alphabet)
        self.period, self.template, self.channel, self.mixed = period, template, channel, mixed

    @property
    def order(self) -> int:
        """The period."""
        return self.period

    @property
    def description(self) -> str:
        seen, known = self.channel.misses.source, self.template.size
        share = seen.counts @ seen.symbols / max(seen.counts.sum(), 1)
        noise = f"with {100 * share:.3g}% changed" if share else "exactly"
        part = "a" if known == self.period else f"the first {known:,} of a"
        shown = self.source_alphabet.shown(self.template)
        return f"{part} template of {self.period:,} symbols ({shown}), repeated {noise}"

    @property
    def parameters(self) -> dict[str, Any]:
        """The period, the template, and the chance of a change: overall, or by symbol."""
        template = self.alphabet[self.template]
        return {
            "period": self.period,
            "template": self.form.shown(template),
            "change": self.channel.misses.probabilities[:, 1].squeeze()[()],
        }

    @property
    def centre(self) -> Data:
        """The template, repeated. Where it says nothing stands the likeliest symbol."""
        filler = self.channel.gaps.probabilities.argmax()
        return self.source_alphabet.data(np.where(self._expected < 0, filler, self._expected))

    def write_parameters(self, coder: Coder) -> None:
        code_period(coder, self.source_alphabet, self.period, by_phase=False)
        _code_template(coder, self.source_alphabet, self.period, self)

    def code(self, coder: Coder, indices: Indices | None) -> Indices:
        size, expected, channel = self.source_alphabet.size, self._expected, self.channel
        coded = np.zeros(expected.size, np.int32) if indices is None else self._shifted(indices)

        def part(table: ProbabilityTable, rows: NDArray[Any], symbols: NDArray[Any]) -> Indices:
            return code_symbols(coder, table, rows, None if indices is None else symbols)

        inside, outside = np.flatnonzero(expected >= 0), np.flatnonzero(expected < 0)
        rows = _rows(channel.misses, expected[inside])
        missed = inside[part(channel.misses, rows, coded[inside] > 0) > 0]
        rows = _rows(channel.shifts, expected[missed])
        coded[missed] = part(channel.shifts, rows, coded[missed] - 1) + 1
        coded[outside] = part(channel.gaps, np.zeros_like(outside), coded[outside])
        return np.asarray((coded + np.maximum(expected, 0)) % size)

    def residuals(self, data: Data) -> Data | None:
        if self.template.size < self.period:
            return None  # They would be mostly the data itself, which is measured anyway.
        shifted = self._shifted(self.source_alphabet.indices(data))
        return Data(Kind.ARRAY, shifted.astype(np.min_scalar_type(self.source_alphabet.size - 1)))

    def refined_bits(self, data: Data) -> float:
        """Of the shifts from the template, among which bursts of errors show."""
        shifted, expected = self._shifted(self.source_alphabet.indices(data)), self._expected
        (misses, shifts, gaps), known = self.channel, np.maximum(expected, 0)
        rows = _rows(misses, known)
        inside = chances(misses, rows, shifted > 0)
        inside *= np.where(shifted > 0, chances(shifts, _rows(shifts, known), shifted - 1), 1)
        found = np.where(expected < 0, chances(gaps, np.zeros_like(shifted), shifted), inside)
        return refined_bits(
            shifted, self.source_alphabet.size, np.where(expected < 0, -1, rows), found
        )

    def undivided_bits(self, data: Data) -> float | None:
        if not self.mixed:
            return None
        coder = Coder()
        write_bytes(coder, self.source_alphabet.indices(data).astype(np.uint8))
        return self.source_alphabet.bits + coder.ideal_bits

    @property
    def _expected(self) -> Indices:
        """The template's symbol at each position, or -1."""
        period = np.full(self.period, -1, np.int32)
        period[: self.template.size] = self.template
        return np.resize(period, self.form.size)

    def _shifted(self, indices: Indices) -> Indices:
        return np.asarray((indices - np.maximum(self._expected, 0)) % self.source_alphabet.size)


def _rows(table: ProbabilityTable, expected: Indices) -> Indices:
    return expected if table.levels.size > 1 else np.zeros_like(expected)


def code_period(
    coder: Coder, alphabet: Alphabet, period: int = 2, *, by_phase: bool = False
) -> tuple[int, bool]:
    """Code a period, and whether each phase has a distribution in place of a template's symbol."""
    period = coder.natural(period - 2) + 2
    require(period <= alphabet.length, "a period is longer than its data")
    return period, coder.flag(by_phase, odds_against=3)


def part_lengths(period: int) -> list[int]:
    """The lengths of partial templates. Steps are even, as each buys about as much as the last."""
    return sorted({period * part // _PARTS for part in range(_PARTS)} - {0})


def read_template(coder: Coder, alphabet: Alphabet, period: int) -> Template:
    """Read what follows the period."""
    return _code_template(coder, alphabet, period, None)


def _code_template(
    coder: Coder, alphabet: Alphabet, period: int, model: Template | None
) -> Template:
    size, length = alphabet.size, alphabet.length
    require(size > 1, "a template has only one symbol")
    known, parts = model.template.size if model else period, part_lengths(period)
    if coder.flag(known < period):
        known = parts[coder.uniform(bisect.bisect_left(parts, known), len(parts))]
    mixed = size <= MIXED_SYMBOLS and coder.flag(bool(model and model.mixed), odds_against=3)
    if not mixed:
        rows = np.zeros(known, np.int8)
        template = code_symbols(coder, uniform_table(size), rows, model.template if model else None)
    elif model:
        template = model.template
        write_bytes(coder, template.astype(np.uint8))
    else:
        template = read_bytes(coder, known).astype(np.int32)
        require(template.max() < size, "a symbol is not in the alphabet")
    misses, shifts, gaps = model.channel if model else (None, None, None)
    misses = code_table(coder, size if _code_by_symbol(coder, misses) else 1, 2, length, misses)
    if 2 < size <= _MOST_CONFUSED and _code_by_symbol(coder, shifts):
        shifts = code_table(coder, size, size - 1, length, shifts)
    else:
        shifts = _code_optional(coder, size - 1, length, shifts)
    gaps = _code_optional(coder, size if known < period else 1, length, gaps)
    return Template(alphabet, period, template, NoiseChannel(misses, shifts, gaps), mixed)


def _code_by_symbol(coder: Coder, table: ProbabilityTable | None) -> bool:
    """Code whether a table has a row for each symbol of the template."""
    return coder.flag(table is not None and table.levels.size > 1, odds_against=3)


def _code_optional(
    coder: Coder, size: int, length: int, table: ProbabilityTable | None
) -> ProbabilityTable:
    """Code a distribution, or in one bit that it is uniform."""
    if size > 1 and coder.flag(table is not None and bool(table.levels[0])):
        return code_table(coder, 1, size, length, table)
    return uniform_table(size)


def fit_template(
    alphabet: Alphabet,
    counts: SparseCounts,
    template: Indices,
    *,
    mixed: bool = False,
    price: float = 1,
) -> list[Fit]:
    """The model with this whole or partial template, from the counts by phase.

    Each bit spent on the channel must save `price` bits of data. Where a distribution for the
    gaps only just does, the smaller model without it follows.
    """
    size, length, edge = alphabet.size, alphabet.length, counts.starts[template.size]

    def cost(table: ProbabilityTable) -> float:
        return price * table.parameter_bits + table.data_bits

    def or_uniform(seen: NDArray[Any]) -> tuple[ProbabilityTable, float]:
        uniform_bits = float(seen.sum()) * math.log2(seen.size)
        if uniform_bits and cost(table := quantise(seen, length, 1 / price)) < uniform_bits:
            return table, table.data_bits
        return uniform_table(seen.size), uniform_bits

    expected = np.repeat(template, np.diff(counts.starts[: template.size + 1]))
    shifted, weights = (counts.symbols[:edge] - expected) % size, counts.counts[:edge]
    by_symbol = np.bincount(2 * expected + (shifted > 0), weights, 2 * size).reshape(size, 2)
    tables = [quantise(each, length, 1 / price) for each in (by_symbol.sum(axis=0), by_symbol)]
    misses = min(tables, key=cost)
    shifts, shift_bits = or_uniform(np.bincount(shifted, weights, size)[1:])
    if 2 < size <= _MOST_CONFUSED:
        confusions = np.bincount(size * expected + shifted, weights, size * size).reshape(size, -1)
        own = quantise(confusions[:, 1:], length, 1 / price)
        if cost(own) < (cost(shifts) if shifts.levels[0] else shift_bits):
            shifts, shift_bits = own, own.data_bits
    gaps, gap_bits = or_uniform(np.bincount(counts.symbols[edge:], counts.counts[edge:], size))
    choices = [(gaps, gap_bits)]
    uniform_bits = float(counts.counts[edge:].sum()) * math.log2(size)
    if gaps.levels[0] and uniform_bits - gap_bits < _NEAR_TIE * price * gaps.parameter_bits:
        choices.append((uniform_table(size), uniform_bits))
    period, known_bits = counts.starts.size - 1, misses.data_bits + shift_bits
    return [
        Template(alphabet, period, template, NoiseChannel(misses, shifts, gaps), mixed).fit(
            known_bits + bits
        )
        for gaps, bits in choices
    ]
