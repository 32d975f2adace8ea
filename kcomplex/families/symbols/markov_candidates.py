"""The chains and trees that `select_markov` ranks, and their lengths by each criterion."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.bounds.explanation import Subject
from kcomplex.coding.distribution import SparseCounts, quantise
from kcomplex.data.sequences import sequence_lengths
from kcomplex.data.value import Data
from kcomplex.families.symbols.alphabet import Alphabet, Indices
from kcomplex.families.symbols.markov import (
    fit_chain,
    order_bits,
    transition_counts,
)
from kcomplex.families.symbols.pruning import Pruner
from kcomplex.families.symbols.restarting import RestartingChain, restarting_counts
from kcomplex.families.symbols.suffixes import grow
from kcomplex.families.symbols.tree import CountedTree, cut
from kcomplex.model.model import Fit
from kcomplex.numerics.counts import entropy_bits
from kcomplex.numerics.dirichlet import KT_PRIOR, dirichlet_bits
from kcomplex.selection.criteria import Candidates, Likelihoods, multinomial_regret

_LAPLACE_PRIOR = 1.0
_DENSE_PRIORS = (2.0, 8.0, 64.0, 4096.0)
_LEAST_VISITS = 4  # To a context that occurs at all, on average.
_CHANCE_BITS = 6  # Chance saves so many once in 64 times, at most.


class Candidate(NamedTuple):
    """A chain, or a tree. No criterion needs more of the data than its counts."""

    order: int
    counts: SparseCounts
    opening_bits: float  # Of the first symbols, which have no context.
    tree: CountedTree | None = None
    shape_bits: float = 0.0


class MarkovCandidates(Candidates):
    """The chain of each order, and the best pruned tree of each depth.

    A tree's shape was chosen to suit the data, so every criterion charges for its code.
    """

    slow = ()

    def __init__(self, data: Data, alphabet: Alphabet, candidates: list[Candidate]) -> None:
        self.subject, self.alphabet, self._candidates = Subject(data), alphabet, candidates
        self.names = [("tree" if each.tree else "markov", each.order) for each in candidates]
        self._fixed_bits = np.array([each.opening_bits + each.shape_bits for each in candidates])
        # The shape states a tree's depth. One more bit tells trees from chains.
        self._name_bits = np.array([0 if c.tree else order_bits(c.order) for c in candidates]) + 1

    def fit(self, index: int) -> Fit:
        order, counts, _, tree, _ = self._candidates[index]
        if tree:
            return tree.fit(self.alphabet)
        table = quantise(counts, self.alphabet.length)
        if (lengths := sequence_lengths(self.subject.data.layers)) is None:
            return fit_chain(self.alphabet, order, table)
        return RestartingChain(self.alphabet, order, table, lengths).fit(table.data_bits)

    def likelihoods(self) -> Likelihoods:
        bits = self._fixed_bits + [entropy_bits(each.counts) for each in self._candidates]
        rows = np.array([each.counts.starts.size - 1.0 for each in self._candidates])
        return Likelihoods(bits, rows * (self.alphabet.size - 1))

    def mixture(self) -> NDArray[np.float64]:
        """Krichevsky and Trofimov's, which for a large alphabet is mixed with other priors."""
        bits = [_mixture_bits(each.counts) for each in self._candidates]
        return np.asarray(self._name_bits + self._fixed_bits + bits)

    def nml(self) -> NDArray[np.float64]:
        """With the exact multinomial normaliser of each row, given how often its context occurs."""
        tallies = [_tally(each.counts.totals) for each in self._candidates]
        totals = {total for tally in tallies for total in tally}
        regrets = {total: multinomial_regret(total, self.alphabet.size) for total in totals}
        bits = [sum(regrets[total] * rows for total, rows in each.items()) for each in tallies]
        return np.asarray(self._name_bits + self._likelihoods.bits + bits)

    def prequential(self) -> NDArray[np.float64]:
        """Each symbol is predicted by Laplace's rule of succession."""
        bits = [_dirichlet_bits(each.counts, _LAPLACE_PRIOR) for each in self._candidates]
        return np.asarray(self._fixed_bits + bits)

    def cv(self) -> NDArray[np.float64]:
        """Each symbol is left out in turn."""
        bits = [_left_out_bits(each.counts) for each in self._candidates]
        return np.asarray(self._fixed_bits + bits)


