"""`select_markov`: how far back a sequence of symbols remembers."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.grid import check_finite
from kcomplex.data.sequences import joined_sequences, sequence_lengths
from kcomplex.data.symbols import Symbols, as_symbols
from kcomplex.data.value import Data, Kind, as_sequence
from kcomplex.families.symbols.alphabet import MAX_ALPHABET, spell
from kcomplex.families.symbols.markov import (
    Chain,
    highest_order,
    usual_order,
)
from kcomplex.families.symbols.markov_candidates import (
    ContextCounting,
    MarkovCandidates,
    bits_by_prior,
    without_empty_orders,
)
from kcomplex.families.symbols.suffixes import MAX_DEPTH
from kcomplex.families.symbols.tree import ContextTree
from kcomplex.runtime.lazy import lazy
from kcomplex.runtime.options import check_choice, check_count
from kcomplex.runtime.parallel import check_jobs, parallel_map
from kcomplex.runtime.progress import Progress, Tracker
from kcomplex.selection.criteria import CRITERIA
from kcomplex.selection.result import Selection

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

MAX_LENGTH = 1 << 28
_THREADED_LENGTH = 1 << 21  # Below it, starting threads takes longer than the work.
_MOST_REAL_VALUES = 32  # More fractions than this, if few recur, are measurements and not symbols.


class TransitionShares(NamedTuple):
    """A part of a table of transitions, ready to be shown."""

    contexts: list[str]
    symbols: list[str]
    shares: NDArray[np.float64]
    all_contexts: int  # How many the whole table has.


@dataclass(frozen=True, eq=False, repr=False)
class MarkovSelection(Selection[MarkovCandidates]):
    """A `Selection` among chains and context trees. `best.order` is the length of the memory."""

    @property
    def alphabet(self) -> list[Any]:
        """The symbols that occur, in the order that all probabilities are given in."""
        alphabet = self.candidates.alphabet
        return list(alphabet.phrase(range(alphabet.size)))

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
        contexts = [model.source_alphabet.phrase(model.context(row)) for row in used.tolist()]
        index = pandas.Index(contexts, dtype=object, name="context", tupleize_cols=False)
        return pandas.DataFrame(model.table.source.take(used).shares(), index, self.alphabet)

    def commonest(self, contexts: int, symbols: int) -> TransitionShares:
        """The best model's frequencies for at most so many contexts and symbols, with names."""
        model = self.best_model
        alphabet, counts = model.source_alphabet, model.table.source
        columns = _commonest(np.bincount(counts.symbols, counts.counts), symbols)
        pasts = {row: model.context(row) for row in _commonest(counts.totals, contexts)}
        rows = sorted(pasts, key=lambda row: pasts[row][::-1])  # Those that end alike together.
        return TransitionShares(
            [alphabet.shown(np.array(pasts[row], int)) for row in rows],
            [alphabet.shown(np.array([column])) for column in columns],
            counts.take(np.array(rows)).shares()[:, columns],
            int(np.count_nonzero(counts.totals)),
        )

    def predict_proba(self, past: object = None) -> NDArray[np.float64]:
        """The probability of each symbol of `alphabet` after `past`, by default the sequence.

        With many sequences the default is the last, and an empty `past` asks how one begins.
        The best model's frequencies are smoothed by its likeliest prior, so none is 0.
        """
        model = self.best_model
        places = {symbol: place for place, symbol in enumerate(self.alphabet)}
        if past is None:
            data = self.candidates.subject.data
            lengths = sequence_lengths(data.layers)
            count = min(model.order, data.values.size if lengths is None else lengths[-1])
            recent = model.source_alphabet.indices(data)[data.values.size - count :].tolist()
        else:
            data = as_sequence(past, "past")
            values = data.values.reshape(-1)
            symbols = data.form.shown(values[max(0, values.size - model.order) :])
            recent = list(map(places.get, symbols.tolist() if data.kind is Kind.ARRAY else symbols))
        if None in recent:
            raise ValueError("past ends with a symbol that the sequence lacks: see .alphabet")
        row = model.rows(np.array([*recent, 0], np.int32))[-1]
        weights = np.full(len(places), self._prior)
        if row >= 0:
            seen = model.table.source.take(np.array([row]))
            weights[seen.symbols] += seen.counts
        return np.asarray(weights / weights.sum())

    @lazy
    def _prior(self) -> float:
        lengths = bits_by_prior(self.best_model.table.source)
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
        Up to 2**28 symbols, of up to 65,536 kinds. A list of lists or arrays is many sequences of
        one chain, which starts afresh in each; so is a list of long strings that do not recur.
    max_order : int, optional
        The longest memory to try. By default chains go as far as the length allows, up to order 16
        and 2**18 contexts, and trees up to depth 32. No chain has over 2**22 contexts, or over
        about four for each symbol of the sequence.
    trees : bool
        Whether to try, beside each chain, the best pruned context tree of each depth. Many
        sequences get only chains.
    criterion : str
        "mixture" is Krichevsky and Trofimov's, with other priors mixed in from 8 symbols on.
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
    data = joined_sequences(sequence, "sequence") or as_sequence(sequence, "sequence")
    lengths = sequence_lengths(data.layers)
    symbols = _symbols(data)
    alphabet = spell(data.form, symbols)
    top = usual_order(alphabet) if max_order is None else min(depth, highest_order(alphabet))
    searches = [ContextCounting(alphabet, symbols.indices, top, False, lengths)]
    if trees and alphabet.size > 1 and lengths is None:
        searches.append(ContextCounting(alphabet, symbols.indices, depth, trees=True))
    n_jobs = n_jobs if alphabet.length >= _THREADED_LENGTH else 1
    with Tracker(progress, len(searches), "Counting contexts") as tracker:
        chains, *others = parallel_map(
            ContextCounting.run, searches, n_jobs=n_jobs, tracker=tracker
        )
    chains = without_empty_orders(chains) if max_order is None else chains
    candidates = chains + [candidate for each in others for candidate in each]
    return MarkovSelection(MarkovCandidates(data, alphabet, candidates), criterion)


def _commonest(counts: NDArray[Any], most: int) -> list[int]:
    places = np.argsort(-counts, kind="stable")[:most]
    return sorted(places[counts[places] > 0].tolist())


def _symbols(data: Data) -> Symbols:
    """The sequence over its alphabet, or an error that says why it is not one of symbols."""
    values = data.values
    if not 0 < values.size <= MAX_LENGTH:
        raise ValueError(f"sequence has {values.size:,} symbols: give from 1 to {MAX_LENGTH:,}")
    if max(values.shape, default=1) < values.size:
        raise ValueError(
            f"sequence has the shape {values.shape}: give one row or column of it,"
            " or for many sequences a list of its rows"
        )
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
