"""Logistic regression for two or more classes, and the search for its columns.

Each class but the first has a sum. The standardised weights share a Gaussian prior that treats all
classes alike, whose variance MacKay's rule sets; a length is Laplace's approximation.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from kcomplex.coding.elementary import LN2
from kcomplex.data.aliases import Floats
from kcomplex.families.linear.design import Indices, naming_bits
from kcomplex.families.linear.expansion import Expansion, Shaping, Shapings
from kcomplex.families.linear.regression import Weights
from kcomplex.families.linear.wholes import MAX_REGRESSORS, GroupSearch, within_reach
from kcomplex.model.composed import Steps
from kcomplex.model.laws import LINK_STEPS
from kcomplex.model.priors import count_bits
from kcomplex.model.regression import Scaling, standardise
from kcomplex.runtime.progress import advance

Columns = tuple[int, ...]

_LEAST_VARIANCE = 0.25  # With no floor, useless columns would come cheap by shrinking to nothing.
_INTERCEPT_PRECISION = 1e-3
_MOST_STEPS, _SETTLED_NATS, _MOST_ROUNDS, _MARGIN = 40, 1e-3, 4, 4


class Logistic(NamedTuple):
    """A fit. `values` has a row for each class but the first, in nats, the intercept first."""

    scaling: Scaling
    values: Floats
    precision: Floats  # Of the values, flat.
    data_bits: float
    regret_bits: float

    @classmethod
    def of(cls, design: Floats, labels: Steps, classes: int) -> "Logistic":
        """By Newton's method, from the classes' frequencies."""
        standard, scaling = standardise(design)
        table, size = np.column_stack([np.ones(labels.size), standard]), standard.shape[1]
        counts, values = (
            np.bincount(labels, minlength=classes) + 1e-3,
            np.zeros((classes - 1, size + 1)),
        )
        values[:, 0], variance = np.log(counts[1:] / counts[0]), 1.0
        slopes = np.kron(2 * (np.eye(classes - 1) - 1 / classes), np.diag(np.arange(size + 1) > 0))
        nats, gradient, curvature = expansion_at(table, labels, table @ values.T)
        for _ in range(_MOST_STEPS):
            prior = slopes / variance + np.diag(_INTERCEPT_PRECISION * (slopes.diagonal() == 0))
            flat, covariance = values.ravel(), np.linalg.inv(curvature + prior)
            move = covariance @ (pull := gradient - slopes @ flat / variance)
            determined = float((covariance * curvature).sum()) - (classes - 1)
            wanted = max((flat @ slopes @ flat + 1) / (determined + 1), _LEAST_VARIANCE)
            if move @ pull < _SETTLED_NATS and abs(math.log(wanted / variance)) < 0.05:
                break
            before, share = nats + flat @ slopes @ flat / variance / 2, 1.0
            while share > 1e-3:
                values = (moved := flat + share * move).reshape(values.shape)
                nats, gradient, curvature = expansion_at(table, labels, table @ values.T)
                share = (
                    0 if nats + moved @ slopes @ moved / variance / 2 < before + 1e-6 else share / 2
                )
            variance = wanted if move @ pull < 10 else variance
            advance(0)
        flat, precision = values.ravel(), curvature + prior
        volume = np.linalg.slogdet(precision)[1] - np.linalg.slogdet(prior)[1]
        regret = (volume + flat @ slopes @ flat / variance) / 2 + (size > 0)
        return cls(scaling, values, precision, nats / LN2, float(regret) / LN2)

    def scores(self, design: Floats) -> Floats:
        """At any rows of the regressors, in nats."""
        return np.asarray(self.values[:, 0] + self.scaling.applied(design) @ self.values[:, 1:].T)

    def weights(self, count: int) -> list[Weights]:
        """Each sum's, on the working scale."""
        size, found = self.values.shape[1], []
        covariance = np.linalg.inv(self.precision)
        for at, values in enumerate(self.values):
            own = (slice(at * size, (at + 1) * size),) * 2
            triangle = np.diag(np.full(size + 1, LINK_STEPS * math.sqrt(count)))
            triangle[:-1, :-1] = np.linalg.cholesky(self.precision[own]).T
            triangle[:-1, -1] = triangle[:-1, :-1] @ values * LINK_STEPS
            root = np.linalg.cholesky(covariance[own]) * LINK_STEPS
            found.append(Weights(self.scaling, values * LINK_STEPS, triangle, root))
        return found


def label_nats(scores: Floats, labels: Steps) -> tuple[float, Floats]:
    """-ln of the labels' chance, and the chances of all classes but the first."""
    logs = log_softmax(np.column_stack([np.zeros(labels.size), scores]), axis=1)
    return -float(logs[np.arange(labels.size), labels].sum()), np.exp(logs[:, 1:])