def _tally(counts: NDArray[np.float64]) -> dict[int, int]:
    """How often each count occurs: few are distinct, however many cells there are."""
    values, repeats = np.unique(counts.astype(np.int64), return_counts=True)
    return dict(zip(values.tolist(), repeats.tolist(), strict=True))


def _dirichlet_bits(counts: SparseCounts, prior: float) -> float:
    return float(dirichlet_bits(counts.counts, prior, counts.starts, counts.alphabet_size).sum())


def bits_by_prior(counts: SparseCounts) -> dict[float, float]:
    """The length under each prior of the mixture, with the bits that name it.

    Half a count for every symbol swamps a row that sees few of many, so that memory goes unnoticed.
    From 8 symbols on, sparser priors therefore share half the weight. It also overcharges many
    equally likely symbols, which lose to contexts that never recur, so one row has denser ones.
    """
    sparser = max(0, counts.alphabet_size.bit_length() - 2) // 2
    priors = [KT_PRIOR / 4**step for step in range(sparser + 1)]
    if sparser and counts.starts.size == 2:
        priors += _DENSE_PRIORS
    others = len(priors) - 1
    name_bits = [1.0, *[1 + math.log2(others)] * others] if others else [0.0]
    return {
        prior: _dirichlet_bits(counts, prior) + bits
        for prior, bits in zip(priors, name_bits, strict=True)
    }


def _mixture_bits(counts: SparseCounts) -> float:
    return -float(np.logaddexp2.reduce([-bits for bits in bits_by_prior(counts).values()]))


def without_empty_orders(chains: list[Candidate]) -> list[Candidate]:
    """The chains, less the highest if their contexts barely recur and predict nothing.

    Such a chain is uniform, with no parameter to learn, and so beats order 0 on uniform data.
    """
    top = len(chains) - 1
    while top and _is_empty(chains[top].counts):
        top -= 1
    return chains[: top + 1]


def _is_empty(counts: SparseCounts) -> bool:
    length = float(counts.totals.sum())
    if length >= _LEAST_VISITS * np.count_nonzero(counts.totals):
        return False
    return _mixture_bits(counts) > length * math.log2(counts.alphabet_size) - _CHANCE_BITS


def _left_out_bits(counts: SparseCounts) -> float:
    others = counts.totals[counts.rows] - 1 + KT_PRIOR * counts.alphabet_size
    return float(counts.counts @ np.log2(others / (counts.counts - 1 + KT_PRIOR)))


class ContextCounting(NamedTuple):
    """The counting of all chains up to order `top`, or of all trees up to that depth."""

    alphabet: Alphabet
    indices: Indices
    top: int
    trees: bool
    lengths: NDArray[np.int64] | None = None  # Of the sequences, if there are many.

    def run(self) -> list[Candidate]:
        """The candidates, the simplest first."""
        size, symbol_bits = self.alphabet.size, math.log2(self.alphabet.size)
        if self.lengths is not None:
            found_counts = restarting_counts(self.indices, self.lengths, size, self.top)
            return [Candidate(order, counts, 0.0) for order, counts in enumerate(found_counts)]
        if not self.trees:
            orders = enumerate(transition_counts(self.indices, size, self.top))
            return [Candidate(order, counts, order * symbol_bits) for order, counts in orders]
        suffixes, found = grow(self.indices, size, self.top), []
        pruner, depth = Pruner(suffixes), self.top
        while (kept := pruner.best(1.0, depth).kept)[1:].any():
            tree = cut(suffixes, kept, self.indices)
            opening_bits, shape_bits = tree.opening * symbol_bits, tree.shape_bits(self.alphabet)
            found.append(Candidate(tree.shape.depth, tree.counts, opening_bits, tree, shape_bits))
            depth = tree.shape.depth - 1
        return found[::-1]
