"""`choose_noise`: the greedy search for the shortest composition of parts.

The caller knows how to fit a location by weighted least squares. The search tries a few branches
(a transform or a law of counts, with or without a point mass). In each it alternates between that
fit and the best law, scale and outliers about it. Probes that need no fit prune the branches, so
plain data costs one fit.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.cells import LOG
from kcomplex.data.aliases import Floats
from kcomplex.data.grid import Grid
from kcomplex.model.atoms import PointMass, heaped_value
from kcomplex.model.composed import NoiseModel, Steps, Working
from kcomplex.model.laws import LINK_STEPS, MOST_COUNT, Bernoulli, Continuous, Counts
from kcomplex.model.noise_fit import Parts, Scored, fit_noise_model
from kcomplex.model.scales import LOCATION, Profile, Rows, Stated, hats, quantiles
from kcomplex.model.transforms import Transform, transforms_of_y

_LEAST_ROWS = 6  # With fewer, nothing tells one law from another.
_MOST_FITS = 8  # In one branch.
_SETTLED_BITS = 0.5
_SETTLED_SHARE = 1e-4  # Of a bit for each row.
_SLACK_BITS = 4.0  # With a share of the location's bits: the lag at which a branch is given up.
_SLACK_SHARE = 0.25
_SURE = 5.0  # In standard deviations. A nearer outlier gets another chance.
_DOUBTED = 0.05  # A row with less than this share of the usual weight is all but left out.
_FAR = 8.0  # In ranges of the middle half of y. A value beyond this starts as an outlier.


class Located(NamedTuple):
    """What the caller's weighted least squares found."""

    location: Floats  # At every row, those of weight 0 too.
    bits: float  # All but the rows' own bits: the location's code, or its mixture's regret.
    variance: Floats | float = 0.0  # The location's doubt at each row, if that is at hand.
    fitted: Any = None  # Whatever the caller wants back.


FitLocation: TypeAlias = Callable[[Working, NoiseModel], Located]


class Composed(NamedTuple):
    """A noise model, the location that goes with it, and the length of both and of y."""

    noise: NoiseModel
    located: Located
    bits: float
    rivals: tuple["Composed", ...] = ()  # The best of the other branches, the shortest first.


def choose_noise(
    steps: Steps,
    grid: Grid,
    rows: Rows,
    fit: FitLocation,
    parts: Parts = Parts(),  # noqa: B008
    *,
    first: Located | None = None,
    starts: Iterable[Floats] = (),
) -> Composed:
    """The shortest composition found for y.

    Parameters
    ----------
    steps, grid
        y in steps of its grid, and that grid.
    rows : Rows
        What a decoder knows of the rows. With `sigma`, the scale is the stated one.
    fit : callable
        ``fit(working, noise)`` fits a location to `working.response` with `working.weights`;
        `noise` says what scale that is on. It is called once for plain data and up to some tens of
        times otherwise, so a costly search should refit what it has, and run again on the result.
    parts : Parts
        What may be used.
    first : Located, optional
        The fit to `plain_working(steps, rows)`, if the caller has it.
    starts : arrays, optional
        Locations on y's own scale that no outlier has bent, such as running medians. A flexible
        fit would hide the outliers that these show.

    Examples
    --------
    >>> y = np.rint(np.random.default_rng(0).lognormal(5, 1, 200)).astype(np.int64)
    >>> def constant(working, noise):
    ...     level = np.average(working.response, weights=working.weights)
    ...     return Located(np.full(y.size, level), 10.0)
    >>> choose_noise(y, Grid(1, 0), Rows(y.size), constant).noise.describe(Grid(1, 0))
    'Gaussian noise in log(y), coded at scale 1'
    """
    if grid.origin:  # The steps are then not proportional to y.
        parts = parts._replace(transforms=False, counts=False)
    plain = NoiseModel(rows, scale=None if rows.sigma is None else Stated())
    first = first or fit(plain_working(steps, rows), plain)
    search = NoiseSearch(steps, fit, parts)
    opening = search.judged(plain, first)
    exact = np.abs(plain.errors(first.location, steps)).max() < 0.5
    if steps.size < _LEAST_ROWS:
        return opening
    if not exact and parts.counts and grid.precision == 1 and steps.min() == 0 and steps.max() == 1:
        mean = float(steps.mean())
        flat = np.full(steps.size, LINK_STEPS * math.log(mean / (1 - mean)))
        return search.settled(NoiseModel(rows, Bernoulli()), flat)

    found = [opening if exact else search.continued(opening)]
    if parts.robust:
        for start in [*starts, *_without_far_values(steps)]:
            guess = fit_noise_model(plain, steps, start, 0.0, parts._replace(scales=False)).noise
            weights = guess.working(start, steps).weights
            doubted = weights < _DOUBTED * np.median(weights)
            if doubted.any() and not any(_doubts(each, doubted, steps) for each in found):
                found.append(search.settled(guess, start))
    leader = min(found, key=_bits)
    slack = _SLACK_BITS + _SLACK_SHARE * leader.located.bits
    branches = [] if exact else _branches(leader.noise, steps, grid, parts)
    probes = [_probed(like, leader, steps) for like in branches if len(branches) > 1]
    least = min((probe.bits for probe, _ in probes), default=0.0)
    for probe, location in sorted(probes[1:], key=lambda each: each[0].bits):
        if probe.bits < least + slack + (probes[0][0].bits - least) / 2:
            found.append(search.settled(probe.noise, location, min(map(_bits, found)) + slack))
    best, *rivals = sorted(found, key=_bits)
    return best._replace(rivals=tuple(rivals))


