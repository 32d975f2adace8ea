"""Symbols in no order: the set of all data, all strings over an alphabet, types, categoricals."""

import math
from collections.abc import Iterator
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape, code_bit, decoding, tally
from kcomplex.coding.coder import Coder
from kcomplex.coding.distribution import (
    ProbabilityTable,
    chances,
    check_possible,
    code_symbols,
    code_table,
    sparse_counts,
    uniform_table,
)
from kcomplex.compressors.compressor import Setting
from kcomplex.data.symbols import as_symbols
from kcomplex.data.value import Data, Form, Kind
from kcomplex.families.symbols.alphabet import (
    MAX_ALPHABET,
    Alphabet,
    Indices,
    SymbolModel,
    plural,
    read_alphabet,
    spell,
)
from kcomplex.model.model import Family, Fit, Model, parameter_bits
from kcomplex.numerics.counts import coarsenings
from kcomplex.runtime.jit import lean_kernel, signed
from kcomplex.runtime.options import Effort
from kcomplex.runtime.progress import chunks

_CODE_POINTS = 0x110000
_FEW_SYMBOLS = 4096  # A larger alphabet is stated only if its symbols recur,
_LEAST_REPEATS = 4  # this often on average.
_TRIFLING_BITS = 64


class _ValueKind(IntEnum):
    EVERYTHING = 0
    STRINGS = 1
    TYPE_CLASS = 2
    CATEGORICAL = 3


def _code_sort(coder: Coder, sort: _ValueKind = _ValueKind.EVERYTHING) -> _ValueKind:
    return _ValueKind(coder.choice(sort, (1, 2, 1, 4)))


class Everything(Model):
    """All data of one form whose units, which are bytes or characters, fit in `width` bits."""

    family = "iid"

    def __init__(self, form: Form, width: int) -> None:
        self.form, self.width = form, width
        self.unit_count = min(1 << width, _CODE_POINTS)
        self._length = form.size * form.dtype.itemsize // _unit(form).itemsize

    @property
    def description(self) -> str:
        form, unit = self.form, "byte" if _unit(self.form).itemsize == 1 else "character"
        whole = plural(form.size, f"{form.dtype} value" if form.kind is Kind.ARRAY else unit)
        if self.width == (1 if form.dtype.kind == "b" else 8):
            return f"any {whole}"
        each = "each" if form.size == self._length else f"to a {unit}"
        return f"any {whole}, of {plural(self.width, 'bit')} {each}"

    @property
    def data_bits(self) -> float:
        """The logarithm of the set's size."""
        return self._length * math.log2(self.unit_count)

    def write(self, coder: Coder) -> None:
        _code_sort(coder, _ValueKind.EVERYTHING)
        _code_width(coder, self.form, self.width)

    def encode(self, coder: Coder, data: Data) -> None:
        units = _units(data)
        check_possible(units.max() < self.unit_count)
        for span in chunks(units.size):
            chunk = units[span]
            _code_uniformly(coder, self.unit_count, chunk.size, chunk)

    def decode(self, coder: Coder) -> Data:
        units = np.zeros(self._length, _unit(self.form))
        for span in chunks(units.size):
            chunk = units[span]
            chunk[:] = _code_uniformly(coder, self.unit_count, chunk.size, None)
        return self.form.filled(units.view(self.form.dtype))


def _unit(form: Form) -> np.dtype[Any]:
    return np.dtype("u4" if form.kind is Kind.TEXT or form.dtype.kind == "U" else "u1")


def _units(data: Data) -> NDArray[Any]:
    return data.values.reshape(-1).view(_unit(data.form))


def _code_width(coder: Coder, form: Form, width: int = 0) -> int:
    widest = 8 if _unit(form).itemsize == 1 else _CODE_POINTS.bit_length()
    return coder.choice(width, [8 if each == 8 else 1 for each in range(widest + 1)])


def _code_uniformly(coder: Coder, count: int, length: int, indices: NDArray[Any] | None) -> Indices:
    return code_symbols(coder, uniform_table(count), np.zeros(length, np.int8), indices)


class _Unordered(SymbolModel):
    family = "iid"
    sort: _ValueKind

    def write(self, coder: Coder) -> None:
        _code_sort(coder, self.sort)
        super().write(coder)

    def fit(self, data_bits: float, parameter_bits: float | None = None) -> Fit:
        coder, fit = Coder(), super().fit(data_bits, parameter_bits)
        _code_sort(coder, self.sort)
        return fit._replace(parameter_bits=fit.parameter_bits + coder.ideal_bits)


class IndependentSymbols(_Unordered):
    """Independent symbols from one distribution; without a `table`, all strings of them."""

    def __init__(self, alphabet: Alphabet, table: ProbabilityTable | None = None) -> None:
        super().__init__(alphabet)
        self.sort = _ValueKind.STRINGS if table is None else _ValueKind.CATEGORICAL
        self.table = uniform_table(alphabet.size) if table is None else table

    @property
    def description(self) -> str:
        alphabet, shares = self.source_alphabet, self.parameters
        if alphabet.size == 1:
            return f"the constant {alphabet.shown(np.array([0]))}"
        if self.sort is _ValueKind.STRINGS:
            return f"any string of {alphabet.length:,} over an alphabet of {alphabet.size:,}"
        if alphabet.size == 2:
            return f"a coin that gives {alphabet.shown(np.array([1]))} with chance {shares[1]:.3g}"
        return f"independent symbols from a distribution over {alphabet.size:,}"

    @property
    def parameters(self) -> NDArray[np.float64]:
        """The probability of each symbol of `alphabet`."""
        return np.asarray(self.table.probabilities[0])

    @property
    def estimates(self) -> NDArray[np.float64]:
        return np.asarray(self.table.source.shares()[0])

    def write_parameters(self, coder: Coder) -> None:
        if self.sort is _ValueKind.CATEGORICAL:
            code_table(coder, 1, self.source_alphabet.size, self.form.size, self.table)

    def code(self, coder: Coder, indices: Indices | None) -> Indices:
        return code_symbols(coder, self.table, np.zeros(self.form.size, np.int8), indices)

    def predict(self, indices: Indices) -> tuple[NDArray[Any], NDArray[np.float64]]:
        rows = np.zeros(indices.size, np.int8)
        return rows, chances(self.table, rows, indices)


