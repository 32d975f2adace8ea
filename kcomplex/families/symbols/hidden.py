"""Hidden Markov models. The data is coded under the sum over all paths, and never states one."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape, code_bit, decoding, tally
from kcomplex.coding.coder import Coder, require
from kcomplex.coding.distribution import ProbabilityTable, check_possible, code_table, quantise
from kcomplex.data.aliases import Floats
from kcomplex.data.value import Data
from kcomplex.families.symbols.alphabet import Alphabet, Indices, SymbolFamily, SymbolModel
from kcomplex.families.symbols.baum_welch import MAX_STATES, BaumWelch
from kcomplex.families.symbols.forward_backward import HMM, posteriors, predictive_chances
from kcomplex.model.model import Fit
from kcomplex.numerics.counts import surprise_bits
from kcomplex.runtime.jit import lean_kernel, signed
from kcomplex.runtime.lazy import lazy
from kcomplex.runtime.options import Effort
from kcomplex.runtime.progress import chunks

# Hidden counts tell less than seen ones would, so even the best tables are often coarser.
_FINENESSES = (1, 1 / 4, 1 / 16, 1 / 256)
_NEVER = 0.05  # What is expected to have happened less often is first tried as impossible.
_SUMS_SCALE = 2.0**40
_CHUNK = 1 << 17


class Tables(NamedTuple):
    """A `HMM`, quantised."""

    transitions: ProbabilityTable
    emissions: ProbabilityTable


class HiddenChain(SymbolModel):
    """A chain of states that starts in each alike, and a distribution of symbols for each."""

    family = "hidden"

    def __init__(self, alphabet: Alphabet, tables: Tables, seen: Indices | None = None) -> None:
        super().__init__(alphabet)
        self.tables, self._seen = tables, seen

    @property
    def order(self) -> int:
        """The number of states."""
        return self.tables.transitions.levels.size

    @property
    def description(self) -> str:
        transitions = self.parameters.transitions
        moves = self.tables.transitions.source.totals @ (1 - transitions.diagonal())
        share = moves / max(self.tables.transitions.source.totals.sum(), 1)
        return f"a hidden chain of {self.order} states, which switches with chance {share:.2g}"

    @lazy
    def parameters(self) -> HMM:
        """The transitions, and each state's probability of each symbol of `alphabet`."""
        return HMM(*(table.probabilities for table in self.tables))

    @property
    def estimates(self) -> HMM:
        return HMM(*(table.source.shares() for table in self.tables))

    @property
    def centre(self) -> Data | None:
        """At each position, the likeliest of the symbols that the states stand for.

        A state stands for a symbol that it gives more often than not. If one has none, or all have
        the same, the states are no clean string.
        """
        emissions = self.parameters.emissions
        symbols, places = np.unique(emissions.argmax(axis=1), return_inverse=True)
        if self._seen is None or emissions.max(axis=1).min() <= 0.5 or symbols.size == 1:
            return None
        votes = posteriors(self.parameters, self._seen) @ np.eye(symbols.size)[places]
        return self.source_alphabet.data(symbols[votes.argmax(axis=1)])

    def write_parameters(self, coder: Coder) -> None:
        _code_tables(coder, self.source_alphabet, self.tables)

    def code(self, coder: Coder, indices: Indices | None) -> Indices:
        coded = np.zeros(self.form.size, np.int32) if indices is None else indices.copy()
        transitions, emissions = self.parameters
        # Sums of whole numbers are exact, so an impossible range has exactly no weight.
        before = np.zeros((self.source_alphabet.size + 1, self.order), np.int64)
        before[1:] = np.ceil(emissions.T * _SUMS_SCALE).astype(np.int64).cumsum(axis=0)
        beliefs = np.full((2, self.order), 1 / self.order)
        for span in chunks(coded.size, _CHUNK):
            chunk = coded[span]
            tape = coder.tape(chunk.size * self.source_alphabet.size.bit_length())
            check_possible(_code_chunk(tape, chunk, transitions, before, beliefs))
        return coded

    def predict(self, indices: Indices) -> tuple[NDArray[Any], NDArray[np.float64]]:
        return np.zeros(indices.size, np.int8), predictive_chances(self.parameters, indices)


def _code_tables(coder: Coder, alphabet: Alphabet, tables: Tables | None = None) -> Tables:
    transitions, emissions = tables or (None, None)
    states = coder.natural(transitions.levels.size - 2 if transitions else 0) + 2
    require(states <= MAX_STATES, "a hidden chain has too many states")
    require(states * alphabet.size <= alphabet.length, "a hidden chain is larger than its data")
    return Tables(
        code_table(coder, states, states, alphabet.length, transitions),
        code_table(coder, states, alphabet.size, alphabet.length, emissions),
    )


@lean_kernel
def _code_chunk(
    tape: Tape, indices: Indices, transitions: Floats, before: NDArray[np.int64], beliefs: Floats
) -> bool:
    """Code each symbol by halving the alphabet, then update the belief, which is `beliefs[0]`."""
    states = len(transitions)
    for at in range(indices.size):
        low, high, symbol = 0, len(before) - 1, signed(indices[at])
        while high - low > 1:
            split, lower, upper = (low + high) >> 1, 0.0, 0.0
            for state in range(states):
                lower += beliefs[0, state] * (before[split, state] - before[low, state])
                upper += beliefs[0, state] * (before[high, state] - before[split, state])
            bit = 1 if upper > 0 else 0
            if lower > 0 and upper > 0:
                bit = code_bit(tape, 1 if symbol >= split else 0, upper / (lower + upper))
            low, high = (split, high) if bit else (low, split)
        if low != symbol and not decoding(tape):
            return False
        indices[at], total = low, 0.0
        for state in range(states):
            beliefs[1, state] = beliefs[0, state] * (before[high, state] - before[low, state])
            total += beliefs[1, state]
        for following in range(states):
            weight = 0.0
            for state in range(states):
                weight += beliefs[1, state] * transitions[state, following]
            beliefs[0, following] = weight / total
        tally(tape, 1)
    return True


class Hidden(SymbolFamily):
    """Hidden chains of two states and more, with their tables at several precisions."""

    name = "hidden"

    def search(
        self, alphabet: Alphabet, indices: Indices, effort: Effort, rng: np.random.Generator
    ) -> Iterator[Fit]:
        for counts in BaumWelch(indices, alphabet.size, effort, rng).fits():
            emissions = counts.emissions
            ranks = np.argsort(emissions @ np.arange(alphabet.size) / emissions.sum(axis=1))
            full = HMM(counts.transitions[ranks][:, ranks], emissions[ranks])
            sparse = HMM(*(np.where(each < _NEVER, 0, each) for each in full))
            for fineness in _FINENESSES:
                fit = _fit(alphabet, indices, sparse, fineness)
                yield fit if math.isfinite(fit.bits) else _fit(alphabet, indices, full, fineness)

    def read_parameters(self, coder: Coder, alphabet: Alphabet) -> HiddenChain:
        return HiddenChain(alphabet, _code_tables(coder, alphabet))


def _fit(alphabet: Alphabet, indices: Indices, counts: HMM, fineness: float) -> Fit:
    tables = Tables(*(quantise(each, alphabet.length, fineness) for each in counts))
    model = HiddenChain(alphabet, tables, indices)
    return model.fit(surprise_bits(predictive_chances(model.parameters, indices)))


HIDDEN = Hidden()
