"""What the families for symbols share: the data as a string over an alphabet that they state."""

import functools
from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.coding.distribution import check_possible
from kcomplex.coding.values import code_alphabet
from kcomplex.compressors.compressor import Setting
from kcomplex.data.symbols import Symbols, as_symbols
from kcomplex.data.value import Data, Form, Kind
from kcomplex.families.symbols.refinement import refined_bits
from kcomplex.model.model import Family, Fit, Model
from kcomplex.runtime.options import Effort
from kcomplex.runtime.text import printable

MAX_ALPHABET = 1 << 16
_SHOWN_SYMBOLS = 24

Indices = NDArray[np.int32]


class Alphabet(NamedTuple):
    """How data of one form is written as indices into an alphabet."""

    form: Form
    values: NDArray[Any]
    bits: float = 0.0  # The length of the alphabet's code.

    @property
    def size(self) -> int:
        """The number of symbols in the alphabet."""
        return self.values.size

    @property
    def length(self) -> int:
        """The number of symbols in the data."""
        return self.form.size

    def indices(self, data: Data) -> Indices:
        """Data as indices; ValueError if it has a symbol from outside the alphabet."""
        symbols = as_symbols(data)
        assert symbols is not None
        if symbols.alphabet.tobytes() == self.values.tobytes():
            return symbols.indices
        places = {key: place for place, key in enumerate(_keys(self.values))}
        known = np.array([places.get(key, -1) for key in _keys(symbols.alphabet)], np.int32)
        check_possible(known.min(initial=0) >= 0)
        return known[symbols.indices]

    def data(self, indices: NDArray[Any]) -> Data:
        """The reverse of `indices`."""
        return self.form.filled(self.values[indices])

    def phrase(self, indices: Iterable[int]) -> Any:
        """Some symbols as the user knows them: a str, bytes, or a tuple of values."""
        shown = self.form.shown(self.values[list(indices)])
        return tuple(shown.tolist()) if self.form.kind is Kind.ARRAY else shown

    def shown(self, indices: NDArray[Any]) -> str:
        """Some symbols for a description, cut short if they are many."""
        phrase = self.phrase(indices[:_SHOWN_SYMBOLS].tolist())
        if self.values.dtype.kind == "b" and self.form.labels is None and indices.size > 1:
            text = "".join("01"[each] for each in phrase)
        elif isinstance(phrase, tuple):
            words = [f"{each:g}" if isinstance(each, float) else printable(each) for each in phrase]
            text = ("" if all(len(word) == 1 for word in words) else " ").join(words)
        else:
            text = repr(phrase).removeprefix("b")
        return text + "..." * (indices.size > _SHOWN_SYMBOLS)


def spell(form: Form, symbols: Symbols) -> Alphabet:
    """The data's own alphabet, with the length of its code."""
    return Alphabet(
        form,
        symbols.alphabet,
        _alphabet_bits(form._replace(labels=None), symbols.alphabet.tobytes()),
    )


@functools.lru_cache(2)  # Each family asks, and a thousand floats take 50 ms.
def _alphabet_bits(form: Form, alphabet: bytes) -> float:
    code_alphabet(coder := Coder(), form, np.frombuffer(alphabet, form.dtype))
    return coder.ideal_bits


def read_alphabet(coder: Coder, form: Form) -> Alphabet:
    """Read the alphabet that `SymbolModel.write` begins with."""
    values = code_alphabet(coder, form)
    require(values.size <= MAX_ALPHABET, "an alphabet is too large")
    return Alphabet(form, values)


def _keys(alphabet: NDArray[Any]) -> list[bytes]:
    keys: list[bytes] = alphabet.view(f"V{alphabet.itemsize}").tolist()
    return keys


def plural(count: int, noun: str) -> str:
    """A count with its noun."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


class SymbolModel(Model):
    """A model that states its alphabet, and then knows the data only as indices into it."""

    def __init__(self, alphabet: Alphabet) -> None:
        self.source_alphabet, self.form = alphabet, alphabet.form

    @property
    def alphabet(self) -> NDArray[Any]:
        """The symbols, in the order that the parameters have them. Characters are code points."""
        return self.source_alphabet.values

    @abstractmethod
    def write_parameters(self, coder: Coder) -> None:
        """Code all of the model but its alphabet."""

    @abstractmethod
    def code(self, coder: Coder, indices: Indices | None) -> Indices:
        """Code a string under the model. A decoder passes None."""

    def predict(self, indices: Indices) -> tuple[NDArray[Any], NDArray[np.float64]] | None:
        """At each position, a state that the past determines, and its symbol's probability."""
        return None

    def write(self, coder: Coder) -> None:
        code_alphabet(coder, self.form, self.alphabet)
        self.write_parameters(coder)

    def encode(self, coder: Coder, data: Data) -> None:
        self.code(coder, self.source_alphabet.indices(data))

    def decode(self, coder: Coder) -> Data:
        return self.source_alphabet.data(self.code(coder, None))

    def refined_bits(self, data: Data) -> float:
        indices = self.source_alphabet.indices(data)
        predictions = self.predict(indices)
        if predictions is None:
            return super().refined_bits(data)
        return refined_bits(indices, self.source_alphabet.size, *predictions)

    def fit(self, data_bits: float, parameter_bits: float | None = None) -> Fit:
        """The model with its lengths. `parameter_bits`, if known, leave out the alphabet's."""
        if parameter_bits is None:
            coder = Coder()
            self.write_parameters(coder)
            parameter_bits = coder.ideal_bits
        return Fit(self, self.source_alphabet.bits + parameter_bits, data_bits)


class SymbolFamily(Family):
    """A family for strings in which symbols recur: it needs two kinds, and not too many."""

    most_symbols: ClassVar[int] = 1024

    @abstractmethod
    def search(
        self, alphabet: Alphabet, indices: Indices, effort: Effort, rng: np.random.Generator
    ) -> Iterable[Fit]:
        """Models of every size for this string."""

    @abstractmethod
    def read_parameters(self, coder: Coder, alphabet: Alphabet) -> SymbolModel:
        """Read what `SymbolModel.write_parameters` wrote."""

    def propose(self, data: Data, effort: Effort, rng: np.random.Generator) -> Iterable[Fit]:
        symbols = as_symbols(data, min(self.most_symbols, data.values.size // 2))
        if symbols is None or symbols.alphabet.size < 2:
            return ()
        return self.search(spell(data.form, symbols), symbols.indices, effort, rng)

    def read_model(self, coder: Coder, setting: Setting) -> Model:
        return self.read_parameters(coder, read_alphabet(coder, setting.form))
