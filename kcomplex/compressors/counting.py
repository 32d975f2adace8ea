"""An adaptive code over the data's own alphabet, from counts in contexts of a fixed order.

It has nothing to learn but those counts, so it wins on coins, dice and short Markov chains, where
a mixer's many inputs only add noise. Its order -1 is the uniform code: log2 |A| bits a symbol.

A short string cannot afford to name an order. Its code averages over them all, and so its length
also moves smoothly with any bias or memory, however slight.
"""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape, code_bit, code_uniform, finish, tally
from kcomplex.coding.coder import Coder, require
from kcomplex.coding.values import code_alphabet
from kcomplex.compressors.compressor import MAX_SYMBOLS, Compressor, Job, Setting
from kcomplex.data.symbols import Symbols, as_symbols
from kcomplex.data.value import Data, Form
from kcomplex.numerics.dirichlet import dirichlet_bits
from kcomplex.numerics.ngrams import gram_counts
from kcomplex.runtime.jit import lean_kernel, signed
from kcomplex.runtime.progress import chunks

_MAX_CELLS = 1 << 20  # Contexts times symbols.

_SHORT = 1 << 10
# (Prior count, weight) of a uniform distribution, a nearly uniform one, and any.
_MEMORYLESS = ((2.0**40, 5.0), (4.0, 3.0), (0.5, 5.0))
_CONTEXTS, _PRIOR, _WEIGHT, _CONTEXT, _CHANCE = range(5)
_LEAST_WEIGHT = 2.0**-200  # Keeps weights clear of subnormal numbers, which some machines flush.


class Counting(Compressor):
    """Krichevsky-Trofimov estimates, at the order that promises the shortest code."""

    def write(self, coder: Coder, job: Job) -> str | None:
        if job.symbols is None:
            return None
        _code(coder, job.data.form, job.symbols)
        return "counting"

    def read(self, coder: Coder, setting: Setting) -> Data:
        alphabet, indices = _code(coder, setting.form, None)
        return setting.form.filled(alphabet[indices])


def _code(coder: Coder, form: Form, symbols: Symbols | None) -> Symbols:
    alphabet = code_alphabet(coder, form, symbols and symbols.alphabet)
    require(alphabet.size <= MAX_SYMBOLS, "an alphabet is too large")
    known = symbols.indices if symbols else None
    return Symbols(alphabet, code_indices(coder, alphabet.size, form.size, known))


def code_indices(
    coder: Coder, size: int, length: int, known: NDArray[np.int32] | None = None
) -> NDArray[np.int32]:
    """Code `length` symbols of an alphabet of `size` <= MAX_SYMBOLS. A decoder passes none."""
    indices = np.zeros(length, np.int32) if known is None else known
    if size == 1:
        return indices
    top = _top_order(size, length)
    if length <= _SHORT:
        _code_short(coder.tape(length * size.bit_length()), indices, *_untrained(size, top))
        return indices
    order = coder.natural(0 if known is None else _best_order(indices, size, top) + 1) - 1
    require(order <= top, "an order is too high")
    counts = np.zeros((size**order if order >= 0 else 0, size, 2), np.uint32)
    context = 0
    for span in chunks(length):
        chunk = indices[span]
        context = _code_chunk(coder.tape(chunk.size * size.bit_length()), chunk, counts, context)
    return indices


def short_lengths(opening: Coder, strings: Data) -> NDArray[np.int64] | None:
    """The length of each row's code, if each followed `opening`; None unless they are short.

    Rows that have the same alphabet share all of the work but the coding itself.
    """
    count, length = strings.values.shape
    symbols = as_symbols(strings, 63) if length <= _SHORT else None
    if symbols is None:
        return None
    rows, bits = symbols.indices.reshape(count, length), np.zeros(count, np.int64)
    alphabets = np.bitwise_or.reduce(np.int64(1) << rows, axis=1)
    for alphabet in np.unique(alphabets):
        used, alike = alphabet >> np.arange(symbols.alphabet.size) & 1 > 0, alphabets == alphabet
        size, coder = int(used.sum()), opening.copy()
        code_alphabet(coder, strings.form._replace(shape=(length,)), symbols.alphabet[used])
        ranks, found = (used.cumsum(dtype=np.int32) - 1)[rows[alike]], bits[alike]
        tape = coder.tape(length * size.bit_length())
        counts, experts = _untrained(size, _top_order(size, length) if size > 1 else 0)
        _measure_rows(tape, tape.registers.copy(), ranks, counts, experts, experts.copy(), found)
        bits[alike] = found
    return bits


