"""The classes' tables as they grow, and the calibration that turns evidence into probabilities.

The weights of the figures in `classes` are fitted by five-fold cross-validation on up to 400
examples. A softmax, with the classes' shares of the examples, gives the probabilities.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.value import Data, Kind, as_data
from kcomplex.runtime.lazy import lazy
from kcomplex.runtime.parallel import parallel_map
from kcomplex.runtime.progress import Progress, Tracker
from kcomplex.similarity.bags import MAX_OWNERS, MOST_SYMBOLS, bag_entries
from kcomplex.similarity.classes import FIGURES, PhraseTable, evidence, merged, tabulate, without
from kcomplex.similarity.items import Item, item_size, loaded, runs

MAX_CLASSES = MAX_OWNERS
MAX_LEARNT_BYTES = 1 << 28

_BATCH_ITEMS, _BATCH_BYTES, _BATCH_CELLS = 1 << 12, 1 << 18, 1 << 20
_KEPT_ITEMS, _KEPT_BYTES = 400, 1 << 21
_FOLDS = 5
_MERGED_TABLES = 8

# The prior on the logarithms of the figures' scales. They vary all together, by kind of figure, and
# a little each by itself. The bits saved count for more as the classes grow in number.
_USUAL_LOGS = np.array([-2.5, -2.5, -2.7, -3.2])
_LOGS_PER_LOG_CLASS = np.array([0, 0, 0.5, 0.5])
_LOG_COVARIANCE = 1 + np.kron(np.eye(2), np.ones((2, 2))) + np.eye(FIGURES) / 4
_LOG_BOUNDS = -12, 6


class Example(NamedTuple):
    """A training item that is kept for calibration, by bottom-k sampling."""

    priority: tuple[bytes, int]  # From its content, and then its place among all the examples.
    label: int
    item: Item


@dataclass(frozen=True, eq=False)
class Learner:
    """All that has been learnt. It is the same however the examples were split among calls."""

    # Those of like size are merged, so each entry moves seldom.
    tables: tuple[PhraseTable, ...] = ()
    class_counts: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    learnt_bytes: int = 0
    kept: tuple[Example, ...] = ()  # Those with the lowest priorities.
    threshold: tuple[bytes, int] | None = None

    def to_plain(self) -> dict[str, Any]:
        """As built-in types and arrays. This is stored: a change needs a new format."""
        kept = [
            (priority, label, (int(item.kind), item.values) if isinstance(item, Data) else item)
            for priority, label, item in self.kept
        ]
        return {
            "table": tuple(self.table),
            "class_counts": self.class_counts,
            "learnt_bytes": self.learnt_bytes,
            "kept": kept,
            "losing_lot": self.threshold,  # Its stored name.
            "scales": vars(self).get("scales"),
        }

    @classmethod
    def from_plain(cls, state: dict[str, Any]) -> "Learner":
        """The reverse of `to_plain`."""
        kept = tuple(
            Example(
                priority, label, Data(Kind(item[0]), item[1]) if isinstance(item, tuple) else item
            )
            for priority, label, item in state["kept"]
        )
        tables, counts = (PhraseTable(*state["table"]),), state["class_counts"]
        learner = cls(tables, counts, state["learnt_bytes"], kept, state["losing_lot"])
        if state["scales"] is not None:
            vars(learner)["scales"] = state["scales"]
        return learner

    def taught(
        self, items: list[Item], labels: NDArray[np.int64], progress: Progress, n_jobs: int | None
    ) -> "Learner":
        """This and some more examples, whose classes are numbered from 0 as they first came."""
        learnt_bytes = self.learnt_bytes + sum(_read_sizes(items))
        if learnt_bytes > MAX_LEARNT_BYTES:
            raise ValueError(
                f"the examples come to {learnt_bytes:,} bytes, and the limit is"
                f" {MAX_LEARNT_BYTES:,}: train on a sample of them"
            )
        tables, kept, threshold = list(self.tables), list(self.kept), self.threshold
        for run, entries in _bags(items, _BATCH_ITEMS, "Learning", progress, n_jobs):
            tables.append(tabulate(entries, labels[run]))
            while (
                len(tables) >= _MERGED_TABLES
                and tables[-_MERGED_TABLES].keys.size <= 2 * tables[-1].keys.size
            ):
                tables[-_MERGED_TABLES:] = [merged(tables[-_MERGED_TABLES:])]
            first = int(self.class_counts.sum()) + run.start
            kept += _examples(items[run], labels[run], first)
            kept, threshold = _lowest_priorities(kept, threshold)
        class_counts = np.bincount(labels, minlength=self.class_counts.size)
        class_counts[: self.class_counts.size] += self.class_counts
        return Learner(tuple(tables), class_counts, learnt_bytes, tuple(kept), threshold)

    def log_probabilities(
        self, items: list[Item], progress: Progress, n_jobs: int | None
    ) -> NDArray[np.float64]:
        """By item and class, in natural units."""
        found = np.empty((len(items), self.class_counts.size))
        most_items = min(_BATCH_ITEMS, _BATCH_CELLS // self.class_counts.size)
        for run, entries in _bags(items, most_items, "Classifying", progress, n_jobs):
            scores = evidence(
                self.table, int(self.class_counts.sum()), entries, run.stop - run.start
            )
            found[run] = _normalised((scores * self.scales).sum(axis=2) + np.log(self.class_counts))
        return found

    @lazy
    def table(self) -> PhraseTable:
        """All the tables as one."""
        return merged(list(self.tables))

    @lazy
    def scales(self) -> NDArray[np.float64]:
        """The weights of the evidence's figures that best code held-out examples' labels."""
        from scipy.optimize import minimize

        usual = _USUAL_LOGS + _LOGS_PER_LOG_CLASS * np.log(self.class_counts.size)
        folds = list(self._held_out())
        if not folds:
            return np.asarray(np.exp(usual))
        scores, labels = map(np.concatenate, zip(*folds, strict=True))
        # As if one more example had gone astray, so that a clean sweep does not mean certainty.
        error_rate = 1 / (labels.size + 2)

        def loss(logs: NDArray[np.float64]) -> float:
            found = _normalised(scores @ np.exp(logs) + np.log(self.class_counts))
            right = np.exp(found[np.arange(labels.size), labels])
            fit = -np.log((1 - error_rate) * right + error_rate / self.class_counts.size).sum()
            return float(fit + (logs - usual) @ np.linalg.solve(_LOG_COVARIANCE, logs - usual) / 2)

        return np.asarray(np.exp(minimize(loss, usual, bounds=[_LOG_BOUNDS] * FIGURES).x))

    def _held_out(self) -> Iterator[tuple[NDArray[np.float64], NDArray[np.int64]]]:
        """For each fold of the kept examples, their evidence without them, and their classes."""
        usable = [each for each in self.kept if self.class_counts[each.label] > 1]
        usable.sort(key=lambda each: each.label)
        for start in range(min(_FOLDS, len(usable))):
            fold = usable[start::_FOLDS]
            labels = np.array([each.label for each in fold])
            entries = bag_entries([each.item for each in fold])
            rest = without(self.table, tabulate(entries, labels))
            examples = int(self.class_counts.sum()) - len(fold)
            yield evidence(rest, examples, entries, len(fold)), labels


def _read_sizes(items: list[Item]) -> list[int]:
    return [min(item_size(item), MOST_SYMBOLS) for item in items]


def _bags(
    items: list[Item], most_items: int, label: str, progress: Progress, n_jobs: int | None
) -> Iterator[tuple[slice, NDArray[np.int64]]]:
    batches = list(runs(_read_sizes(items), most_items, _BATCH_BYTES))
    with Tracker(progress, len(items), label) as tracker:
        tasks = (loaded(items[run]) for run in batches)
        bags = parallel_map(
            bag_entries, tasks, n_jobs=n_jobs, tracker=tracker, units=len, default_jobs=1
        )
        yield from zip(batches, bags, strict=True)


def _examples(items: list[Item], labels: NDArray[np.int64], first: int) -> Iterator[Example]:
    for place, (item, label) in enumerate(zip(items, labels.tolist(), strict=True), first):
        if item_size(item) <= _KEPT_BYTES // _FOLDS:
            (own,) = loaded([item])
            if isinstance(own, Data):  # The user may go on to change the array.
                own = Data(own.kind, own.values.copy())
            priority = hashlib.blake2b(as_data(own).raw.data, digest_size=8).digest()
            yield Example((priority, place), label, own)


def _lowest_priorities(
    examples: list[Example], threshold: tuple[bytes, int] | None
) -> tuple[list[Example], tuple[bytes, int] | None]:
    """As many as there is room for, and the lowest priority that has ever been left out."""
    ranked = sorted(each for each in examples if threshold is None or each.priority < threshold)
    room = next(runs([item_size(each.item) for each in ranked], _KEPT_ITEMS, _KEPT_BYTES), None)
    if room is None or room.stop == len(ranked):
        return ranked, threshold
    return ranked[room], ranked[room.stop].priority


def _normalised(logits: NDArray[np.float64]) -> NDArray[np.float64]:
    logits = logits - logits.max(axis=1, keepdims=True)
    return np.asarray(logits - np.log(np.exp(logits).sum(axis=1, keepdims=True)))