class TypeClass(_Unordered):
    """All the strings with exactly these counts of the symbols, each at least 1."""

    sort = _ValueKind.TYPE_CLASS

    def __init__(self, alphabet: Alphabet, counts: NDArray[np.int64]) -> None:
        super().__init__(alphabet)
        self.counts = counts

    @property
    def description(self) -> str:
        if self.source_alphabet.size == 2:
            symbol = self.source_alphabet.shown(np.array([1]))
            return f"any string with {symbol} in exactly {plural(self.counts[1], 'place')}"
        return f"any order of the same symbols, of {self.source_alphabet.size:,} kinds"

    @property
    def parameters(self) -> NDArray[np.int64]:
        """The count of each symbol of `alphabet`."""
        return self.counts

    @property
    def data_bits(self) -> float:
        """The logarithm of the multinomial coefficient."""
        repeats = math.fsum(math.lgamma(count + 1) for count in self.counts.tolist())
        return (math.lgamma(self.form.size + 1) - repeats) / math.log(2)

    def write_parameters(self, coder: Coder) -> None:
        _code_counts(coder, self.source_alphabet, self.counts)

    def code(self, coder: Coder, indices: Indices | None) -> Indices:
        size = self.source_alphabet.size
        if indices is not None:
            check_possible(np.array_equal(np.bincount(indices, minlength=size), self.counts))
        coded = np.zeros(self.form.size, np.int32) if indices is None else indices.copy()
        before, drawn = np.append(0, np.cumsum(self.counts)), np.zeros((size, 2), np.int64)
        for span in chunks(coded.size):
            chunk = coded[span]
            _draw(coder.tape(chunk.size * size.bit_length()), chunk, before, drawn)
        return coded


def _code_counts(
    coder: Coder, alphabet: Alphabet, counts: NDArray[np.int64] | None = None
) -> NDArray[np.int64]:
    """Code the running totals of the counts, each between two that are known."""
    before = [0] * (alphabet.size + 1) if counts is None else [0, *np.cumsum(counts).tolist()]
    before[-1], pending = alphabet.length, [(0, alphabet.size)]
    while pending:
        low, high = pending.pop()
        if high - low > 1:
            split = (low + high) // 2
            least, most = before[low] + split - low, before[high] - (high - split)
            before[split] = least + coder.uniform(before[split] - least, most - least + 1)
            pending += [(low, split), (split, high)]
    return np.diff(before)


@lean_kernel
def _draw(
    tape: Tape, indices: Indices, before: NDArray[np.int64], drawn: NDArray[np.int64]
) -> None:
    """Code symbols as draws from an urn, by halves. What each half has lost stands at its split."""
    for at in range(indices.size):
        low, high = 0, len(drawn)
        while high - low > 1:
            split = (low + high) >> 1
            lower = before[split] - before[low] - drawn[split, 0]
            upper = before[high] - before[split] - drawn[split, 1]
            bit = 1 if upper else 0
            if lower and upper:
                above = not decoding(tape) and signed(indices[at]) >= split
                bit = code_bit(tape, 1 if above else 0, upper / (lower + upper))
            drawn[split, bit] += 1
            low, high = (split, high) if bit else (low, split)
        indices[at] = low
        tally(tape, 1)


class Independent(Family):
    """Models under which every order of the same symbols is as likely. One suits any data."""

    name = "iid"

    def propose(self, data: Data, effort: Effort, rng: np.random.Generator) -> Iterator[Fit]:
        form = data.form
        widest = Everything(form, int(_units(data).max()).bit_length())
        everything = Fit(widest, parameter_bits(widest), widest.data_bits)
        most = min(max(_FEW_SYMBOLS, form.size // _LEAST_REPEATS), MAX_ALPHABET)
        if (symbols := as_symbols(data, most)) is None:
            yield everything
            return
        alphabet = spell(form, symbols)
        strings = IndependentSymbols(alphabet).fit(form.size * math.log2(alphabet.size))
        # That bits are held as "0" and "1", or in int64, is no structure: their curve starts at n.
        if alphabet.bits > _TRIFLING_BITS or everything.bits < strings.bits + _TRIFLING_BITS:
            yield everything
        yield strings
        if alphabet.size > 1:
            counts = np.bincount(symbols.indices)
            for table in coarsenings(sparse_counts(counts), form.size, most=8):
                yield IndependentSymbols(alphabet, table).fit(table.data_bits, table.parameter_bits)
            type_class = TypeClass(alphabet, counts)
            yield type_class.fit(type_class.data_bits)

    def read_model(self, coder: Coder, setting: Setting) -> Model:
        form, sort = setting.form, _code_sort(coder)
        if sort is _ValueKind.EVERYTHING:
            return Everything(form, _code_width(coder, form))
        alphabet = read_alphabet(coder, form)
        if sort is _ValueKind.TYPE_CLASS:
            return TypeClass(alphabet, _code_counts(coder, alphabet))
        if sort is _ValueKind.STRINGS:
            return IndependentSymbols(alphabet)
        return IndependentSymbols(alphabet, code_table(coder, 1, alphabet.size, form.size))


IID = Independent()