def plain_working(steps: Steps, rows: Rows) -> Working:
    """The first problem that `choose_noise` sets: y itself, weighted by any stated errors."""
    weights = np.ones(steps.size)
    if rows.sigma is not None:
        logs = np.log(np.clip(rows.sigma, 1e-30, 1e30))
        weights = np.exp(2 * (logs.mean() - logs))
    return Working(steps.astype(np.float64), weights, float(steps.std()))


class NoiseSearch(NamedTuple):
    """The steps of `choose_noise`, for a caller that goes on from a better location."""

    steps: Steps
    fit: FitLocation
    parts: Parts

    def judged(self, like: NoiseModel, located: Located) -> Composed:
        """The best model in the branch of `like`, about this location."""
        noise, bits = fit_noise_model(
            like, self.steps, located.location, located.variance, self.parts
        )
        return Composed(noise, located, bits + located.bits)

    def settled(self, noise: NoiseModel, location: Floats, hope: float = math.inf) -> Composed:
        """Fit a location from this start, and go on while that may come under `hope` bits."""
        working = noise.working(location, self.steps, self.parts.robust)
        found = self.judged(noise, self.fit(working, noise))
        return self.continued(found, working.weights, hope)

    def continued(
        self, best: Composed, weights: Floats | None = None, hope: float = math.inf
    ) -> Composed:
        """Refit and judge in turn, from a location that was fitted with these weights."""
        best = self._alternated(best, weights, hope)
        noise, (location, _, variance, _) = best.noise, best.located
        if not noise.outliers or not isinstance(noise.law, Continuous) or best.bits > hope:
            return best
        # A row that is left out cannot pull the fit its way, so it may only seem an outlier.
        wild = noise.outliers.places
        spreads = (np.square(noise.row_laws(location, self.steps)[:, 1]) + variance)[wild]
        sure = np.square(noise.errors(location, self.steps)[wild]) > _SURE**2 * spreads
        if (
            sure.all()
            or noise.outliers.mark is not None
            or self.steps[wild[~sure]].min() < 0 < noise.transform.power
        ):
            return best
        fewer = replace(
            noise, outliers=noise.outliers._replace(places=wild[sure]) if sure.any() else None
        )
        working = fewer.working(location, self.steps)
        found = self._alternated(
            self.judged(fewer, self.fit(working, fewer)), working.weights, hope
        )
        return min(best, found, key=_bits)

    def _alternated(self, best: Composed, weights: Floats | None, hope: float) -> Composed:
        weights = plain_working(self.steps, best.noise.rows).weights if weights is None else weights
        last = best
        for _ in range(_MOST_FITS - 1):
            working = last.noise.working(last.located.location, self.steps, self.parts.robust)
            if not working.known and np.abs(working.weights - weights).max() < 0.02:
                break
            found, weights = self.judged(last.noise, self.fit(working, last.noise)), working.weights
            gain, last = last.bits - found.bits, found
            # A rise of a bit or so is the noise of the estimates: the later fit suits its weights.
            best = found if found.bits < best.bits + 2 * _SETTLED_BITS else best
            gain = abs(gain) if working.known else gain  # Newton's first steps may overshoot.
            if gain < _SETTLED_BITS + _SETTLED_SHARE * weights.size or best.bits - 3 * gain > hope:
                break
        return best


