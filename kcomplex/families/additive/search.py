"""`TermSearch`: which terms a sum has, and how far each is shrunk, by the length of the mixture.

A group of terms shares one prior variance. Each term is a group of its own, which pays for its
name; a pool of many is named at once, so that it can carry effects that are each too weak to pay.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from kcomplex.coding.elementary import LN2
from kcomplex.data.aliases import Floats
from kcomplex.families.additive.basis import (
    CHUNK_ROWS,
    Effect,
    Marginal,
    Term,
    design_of,
    size_of,
    spans_of,
)
from kcomplex.families.additive.evidence import GroupEvidence, Indices
from kcomplex.families.additive.screening import Repertoire, Residuals, Screen, first_pools
from kcomplex.model.composed import Working
from kcomplex.model.noise_search import Located
from kcomplex.runtime.progress import chunks

Group = tuple[Term, ...]

_VARIANCE_NATS = 1.0  # To state a variance to within the factor that the data can tell.
_LEAST_GAIN, _SETTLED_NATS, _MOST_SWEEPS = 0.1, 1.0, 5

_MOST_KEPT_CELLS = 1 << 25  # A larger design is made anew for each pass.


class TermFit(NamedTuple):
    """The posterior of a sum's coefficients, on the working scale."""

    variances: dict[Group, float]
    terms: list[Term]
    intercept: float
    coefficients: Floats
    centres: Floats  # The functions' weighted means.
    root: Floats  # root.T @ root is the coefficients' covariance.
    gram: Floats  # Of the centred functions and the response, over the noise's variance.
    mass: float  # The rows' total weight, likewise.
    freedom: float  # The effective number of coefficients.


