"""A lexicon in which each phrase joins two earlier ones, its code, and the best parse under it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.coding.distribution import check_possible
from kcomplex.families.symbols.alphabet import Alphabet, Indices
from kcomplex.numerics.counts import code_sets, counted
from kcomplex.numerics.hash_table import KEY, VALUE, claim, find
from kcomplex.runtime.jit import lean_kernel
from kcomplex.runtime.lazy import lazy
from kcomplex.runtime.progress import chunks

MAX_PHRASE = 64  # Symbols. It bounds the work of parsing; longer repeats are periods.
MAX_RULES = 1 << 16
_SYMBOL_BITS = 17
_ENDING, _REACHING = range(2)

Pairs = NDArray[np.int64]  # A row of two tokens for each rule.


@dataclass(frozen=True, eq=False)
class Lexicon:
    """Tokens are the `size` symbols, and then the rules. Those join tokens of older generations."""

    size: int
    generations: Sequence[Pairs]

    @lazy
    def lengths(self) -> NDArray[np.int64]:
        """The number of symbols in each token."""
        lengths = np.ones(self.size, np.int64)
        for pairs in self.generations:
            lengths = np.append(lengths, lengths[pairs].sum(axis=1))
        return lengths

    def phrases(self) -> NDArray[np.uint16]:
        """Each token's symbols, at the start of its row."""
        lengths, first = self.lengths, self.size
        phrases = np.zeros((lengths.size, lengths.max()), np.uint16)
        phrases[:first, 0] = np.arange(first)
        for pairs in self.generations:
            left, right = pairs.T
            places = np.arange(phrases.shape[1]) - lengths[left, None]
            tails = phrases[right[:, None], np.maximum(places, 0)]
            phrases[first : first + len(pairs)] = np.where(places < 0, phrases[left], tails)
            first += len(pairs)
        return phrases

    def parse(self, indices: Indices, token_bits: NDArray[np.float64]) -> Indices:
        """The tokens that spell a string in the fewest bits, by Viterbi's algorithm on a trie.

        The last may run past the string's end.
        """
        room = int(self.lengths.sum()) + 1
        hash_table, ends = (
            np.zeros((2 << room.bit_length(), 2), np.int64),
            np.full((room, 2), -1, np.int32),
        )
        _plant(self.phrases(), self.lengths, token_bits, hash_table, ends)
        rest_bits, tokens = np.zeros(indices.size + 1), np.zeros(indices.size, np.int32)
        for part in chunks(indices.size):
            span = indices.size - part.stop, indices.size - part.start  # From the end.
            _choose(indices, span, hash_table, ends, token_bits, rest_bits, tokens)
        check_possible(np.isfinite(rest_bits[0]))
        return tokens[: _follow(tokens, self.lengths)]

    def tidied(self, counts: NDArray[np.int64]) -> tuple["Lexicon", NDArray[np.float64]]:
        """The lexicon as it is coded, and the tokens' `counts` in its numbering.

        Unused rules go. The rest join the earliest generation that they can, in sorted order.
        """
        rules = np.concatenate([np.zeros((self.size, 2), np.int64), *self.generations])
        bounds = np.cumsum([self.size, *map(len, self.generations)]).tolist()
        spans = list(map(slice, bounds, bounds[1:]))
        needed, depths = counts > 0, np.zeros(counts.size, np.int64)
        for span in reversed(spans):
            needed[rules[span][needed[span]]] = True
        for span in spans:
            depths[span] = (depths[rules[span]].max(axis=1) + 1) * needed[span]
        names, generations, first = np.arange(counts.size), [], self.size
        for depth in range(1, depths.max() + 1):
            members = np.flatnonzero(depths == depth)
            keys, places = np.unique(names[rules[members]] @ [first, 1], return_inverse=True)
            generations.append(np.column_stack(np.divmod(keys, first)))
            names[members], first = first + places, first + keys.size
        renamed = np.bincount(names[needed], counts[needed], first).astype(np.float64)
        return Lexicon(self.size, generations), renamed


def code_lexicon(coder: Coder, alphabet: Alphabet, lexicon: Lexicon | None = None) -> Lexicon:
    """Code each generation's size, then for each token the set of those that it is joined to."""
    known, size = lexicon.generations if lexicon else [], alphabet.size
    generations: list[Pairs] = []
    tokens, most_tokens = size, size + min(MAX_RULES, alphabet.length)
    while coder.flag(len(generations) < len(known)):
        pairs = known[len(generations)] if lexicon else None
        count = coder.natural(0 if pairs is None else len(pairs) - 1) + 1
        require(tokens + count <= most_tokens, "a lexicon is too large")
        require(len(generations) < MAX_PHRASE, "a lexicon is too deep")
        sets = None if pairs is None else counted(pairs[:, 0], pairs[:, 1], (tokens, tokens))
        sets = code_sets(coder, (tokens, tokens), count, sets)
        require(sets.symbols.size == count, "a lexicon has the wrong number of rules")
        generations.append(np.column_stack([sets.rows, sets.symbols]))
        tokens += count
    lexicon = Lexicon(size, generations)
    require(lexicon.lengths.max() <= MAX_PHRASE, "a phrase is too long")
    return lexicon


@lean_kernel
def _plant(
    phrases: NDArray[np.uint16],
    lengths: NDArray[np.int64],
    token_bits: NDArray[np.float64],
    hash_table: NDArray[np.int64],
    ends: Indices,
) -> None:
    """Make the trie. `ends` gets the cheapest tokens that end at each node, and that reach it."""
    nodes = 1
    for token in range(lengths.size):
        if token_bits[token] < np.inf:
            node = 0
            for place in range(lengths[token]):
                slot = claim(hash_table, ((node + 1) << _SYMBOL_BITS) + phrases[token, place])
                if hash_table[slot, VALUE] == 0:
                    hash_table[slot, VALUE], nodes = nodes, nodes + 1
                node = hash_table[slot, VALUE]
                for role in range(_ENDING if place == lengths[token] - 1 else _REACHING, 2):
                    if ends[node, role] < 0 or token_bits[token] < token_bits[ends[node, role]]:
                        ends[node, role] = token


@lean_kernel
def _choose(
    indices: Indices,
    span: tuple[int, int],
    hash_table: NDArray[np.int64],
    ends: Indices,
    token_bits: NDArray[np.float64],
    rest_bits: NDArray[np.float64],
    tokens: Indices,
) -> None:
    """From the end backward: the best token to start at each position, and the bits from there."""
    for at in range(span[1] - 1, span[0] - 1, -1):
        node, least, chosen = 0, np.inf, 0
        for reach in range(at, indices.size):
            slot = find(hash_table, ((node + 1) << _SYMBOL_BITS) + indices[reach])
            if hash_table[slot, KEY] == 0:
                break
            node = hash_table[slot, VALUE]
            token = ends[node, _REACHING if reach == indices.size - 1 else _ENDING]
            bits = token_bits[token] + rest_bits[reach + 1] if token >= 0 else np.inf
            least, chosen = min(least, bits), token if bits < least else chosen
        rest_bits[at], tokens[at] = least, chosen


@lean_kernel
def _follow(tokens: Indices, lengths: NDArray[np.int64]) -> int:
    """Gather at the front the tokens of the path from the first position; return their number."""
    at, count = 0, 0
    while at < tokens.size:
        tokens[count] = tokens[at]
        at, count = at + lengths[tokens[count]], count + 1
    return count
