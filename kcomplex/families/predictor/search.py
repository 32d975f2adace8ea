"""Predictors of every size: more inputs, then a scale that varies, then classes of neighbourhood.

Each model is fitted on a sample, and measured on all the data. That run also gives the errors that
the next model's scale is fitted to.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder
from kcomplex.data.aliases import Floats
from kcomplex.families.predictor.channels import (
    MAX_DEPTH,
    ChannelModel,
    Fork,
    Node,
    Units,
    code_node,
    leaves,
)
from kcomplex.families.predictor.fitting import (
    Cases,
    LeafFit,
    best_test,
    first_leaf,
    fit_leaf,
    gram_factor,
)
from kcomplex.families.predictor.kernel import RING, ROUGHNESS
from kcomplex.families.predictor.model import Predictor
from kcomplex.families.predictor.scanned import ScannedData
from kcomplex.model.model import Fit, parameter_bits
from kcomplex.numerics.least_squares import forward_order
from kcomplex.runtime.progress import advance

_LEAST_SAMPLE, _MOST_SAMPLE = 1 << 15, 1 << 17  # Between these, a third of the positions.
_INPUT_BITS = 3  # What naming an input costs, about. Its weight costs half the count's logarithm.
# The most inputs of each model before the first test, and whether its scale may vary.
_STAGES = ((0, False), (1, False), (2, False), (2, True), (6, True), (1000, False), (1000, True))
_FEW, _ROUNDS, _SETTLED_BITS = 2048, 6, 0.2
_HOPEFUL_SHARE = 0.25  # Of a leaf's own bits: a test that promises less is not tried.


class ChannelSearch:
    """The fits of one channel."""

    def __init__(self, cases: Cases, units: Units, count: int) -> None:
        self.cases, self.units, self.count = cases, units, count
        self.inputs: tuple[int, ...] = ()
        self.varying, self.settled = False, False
        self._order = self._selected(gram_factor(cases.inputs, cases.steps / cases.unit))
        self._error_size = 0.0
        self._done: set[tuple[bool, ...]] = set()

    def observe(self, features: Floats, errors: Floats) -> None:
        """Take in the features under the last model."""
        self.cases = self.cases._replace(features=features)
        self._error_size = float(np.abs(errors).mean())

    def widen(self, most: int, *, varying: bool) -> None:
        """One leaf, with up to `most` inputs."""
        inputs = tuple(sorted(self._order[:most]))
        if hasattr(self, "root") and (inputs, varying) == (self.inputs, self.varying):
            return
        known, self.inputs, self.varying = self.inputs, inputs, varying
        cases = self._chosen(self.cases)
        start = first_leaf(cases)
        if varying:  # The errors around a value will be about so much smaller than they were.
            cases = cases._replace(features=cases.features.copy())
            cases.features[RING:ROUGHNESS] *= start[2][0] / (self._error_size or 1)
        fit = fit_leaf(cases, start, self.count, varying=varying)
        # Clipped values draw a fit on only slowly, but a small sample has the time for that.
        for _ in range(_ROUNDS if cases.steps.size < _FEW else len(inputs) == len(self._order)):
            before, fit = fit, self._refitted(cases, fit.leaf, 0)
            if fit.data_bits > before.data_bits - _SETTLED_BITS:
                break
        if varying and not fit.leaf.scale_terms[1:].any() and inputs == known:
            return
        self.root: Node = fit.leaf

    def reselect(self) -> None:
        """Choose the inputs again, now that the values' precisions are known, for good."""
        cases, known = self._chosen(self.cases), self.inputs
        fit = self._refitted(cases, self.root, 0)
        means = fit.leaf.weights.values @ cases.inputs
        target = means + fit.working
        self.inputs = tuple(
            sorted(self._selected(gram_factor(self.cases.inputs, target, fit.precisions)))
        )
        start = fit.leaf.law, means, fit.leaf.scale_terms
        self.cases = self._chosen(self.cases)
        if self.inputs != known:
            self.root = fit_leaf(self.cases, start, self.count, varying=True).leaf

    def divide(self) -> None:
        """Refit each leaf, and divide it in two if that shortens the code."""
        before = sum(1 for _ in leaves(self.root))
        if not self.settled:
            self.root = self._divided(np.arange(self.cases.steps.size), self.root, ())
        self.settled = before == sum(1 for _ in leaves(self.root))

    def _divided(self, columns: NDArray[np.int64], node: Node, path: tuple[bool, ...]) -> Node:
        if isinstance(node, Fork):
            above = self.cases.features[node.feature, columns] > node.threshold
            return node._replace(
                below=self._divided(columns[~above], node.below, (*path, False)),
                above=self._divided(columns[above], node.above, (*path, True)),
            )
        if columns.size <= len(self.inputs) + 1 or path in self._done:
            return node
        cases, depth = self.cases.take(columns), len(path)
        fit = self._refitted(cases, node, depth)
        own_bits = self._node_bits(fit.leaf, depth)
        gain, feature, threshold = best_test(cases, fit) if depth < MAX_DEPTH else (0, 0, 0)
        if gain > _HOPEFUL_SHARE * own_bits:
            sides = _sides(cases, feature, threshold)
            below, above = (self._refitted(side, fit.leaf, depth + 1) for side in sides)
            branch = Fork(feature, threshold, below.leaf, above.leaf)
            saved_bits = fit.data_bits - below.data_bits - above.data_bits
            # Outside the sample, chance saves nothing, and the weights' errors cost as much again.
            unseen = self.count / self.cases.steps.size - 1
            saved_bits += unseen * (saved_bits - len(cases.inputs) / math.log(2))
            if saved_bits > self._node_bits(branch, depth) - own_bits:
                return branch
        self._done.add(path)
        return fit.leaf if fit.leaf.scale_terms[1:].any() or depth else node

    def _refitted(self, cases: Cases, node: Node, depth: int) -> LeafFit:
        (leaf,) = leaves(node)
        start = leaf.law, leaf.weights.values @ cases.inputs, leaf.scale_terms
        return fit_leaf(cases, start, max(1, self.count >> depth), varying=self.varying)

    def _node_bits(self, node: Node, depth: int) -> float:
        code_node(coder := Coder(), self.count, len(self.inputs), node, depth)
        return coder.ideal_bits

    def _chosen(self, cases: Cases) -> Cases:
        return cases._replace(inputs=cases.inputs[[0, *(1 + each for each in self.inputs)]])

    def _selected(self, triangle: Floats) -> list[int]:
        """The candidates in the order of forward selection, as far as they repay their code."""
        triangle, size = triangle[1:, 1:], self.cases.steps.size  # The intercept is always in.
        least = 1e-5 * np.linalg.norm(triangle[:, :-1], axis=0) + 1e-5
        order, count = forward_order(triangle, least, size // 4)
        parts = np.asarray(np.linalg.qr(triangle[:, [*order[:count], -1]], "r"))[:, -1]
        squares = np.cumsum(parts[::-1] ** 2)[::-1] + 1e-300
        bits = size / 2 * np.log2(squares) + np.arange(count + 1) * (
            math.log2(size) / 2 + _INPUT_BITS
        )
        return order[: int(bits.argmin())]


def _sides(cases: Cases, feature: int, threshold: float) -> tuple[Cases, Cases]:
    above = cases.features[feature] > threshold
    return cases.take(np.flatnonzero(~above)), cases.take(np.flatnonzero(above))


def predictor_fits(reading: ScannedData, depth: int) -> Iterator[Fit]:
    """Ever larger models, with trees of at most `depth` tests."""
    count = reading.around.scan.positions
    sample = reading.sample(min(max(count // 3, _LEAST_SAMPLE), _MOST_SAMPLE))
    searches = [ChannelSearch(cases, units, count) for cases, units in reading.cases(sample)]
    share, last = 1 / (len(_STAGES) + 1 + depth), list[Node]()

    def measured() -> Iterator[Fit]:
        advance(share)
        if last and all(each.root is root for each, root in zip(searches, last, strict=True)):
            return
        last[:] = [each.root for each in searches]
        channels = tuple(ChannelModel(each.units, each.inputs, each.root) for each in searches)
        model = Predictor(reading.data.form, reading.levels, reading.around, channels)
        trace = model.trace(reading.data, sample)
        for search, features, errors in zip(searches, trace.features, trace.errors, strict=True):
            search.observe(features, errors)
        yield Fit(model, parameter_bits(model), trace.data_bits)

    for most, varying in _STAGES:
        for search in searches:
            search.widen(most, varying=varying)
        yield from measured()
    for step in [ChannelSearch.reselect, *[ChannelSearch.divide] * depth]:
        for search in searches:
            step(search)
        yield from measured()
