"""`select_markov`: how far back a sequence of symbols remembers."""

import functools
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.bounds.explanation import Subject
from kcomplex.data.grid import check_finite
from kcomplex.data.symbols import Symbols, as_symbols
from kcomplex.data.value import Data, Kind, as_data
from kcomplex.families.distribution import Counts, quantise
from kcomplex.families.model import Fit
from kcomplex.families.symbols.counts import entropy_bits
from kcomplex.families.symbols.markov import (
    Chain,
    fit_chain,
    highest_order,
    order_bits,
    transition_counts,
    usual_order,
)
from kcomplex.families.symbols.pruning import Pruner
from kcomplex.families.symbols.spelling import MAX_ALPHABET, Indices, Spelling, spell
from kcomplex.families.symbols.suffixes import MAX_DEPTH, grow
from kcomplex.families.symbols.tree import ContextTree, CountedTree, cut
from kcomplex.runtime.options import check_choice, check_count
from kcomplex.runtime.parallel import check_jobs, parallel_map
from kcomplex.runtime.progress import Progress, Tracker
from kcomplex.selection.criteria import CRITERIA, Candidates, Likelihoods, multinomial_regret
from kcomplex.selection.result import Selection

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

MAX_LENGTH = 1 << 28
_THREADED_LENGTH = 1 << 21  # Below it, starting threads takes longer than the work.
_MOST_REAL_VALUES = 32  # More fractions than this, if few recur, are measurements and not symbols.
_KT_PRIOR, _LAPLACE_PRIOR = 0.5, 1.0


class _Candidate(NamedTuple):
    """A chain, or a tree. No criterion needs more of the data than its counts."""

    order: int
    counts: Counts
    opening_bits: float  # Of the first symbols, which have no context.
    tree: CountedTree | None = None
    shape_bits: float = 0.0


class MarkovCandidates(Candidates):
    """The chain of each order, and the best pruned tree of each depth.

    A tree's shape was chosen to suit the data, so every criterion charges for its code.
    """

    slow = ()

    def __init__(self, data: Data, spelling: Spelling, candidates: list[_Candidate]) -> None:
        self.subject, self.spelling, self._candidates = Subject(data), spelling, candidates
        self.names = [("tree" if each.tree else "markov", each.order) for each in candidates]
        self._fixed_bits = np.array([each.opening_bits + each.shape_bits for each in candidates])
        # The shape states a tree's depth. One more bit tells trees from chains.
        self._name_bits = np.array([0 if c.tree else order_bits(c.order) for c in candidates]) + 1

    def fit(self, index: int) -> Fit:
        order, counts, _, tree, _ = self._candidates[index]
        if tree:
            return tree.fit(self.spelling)
        return fit_chain(self.spelling, order, quantise(counts, self.spelling.length))

    def likelihoods(self) -> Likelihoods:
        bits = self._fixed_bits + [entropy_bits(each.counts) for each in self._candidates]
        rows = np.array([each.counts.starts.size - 1.0 for each in self._candidates])
        return Likelihoods(bits, rows * (self.spelling.size - 1))

    def mixture(self) -> NDArray[np.float64]:
        """Krichevsky and Trofimov's, which for a large alphabet is mixed with sparser priors."""
        by_prior = [list(_bits_by_prior(each.counts).values()) for each in self._candidates]
        bits = -np.logaddexp2.reduce(-np.array(by_prior), axis=1)
        return np.asarray(self._name_bits + self._fixed_bits + bits)

    def nml(self) -> NDArray[np.float64]:
        """With the exact multinomial normaliser of each row, given how often its context occurs."""
        tallies = [_tally(each.counts.totals) for each in self._candidates]
        totals = {total for tally in tallies for total in tally}
        regrets = {total: multinomial_regret(total, self.spelling.size) for total in totals}
        bits = [sum(regrets[total] * rows for total, rows in each.items()) for each in tallies]
        return np.asarray(self._name_bits + self._likelihoods.bits + bits)

    def prequential(self) -> NDArray[np.float64]:
        """Each symbol is predicted by Laplace's rule of succession."""
        bits = [_dirichlet_bits(each.counts, [_LAPLACE_PRIOR])[0] for each in self._candidates]
        return np.asarray(self._fixed_bits + bits)

    def cv(self) -> NDArray[np.float64]:
        """Each symbol is left out in turn."""
        bits = [_left_out_bits(each.counts) for each in self._candidates]
        return np.asarray(self._fixed_bits + bits)


