"""Several ways to make a distribution of an estimator's outputs, and the mixture over them.

Each way is an expert. It sees the outputs for a label and the labels before it, never the label
itself, and gives every possible label some probability. Its costs are in bits.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, integer_bits
from kcomplex.coding.laws import Law, code_values
from kcomplex.data.aliases import Floats, Integers
from kcomplex.model.residuals import residuals_of

_SHARPNESSES = (1.0, 0.25, 0.5, 0.7, 1.4, 2.0, 4.0)  # Powers of the estimator's probabilities.
_SMOOTHINGS = (1e-5, 1e-3, 0.01, 0.04, 0.15)  # Shares that go to the labels' frequencies instead.
_FRESH_SHARE = 1 / 16  # Of the experts' weights, dealt out anew for each newly trained model.
_LEAST_SCALE = 1 / 32  # Steps: an exact prediction then costs nothing.
_PAST_WEIGHT = 6.0  # Errors that the last model's are worth, in judging a new one's scale.
_UNSCALED = 2  # The first labels, which come before any scale is known.

# Law, the power of the errors' sizes that is averaged, and the scale over that power mean.
_LAWS = (
    (Law.GAUSSIAN, 2.0, 1.0),
    (Law.GAUSSIAN, 2.0, 0.7),  # Rounding inflates errors of about a step,
    (Law.LAPLACE, 1.0, 0.15),  # and is all that there is to those of an exact fit.
    (Law.LAPLACE, 1.0, 1.0),
    (Law.STUDENT4, 0.5, 1.25),
    (Law.STUDENT2, 0.25, 1.15),
    (Law.STUDENT2, 0.25, 0.5),
)


class Mixture:
    """Bayes's rule over experts, label by label. In a block it loses under log2(16 × experts)."""

    def __init__(self) -> None:
        self._weights: Floats | None = None

    def costs(self, expert_costs: Floats) -> Floats:
        """The bits of each label of the next block, from each expert's."""
        even = np.full(len(expert_costs), 1 / len(expert_costs))
        kept = even if self._weights is None else self._weights
        prior = np.log2(kept + _FRESH_SHARE * (even - kept))
        # Sums are taken relative to one expert, which keeps their digits over a long block.
        reference = expert_costs[expert_costs.sum(axis=1).argmin()]
        logs = prior[:, None] - np.cumsum(expert_costs - reference, axis=1)
        highest = logs.max(axis=0)
        shares = np.exp2(logs - highest)
        totals = shares.sum(axis=0)
        self._weights = shares[:, -1] / totals[-1]
        return np.asarray(np.maximum(reference - np.diff(highest + np.log2(totals), prepend=0), 0))


class ClassExperts:
    """For labels that are indices of classes."""

    def __init__(self, labels: Integers, classes: int) -> None:
        self._labels, self._classes = labels, classes
        self._shares = (earlier_equals(labels) + 0.5) / (np.arange(labels.size) + classes / 2)

    def blind_costs(self, block: slice) -> Floats:
        """Without the estimator: Krichevsky and Trofimov's estimate of the frequencies."""
        return np.asarray(-np.log2(self._shares[None, block]))

    def costs(self, block: slice, scores: Floats) -> Floats:
        """With its scores. Where it failed, all fall back on the frequencies."""
        labels, shares = self._labels[block], self._shares[block]
        failed = np.isnan(scores[:, 0])
        scores = np.where(failed[:, None], 0.0, scores)
        with np.errstate(over="ignore"):
            scores = np.maximum(scores - scores.max(axis=1, keepdims=True), -1e4)
        chances = []
        for sharpness in _SHARPNESSES:
            odds = np.exp(sharpness * scores)
            own = odds[np.arange(labels.size), labels] / odds.sum(axis=1)
            chances += [own + smoothing * (shares - own) for smoothing in _SMOOTHINGS]
        # This expert learns what follows each verdict, starting from even trust and distrust.
        verdicts = np.where(failed, self._classes, scores.argmax(axis=1))
        hits = earlier_equals(verdicts * self._classes + labels) + shares + (verdicts == labels)
        chances.append(hits / (earlier_equals(verdicts) + 2))
        return np.asarray(-np.log2(np.where(failed, shares, chances)))


class NumberExperts:
    """For labels that are steps of a grid. Their costs are the coder's own."""

    def __init__(self, steps: Integers) -> None:
        self._steps = steps
        sums = np.cumsum((steps - steps[0]).astype(np.float64))
        self._running_means = np.append(0, steps[0] + sums[:-1] / np.arange(1, steps.size))
        self._blind_sizes = np.abs(residuals_of(steps, self._running_means))
        self._last_sizes: Floats | None = None

    def blind_costs(self, block: slice) -> Floats:
        """Without the estimator: around the earlier labels' mean, and around their median."""
        steps, past = self._steps[block], self._blind_sizes[1 : block.start]
        if block.stop <= _UNSCALED:
            change = int(steps[0]) - (int(self._steps[0]) if block.start else 0)
            return np.full((2 * len(_LAWS), 1), float(integer_bits(change)))
        by_mean = _law_costs(steps, self._running_means[block], past, past.size)
        # One wild label would drag the mean away from all the later ones.
        earlier = self._steps[: block.start]
        median = float(np.quantile(earlier, 0.5, method="lower"))
        sizes, medians = np.abs(earlier - median), np.full(steps.size, median)
        return np.vstack([by_mean, _law_costs(steps, medians, sizes, sizes.size)])

    def costs(self, block: slice, predictions: Floats) -> Floats:
        """Around its predictions, in steps. Blocks must come in order."""
        if block.stop <= _UNSCALED:
            return self.blind_costs(block)
        steps, past = self._steps[block], self._last_sizes
        past = self._blind_sizes[1 : block.start] if past is None else past
        means = np.where(np.isnan(predictions), self._running_means[block], predictions)
        self._last_sizes = np.abs(residuals_of(steps, means))
        weight = max(_PAST_WEIGHT, past.size / 8)
        # A new model may be like the last one, or very much better or worse.
        return np.vstack(
            [_law_costs(steps, means, past, each) for each in (min(past.size, weight), 0)]
        )


def _law_costs(steps: Integers, means: Floats, past: Floats, weight: float) -> Floats:
    """Each law's costs. Scales follow the errors so far, with `past` ones worth `weight`."""
    sizes, counts = np.abs(residuals_of(steps, means)), weight + np.arange(steps.size)
    costs = []
    for law, power, ratio in _LAWS:
        usual = float(np.mean(past**power))
        totals = weight * usual + np.append(0, np.cumsum(sizes[:-1] ** power))
        averages = np.where(counts > 0, totals / np.maximum(counts, 1), usual)
        scales = np.maximum(ratio * averages ** (1 / power), _LEAST_SCALE)
        coder = Coder()
        coder.open_ledger(steps.size)
        code_values(coder, law, means, scales, steps)
        costs.append(coder.ledger())
    return np.array(costs)


def earlier_equals(keys: NDArray[Any]) -> Integers:
    """For each key, how many equal ones come before it."""
    order = np.argsort(keys, kind="stable")
    counts = np.empty(keys.size, np.int64)
    counts[order] = np.arange(keys.size) - np.searchsorted(keys[order], keys[order])
    return counts