class TermSearch:
    """Holds the candidate terms for a table, which has a row for each column of X."""

    def __init__(
        self, table: Floats, marginals: Sequence[Marginal], repertoire: Repertoire
    ) -> None:
        self.table, self.marginals, self._screen = table, marginals, Screen(table, marginals)
        self.variances: dict[Group, float] = {}
        self._repertoire = repertoire
        self._pools = [tuple(pool) for pool in first_pools(marginals)]
        self._first = {term for pool in self._pools for term in pool if _kind((term,)) == 1}
        self._places: dict[Term, Indices] = {}
        self._design: Floats | None = np.zeros((0, table.shape[1]))
        self._hold(term for pool in self._pools for term in pool)

    def fit(
        self, working: Working, boost: float = 1.0, thorough: bool = False, tune: bool = True
    ) -> Located:
        """Choose the variances, starting from the present ones, and fit the coefficients.

        `boost` multiplies what the rows are worth against the variances' cost. A `thorough` fit
        also asks whether the terms do better without each pool. Without `tune` the variances stay.
        """
        response, weights, scale, known = working
        mass, freedom = float(weights.sum()), max(working.used - 1, 1)
        level = float(response @ weights) / mass
        gram, centres = self._products(response - level, weights)

        def tuned(variances: dict[Group, float], barred: Group = ()) -> tuple[float, GroupEvidence]:
            noise = scale**2 / boost if known else None
            evidence = GroupEvidence(gram, self._spread(variances), mass, freedom, noise)
            if tune:
                self._tune(evidence, variances, barred)
            return evidence.nats + self._naming_nats(variances), evidence

        variances = dict(self.variances)
        nats, evidence = tuned(variances)
        for pool in [each for each in reversed(self._pools) if thorough and each in variances]:
            rest = {group: variance for group, variance in variances.items() if group != pool}
            if (found := tuned(rest, pool))[0] < nats:
                (nats, evidence), variances = found, rest
        self.variances, evidence.variances = variances, self._spread(variances)

        members, means, root = evidence.posterior()
        noise = scale**2 if known else evidence.squares / freedom
        root = solve_triangular(root, np.eye(members.size), lower=True, check_finite=False)
        priors, kept = evidence.variances[members], np.append(members, -1)
        fitted = TermFit(
            variances,
            [term for term, places in self._places.items() if evidence.variances[places[0]]],
            level - float(means @ centres[members]),
            means,
            centres[members],
            root * math.sqrt(noise),
            gram[np.ix_(kept, kept)] / noise,
            mass / noise,
            members.size + 1 - float((np.square(root) / priors).sum()),
        )
        coefficients = np.zeros(len(gram) - 1)
        coefficients[members] = means
        location = np.concatenate([coefficients @ design for _, design in self._parts()])
        nats = evidence.volume + self._naming_nats(variances)
        nats += float(means**2 @ (0.5 / priors)) / noise
        nats += math.log1p(gram[-1, -1] / noise) / 2  # The intercept, within y's spread.
        doubts = fitted.freedom / working.used * noise / np.where(weights > 0, weights, 1.0)
        return Located(location + fitted.intercept, nats / LN2, doubts, fitted)

    def widen(self, working: Working, located: Located, pairs: bool) -> None:
        """Drop the candidates that a fit did not use, and add those that its residuals suggest."""
        fitted: TermFit = located.fitted
        pulls = working.weights * (working.response - located.location)
        left = Residuals(pulls * math.sqrt(fitted.mass / working.weights.sum()), working.weights)
        used = [group[0] for group in fitted.variances if len(group) == 1]
        found = self._screen.singles(left, self._first | set(fitted.terms), used)
        if pairs:
            strengths = self._strengths(fitted)
            found += self._screen.pairs(left, set(fitted.terms), strengths)
            pool = tuple(self._screen.pooled_pairs(strengths))
            if len(pool) > 1 and all(len(each[0]) == 1 for each in self._pools):
                self._pools.append(pool)
                found += pool
        self.narrow(fitted, found)

    def narrow(self, fitted: TermFit, more: Iterable[Term] = ()) -> None:
        """Go on from this fit, with only its terms, the lines and these."""
        self.variances = fitted.variances
        lines = [term for term in self._places if term in self._first]
        self._hold([*lines, *fitted.terms, *more])

    def without_plain_lines(self) -> None:
        """Give up their pool, if the logarithms have one. Each may still pay for itself."""
        if any(term[0].effect is Effect.LOG for pool in self._pools[1:] for term in pool):
            lines = self._pools.pop(0)
            self.variances = {group: v for group, v in self.variances.items() if group != lines}
            self._hold(self._places)

    def move_to(self, table: Floats, fitted: TermFit) -> None:
        """Go on from this fit with other rows, which may be many."""
        self.table, self._design = table, None
        self.narrow(fitted)

    def variances_at_rows(self, fitted: TermFit) -> Floats:
        """The exact variance of the sum at each row, for the latest fit."""
        members = [at for term in fitted.terms for at in self._places[term]]
        parts = (design[members] - fitted.centres[:, None] for _, design in self._parts())
        squares = [np.square(fitted.root @ part).sum(axis=0) for part in parts]
        return np.asarray(np.concatenate(squares) + 1 / fitted.mass)

    def _hold(self, terms: Iterable[Term]) -> None:
        wanted = dict.fromkeys(filter(self._repertoire.allows, terms))
        kept = [] if self._design is None else [term for term in self._places if term in wanted]
        new = [term for term in wanted if self._design is None or term not in self._places]
        places = {term: np.r_[span] for term, span in spans_of([*kept, *new]).items()}
        design = None
        if sum(map(size_of, wanted)) * self.table.shape[1] <= _MOST_KEPT_CELLS:
            design = design_of(new, self.marginals, self.table)
            if self._design is not None and kept:
                members = np.concatenate([self._places[term] for term in kept])
                design = np.vstack([self._design[members], design])
        self._places, self._design = places, design
        self._groups = {(term,): rows for term, rows in places.items()} | {
            pool: np.concatenate([places[term] for term in pool])
            for pool in self._pools
            if all(term in places for term in pool) and self._repertoire.penalty is None
        }

    def _parts(self) -> Iterator[tuple[slice, Floats]]:
        for rows in chunks(self.table.shape[1], CHUNK_ROWS):
            if self._design is None:
                yield rows, design_of(list(self._places), self.marginals, self.table[:, rows])
            else:
                yield rows, self._design[:, rows]

    def _products(self, response: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """The weighted products of the functions and the response about their means; the means."""
        size = sum(map(len, self._places.values())) + 2
        gram, roots = np.zeros((size, size)), np.sqrt(weights)
        for rows, design in self._parts():
            table = np.empty((size, design.shape[1]))
            np.multiply(design, roots[rows], out=table[:-2])
            table[-2], table[-1] = response[rows] * roots[rows], roots[rows]
            gram += table @ table.T
        means = gram[-1, :-1] / gram[-1, -1]
        return gram[:-1, :-1] - np.outer(means, gram[-1, :-1]), means

    def _spread(self, variances: dict[Group, float]) -> Floats:
        """Each coefficient's prior variance: the sum of those of its groups."""
        spread = np.zeros(sum(map(len, self._places.values())))
        for group, variance in variances.items():
            spread[self._groups[group]] += variance
        return spread

    def _tune(self, evidence: GroupEvidence, variances: dict[Group, float], barred: Group) -> None:
        """Give each group its best variance in turn, the most promising first."""
        counts = Counter(map(_kind, variances))

        def best(group: Group) -> tuple[float, float]:
            price = self._price(group, counts[_kind(group)] - (group in variances))
            judge = evidence.best_variance if self._repertoire.penalty is None else evidence.worth
            return judge(self._groups[group], variances.get(group, 0.0), price)

        hopeful = [group for group in self._groups if group != barred]
        for _ in range(_MOST_SWEEPS):
            gains, saved = {group: best(group)[1] for group in hopeful}, 0.0
            for group in sorted(hopeful, key=gains.__getitem__, reverse=True):
                if gains[group] < _LEAST_GAIN:
                    break
                variance, gain = best(group)
                if gain > _LEAST_GAIN:
                    counts[_kind(group)] += bool(variance) - (group in variances)
                    evidence.change(self._groups[group], variance - variances.pop(group, 0.0))
                    variances.update({group: variance} if variance else {})
                    saved += gain
            if saved < _SETTLED_NATS:
                break

    def _price(self, group: Group, others: int) -> float:
        """The nats of one more group of its kind: a step in the code of a subset."""
        if not (kind := _kind(group)):
            return _VARIANCE_NATS
        if (penalty := self._repertoire.penalty) is not None:
            searched = sum(factor.effect >= Effect.ABOVE for factor in group[0])
            return penalty * (size_of(group[0]) + searched)
        width = len(self.marginals)
        choices = (width, 2 * width, 3 * width * (width - 1) / 2)[kind - 1]
        nats = _VARIANCE_NATS + math.log(max((choices - others) / (others + 1), 1))
        for factor in group[0]:
            places = self.marginals[factor.column].distinct - 1
            if factor.effect in (Effect.ABOVE, Effect.BELOW):
                nats += math.log(places * len(group[0]))
            elif factor.effect is Effect.WAVE:
                nats += math.log(places * math.sqrt(self.table.shape[1]))
        return nats

    def _naming_nats(self, variances: dict[Group, float]) -> float:
        counts, nats = Counter[int](), 0.0
        for group in variances:
            nats += self._price(group, counts[_kind(group)])
            counts[_kind(group)] += 1
        return nats

    def _strengths(self, fitted: TermFit) -> Floats:
        """For each column, the summed variances of the terms that it is in."""
        strengths = np.zeros(len(self.marginals))
        for term, own in spans_of(fitted.terms).items():
            variance = fitted.coefficients[own] @ fitted.gram[own, own] @ fitted.coefficients[own]
            strengths[[factor.column for factor in term]] += variance
        return strengths


def _kind(group: Group) -> int:
    """0 for a pool, 1 for a line or levels, 2 for another term in one column, and 3 for a pair."""
    if len(group) > 1:
        return 0
    return 3 if len(group[0]) > 1 else 1 + (group[0][0].effect >= Effect.SMOOTH)