@lean_kernel
def _measure_rows(
    tape: Tape,
    opening: NDArray[np.int64],
    rows: NDArray[np.int32],
    counts: NDArray[np.uint32],
    experts: NDArray[np.float64],
    untrained: NDArray[np.float64],
    bits: NDArray[np.int64],
) -> None:
    for row in range(len(rows)):
        for place in range(opening.size):
            tape.registers[place] = opening[place]
        for place in range(counts.size):
            counts.flat[place] = 0
        for place in range(experts.size):
            experts.flat[place] = untrained.flat[place]
        _code_short(tape, rows[row], counts, experts)
        bits[row] = finish(tape)


def _untrained(size: int, top: int) -> tuple[NDArray[np.uint32], NDArray[np.float64]]:
    experts = _experts(size, top)
    return np.zeros((int(experts[:, _CONTEXTS].sum()), size, 2), np.uint32), experts.copy()


@functools.lru_cache(maxsize=256)
def _experts(size: int, top: int) -> NDArray[np.float64]:
    """The models that a short string's code averages over, a row each."""
    rows = [(1, prior, weight) for prior, weight in _MEMORYLESS]
    rows += [(size**order, 0.5, 3 / (order * (order + 1))) for order in range(1, top + 1)]
    experts = np.zeros((len(rows), _CHANCE + 1))
    experts[:, :_CONTEXT] = rows
    return experts


@lean_kernel
def _code_short(
    tape: Tape, indices: NDArray[np.int32], counts: NDArray[np.uint32], experts: NDArray[np.float64]
) -> None:
    """Code each half of the alphabet by the experts' chances, weighted by Bayes's rule."""
    size = counts.shape[1]
    for at in range(indices.size):
        low, high = 0, size
        while high - low > 1:
            split = (low + high) >> 1
            first, total, upper_weight = 0, 0.0, 0.0
            for k in range(experts.shape[0]):
                cell = first + int(experts[k, _CONTEXT])
                lower = counts[cell, split, 0] + experts[k, _PRIOR] * (split - low)
                upper = counts[cell, split, 1] + experts[k, _PRIOR] * (high - split)
                experts[k, _CHANCE] = upper / (lower + upper)
                total += experts[k, _WEIGHT]
                upper_weight += experts[k, _WEIGHT] * experts[k, _CHANCE]
                first += int(experts[k, _CONTEXTS])
            bit = code_bit(tape, 1 if indices[at] >= split else 0, upper_weight / total)
            first = 0
            for k in range(experts.shape[0]):
                chance = experts[k, _CHANCE] if bit else 1 - experts[k, _CHANCE]
                experts[k, _WEIGHT] = experts[k, _WEIGHT] * chance / total + _LEAST_WEIGHT
                counts[first + int(experts[k, _CONTEXT]), split, bit] += 1
                first += int(experts[k, _CONTEXTS])
            low, high = (split, high) if bit else (low, split)
        for k in range(experts.shape[0]):
            experts[k, _CONTEXT] = int(experts[k, _CONTEXT] * size + low) % int(
                experts[k, _CONTEXTS]
            )
        indices[at] = low
        tally(tape, 1)


def _top_order(alphabet_size: int, length: int) -> int:
    order = 0
    while alphabet_size ** (order + 2) <= min(_MAX_CELLS, 2 * length):
        order += 1
    return order


def _best_order(indices: NDArray[np.int32], size: int, top: int) -> int:
    counts, lengths = gram_counts(indices, size, top), {-1: indices.size * math.log2(size)}
    for order in range(top, -1, -1):
        lengths[order] = (
            dirichlet_bits(counts.reshape(-1, size)).sum() + 3 + 2 * math.log2(order + 1)
        )
        counts = counts.reshape(size, -1).sum(axis=0)  # Forget the oldest symbol.
    return min(lengths, key=lengths.__getitem__)


@lean_kernel
def _code_chunk(
    tape: Tape, indices: NDArray[np.int32], counts: NDArray[np.uint32], context: int
) -> int:
    """Code each symbol by halving the alphabet. The halves' counts stand at the split."""
    contexts, size, _ = counts.shape
    for at in range(indices.size):
        symbol = signed(indices[at])
        if contexts == 0:
            symbol = code_uniform(tape, symbol, size)
        else:
            low, high = 0, size
            while high - low > 1:
                split = (low + high) >> 1
                halves = counts[context, split]
                lower, upper = halves[0] + 0.5 * (split - low), halves[1] + 0.5 * (high - split)
                bit = code_bit(tape, 1 if symbol >= split else 0, upper / (lower + upper))
                halves[bit] += 1
                low, high = (split, high) if bit else (low, split)
            symbol = low
            context = (context * size + symbol) % contexts
        indices[at] = symbol
        tally(tape, 1)
    return context


COUNTING = Counting()
