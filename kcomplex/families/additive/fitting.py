"""The whole search for an additive model of amounts, or of labels."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.laws import Law
from kcomplex.data.grid import Grid
from kcomplex.families.additive.basis import Floats, GivenTable
from kcomplex.families.additive.screening import Repertoire
from kcomplex.families.additive.search import TermFit, TermSearch
from kcomplex.families.additive.sums import TermSum
from kcomplex.model.atoms import heaped_value
from kcomplex.model.categorical import Categorical
from kcomplex.model.composed import NoiseModel, Steps, Working
from kcomplex.model.laws import LINK_STEPS, Continuous
from kcomplex.model.noise_fit import Parts, fit_noise_model
from kcomplex.model.noise_search import Composed, Located, choose_noise, plain_working
from kcomplex.model.regression import is_logged, median_start
from kcomplex.model.scales import Rows

CHANCE = "other columns"  # What descriptions call the score that a point mass's odds may follow.

_ROUNDS = 3  # Of new candidates. The first has no pairs.
_SAMPLE_ROWS = (1 << 13, 1 << 16)  # Terms are chosen on an eighth of the rows, within these bounds.
_MOST_STEPS = 8
_SETTLED_BITS = 1.0
_MOST_MOVE = 4.0  # Of a working log odds. Newton's step overshoots where a label surprises.
_SHARPNESS_SPREAD = 0.3  # The prior's, on the log of the factor that calibrates all scores.
_LEAST_HEAP = 0.1  # Of the rows. The odds of a rarer point mass cannot be learnt well enough.
_MOST_MEDIANS = 8.0  # The most that an error counts for. Tuned on real tables.
_MANY_OUTLIERS = 5
_MUCH_BITS = 0.2  # For each row.


class AmountFit(NamedTuple):
    """y's location, the log odds that it is on a point mass if those need a sum, and the noise."""

    location: TermFit
    chance: TermFit | None
    noise: NoiseModel
    located: Floats  # The location at each row.


def fit_amounts(
    given: GivenTable, steps: Steps, grid: Grid, repertoire: Repertoire, robust: bool
) -> AmountFit:
    """Choose a transform and law about lines and gentle curves, and then the other terms."""
    table, marginals = given
    sample, heap = _sample(np.zeros(steps.size, np.int64)), heaped_value(steps)
    parts = Parts(robust=robust, atom=bool(np.mean(steps == heap) > _LEAST_HEAP))
    search, some = TermSearch(table[:, sample], marginals, repertoire), steps[sample]

    def chosen() -> Composed:
        rows, even = Rows(some.size), parts._replace(scales=False)
        first = search.fit(plain_working(some, rows))
        starts = median_start(some, first.location)
        return choose_noise(
            some, grid, rows, lambda each, _: search.fit(each), even, first=first, starts=starts
        )

    def refitted(best: Composed, steps: Steps, parts: Parts, thorough: bool = False) -> Composed:
        found = search.fit(_evenly(best, steps, parts.robust), thorough=thorough)
        noise, bits = fit_noise_model(best.noise, steps, found.location, found.variance, parts)
        return Composed(noise, found, bits + found.bits)

    def grown(best: Composed, parts: Parts = parts) -> Composed:
        for turn in range(_ROUNDS):
            search.widen(_evenly(best, some, parts.robust), best.located, pairs=turn > 0)
            best = refitted(best, some, parts, thorough=turn == _ROUNDS - 1)
        search.narrow(best.located.fitted)
        return best

    first = chosen()
    if is_logged(first.noise):  # A line in a long-tailed column would make the mean explode.
        search.narrow(first.located.fitted)
        search.without_plain_lines()
        first = refitted(first, some, parts)
    best = grown(first)
    if best.noise.outlier_places.size >= _MANY_OUTLIERS:
        # Rows that are set aside suggest no terms, though a term may be what they need.
        whole = best._replace(noise=replace(best.noise, outliers=None))
        whole = grown(whole, parts._replace(robust=False, scales=False))
        best = min(best, refitted(refitted(whole, some, parts), some, parts), key=_bits)
        search.narrow(best.located.fitted)
    # Terms that explain much may have misled the first choice by their absence.
    if first.bits - best.bits > _MUCH_BITS * some.size and _branch(again := chosen()) != _branch(
        best
    ):
        best = min(best, grown(again), key=_bits)
    search.narrow(best.located.fitted)
    if some.size < steps.size:
        search.move_to(table, best.located.fitted)
        location = TermSum.of(best.located.fitted, marginals, table).values(marginals, table)
        like = replace(best.noise, rows=Rows(steps.size), outliers=None)
        noise = fit_noise_model(like, steps, location, 0.0, parts).noise
        best = refitted(Composed(noise, Located(location, 0.0), 0.0), steps, parts)
    noise, located, bits, _ = best
    if noise.atom:
        (chance,), scores, more = fit_labels(given, 1 * (steps == noise.atom.value), repertoire)
        like = replace(noise, rows=Rows(steps.size, scores[:, 1:], (CHANCE,)))
        found = fit_noise_model(like, steps, located.location, located.variance, parts)
        if found.bits + located.bits + more < bits:
            return AmountFit(located.fitted, chance, found.noise, located.location)
    return AmountFit(located.fitted, None, noise, located.location)


def _evenly(found: Composed, steps: Steps, robust: bool) -> Working:
    """The next least-squares problem. Rows weigh alike unless the noise has no variance.

    No model of a real table is true, and the rows that weights would pass over are those with the
    largest errors in y.
    """
    law, location = found.noise.law, found.located.location
    heavy = robust and isinstance(law, Continuous) and law.tails
    working = replace(found.noise, scale=None).working(location, steps, heavy is Law.STUDENT2)
    if not heavy or heavy is Law.STUDENT2:
        return working
    # A wild row must not be able to pay for a term of its own.
    sizes = np.abs(working.response - location)
    reach = _MOST_MEDIANS * float(np.median(sizes[working.weights > 0])) + 1
    return working._replace(weights=working.weights / np.square(np.maximum(sizes / reach, 1)))


def fit_labels(
    given: GivenTable, labels: Steps, repertoire: Repertoire
) -> tuple[list[TermFit], Floats, float]:
    """A sum for each class, or for the second of two; all classes' scores; and the sums' bits."""
    (table, marginals), classes = given, int(labels.max()) + 1
    sample, law = _sample(labels), Categorical(classes)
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
    for turn in range(_ROUNDS):
        for label, search in searches.items():
            search.widen(_working(law, scores, some, label), latest[label][1], turn > 0)
        settle(scores, some, 1, thorough=turn == _ROUNDS - 1)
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


def _sample(labels: Steps) -> NDArray[np.intp] | slice:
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


def _bits(found: Composed) -> float:
    return found.bits


def _branch(found: Composed) -> object:
    return type(found.noise.law), found.noise.transform.power, found.noise.atom is None