def _doubts(composed: Composed, rows: NDArray[np.bool_], steps: Steps) -> bool:
    """Whether a fit already gives little weight to just these rows."""
    weights = composed.noise.working(composed.located.location, steps).weights
    return np.array_equal(weights < _DOUBTED * np.median(weights), rows)


def _without_far_values(steps: Steps) -> Iterator[Floats]:
    """A constant start, if some values lie so far out that they would wreck any plain fit."""
    low, middle, high = np.quantile(steps, [0.25, 0.5, 0.75])
    if low < high and np.abs(steps - middle).max() > _FAR * (high - low):
        yield np.full(steps.size, middle)


def _branches(noise: NoiseModel, steps: Steps, grid: Grid, parts: Parts) -> list[NoiseModel]:
    """A model of each branch, y's own scale first. Only outliers may be out of a branch's range."""
    rows, wild = noise.rows, noise.outlier_places
    usual = np.delete(steps, wild[steps[wild] < 0])
    atoms: list[PointMass | None] = [None]
    if parts.atom and (value := heaped_value(usual)) is not None:
        # With nearly certain odds, every row at the value starts as the atom's.
        atoms.append(PointMass(value, Profile(LOCATION, (8,), 1.0)))
    whole = grid.precision == 1 and usual.min() >= 0 and np.delete(steps, wild).max() <= MOST_COUNT
    found = []
    for atom in atoms:
        found.append(NoiseModel(rows, atom=atom))
        if rows.sigma is None and parts.transforms:
            transforms = transforms_of_y(usual[usual != atom.value] if atom else usual)
            found += [NoiseModel(rows, transform=each, atom=atom) for each in transforms]
        if rows.sigma is None and parts.counts and whole:
            found.append(NoiseModel(rows, Counts(), atom=atom))
    return found


def _probed(like: NoiseModel, leader: Composed, steps: Steps) -> tuple[Scored, Floats]:
    """A branch with one scale, about the best smooth function of the leader's location."""
    counts, centres = isinstance(like.law, Counts), leader.located.location
    transform = Transform(LOG, 0.5) if counts else like.transform
    used = steps != like.atom.value if like.atom else np.ones(steps.size, np.bool_)
    wild = leader.noise.outlier_places
    used[wild[steps[wild] < 0] if like.transform.power else wild] = False
    if not used.any():
        return Scored(like, math.inf), centres
    moved = transform.apply(np.maximum(centres, steps[used].min()) if transform.power else centres)
    moved = (moved - moved.mean()) / (moved.std() + 1e-300)
    design = np.column_stack([hats(quantiles(centres, 3), centres), moved])
    response, known = transform.apply(steps[used]), design[used]
    level, products = float(response.mean()), known.T @ known + 1e-9 * np.eye(design.shape[1])
    location = level + design @ np.linalg.solve(products, (response - level) @ known)
    if counts:
        share = steps[used].sum() / np.exp(location[used]).sum()
        location = LINK_STEPS * (location + math.log(share + 1e-9))
    parts = Parts(scales=False, by_location=False, robust=bool(wild.size))
    return fit_noise_model(like, steps, location, 0.0, parts), location


def _bits(composed: Composed) -> float:
    return composed.bits