def expansion_at(table: Floats, labels: Steps, scores: Floats) -> tuple[float, Floats, Floats]:
    """The labels' nats at these scores, and the log likelihood's slope and curvature there."""
    (nats, chances), others = label_nats(scores, labels), scores.shape[1]
    pulls = (labels[:, None] == np.arange(1, others + 1)) - chances
    curvature = np.empty((others, table.shape[1]) * 2)
    for first in range(others):
        for second in range(first + 1):
            weights = chances[:, first] * ((first == second) - chances[:, second])
            curvature[first, :, second] = curvature[second, :, first] = table.T * weights @ table
    size = others * table.shape[1]
    return nats, (pulls.T @ table).ravel(), curvature.reshape(size, size)


class LogisticSearch:
    """The quadratic about the best fit so far proposes a subset of each size, which is refitted."""

    def __init__(self, expansion: Expansion, labels: Steps, classes: int, rows: Indices) -> None:
        self._expansion, self._labels, self._classes = expansion, labels[rows], classes
        self._rows = rows
        self._naming: list[float] = naming_bits(expansion.width).tolist()
        self._fits: dict[Columns, Logistic] = {}
        self.shapings: Shapings = {}

    def run(self, most: int, whole_path: bool = False) -> list[Columns]:
        """The best found of each size: all up to `most`, or only to some way past the shortest."""
        best: dict[int, Columns] = {0: ()}
        leaders: list[Columns] = []
        while (leader := min(best.values(), key=self.bits)) not in leaders[-_MOST_ROUNDS:]:
            leaders.append(leader)
            for columns in self._proposed(leader, most, whole_path) if self._classes > 1 else ():
                size = len(columns)
                best[size] = min(best.get(size, columns), columns, key=self.bits)
                if not whole_path and size >= len(min(best.values(), key=self.bits)) + _MARGIN:
                    break
        return list(best.values())

    def reshape(self, columns: Columns) -> bool:
        """Give each of these columns its shortest transform in turn; say whether any changed."""
        for at in columns:
            for power in range(1, len(self._expansion.transforms(at))):
                before, kept = self.bits(columns), (self.shapings, self._fits)
                self.shapings, self._fits = {**self.shapings, at: Shaping(power)}, {}
                if self.bits(columns) >= before:
                    self.shapings, self._fits = kept
        return bool(self.shapings)

    def fit(self, columns: Columns) -> Logistic:
        """The regression on these columns."""
        if columns not in self._fits:
            self._fits[columns] = Logistic.of(self._design(columns), self._labels, self._classes)
        return self._fits[columns]

    def bits(self, columns: Columns) -> float:
        """The mixture's length of the subset and the labels."""
        fit, size, expansion = self.fit(columns), len(columns), self._expansion
        shaped = sum(
            expansion.shaping_bits(at, self.shapings.get(at, Shaping()), False) for at in columns
        )
        return fit.data_bits + fit.regret_bits + count_bits(size) + self._naming[size] + shaped

    def _design(self, columns: Sequence[int]) -> Floats:
        return self._expansion.design(columns, self.shapings)[self._rows]

    def _proposed(self, leader: Columns, most: int, whole_path: bool) -> list[Columns]:
        labels, others, width = self._labels, self._classes - 1, self._expansion.width
        scores, standard = (
            self.fit(leader).scores(self._design(leader)),
            standardise(self._design(range(width)))[0],
        )
        sizes = [self._expansion.size(at, self.shapings) for at in range(width)]
        owners = np.repeat(np.arange(width), sizes)
        pulls = (labels[:, None] == np.arange(1, others + 1)) - label_nats(scores, labels)[1]
        gains = np.bincount(owners, np.square(pulls.T @ standard).sum(axis=0), width)
        gains[np.bincount(owners, standard.any(axis=0), width) == 0] = -1
        pool = within_reach(gains, sizes, leader, MAX_REGRESSORS // others)
        owners, table = owners[kept := np.isin(owners, pool)], standard[:, kept]
        table = np.column_stack([np.ones(labels.size), table])
        _, gradient, curvature = expansion_at(table, labels, scores)
        # The scores lie in the span of the table, so their own pull is the curvature's on them.
        chances = label_nats(scores, labels)[1]
        own = chances * (scores - (chances * scores).sum(axis=1, keepdims=True))
        target, owners = gradient + (own.T @ table).ravel(), np.tile(np.append(-1, owners), others)
        variance = max(float(np.square(self.fit(leader).values[:, 1:]).max(initial=0)), 1.0)
        curvature += np.diag(np.where(owners < 0, _INTERCEPT_PRECISION, 1 / variance))
        gram, first = (
            np.block([[curvature, target[:, None]], [target, 0]]),
            np.flatnonzero(owners < 0),
        )
        gram -= gram[:, first] @ np.linalg.solve(gram[np.ix_(first, first)], gram[first])
        each_nats = (
            math.log1p(variance * float(gram.diagonal()[:-1].mean(where=owners >= 0))) / 2
            if pool
            else 0.0
        )

        def cost(size: int, regressors: int, squares: float) -> float:
            return (
                (squares / 2 + regressors * each_nats) / LN2
                + self._naming[size]
                - 1e6 * size * whole_path
            )

        groups, spare = [np.flatnonzero(owners == at) for at in pool], others * (labels.size - 2)
        path = GroupSearch(gram, groups, most, max(spare, 0), cost).run()
        return [tuple(pool[at] for at in subset.members) for subset in path.subsets]