def _tally(counts: NDArray[np.float64]) -> dict[int, int]:
    """How often each count occurs: few are distinct, however many cells there are."""
    values, repeats = np.unique(counts.astype(np.int64), return_counts=True)
    return dict(zip(values.tolist(), repeats.tolist(), strict=True))


def _dirichlet_bits(counts: Counts, priors: list[float]) -> list[float]:
    """-log2 of the marginal likelihood, under each symmetric Dirichlet prior on the rows."""

    def rising_bits(tally: dict[int, int], start: float) -> float:
        terms = ((math.lgamma(start + each) - math.lgamma(start)) * tally[each] for each in tally)
        return math.fsum(terms) / math.log(2)

    rows, cells, size = _tally(counts.totals), _tally(counts.counts), counts.alphabet_size
    return [rising_bits(rows, prior * size) - rising_bits(cells, prior) for prior in priors]


def _bits_by_prior(counts: Counts) -> dict[float, float]:
    """The length under each prior of the mixture, with the bits that name it.

    Half a count for every symbol swamps a row that sees few of many, so that memory goes unnoticed.
    From 8 symbols on, sparser priors therefore share half the weight.
    """
    sparser = max(0, counts.alphabet_size.bit_length() - 2) // 2
    priors = [_KT_PRIOR / 4**step for step in range(sparser + 1)]
    lengths = zip(priors, _dirichlet_bits(counts, priors), strict=True)
    name_bits = [1.0, *[1 + math.log2(sparser)] * sparser] if sparser else [0.0]
    return {prior: bits + name for (prior, bits), name in zip(lengths, name_bits, strict=True)}


def _left_out_bits(counts: Counts) -> float:
    others = counts.totals[counts.rows] - 1 + _KT_PRIOR * counts.alphabet_size
    return float(counts.counts @ np.log2(others / (counts.counts - 1 + _KT_PRIOR)))


