"""The shortest noise model about a fixed location: its law, scale, point mass and outliers."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coefficients import ROUNDING_VARIANCE
from kcomplex.data.aliases import Floats
from kcomplex.model.atoms import fit_point_mass, marked_rows
from kcomplex.model.composed import NoiseModel, Steps
from kcomplex.model.laws import Continuous, Counts
from kcomplex.model.named_outliers import LEAST_ROWS, MOST_SHARE, NamedOutliers, suspects
from kcomplex.model.noise import fit_noise, rounded_scale
from kcomplex.model.scale_fit import (
    RowErrors,
    drivers_of,
    fit_law,
    fit_log_scales,
    fit_scale,
    fit_variation,
)
from kcomplex.model.scales import Recent, Rows, Stated, Varying, hats

_MOST_ROWS = 1 << 13  # Laws and profiles are fitted to an even sample of so many rows.
_RUN = 64
_COARSE = 2.0  # In cells. Under this scale, rounding misleads the continuous estimates.
_SHRINKS = (0.03, 0.4, 0.6, 0.75, 0.85, 0.93, 1.0)
_SLACK_BITS = 3.0  # The error of `suspects`' estimate.


class Parts(NamedTuple):
    """Which parts a search may use."""

    transforms: bool = True
    counts: bool = True  # The Poisson, negative binomial and Bernoulli laws, for whole numbers.
    scales: bool = True  # A scale that follows a covariate or, for ordered rows, recent errors.
    by_location: bool = True  # Whether a scale or an atom's chance may follow the location.
    atom: bool = True
    robust: bool = True  # Outliers, and less weight for the far rows of a heavy-tailed law.


class Scored(NamedTuple):
    """A noise model, and its `mixture_bits` plus the bits of the rows."""

    noise: NoiseModel
    bits: float


def fit_noise_model(
    like: NoiseModel, steps: Steps, location: Floats, variance: Floats | float, parts: Parts
) -> Scored:
    """The shortest model with the transform, kind of law and atom of `like`.

    `variance` is the location's doubt at each row, by which its residuals understate the noise.
    """
    forced = _impossible(like, steps)
    best = _with_outliers(like, steps, location, variance, parts, forced)
    if parts.robust:
        tried = {forced.tobytes()}
        for guess in _guesses(best.noise, like, steps, location):
            wild = np.union1d(forced, guess)
            if wild.tobytes() not in tried and wild.size <= MOST_SHARE * steps.size:
                tried.add(wild.tobytes())
                found = _with_outliers(like, steps, location, variance, parts, wild)
                best = min(best, found, key=lambda each: each.bits)
    return best


def white_noise(
    rows: Rows,
    steps: Steps,
    location: Floats,
    variance: Floats | float,
    wild: NDArray[np.intp] | None = None,
) -> Scored:
    """The model of least squares: Gaussian noise, of one size or as stated, but at `wild` rows."""
    noise = NoiseModel(rows, scale=None if rows.sigma is None else Stated())
    named = wild is not None and wild.size > 0
    noise = replace(noise, outliers=NamedOutliers(wild)) if wild is not None and named else noise
    noise = unrounded(noise, steps, location, variance)
    return _sharpened(
        _named(noise, steps, location, noise.outlier_places) if named else noise, steps, location
    )


def rescaled(noise: NoiseModel, steps: Steps, location: Floats) -> tuple[NoiseModel, float]:
    """The same parts about another location, such as a quantised one; and their `data_bits`."""
    noise, law = noise.bound(location), noise.law
    if plain := noise.plain:
        plain, bits = fit_noise(noise.errors(location, steps), [plain.law])
        return replace(noise, law=Continuous(*plain)), bits
    shares = noise.law_shares(location, steps)
    if noise.outliers:
        noise = _named(noise, steps, location, noise.outliers.places)
    if isinstance(law, Continuous):
        factors = noise.row_laws(location, steps)[:, 1] / law.scale
        errors = _errors(noise, steps, location, 0.0, shares)
        scale = fit_scale(law, errors.over(factors[errors.places]))[0].scale
        noise = _sharpened(replace(noise, law=law._replace(scale=scale)), steps, location).noise
    elif isinstance(law, Counts):
        used = shares > 0
        law = Counts.fitted(steps[used], law.means(location[used]), shares[used])
        noise = replace(noise, law=law)
    return noise, noise.data_bits(location, steps)


def unrounded(
    noise: NoiseModel, steps: Steps, location: Floats, variance: Floats | float
) -> NoiseModel:
    """The same parts with their scale as estimated, not as coded: for predicting, and no code."""
    law, scale = noise.law, noise.scale
    if not isinstance(law, Continuous) or isinstance(scale, Recent):
        return noise
    errors = _errors(noise, steps, location, variance, noise.law_shares(location, steps))
    if isinstance(scale, Varying):
        profile = scale.profile
        driver = noise.rows.driver(profile.driver, location)[errors.places]
        heights = fit_log_scales(law, errors, hats(profile.knots, driver))
        levels = tuple((heights / profile.step).tolist())
        noise = replace(noise, scale=Varying(profile._replace(levels=levels)))
    factors = noise.row_laws(location, rows=noise.rows)[errors.places, 1] / law.scale
    return replace(noise, law=fit_scale(law, errors.over(factors))[0])


def _impossible(like: NoiseModel, steps: Steps) -> NDArray[np.intp]:
    """The rows that a transform or a law of counts has no place for."""
    if isinstance(like.law, Continuous):
        barred = (steps + like.transform.shift <= 0) & bool(like.transform.power)
    else:
        barred = np.isinf(like.law.nats(steps, np.full(steps.size, 0.5)))
    return np.flatnonzero(barred & (steps != like.atom.value) if like.atom else barred)


def _guesses(
    noise: NoiseModel, like: NoiseModel, steps: Steps, location: Floats
) -> Iterator[NDArray[np.intp]]:
    """Sets of outliers to try: by the varying scale, and by one that no outlier has widened."""
    if steps.size < LEAST_ROWS:
        return
    yield like.outlier_places
    if like.outliers is None and not like.atom:
        yield marked_rows(steps)
    if isinstance(noise.law, Continuous):
        used = np.flatnonzero(noise.law_shares(location, steps) > 0)
        squares = np.square(noise.errors(location, steps))
        squares += ROUNDING_VARIANCE * np.square(noise.transform.slopes(steps))
        if noise.scale is not None:
            scales = noise.row_laws(location, steps)[used, 1]
            yield used[suspects(squares[used] / np.square(scales), _SLACK_BITS)]
        yield used[suspects(squares[used], _SLACK_BITS)]
    elif isinstance(noise.law, Counts):
        means = noise.centres(location)
        yield suspects(np.square(np.sqrt(np.abs(steps)) - np.sqrt(means)) + 0.1, -_SLACK_BITS)


def _with_outliers(
    like: NoiseModel,
    steps: Steps,
    location: Floats,
    variance: Floats | float,
    parts: Parts,
    wild: NDArray[np.intp],
) -> Scored:
    noise, rows = replace(like, outliers=None), like.rows
    shares = noise.law_shares(location, steps)
    shares[wild] = 0.0
    if not shares.any():
        return Scored(like, math.inf)
    if like.atom:
        places = thinned(np.delete(np.arange(steps.size), wild))
        some, at, heaped = rows.taken(places), location[places], 1 - shares[places]
        drivers = drivers_of(heaped, some, at, parts.by_location)
        atom = fit_point_mass(like.atom.value, heaped, some, at, drivers, rows.size)
        noise = replace(noise, atom=atom)
    if isinstance(like.law, Continuous):
        errors = _errors(noise, steps, location, variance, shares)
        if rows.sigma is not None:
            factors = rows.sigma[errors.places] / Stated.unit(rows)
            noise = replace(noise, law=fit_law(errors.over(factors))[0], scale=Stated())
        elif parts.scales:
            law, scale = fit_variation(errors, rows, location, parts.by_location)
            noise = replace(noise, law=law, scale=scale)
        else:
            noise = replace(noise, law=fit_law(errors)[0], scale=None)
    elif isinstance(like.law, Counts):
        used = thinned(np.flatnonzero(shares))
        means = like.law.means(location[used])
        noise = replace(noise, law=Counts.fitted(steps[used], means, shares[used]))
    noise = noise.bound(location)
    return _sharpened(_named(noise, steps, location, wild) if wild.size else noise, steps, location)


def thinned(places: NDArray[np.intp], most: int = _MOST_ROWS) -> NDArray[np.intp]:
    """An even sample of these rows, in runs so that recent errors stay recent."""
    if places.size <= most:
        return places
    starts = np.arange(most // _RUN) * (places.size - _RUN) // (most // _RUN - 1)
    return np.asarray(places[(starts[:, None] + np.arange(_RUN)).ravel()])


def _errors(
    noise: NoiseModel, steps: Steps, location: Floats, variance: Floats | float, shares: Floats
) -> RowErrors:
    places = thinned(np.flatnonzero(shares))
    blur = ROUNDING_VARIANCE * np.square(noise.transform.slopes(steps[places]))
    blur += variance[places] if isinstance(variance, np.ndarray) else variance
    return RowErrors(places, noise.errors(location[places], steps[places]), blur, shares[places])


def _named(noise: NoiseModel, steps: Steps, location: Floats, wild: NDArray[np.intp]) -> NoiseModel:
    centres = noise.centres(location[wild])
    return replace(
        noise, outliers=NamedOutliers.fitted(wild, steps[wild], centres, noise.miss_unit)
    )


def _sharpened(noise: NoiseModel, steps: Steps, location: Floats) -> Scored:
    """The model with a scale that can be coded: on a coarse grid, the best of several."""
    tried, law = [noise], noise.law
    if isinstance(law, Continuous):
        shrinks = _SHRINKS if law.scale < _COARSE else (1.0,)
        scales = sorted({rounded_scale(law.scale * each, steps.size) for each in shrinks})
        tried = [replace(noise, law=law._replace(scale=scale)) for scale in scales[::-1]]
    best = Scored(tried[0], math.inf)
    for each in tried:
        bits = float(each.row_bits(location, steps).sum()) + each.mixture_bits()
        if bits > best.bits:
            break
        best = Scored(each, bits)
    return best
