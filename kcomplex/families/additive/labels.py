"""The whole search for an additive model of labels: a sum for each class's score."""

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.aliases import Floats
from kcomplex.families.additive.basis import GivenTable
from kcomplex.families.additive.screening import Repertoire
from kcomplex.families.additive.search import TermFit, TermSearch
from kcomplex.families.additive.sums import TermSum
from kcomplex.model.categorical import Categorical
from kcomplex.model.composed import Steps, Working
from kcomplex.model.laws import LINK_STEPS
from kcomplex.model.noise_search import Located

ROUNDS = (False, True, True)  # Of new candidates: whether each has pairs.
_SAMPLE_ROWS = (1 << 13, 1 << 16)  # Terms are chosen on an eighth of the rows, within these bounds.
_MOST_STEPS = 16
_SETTLED_BITS = 1.0
_MOST_MOVE = 4.0  # Of a working log odds. Newton's step overshoots where a label surprises.
_SHARPNESS_SPREAD = 0.3  # The prior's, on the log of the factor that calibrates all scores.


def fit_labels(
    given: GivenTable, labels: Steps, repertoire: Repertoire
) -> tuple[list[TermFit], Floats, float]:
    """A sum for each class, or for the second of two; all classes' scores; and the sums' bits."""
    (table, marginals), classes = given, int(labels.max()) + 1
    sample, law = sample_rows(labels), Categorical(classes)
    some, first = labels[sample], int(classes <= 2)
    counts = np.bincount(some, minlength=classes)
    scores = np.tile(LINK_STEPS * np.log(counts / counts[0]), (some.size, 1))
    searches = {
        label: TermSearch(table[:, sample], marginals, repertoire)
        for label in range(first, classes)
    }
    # K scores have K - 1 differences, and each score alone would count its share of them in full.
    boost = 1.0 if first else classes / (classes - 1)
    latest: dict[int, tuple[Working, Located]] = {}

    def settle(scores: Floats, labels: Steps, most: int, thorough: bool = False) -> None:
        for _ in range(most):
            before = law.data_bits(scores, labels)
            for label, search in searches.items():
                working = _working(law, scores, labels, label)
                variances, held = search.variances, law.data_bits(scores, labels)
                located = search.fit(working, boost, thorough)
                scores[:, label] = located.location
                # Where classes lie apart, the quadratic underrates what dropping a term loses.
                lost = law.data_bits(scores, labels) - held
                if label in latest and lost > max(latest[label][1].bits - located.bits, 0) + 1:
                    search.variances = variances
                    located = search.fit(working, boost, tune=False)
                    scores[:, label] = located.location
                latest[label] = working, located
            if abs(before - law.data_bits(scores, labels)) < min(_SETTLED_BITS, before / 50):
                break

    settle(scores, some, _MOST_STEPS // 2)
    for turn, pairs in enumerate(ROUNDS, 1):
        for label, search in searches.items():
            search.widen(_working(law, scores, some, label), latest[label][1], pairs)
        settle(scores, some, 1, thorough=turn == len(ROUNDS))
    for label, search in searches.items():
        search.narrow(latest[label][1].fitted)
    settle(scores, some, _MOST_STEPS)
    sharpness = _sharpness(law, some, searches, latest)
    if some.size < labels.size:
        shifts = np.log(np.bincount(labels) / counts)
        scores, sharpness = np.tile(LINK_STEPS * (shifts - shifts[0]), (labels.size, 1)), 1.0
        for label, search in searches.items():
            search.move_to(table, fitted := latest[label][1].fitted)
            scores[:, label] += TermSum.of(fitted, marginals, table).values(marginals, table)
        settle(scores, labels, 1)
    fits = [_sharpened(located.fitted, sharpness) for _, located in latest.values()]
    return fits, scores * sharpness, sum(located.bits for _, located in latest.values())


def sample_rows(labels: Steps) -> NDArray[np.intp] | slice:
    """Seeded rows to choose terms on. A rare class keeps all of its own."""
    size = int(np.clip(labels.size // 8, *_SAMPLE_ROWS))
    if labels.size <= 1.5 * size:
        return slice(None)
    counts = np.bincount(labels)
    shares = np.maximum(size / labels.size, size / 2 / counts.size / counts)
    return np.flatnonzero(np.random.default_rng(0).random(labels.size) < shares[labels])


def _working(law: Categorical, scores: Floats, labels: Steps, label: int) -> Working:
    """Newton's step, cut short. A row keeps its pull, so the fixed point is the same."""
    chances = law.probabilities(scores)[:, label]
    pulls = (labels == label) - chances
    weights = np.maximum(np.maximum(chances * (1 - chances), np.abs(pulls) / _MOST_MOVE), 1e-9)
    return Working(scores[:, label] + LINK_STEPS * pulls / weights, weights, LINK_STEPS, known=True)


def _sharpness(
    law: Categorical,
    labels: Steps,
    searches: dict[int, TermSearch],
    latest: dict[int, tuple[Working, Located]],
) -> float:
    """The factor on all scores under which each label is shortest when left out of the fit.

    Laplace's approximation is too unsure of classes that lie well apart.
    """
    scores = np.zeros((labels.size, law.classes))
    for label, (working, located) in latest.items():
        shares = searches[label].variances_at_rows(located.fitted) * working.weights / LINK_STEPS**2
        errors = (working.response - located.location) / np.maximum(1 - shares, 1e-3)
        scores[:, label] = working.response - errors
    logs = np.linspace(-2, 2, 17) * _SHARPNESS_SPREAD
    nats = [law.data_bits(scores * each, labels) * np.log(2) for each in np.exp(logs)]
    return float(np.exp(logs[np.argmin(nats + np.square(logs / _SHARPNESS_SPREAD) / 2)]))


def _sharpened(fitted: TermFit, factor: float) -> TermFit:
    return fitted._replace(
        intercept=fitted.intercept * factor, coefficients=fitted.coefficients * factor
    )
