"""Text as phrases from a lexicon, drawn independently until the string is long enough.

A string is coded by its cheapest parse alone. Other parses are wasted, so the probabilities of all
strings sum to somewhat less than 1.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape
from kcomplex.coding.coder import Coder
from kcomplex.coding.distribution import (
    CodingRows,
    ProbabilityTable,
    code_symbol,
    code_symbols,
    code_table,
    quantise,
)
from kcomplex.data.value import Data
from kcomplex.families.symbols.alphabet import Alphabet, Indices, SymbolFamily, SymbolModel, plural
from kcomplex.families.symbols.lexicon import Lexicon, code_lexicon
from kcomplex.families.symbols.refinement import refined_bits
from kcomplex.families.symbols.repair import merge_rounds
from kcomplex.model.model import Fit
from kcomplex.numerics.counts import surprise_bits
from kcomplex.runtime.jit import lean_kernel
from kcomplex.runtime.options import Effort
from kcomplex.runtime.progress import advance

_SPACING = {"fast": 8, "default": 2.5, "best": 1.4}  # Between the sizes of lexicons offered.
_REFITS = {"fast": 0, "default": 2, "best": 4}
_EXAMPLES = 3
_TELLING_LENGTH = 8  # Examples are common and long, but length beyond this counts for nothing.
_CHUNK = 1 << 18


class Grammar(SymbolModel):
    """A lexicon, and a probability for each of its phrases and of the single symbols."""

    family = "grammar"

    def __init__(self, alphabet: Alphabet, lexicon: Lexicon, table: ProbabilityTable) -> None:
        super().__init__(alphabet)
        self.lexicon, self.table = lexicon, table

    @property
    def order(self) -> int:
        """The number of rules."""
        return self.lexicon.lengths.size - self.source_alphabet.size

    @property
    def description(self) -> str:
        lengths, phrases = self.lexicon.lengths, self.lexicon.phrases()
        worth = self.table.probabilities[0] * np.minimum(lengths - 1, _TELLING_LENGTH) ** 2
        examples = [each for each in np.argsort(-worth, kind="stable")[:_EXAMPLES] if worth[each]]
        shown = ", ".join(
            self.source_alphabet.shown(phrases[each, : lengths[each]]) for each in examples
        )
        return f"a lexicon of {plural(self.order, 'phrase')}" + f", such as {shown}" * bool(
            examples
        )

    @property
    def parameters(self) -> dict[Any, float]:
        """The probability of each phrase that is used, the likeliest first."""
        shares, lengths = self.table.probabilities[0], self.lexicon.lengths
        phrases, found = self.lexicon.phrases(), dict[Any, float]()
        for token in np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]:
            phrase = self.source_alphabet.phrase(phrases[token, : lengths[token]].tolist())
            found[phrase] = found.get(phrase, 0.0) + float(shares[token])
        return found

    def parse(self, indices: Indices) -> tuple[Indices, NDArray[np.float64]]:
        """The tokens that a string is coded as, and the probability of each."""
        shares = self.table.probabilities[0]
        with np.errstate(divide="ignore"):
            tokens = self.lexicon.parse(indices, -np.log2(shares))
        return tokens, shares[tokens]

    def write_parameters(self, coder: Coder) -> None:
        code_lexicon(coder, self.source_alphabet, self.lexicon)
        code_table(coder, 1, self.lexicon.lengths.size, self.form.size, self.table)

    def code(self, coder: Coder, indices: Indices | None) -> Indices:
        if indices is not None:
            tokens, _ = self.parse(indices)
            code_symbols(coder, self.table, np.zeros_like(tokens), tokens)
            return indices
        read, phrases, at = np.zeros(self.form.size, np.int32), self.lexicon.phrases(), 0
        while at < read.size:
            at = _read(coder.tape(_CHUNK), self.table.rows, phrases, self.lexicon.lengths, read, at)
            advance(0)
        return read

    def refined_bits(self, data: Data) -> float:
        """Of the tokens, among which it shows that phrases depend on one another."""
        tokens, chances = self.parse(self.source_alphabet.indices(data))
        return refined_bits(tokens, self.lexicon.lengths.size, np.zeros_like(tokens), chances)


@lean_kernel
def _read(
    tape: Tape,
    table: CodingRows,
    phrases: NDArray[np.uint16],
    lengths: NDArray[np.int64],
    indices: Indices,
    at: int,
) -> int:
    """Read a chunk of symbols from `at`, and return where it ends. The last phrase may be cut."""
    stop = min(at + _CHUNK, indices.size)
    while at < stop:
        token = code_symbol(tape, table, 0, 0)
        for place in range(min(lengths[token], indices.size - at)):
            indices[at + place] = phrases[token, place]
        at += lengths[token]
    return at


class Grammars(SymbolFamily):
    """Lexicons of growing size. The largest is refitted to its own parse."""

    name = "grammar"

    def search(
        self, alphabet: Alphabet, indices: Indices, effort: Effort, rng: np.random.Generator
    ) -> Iterator[Fit]:
        offered, last = 0, None
        for lexicon, counts in merge_rounds(indices, alphabet.size):
            last = lexicon, counts
            if (rules := counts.size - alphabet.size) >= _SPACING[effort] * offered:
                offered = rules
                yield _fit(alphabet, indices, lexicon, counts)[0]
        for _ in range(1 + _REFITS[effort] if last else 0):
            assert last is not None
            fit, last = _fit(alphabet, indices, *last)
            yield fit

    def read_parameters(self, coder: Coder, alphabet: Alphabet) -> Grammar:
        lexicon = code_lexicon(coder, alphabet)
        table = code_table(coder, 1, lexicon.lengths.size, alphabet.length)
        return Grammar(alphabet, lexicon, table)


def _fit(
    alphabet: Alphabet, indices: Indices, lexicon: Lexicon, counts: NDArray[np.int64]
) -> tuple[Fit, tuple[Lexicon, NDArray[np.int64]]]:
    """The model for these counts of tokens; and its lexicon, with the counts of its own parse."""
    lexicon, weights = lexicon.tidied(counts)
    model = Grammar(alphabet, lexicon, quantise(weights, alphabet.length))
    tokens, chances = model.parse(indices)
    counts = np.bincount(tokens, minlength=weights.size)
    return model.fit(surprise_bits(chances)), (lexicon, counts)


GRAMMAR = Grammars()