@dataclass(frozen=True, eq=False, repr=False)
class MarkovSelection(Selection[MarkovCandidates]):
    """A `Selection` among chains and context trees. `best.order` is the length of the memory."""

    @property
    def alphabet(self) -> list[Any]:
        """The symbols that occur, in the order that all probabilities are given in."""
        spelling = self.candidates.spelling
        return list(spelling.phrase(range(spelling.size)))

    @property
    def best_model(self) -> Chain | ContextTree:
        """The bare model behind `best`."""
        model = self.best.model
        assert isinstance(model, Chain | ContextTree)
        return model

    @property
    def transitions(self) -> "pandas.DataFrame":
        """The frequency of each symbol, by column, after each of the best model's contexts."""
        import pandas

        model = self.best_model
        used = np.flatnonzero(model.table.levels)
        contexts = [model.spelling.phrase(model.context(row)) for row in used.tolist()]
        index = pandas.Index(contexts, dtype=object, name="context", tupleize_cols=False)
        return pandas.DataFrame(model.table.source.take(used).shares(), index, self.alphabet)

    def predict_proba(self, past: object = None) -> NDArray[np.float64]:
        """The probability of each symbol of `alphabet` after `past`, by default the sequence.

        The best model's frequencies are smoothed by its likeliest prior, so none is 0.
        """
        model = self.best_model
        data = self.candidates.subject.data if past is None else as_data(past, "past")
        values = data.values.reshape(-1)
        recent = Data(data.kind, values[max(0, values.size - model.order) :]).restore()
        recent = recent.tolist() if data.kind is Kind.ARRAY else list(recent)
        places = {symbol: place for place, symbol in enumerate(self.alphabet)}
        if not places.keys() >= set(recent):
            raise ValueError("past ends with a symbol that the sequence lacks: see .alphabet")
        row = model.rows(np.array([*map(places.get, recent), 0], np.int32))[-1]
        weights = np.full(len(places), self._prior)
        if row >= 0:
            seen = model.table.source.take(np.array([row]))
            weights[seen.symbols] += seen.counts
        return np.asarray(weights / weights.sum())

    @functools.cached_property
    def _prior(self) -> float:
        lengths = _bits_by_prior(self.best_model.table.source)
        return min(lengths, key=lengths.__getitem__)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw what follows each of the commonest contexts, under the best model."""
        from kcomplex.plots.transitions import plot_transitions

        return plot_transitions(self, ax)


def select_markov(
    sequence: object,
    *,
    max_order: int | None = None,
    trees: bool = True,
    criterion: str = "mixture",
    progress: Progress = False,
    n_jobs: int | None = None,
) -> MarkovSelection:
    """Choose the order of a Markov chain, or a context tree, for a sequence of symbols.

    Parameters
    ----------
    sequence : str, bytes, Path, array, list or Series
        Up to 2**28 symbols, of up to 65,536 kinds.
    max_order : int, optional
        The longest memory to try. By default chains go as far as the length allows, up to order 16
        and 2**18 contexts, and trees up to depth 32. No chain has over 2**22 contexts, or over
        about four for each symbol of the sequence.
    trees : bool
        Whether to try, beside each chain, the best pruned context tree of each depth.
    criterion : str
        "mixture" is Krichevsky and Trofimov's, with sparser priors mixed in from 8 symbols on.
        "nml" is exact at order 0, and beyond it has each context's exact normaliser. The others are
        "two-part", "prequential", "cv", "aic", "aicc", "bic" and "rissanen".
    progress : bool or callable
        True for a bar, or a function of (done, total).
    n_jobs : int, optional
        Chains and trees of a long sequence are counted side by side.

    Returns
    -------
    MarkovSelection
        `best.order` is a chain's order or a tree's depth, and `best.family` says which it is.

    Examples
    --------
    >>> import kcomplex as kc
    >>> selection = kc.select_markov("aab" * 100)
    >>> selection.best.order, selection.predict_proba("ba").round(2).tolist()
    (2, [1.0, 0.0])
    """
    check_choice("criterion", criterion, CRITERIA)
    check_jobs(n_jobs)
    if not isinstance(trees, bool | np.bool_):
        raise TypeError(f"trees is {trees!r}: give True or False")
    depth = MAX_DEPTH if max_order is None else check_count("max_order", max_order)
    data = as_data(sequence, "sequence")
    symbols = _symbols(data)
    spelling = spell(data.form, symbols)
    top = usual_order(spelling) if max_order is None else min(depth, highest_order(spelling))
    searches = [_Search(spelling, symbols.indices, top, trees=False)]
    if trees and spelling.size > 1:
        searches.append(_Search(spelling, symbols.indices, depth, trees=True))
    n_jobs = n_jobs if spelling.length >= _THREADED_LENGTH else 1
    with Tracker(progress, len(searches), "Counting contexts") as tracker:
        found = parallel_map(_Search.run, searches, n_jobs=n_jobs, tracker=tracker)
        candidates = [candidate for each in found for candidate in each]
    return MarkovSelection(MarkovCandidates(data, spelling, candidates), criterion)


class _Search(NamedTuple):
    spelling: Spelling
    indices: Indices
    top: int
    trees: bool

    def run(self) -> list[_Candidate]:
        size, symbol_bits = self.spelling.size, math.log2(self.spelling.size)
        if not self.trees:
            orders = enumerate(transition_counts(self.indices, size, self.top))
            return [_Candidate(order, counts, order * symbol_bits) for order, counts in orders]
        suffixes, found = grow(self.indices, size, self.top), []
        pruner, depth = Pruner(suffixes), self.top
        while (kept := pruner.best(1.0, depth).kept)[1:].any():
            tree = cut(suffixes, kept, self.indices)
            opening_bits, shape_bits = tree.opening * symbol_bits, tree.shape_bits(self.spelling)
            found.append(_Candidate(tree.shape.depth, tree.counts, opening_bits, tree, shape_bits))
            depth = tree.shape.depth - 1
        return found[::-1]


def _symbols(data: Data) -> Symbols:
    """The sequence over its alphabet, or an error that says why it is not one of symbols."""
    values = data.values
    if not 0 < values.size <= MAX_LENGTH:
        raise ValueError(f"sequence has {values.size:,} symbols: give from 1 to {MAX_LENGTH:,}")
    if max(values.shape, default=1) < values.size:
        raise ValueError(f"sequence has the shape {values.shape}: give one row or column of it")
    check_finite(values, "sequence")
    symbols = as_symbols(data, MAX_ALPHABET)
    if symbols is None or _are_measurements(symbols.alphabet, values.size):
        kinds = "characters" if data.kind is Kind.TEXT else "values"
        raise ValueError(
            f"sequence has too many distinct {kinds} to be symbols: group them into bins,"
            " or for a series of real numbers use select_arma"
        )
    return symbols


def _are_measurements(alphabet: NDArray[Any], length: int) -> bool:
    many = alphabet.size > max(_MOST_REAL_VALUES, length // 2)
    return bool(many and alphabet.dtype.kind == "f" and (alphabet != np.rint(alphabet)).any())
